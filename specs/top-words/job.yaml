# The five most frequent words that are not stop words.
version: 1
name: top-words
input:
  paths: data/text.txt
tables:
  stop:
    paths: data/stop-words.txt        # text, so its one field is `line`
map:
  - tokenize: {into: word, pattern: '\p{L}+'}   # runs of letters, without the punctuation
  - lowercase: word
  - join: {table: stop, match: {word: line}, kind: anti}   # keeps the words with no match
key:
  group: word
reduce:
  count: count
then:                                 # a second stage, fed by the counts
  - key:
      sort: [{field: count, order: desc}]   # ties stay in the order of the first stage
      limit: 5

tests:
  - name: leaves out stop words, whatever their case
    input: The hat, the cat. A cat!
    tables: {stop: "a\nthe\n"}
    expect:
      - {word: cat, count: 2}
      - {word: hat, count: 1}

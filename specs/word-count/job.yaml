# Counts words, whatever their case.
version: 1
name: word-count
input:
  paths: data/*.txt            # relative to this file; each line is a record with the field `line`
map:
  - tokenize: {into: word}     # one record for each word of the line
  - uppercase: word
key:
  group: word                  # equal words meet, and come out in order
reduce:
  count: count
# With no `output`, the result is printed with tabs between the fields.

tests:
  - name: counts repeated words
    input: I am Bruce Bruce
    expect:
      - {word: AM, count: 1}
      - {word: BRUCE, count: 2}
      - {word: I, count: 1}
  - name: the tokenizer alone keeps the case
    input: "to  be\tOR"
    until: 1
    expect: [{word: to}, {word: be}, {word: OR}]
  - name: the reducer alone
    records: [{word: B}, {word: A}, {word: B}]
    expect-text: "A\t1\nB\t2\n"

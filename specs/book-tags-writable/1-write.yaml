# Writes each book with its tags as a custom Writable that holds a list.
version: 1
name: write-book-tags
input:
  paths: data/votes.csv
  format: csv
  fields: {book: string, tag: string, votes: int}
key:
  group: book
reduce:
  tags: {sum: votes, by: tag}   # a map from tag to votes
output:
  path: out/book-tags.seq       # the key is `book`, the field that no layout names
  value-class: example.BookTags
  value-layout:                 # writeInt(size), then Text.writeString and writeInt for each tag
    tags: [{name: text, count: int}]
  overwrite: true

tests:
  - name: the votes for a tag add up
    input: "book,tag,votes\nDune,sf,7\nDune,sf,3\n"
    expect: [{book: Dune, tags: {sf: 10}}]

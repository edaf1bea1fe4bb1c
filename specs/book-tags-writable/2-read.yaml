# Reads the custom Writable back, by the same layout. No Java class is needed.
version: 1
name: read-book-tags
input:
  paths: out/book-tags.seq
  format: sequence-file
  value-layout:
    tags: [{name: text, count: int}]
  fields:
    book: {type: string, path: key}
    tags: {type: json, path: value.tags}
key:
  sort: book
output:
  format: jsonl

tests:
  - name: books come out in order
    records: [{book: Emma, tags: []}, {book: Dune, tags: []}]
    expect-text: |
      {"book":"Dune","tags":[]}
      {"book":"Emma","tags":[]}

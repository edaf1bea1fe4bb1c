# Sums the votes for each tag of each book, from JSON with a nested list.
version: 1
name: book-tags
input:
  paths: data/books.jsonl
  format: jsonl
  fields:
    title: string
    tags: json                        # [{"name": ..., "count": ...}, ...]; other keys are skipped
map:
  - explode: {from: tags, into: tag}  # one record for each item of the list
  - json-extract:
      from: tag
      fields: {name: string, count: int}
key:
  group: title
reduce:
  votes: {sum: count}
  tags: {sum: count, by: name}        # `by` gives a map from each name to its own sum
output:
  format: jsonl

tests:
  - name: the editions of a book add up
    input: |
      {"title": "Dune", "tags": [{"name": "sf", "count": 7}, {"name": "desert", "count": 2}]}
      {"title": "Dune", "tags": [{"name": "sf", "count": 3}]}
    expect-text: |
      {"title":"Dune","votes":12,"tags":{"desert":2,"sf":10}}
  - name: a book with no tags gives no record
    input: '{"title": "Untagged", "tags": []}'
    expect: []
  - name: a count that is not a number is reported
    input: '{"title": "Dune", "tags": [{"name": "sf", "count": "many"}]}'
    error: many

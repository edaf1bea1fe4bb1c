# For each word, the files that hold it and how often.
version: 1
name: inverted-index
input:
  paths: data/*.txt
  source: {file: file}       # adds the file's name as a field
map:
  - tokenize: {into: word, pattern: '\w+'}
  - lowercase: word
key:
  group: word
reduce:
  files: {collect: file, distinct: true}   # in input order, each once
  hits: {count: '*', by: file}             # a map from each file to its count
output:
  format: jsonl

tests:
  - name: lists a file once, however often it has the word
    input:
      a.txt: Tea, tea!
      b.txt: tea time
    expect-text: |
      {"word":"tea","files":["a.txt","b.txt"],"hits":{"a.txt":2,"b.txt":1}}
      {"word":"time","files":["b.txt"],"hits":{"b.txt":1}}

# A map-only job: cleans a list of addresses and cuts it into parts of three lines.
version: 1
name: split-lines
input:
  paths: data/addresses.txt
map:
  - trim: line
  - filter: line <> ''
  - lowercase: line
# With no `key` nothing is sorted, and the records keep their order.
output:
  path: out/batches          # part-m-00000, part-m-00001, ...
  partition: {records: 3}
  overwrite: true

tests:
  - name: cleans lines, drops blank ones and keeps the order
    input: " Zoe@Example.com\n\nann@example.com \n"
    expect: [{line: zoe@example.com}, {line: ann@example.com}]

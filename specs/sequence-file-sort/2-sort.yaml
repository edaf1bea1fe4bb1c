# Sorts the SequenceFile that 1-convert.yaml wrote. `keyfold cat out/sorted` prints the result.
version: 1
name: sort-sequence-file
input:
  paths: out/readings.seq
  format: sequence-file         # the classes and the codec are in the file's header
  fields: {key: int, value: string}
key:
  sort: key
output:
  path: out/sorted/
  format: sequence-file
  key-layout: int
  compression: snappy
  overwrite: true

tests:
  - name: keys sort by value, not by their digits
    records: [{key: 111, value: a}, {key: -11, value: b}, {key: 22, value: c}]
    expect: [{key: -11, value: b}, {key: 22, value: c}, {key: 111, value: a}]

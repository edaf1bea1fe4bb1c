# Sorts each input file on its own, into a folder named after it.
version: 1
name: sort-each-file
input:
  paths: data
  source: {file: name}        # adds the file's name as a field
map:
  - parse-int: line
key:
  group: name
  sort: line
output:
  path: out/sorted            # out/sorted/name=file1.txt/part-r-00000, ...
  partition: {fields: name}   # the field names the folder, and is left out of the records
  overwrite: true

tests:
  - name: each record knows its file
    input:
      a.txt: "2\n"
      b.txt: "1\n"
    until: map
    expect:
      - {line: 2, name: a.txt}
      - {line: 1, name: b.txt}
  - name: each file is one group
    input:
      a.txt: "2\n1\n"
      b.txt: "1\n"
    counters: {groups: 2, output_records: 3}

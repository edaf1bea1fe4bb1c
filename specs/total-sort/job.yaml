# Sorts the integers of several files into one list, by value.
version: 1
name: total-sort
input:
  paths: data                         # a directory: every file in it
map:
  - parse-int: {from: line, into: n}  # as text, 11 would come before 2
key:
  sort: n                             # with no `group`, one order over all records
output:
  fields: n

tests:
  - name: sorts by value across files, and keeps repeats
    input:
      a.txt: "11\n2\n"
      b.txt: "-3\n2\n"
    expect-text: "-3\n2\n2\n11\n"
  - name: a line that is not a number fails the job
    input: "1\nthree\n"
    error: three

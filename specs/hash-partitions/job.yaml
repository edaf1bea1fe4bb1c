# A partial sort: three parts, each in order. A key goes to the part that Hadoop would choose.
version: 1
name: hash-partitions
input:
  paths: data
map:
  - parse-int: line
key:
  sort: line
output:
  path: out/numbers      # a directory, with part-r-00000 to part-r-00002 and _SUCCESS
  partition: {hash: 3}
  overwrite: true        # the old directory stays until the new one is whole

tests:
  - name: the numbers of one part are in order
    input: "12\n3\n6\n"
    expect: [{line: 3}, {line: 6}, {line: 12}]

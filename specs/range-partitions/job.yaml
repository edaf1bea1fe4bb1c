# A total order over three parts of about equal size: joined, the parts are one sorted file.
version: 1
name: range-partitions
input:
  paths: data/scores.txt
map:
  - split: {into: [score, player]}
  - parse-int: score
key:
  sort: [{field: score, order: desc}, player]
output:
  path: out/scores
  partition: {range: 3}   # the cuts come from the data; {splits: [...]} would fix them
  overwrite: true

tests:
  - name: the best score comes first, and names break ties
    input: "7 eve\n40 bob\n7 ann\n"
    expect:
      - {score: 40, player: bob}
      - {score: 7, player: ann}
      - {score: 7, player: eve}

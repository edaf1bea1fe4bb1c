# What `scan` adds along each group, and stages that follow one another.

- name: every running aggregate, with nulls
  job: |
    input: {format: csv, fields: {k: string, v: int}}
    key: {group: k}
    scan:
      n: count
      values: {count: v}
      big: {count-if: v > 2}
      sum: {sum: v}
      min: {min: v}
      max: {max: v}
      mean: {mean: v}
      first: {first: v}
      last: {last: v}
    output: {format: csv}
  stdin: "k,v\na,\nb,7\na,4\na,\na,1\n"
  stdout: |
    k,v,n,values,big,sum,min,max,mean,first,last
    a,,1,0,0,,,,,,
    a,4,2,1,1,4,4,4,4.0,,4
    a,,3,1,1,4,4,4,4.0,,
    a,1,4,2,1,5,1,4,2.5,,1
    b,7,1,1,1,7,7,7,7.0,7,7

- name: a running sum does not take in the ties that follow
  job: |
    input: {}
    map: [{parse-int: line}]
    key: {sort: line}
    scan: {sum: {sum: line}}
  stdin: "2\n1\n2\n"
  stdout: "1\t1\n2\t3\n2\t5\n"

- name: each running float sum is exact
  job: |
    input: {}
    map: [{parse-float: line}]
    scan: {sum: {sum: line}}
    output: {fields: sum}
  stdin: "1e100\n1\n-1e100\n"
  stdout: "1e+100\n1e+100\n1.0\n"

- name: each running sum must fit
  job: |
    input: {}
    map: [{parse-int: line}]
    scan: {total: {sum: line}}
    bad-records: {max: unlimited}
  stdin: &too-large "9223372036854775807\n1\n-2\n"
  exit: 1
  says: [total]

- name: over the group, only the whole sum must fit
  job: |
    input: {}
    map: [{parse-int: line}]
    scan: {total: {sum: line, over: group}}
    output: {fields: total}
  stdin: *too-large
  stdout: {line: "9223372036854775806\n", times: 3}

- name: the last known value fills the gaps
  job: |
    input: {format: csv, fields: {t: int, v: string}}
    key: {sort: t}
    scan: {v: {last: v, if: v is not null}}
  stdin: "t,v\n1,\n2,on\n3,\n5,off\n4,\n"
  stdout: "1\t\n2\ton\n3\ton\n4\ton\n5\toff\n"

- name: running aggregates take by and round
  job: |
    input: {format: csv, fields: {k: string, v: int}}
    scan:
      each: {sum: v, by: k}
      mean: {mean: v, round: 1}
    output: {fields: [each, mean]}
  stdin: "k,v\nb,1\na,2\nb,2\n"
  stdout: "{\"b\":1}\t1.0\n{\"a\":2,\"b\":1}\t1.5\n{\"a\":2,\"b\":3}\t1.7\n"

- name: lag and lead stop at the ends of a group
  job: |
    input: {}
    map: [{split: {into: [k, v]}}]
    key: {group: k}
    scan:
      lag: {lag: v}
      lag2: {lag: v, offset: 2}
      lead: {lead: v}
      lead2: {lead: v, offset: 2}
    output: {format: csv, header: false}
  stdin: "a 1\nb 4\na 2\nb 5\na 3\n"
  stdout: "a,1,,,2,3\na,2,1,,3,\na,3,2,1,,\nb,4,,,5,\nb,5,4,,,\n"

- name: an offset far beyond any group takes no memory
  job: |
    input: {}
    scan:
      lag: {lag: line, offset: 4000000000}
      lead: {lead: line, offset: 4000000000}
  stdin: "a\nb\n"
  stdout: "a\t\t\nb\t\t\n"

- name: offsets that reach across many batches
  job: |
    input: {}
    map: [{parse-int: line}]
    scan:
      row: row-number
      lag: {lag: line, offset: 2500}
      lead: {lead: line, offset: 2500}
      total: {count: '*', over: group}
    then:
      - reduce:
          rows: {count-if: row = line + 1 and total = 6000}
          lags: {count-if: lag = line - 2500}
          leads: {count-if: lead = line + 2500}
  stdin: {line: "{i}\n", times: 6000}
  stdout: "6000\t3500\t3500\n"

- name: rank ties on every sort field, nulls too, and leaves gaps
  job: |
    input: {format: csv, fields: {a: int, b: int}}
    key: {sort: [a, b]}
    scan: {rank: rank}
    output: {fields: rank}
  stdin: "a,b\n1,1\n1,\n1,1\n1,2\n1,\n2,1\n"
  stdout: "1\n1\n3\n4\n4\n6\n"

- name: rank ties as the comparator does
  job: |
    input: {}
    key: {sort: {field: line, compare: ignore-case}}
    scan: {rank: rank}
  stdin: "b\na\nB\nc\n"
  stdout: "a\t1\nb\t2\nB\t2\nc\t4\n"

- name: a group that ignores case keeps each record's spelling
  job: |
    input: {}
    key: {group: {field: line, compare: ignore-case}}
    scan: {row: row-number}
  stdin: "b\na\nB\n"
  stdout: "a\t1\nb\t1\nB\t2\n"

- name: any aggregate over the group
  job: |
    input: {format: csv, fields: {k: string, v: int}}
    key: {group: k, sort: v}
    scan:
      median: {median: v, over: group}
      kinds: {count-distinct: v, over: group}
      last: {last: v, over: group}
      all: {collect: v, over: group, if: v < 9}
  stdin: "k,v\na,9\nb,3\na,1\na,1\n"
  stdout: "a\t1\t1.0\t2\t9\t[1,1]\na\t1\t1.0\t2\t9\t[1,1]\na\t9\t1.0\t2\t9\t[1,1]\nb\t3\t3.0\t1\t3\t[3]\n"

- name: the limit applies before the scan
  job: |
    input: {}
    map: [{parse-int: line}]
    key: {sort: line, limit: {last: 2}}
    scan: {row: row-number, before: {lag: line}, total: {sum: line, over: group}}
  stdin: "3\n1\n2\n"
  stdout: "2\t1\t\t5\n3\t2\t2\t5\n"

- name: an entry replaces a field in place, and the others see the old one
  job: |
    input: {format: csv, fields: {v: int, note: string}}
    scan: {v: {sum: v}, before: {lag: v}}
    output: {format: csv}
  stdin: "v,note\n1,a\n2,b\n3,c\n"
  stdout: "v,note,before\n1,a,\n3,b,1\n6,c,2\n"

- name: a scan of nothing gives nothing
  job: |
    input: {}
    scan: {n: {count: '*', over: group}}
  stdout: ""

- name: a median cannot run
  job: |
    input: {format: csv, fields: {v: int}}
    scan: {middle: {median: v}}
  args: validate job.yaml
  exit: 2
  says: ["job.yaml:3:", "over: group"]

- name: a stage cannot both reduce and scan
  job: |
    input: {}
    reduce: {n: count}
    scan: {row: row-number}
  args: validate job.yaml
  exit: 2
  says: [reduce, scan]

- name: a bad record after a reduce has no file or line
  job: |
    input: {}
    key: {group: line}
    reduce: {n: count}
    then:
      - map: [{assert: n < 2}]
    bad-records: {max: 1, path: rejects.jsonl}
  stdin: "b\na\nb\n"
  stdout: "a\t1\n"
  outputs:
    rejects.jsonl: {json: [{file: null, line: null, step: assert, record: '{"line":"b","n":2}'}]}

- name: after a map-only stage a bad record keeps its place, and its turn
  job: |
    input: {paths: in.txt}
    map: [{parse-int: line}]
    then:
      - map: [{assert: line > 0}]
    bad-records: {max: 2, path: rejects.jsonl}
  files: {in.txt: "1\n-2\nx\n"}
  stdout: "1\n"
  outputs:
    rejects.jsonl: {json: [{line: 2, step: assert, record: "-2"}, {line: 3, step: parse-int, record: x}]}

- name: groups and mapped records are those of the first stage
  job: |
    input: {}
    map: [{tokenize: {into: word}}]
    key: {group: word}
    reduce: {n: count}
    then:
      - key: {group: n}
        reduce: {words: {concat: word}}
  args: run job.yaml --report report.json
  stdin: "c b a b d\n"
  stdout: "1\ta,c,d\n2\tb\n"
  outputs:
    report.json: {json: [{counters: {map_output_records: 5, groups: 4, output_records: 2}}]}

- name: scans with one key see each other's fields, stage by stage
  job: |
    input: {}
    map:
      - split: {into: [k, t, v]}
      - parse-int: [t, v]
    key: {group: k, sort: t}
    scan:
      v: {sum: v}
      all: {sum: v, over: group}
    then:
      - key: {group: k, sort: t}
        scan:
          v: {max: t}
          before: {lag: v}
          place: rank
      - key: {group: k, sort: t}
        scan:
          after: {lead: before}
      - key: {group: k, sort: t}
        scan:
          seen: {count: after}
    output: {format: csv}
  stdin: "a 2 10\nb 1 5\na 1 1\na 2 100\n"
  stdout: "k,t,v,all,before,place,after,seen\na,1,1,111,,1,1,1\na,2,2,111,1,2,11,2\na,2,2,111,11,2,,2\nb,1,1,5,,1,,0\n"

- name: a scan that writes over its sort field changes the next one's order
  job: |
    input: {}
    map: [{parse-int: line}]
    key: {sort: line}
    scan:
      line: {lag: line}
    then:
      - key: {sort: line}
        scan: {n: row-number}
  stdin: "3\n1\n2\n"
  stdout: "1\t1\n2\t2\n\t3\n"

- name: a key that a scan writes over cannot partition
  job: |
    input: {}
    key: {group: line}
    scan: {line: row-number}
    output: {path: out, partition: {hash: 2}}
  exit: 2
  says: ["writes over `line`"]

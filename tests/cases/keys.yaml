# Grouping, ordering, comparators and limits.

- name: nulls go last in both orders
  job: |
    input: {format: jsonl, fields: {a: int, b: int}}
    key: {sort: [a, {field: b, order: desc}]}
  stdin: &pairs |
    {"a":null,"b":1}
    {"a":1,"b":null}
    {"a":1,"b":2}
    {}
    {"a":-1,"b":0}
    {"a":1,"b":3}
  stdout: "-1\t0\n1\t3\n1\t2\n1\t\n\t1\n\t\n"

- name: nulls first, in both orders
  job: |
    input: {format: jsonl, fields: {a: int, b: int}}
    key: {sort: [{field: a, nulls: first}, {field: b, order: desc, nulls: first}]}
  stdin: *pairs
  stdout: "\t\n\t1\n-1\t0\n1\t\n1\t3\n1\t2\n"

- name: a null is not the largest int
  job: |
    input: {}
    map: [{parse-int: line}]
    key: {group: line}
    reduce: {n: count}
  stdin: "\n9223372036854775807\n-9223372036854775808\n0\n\n"
  stdout: "-9223372036854775808\t1\n0\t1\n9223372036854775807\t1\n\t2\n"

- name: strings sort by bytes, not by locale or UTF-16
  job: &sort |
    input: {}
    key: {sort: line}
  env: {LC_ALL: de_DE.UTF-8}
  stdin: "😀\n\uFF21\né\nb\nB\n\na\n"
  stdout: "\nB\na\nb\né\n\uFF21\n😀\n"

- name: a NUL byte is not the end of a string
  job: |
    input: {}
    key: {group: line}
    reduce: {n: count}
  stdin: "a\0\0\na\0\na\na\0b\n\0\n\na\x01\na\0\n"
  stdout: "\t1\n\0\t1\na\t1\na\0\t2\na\0\0\t1\na\0b\t1\na\x01\t1\n"

- name: descending, a string comes before its prefix
  job: |
    input: {}
    key: {sort: {field: line, order: desc}}
  stdin: "a\n\nab\na\0\nb\n"
  stdout: "b\nab\na\0\na\n\n"

- name: the first part decides, also when it is a prefix of another
  job: |
    input: {format: jsonl, fields: {a: string, b: string}}
    key: {sort: [a, b]}
  stdin: |
    {"a":"ab","b":""}
    {"a":"a\u0000","b":"a"}
    {"a":"a","b":"z"}
    {"a":"","b":"zz"}
  stdout: "\tzz\na\tz\na\0\ta\nab\t\n"

- name: keys that differ only after a long prefix
  job: *sort
  stdin: |
    https://example.com/catalogue/kitchen/kettles/electric/steel/model-b
    https://example.com/catalogue/kitchen/kettles/electric/steel/model-
    https://example.com/catalogue/kitchen/kettles/electric/steel/model-a
  stdout: |
    https://example.com/catalogue/kitchen/kettles/electric/steel/model-
    https://example.com/catalogue/kitchen/kettles/electric/steel/model-a
    https://example.com/catalogue/kitchen/kettles/electric/steel/model-b

- name: floats sort by value, and the two zeros are one group
  job: |
    input: {}
    map: [{parse-float: line}]
    key: {group: line}
    reduce: {n: count}
  stdin: "1e21\n-0.0\n5e-324\n-1e-7\n0\n-2e3\n.5\n"
  stdout: "-2000.0\t1\n-1e-7\t1\n0.0\t2\n5e-324\t1\n0.5\t1\n1e+21\t1\n"

- name: decimals on both sides of 64 bits meet in one order
  job: |
    input: {}
    map: [{parse-decimal: {from: line, scale: 2}}]
    key: {group: line}
    reduce: {n: count}
  stdin: "1.5\n999999999999999999999999999999999999.99\n1.50\n-92233720368547758.09\n-0.01\n15e-1\n"
  stdout: "-92233720368547758.09\t1\n-0.01\t1\n1.50\t3\n999999999999999999999999999999999999.99\t1\n"

- name: false before true, dates by the calendar
  job: |
    input: {format: csv, fields: {ok: bool, day: date}}
    key: {sort: [ok, day]}
  stdin: "ok,day\nyes,2026/1/9\nno,9999-12-31\nyes,0001-01-01\nyes,2026-01-10\nno,1969-12-31\n"
  stdout: "false\t1969-12-31\nfalse\t9999-12-31\ntrue\t0001-01-01\ntrue\t2026-01-09\ntrue\t2026-01-10\n"

- name: timestamps group by the instant
  job: |
    input: {}
    map: [{parse-timestamp: line}]
    key: {group: line}
    reduce: {n: count}
  stdin: "2026-01-31T09:00:00+01:00\n2026-01-31T08:00:00.000001Z\n2026-01-31 08:00\n"
  stdout: "2026-01-31T08:00:00Z\t2\n2026-01-31T08:00:00.000001Z\t1\n"

- name: ignoring case, each record keeps its spelling and ties keep input order
  job: |
    input: {}
    key: {sort: {field: line, compare: ignore-case}}
  stdin: "b\nAb\n_\nB\naB\nab\n"
  stdout: "_\nAb\naB\nab\nb\nB\n"

- name: ignoring case is lower-casing, not folding
  job: |
    input: {}
    key: {group: {field: line, compare: ignore-case}}
    reduce: {n: count}
  stdin: "straße\nSTRASSE\n\u212A\nk\n"
  stdout: "k\t2\nSTRASSE\t1\nstraße\t1\n"

- name: the smallest spelling shows, also descending and beside an ordered aggregate
  job: |
    input: {}
    key: {group: {field: line, compare: ignore-case, order: desc}}
    reduce: {all: {concat: line}}
  stdin: "ab\nc\nAB\nAb\n"
  stdout: "c\tc\nAB\tab,AB,Ab\n"

- name: in natural order a run of digits meets other characters as a zero does
  job: |
    input: {}
    key: {sort: {field: line, compare: natural}}
  stdin: "a:\na9\na/\na10b2\na10b10\na010b3\na\n"
  stdout: "a\na/\na9\na10b2\na010b3\na10b10\na:\n"

- name: in natural order only equal strings are one group
  job: |
    input: {}
    key: {group: {field: line, compare: natural, order: desc}}
    reduce: {n: count}
  stdin: "v01\nv1\nv001\nv1\nv0\nv00\n"
  stdout: "v1\t2\nv01\t1\nv001\t1\nv00\t1\nv0\t1\n"

- name: natural order of runs with hundreds of digits
  job: |
    input: {paths: in, source: {file: name}}
    key: {sort: {field: line, compare: natural}}
    output: {fields: name}
  files:
    in/300-digits: {line: "1", times: 300}
    in/45-digits: {line: "9", times: 45}
    in/256-digits: {line: "5", times: 256}
  stdout: "45-digits\n256-digits\n300-digits\n"

- name: a group alone keeps input order within each group
  job: |
    input: {}
    map: [{split: {into: [k, v]}}]
    key: {group: k}
  stdin: &ties "b 2\na 9\nb 1\na 3\na 5\nc 7\n"
  stdout: "a\t9\na\t3\na\t5\nb\t2\nb\t1\nc\t7\n"

- name: the first two of each group
  job: |
    input: {}
    map: [{split: {into: [k, v]}}]
    key: {group: k, limit: 2}
  stdin: *ties
  stdout: "a\t9\na\t3\nb\t2\nb\t1\nc\t7\n"

- name: the last two of each group come out in key order
  job: |
    input: {}
    map: [{split: {into: [k, v]}}]
    key: {group: k, sort: v, limit: {last: 2}}
  stdin: *ties
  stdout: "a\t5\na\t9\nb\t1\nb\t2\nc\t7\n"

- name: of tied records, the last in the input are the last
  job: |
    input: {}
    map: [{split: {into: [k, v]}}]
    key: {sort: {field: k, order: desc}, limit: {last: 2}}
  stdin: *ties
  stdout: "a\t3\na\t5\n"

- name: a limit alone is the head of the input
  job: |
    input: {}
    key: {limit: 2}
  stdin: {line: "{i}\n", times: 3000}
  stdout: "0\n1\n"

- name: a limit alone, from the end
  job: |
    input: {}
    key: {limit: {last: 2}}
  stdin: {line: "{i}\n", times: 3000}
  stdout: "2998\n2999\n"

- name: a limit does not hide a bad record behind it
  job: |
    input: {paths: in.txt}
    map: [{parse-int: line}]
    key: {limit: 1}
  files: {in.txt: {line: "{i}\n", times: 3000, tail: "x\n"}}
  exit: 1
  says: ["in.txt:3001"]

- name: the limit applies before the reduce
  job: |
    input: {}
    map: [{split: {into: [k, v]}}, {parse-int: v}]
    key: {group: k, sort: {field: v, order: desc}, limit: 2}
    reduce: {n: count, total: {sum: v}}
  stdin: *ties
  stdout: "a\t2\t14\nb\t2\t3\nc\t1\t7\n"

- name: the largest limit takes no memory
  job: |
    input: {}
    key: {sort: line, limit: {last: 18446744073709551615}}
  stdin: "b\na\n"
  stdout: "a\nb\n"

- name: ties keep the order of files, and of the tokens of a line
  job: |
    input: {paths: [z.txt, a.txt]}
    map:
      - tokenize: {into: word}
      - set: {size: length(word)}
    key: {sort: size}
    output: {fields: word}
  files: {z.txt: "zz y xx\n", a.txt: "b aa a\n"}
  stdout: "y\nb\na\nzz\nxx\naa\n"

- name: a sort of many equal keys is stable
  job: |
    input: {}
    map: [{set: {k: "'same'"}}]
    key: {sort: {field: k, order: desc}}
    output: {fields: line}
  stdin: {line: "{i}\n", times: 20000}
  stdout: {line: "{i}\n", times: 20000}

- name: a later stage breaks ties by the order of the one before
  job: |
    input: {}
    map: [{split: {into: [k, v]}}]
    key: {sort: {field: v, order: desc}}
    then:
      - key: {group: k}
  stdin: *ties
  stdout: "a\t9\na\t5\na\t3\nb\t2\nb\t1\nc\t7\n"

- name: empty input has no groups
  job: |
    input: {}
    key: {group: line}
    reduce: {n: count}
    output: {format: csv}
  stdout: "line,n\n"

- name: JSON cannot be a key
  job: |
    input: {format: jsonl, fields: {tags: json}}
    key: {group: tags}
  args: validate job.yaml
  exit: 2
  says: ["job.yaml:3:", tags]

- name: a comparator is for strings
  job: |
    input: {format: jsonl, fields: {n: int}}
    key: {sort: {field: n, compare: natural}}
  args: validate job.yaml
  exit: 2
  says: ["job.yaml:3:", compare]

- name: a limit of zero
  job: |
    input: {}
    key: {sort: line, limit: 0}
  args: validate job.yaml
  exit: 2
  says: ["job.yaml:3:"]

# What `reduce` gives: nulls, exactness, overflow and the options.

- name: no values give null, zero or an empty collection
  job: &everything |
    input: {format: jsonl, fields: {v: int, k: string}}
    reduce:
      count: {count: v}
      distinct: {count-distinct: v}
      about: {approx-count-distinct: v}
      big: {count-if: v > 0}
      sum: {sum: v}
      mean: {mean: v}
      stddev: {stddev: v}
      min: {min: v}
      first: {first: v}
      median: {median: v}
      list: {collect: v}
      text: {concat: v}
      each: {sum: v, by: k}
    output: {format: jsonl}
  stdin: "{}\n{\"v\":null}\n"
  stdout: &nothing |
    {"count":0,"distinct":0,"about":0,"big":0,"sum":null,"mean":null,"stddev":null,"min":null,"first":null,"median":null,"list":[],"text":null,"each":{}}

- name: and so does empty input
  job: *everything
  stdout: *nothing

- name: one value has no standard deviation
  job: *everything
  stdin: "{\"v\":7,\"k\":\"a\"}\n"
  stdout: |
    {"count":1,"distinct":1,"about":1,"big":1,"sum":7,"mean":7.0,"stddev":null,"min":7,"first":7,"median":7.0,"list":[7],"text":"7","each":{"a":7}}

- name: a mean needs no sum that fits
  job: |
    input: {}
    map: [{parse-int: line}]
    reduce: {mean: {mean: line}, stddev: {stddev: line}, median: {median: line}}
  stdin: "9223372036854775807\n9223372036854775805\n9223372036854775806\n"
  stdout: "9223372036854776000.0\t1.0\t9223372036854776000.0\n"

- name: the largest floats have a mean and a median
  job: |
    input: {}
    map: [{parse-float: line}]
    reduce: {mean: {mean: line}, median: {median: line}, stddev: {stddev: line}}
  stdin: "1.7976931348623157e308\n1.7976931348623157e308\n"
  stdout: "1.7976931348623157e+308\t1.7976931348623157e+308\t0.0\n"

- name: a float sum may pass the largest float on its way
  job: &float-sum |
    input: {}
    map: [{parse-float: line}]
    reduce: {total: {sum: line}}
  stdin: "1e308\n1e308\n5e-324\n-1e308\n-1e308\n"
  stdout: "5e-324\n"

- name: a float sum that ends there fails
  job: *float-sum
  stdin: "1e308\n1e308\n"
  exit: 1
  says: [total]

- name: a tie in a float sum goes to the even neighbour
  job: *float-sum
  stdin: "9007199254740992\n1\n"
  stdout: "9007199254740992.0\n"

- name: the smallest excess breaks that tie
  job: *float-sum
  stdin: "9007199254740992\n1\n1e-300\n"
  stdout: "9007199254740994.0\n"

- name: a mean is rounded once
  job: |
    input: {}
    map: [{parse-float: line}]
    reduce: {mean: {mean: line}}
  stdin: "0.1\n0.1\n0.1\n"
  stdout: "0.1\n"

- name: a decimal sum may pass 128 bits on its way
  job: &decimal-sum |
    input: {}
    map: [{parse-decimal: {from: line, scale: 0}}]
    reduce: {total: {sum: line}}
  stdin: "9e37\n9e37\n9e37\n9e37\n-9e37\n-9e37\n-9e37\n1\n"
  stdout: "90000000000000000000000000000000000001\n"

- name: a decimal sum of 39 digits fails
  job: *decimal-sum
  stdin: "99999999999999999999999999999999999999\n1\n"
  exit: 1
  says: [total]

- name: an overflow is no bad record, and fails the job though nothing reads it
  job: |
    input: {}
    map: [{parse-int: line}]
    reduce: {n: count, total: {sum: line}}
    output: {path: out.txt, fields: n}
    bad-records: {max: unlimited}
  stdin: "9223372036854775807\n1\n"
  exit: 1
  says: [total]
  outputs: {out.txt: null}

- name: statistics of decimals
  job: |
    input: {}
    map: [{parse-decimal: {from: line, scale: 1}}]
    reduce: {mean: {mean: line}, stddev: {stddev: line}, median: {median: line}}
  stdin: "0.1\n0.2\n0.3\n"
  stdout: "0.2\t0.1\t0.2\n"

- name: percentiles at the ends, and between two values
  job: |
    input: {}
    map: [{parse-int: line}]
    reduce:
      low: {percentile: line, at: 0}
      median: {median: line}
      near: {percentile: line, at: 99.9}
      high: {percentile: line, at: 100}
  stdin: "40\n\n10\n30\n20\n"
  stdout: "10.0\t25.0\t39.97\t40.0\n"

- name: a median of the field that is grouped by
  job: |
    input: {}
    map: [{parse-int: line}]
    key: {group: line}
    reduce: {median: {median: line}}
  stdin: "2\n1\n2\n"
  stdout: "1\t1.0\n2\t2.0\n"

- name: a median by its own field
  job: |
    input: {}
    map: [{parse-int: line}]
    reduce: {medians: {median: line, by: line}}
  stdin: "2\n1\n2\n"
  stdout: |
    {"1":1.0,"2":2.0}

- name: round takes halves away from zero, from the written digits
  job: |
    input: {format: csv, fields: {k: string, v: float}}
    key: {group: k}
    reduce: {two: {mean: v, round: 2}, none: {max: v, round: 0}}
  stdin: "k,v\na,2.675\nb,-0.125\nc,-2.5\nd,\n"
  stdout: "a\t2.68\t3\nb\t-0.13\t0\nc\t-2.50\t-3\nd\t\t\n"

- name: a float too large to round fails
  job: |
    input: {}
    map: [{parse-float: line}]
    reduce: {rounded: {mean: line, round: 2}}
  stdin: "1e40\n"
  exit: 1
  says: [rounded]

- name: min and max keep the type, and compare strings by bytes
  job: |
    input: {format: csv, fields: {s: string, day: date, ok: bool}}
    reduce: {a: {min: s}, b: {max: s}, c: {min: day}, d: {max: day}, e: {min: ok}, f: {max: ok}}
    output: {format: jsonl}
  stdin: "s,day,ok\na,2026/2/1,yes\nZ,2026/10/1,no\né,,\n"
  stdout: |
    {"a":"Z","b":"é","c":"2026-02-01","d":"2026-10-01","e":false,"f":true}

- name: first and last follow the key, and keep a null
  job: |
    input: {format: csv, fields: {t: int, v: string}}
    key: {sort: {field: t, order: desc}}
    reduce:
      first: {first: v}
      last: {last: v}
      known: {first: v, if: v is not null}
      never: {last: v, if: t > 9}
    output: {format: jsonl}
  stdin: "t,v\n1,a\n3,\n2,c\n1,b\n"
  stdout: |
    {"first":null,"last":"b","known":"c","never":null}

- name: with no key, first and last follow the input
  job: |
    input: {}
    reduce: {first: {first: line}, last: {last: line}, head: {collect: line, limit: 2}}
  stdin: {line: "{i}\n", times: 5000}
  stdout: "0\t4999\t[\"0\",\"1\"]\n"

- name: distinct comes before limit
  job: |
    input: {}
    map: [{parse-int: line}]
    reduce:
      list: {collect: line, distinct: true, limit: 3}
      text: {concat: line, limit: 3, separator: pipe}
  stdin: "5\n5\n\n2\n5\n9\n1\n"
  stdout: "[5,2,9]\t5|5|2\n"

- name: an empty string is a value
  job: |
    input: {}
    reduce: {n: {count: line}, distinct: {count-distinct: line}, text: {concat: line}, min: {min: line}}
    output: {format: jsonl}
  stdin: "\n\na\n"
  stdout: |
    {"n":3,"distinct":2,"text":",,a","min":""}

- name: collect writes each type as JSON
  job: |
    input: {format: jsonl, fields: {s: string, d: decimal(2), day: date, j: json}}
    reduce: {s: {collect: s}, d: {collect: d}, day: {collect: day}, j: {collect: j}}
  stdin: |
    {"s": "a\"\n", "d": 1.5, "day": "2026-01-31", "j": {"a": [1, 2]}}
    {"j": "x"}
  stdout: "[\"a\\\"\\n\"]\t[1.50]\t[\"2026-01-31\"]\t[{\"a\":[1,2]},\"x\"]\n"

- name: the items of a collected list keep their type
  job: |
    input: {}
    map: [{parse-int: line}]
    reduce: {all: {collect: line}}
    then:
      - map:
          - explode: {from: all, into: n}
          - set: {n: n * 2}
  stdin: "2\n1\n"
  stdout: "4\n2\n"

- name: by ascends by value, skips nulls, and keeps a key with no values
  job: |
    input: {format: csv, fields: {k: int, v: int}}
    reduce:
      sum: {sum: v, by: k}
      n: {count: '*', by: k}
      big: {collect: v, by: k, if: v > 1}
      mean: {mean: v, by: k, round: 1}
  stdin: "k,v\n10,1\n9,\n,5\n-1,3\n10,2\n"
  stdout: "{\"-1\":3,\"9\":null,\"10\":3}\t{\"-1\":1,\"9\":1,\"10\":2}\t{\"-1\":[3],\"10\":[2]}\t{\"-1\":3.0,\"9\":null,\"10\":1.5}\n"

- name: a group stays when its condition takes no record
  job: |
    input: {format: csv, fields: {k: string, v: int}}
    key: {group: k}
    reduce: {n: {count: '*', if: v > 5}, sum: {sum: v, if: v > 5}}
  stdin: "k,v\na,1\nb,6\nb,\n"
  stdout: "a\t0\t\nb\t1\t6\n"

- name: an error in a condition fails the job, whatever bad-records allows
  job: |
    input: {}
    reduce: {big: {count-if: cast(line as int) > 1}}
    bad-records: {max: unlimited}
  stdin: "1\nx\n"
  exit: 1
  says: [big]

- name: a condition does not see the records that the limit drops
  job: |
    input: {}
    key: {sort: line, limit: 2}
    reduce: {big: {count-if: cast(line as int) > 1}}
  stdin: "x\n2\n1\n"
  stdout: "1\n"

- name: count-if does not see the records that its own if leaves out
  job: |
    input: {}
    reduce: {big: {count-if: cast(line as int) > 1, if: line <> 'x'}}
  stdin: "x\n2\n1\n"
  stdout: "1\n"

- name: entries see the fields that came in, not each other
  job: |
    input: {format: csv, fields: {v: int}}
    reduce: {v: {sum: v}, top: {max: v}}
  stdin: "v\n1\n2\n"
  stdout: "3\t2\n"

- name: distinct values are counted for each group
  job: |
    input: {}
    map:
      - parse-int: line
      - set: {k: line % 2, v: line % 1000}
    key: {group: k}
    reduce: {v: {count-distinct: v}, all: {count-distinct: line}, median: {median: line}}
  stdin: {line: "{i}\n", times: 10000}
  stdout: "0\t500\t5000\t4999.0\n1\t500\t5000\t5000.0\n"

- name: an approximate count is near, and the same for any order and repeats
  job: |
    input: {}
    map:
      - tokenize: {into: n}
      - parse-int: n
      - set: {mirrored: 29999 - n}
    reduce: {a: {approx-count-distinct: n}, b: {approx-count-distinct: mirrored}}
    then:
      - map:
          - set: {near: a between 29100 and 30900, same: a = b}
          - select: [near, same]
  stdin: {line: "{i} {i}\n", times: 30000}
  stdout: "true\ttrue\n"

- name: a percentile needs its place
  job: |
    input: {format: csv, fields: {v: int}}
    reduce: {p: {percentile: v}}
  args: validate job.yaml
  exit: 2
  says: ["job.yaml:3:", "`at"]

- name: a place above 100
  job: |
    input: {format: csv, fields: {v: int}}
    reduce: {p: {percentile: v, at: 101}}
  args: validate job.yaml
  exit: 2
  says: ["job.yaml:3:", "100"]

- name: an option of another aggregate is refused
  job: |
    input: {format: csv, fields: {v: int}}
    reduce: {total: {sum: v, separator: ;}}
  args: validate job.yaml
  exit: 2
  says: ["job.yaml:3:", separator]

- name: round is for floats
  job: |
    input: {}
    reduce: {least: {min: line, round: 1}}
  args: validate job.yaml
  exit: 2
  says: ["job.yaml:3:", round]

- name: a scan's entry in a reduce
  job: |
    input: {}
    reduce: {before: {lag: line}}
  args: validate job.yaml
  exit: 2
  says: ["job.yaml:3:", scan]

- name: the one record of a reduce over nothing is a group, also under a limit
  job: |
    input: {}
    key: {limit: 2}
    reduce: {n: count}
  args: run job.yaml --report report.json
  stdout: "0\n"
  outputs:
    report.json: {json: [{counters: {groups: 1}}]}

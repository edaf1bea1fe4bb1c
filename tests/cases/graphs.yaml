# Jobs with several inputs and outputs, tables with stages or `rows`, and `having`.

# Inputs

- name: inputs follow in written order, and fields in order of first appearance
  job: |
    inputs:
      till:
        paths: till.log
        map: [{split: {into: [item, qty]}}, {parse-int: qty}]
      app: {paths: app.jsonl, format: jsonl, fields: {coupon: string, qty: int, item: string}}
    output: {format: jsonl}
  files:
    till.log: "tea 2\n"
    app.jsonl: '{"item": "pot", "qty": 1, "coupon": "NEW"}'
  stdout: |
    {"item":"tea","qty":2,"coupon":null}
    {"item":"pot","qty":1,"coupon":"NEW"}

- name: the types of inputs widen
  job: |
    inputs:
      a: {paths: a.csv, format: csv, fields: {p: int, q: decimal(1), r: int, at: date}}
      b: {paths: b.csv, format: csv, fields: {p: decimal(2), q: decimal(3), r: float, at: timestamp}}
  files:
    a.csv: "p,q,r,at\n1,0.5,2,2026-03-01\n"
    b.csv: "p,q,r,at\n0.25,0.125,0.5,2026-03-01T08:30:00Z\n"
  stdout: "1.00\t0.500\t2.0\t2026-03-01T00:00:00Z\n0.25\t0.125\t0.5\t2026-03-01T08:30:00Z\n"

- name: a decimal with no room to widen is a bad record, though nothing reads it
  job: |
    inputs:
      a: {paths: a.csv, format: csv, fields: {n: decimal(0)}}
      b: {paths: b.csv, format: csv, fields: {n: decimal(2)}}
    reduce: {records: count}
    bad-records: {max: 1, path: bad.jsonl}
  files: {a.csv: "n\n1\n99999999999999999999999999999999999999\n", b.csv: "n\n0.25\n"}
  stdout: "2\n"
  outputs: {bad.jsonl: {json: [{file: a.csv, line: 3, step: inputs}]}}

- name: records with equal keys keep the order of their inputs
  job: |
    inputs:
      z: {paths: z.txt, map: [set: {from: "'z'"}]}
      a: {map: [set: {from: "'stdin'"}]}
    key: {sort: line}
  files: {z.txt: "2\n1\n"}
  stdin: "1\n2\n"
  stdout: "1\tz\n1\tstdin\n2\tz\n2\tstdin\n"

- name: counters and bad records cover all the inputs
  job: |
    inputs:
      a: {paths: a.csv, format: csv, fields: {n: int}, map: [counter: {name: seen}]}
      b: {paths: b.txt, map: [{parse-int: {from: line, into: n}}, counter: {name: seen}]}
    map: [assert: n > 0]
    bad-records: {max: unlimited, path: bad.jsonl}
    output: {fields: n}
  files: {a.csv: "n\n0\nx\n1\n", b.txt: "y\n2\n0\n"}
  args: run job.yaml --report r.json
  stdout: "1\n2\n"
  outputs:
    bad.jsonl:
      json:
        - {file: a.csv, line: 2, step: assert}
        - {file: a.csv, line: 3, step: input}
        - {file: b.txt, line: 1, step: parse-int}
        - {file: b.txt, line: 3, step: assert}
    r.json:
      json:
        - counters: {input_files: 2, input_bytes: 14, input_records: 6, bad_records: 4, seen: 4, map_output_records: 2}

- name: a map-only directory has a part for each file of each input
  job: |
    inputs:
      late: {paths: z}
      none: {paths: none/*, allow-missing: true}
      early: {paths: a.txt}
    output: {path: out/}
  files: {z/1: "z1\n", z/2: "", a.txt: "a\n"}
  outputs: {out/part-m-00000: "z1\n", out/part-m-00001: "", out/part-m-00002: "a\n", out/part-m-00003: null}

- name: two inputs read one file, each in its own way
  job: |
    inputs:
      upper: {paths: in.txt, map: [uppercase: line]}
      plain: {paths: in.txt}
  files: {in.txt: "a\nb\n"}
  stdout: "A\nB\na\nb\n"

- name: a missing second input fails before anything is printed
  job: |
    inputs: {a: {paths: a.txt}, b: {paths: b.txt}}
  files: {a.txt: "a\n"}
  exit: 4
  stdout: ""
  says: [in the input `b`, b.txt]

# Outputs

- name: outputs of different shapes from one read of stdin
  job: |
    input: {format: csv, fields: {shop: string, qty: int}}
    map: [counter: {name: seen}]
    outputs:
      shops: {key: {group: shop}, reduce: {qty: {sum: qty}}, path: shops.csv}
      returns: {map: [filter: qty < 0], path: returns.jsonl}
      largest: {key: {sort: {field: qty, order: desc}, limit: 1}}
      none: {map: [filter: qty > 99], path: none.csv}
  stdin: "shop,qty\ns,3\nn,-1\ns,4\n"
  args: run job.yaml --report r.json
  stdout: "s\t4\n"
  outputs:
    shops.csv: "shop,qty\nn,-1\ns,7\n"
    returns.jsonl: "{\"shop\":\"n\",\"qty\":-1}\n"
    none.csv: "shop,qty\n"
    r.json:
      json:
        - counters:
            {input_records: 3, seen: 3, groups: 0, output_records: 4, output_records.shops: 2,
             output_records.returns: 1, output_records.largest: 1, output_records.none: 0}

- name: what one output does to a field does not reach the next
  job: |
    input: {format: csv, fields: {word: string, n: int}}
    outputs:
      loud: {map: [uppercase: word, drop: n], path: loud.txt}
      plain: {}
  stdin: "word,n\na,1\n"
  stdout: "a\t1\n"
  outputs: {loud.txt: "A\n"}

- name: outputs follow the job's last stage, and are partitioned by its key or by their own
  job: |
    input: {}
    key: {group: line}
    reduce: {n: count}
    outputs:
      words: {path: words, partition: {splits: [b]}}
      counts:
        key: {group: n}
        reduce: {words: {concat: line}}
        then: [key: {sort: {field: n, order: desc}}]
        path: counts
        partition: {fields: n}
  stdin: "b\na\nc\nb\n"
  outputs:
    words/part-r-00000: "a\t1\n"
    words/part-r-00001: "b\t2\nc\t1\n"
    counts/n=1/part-r-00000: "a,c\n"
    counts/n=2/part-r-00000: "b\n"

- name: a map-only directory beside a keyed one
  job: |
    input: {paths: in}
    outputs:
      copy: {path: copy/}
      sorted: {key: {sort: line}, path: sorted/}
  files: {in/1: "b\n", in/2: "a\n"}
  outputs: {copy/part-m-00000: "b\n", copy/part-m-00001: "a\n", sorted/part-r-00000: "a\nb\n"}

- name: the last output fails, so the first is not committed
  job: |
    input: {}
    outputs:
      copy: {path: copy.txt, overwrite: true}
      parts: {path: parts/}
      numbers: {key: {sort: line}, then: [map: [parse-int: line]], path: numbers.txt}
  files: {copy.txt: "old\n"}
  stdin: "1\nx\n"
  exit: 1
  outputs: {copy.txt: "old\n", parts: null, numbers.txt: null}

- name: a check on one output holds back all
  job: |
    input: {}
    outputs:
      all: {path: all.txt}
      long: {map: [filter: length(line) > 3], path: long.txt}
    checks: ['"output_records.long" > 0']
  stdin: "a\n"
  exit: 1
  says: [output_records.long]
  outputs: {all.txt: null, long.txt: null}

- name: one output exists, so none is written
  job: &two-files |
    input: {}
    outputs: {a: {path: a.txt}, b: {path: b.txt}}
  files: {b.txt: "old\n"}
  stdin: "new\n"
  exit: 5
  outputs: {a.txt: null, b.txt: "old\n"}

# Bad records

- name: bad records come in source order, the job's before each output's, and later passes last
  job: |
    input: {paths: in.txt}
    map: [tokenize: {into: word}, assert: word <> 'job']
    outputs:
      sorted: {key: {sort: word}, then: [map: [assert: word <> 'late']], path: sorted.txt}
      ints: {map: [filter: word = 'x', parse-int: word], path: ints.txt}
      bools: {map: [filter: "word in ('x', 'y2')", parse-bool: word], path: bools.txt}
    bad-records: {max: unlimited, path: bad.jsonl}
  files: {in.txt: "late\ny2\ny2 x job\n"}
  outputs:
    sorted.txt: "x\ny2\ny2\n"
    bad.jsonl:
      json:
        - {line: 2, output: bools, step: parse-bool}
        - {line: 3, step: assert}
        - {line: 3, output: ints, step: parse-int}
        - {line: 3, output: bools, step: parse-bool}
        - {line: 3, output: bools, step: parse-bool}
        - {line: null, output: sorted, step: assert, record: '{"word":"late"}'}

- name: the first bad record in the input fails the job, whichever output meets it
  job: |
    input: {paths: in.txt}
    outputs:
      a: {map: [assert: line <> 'a'], path: a.txt}
      b: {map: [assert: line <> 'b'], path: b.txt}
  files: {in.txt: "ok\nb\na\n"}
  exit: 1
  says: ["in.txt:2"]

- name: a record that is bad in two outputs counts twice
  job: |
    input: {}
    outputs:
      a: {map: [parse-int: line], path: a.txt}
      b: {map: [parse-float: line], path: b.txt}
    bad-records: {max: 1}
  stdin: "x\n"
  exit: 1
  says: [bad record number 2]

- name: a percentage holds for each branch on its own
  job: &shares |
    input: {format: csv, fields: {n: int}}
    map: [filter: n < 10]
    outputs:
      a: {map: [assert: n <> 1], path: a.txt}
      b: {map: [assert: n <> 2], path: b.txt}
    bad-records: {max: 50%}
  stdin: "n\n1\n2\n"
  outputs: {a.txt: "2\n", b.txt: "1\n"}

- name: a branch's percentage is of the records that entered it
  job: *shares
  stdin: "n\n2\n10\n11\n12\n"
  exit: 1
  says: [stage 1 of the output `b`, 50%]
  outputs: {a.txt: null}

# Flags

- name: flags replace the paths of the inputs and outputs that they name
  job: &named |
    inputs: {a: {paths: a.txt}, b: {paths: b.txt}}
    outputs:
      all: {path: all.txt}
      total: {reduce: {n: count}}
  files: {a.txt: "a\n", b.txt: "b\n", day=1/x: "x\n", y.txt: "y\n"}
  args: run job.yaml --input b=y.txt --input b=day=1/x --output total=n.csv
  stdout: ""
  outputs: {all.txt: "a\ny\nx\n", n.csv: "n\n3\n"}

- name: flags move an input to stdin and an output to stdout
  job: *named
  files: &a-and-b {a.txt: "a\n", b.txt: "b\n"}
  stdin: "piped\n"
  args: run job.yaml --input a=- --output all=- --output total=n.txt
  stdout: "piped\nb\n"
  outputs: {all.txt: null, n.txt: "2\n"}

- name: the overwrite flag holds for every output
  job: *two-files
  files: *a-and-b
  stdin: "new\n"
  args: run job.yaml --overwrite
  outputs: {a.txt: "new\n", b.txt: "new\n"}

- {name: an input flag with no name, job: *named, args: run job.yaml --input a.txt, exit: 2, says: [NAME=PATH]}
- {name: an output flag with no name, job: *named, args: run job.yaml --output o.txt, exit: 2, says: [NAME=PATH]}

- name: flags with unknown names
  job: *named
  args: run job.yaml --input c=a.txt --output totl=n.txt
  exit: 2
  says: ['`--input c`', 'the inputs are a, b', '`--output totl`', did you mean `total`]

- name: two paths for one output
  job: *named
  args: run job.yaml --output all=x.txt --output all=y.txt
  exit: 2
  says: [a second path]

- name: a flag sends a second output to stdout
  job: *named
  args: run job.yaml --output all=-
  exit: 2
  says: [go to stdout]

- name: a flag puts an output on the second input
  job: *named
  files: *a-and-b
  args: run job.yaml --output all=b.txt --overwrite
  exit: 2
  outputs: {b.txt: "b\n"}

- name: two inputs read stdin
  job: |
    inputs: {a: {}, b: {}}
  exit: 2
  says: [stdin can be read only once, --input b=PATH]

- name: a table flag for a table with rows
  job: |
    input: {}
    tables: {t: {fields: {line: string}, rows: []}}
  args: run job.yaml --table t=t.txt
  exit: 2
  says: ['job.yaml:3:44', has `rows`]

# Tables

- name: a table of groups, and a table of one total
  job: |
    input: {paths: runs.csv, format: csv, fields: &runs {who: string, km: int}}
    tables:
      each: {paths: runs.csv, format: csv, fields: *runs, key: {group: who}, reduce: {runs: count}}
      club: {paths: runs.csv, format: csv, fields: *runs, reduce: {longest: {max: km}}}
    map:
      - join: {table: each, match: {who: who}, unique: true}
      - join: {table: club, match: {}}
  files: {runs.csv: "who,km\nbo,5\nal,21\nbo,10\n"}
  args: run job.yaml --report r.json
  stdout: "bo\t5\t2\t21\nal\t21\t1\t21\nbo\t10\t2\t21\n"
  outputs: {r.json: {json: [counters: {input_files: 1, input_records: 3, groups: 0, map_output_records: 3}]}}

- name: a table's rows are in the order of its last stage
  job: |
    input: {}
    tables:
      top:
        paths: words.txt
        map: [rename: {line: word}]
        key: {group: word}
        reduce: {n: count}
        having: word <> 'the'
        then:
          - key: {sort: {field: n, order: desc}, limit: 2}
            scan: {place: row-number}
    map: [join: {table: top, match: {}}]
  files: {words.txt: "a\nthe\nc\nthe\nc\nb\nthe\n"}
  stdin: "x\n"
  stdout: "x\tc\t2\t1\nx\ta\t1\t2\n"

- name: a table joins the one above it, after its own reduce
  job: |
    input: {}
    tables:
      names: {fields: {n: int, name: string}, rows: [{n: 1, name: once}, {n: 2, name: twice}]}
      counts:
        paths: words.txt
        key: {group: line}
        reduce: {n: count}
        then: [map: [join: {table: names, match: {n: n}}]]
    map: [join: {table: counts, match: {line: line}}]
  files: {words.txt: "a\nb\na\n"}
  stdin: "b\na\n"
  stdout: "b\t1\tonce\na\t2\ttwice\n"

- name: a bad record in a table's later stage fails the job, whatever bad-records allows
  job: |
    input: {}
    tables: {t: {paths: t.txt, key: {sort: line}, then: [map: [parse-int: line]]}}
    bad-records: {max: unlimited}
  files: {t.txt: "x\n"}
  stdin: "a\n"
  exit: 1
  stdout: ""
  says: [parse-int]

- name: rows take their fields' types, and what is left out is null
  job: |
    input: {}
    tables:
      t:
        fields: {code: string, rate: decimal(2), since: date, tags: json}
        rows:
          - {code: 007, rate: 1.5, since: 2026-01-31, tags: [a, 1]}
          - {code: 'null', rate: null}
          - {rate: 9}
    map: [join: {table: t, match: {line: code}, kind: inner}]
    output: {format: jsonl}
  stdin: "7\n007\nnull\n"
  stdout: |
    {"line":"007","rate":1.50,"since":"2026-01-31","tags":["a",1]}
    {"line":"null","rate":null,"since":null,"tags":null}

- name: rows pass through stages, and no rows still give a total
  job: |
    input: {}
    tables:
      some: {fields: {n: int}, rows: [n: 1, n: 2], reduce: {sum: {sum: n}}}
      none: {fields: {n: int}, rows: [], reduce: {count: count}}
    map: [join: {table: some, match: {}}, join: {table: none, match: {}}]
  stdin: "a\n"
  stdout: "a\t3\t0\n"

# having

- name: having keeps the groups for which it is true, and all are counted
  job: |
    input: {format: csv, fields: {k: string, n: int}}
    key: {group: k}
    reduce: {sum: {sum: n}}
    having: sum > 1
  stdin: "k,n\nlow,1\nhigh,1\nnull,\nhigh,1\n"
  args: run job.yaml --report r.json
  stdout: "high\t2\n"
  outputs: {r.json: {json: [counters: {groups: 3, output_records: 1}]}}

- name: having after a scan comes before the next scan with the same key
  job: |
    input: {}
    key: {sort: line}
    scan: {before: row-number}
    having: before <> 2
    then: [{key: {sort: line}, scan: {after: row-number}}]
  stdin: "c\nb\na\n"
  stdout: "a\t1\t1\nc\t3\t2\n"

- name: having before a partition by range
  job: |
    input: {}
    key: {group: line}
    reduce: {n: count}
    having: n > 1
    output: {path: out, partition: {range: 2}}
  stdin: "a\nb\nc\nd\nd\ne\ne\n"
  outputs: {out/part-r-00000: "d\t2\n", out/part-r-00001: "e\t2\n"}

- name: a result on which having fails is a bad record, with a percentage of its own
  job: |
    input: {}
    key: {group: line}
    reduce: {n: count}
    having: cast(line as int) > 0
    bad-records: {max: 40%, path: bad.jsonl}
  stdin: "1\n1\n1\nx\n"
  exit: 1
  says: [1 of the 2 records that entered the `having` of stage 1]
  outputs: {bad.jsonl: {json: [{step: having, record: '{"line":"x","n":1}'}]}}

# Definitions

- name: inputs use sources, and outputs use steps
  job: |
    import: lib/shop.yaml
    inputs:
      old: {use: orders}
      new: {use: orders, paths: new.csv, map: [use: shout]}
    outputs:
      loud: {map: [use: shout], path: loud.txt}
      sums: {key: {group: sku}, reduce: {qty: {sum: qty}}, then: [map: [use: shout]]}
  files:
    lib/shop.yaml: |
      version: 1
      define:
        orders: {paths: old.csv, format: csv, fields: {sku: string, qty: int}, map: [trim: sku]}
        shout: [uppercase: sku]
    lib/old.csv: "sku,qty\n tea ,1\n"
    new.csv: "sku,qty\npot ,2\n"
  stdout: "POT \t2\nTEA\t1\n"
  outputs: {loud.txt: "TEA\t1\nPOT \t2\n"}

- name: a full join that two outputs use has its own unmatched rows in each
  job: |
    define: {fill: [join: {table: t, match: {line: line}, kind: full}]}
    input: {}
    tables: {t: {fields: {line: string}, rows: [line: a, line: b]}}
    outputs:
      all: {map: [use: fill]}
      some: {map: [filter: line <> 'b', use: fill], path: some.txt}
  stdin: "b\nc\n"
  stdout: "b\nc\na\n"
  outputs: {some.txt: "c\na\nb\n"}

- name: a mistake in steps that an output uses shows both places
  job: |
    define: {tidy: [trim: line]}
    input: {}
    outputs:
      fine: {map: [use: tidy]}
      total: {reduce: {n: count}, then: [map: [use: tidy]], path: n.txt}
  args: validate job.yaml
  exit: 2
  says: ['job.yaml:2:23', 'job.yaml:6:49', unknown field `line`]

# Tests in the job file

- name: tests give inputs by name and pick an output
  job: |
    inputs:
      a: {paths: a.txt}
      b: {paths: b.txt, map: [uppercase: line]}
    tables:
      known: {fields: {line: string}, rows: [line: x, line: Y, line: Z]}
      unused: {paths: unused.txt}
    map: [join: {table: known, match: {line: line}, kind: semi}]
    outputs:
      all: {path: all.csv}
      total: {reduce: {n: count}, path: n.txt}
    tests:
      - {name: records, inputs: {b: "y\nq\n", a: "x\n"}, output: all, expect: [line: x, line: Y]}
      - {name: text, inputs: {b: {1.txt: "y\n", 2.txt: "z\n"}}, output: all, expect-text: "line\nY\nZ\n"}
      - {name: one left out, inputs: {a: "x\n"}, output: total, expect: [n: 1]}
      - {name: all outputs, inputs: {a: "x\nx\n"}, counters: {output_records: 3, output_records.all: 2}}
      - {name: after the map, records: [line: q], output: total, expect: [n: 1]}
      - {name: to the map, inputs: {b: "y\nq\n"}, until: map, expect: [line: Y]}
  args: test job.yaml
  says: [6 tests passed]
  outputs: {all.csv: null, n.txt: null}

- name: a test fails on the records of the output that it picks
  job: |
    input: {}
    outputs: {all: {path: all.txt}, loud: {map: [uppercase: line]}}
    tests: [{name: stays quiet, input: "x\n", output: loud, expect: [line: x]}]
  args: test job.yaml
  exit: 1
  says: [stays quiet, X]

- name: mistakes in the tests of a graph
  job: |
    inputs: {web: {paths: a.txt}}
    tables: {t: {fields: {n: int}, rows: []}}
    outputs: {all: {path: all.txt}, more: {}}
    tests:
      - {name: a, input: "x\n", output: all, expect: []}
      - {name: b, inputs: {wbe: "x\n"}, output: all, expect: []}
      - {name: c, inputs: {}, output: al, expect: []}
      - {name: d, inputs: {}, expect: []}
      - {name: e, inputs: {}, counters: {output_records.none: 1}}
      - {name: f, inputs: {}, tables: {t: "n\n"}, output: all, expect: []}
      - {name: g, inputs: {}, until: map, output: all, expect: []}
  args: validate job.yaml
  exit: 2
  says: ['job.yaml:6:22', 'job.yaml:7:24', 'job.yaml:8:35', 'job.yaml:9:12', 'job.yaml:10:38', 'job.yaml:11:36', 'job.yaml:12:47', 7 mistakes]

# explain and preview

- name: explain shows each branch under its name
  job: &shown |
    inputs:
      a: {paths: a.txt, map: [uppercase: line]}
      b: {paths: b.txt}
    tables: {t: {fields: {line: string, n: int}, rows: [{line: A, n: 7}, {line: q, n: 8}]}}
    map: [join: {table: t, match: {line: line}, kind: full, prefix: t_, if: t_n > 0}]
    outputs:
      all: {path: all.csv}
      twice: {key: {group: line}, reduce: {n: count}, having: n > 1}
  args: explain job.yaml
  says:
    - "table t\n  rows: 2 in the job file\n"
    - "input a\n  input: text from a.txt\n"
    - "input b\n  input: text from b.txt\n"
    - "  inputs: a, b\n"
    - "  join: full, with t on line = line, if t_n > 0\n      table = t\n"
    - "      fields: line string, t_n int\n"
    - "output all\n  output: csv to all.csv\n"
    - "output twice\n  key: group by line\n"
    - "  having: n > 1\n"

- name: preview shows the records of each branch, and writes nothing
  job: *shown
  files: {a.txt: "a\n", other.txt: "y\ny\n"}
  args: preview job.yaml --input b=other.txt
  says:
    - "[input a] uppercase: line\n  line\n  string\n  ------\n  A\n  (1 record)\n"
    - "inputs: a, b\n  line\n  string\n  ------\n  A\n  y\n  y\n  (3 records)\n"
    - "  y       null\n  q          8\n  (4 records)\n"
    - "[output twice] having: n > 1\n  line      n\n  string  int\n  ------  ---\n  y         2\n  (1 record)\n"
  outputs: {all.csv: null}

# Mistakes

- name: both input and inputs
  job: |
    input: {}
    inputs: {a: {paths: a.txt}}
  <<: &refused {args: validate job.yaml, exit: 2}
  says: ['job.yaml:2:8', not both]

- name: both output and outputs
  job: |
    input: {}
    output: {}
    outputs: {a: {}}
  <<: *refused
  says: ['job.yaml:3:9', not both]

- name: empty inputs and outputs
  job: |
    inputs: {}
    outputs: {}
  <<: *refused
  says: ['job.yaml:2:9', 'job.yaml:3:10', '`inputs` is empty', '`outputs` is empty']

- name: a field's types in two inputs do not widen
  job: |
    inputs:
      a: {paths: a.txt, map: [parse-int: line]}
      b: {paths: b.csv, format: csv, fields: {n: int}}
      c: {paths: c.txt}
    map: [filter: line > 0]
  <<: *refused
  says: ['job.yaml:5:3', '`line` is int in the input `a`, but string in the input `c`', 1 mistake]

- name: an input has no stage beyond its map
  job: |
    inputs: {a: {paths: a.txt, key: {sort: line}}}
  <<: *refused
  says: ['job.yaml:2:28', '`key`']

- name: an input uses a source that has stages
  job: |
    define: {counted: {paths: a.txt, reduce: {n: count}}}
    inputs: {a: {use: counted}}
  <<: *refused
  says: ['job.yaml:3:19', '`reduce`']

- name: a branch does not see the fields of another
  job: |
    inputs:
      a: {paths: a.txt, map: [set: {early: 1}]}
      b: {paths: b.txt, map: [filter: early > 0]}
    outputs:
      c: {map: [set: {late: 1}], path: c.txt}
      d: {map: [filter: late > 0]}
  <<: *refused
  says: ['job.yaml:4:35', 'job.yaml:7:21', unknown field `early`, unknown field `late`]

- name: a misspelt key in each kind of branch
  job: |
    inputs: {a: {paths: a.txt, mpa: []}}
    tables: {t: {paths: t.txt, redcue: {n: count}}}
    outputs: {b: {parition: {hash: 2}}}
  <<: *refused
  says: ['job.yaml:2:28', 'job.yaml:3:28', 'job.yaml:4:15', did you mean `map`, did you mean `reduce`, did you mean `partition`]

- name: two outputs go to stdout
  job: |
    input: {}
    outputs: {a: {}, b: {path: '-'}}
  <<: *refused
  says: ['job.yaml:3:21', both the output `a` and the output `b` go to stdout]

- name: outputs at one path, or one inside another
  job: |
    input: {}
    outputs:
      a: {path: a.txt}
      again: {path: ./a.txt}
      parts: {path: parts/}
      inside: {path: parts/b.txt}
  <<: *refused
  says: ['job.yaml:5:10', 'job.yaml:7:11', in the place of the output `a`, in the place of the output `parts`]

- name: a later output is an input, and another is the rejects file
  job: |
    inputs: {a: {paths: a.txt}, b: {paths: b.txt}}
    outputs: {c: {path: c.txt}, d: {path: b.txt}, e: {path: bad.jsonl}}
    bad-records: {path: bad.jsonl}
  <<: *refused
  says: ['job.yaml:3:32', would also be read as input, 'job.yaml:4:', in the output's place]

- name: an output is partitioned by a key that its own reduce has ended
  job: |
    input: {}
    key: {group: line}
    outputs: {total: {reduce: {n: count}, path: out, partition: {hash: 2}}}
  <<: *refused
  says: ['job.yaml:4:', '`hash`']

- name: a check names an output that the job does not have
  job: |
    input: {}
    outputs: {all: {}}
    checks: ['"output_records.al" > 0']
  <<: *refused
  says: ['job.yaml:4:', output_records.all]

- name: having with no reduce or scan
  job: |
    input: {}
    key: {group: line}
    having: line <> 'a'
  <<: *refused
  says: ['job.yaml:4:9', '`having` needs a `reduce` or a `scan`']

- name: having sees only the results, and has to be a condition
  job: |
    input: {}
    outputs:
      a: {reduce: {n: count}, having: line <> 'a', path: a.txt}
      b: {reduce: {n: count}, having: n}
  <<: *refused
  says: ['job.yaml:4:35', 'job.yaml:5:35', '`line`', 2 mistakes]

- name: rows with no fields
  job: |
    input: {}
    tables: {t: {rows: [n: 1]}}
  <<: *refused
  says: ['job.yaml:3:20', needs `fields`, 1 mistake]

- name: rows beside the keys of a file
  job: |
    input: {}
    tables: {t: {paths: t.csv, format: csv, fields: {n: int}, rows: []}}
  <<: *refused
  says: ['job.yaml:3:14', 'job.yaml:3:28', '`paths` does not apply', '`format` does not apply']

- name: rows that do not fit their fields
  job: |
    input: {}
    tables:
      t:
        fields: {n: {type: int, required: true}, text: string}
        rows:
          - {n: one}
          - {n: 2, txet: b}
          - {text: c}
          - {n: 4, text: [d]}
  <<: *refused
  says: ['job.yaml:7:13', 'job.yaml:8:16', 'job.yaml:9:9', 'job.yaml:10:22', did you mean `text`, '`required`', 4 mistakes]

- name: only a table has rows
  job: |
    inputs: {a: {fields: {n: int}, rows: []}}
  <<: *refused
  says: ['job.yaml:2:32', '`rows`']

- name: a table joins itself, or one below it
  job: |
    input: {}
    tables:
      a: {paths: a.txt, map: [join: {table: b, match: {}}]}
      b: {paths: b.txt, map: [join: {table: b, match: {}}]}
  <<: *refused
  says: ['job.yaml:4:41', 'job.yaml:5:41', before any table that joins it]

# Mistakes that would give a wrong result

- name: a table of the input's own data is not left behind by --input
  job: &share |
    define: {sales: {paths: old.csv, format: csv, fields: {n: int}}}
    input: {use: sales}
    tables: {all: {use: sales, reduce: {total: {sum: n}}}}
    map: [join: {table: all, match: {}}]
  files: &old-and-new {old.csv: "n\n100\n", new.csv: "n\n1\n3\n"}
  args: run job.yaml --input new.csv
  exit: 2
  says: ['job.yaml:4', '--table all=PATH']

- name: --table says which data such a table reads
  job: *share
  files: *old-and-new
  args: run job.yaml --input new.csv --table all=new.csv
  stdout: "1\t4\n3\t4\n"

- name: a total with no paths is not taken of stdin when --input names a file
  job: |
    input: {}
    tables: {all: {reduce: {total: count}}}
    map: [join: {table: all, match: {}}]
  files: {in.txt: "a\n"}
  args: run job.yaml --input in.txt
  exit: 2
  says: ['--table all=PATH']

- name: fields of two inputs that differ only in case
  job: |
    inputs:
      shop: {paths: a.csv, format: csv, fields: {qty: int}}
      web: {paths: b.csv, format: csv, fields: {Qty: int}}
  args: validate job.yaml
  exit: 2
  says: ['job.yaml:4', '`Qty`', '`qty`', rename]

- name: a step among the keys of an output
  job: |
    input: {}
    outputs: {long: {filter: length(line) > 3}}
  args: validate job.yaml
  exit: 2
  says: ['`map: [filter: ...]`']

# Joins with side tables.

- name: a left join gives each match in table order, or nulls
  job: |
    input: {format: csv, fields: {n: int, k: string}}
    tables: {t: {paths: t.csv, format: csv, fields: {v: string, id: string}}}
    map: [{join: {table: t, match: {k: id}}}]
    output: {format: csv}
  files: &table {t.csv: "id,v\nb,second\na,only\n,of null\nb,first\nd,unused\n"}
  stdin: &records "n,k\n1,b\n2,c\n3,\n4,a\n5,b\n"
  stdout: "n,k,v\n1,b,second\n1,b,first\n2,c,\n3,,\n4,a,only\n5,b,second\n5,b,first\n"

- name: an inner join drops what has no match
  job: |
    input: {format: csv, fields: {n: int, k: string}}
    tables: {t: {paths: t.csv, format: csv, fields: {id: string, v: string}}}
    map: [{join: {table: t, match: {k: id}, kind: inner}}]
  files: *table
  stdin: *records
  stdout: "1\tb\tsecond\n1\tb\tfirst\n4\ta\tonly\n5\tb\tsecond\n5\tb\tfirst\n"

- name: a semi join keeps a record once, and adds nothing
  job: |
    input: {format: csv, fields: {n: int, k: string}}
    tables: {t: {paths: t.csv, format: csv, fields: {id: string, v: string}}}
    map: [{join: {table: t, match: {k: id}, kind: semi}}]
  files: *table
  stdin: *records
  stdout: "1\tb\n4\ta\n5\tb\n"

- name: an anti join keeps a null, which matches nothing
  job: |
    input: {format: csv, fields: {n: int, k: string}}
    tables: {t: {paths: t.csv, format: csv, fields: {id: string, v: string}}}
    map: [{join: {table: t, match: {k: id}, kind: anti}}]
  files: *table
  stdin: *records
  stdout: "2\tc\n3\t\n"

- name: an empty table
  job: |
    input: {format: csv, fields: {k: string}}
    tables: {t: {paths: t.csv, format: csv, fields: {k: string, v: int}}}
    map: [{join: {table: t, match: {k: k}}}]
    output: {format: jsonl}
  files: {t.csv: ""}
  stdin: "k\na\n"
  stdout: "{\"k\":\"a\",\"v\":null}\n"

- name: the parts of a key do not run together, and a null in one matches nothing
  job: |
    input: {format: jsonl, fields: {a: string, b: string}}
    tables: {t: {paths: t.jsonl, format: jsonl, fields: {a: string, b: string, v: int}}}
    map: [{join: {table: t, match: {a: a, b: b}}}]
    output: {fields: v}
  files:
    t.jsonl: |
      {"a":"x","b":"yz","v":1}
      {"a":"","b":"xyz","v":2}
      {"a":"x","v":3}
  stdin: |
    {"a":"xy","b":"z"}
    {"a":"x","b":"yz"}
    {"a":"x"}
    {"a":"","b":"xyz"}
  stdout: "\n1\n\n2\n"

- name: keys match by value, not by spelling
  job: |
    input: {format: csv, fields: {n: int, price: decimal(2), day: date}}
    tables: {t: {paths: t.csv, format: csv, fields: {n: int, price: decimal(2), day: date, v: string}}}
    map: [{join: {table: t, match: {n: n, price: price, day: day}}}]
  files: {t.csv: "n,price,day,v\n007,1.5,2026/1/9,found\n"}
  stdin: "n,price,day\n7,1.50,2026-01-09\n"
  stdout: "7\t1.50\t2026-01-09\tfound\n"

- name: a repeated key fails a unique join, though no record asks for it
  job: &unique |
    input: {}
    tables: {names: {paths: t.csv, format: csv, fields: {id: string, v: int}}}
    map: [{join: {table: names, match: {line: id}, unique: true}}]
    output: {path: out.txt}
    bad-records: {max: unlimited}
  files: {t.csv: "id,v\na,1\ntwice,2\ntwice,3\n"}
  stdin: "a\n"
  exit: 1
  says: [names, twice]
  outputs: {out.txt: null}

- name: nulls are not a repeated key
  job: *unique
  files: {t.csv: "id,v\na,1\n,2\n,3\n"}
  stdin: "a\n"
  outputs: {out.txt: "a\t1\n"}

- name: a bad record in a table fails the job, whatever bad-records allows
  job: *unique
  files: {t.csv: "id,v\na,1\nb,lots\n"}
  stdin: "a\n"
  exit: 1
  says: ["t.csv:3", lots]

- name: a missing table
  job: *unique
  stdin: "a\n"
  exit: 4
  says: [t.csv]

- name: a table has its own map, and is not counted as input
  job: |
    input: {}
    tables:
      t:
        paths: [b.txt, a.txt]
        map:
          - split: {into: [id, v]}
          - lowercase: id
    map: [{join: {table: t, match: {line: id}}}]
  files: {a.txt: "X 1\n", b.txt: "x 2\ny 3\n"}
  args: run job.yaml --report report.json
  stdin: "x\n"
  stdout: "x\t2\nx\t1\n"
  outputs:
    report.json: {json: [{counters: {input_files: 1, input_records: 1, map_output_records: 2}}]}

- name: one table joined twice, by different columns
  job: |
    input: {}
    tables: {staff: {paths: staff.csv, format: csv, fields: {name: string, boss: string}}}
    map:
      - join: {table: staff, match: {line: name}}
      - join: {table: staff, match: {boss: boss}}
  files: {staff.csv: "name,boss\nann,zoe\nbob,zoe\nzoe,\n"}
  stdin: "zoe\nbob\n"
  stdout: "zoe\t\t\nbob\tzoe\tann\nbob\tzoe\tbob\n"

- name: a join in a later stage keeps that stage's order
  job: |
    input: {format: csv, fields: {k: string}}
    tables: {t: {paths: t.csv, format: csv, fields: {id: string, v: string}}}
    key: {group: {field: k, order: desc}}
    reduce: {n: count}
    then:
      - map: [{join: {table: t, match: {k: id}, kind: inner}}]
  files: *table
  stdin: *records
  stdout: "b\t2\tsecond\nb\t2\tfirst\na\t1\tonly\n"

- name: bad records before and after a join keep their places and their order
  job: |
    input: {paths: in.txt}
    tables: {t: {paths: t.csv, format: csv, fields: {id: int, v: string}}}
    map:
      - parse-int: line
      - join: {table: t, match: {line: id}}
      - parse-int: v
    bad-records: {max: unlimited, path: rejects.jsonl}
  files: {in.txt: "02\nx\n1\n", t.csv: "id,v\n1,bad\n2,20\n2,bad\n2,21\n"}
  stdout: "2\t20\n2\t21\n"
  outputs:
    rejects.jsonl:
      json:
        - {file: in.txt, line: 1, record: "02"}
        - {file: in.txt, line: 2, record: x}
        - {file: in.txt, line: 3, record: "1"}

- name: the first bad record is the first in the input, also behind a join
  job: |
    input: {paths: in.txt}
    tables: {t: {paths: t.csv, format: csv, fields: {id: int, v: string}}}
    map:
      - parse-int: line
      - join: {table: t, match: {line: id}}
      - parse-int: v
  files: {in.txt: "1\nx\n", t.csv: "id,v\n1,bad\n"}
  exit: 1
  says: ["in.txt:1"]

- name: one record matches thousands of rows, in order
  job: |
    input: {}
    tables: {t: {paths: t.csv, format: csv, fields: {id: string, v: int}}}
    map: [{join: {table: t, match: {line: id}, kind: inner}}]
    output: {fields: v}
  files: {t.csv: {head: "id,v\n", line: "a,{i}\n", times: 5000}}
  stdin: "b\na\n"
  stdout: {line: "{i}\n", times: 5000}

- name: thousands of keys keep the input's order
  job: |
    input: {}
    tables: {t: {paths: t.csv, format: csv, fields: {id: string, v: int}}}
    map: [{join: {table: t, match: {line: id}, unique: true}}]
  files: {t.csv: {head: "id,v\n", line: "key{i},{i}\n", times: 6000}}
  stdin: {line: "key{i}\n", times: 5000}
  stdout: {line: "key{i}\t{i}\n", times: 5000}

- name: a map-only join still writes one part for each input file
  job: |
    input: {paths: in}
    tables: {t: {paths: t.csv, format: csv, fields: {id: string, v: string}}}
    map: [{join: {table: t, match: {line: id}, kind: semi}}]
    output: {path: out/}
  files: {in/1: "b\nc\n", in/2: "c\n", in/3: "a\n", t.csv: "id,v\na,1\nb,2\n"}
  outputs: {out/part-m-00000: "b\n", out/part-m-00001: "", out/part-m-00002: "a\n"}

- name: a clash of names
  job: |
    input: {format: csv, fields: {k: string, price: int}}
    tables: {t: {paths: t.csv, format: csv, fields: {id: string, price: int}}}
    map: [{join: {table: t, match: {k: id}}}]
  args: validate job.yaml
  exit: 2
  says: ["job.yaml:4:", price]

- name: a string never matches a number
  job: |
    input: {}
    tables: {t: {paths: t.csv, format: csv, fields: {id: int}}}
    map: [{join: {table: t, match: {line: id}}}]
  args: validate job.yaml
  exit: 2
  says: ["job.yaml:4:", string, int]

- name: a misspelt table
  job: |
    input: {}
    tables: {stations: {paths: t.txt}}
    map: [{join: {table: statoins, match: {line: line}}}]
  args: validate job.yaml
  exit: 2
  says: [statoins, stations]

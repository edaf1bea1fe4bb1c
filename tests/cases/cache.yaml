# What an entry of the cache depends on. `tests/suite/cache.rs` compares cached runs with full ones.

- name: a file that was renamed stays cached, and its bad records and its place are the new ones
  job: |
    input: {paths: logs}
    map: [parse-int: line]
    reduce: {first: {first: line}, last: {last: line}, all: {collect: line}}
    bad-records: {max: 1, path: rejects.jsonl}
    resources: {cache: cache}
  files: {logs/a: "1\nx\n2\n", logs/b: "3\n"}
  before: [run job.yaml, {logs/a: "0\n", logs/c: "1\nx\n2\n"}]
  args: &again run job.yaml --report r.json
  stdout: "0\t2\t[0,3,1,2]\n"
  outputs:
    r.json: {json: [{counters: {cached_files: 2, input_files: 3, input_records: 5, bad_records: 1}}]}
    rejects.jsonl: {json: [{file: logs/c, line: 2, step: parse-int, record: x}]}

- name: a job that reads the file's name depends on it
  job: |
    input: {paths: logs, source: {file: name}}
    key: {group: name}
    reduce: {n: count}
    resources: {cache: cache}
  files: {logs/a: "1\n"}
  before: [run job.yaml, {logs/b: "1\n"}]
  args: *again
  stdout: "a\t1\nb\t1\n"
  outputs: {r.json: {json: [{counters: {cached_files: 1}}]}}

- name: later stages, the output, and the params that only they use do not matter
  job: |
    params: {least: {type: int, default: 2}}
    input: {paths: a.csv, fields: {id: int, note: string}}
    tables: {unused: {rows: [{x: 1}], fields: {x: int}, map: [filter: x > 0]}}
    key: {sort: id}
    then: [map: [filter: id >= $least]]
    output: {format: jsonl}
    resources: {cache: cache}
  files:
    a.csv: "id,note\n2,b\n1,a\n"
    old.yaml: "{version: 1, input: {paths: a.csv, fields: {id: int, note: string}}, key: {sort: id}, output: {fields: id}}"
  before: [run old.yaml --cache cache]
  args: *again
  stdout: "{\"id\":2,\"note\":\"b\"}\n"
  outputs: {r.json: {json: [{counters: {cached_files: 1}}]}}

- name: a table that changes is not served from the cache
  job: |
    input: {paths: a.txt}
    tables:
      inner: {paths: inner.txt}
      known: {paths: a.txt, map: [join: {table: inner, match: {line: line}, kind: semi}]}
    map: [join: {table: known, match: {line: line}, kind: semi}]
    reduce: {all: {collect: line}}
    resources: {cache: cache}
  files: {a.txt: "a\nb\n", inner.txt: "a\n"}
  before: [run job.yaml, {inner.txt: "b\n"}]
  args: *again
  stdout: "[\"b\"]\n"
  outputs: {r.json: {json: [{counters: {cached_files: 0}}]}}

- name: a later stage that needs every digit still refuses nanoseconds
  job: |
    input: {paths: a.txt}
    map: [parse-timestamp: line]
    reduce: {at: {max: line}}
    then: [key: {sort: at}]
  files:
    a.txt: "2026-01-31T00:00:00.000000001Z\n"
    old.yaml: "{version: 1, input: {paths: a.txt}, map: [parse-timestamp: line], reduce: {at: {max: line}}}"
  before: [run old.yaml --cache cache]
  args: run job.yaml --cache cache
  exit: 1
  says: [timestamp(9)]

- name: a lower limit on bad records holds for those that are cached
  job: "input: {paths: a.txt}\nmap: [parse-int: line]\nreduce: {n: count}"
  files:
    a.txt: "1\nx\n"
    old.yaml: "{version: 1, input: {paths: a.txt}, map: [parse-int: line], reduce: {n: count}, bad-records: {max: 1}}"
  before: [run old.yaml --cache cache]
  args: run job.yaml --cache cache
  exit: 1
  says: ["a.txt:2"]

- name: a cache in the input's folder is not read as input
  job: &count "input: {paths: logs}\nreduce: {n: count}"
  files: &log {logs/a: "1\n"}
  before: [run job.yaml --cache logs]
  args: run job.yaml --cache logs --report r.json
  stdout: "1\n"
  outputs: {r.json: {json: [{counters: {cached_files: 1}}]}}

- name: a cache in the output's place is not used
  job: *count
  files: *log
  args: run job.yaml --cache out/cache --output out/
  says: [is in the place of an output]
  outputs: {out: [_SUCCESS, part-r-00000]}

- name: a cache that cannot be created
  job: *count
  files: *log
  args: run job.yaml --cache job.yaml/cache
  stdout: "1\n"
  says: ["warning: the cache is not used: cannot open job.yaml/cache"]

- name: a cache that is too small
  job: *count
  files: *log
  args: run job.yaml --cache cache --cache-size 1KiB
  stdout: "1\n"
  says: [raise `cache-size`]

- name: stdin is read each time
  job: *count
  files: *log
  stdin: "2\n3\n"
  args: run job.yaml --cache cache --input logs --input -
  stdout: "3\n"
  says: ["not used for stdin"]

- name: a map-only job says that it gains nothing
  job: "input: {paths: logs}\nresources: {cache: cache}"
  files: *log
  stdout: "1\n"
  says: [the job is map-only]
  outputs: {cache: null}

- name: explain says why the cache is not used
  job: "input: {}\nmap: [exec: {command: [cat]}]\nreduce: {n: count}\nresources: {cache: cache}"
  args: explain job.yaml
  says: ["does not use its cache: the program of an `exec`"]

- name: --no-cache
  job: &cached "input: {paths: logs}\nreduce: {n: count}\nresources: {cache: cache}"
  files: *log
  args: run job.yaml --no-cache
  outputs: {cache: null}

- name: Spark refuses a cache
  job: *cached
  files: *log
  args: run job.yaml --engine spark --output out
  exit: 2
  says: ["`cache` works only with --engine local"]

- name: a check cannot use cached_files
  job: "input: {}\nchecks: [cached_files > 0]"
  args: validate job.yaml
  exit: 2
  says: [a check cannot use `cached_files`]

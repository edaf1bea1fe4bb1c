# Params that are computed from others.

- name: computed params chain, widen, and reach paths, expressions and definitions
  job: &daily |
    import: lib.yaml
    timezone: Europe/Berlin
    params:
      day: {type: date, env: DAY}
      before: {type: date, value: $day - interval '1 day'}
      since: {type: timestamp, value: $before}
      label:
        type: string
        value: lpad(cast(week($since) as string), 2, '0')
    input: {paths: 'logs/${before:%Y%m%d}.log'}
    map: [use: stamp]
  files: &files
    lib.yaml: |
      version: 1
      define: {stamp: [set: {since: $since, label: $label}]}
    logs/20260228.log: "found\n"
  env: {DAY: '2026-03-01'}
  stdout: "found\t2026-02-28T00:00:00+01:00\t09\n"

- name: a computed param needs no value to be validated
  job: *daily
  files: *files
  args: validate job.yaml

- name: explain shows a computed param's expression and value
  job: *daily
  files: *files
  args: explain job.yaml --param day=2026-03-01
  says: ["  before: $day - interval '1 day'\n      type = date\n      value: 2026-02-28\n", logs/20260228.log]

- name: a computed param cannot be set by a flag
  job: *daily
  files: *files
  args: run job.yaml --param day=2026-03-01 --param before=2026-01-01
  exit: 2
  says: ["`before` is computed from its `value`, and cannot be set", "such as `day`"]

- name: only the missing param is blamed, and not those computed from it
  job: *daily
  files: *files
  exit: 2
  says: ["the param `day` has no value"]
  never: ["`before`", "`since`"]

- name: a computed param that fails stops the run before it starts
  job: *daily
  files: *files
  args: run job.yaml --param day=0001-01-01
  exit: 2
  says: ["cannot compute the param `before`", outside the years]

- name: mistakes in computed params
  job: |
    params:
      a: {type: int, value: $b + 1}
      b: {type: int, value: $b}
      c: {type: int, value: $a / 2}
      d: {type: int, value: a + 1}
      e: {type: int, value: '1', default: 2, env: E}
      f: {type: int, value: cast('x' as int)}
    input: {}
    map: [filter: $a > $f]
  args: validate job.yaml
  exit: 2
  says:
    - "`b` is declared below `a`"
    - "`b` is computed from itself"
    - "`c` is int, but its `value` is float"
    - "the param is written `$a`"
    - "remove `default`"
    - "remove `env`"
    - "cannot compute the param `f`"
  never: [unknown param]

- name: a test gives only the params that its records depend on
  job: |
    params:
      month: {type: string}
      first: {type: date, value: cast($month || '-01' as date)}
      n: {type: int}
      twice: {type: int, value: $n * 2}
    input: {paths: '${first:%Y/%m}.log'}
    map: [set: {x: $twice}]
    tests:
      - {name: doubles, params: {n: 4}, input: "a\n", expect: [{line: a, x: 8}]}
  args: test job.yaml

- name: a test has to give what a computed param needs, and cannot set it
  job: |
    params:
      n: {type: int}
      twice: {type: int, value: $n * 2}
    input: {}
    map: [set: {x: $twice}]
    tests:
      - {name: doubles, params: {twice: 8}, input: "a\n", expect: [{line: a, x: 8}]}
  args: validate job.yaml
  exit: 2
  says: ["gives the param `n` no value", "`twice` is computed from its `value`, and cannot be set"]

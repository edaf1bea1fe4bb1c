# How jsonl and json find their records.

- name: jsonl skips blank lines, and a line that is not JSON costs only itself
  job: |
    input: {format: jsonl, fields: {v: int}, source: {line: at}}
    bad-records: {max: 1}
    checks: [skipped_lines = 2, input_records = 3]
  stdin: "\uFEFF{\"v\":1}\r\n\r\n \t\n{\"v\":\n{\"v\":2}"
  stdout: "1\t1\n2\t5\n"

- name: indented JSON read as jsonl names the other format
  job: &lines "input: {format: jsonl, fields: {v: int}}"
  stdin: "[\n  {\"v\": 1}\n]\n"
  exit: 1
  says: ["format: json`"]

- name: UTF-16 without a byte order mark names the encoding
  job: *lines
  stdin: {hex: "7b007d000a00"}
  exit: 1
  says: [utf-16le]

- name: json is a sequence of values, and only top-level arrays give their items
  job: &whole |
    input:
      format: json
      fields: {v: {type: json, path: $}}
      source: {line: at}
    bad-records: {max: unlimited}
  stdin: "[1, [2],\n {\"a\": \"]\\\"\"}][]{\"b\":\n 3} \"x\"\n4"
  stdout: "1\t1\n[2]\t1\n{\"a\":\"]\\\"\"}\t2\n{\"b\":3}\t2\n\"x\"\t3\n4\t4\n"

- name: a record whose brackets match but which is not JSON is only bad
  job: *whole
  stdin: "[{\"a\": oops}, 2]"
  stdout: "2\t1\n"

- name: a record over 200 levels deep is only bad
  job: |
    input: {format: json, fields: {v: int}}
    bad-records: {max: 1}
    checks: [bad_records = 1]
  stdin: "[{\"v\": 1},
    [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[
    [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[
    [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[
    ]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]
    ]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]
    ]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]
    ]"
  stdout: "1\n"

- name: an array that is cut short fails the job
  job: *whole
  stdin: "[1,\n2,\n{\"a\":"
  exit: 1
  says: ["stdin:3", cut short]

- name: a missing comma fails the job
  job: *whole
  stdin: "[{}\n{}]"
  exit: 1
  says: ["stdin:2", "expected `,` or `]`"]

- name: a comma before the end fails the job
  job: *whole
  stdin: "[1,]"
  exit: 1
  says: [expected a value]

- name: brackets that do not match fail the job
  job: *whole
  stdin: "[{\"a\": [1}]]"
  exit: 1
  says: ["expected `]`, found `}`"]

- name: an unclosed string does not swallow records
  job: *whole
  stdin: "{\"a\": \"x}\n{\"a\": \"y}\n"
  exit: 1
  says: ["stdin:1", not closed]

- name: a root in each of several documents, among other keys
  job: &root |
    input: {format: json, root: 'data[1].items', fields: {v: int}}
    bad-records: {max: unlimited}
  stdin: |
    {"items": [{"v": 0}], "data": [{"items": [{"v": 0}]}, {"\u0069tems": [{"v": 1}]}], "next": "]"}
    {"data": [null, {"items": []}]}
    {"data": [null, {"items": [{"v": 2}, {"v": 3}]}]}
  stdout: "1\n2\n3\n"

- name: a root that is not there names the keys that are
  job: *root
  stdin: '{"data": [0, {"Items": []}]}'
  exit: 1
  says: ["no `data[1].items`", "`Items`", "`root`"]

- name: a root that is no array
  job: *root
  stdin: '{"data": [0, {"items": null}]}'
  exit: 1
  says: [not an array]

- name: a repeated root is ambiguous
  job: *root
  stdin: '{"data": [0, {"items": [], "items": []}]}'
  exit: 1
  says: [repeated]

- name: what lies around the root is checked
  job: *root
  stdin: '{"data": [0, {"items": []}], "more": [tru]}'
  exit: 1
  says: ["`tru`"]

- name: the limit is on a record, not on the document around it
  job: |
    input: {format: json, root: rows, max-record-size: 20B, fields: {v: int}}
    reduce: {sum: {sum: v}}
  stdin: {head: '{"rows": [', line: '{"v": {i}},', times: 100, tail: '{}]}'}
  stdout: "4950\n"

- name: blank lines at the end of jsonl do not count for the footer
  job: "input: {format: jsonl, skip-footer: 1, fields: {a: int}}"
  stdin: "{\"a\":1}\n1 row\n\n \n"
  stdout: "1\n"

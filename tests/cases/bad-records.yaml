# How many bad records a job bears, the rejects file, and reports.

- name: the rejects file lists them in input order
  job: &two |
    input: {paths: in}
    map: [{parse-int: line}]
    output: {path: out.txt}
    bad-records: {max: 2, path: log/rejects.jsonl}
  files: {in/a: "1\n\"x\"\n", in/b: "y\n2\n"}
  outputs:
    out.txt: "1\n2\n"
    log/rejects.jsonl:
      json: [{file: in/a, line: 2, step: parse-int, record: '"x"'}, {file: in/b, line: 1, record: "y"}]

- name: one too many fails, and is the last in the file
  job: *two
  args: run job.yaml --report report.json
  files: {in/a: "w\nx\n1\ny\nz\n"}
  exit: 1
  says: ["in/a:4", bad-records.max]
  outputs:
    out.txt: null
    log/rejects.jsonl: {json: [{line: 1}, {line: 2}, {line: 4}]}
    report.json: {json: [{status: failed, error: {code: too-many-bad-records}, counters: {bad_records: 3}}]}

- name: a clean run empties yesterday's rejects
  job: *two
  files: {in/a: "1\n", log/rejects.jsonl: "old\n"}
  outputs: {log/rejects.jsonl: "", log: [rejects.jsonl]}

- name: a run that reads nothing leaves them
  job: *two
  args: run job.yaml --report report.json
  files: {log/rejects.jsonl: "old\n"}
  exit: 4
  outputs:
    log/rejects.jsonl: "old\n"
    report.json: {json: [{status: failed, error: {code: missing-input}, counters: {input_records: 0}}]}

- name: a path alone bears none
  job: |
    input: {}
    map: [{parse-int: line}]
    bad-records: {path: rejects.jsonl}
  args: run job.yaml --report report.json
  stdin: "x\ny\n"
  exit: 1
  outputs:
    rejects.jsonl: {json: [{record: x}]}
    report.json: {json: [{error: {code: bad-record}}]}

- name: a record that a reduce made has no place, and is shown as JSON
  job: |
    input: {}
    key: {group: line}
    reduce: {n: count}
    then: [{map: [{assert: n > 1}]}]
    bad-records: {max: unlimited, path: rejects.jsonl}
  stdin: "a\nb\nb\n"
  stdout: "b\t2\n"
  outputs: {rejects.jsonl: {json: [{file: null, line: null, step: assert, record: '{"line":"a","n":1}'}]}}

- name: a share is exact at its limit, and judged at the end
  job: &share |
    input: {}
    map: [{parse-int: line}]
    reduce: {n: count}
    bad-records: {max: 0.7%}
  stdin: {head: "x\nx\nx\nx\nx\nx\nx\n", line: "{i}\n", times: 993}
  stdout: "993\n"

- name: a share just past its limit names the first
  job: *share
  stdin: {head: "first\nx\nx\nx\nx\nx\nx\n", line: "{i}\n", times: 992}
  exit: 1
  says: ["7 of 999", "0.7%", "`first`"]

- name: a fraction is not a share
  job: |
    input: {}
    bad-records: {max: 0.5}
  exit: 2
  says: ["`0.5`", "%", unlimited]

- name: rejects do not go to stdout
  job: |
    input: {}
    bad-records: {path: '-'}
  exit: 2
  says: [bad-records.path]

- name: rejects may not be read
  job: |
    input: {paths: in}
    bad-records: {path: in/rejects.jsonl}
  files: {in/a: "1\n"}
  exit: 2
  outputs: {in: [a]}

- name: rejects may not lie in the output
  job: |
    input: {}
    output: {path: out/}
    bad-records: {path: out/rejects.jsonl}
  exit: 2
  says: [out/rejects.jsonl]
  outputs: {.: [job.yaml]}

- name: a bad spec gets its reports
  job: "inptu: {}"
  args: run job.yaml --report a/report.json --report a/report.prom --report a/report.html
  exit: 2
  outputs:
    a: [report.html, report.json, report.prom]
    a/report.json: {json: [{status: failed, error: {code: invalid-spec}, counters: {input_records: 0}}]}

- name: a malformed param replaces yesterday's report
  job: &lines "input: {}"
  args: run job.yaml --report report.json --param day
  files: {report.json: '{"status": "succeeded"}'}
  exit: 2
  says: [NAME=VALUE]
  outputs: {report.json: {json: [{status: failed, error: {code: invalid-option}}]}}

- name: a report never replaces an input
  job: "input: {paths: '*.json'}"
  args: run job.yaml --report data.json --report page.html
  files: {data.json: "precious\n"}
  exit: 2
  outputs: {data.json: "precious\n", .: [data.json, job.yaml, page.html]}

- name: a report never replaces the output
  job: *lines
  args: run job.yaml --output out.json --report ./out.json
  files: {out.json: "old\n"}
  exit: 2
  outputs: {out.json: "old\n"}

- name: a report of an unknown kind
  job: *lines
  args: run job.yaml --report report.txt
  exit: 2
  says: [.json, .html, .prom]

- name: a report that cannot be written stops the run before any work
  job: *lines
  args: run job.yaml --output out.txt --report file/report.json
  files: {file: ""}
  exit: 3
  says: [file/report.json]
  outputs: {out.txt: null}

# A test for each way to fail. What `keyfold test` says of them is in failing-tests.txt.
version: 1
input: {}
map:
  - split: {into: [word, n]}
  - parse-int: n
tests:
  - name: passes
    input: a 1
    expect: [{word: a, n: 01}]
  - name: other values <&>
    input: "a 1\nb 2"
    expect: [{word: A, n: 1}, {word: b, n: null}]
  - name: a lost record
    input: "a 1\nc 3"
    expect: [{word: a, n: 1}, {word: b, n: 2}, {word: c, n: 3}]
  - name: a further record
    input: "a 1\nb 2"
    expect: [{word: b, n: 2}]
  - name: other fields
    input: a 1
    expect: [{word: a, m: 1}]
  - name: a value of another type
    input: a 1
    expect: [{word: a, n: one}]
  - name: other text and counters
    input: a 1
    expect-text: "a 1\n"
    counters: {input_records: 2}
  - name: an error that is not expected
    input: a b
    expect: []
  - name: another error
    input: a b
    error: overflow
  - name: no error
    input: a 1
    error: overflow

# Finds each year's highest temperature in dirty data, and accounts for every line it leaves out.
version: 1
name: malformed-records
input:
  paths: data/readings.txt
map:
  - split: {into: [year, temp, quality]}    # a line with too few pieces is a bad record
  - parse-int: year
  - parse-int: {from: temp, on-error: keep} # a malformed temperature becomes null
  - counter: {name: malformed, if: temp is null}
  - counter: {name: quality, by: quality}   # quality.good, quality.suspect, ...
  - filter: temp is not null and quality = 'good'
key:
  group: year
reduce:
  highest: {max: temp}
bad-records:
  max: 2                                    # a third would fail the job. Add `path` to keep them
checks:
  - malformed < input_records / 2           # judged before the output is committed

tests:
  - name: counts what it leaves out
    input: |
      1950 22 good
      1950 ?? good
      1950 99 suspect
      restarted
    expect: [{year: 1950, highest: 22}]
    counters: {malformed: 1, quality.good: 2, quality.suspect: 1, bad_records: 1}
  - name: gives up after two bad records
    input: "one\ntwo\nthree\n"
    error: bad record

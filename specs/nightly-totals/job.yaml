# Bytes for each day and site, over a folder of logs that only grows. A run reads just the new files.
version: 1
name: nightly-totals
params:
  due: {type: date, default: 2026-01-30}    # the logs of this day must have come by now
input:
  paths: data/logs
  format: jsonl
  fields: {at: timestamp, site: string, bytes: int}
map:
  - set:
      day: cast(at as date)
key: {group: [day, site]}
reduce:
  requests: count
  bytes: {sum: bytes}
then:
  # In a later stage, so that the cache serves every value of `due`.
  - map: [counter: {name: sites_due, if: day = $due}]
output: {path: out/totals.csv, overwrite: true}
bad-records: {max: 0.1%, path: out/rejects.jsonl}
checks: [sites_due > 0]
resources: {cache: out/cache}

tests:
  - name: a day that spans two files is one row
    input-file: data/logs
    expect-file: expected/totals.csv

# Requests, errors and latency percentiles for each hour of an access log.
version: 1
name: hourly-latency
timezone: Europe/Berlin     # hours are cut, and written, in this zone
input:
  paths: data/access.log
map:
  - regex-extract:          # one field for each named group
      pattern: '\[(?P<at>[^\]]+)\] "[^"\\]*(?:\\.[^"\\]*)*" (?P<status>\d+) \S+ (?P<ms>\d+)$'
  - parse-timestamp: {from: at, format: '%d/%b/%Y:%H:%M:%S %z'}
  - parse-int: [status, ms]
  - set:
      hour: date_trunc('hour', at)
key:
  group: hour
reduce:
  requests: count
  errors:
    count-if: status >= 500
  p50: {median: ms}
  p95: {percentile: ms, at: 95, round: 1}
output:
  format: csv

tests:
  - name: interpolates between the requests of an hour
    input: |
      192.0.2.1 - - [31/Jan/2026:08:10:00 +0000] "GET / HTTP/1.1" 200 512 10
      192.0.2.1 - - [31/Jan/2026:09:59:59 +0100] "GET / HTTP/1.1" 503 - 110
    expect:
      - {hour: '2026-01-31T09:00:00+01:00', requests: 2, errors: 1, p50: 60.0, p95: 105.0}
  - name: a line in another layout fails the job
    input: server started
    error: server started

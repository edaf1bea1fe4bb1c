version: 1
name: gzip-json
input:
  format: jsonl
  fields:
    level: string
    service: string
    status: {type: int, path: http.status}
    ms: int
map:
  - filter: level <> 'debug'
key:
  group: [service, status]
reduce:
  requests: count
  slowest: {max: ms}

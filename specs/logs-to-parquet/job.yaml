# Loads gzipped JSON logs into a data lake: one folder of Parquet for each day, in time order.
version: 1
name: logs-to-parquet
input:
  paths: data/*.jsonl.gz        # decompressed by extension, several files at once
  format: jsonl
  fields:
    ts: {type: timestamp, required: true}
    path: {type: string, path: req.path}
    status: int
    ms: float
map:
  - set: {day: cast(ts as date)}
key:
  sort: ts
output:
  path: out/requests            # day=2026-01-31/part-r-00000.parquet, and so on
  format: parquet
  compression: zstd
  partition: {fields: day}
  overwrite: partitions         # a later run replaces only the days that it has

tests:
  - name: a request belongs to its day in UTC
    input: '{"ts": "2026-01-31T00:30:00+01:00", "req": {"path": "/"}, "status": 200}'
    until: map
    expect: [{ts: "2026-01-30T23:30:00Z", path: /, status: 200, ms: null, day: 2026-01-30}]

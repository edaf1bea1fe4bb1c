version: 1
name: wide-csv
input:
  format: csv
  fields: {c10: string, c51: int, c99: int}
key:
  group: [c10]
reduce:
  total: {sum: c51}
  highest: {max: c99}

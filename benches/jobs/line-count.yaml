version: 1
name: line-count
input: {format: text}
key:
  group: [line]
reduce:
  count: count

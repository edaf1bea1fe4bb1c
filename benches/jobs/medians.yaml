version: 1
name: medians
input:
  format: csv
  fields: {order: int, product: string}
key:
  group: [product]
reduce:
  middle: {median: order}

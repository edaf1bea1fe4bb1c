version: 1
name: parquet
input:
  format: parquet
  fields: {store: string, day: date, quantity: int, amount: decimal(2)}
key:
  group: [store]
reduce:
  sales: count
  units: {sum: quantity}
  revenue: {sum: amount}
  latest: {max: day}

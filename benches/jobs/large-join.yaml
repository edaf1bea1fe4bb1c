version: 1
name: large-join
input:
  format: csv
  fields: {customer: string, amount: decimal(2)}
tables:
  accounts:
    paths: accounts.csv
    format: csv
    fields: {id: string, city: string, segment: string}
map:
  - join: {table: accounts, match: {customer: id}, kind: inner}
key:
  group: [city, segment]
reduce:
  orders: count
  spent: {sum: amount}

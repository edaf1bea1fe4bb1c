version: 1
name: float-sums
input:
  format: csv
  fields: {sensor: int, x: float, y: float}
key:
  group: [sensor]
reduce:
  # Rounded, because the last digits of a peer's sum depend on the order in which it adds.
  x: {sum: x, round: 3}
  y: {sum: y, round: 3}

# Joins the names of weather stations to their readings, and sums each station up.
version: 1
name: station-names
input:
  paths: data/readings.csv
  format: csv
  fields: {station: string, temp: decimal(1)}   # as a string, 007 keeps its zeros
tables:
  stations:
    paths: data/stations.csv
    format: csv
    fields: {id: string, name: string}
map:
  - join:                      # a left join: a reading with no match stays, with a null name
      table: stations
      match: {station: id}
      unique: true             # a repeated id would count readings twice, so it fails the job
  - set:
      name: coalesce(name, 'unknown')
key:
  group: [station, name]
reduce:
  readings: count
  low: {min: temp}
  high: {max: temp}
output:
  format: csv

tests:
  - name: keeps the readings of an unknown station
    input: "station,temp\n007,-3.5\n7,20\n"
    tables: {stations: "id,name\n007,Oslo\n"}
    until: map
    expect:
      - {station: '007', temp: -3.5, name: Oslo}
      - {station: '7', temp: 20.0, name: unknown}
  - name: refuses a station that is listed twice
    input: "station,temp\n007,1\n"
    tables: {stations: "id,name\n007,Oslo\n007,Christiania\n"}
    error: unique

# Lists each year's temperatures, hottest first.
version: 1
name: secondary-sort
input:
  paths: data/*.log
map:
  - split: {into: [year, temp]}        # at white space
  - parse-int: [year, temp]
key:
  group: year                          # what makes a group
  sort: [{field: temp, order: desc}]   # the order within it
reduce:
  hottest: {first: temp}
  temps: {collect: temp}

tests:
  - name: the mappers give typed fields
    input: 1900 -05
    until: map
    expect: [{year: 1900, temp: -5}]
  - name: a group arrives in order
    records:
      - {year: 1901, temp: 9}
      - {year: 1900, temp: -2}
      - {year: 1901, temp: 30}
    expect-text: "1900\t-2\t[-2]\n1901\t30\t[30,9]\n"

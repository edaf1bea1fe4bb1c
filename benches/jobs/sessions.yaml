version: 1
name: sessions
input:
  format: csv
  fields: {visitor: string, seen: timestamp, ms: int}
key: {group: visitor, sort: seen}
scan:
  before: {lag: seen}
then:
  - key: {group: visitor, sort: seen}
    scan:
      session:
        count-if: before is null or seen > before + interval '30 minutes'
  - key: {group: [visitor, session]}
    reduce:
      clicks: count
      ms: {sum: ms}

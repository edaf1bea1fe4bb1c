# Timestamps, formats, zones and summer time.

- name: the spellings of a timestamp
  job: |
    input: {}
    map: [{parse-timestamp: line}]
  env: {TZ: Asia/Tokyo, TZDIR: /nowhere}
  stdin: |
    2026-01-31T09:00:00.25+01:00
    2026-01-31t08:00:00z
    2026-01-31 08:00
    2026-01-31
    2026/1/31 8:05
    2026-01-31 08:00:00 -0330
    1969-12-31T23:59:59.9999999Z
    2016-12-31T23:59:60Z
    9999-12-31 23:59:59.999999
  stdout: |
    2026-01-31T08:00:00.25Z
    2026-01-31T08:00:00Z
    2026-01-31T08:00:00Z
    2026-01-31T00:00:00Z
    2026-01-31T08:05:00Z
    2026-01-31T11:30:00Z
    1969-12-31T23:59:59.999999Z
    2016-12-31T23:59:59Z
    9999-12-31T23:59:59.999999Z

- name: what is not a timestamp
  job: |
    input: {}
    map: [{parse-timestamp: {from: line, on-error: drop}}]
  stdin: "2026-01-31T24:00:00Z\n2026-01-31T08\n2026-01-31T08:00:00.\n2026-01-31T08:00+25:00\n2026-02-30 08:00:00\n9999-12-31T23:00:00-02:00\n"
  stdout: ""

- name: a repeated hour reads as the earlier, and a zero offset is Z
  job: |
    timezone: Europe/London
    input: {}
    map: [{parse-timestamp: line}]
  stdin: "2024-10-27 01:30\n2024-10-27 02:00\n2500-07-01 12:00\n"
  stdout: "2024-10-27T01:30:00+01:00\n2024-10-27T02:00:00Z\n2500-07-01T12:00:00+01:00\n"

- name: a skipped hour is bad
  job: &berlin |
    timezone: Europe/Berlin
    input: {}
    map: [{parse-timestamp: line}]
  stdin: "2024-03-31 02:30\n"
  exit: 1
  says: ["2024-03-31 02:30", Europe/Berlin, timezone]

- name: the ends of the calendar and old offsets are written so that they read back
  job: *berlin
  stdin: "9999-12-31T23:59:59Z\n0001-01-01\n1880-01-01T12:00:00+00:53:28\n"
  stdout: "9999-12-31T23:59:59Z\n0001-01-01T00:00:00+00:53:28\n1880-01-01T12:00:00+00:53:28\n"

- name: a field's zone is that of its text, and the job's is written
  job: |
    timezone: Asia/Kolkata
    input:
      format: csv
      fields: {at: {type: timestamp, timezone: America/New_York}}
  stdin: "at\n2026-01-31 08:00\n2026-01-31 08:00Z\n"
  stdout: "2026-01-31T18:30:00+05:30\n2026-01-31T13:30:00+05:30\n"

- name: Unix time
  job: |
    timezone: Asia/Tokyo
    input:
      format: jsonl
      fields:
        s: {type: timestamp, format: unix}
        ms: {type: timestamp, format: unix-ms}
        day: {type: date, path: s, format: unix}
  stdin: |
    {"s": 1769900000.1234567, "ms": "1769900000250"}
    {"s": -1.5, "ms": 1e3}
  stdout: |
    2026-02-01T07:53:20.123456+09:00	2026-02-01T07:53:20.25+09:00	2026-02-01
    1970-01-01T08:59:58.5+09:00	1970-01-01T09:00:01+09:00	1970-01-01

- name: milliseconds read as seconds name the right format
  job: |
    input: {}
    map: [{parse-timestamp: {from: line, format: unix}}]
  stdin: "1769900000250\n"
  exit: 1
  says: [unix-ms]

- name: patterns with names, a 12-hour clock, fractions and abbreviations
  job: |
    timezone: Europe/Berlin
    input:
      format: tsv
      header: false
      fields:
        a: {type: timestamp, format: '%B %d, %y %I:%M %p'}
        b: {type: timestamp, format: '%a %b %e %T %Z %Y'}
        c: {type: timestamp, format: '%Y%m%d%H%M%S,%f'}
        d: {type: date, format: '%Y-%m'}
  stdin: "january 5, 99 12:05 am\tSun Oct 27 02:30:00 CET 2024\t20260131080000,25\t2026-2\n"
  stdout: "1999-01-05T00:05:00+01:00\t2024-10-27T02:30:00+01:00\t2026-01-31T08:00:00.25+01:00\t2026-02-01\n"

- name: a short year is not read as one in antiquity
  job: |
    input: {}
    map: [{parse-date: {from: line, format: '%d.%m.%Y'}}]
  stdin: "31.01.26\n"
  exit: 1
  says: ["%d.%m.%y"]

- name: formats and zones are checked without data
  job: |
    input:
      format: csv
      fields:
        a: {type: date, format: yyyy-MM-dd}
        b: {type: date, format: '%Y-%M-%d'}
        c: {type: date, format: '%Y-%m-%Q'}
        d: {type: timestamp, format: '%b %d %T'}
        e: {type: timestamp, format: '%F %I:%M'}
        f: {type: timestamp, timezone: Europe/Berlim}
  args: validate job.yaml
  exit: 2
  says: ["job.yaml:5:", "`%m` is the month", "`%Q`", "no year", "`%p`", "`Europe/Berlin`"]

- name: days follow the wall clock, and hours do not
  job: |
    timezone: Europe/Berlin
    input: {}
    map:
      - parse-timestamp: line
      - set:
          day: line + interval '1 day'
          hours: line + interval '24 hours'
    output: {fields: [day, hours]}
  stdin: "2024-03-30 12:00\n2024-03-30 02:30\n2024-10-26 02:30\n"
  stdout: |
    2024-03-31T12:00:00+02:00	2024-03-31T13:00:00+02:00
    2024-03-31T03:30:00+02:00	2024-03-31T03:30:00+02:00
    2024-10-27T02:30:00+02:00	2024-10-27T02:30:00+02:00

- name: a date stays a date for days and larger units
  job: |
    timezone: Europe/Berlin
    input: {}
    map:
      - parse-date: line
      - set:
          month: line + interval '1 month'
          back: line - interval 1 year - interval '2' weeks
          time: interval '24 hours' + line
          same: date_trunc('hour', line)
  stdin: "2024-01-31\n"
  stdout: "2024-01-31\t2024-02-29\t2023-01-17\t2024-02-01T00:00:00+01:00\t2024-01-31\n"

- name: date_diff counts boundaries in the job's zone
  job: |
    timezone: Europe/Berlin
    input: {format: csv, header: false, fields: {a: timestamp, b: timestamp}}
    map:
      - set:
          hours: date_diff('hour', a, b)
          days: date_diff('day', a, b)
          weeks: date_diff('week', a, b)
          years: date_diff('year', a, b)
      - drop: [a, b]
  stdin: "2024-10-27,2024-10-28\n2023-12-31 23:59,2024-01-01 00:00\n1969-12-29 00:00,1969-12-28 23:59\n"
  stdout: "25\t1\t1\t0\n1\t1\t1\t1\n-1\t-1\t-1\t0\n"

- name: hours start by the clock of a half-hour zone
  job: |
    timezone: Asia/Kolkata
    input: {}
    map:
      - parse-timestamp: line
      - set:
          hour: date_trunc('hour', line)
          crossed: date_diff('hour', line - interval '20 minutes', line)
          text: strftime(line, '%H:%M %z %Z')
  stdin: "2026-01-31 08:10\n"
  stdout: "2026-01-31T08:10:00+05:30\t2026-01-31T08:00:00+05:30\t1\t08:10 +05:30 Asia/Kolkata\n"

- name: a day without a midnight starts when its clocks do
  job: |
    timezone: America/Sao_Paulo
    input: {}
    map:
      - parse-timestamp: line
      - set:
          start: date_trunc('day', line)
          cast: cast(cast(line as date) as timestamp)
    output: {fields: [start, cast]}
  stdin: "2018-11-04 12:00\n"
  stdout: "2018-11-04T01:00:00-02:00\t2018-11-04T01:00:00-02:00\n"

- name: a time past the year 9999 is a bad record
  job: |
    input: {}
    map:
      - set: {next: "cast(line as timestamp) + interval '1 second'"}
  stdin: "9999-12-31 23:59:59\n"
  exit: 1
  says: [next, "9999"]

- name: a spreadsheet's count of days is not offered as Unix time
  job: "input: {format: csv, fields: {day: date}}"
  stdin: "day\n46053\n"
  exit: 1
  says: ["stdin:2", "spreadsheet's count of days"]

# Files as people and other programs really write them.

- name: every gzip member is read
  job: &count |
    input: {paths: in}
    key: {group: line}
    reduce: {n: count}
  files: {in/a.gz: {gzip: ["a\n", "a\nb\n"]}, in/b.txt: "b\n"}
  stdout: "a\t2\nb\t2\n"

- name: a truncated archive fails, whatever bad-records allows
  job: |
    input: {paths: cut.gz}
    output: {path: out.txt}
    bad-records: {max: unlimited}
  files: {cut.gz: {gzip: [{line: "{i}\n", times: 5000}], cut: 100}}
  exit: 1
  says: [cut.gz]
  outputs: {out.txt: null}

- name: a spreadsheet's export, with a title, semicolons and empty rows
  job: &sales |
    input:
      paths: in
      format: csv
      fields: {region: string, units: int}
    key: {group: region}
    reduce: {units: {sum: units}}
  files:
    in/a.csv: "\uFEFFSales 2026;;\r\n;;\r\n\"Units\"; Region ;Note\r\n2;Süd;\r\n;;\r\n3;NO;\"a;b\"\r\n"
    in/b.csv: "region,units\nSüd,5\n\n"
  stdout: "NO\t3\nSüd\t7\n"

- name: a column that is not there
  job: *sales
  files: {in/a.csv: "region,unit\nx,1\n"}
  exit: 1
  says: [a.csv, units]

- name: an unclosed quote
  job: *sales
  files: {in/a.csv: "region,units\nx,1\n\"y,2\nz,3\n"}
  exit: 1
  says: ["a.csv:3", quote]

- name: a decimal comma names the option that reads it
  job: |
    input:
      format: csv
      fields: {k: string, amount: decimal(2)}
  stdin: "k;amount\na;1,50\n"
  exit: 1
  says: [decimal-separator]

- name: German numbers and dates, with a footer
  job: |
    input:
      format: csv
      skip-footer: 1
      fields:
        day: {type: date, column: Datum, format: '%d.%m.%Y'}
        amount: {type: decimal(2), column: Betrag, decimal-separator: ',', thousands-separator: '.'}
  stdin: "Datum;Betrag\n31.01.2026;1.234,5\nSumme;1.234,5\n"
  stdout: "2026-01-31\t1234.50\n"

- name: another encoding
  job: "input: {encoding: big5}"
  stdin: {hex: "b1c6a7c70a"}
  stdout: "排序\n"

- name: another encoding, not declared
  job: "input: {}"
  stdin: {hex: "b1c6a7c70a"}
  exit: 1
  says: [encoding]

- name: UTF-16 with a BOM
  job: "input: {}"
  stdin: {hex: "fffee9000d000a00"}
  stdout: "é\n"

- name: a stray quote in TSV does not swallow rows
  job: |
    input:
      format: tsv
      fields: {k: string, v: int}
  stdin: "k\tv\n\"a\t1\nb\t2\nc\"\t3\n"
  exit: 1
  says: [quote]

- name: records under a root, in indented JSON
  job: |
    input:
      format: json
      root: Records
      fields:
        event: string
        first: {type: string, path: 'tags[0]'}
    output: {format: csv}
  stdin: "{\n  \"Records\": [\n    {\"event\": \"put\", \"tags\": [\"x\"]},\n    {\"event\": \"get\"}\n  ]\n}\n"
  stdout: "event,first\nput,x\nget,\n"

- name: Hive folders are fields
  job: |
    input:
      paths: in
      folders: {day: date}
  files: {in/day=2026-01-31/part-r-00000: "x\n", in/_SUCCESS: ""}
  stdout: "x\t2026-01-31\n"

- name: formulas stay text, and negative numbers stay numbers
  job: |
    input:
      format: csv
      fields: {note: string, v: int}
    output: {format: csv, escape-formulas: true}
  stdin: "note,v\n=1+1,-5\n"
  stdout: "note,v\n'=1+1,-5\n"

- name: Hadoop's Snappy text
  job: "input: {paths: in.snappy}"
  files: {in.snappy: {copy: ../data/hadoop/lines-multiframe.snappy}}
  stdout: {copy: ../data/hadoop/lines-multiframe.txt}

- name: cat prints a SequenceFile as Hadoop does
  files: {in.seq: {copy: ../data/hadoop/block-lz4.seq}}
  args: cat in.seq
  stdout: {copy: ../data/hadoop/block-lz4.txt}

- name: a SequenceFile as input
  job: |
    input:
      paths: in.seq
      format: sequence-file
      fields: {key: int, value: string}
  files: {in.seq: {copy: ../data/hadoop/record-gzip.seq}}
  stdout: {copy: ../data/hadoop/record-gzip.txt}

- name: a custom Writable with a nested collection
  job: |
    input:
      paths: in.seq
      format: sequence-file
      value-layout:
        tags: [{name: text, count: int}]
      fields:
        tags: {type: json, path: value.tags}
    map: [{explode: {from: tags, into: tag}}]
    reduce: {n: count}
  files: {in.seq: {copy: ../data/hadoop/booktags.seq}}
  stdout: "4\n"

# Turns text into a block-compressed SequenceFile of IntWritable and Text.
version: 1
name: text-to-sequence-file
input:
  paths: data/readings.txt
map:
  - split: {into: [_, temperature], keep-from: true}
  - parse-int: temperature
output:
  path: out/readings.seq        # the extension chooses the format
  fields: [temperature, line]   # the key, then the value
  key-layout: int               # an IntWritable; with no layout, an int is a LongWritable
  compression: deflate          # Hadoop's DefaultCodec, over blocks of records
  overwrite: true

tests:
  - name: the temperature is the second word
    input: 1950 -11
    until: map
    expect: [{line: 1950 -11, temperature: -11}]

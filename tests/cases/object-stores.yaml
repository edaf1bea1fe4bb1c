# What is settled about `s3://` paths before any request. tests/cluster has the rest.

- name: a job in a bucket is valid with no network and no values for its params
  job: |
    params: {bucket: {type: string}, day: {type: date}}
    input: {paths: 's3://$bucket/logs/${day:%Y/%m/%d}/*.gz'}
    output: {path: 's3://reports-${day:%Y}/day=$day/'}
    bad-records: {path: s3://$bucket/rejects/$day.jsonl}
  args: validate job.yaml
  env: &no-store
    AWS_ACCESS_KEY_ID: test-id
    AWS_SECRET_ACCESS_KEY: test-secret
    AWS_REGION: us-east-1
    AWS_ENDPOINT_URL_S3: http://127.0.0.1:0

- name: a path in a bucket does not start at the job's folder
  files:
    jobs/job.yaml: "version: 1\ninput: {paths: s3://logs/today}\noutput: {path: s3://results}\n"
  args: explain jobs/job.yaml
  env: *no-store
  says: [from s3://logs/today, to s3://results/]

- name: other schemes are refused by name
  job: |
    input: {paths: [hdfs://head/logs, s3a://logs/today, gs://logs/today]}
  env: *no-store
  exit: 2
  says: ["`hdfs://` paths are not", "`s3a://` paths are not", "write `s3://`", "`gs://` paths are not"]

- name: a slash too few does not write to the local disk
  job: |
    input: {}
  args: run job.yaml --output s3:/results/today.csv
  exit: 2
  says: ["only one slash", "write `s3://`"]

- name: a scheme that a param brings is refused too
  job: |
    params: {root: {type: string}}
    input: {paths: $root/in}
  args: run job.yaml --param root=hdfs://head
  exit: 2
  says: ["`hdfs://` paths are not"]

- name: paths that no object can have
  job: |
    input: {paths: ['s3://', 's3://logs-*/today', s3://logs/../today, 's3://host:9000/logs']}
  env: *no-store
  exit: 2
  says: [names no bucket, with any wildcard in the key, "cannot hold `.` or `..`", or a port]

- name: a password in the job file is refused and hidden
  job: |
    input: {paths: 's3://me:se/cret@logs/today'}
  env: *no-store
  exit: 2
  says: ["cannot hold a user", "'s3://**********@logs/today'"]

- name: a password in a report's path is hidden
  job: &copy |
    input: {}
  args: run job.yaml --report s3://me:secret@logs/run.json
  env: *no-store
  exit: 2
  says: ["s3://*********@logs/run.json"]

- name: a password in a table's flag is hidden
  job: *copy
  args: run job.yaml --table s3://me:secret@logs/names
  env: *no-store
  exit: 2
  says: ["s3://*********@logs/names"]

- name: spill files stay on the machine
  job: |
    input: {}
    resources: {temp-dir: s3://scratch/keyfold}
  env: *no-store
  exit: 2
  says: ["`temp-dir` cannot be at `s3://`"]

- name: so do those that a flag places
  job: *copy
  args: run job.yaml --temp-dir s3://scratch/keyfold
  env: *no-store
  exit: 2
  says: ["--temp-dir cannot be at `s3://`"]

- name: a job file is local
  args: run s3://jobs/job.yaml
  env: *no-store
  exit: 2
  says: ["a job file cannot be at `s3://`"]

- name: an output in the folder that is read
  job: *copy
  args: run job.yaml --input s3://data --output s3://data/out.txt
  env: *no-store
  exit: 2
  says: [would also be read as input]

- name: an input in the directory that is written
  job: *copy
  args: run job.yaml --input s3://data/out/day=1/ --output s3://data//out/ --overwrite
  env: *no-store
  exit: 2
  says: [would also be read as input]

- name: rejects that a glob would match
  job: |
    input: {paths: s3://data/**/*.jsonl}
    bad-records: {path: s3://data/bad/rejects.jsonl}
  args: validate job.yaml
  env: *no-store
  exit: 2
  says: [would also be read as input]

- name: a report in the output
  job: *copy
  args: run job.yaml --output s3://data/out/ --report s3://data/out/run.json
  env: *no-store
  exit: 2
  says: [is in the output's place]

- name: places that only look alike do not overlap
  job: |
    input: {paths: [., s3://data/in, s3://data/*.csv, s3://other]}
    output: {path: s3://data/index/}
    bad-records: {path: s3://data/in/_rejects.jsonl}
  args: validate job.yaml
  env: *no-store

- name: a whole bucket is no rejects file
  job: |
    input: {}
    bad-records: {path: s3://data}
  env: *no-store
  exit: 2
  says: [is one file]

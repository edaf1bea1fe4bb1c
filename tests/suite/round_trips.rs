//! What keyfold writes in a binary or compressed format, it reads back.

use std::fs;

use crate::support::{Outcome, Scratch, Strategy, same_bytes};

/// Runs a job, given without its version, on `stdin`.
fn run(scratch: &Scratch, strategy: Strategy, job: &str, stdin: &str) -> Vec<u8> {
    scratch.write("job.yaml", format!("version: 1\n{job}"));
    let mut command = scratch.command("run job.yaml --overwrite");
    strategy.apply(&mut command, stdin.len());
    Outcome::of(&mut command, stdin.as_bytes()).success().stdout
}

/// Writes JSON lines of `fields` with the output keys `written`, and reads them with `read`.
fn round_trip(strategy: Strategy, lines: &str, fields: &str, written: &str, read: &str) -> Vec<u8> {
    let scratch = Scratch::new();
    let write =
        format!("input: {{format: jsonl, fields: {fields}}}\noutput: {{path: f, {written}}}");
    run(&scratch, strategy, &write, lines);
    let job = format!("input: {{paths: f, fields: {fields}, {read}}}\noutput: {{format: jsonl}}");
    let found = run(&scratch, strategy, &job, "");
    same_bytes(written, &found, lines.as_bytes()).unwrap_or_else(|fault| panic!("{fault}"));
    fs::read(scratch.path("f")).expect("the written file")
}

fn pairs(count: i64) -> String {
    let line = |n: i64| {
        format!("{{\"key\":{},\"value\":\"{}\"}}\n", n * n - 50, "é".repeat(n as usize % 90))
    };
    (0..count).map(line).collect()
}

const PAIR: &str = "{key: int, value: string}";
const SEQUENCE_FILE: &str = "format: sequence-file";

#[test]
fn a_sequence_file_comes_back_under_every_compression() {
    for codec in ["deflate", "gzip", "bzip2", "snappy", "lz4", "zstd"] {
        for (unit, count) in [("record", 9), ("block", 0), ("block", 900)] {
            let written =
                format!("{SEQUENCE_FILE}, compression: {codec}, compression-type: {unit}");
            round_trip(Strategy::LittleMemory, &pairs(count), PAIR, &written, SEQUENCE_FILE);
        }
    }
}

#[test]
fn a_plain_sequence_file_has_the_same_bytes_and_sync_markers_under_every_strategy() {
    let lines = pairs(2500);
    let files = Strategy::ALL.map(|it| round_trip(it, &lines, PAIR, SEQUENCE_FILE, SEQUENCE_FILE));
    assert!(files.iter().all(|file| *file == files[0]));
    let header = round_trip(Strategy::OneThread, "", PAIR, SEQUENCE_FILE, SEQUENCE_FILE);
    let marker = &header[header.len() - 16..];
    assert_eq!(files[0].windows(16).filter(|bytes| *bytes == marker).count(), 3);
}

#[test]
fn every_wire_type_comes_back() {
    let layout = "value-layout: {a: boolean, b: byte, c: short, d: int, e: long, f: vint, g: vlong, \
                  h: float, i: double, j: text, k: utf, l: bytes, m: [[{n: int, o: {p: text}}]]}";
    let lines = concat!(
        r#"{"key":1,"value":{"a":true,"b":-128,"c":32767,"d":-1,"e":9223372036854775807,"f":-113,"#,
        r#""g":-9223372036854775808,"h":0.1,"i":1e+300,"j":"\"\n","k":"\u0000😀","l":"00ff","#,
        r#""m":[[],[{"n":1,"o":{"p":""}}]]}}"#,
        "\n"
    );
    let read = format!("{SEQUENCE_FILE}, {layout}");
    let written = format!("{read}, value-class: example.All");
    round_trip(Strategy::OneThread, lines, "{key: int, value: json}", &written, &read);
}

#[test]
#[cfg(feature = "parquet")]
fn every_type_comes_back_from_parquet() {
    let fields =
        "{s: string, i: int, f: float, d: decimal(2), b: bool, day: date, at: timestamp, j: json}";
    let lines = concat!(
        r#"{"s":"é","i":-9223372036854775808,"f":1e-7,"d":-999999999999999999999999999999999999.99,"#,
        r#""b":true,"day":"0001-01-01","at":"9999-12-31T23:59:59.999999Z","j":{"a":[1.50,null]}}"#,
        "\n",
        r#"{"s":null,"i":null,"f":null,"d":null,"b":null,"day":null,"at":null,"j":null}"#,
        "\n",
        r#"{"s":"","i":0,"f":2.0,"d":0.10,"b":false,"day":"2026-01-31","at":"1969-12-31T23:59:59.5Z","j":"x"}"#,
        "\n"
    );
    for (strategy, codec) in
        Strategy::ALL.into_iter().zip(["none", "gzip", "snappy", "zstd", "lz4"])
    {
        for times in [0, 20] {
            let written = format!("format: parquet, compression: {codec}");
            round_trip(strategy, &lines.repeat(times), fields, &written, "format: parquet");
        }
    }
}

#[test]
fn compressed_text_comes_back() {
    let (scratch, lines) = (Scratch::new(), pairs(900));
    for extension in ["gz", "zst", "bz2", "deflate", "snappy", "lz4"] {
        let write = format!("input: {{}}\noutput: {{path: f.{extension}}}");
        run(&scratch, Strategy::Tiny, &write, &lines);
        let read = run(&scratch, Strategy::Tiny, &format!("input: {{paths: f.{extension}}}"), "");
        assert_eq!(same_bytes(extension, &read, lines.as_bytes()), Ok(()));
    }
}

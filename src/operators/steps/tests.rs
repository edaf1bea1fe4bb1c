//! A chain gives the same records, counts and bad records however it is batched and rewritten.

use fastrand::Rng;

use super::*;
use crate::bind::Binder;
use crate::data::scalar::record_to_json;
use crate::data::{Batch, Column, Field, Schema, Type, Zone};
use crate::operators::join::{JoinTables, TableSchemas};
use crate::plan::spec::from_yaml;
use crate::shuffle::row::Position;
use crate::tuning::Tuning;

#[derive(Debug, Default, PartialEq)]
struct Run {
    /// Each with the number of its line, and with only its live fields.
    records: Vec<(u32, String)>,
    rejections: Vec<Rejection>,
    counts: Vec<u64>,
}

fn bind(map: &str, batch_rows: usize) -> Chain {
    let mut binder = Binder::new(".".into(), Tuning { batch_rows, ..Tuning::default() });
    let input = Schema::new(vec![Field::new("line", Type::String)]);
    let steps: MapArgs = from_yaml(map);
    let chain = Chain::bind(&steps, input, &TableSchemas::default(), &mut binder);
    assert_eq!(binder.diagnostics, []);
    chain
}

fn live_records(chain: &Chain, live: &[bool], mut batch: Batch<'_>) -> Vec<String> {
    let dead = batch.columns.iter_mut().zip(live).filter(|(_, live)| !**live);
    dead.for_each(|(column, _)| *column = Column::default());
    let json = |row| record_to_json(&chain.output().fields, &batch.columns, row, &Zone::UTC);
    (0..batch.len()).map(json).collect()
}

fn run(chain: &Chain, live: &[bool], lines: &[Option<String>], batch_rows: usize) -> Run {
    let tables = JoinTables::default();
    let mut runner = chain.runner(0, usize::MAX, &tables, Downstream::Sink(0));
    let mut run = Run::default();
    for (first, lines) in (0..).step_by(batch_rows).zip(lines.chunks(batch_rows)) {
        let batch = Batch::new(vec![lines.iter().map(Option::as_deref).collect()], lines.len());
        let mut sink = |outcome: ChainOutput<'_>| {
            match outcome {
                ChainOutput::Bad(bad) => {
                    run.rejections.push(Rejection { origin: first + bad.origin, ..bad })
                }
                ChainOutput::Counted(_) | ChainOutput::Seen(_) => {}
                ChainOutput::Records(_, batch) => {
                    assert!((1..=batch_rows).contains(&batch.len()));
                    let origins: Vec<_> =
                        batch.origins.iter().map(|origin| first + origin).collect();
                    run.records.extend(origins.into_iter().zip(live_records(chain, live, batch)));
                }
            }
            Ok(())
        };
        runner.push(batch, Vec::new(), Position::default(), true, &mut sink).unwrap();
    }
    let mut counts = Vec::new();
    runner.take_counts(&mut counts);
    run.counts = counts.remove(0).1.records;
    run
}

/// Compares optimized runs with one that takes the steps as written, a record at a time.
fn assert_independent_of_strategy(map: &str, line: impl Fn(&mut Rng) -> String) {
    let mut random = Rng::with_seed(1);
    let plain = bind(map, 1);
    for (round, batch_rows) in [1024, 2, 3, 5, 8, 1024].into_iter().enumerate() {
        let lines: Vec<_> =
            (0..60).map(|_| (random.u8(..20) > 0).then(|| line(&mut random))).collect();
        let live: Vec<_> = plain.output().names().map(|_| round == 0 || random.bool()).collect();
        let mut optimized = bind(map, batch_rows);
        optimized.optimize(&live);
        let wanted = run(&plain, &live, &lines, 1);
        assert!(!wanted.records.is_empty(), "{map}");
        assert_eq!(run(&optimized, &live, &lines, batch_rows), wanted, "{map} with {live:?}");
    }
}

fn several(random: &mut Rng, most: usize, pieces: &[&str], separator: &str) -> String {
    let count = random.usize(..=most);
    let pieces: Vec<_> = (0..count).map(|_| pieces[random.usize(..pieces.len())]).collect();
    pieces.join(separator)
}

#[test]
fn text_steps_do_not_depend_on_the_strategy() {
    let pieces = ["1", "2", "22", "a", "É", "ß", "Σ", "İ", ",", ",", " ", " ", " ", "\t", "\r"];
    let maps = [
        "[{tokenize: {into: w, position: n}}, {uppercase: w}]",
        "[{tokenize: {into: w, ngram: 2, keep-from: true}}, {lowercase: [w, line]}]",
        "[{tokenize: {into: w}}, {lowercase: {from: w, into: lower}}, {trim: w}]",
        "[{tokenize: {into: w, separator: a}}, {uppercase: w}]",
        "[{tokenize: {into: w}}, {split: {from: w, into: [a, b], separator: comma, rest: keep}},
          {parse-int: b}, {parse-float: {from: a, into: c}}]",
        "[{split: {into: [a, _, b], rest: drop, on-error: keep}}, {rename: {a: b, b: a}}]",
        "[{split: {into: [a, b]}}, {tokenize: {from: b, into: c, pattern: .}}, {parse-bool: c}]",
        "[{regex-extract: {pattern: '(?P<a>[12]+)(?P<b>,)?', on-error: drop}}, {select: [b, a]}]",
    ];
    for map in maps {
        assert_independent_of_strategy(map, |random| several(random, 12, &pieces, ""));
        // A line break in one text changes the way that its whole batch is cut.
        let with_breaks = [&pieces[..], &["\n"]].concat();
        assert_independent_of_strategy(map, |random| several(random, 12, &with_breaks, ""));
    }
}

#[test]
fn json_steps_do_not_depend_on_the_strategy() {
    let items = [r#"{"k": "a", "n": 1}"#, r#"{"n": "x"}"#, r#"{"k": "\u00e9"}"#, "null", "[7]"];
    let array = |random: &mut Rng| match random.u8(..30) {
        0 => "7".to_owned(),
        1 => "[{".to_owned(),
        2 => "null".to_owned(),
        _ => format!("[{}]", several(random, 5, &items, ", ")),
    };
    let object = |random: &mut Rng| {
        let id = random.choice(["1", "2", "3", "4", "true"]).unwrap();
        format!(r#"{{"all": [{{"n": 9}}], "id": {id}, "all": {}}}"#, array(random))
    };
    for on_error in ["fail", "drop", "keep"] {
        for options in ["keep-from: false", "keep-from: true"] {
            let options = format!("on-error: {on_error}, {options}");
            let inner =
                format!("{{json-extract: {{from: it, fields: {{k: string, n: int}}, {options}}}}}");
            let fields = "{id: int, all: json, first: {type: json, path: 'all[0]'}}";
            let three = format!(
                "[{{json-extract: {{fields: {fields}, {options}}}}},
                  {{explode: {{from: all, into: it, position: at, empty: keep, {options}}}}},
                  {inner}, {{parse-int: k}}]"
            );
            assert_independent_of_strategy(&three, object);
            let two = format!("[{{explode: {{into: it, {options}}}}}, {inner}]");
            assert_independent_of_strategy(&two, array);
        }
    }
}

#[test]
fn a_giant_record_is_passed_on_in_bounded_batches() {
    let count = 70_000;
    let line = format!("[{}7]", "7, ".repeat(count - 1));
    let maps = [
        "[{tokenize: {into: w}}]",
        "[{explode: {into: it}}, {json-extract: {from: it, fields: {n: {type: int, path: $}}}}]",
    ];
    for map in maps {
        let mut chain = bind(map, 1024);
        chain.optimize(&[true]);
        assert_eq!(run(&chain, &[true], &[Some(line.clone())], 1024).records.len(), count);
    }
}

#[test]
fn many_bad_records_of_one_batch_keep_their_order() {
    let map = "[{split: {into: [a, b], separator: comma}}, {tokenize: {from: b, into: n}},
        {parse-int: n}, {assert: n > 0}]";
    let mut random = Rng::with_seed(2);
    let mut line = |_| {
        random.choice([",", ",", ""]).unwrap().to_owned()
            + &several(&mut random, 80, &["1", "0", "x"], " ")
    };
    let lines: Vec<_> = (0..200).map(|index| Some(line(index))).collect();
    let wanted = run(&bind(map, 1), &[true; 2], &lines, 1);
    assert!(wanted.rejections.len() > 3000);
    assert_eq!(run(&bind(map, 1024), &[true; 2], &lines, 1024), wanted);
}

#[test]
fn records_that_carry_a_long_text_come_in_small_batches() {
    let (chain, tables) =
        (bind("[{tokenize: {into: w, keep-from: true}}]", 1024), JoinTables::default());
    let line = format!("{} ", "a".repeat(1023)).repeat(240);
    let batch = Batch::new(vec![[Some(line.as_str())].into_iter().collect()], 1);
    let mut sizes = Vec::new();
    let mut sink = |outcome: ChainOutput<'_>| {
        if let ChainOutput::Records(_, batch) = outcome {
            sizes.push(batch.len());
        }
        Ok(())
    };
    chain
        .runner(0, usize::MAX, &tables, Downstream::Sink(0))
        .push(batch, Vec::new(), Position::default(), true, &mut sink)
        .unwrap();
    assert_eq!((sizes.iter().max(), sizes.iter().sum()), (Some(&4), 240));
}

#[test]
fn only_what_is_read_or_can_fail_is_live() {
    let reads_line = |map| {
        let mut chain = bind(map, 1024);
        chain.optimize(&vec![false; chain.output().len()])[0]
    };
    assert!(!reads_line("[{uppercase: line}, {trim: {from: line, into: b}}, {set: {c: b}}]"));
    assert!(reads_line("[{uppercase: line}, {parse-int: {from: line, into: n}}, {drop: n}]"));
    assert!(reads_line("[{set: {a: line, b: cast(a as int)}}]"));
}

//! Valid means runnable: a job with a random change is refused by `validate`, or else it runs. If it
//! then writes other bytes, `explain` shows the change.

use fastrand::Rng;
use rayon::prelude::*;
use serde_yaml::Value;

use crate::schema::{invalid_files, refusal, validator};
use crate::support::{Scratch, assert_no_faults, files_below, names_in, project};

/// Beside the job's own words, these are tried as values.
const VALUES: &[&str] = &[
    "0",
    "1",
    "2",
    "-1",
    "1000",
    "true",
    "false",
    "int",
    "float",
    "string",
    "decimal(2)",
    "date",
    "json",
    "csv",
    "jsonl",
    "desc",
    "natural",
    "keep",
    "drop",
    "count",
    "right",
    "full",
    "semi",
    "anti",
    "''",
    "[]",
    "{}",
    "é",
];
const KEYS: &[&str] = &[
    "sum",
    "min",
    "max",
    "mean",
    "first",
    "last",
    "median",
    "collect",
    "concat",
    "count-distinct",
    "by",
    "group",
    "sort",
    "limit",
    "trim",
    "lowercase",
    "select",
    "drop",
    "parse-float",
    "reduce",
    "scan",
    "having",
    "then",
    "map",
    "inputs",
    "outputs",
    "rows",
    "match",
    "as-of",
    "between",
    "if",
    "prefix",
];

/// Calls `change` on the node with this number, in document order. Counts the nodes that it passes.
fn visit(node: &mut Value, wanted: usize, seen: &mut usize, change: &mut impl FnMut(&mut Value)) {
    *seen += 1;
    if *seen == wanted {
        return change(node);
    }
    match node {
        Value::Sequence(items) => {
            items.iter_mut().for_each(|item| visit(item, wanted, seen, change))
        }
        Value::Mapping(map) => {
            map.values_mut().for_each(|value| visit(value, wanted, seen, change))
        }
        _ => {}
    }
}

/// The names and one-word values of a job.
fn words(node: &Value) -> Vec<Value> {
    match node {
        Value::Sequence(items) => items.iter().flat_map(words).collect(),
        Value::Mapping(map) => map.values().flat_map(words).collect(),
        Value::String(word) if word.chars().all(char::is_alphanumeric) => vec![node.clone()],
        _ => Vec::new(),
    }
}

fn change(node: &mut Value, words: &[Value], rng: &mut Rng) {
    let pick =
        |pool: &[&str], rng: &mut Rng| serde_yaml::from_str(rng.choice(pool).unwrap()).unwrap();
    match node {
        Value::Sequence(items) if !items.is_empty() => {
            let (one, other) = (rng.usize(..items.len()), rng.usize(..items.len()));
            match rng.u8(..3) {
                0 => drop(items.remove(one)),
                1 => items.insert(other, items[one].clone()),
                _ => items.reverse(),
            }
        }
        Value::Mapping(map) if !map.is_empty() => {
            let key = map.keys().nth(rng.usize(..map.len())).unwrap().clone();
            let value = map.shift_remove(&key).unwrap();
            match rng.u8(..3) {
                0 => {}
                1 => drop(map.insert(pick(KEYS, rng), value)),
                _ => drop(map.insert(key, value)),
            }
        }
        _ if rng.bool() => *node = rng.choice(words).unwrap().clone(),
        _ => *node = pick(VALUES, rng),
    }
}

fn mutant(job: &Value, rng: &mut Rng) -> String {
    let (original, words, mut nodes) = (serde_yaml::to_string(job).unwrap(), words(job), 0);
    visit(&mut job.clone(), 0, &mut nodes, &mut |_| {});
    let attempts = std::iter::repeat_with(|| {
        let mut job = job.clone();
        visit(&mut job, rng.usize(1..=nodes), &mut 0, &mut |node| change(node, &words, rng));
        serde_yaml::to_string(&job).unwrap()
    });
    attempts.into_iter().find(|text| *text != original).unwrap()
}

/// For each mutant that `validate` accepts, what went wrong with it, if anything.
fn try_example(
    example: &str,
    count: usize,
    seed: u64,
    schema: &jsonschema::Validator,
) -> Vec<Option<String>> {
    let files = files_below(&project("specs").join(example));
    let (_, job) = files.iter().find(|(name, _)| name.ends_with(".yaml")).unwrap();
    let mut job: Value = serde_yaml::from_slice(job).unwrap();
    job.as_mapping_mut().unwrap().shift_remove("tests");
    let mut rng = Rng::with_seed(seed);
    let mutants: Vec<_> =
        (0..count).map(|number| (format!("{number}.yaml"), mutant(&job, &mut rng))).collect();
    let with_data_and_libraries = || {
        let scratch = Scratch::new();
        files
            .iter()
            .filter(|(name, _)| name.starts_with("data/") || name.starts_with("lib/"))
            .for_each(|(name, content)| scratch.write(name, content));
        scratch
    };
    let all = with_data_and_libraries();
    mutants.iter().for_each(|(name, text)| all.write(name, text));
    let invalid = invalid_files(&all);
    let run_job = |text: &str| {
        let scratch = with_data_and_libraries();
        scratch.write("job.yaml", text);
        let outcome = scratch.run("run job.yaml --quiet");
        let mut files = files_below(&scratch.path(""));
        files.retain(|name, _| name != "job.yaml" && !name.contains("_keyfold-cache-"));
        let written = (outcome.exit, outcome.stdout.clone(), files);
        (outcome, written, scratch)
    };
    let explain = |scratch: &Scratch| scratch.run("explain job.yaml").success().text();
    let (_, original, scratch) = run_job(&serde_yaml::to_string(&job).unwrap());
    let explained = explain(&scratch);
    let run = |(_, text): &(String, String)| {
        let (outcome, written, scratch) = run_job(text);
        let fault = if !matches!(outcome.exit, Some(0 | 1 | 4 | 5)) {
            Some(outcome.to_string())
        } else if written != original && explain(&scratch) == explained {
            Some("has another result, but `explain` does not show why".to_owned())
        } else {
            refusal(schema, text)
        };
        fault.map(|fault| format!("a mutant of {example}:\n{text}{fault}"))
    };
    mutants.iter().filter(|(name, _)| !invalid.contains(name)).map(run).collect()
}

/// `MUTANTS=1000` tries that many for each example.
#[test]
fn a_mutant_is_refused_or_runs() {
    let count = std::env::var("MUTANTS").map_or(30, |count| count.parse().unwrap());
    let (specs, schema) = (project("specs"), validator());
    let examples: Vec<_> =
        names_in(&specs).into_iter().filter(|name| specs.join(name).is_dir()).collect();
    let tried = examples.par_iter().enumerate();
    let runs: Vec<_> =
        tried.flat_map(|(seed, name)| try_example(name, count, seed as u64, &schema)).collect();
    let faults: Vec<_> = runs.iter().flatten().cloned().collect();
    assert_no_faults(&faults, runs.len());
    assert!(4 * runs.len() >= count * examples.len(), "only {} mutants ran", runs.len());
}

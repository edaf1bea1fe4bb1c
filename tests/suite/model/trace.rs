//! Compares what `keyfold trace` finds, in both directions, with the lines that the model has carried along.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::Value as Json;

use super::flow::Lines;
use super::job::Success;
use crate::support::{Outcome, Scratch};

fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

pub fn check(
    success: &Success,
    scratch: &Scratch,
    tune: impl Fn(&mut Command),
) -> Result<(), String> {
    let trace = |flags: &str| {
        let mut command = scratch.command(&format!("trace job.yaml --format json {flags}"));
        tune(&mut command);
        let outcome = Outcome::of(&mut command, b"");
        serde_json::from_slice::<Json>(&outcome.stdout)
            .map_err(|_| format!("trace {flags}: {outcome}"))
    };
    let lines_of = |record: &Json| -> BTreeSet<String> {
        let all = items(&record["from"]).flat_map(|source| items(&source["records"]));
        all.map(|it| format!("{}:{}", it["file"].as_str().unwrap_or_default(), it["line"]))
            .collect()
    };
    let backwards = trace("--where true --all")?;
    let records = items(&backwards["outputs"]).flat_map(|output| items(&output["records"]));
    let mut found: Vec<_> = records.map(|record| Lines::new(lines_of(record))).collect();
    let mut wanted: Vec<_> = success.outputs.iter().flat_map(|(.., lines)| lines.clone()).collect();
    // A `range` partition may sort the records once more.
    found.sort();
    wanted.sort();
    if found != wanted {
        let first = found.iter().zip(&wanted).find(|(found, wanted)| found != wanted);
        return Err(format!("trace: {} records for {}; {first:?}", found.len(), wanted.len()));
    }

    let lines = wanted.iter().flat_map(|lines| lines.iter());
    let lines = Vec::from_iter(lines.filter(|line| !line.starts_with("rows of")));
    let Some(&line) = lines.get(lines.len() / 2) else { return Ok(()) };
    let forwards = trace(&format!("--line {line}"))?;
    let outputs = items(&forwards["steps"]).filter(|step| step["step"] == "output");
    let found: u64 = outputs.filter_map(|step| step["count"].as_u64()).sum();
    let wanted = wanted.iter().filter(|lines| lines.contains(line)).count() as u64;
    (found == wanted).then_some(()).ok_or(format!("trace: {line} reaches {found}, not {wanted}"))
}

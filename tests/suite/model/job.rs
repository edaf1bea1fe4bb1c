//! A whole random job, and how it must end.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::flow::{Flow, Lines, Origin};
use super::output::{self, Output};
use super::sample::Dice;
use super::stage::{self, Arranged};
use super::value::Fields;
use super::{input, steps, union};

pub const REJECTS: &str = "rejects.jsonl";
/// How the path of every output starts.
pub const OUTPUT_PREFIX: &str = "out";

pub struct Job {
    /// `job.yaml` and the files that it reads.
    pub files: BTreeMap<String, String>,
    pub result: Result<Success, Failure>,
}

pub struct Success {
    /// Each output, with its path, and what has gone into each of its records.
    pub outputs: Vec<(String, Output, Vec<Lines>)>,
    /// Those that are not zero.
    pub counters: BTreeMap<String, usize>,
    /// For each bad record, a line with a JSON list of its file, line, step and record.
    pub rejects: String,
}

pub struct Failure {
    pub cause: String,
    /// What the message must contain.
    pub says: String,
}

impl Job {
    pub fn random(seed: u64) -> Self {
        let mut flow = Flow::new(seed);
        let mut spec = json!({"version": 1});
        match flow.rng.one_in(3) {
            true => spec["inputs"] = union::random(&mut flow),
            false => spec["input"] = input::random(&mut flow, "in", &Fields(Vec::new())),
        }
        let branches = flow.rng.pick(&[0, 0, 0, 0, 0, 0, 1, 2, 2, 3]);
        let last = add_stages(&mut flow, &mut spec, branches > 0);
        let outputs = match branches {
            0 => add_output(&mut flow, &mut spec, last),
            _ => add_outputs(&mut flow, &mut spec, last, branches),
        };
        for table in &flow.tables {
            spec["tables"][&table.name] = table.yaml.clone();
        }

        let rejects = flow.rejects();
        flow.count("bad_records", rejects.len());
        let (max, excess) = bad_records_max(&mut flow, &rejects);
        spec["bad-records"] = json!({"max": max, "path": REJECTS});
        let result = match flow.fatal.map(|cause| Failure { cause, says: String::new() }).or(excess)
        {
            Some(failure) => Err(failure),
            None => {
                let rejects = rejects.into_iter().map(reject_line).collect();
                Ok(Success { outputs, counters: flow.counters, rejects })
            }
        };
        let yaml = serde_yaml::to_string(&spec).expect("a spec as YAML");
        flow.files.insert("job.yaml".to_owned(), yaml);
        Self { files: flow.files, result }
    }

    pub fn input_bytes(&self) -> usize {
        self.files.iter().filter(|(name, _)| *name != "job.yaml").map(|(_, text)| text.len()).sum()
    }
}

/// Adds the job's first stage and `then`. Gives the last stage's arrangement.
fn add_stages(flow: &mut Flow, spec: &mut Json, has_branches: bool) -> Option<Arranged> {
    steps::add_map(flow, spec, if has_branches { 2 } else { 4 });
    flow.shares.push((flow.bad_count(), flow.counted("input_records")));
    flow.count("map_output_records", flow.good().count());
    // Branches mostly fork straight after the `map`, and do their own grouping.
    if has_branches && flow.rng.bool() {
        return None;
    }
    let first = stage::arrange(flow, spec, 7);
    flow.count("groups", first.as_ref().map_or(0, |first| first.groups));
    stage::add_then(flow, spec, first)
}

fn add_output(
    flow: &mut Flow,
    spec: &mut Json,
    last: Option<Arranged>,
) -> Vec<(String, Output, Vec<Lines>)> {
    let output = output::random(flow, &mut spec["output"], last.as_ref(), OUTPUT_PREFIX, true);
    flow.count("output_records", flow.good().count());
    let lines = flow.lines();
    flow.end_branch();
    vec![(OUTPUT_PREFIX.to_owned(), output, lines)]
}

fn add_outputs(
    flow: &mut Flow,
    spec: &mut Json,
    shared: Option<Arranged>,
    count: usize,
) -> Vec<(String, Output, Vec<Lines>)> {
    let (fork, printing) = (flow.end_branch(), flow.rng.usize(..count));
    // The names descend, so that written order and name order differ.
    let branch = |number| {
        let (name, mut yaml) = (format!("{OUTPUT_PREFIX}{number}"), Json::Null);
        flow.resume(fork.clone());
        let own = if flow.rng.one_in(5) { None } else { stage::add_all(flow, &mut yaml) };
        let last = if yaml.is_null() { &shared } else { &own };
        let output = output::random(flow, &mut yaml, last.as_ref(), &name, number == printing);
        for counter in ["output_records", &format!("output_records.{name}")] {
            flow.count(counter, flow.good().count());
        }
        let lines = flow.lines();
        flow.end_branch();
        spec["outputs"][&name] = yaml;
        (name, output, lines)
    };
    (0..count).rev().map(branch).collect()
}

/// A `bad-records.max`, often right at the edge, and the failure if the job goes beyond it.
fn bad_records_max(flow: &mut Flow, rejects: &[(Origin, &str)]) -> (Json, Option<Failure>) {
    let failure = |says| Failure { cause: format!("{} records are bad", rejects.len()), says };
    let allowed = match flow.rng.u32(..16) {
        0 => 0,
        1 => rejects.len().saturating_sub(1),
        2 | 3 => rejects.len(),
        4..7 => {
            let percents = flow.shares.iter().map(|(bad, all)| (100 * bad).div_ceil(*all.max(&1)));
            let enough = percents.max().unwrap_or(0);
            let percent = enough.saturating_sub(flow.rng.pick(&[0, 0, 1])).clamp(1, 99);
            let is_beyond = flow.shares.iter().any(|(bad, all)| 100 * bad > percent * all);
            let max = format!("{percent}%");
            return (json!(max), is_beyond.then(|| failure(max)));
        }
        _ => return (json!("unlimited"), None),
    };
    let first = rejects.first().and_then(|(origin, _)| origin.place.as_ref());
    let says = first.filter(|_| allowed == 0).map(|(file, line)| format!("{file}:{line}"));
    (json!(allowed), (rejects.len() > allowed).then(|| failure(says.unwrap_or_default())))
}

fn reject_line((origin, step): (Origin, &str)) -> String {
    let (file, line) = origin.place.unzip();
    format!("{}\n", json!([file, line, step, origin.text]))
}

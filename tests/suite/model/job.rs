//! A whole random job, and how it must end.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::flow::{Flow, Origin};
use super::output::{self, Output};
use super::sample::Dice;
use super::stage::{self, Arranged};
use super::{input, steps};

pub const REJECTS: &str = "rejects.jsonl";

pub struct Job {
    /// `job.yaml` and the files that it reads.
    pub files: BTreeMap<String, String>,
    pub result: Result<Success, Failure>,
}

pub struct Success {
    pub output: Output,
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
        let mut spec = json!({"version": 1, "input": input::random(&mut flow)});
        let last = stages(&mut flow, &mut spec);
        let (output_yaml, output) = output::random(&mut flow, last.as_ref());
        spec["output"] = output_yaml;
        if !flow.tables.is_empty() {
            spec["tables"] = json!(flow.tables);
        }

        let rejects = flow.rejects();
        let allowed = match flow.rng.u32(..12) {
            0 => Some(0),
            1 => Some(rejects.len().saturating_sub(1)),
            2 | 3 => Some(rejects.len()),
            _ => None,
        };
        let max = allowed.map_or(json!("unlimited"), Json::from);
        spec["bad-records"] = json!({"max": max, "path": REJECTS});
        flow.count("bad_records", rejects.len());
        flow.count("output_records", flow.good().count());

        let result = match (flow.fatal, allowed) {
            (Some(cause), _) => Err(Failure { cause, says: String::new() }),
            (None, Some(allowed)) if rejects.len() > allowed => {
                let first = rejects[0].0.place.as_ref().filter(|_| allowed == 0);
                Err(Failure {
                    cause: format!("{} records are bad", rejects.len()),
                    says: first.map(|(file, line)| format!("{file}:{line}")).unwrap_or_default(),
                })
            }
            _ => {
                let rejects = rejects.into_iter().map(reject_line).collect();
                Ok(Success { output, counters: flow.counters, rejects })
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

/// Adds the first stage and `then` to the spec. Gives the last stage's arrangement.
fn stages(flow: &mut Flow, spec: &mut Json) -> Option<Arranged> {
    add_map(flow, spec, 4);
    flow.count("map_output_records", flow.good().count());
    let mut last = stage::random(flow, spec);
    flow.count("groups", last.as_ref().map_or(0, |first| first.groups));

    let mut then = Vec::new();
    for _ in 0..flow.rng.pick(&[0, 0, 0, 1, 1, 2]) {
        let mut next = Json::Null;
        add_map(flow, &mut next, 2);
        let arranged = stage::random(flow, &mut next);
        if !next.is_null() {
            last = arranged;
            then.push(next);
        }
    }
    if !then.is_empty() {
        spec["then"] = json!(then);
    }
    last
}

fn add_map(flow: &mut Flow, stage: &mut Json, most_steps: usize) {
    let steps = steps::random(flow, most_steps);
    if !steps.is_empty() {
        stage["map"] = json!(steps);
    }
}

fn reject_line((origin, step): (Origin, &str)) -> String {
    let (file, line) = origin.place.unzip();
    format!("{}\n", json!([file, line, step, origin.text]))
}

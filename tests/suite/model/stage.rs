//! The stages of a job, a table or an output: each a map, a key, a reduce or scan, and a `having`.

use serde_json::{Value as Json, json};

use super::entries::{reduce, scan};
use super::flow::{Flow, Lines};
use super::formula::Arguments;
use super::key::Key;
use super::sample::Dice;
use super::steps;
use super::value::Record;

/// Scans take time, and some give text, that grows with the square of a group's size.
const LARGEST_SCANNED_GROUP: usize = 150;

/// How a stage has arranged its records.
#[derive(Clone)]
pub struct Arranged {
    pub key: Key,
    pub reduced: bool,
    /// How many groups it met.
    pub groups: usize,
}

/// Adds a first stage and `then` to a table or an output. Gives the last one's arrangement.
pub fn add_all(flow: &mut Flow, owner: &mut Json) -> Option<Arranged> {
    let first = add_one(flow, owner);
    add_then(flow, owner, first)
}

fn add_one(flow: &mut Flow, stage: &mut Json) -> Option<Arranged> {
    flow.with_own_share(|flow| steps::add_map(flow, stage, 2));
    arrange(flow, stage, 4)
}

/// Adds `then`, or not, after a first stage. Gives the last stage's arrangement.
pub fn add_then(flow: &mut Flow, owner: &mut Json, first: Option<Arranged>) -> Option<Arranged> {
    let (mut last, mut then) = (first, Vec::new());
    for _ in 0..flow.rng.pick(&[0, 0, 0, 0, 1, 1, 2]) {
        let mut next = Json::Null;
        let arranged = add_one(flow, &mut next);
        if !next.is_null() {
            last = arranged;
            then.push(next);
        }
    }
    if !then.is_empty() {
        owner["then"] = json!(then);
    }
    last
}

/// Adds what follows a stage's map. One time in `odds` that is nothing, which gives `None`.
pub fn arrange(flow: &mut Flow, stage: &mut Json, odds: u32) -> Option<Arranged> {
    if flow.rng.one_in(odds) {
        return None;
    }
    let (mut key, choice) = (Key::random(flow), flow.rng.u32(..4));
    // A window of time needs such a sort, which is otherwise rare.
    if choice == 2 && flow.rng.bool() {
        key.sort_by_time_first(flow);
    }
    let is_small = |group: &Vec<Record>| group.len() <= LARGEST_SCANNED_GROUP;
    let reduced = choice < 2 || key.yaml().is_none();
    let scanned = !reduced && choice == 2 && key.groups(flow.records()).iter().all(is_small);
    let mut arguments = Arguments::default();
    if reduced || scanned {
        let step = if reduced { "reduce" } else { "scan" };
        arguments = Arguments::random(flow, (!key.has_limit()).then_some(step));
    }
    let paired = key.groups_of(flow.records().into_iter().zip(flow.lines()).collect(), |it| &it.0);
    let (mut groups, mut lines): (Vec<Vec<Record>>, Vec<Vec<Lines>>) =
        paired.into_iter().map(|group| group.into_iter().unzip()).unzip();
    if let Some(yaml) = key.yaml() {
        stage["key"] = yaml;
    }
    let records = if reduced {
        if key.group.is_empty() && groups.is_empty() {
            groups.push(Vec::new());
            lines.push(Vec::new());
        }
        for group in &mut lines {
            *group = vec![Lines::new(group.iter().flat_map(|it| it.iter()).cloned().collect())];
        }
        let (entries, records) = reduce(flow, &key, &arguments, &groups);
        stage["reduce"] = entries;
        records
    } else if scanned {
        let (entries, records) = scan(flow, &key, &arguments, &groups);
        stage["scan"] = entries;
        records
    } else {
        groups.concat()
    };
    flow.restart(records);
    flow.add_lines(lines.concat());
    if (reduced || scanned)
        && flow.rng.one_in(3)
        && let Some(condition) = flow.with_own_share(|flow| steps::keep_some(flow, "having"))
    {
        stage["having"] = json!(condition);
    }
    Some(Arranged { key, reduced, groups: groups.len() })
}

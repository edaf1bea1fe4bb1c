//! The records on their way through the job, and all that the job has counted and needs.

use std::collections::BTreeMap;
use std::mem;

use fastrand::Rng;

use super::sample::Dice;
use super::value::{Bad, Fields, Record, Schema, Type, Value};

/// What the rejects file says about a record, should it turn out bad.
#[derive(Debug, Clone)]
pub struct Origin {
    /// The file and line. A `key` or a `reduce` ends them.
    pub place: Option<(String, usize)>,
    pub text: String,
}

/// A bad record keeps its place among the good ones, so bad records come out in input order.
#[derive(Debug, Clone)]
pub struct Item {
    pub origin: Origin,
    /// The record, or the step at which it failed.
    pub record: Result<Record, &'static str>,
}

pub struct Flow {
    pub rng: Rng,
    pub schema: Schema,
    items: Vec<Item>,
    /// The bad records of the stages that are over.
    rejects: Vec<(Origin, &'static str)>,
    pub counters: BTreeMap<String, usize>,
    /// The `tables` of the job.
    pub tables: serde_json::Map<String, serde_json::Value>,
    /// The input files and the tables' files.
    pub files: BTreeMap<String, String>,
    /// Why the job fails, whatever `bad-records` allows.
    pub fatal: Option<String>,
    names_used: usize,
}

impl Flow {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            schema: Fields(Vec::new()),
            items: Vec::new(),
            rejects: Vec::new(),
            counters: BTreeMap::new(),
            tables: serde_json::Map::new(),
            files: BTreeMap::new(),
            fatal: None,
            names_used: 0,
        }
    }

    pub fn push(&mut self, item: Item) {
        self.items.push(item);
    }

    /// The good records, each with its origin.
    pub fn good(&self) -> impl Iterator<Item = (&Origin, &Record)> {
        self.items.iter().filter_map(|item| Some((&item.origin, item.record.as_ref().ok()?)))
    }

    pub fn records(&self) -> Vec<Record> {
        self.good().map(|(_, record)| record.clone()).collect()
    }

    /// The values of a field, in the order of the records.
    pub fn column(&self, name: &str) -> Vec<Value> {
        self.good().map(|(_, record)| record.get(name).clone()).collect()
    }

    /// Runs a step, which turns each record into any number of them.
    pub fn apply(
        &mut self,
        step: &'static str,
        mut run: impl FnMut(Record) -> Result<Vec<Record>, Bad>,
    ) {
        for Item { origin, record } in mem::take(&mut self.items) {
            let results = match record.and_then(|record| run(record).map_err(|Bad| step)) {
                Ok(records) => records.into_iter().map(Ok).collect(),
                Err(step) => vec![Err(step)],
            };
            let item = |record| Item { origin: origin.clone(), record };
            self.items.extend(results.into_iter().map(item));
        }
    }

    /// Runs a step that changes each record and cannot fail.
    pub fn edit(&mut self, change: impl FnMut(&mut Record)) {
        self.items.iter_mut().filter_map(|item| item.record.as_mut().ok()).for_each(change);
    }

    /// Ends a stage that has a key, a reduce or a scan: these are the records that come out of it.
    pub fn restart(&mut self, records: Vec<Record>) {
        self.rejects = self.rejects();
        let item = |record: Record| Item {
            origin: Origin { place: None, text: record.to_json() },
            record: Ok(record),
        };
        self.items = records.into_iter().map(item).collect();
    }

    /// Every bad record so far, with the step at which it failed.
    pub fn rejects(&self) -> Vec<(Origin, &'static str)> {
        let bad = |item: &Item| Some((item.origin.clone(), *item.record.as_ref().err()?));
        self.rejects.iter().cloned().chain(self.items.iter().filter_map(bad)).collect()
    }

    pub fn count(&mut self, counter: &str, count: usize) {
        if count > 0 {
            *self.counters.entry(counter.to_owned()).or_default() += count;
        }
    }

    /// Makes the job fail, but only now and then, since a failed job shows nothing else.
    /// If it says no, the caller leaves out the piece that would fail.
    pub fn accept_failure(&mut self, cause: String) -> bool {
        let accepted = self.rng.one_in(6);
        if accepted {
            self.fatal.get_or_insert(cause);
        }
        accepted
    }

    pub fn new_name(&mut self) -> String {
        self.names_used += 1;
        format!("f{}", self.names_used)
    }

    /// A name to write to: mostly a new one, at times one that exists.
    pub fn target_name(&mut self) -> String {
        if self.rng.one_in(5) { self.rng.pick(&self.schema.names()) } else { self.new_name() }
    }

    pub fn fields_where(&self, fits: impl Fn(&Type) -> bool) -> Vec<String> {
        self.schema.0.iter().filter(|(_, ty)| fits(ty)).map(|(name, _)| name.clone()).collect()
    }

    /// Any one field whose type fits.
    pub fn field_where(&mut self, fits: impl Fn(&Type) -> bool) -> Option<String> {
        let names = self.fields_where(fits);
        self.rng.choice(names)
    }

    pub fn string_field(&mut self) -> Option<String> {
        self.field_where(|ty| *ty == Type::String)
    }
}

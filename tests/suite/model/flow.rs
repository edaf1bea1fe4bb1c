//! The records on their way through the job, and all that the job has counted and needs.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::rc::Rc;

use fastrand::Rng;

use super::sample::Dice;
use super::table::Table;
use super::value::{Bad, Fields, Record, Schema, Type, Value};

/// The input records and table rows that have gone into a record, each as `FILE:LINE`.
pub type Lines = Rc<BTreeSet<String>>;

/// Where a record comes from.
#[derive(Debug, Clone)]
pub struct Origin {
    /// The file and line, for the rejects file. A `key` or a `reduce` ends them.
    pub place: Option<(String, usize)>,
    pub text: String,
    lines: Lines,
    /// The part that it goes to if the job is map-only.
    pub part: usize,
    /// The number of its pass, and its own. Bad records are listed in this order.
    order: (usize, usize),
}

/// A bad record keeps its place among the good ones, so bad records come out in input order.
#[derive(Debug, Clone)]
struct Item {
    origin: Origin,
    /// The record, or the step at which it failed.
    record: Result<Record, &'static str>,
}

/// The records of an input, a table or an output, set aside while the flow works on others.
#[derive(Clone)]
pub struct Branch {
    pub schema: Schema,
    items: Vec<Item>,
    pass: usize,
}

#[derive(Clone)]
pub struct Flow {
    pub rng: Rng,
    pub schema: Schema,
    items: Vec<Item>,
    /// 0 for the inputs. Each stage with a key, a reduce or a scan starts another.
    pass: usize,
    /// The bad records that have left `items`.
    rejects: Vec<(Origin, &'static str)>,
    /// For each `map` of a stage and each `having`: its bad records, and the records that entered.
    pub shares: Vec<(usize, usize)>,
    pub counters: BTreeMap<String, usize>,
    pub tables: Vec<Rc<Table>>,
    /// The input files and the tables' files.
    pub files: BTreeMap<String, String>,
    /// Why the job fails, whatever `bad-records` allows.
    pub fatal: Option<String>,
    names_used: usize,
    /// The last number that a pass or a record was given.
    serial: usize,
}

impl Flow {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            schema: Fields(Vec::new()),
            items: Vec::new(),
            pass: 0,
            rejects: Vec::new(),
            shares: Vec::new(),
            counters: BTreeMap::new(),
            tables: Vec::new(),
            files: BTreeMap::new(),
            fatal: None,
            names_used: 0,
            serial: 0,
        }
    }

    /// Adds a record of the latest input file.
    pub fn push_read(
        &mut self,
        place: Option<(String, usize)>,
        text: String,
        record: Result<Record, &'static str>,
    ) {
        self.serial += 1;
        let part = self.counted("input_files") - 1;
        let lines = Rc::new(place.iter().map(|(file, line)| format!("{file}:{line}")).collect());
        let origin = Origin { place, text, lines, part, order: (self.pass, self.serial) };
        self.items.push(Item { origin, record });
    }

    /// Adds records that the job has made.
    pub fn push_made(&mut self, records: Vec<Record>) {
        records.into_iter().for_each(|record| self.push_read(None, record.to_json(), Ok(record)));
    }

    /// Takes the records away, and leaves the flow with none.
    pub fn take(&mut self) -> Branch {
        let schema = mem::replace(&mut self.schema, Fields(Vec::new()));
        Branch { schema, items: mem::take(&mut self.items), pass: self.pass }
    }

    /// Goes on with the branch. Its records follow any that the flow has.
    pub fn resume(&mut self, branch: Branch) {
        (self.schema, self.pass) = (branch.schema, branch.pass);
        self.items.extend(branch.items);
    }

    /// Runs `work` on other records. Gives `None` if it makes one of them bad.
    pub fn aside<T>(
        &mut self,
        schema: Schema,
        records: Vec<Record>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        let (branch, rejects) = (self.take(), mem::take(&mut self.rejects));
        self.schema = schema;
        self.push_made(records);
        let result = work(self);
        self.end_branch();
        self.resume(branch);
        mem::replace(&mut self.rejects, rejects).is_empty().then_some(result)
    }

    /// Runs `work`, and undoes it if it gives `None`.
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let before = self.clone();
        let result = work(self);
        if result.is_none() {
            *self = Self { rng: self.rng.clone(), ..before };
        }
        result
    }

    /// The good records, each with its origin.
    pub fn good(&self) -> impl Iterator<Item = (&Origin, &Record)> {
        self.items.iter().filter_map(|item| Some((&item.origin, item.record.as_ref().ok()?)))
    }

    pub fn records(&self) -> Vec<Record> {
        self.good().map(|(_, record)| record.clone()).collect()
    }

    pub fn lines(&self) -> Vec<Lines> {
        self.good().map(|(origin, _)| origin.lines.clone()).collect()
    }

    /// Adds to what has gone into each good record.
    pub fn add_lines(&mut self, added: Vec<Lines>) {
        assert_eq!(added.len(), self.good().count());
        for (item, lines) in self.items.iter_mut().filter(|it| it.record.is_ok()).zip(added) {
            item.origin.lines = Rc::new(&*item.origin.lines | &*lines);
        }
    }

    /// The values of a field, in the order of the records.
    pub fn column(&self, name: &str) -> Vec<Value> {
        self.good().map(|(_, record)| record.get(name).clone()).collect()
    }

    /// Runs a step, which turns each record into any number of them, or fails on it.
    pub fn apply(
        &mut self,
        step: &'static str,
        mut run: impl FnMut(Record) -> Result<Vec<Record>, Bad>,
    ) {
        self.expand(step, |record| match run(record) {
            Ok(records) => records.into_iter().map(Ok).collect(),
            Err(Bad) => vec![Err(Bad)],
        });
    }

    /// Runs a step that can fail for some of the records that it makes of one.
    pub fn expand(
        &mut self,
        step: &'static str,
        mut run: impl FnMut(Record) -> Vec<Result<Record, Bad>>,
    ) {
        for Item { origin, record } in mem::take(&mut self.items) {
            let results = match record {
                Ok(record) => run(record).into_iter().map(|it| it.map_err(|Bad| step)).collect(),
                Err(step) => vec![Err(step)],
            };
            let item = |record| Item { origin: origin.clone(), record };
            self.items.extend(results.into_iter().map(item));
        }
    }

    /// Runs steps for which a percentage in `bad-records.max` holds on its own.
    pub fn with_own_share<T>(&mut self, steps: impl FnOnce(&mut Self) -> T) -> T {
        let (entered, earlier) = (self.good().count(), self.bad_count());
        let result = steps(self);
        self.shares.push((self.bad_count() - earlier, entered));
        result
    }

    pub fn bad_count(&self) -> usize {
        self.rejects.len() + self.items.len() - self.good().count()
    }

    /// Runs a step that changes each record and cannot fail.
    pub fn edit(&mut self, change: impl FnMut(&mut Record)) {
        self.items.iter_mut().filter_map(|item| item.record.as_mut().ok()).for_each(change);
    }

    /// Ends a stage that has a key, a reduce or a scan: these are the records that come out of it.
    pub fn restart(&mut self, records: Vec<Record>) {
        self.schema = self.end_branch().schema;
        self.serial += 1;
        self.pass = self.serial;
        self.push_made(records);
    }

    /// Lists the bad records among the rejects, and takes the good ones away.
    pub fn end_branch(&mut self) -> Branch {
        let bad = self.items.extract_if(.., |item| item.record.is_err());
        self.rejects.extend(bad.filter_map(|item| Some((item.origin, item.record.err()?))));
        self.take()
    }

    pub fn is_map_only(&self) -> bool {
        self.pass == 0
    }

    /// The bad records of the branches that have ended, with the step at which each failed. Those
    /// of one source record stay in the order of their branches.
    pub fn rejects(&self) -> Vec<(Origin, &'static str)> {
        let mut rejects = self.rejects.clone();
        rejects.sort_by_key(|(origin, _)| origin.order);
        rejects
    }

    pub fn counted(&self, counter: &str) -> usize {
        self.counters.get(counter).copied().unwrap_or(0)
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

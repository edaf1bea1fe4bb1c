//! What a chain counts: the records at each step, and the job's own counters.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::error::{Code, Error, Result};
use crate::formats::KeySurvey;

/// How many values a counter with `by` may have.
pub(super) const MAX_VALUES: usize = 1000;

/// A counter that a `counter` step declares.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct CounterName {
    pub name: String,
    /// Whether it has `by`, so that its counters are named `NAME.VALUE`.
    pub by: bool,
}

impl CounterName {
    /// Stands for any `GROUP.NAME`, which the program of an `exec` may report.
    pub const REPORTED: Self = Self { name: String::new(), by: true };

    /// Whether `full_name` names one of the counters that this declaration creates.
    pub fn covers(&self, full_name: &str) -> bool {
        if *self == Self::REPORTED {
            let group = full_name.split_once('.').map(|(group, _)| group);
            return group.is_some_and(|group| !BUILT_IN_COUNTERS.contains(&group));
        }
        let rest = full_name.strip_prefix(&self.name);
        rest.is_some_and(|rest| if self.by { rest.starts_with('.') } else { rest.is_empty() })
    }
}

/// What a chain has counted.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct StepCounts {
    /// Record counts: first those that entered the chain, excluding the input's bad records, then those
    /// that left each step of the job file.
    pub records: Vec<u64>,
    /// For the input and then each step, which of the keys that it looks for were seen in the data.
    pub keys: Vec<KeySurvey>,
    /// The user-defined counters by full name. A counter without `by` is present even if it is 0.
    pub counters: BTreeMap<String, u64>,
}

impl StepCounts {
    pub fn merge(&mut self, other: Self) {
        self.records.resize(self.records.len().max(other.records.len()), 0);
        for (total, records) in self.records.iter_mut().zip(other.records) {
            *total += records;
        }
        self.keys.resize(self.keys.len().max(other.keys.len()), KeySurvey::default());
        self.keys.iter_mut().zip(other.keys).for_each(|(all, more)| all.merge(more));
        for (name, count) in other.counters {
            self.add(name, count);
        }
    }

    pub(super) fn add(&mut self, counter: String, count: u64) {
        *self.counters.entry(counter).or_default() += count;
    }
}

/// A value of a counter with `by`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct CounterValue {
    pub(super) counter: String,
    pub(super) value: String,
}

/// The distinct values that each counter has seen. Values are added in record order, so the same record
/// exceeds the limit in every run.
#[derive(Debug, Default)]
pub(crate) struct CounterValues {
    by_counter: BTreeMap<String, BTreeSet<String>>,
    in_order: Vec<CounterValue>,
}

impl CounterValues {
    pub fn add(&mut self, new: CounterValue) -> Result<()> {
        let values = self.by_counter.entry(new.counter.clone()).or_default();
        if values.contains(&new.value) {
            return Ok(());
        }
        values.insert(new.value.clone());
        let problem = (values.len() > MAX_VALUES).then(|| {
            format!(
                "counter `{}` has over 1,000 values; narrow it with `if`, count `by` a coarser \
                 field, or count the values with `key` and `reduce`",
                new.counter
            )
        });
        self.in_order.push(new);
        problem.map_or(Ok(()), |message| Err(Error::new(Code::BadValue, message)))
    }

    /// The distinct values, in order of first appearance.
    pub fn into_list(self) -> Vec<CounterValue> {
        self.in_order
    }
}

/// The counters that every run has, in the order in which they are shown.
pub(crate) const BUILT_IN_COUNTERS: [&str; 10] = [
    "input_files",
    "input_bytes",
    "input_records",
    "skipped_lines",
    "bad_records",
    "map_output_records",
    "groups",
    "output_records",
    "spilled_bytes",
    "cached_files",
];

/// The built-in counters that tell how a run went about its work. A job's outcome must not depend on them.
pub(crate) const INCIDENTAL_COUNTERS: [&str; 2] = ["spilled_bytes", "cached_files"];

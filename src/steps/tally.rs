//! What a chain counts: the records at each step, and the job's own counters.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::error::{Code, Error, Result};

/// How many values a counter with `by` may have.
pub(super) const MOST_VALUES: usize = 1000;

/// A counter that a `counter` step declares.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct CounterName {
    pub name: String,
    /// Whether it has `by`, so that its counters are named `NAME.VALUE`.
    pub by: bool,
}

impl CounterName {
    /// Whether `full_name` is one of its counters.
    pub fn covers(&self, full_name: &str) -> bool {
        let rest = full_name.strip_prefix(&self.name);
        rest.is_some_and(|rest| if self.by { rest.starts_with('.') } else { rest.is_empty() })
    }
}

/// What a chain has counted.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    /// The records that entered the chain, less the input's bad ones, then those that left each
    /// written step.
    pub records: Vec<u64>,
    /// The job's own counters by their full names. One without `by` is there even at 0.
    pub counters: BTreeMap<String, u64>,
}

impl Tally {
    pub fn merge(&mut self, other: Self) {
        self.records.resize(self.records.len().max(other.records.len()), 0);
        for (total, records) in self.records.iter_mut().zip(other.records) {
            *total += records;
        }
        for (name, count) in other.counters {
            self.add(name, count);
        }
    }

    pub(super) fn add(&mut self, counter: String, count: u64) {
        *self.counters.entry(counter).or_default() += count;
    }

    /// Fails if a counter of `declared` has over 1,000 values.
    pub fn check_limits(&self, declared: &[CounterName]) -> Result<()> {
        if self.counters.len() <= MOST_VALUES {
            return Ok(());
        }
        let mut values = BTreeMap::<&str, usize>::new();
        for full_name in self.counters.keys() {
            // A name may hold a dot itself, so the longest one that fits is the owner.
            let owners = declared.iter().filter(|counter| counter.covers(full_name));
            if let Some(owner) = owners.max_by_key(|counter| counter.name.len())
                && owner.by
            {
                *values.entry(&owner.name).or_default() += 1;
            }
        }
        match values.into_iter().find(|&(_, values)| values > MOST_VALUES) {
            Some((name, _)) => Err(too_many_values(name)),
            None => Ok(()),
        }
    }
}

pub(super) fn too_many_values(counter: &str) -> Error {
    let message = format!(
        "counter `{counter}` has over 1,000 values; narrow it with `if`, count `by` a coarser \
         field, or count the values with `key` and `reduce`"
    );
    Error::new(Code::BadValue, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_values(name: &str, values: std::ops::Range<usize>) -> Tally {
        let counters = values.map(|value| (format!("{name}.{value}"), 1)).collect();
        Tally { records: vec![1], counters }
    }

    #[test]
    fn the_limit_is_on_each_counter_over_all_workers() {
        let declared = ["a", "a.b"].map(|name| CounterName { name: name.into(), by: true });
        let mut total = with_values("a", 0..600);
        total.merge(with_values("a", 400..1000));
        total.merge(with_values("a.b", 0..1000));
        assert_eq!((total.records[0], total.counters["a.500"]), (3, 2));
        assert_eq!(total.check_limits(&declared), Ok(()));

        total.merge(with_values("a", 1000..1001));
        assert_eq!(total.check_limits(&declared), Err(too_many_values("a")));
    }
}

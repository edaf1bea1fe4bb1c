//! The mappers: one file for each, and the chain that runs them.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::bind::Binder;
use crate::data::{Batch, Failure, Schema};
use crate::error::Result;
use crate::syntax::{Located, Place, Recovered};

/// One step of a `map`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum StepArgs {}

/// A `map` as it is written.
pub(crate) type MapArgs = Vec<Located<Recovered<StepArgs>>>;

/// What a step is, for `explain`, the language server and reports.
#[derive(Debug, Clone)]
pub(crate) struct StepInfo {
    pub name: &'static str,
    pub place: Place,
    /// Its arguments in a few words.
    pub detail: String,
    /// The fields after it.
    pub output: Schema,
}

/// The tables that a `join` may name, with their fields.
#[derive(Debug, Clone, Default)]
pub(crate) struct TableSchemas(pub Vec<(String, Schema)>);

/// The loaded tables of a run.
#[derive(Debug, Default)]
pub(crate) struct JoinTables {}

/// A counter that a `counter` step declares.
#[derive(Debug, Clone)]
pub(crate) struct CounterName {
    pub name: String,
    /// Whether it has `by`, so that its counters are named `NAME.VALUE`.
    pub by: bool,
}

#[derive(Debug)]
pub(crate) struct Chain {}

impl Chain {
    /// Always gives a chain, with as much as is known of each step's fields. It can only be run if
    /// the binder has no diagnostics.
    pub fn bind(
        steps: &[Located<Recovered<StepArgs>>],
        input: Schema,
        tables: &TableSchemas,
        binder: &mut Binder,
    ) -> Self {
        todo!()
    }

    /// Continues with the steps of `next`, whose input is this chain's output.
    pub fn append(&mut self, next: Self) {
        todo!()
    }

    /// Keeps the first `steps` written steps. It comes before [`optimize`](Self::optimize).
    pub fn truncate(&mut self, steps: usize) {
        todo!()
    }

    /// One for each written step.
    pub fn steps(&self) -> &[StepInfo] {
        todo!()
    }

    pub fn output(&self) -> &Schema {
        todo!()
    }

    pub fn counters(&self) -> Vec<CounterName> {
        todo!()
    }

    /// Whether any record can be bad here.
    pub fn can_reject(&self) -> bool {
        todo!()
    }

    /// Takes which output fields are read further on, drops and fuses what that allows, and returns
    /// which input fields are read.
    pub fn optimize(&mut self, live: &[bool]) -> Vec<bool> {
        todo!()
    }

    /// One worker's state.
    pub fn runner<'p>(&'p self, tables: &'p JoinTables) -> ChainRunner<'p> {
        todo!()
    }
}

/// A bad record.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Rejection {
    /// The row of the pushed batch that it comes from.
    pub origin: u32,
    /// The step's name, or `input`.
    pub step: &'static str,
    pub message: String,
}

/// What a chain has counted.
#[derive(Debug, Clone, Default)]
pub(crate) struct Tally {
    /// The records that entered the chain, less the input's bad ones, then those that left each
    /// written step.
    pub records: Vec<u64>,
    /// The job's own counters by their full names. One without `by` is there even at 0.
    pub counters: std::collections::BTreeMap<String, u64>,
}

impl Tally {
    pub fn merge(&mut self, other: Self) {
        todo!()
    }

    /// Fails if a counter of `declared` has over 1,000 values.
    pub fn check_limits(&self, declared: &[CounterName]) -> Result<()> {
        todo!()
    }
}

pub(crate) struct ChainRunner<'p> {
    chain: &'p Chain,
}

impl ChainRunner<'_> {
    /// Runs the steps on a batch whose rows at `failures` the input could not read. The results go
    /// to `sink` in order, in bounded batches that are not empty. The bad records are returned in
    /// the order in which a run of one record at a time would meet them.
    pub fn push(
        &mut self,
        batch: Batch<'_>,
        failures: Vec<Failure>,
        sink: &mut dyn FnMut(Batch<'_>) -> Result<()>,
    ) -> Result<Vec<Rejection>> {
        todo!()
    }

    /// What was counted since the last call.
    pub fn take_tally(&mut self) -> Tally {
        todo!()
    }
}

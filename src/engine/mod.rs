//! The driver: it schedules the tasks of a plan, and commits the output.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use crate::data::{Batch, OwnedValue, Schema};
use crate::error::{Error, Result};
use crate::formats::InputFile;
use crate::plan::Plan;
use crate::report::Report;

/// What the caller sets in place of the job's `resources`.
#[derive(Debug, Clone, Default)]
pub(crate) struct Settings {
    pub threads: Option<usize>,
    pub memory: Option<u64>,
    pub temp_dir: Option<PathBuf>,
    /// Further files that the caller will write, which the job may not read: its reports.
    pub also_written: Vec<PathBuf>,
}

/// Lets another thread watch a run and stop it.
#[derive(Debug, Default)]
pub(crate) struct Monitor {}

/// How far the current phase has come.
#[derive(Debug, Clone, Default)]
pub(crate) struct Progress {
    pub phase: String,
    pub done_bytes: u64,
    pub total_bytes: Option<u64>,
}

impl Monitor {
    pub fn progress(&self) -> Progress {
        todo!()
    }

    /// Makes the run fail with `reason` at its next chunk, unless it is committing already.
    pub fn cancel(&self, reason: Error) {
        todo!()
    }
}

/// Runs a job. The report holds the error, if there is one.
pub(crate) fn run(plan: &Plan, settings: &Settings, monitor: &Monitor) -> Report {
    todo!()
}

/// The input of a trial.
#[derive(Debug, Default)]
pub(crate) struct TrialInput {
    pub files: Vec<InputFile>,
    /// For a plan that skips the first `map`: records with that map's output fields.
    pub records: Vec<Vec<OwnedValue>>,
    /// The files of each table, by name. A table that is not here is read from its paths.
    pub tables: Vec<(String, Vec<InputFile>)>,
    /// Stops reading after this many input records, and goes on past bad ones.
    pub sample: Option<u64>,
    /// Whether to write the output's bytes too.
    pub wants_text: bool,
}

#[derive(Debug)]
pub(crate) struct Trial {
    pub report: Report,
    /// The output's fields, or all the fields where the plan ends early.
    pub schema: Schema,
    pub records: Vec<Vec<OwnedValue>>,
    pub text: Vec<u8>,
}

/// Runs a job through the same tasks as [`run`], but writes nothing and judges no `checks`.
pub(crate) fn trial(plan: &Plan, input: TrialInput) -> Trial {
    todo!()
}

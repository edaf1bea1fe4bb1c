//! Compiles a job file to a typed plan.

use std::path::PathBuf;

use crate::bind::JobPath;
use crate::data::Schema;
use crate::output::OutputOverrides;
use crate::spec::Spec;
use crate::syntax::{Diagnostic, Place};
use crate::tuning::Tuning;

/// What the caller adds to the job file.
#[derive(Debug, Clone, Default)]
pub(crate) struct Request {
    pub params: ParamSource,
    /// In place of `input.paths`, unless empty.
    pub inputs: Vec<JobPath>,
    pub tables: Vec<(String, JobPath)>,
    pub output: OutputOverrides,
    pub tuning: Tuning,
    /// The part of the job to keep, for a test or a preview.
    pub extent: Extent,
}

#[derive(Debug, Clone, Default)]
pub(crate) enum ParamSource {
    /// The job is only checked, so its params need no values.
    #[default]
    Unknown,
    /// These values, else the environment if `use_env`, else the defaults.
    Given { values: Vec<(String, String)>, use_env: bool },
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Extent {
    /// Whether records enter after the first `map`.
    pub skip_first_map: bool,
    /// Where they leave, with all their fields, if not through the output. It is an index into the
    /// outline's `lines`.
    pub until: Option<usize>,
}

/// The job line by line, as far as it could be understood.
#[derive(Debug, Clone, Default)]
pub(crate) struct Outline {
    /// The input; each stage's steps, `key`, and `reduce` or `scan`; the output.
    pub lines: Vec<Line>,
    /// For each table, its name, then its input and steps.
    pub tables: Vec<(String, Vec<Line>)>,
}

#[derive(Debug, Clone)]
pub(crate) struct Line {
    /// From 1.
    pub stage: usize,
    pub role: Role,
    /// `input`, a step's name, `key`, `reduce`, `scan` or `output`.
    pub name: &'static str,
    /// The node that it was written at.
    pub place: Place,
    /// Its arguments in a few words.
    pub detail: String,
    /// How it runs: what the mappers combine, and whether it sorts, hashes or may spill.
    pub strategy: Vec<String>,
    /// The fields after it.
    pub schema: Schema,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Input,
    Step,
    Key,
    /// `reduce` or `scan`.
    Fold,
    Output,
}

#[derive(Debug)]
pub(crate) struct Plan {
    pub zone: crate::data::Zone,
    pub input: crate::input::Input,
}

#[derive(Debug)]
pub(crate) struct Compiled {
    pub outline: Outline,
    /// The plan, or every mistake, those of the file's form included.
    pub plan: Result<Plan, Vec<Diagnostic>>,
}

pub(crate) fn compile(spec: &Spec, request: &Request) -> Compiled {
    todo!()
}

//! The keys of a job file. Their doc comments are the text of the schema and the reference.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::aggregates::{ReduceArgs, ScanArgs};
use crate::bind::TypeName;
use crate::input::InputArgs;
use crate::key::KeyArgs;
use crate::output::{BadRecordsArgs, OutputArgs};
use crate::steps::MapArgs;
use crate::syntax::{ByteSize, Entries, Located, Recovered};

/// A section that may be absent, or too faulty to read.
pub(crate) type Section<T> = Option<Recovered<Located<T>>>;

/// A keyfold job: an input, a chain of mappers, a key, aggregations and an output.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Document {
    /// The version of the job language.
    pub version: Located<u32>,
    /// The job's name in reports. Default: the file's name.
    pub name: Option<String>,
    /// What the job is for.
    pub description: Option<String>,
    /// The IANA zone in which timestamps are read and written. Default: UTC.
    pub timezone: Option<Located<String>>,
    /// Values that are given when the job is run.
    #[serde(default)]
    pub params: Entries<Recovered<ParamArgs>>,
    /// Where the records come from.
    pub input: Recovered<Located<InputArgs>>,
    /// Side inputs for `join`.
    #[serde(default)]
    pub tables: Entries<Recovered<TableArgs>>,
    /// Steps that each record passes through, in order.
    pub map: Section<MapArgs>,
    /// How records are grouped and ordered.
    pub key: Section<KeyArgs>,
    /// Gives one record for each group.
    pub reduce: Section<ReduceArgs>,
    /// Keeps every record, and adds fields computed along its group.
    pub scan: Section<ScanArgs>,
    /// Further stages, each fed by the one before.
    #[serde(default)]
    pub then: Vec<Recovered<Located<StageArgs>>>,
    /// Where the records go.
    pub output: Section<OutputArgs>,
    /// How many bad records the job bears, and where they go.
    pub bad_records: Section<BadRecordsArgs>,
    /// Expressions over the counters, which must hold for the output to be committed.
    #[serde(default)]
    pub checks: Vec<Located<String>>,
    /// Threads, memory and room to spill.
    pub resources: Section<ResourcesArgs>,
}

/// A further stage.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct StageArgs {
    /// Steps that each record passes through, in order.
    pub map: Section<MapArgs>,
    /// How records are grouped and ordered.
    pub key: Section<KeyArgs>,
    /// Gives one record for each group.
    pub reduce: Section<ReduceArgs>,
    /// Keeps every record, and adds fields computed along its group.
    pub scan: Section<ScanArgs>,
}

/// A side input: the keys of `input`, and a `map`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub(crate) struct TableArgs {
    pub input: Located<InputArgs>,
    pub map: Section<MapArgs>,
}

/// A param.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct ParamArgs {
    /// Its type.
    #[serde(rename = "type")]
    pub ty: Located<TypeName>,
    /// Its value when neither `--param` nor `env` gives one.
    pub default: Option<Located<String>>,
    /// The environment variable that gives its value when `--param` does not.
    pub env: Option<Located<String>>,
}

/// What a run may use.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct ResourcesArgs {
    /// Worker threads. Default: the CPUs that the process may use.
    pub threads: Option<Located<NonZeroUsize>>,
    /// The memory budget, at least 32MiB. Default: half the memory that the process may use.
    pub memory: Option<Located<ByteSize>>,
    /// The folder for spill files. Default: the system's temporary folder.
    pub temp_dir: Option<Located<String>>,
}

//! The keys of a job file. Their doc comments are the text of the schema and the reference.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::Deserialize;

use super::branches::{NamedInputArgs, NamedOutputArgs, StageArgs, TableArgs, with_stage_rules};
use super::definitions::DefinitionArgs;
use super::test_args::TestArgs;
use super::tree::{Content, YamlTree};
use crate::bind::{ByteSize, Diagnostic, Entries, List, Located, Recovered, Section, TypeName};
use crate::operators::KeyArgs;
use crate::operators::aggregates::{ReduceArgs, ScanArgs};
use crate::operators::input::InputArgs;
use crate::operators::output::OutputArgs;
use crate::operators::steps::MapArgs;
use crate::plan::bad_records::BadRecordsArgs;

/// A keyfold job: an input, a chain of mappers, a key, aggregations and an output.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "keyfold job", extend(
    "required" = ["version"],
    "oneOf" = [{"required": ["input"]}, {"required": ["inputs"]}],
    "not" = {"required": ["output", "outputs"]},
))]
#[schemars(transform = with_stage_rules)]
pub(crate) struct Document {
    /// The version of the job language: 1.
    #[schemars(extend("enum" = [1, "1"]))]
    pub version: Option<Located<u32>>,
    /// The job's name in reports. Default: the file's name.
    pub name: Option<String>,
    /// What the job is for.
    #[allow(dead_code, reason = "it is for those who read the job file")]
    pub description: Option<String>,
    /// The IANA zone in which timestamps are read and written. Default: UTC.
    pub timezone: Option<Located<String>>,
    /// Values that are given when the job is run.
    #[serde(default)]
    pub params: Entries<Recovered<ParamArgs>>,
    /// Where the records come from.
    #[serde(default = "absent")]
    pub input: Recovered<Located<InputArgs>>,
    /// In place of `input`: several sources by name. Their records follow one another in this order,
    /// and their fields match by name.
    #[schemars(extend("minProperties" = 1))]
    pub inputs: Section<Entries<Recovered<NamedInputArgs>>>,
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
    /// Keeps the results of `reduce` or `scan` for which this expression is true.
    pub having: Option<Located<String>>,
    /// Further stages, each fed by the one before.
    #[serde(default)]
    pub then: Vec<Recovered<Located<StageArgs>>>,
    /// Where the records go.
    pub output: Section<OutputArgs>,
    /// In place of `output`: several outputs by name, all fed by the job's last stage. Each may have
    /// stages of its own.
    #[schemars(extend("minProperties" = 1))]
    pub outputs: Section<Entries<Recovered<NamedOutputArgs>>>,
    /// How many bad records are allowed, and where they are written.
    pub bad_records: Section<BadRecordsArgs>,
    /// Expressions over the counters, which must hold for the output to be committed.
    #[serde(default)]
    pub checks: Vec<Located<String>>,
    /// Threads, memory, the folder for spill files, and the cache.
    pub resources: Section<ResourcesArgs>,
    /// Libraries whose definitions the job may use, relative to this file. A library holds only
    /// `version`, `import` and `define`.
    #[allow(dead_code, reason = "imports are loaded from the tree, before it is read")]
    pub import: Option<List<String>>,
    /// Steps and sources, each under a name for `use`.
    #[allow(dead_code, reason = "definitions are expanded in the tree, before it is read")]
    pub define: Option<Entries<DefinitionArgs>>,
    /// Examples of what the job must do, which `keyfold test` runs.
    #[serde(default)]
    pub tests: Vec<Recovered<Located<TestArgs>>>,
}

/// Required keys are checked separately, so that a job that lacks one is still read.
fn absent() -> Recovered<Located<InputArgs>> {
    Recovered(None)
}

pub(super) fn read(tree: &YamlTree, diagnostics: &mut Vec<Diagnostic>) -> Option<Document> {
    if !matches!(tree.content(YamlTree::ROOT), Content::Map(_)) {
        let help = "a job is a YAML map; the smallest is `version: 1` and, below it, `input: {}`";
        diagnostics.push(Diagnostic::new(YamlTree::ROOT, "this file holds no job").help(help));
        return None;
    }
    let (document, mistakes) = super::read::read::<Document>(tree);
    diagnostics.extend(mistakes);
    let document = document?;
    if let Some(version) = document.version.as_ref().filter(|version| version.value != 1) {
        let message =
            format!("this keyfold reads version 1 of the job language, not {}", version.value);
        diagnostics.push(Diagnostic::new(version.place, message).help("write `version: 1`"));
    }
    let required = [
        ("version", document.version.is_some(), "start the file with `version: 1`"),
        (
            "input",
            document.input.0.is_some() || document.inputs.is_some(),
            "add `input: {paths: FILE}`, or `input: {}` for stdin",
        ),
    ];
    for (key, was_read, help) in required {
        if !was_read && tree.get(YamlTree::ROOT, key).is_none() {
            let message = format!("the job needs the key `{key}`");
            diagnostics.push(Diagnostic::new(YamlTree::ROOT, message).help(help));
        }
    }
    Some(document)
}

/// A value that is given when the job is run. It is `$name` in expressions and paths.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "Param")]
pub(crate) struct ParamArgs {
    /// Its type.
    #[serde(rename = "type")]
    pub ty: Located<TypeName>,
    /// Its value when neither `--param` nor `env` gives one.
    pub default: Option<Located<String>>,
    /// The environment variable that gives its value when `--param` does not.
    pub env: Option<Located<String>>,
    /// An expression that computes it from the params above. It then cannot be set.
    pub value: Option<Located<String>>,
}

/// The resources that a run may use.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "Resources")]
pub(crate) struct ResourcesArgs {
    /// Worker threads. Default: the CPUs that the process may use.
    pub threads: Option<Located<NonZeroUsize>>,
    /// The memory budget, at least 32MiB. Default: half the memory that the process may use.
    pub memory: Option<Located<ByteSize>>,
    /// The folder for spill files. Default: the system's temporary folder.
    pub temp_dir: Option<Located<String>>,
    /// A local folder that keeps each input file's share of the first stage's work, so that a later run reads
    /// only the files that are new or changed. Default: none.
    pub cache: Option<Located<String>>,
    /// The most that the cache may hold. Default: `10GiB`.
    pub cache_size: Option<Located<ByteSize>>,
}

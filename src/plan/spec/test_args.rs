//! The keys of a test in a job file.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::bind::{Entries, List, Located, ShortOr};

/// A test that `keyfold test` runs through the real engine. It needs `input`, `inputs`, `input-file` or
/// `records`, and at least one expectation. It uses no environment variables or `checks`, and no files but
/// those that it names.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "Test", extend(
    "oneOf" = [
        {"required": ["input"]}, {"required": ["inputs"]},
        {"required": ["input-file"]}, {"required": ["records"]}
    ],
    "anyOf" = [
        {"required": ["expect"]}, {"required": ["expect-text"]}, {"required": ["expect-file"]},
        {"required": ["counters"]}, {"required": ["error"]}
    ]
))]
pub(crate) struct TestArgs {
    /// What the test shows.
    pub name: Located<String>,
    /// Text in the format of the job's input, or a map from file names to such text.
    pub input: Option<InputText>,
    /// For a job with `inputs`: what `input` would give, for each by name. An input that is left out
    /// has no files.
    pub inputs: Option<Entries<InputText>>,
    /// Local files to read in place of the input's `paths`, relative to the job. For a job with `inputs`, a
    /// map from their names to such paths.
    pub input_file: Option<Located<ShortOr<Paths, Entries<Paths>>>>,
    /// For a job with `outputs`: the one to run. `expect`, `expect-text` and `expect-file` need it if there
    /// are several. Default: all.
    pub output: Option<Located<String>>,
    /// Records that enter after the first `map`, as they would reach a reducer. A field that is
    /// left out is null.
    pub records: Option<Located<Vec<RecordArgs>>>,
    /// Where to stop: `map` after the first `map`, or a number after that many of its steps.
    /// Default: the whole job.
    pub until: Option<Located<Until>>,
    /// Values for the job's params. Default: their defaults.
    #[serde(default)]
    pub params: Entries<Located<String>>,
    /// The text of each table, in that table's format.
    #[serde(default)]
    pub tables: Entries<String>,
    /// The records that come out, in order, each with every field. `null` is a null.
    pub expect: Option<Located<Vec<RecordArgs>>>,
    /// The exact text of the output, before compression and as a single part.
    pub expect_text: Option<Located<String>>,
    /// A local file, relative to the job, that holds what `expect-text` would. It may be compressed.
    pub expect_file: Option<Located<String>>,
    /// The values of some counters.
    pub counters: Option<Located<Entries<u64>>>,
    /// Part of the message that the job must fail with.
    pub error: Option<Located<String>>,
}

type Paths = List<Located<String>>;

/// The text of one file, or the names and texts of several.
pub(crate) type InputText = Located<ShortOr<String, Entries<String>>>;

/// A record's values stay in the tree, since only the plan knows the types to read them as.
pub(crate) type RecordArgs = Located<Entries<Located<AnyValue>>>;

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct AnyValue(IgnoredAny);

impl JsonSchema for AnyValue {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Value".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({})
    }
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(crate) enum Until {
    Map,
    Steps(usize),
}

impl TryFrom<String> for Until {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.parse() {
            Ok(steps) => Ok(Self::Steps(steps)),
            Err(_) if text == "map" => Ok(Self::Map),
            Err(_) => {
                Err(format!("a test cannot stop at `{text}`; write `map`, or a number of steps"))
            }
        }
    }
}

impl JsonSchema for Until {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Until".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"const": "map"}, {"type": "integer", "minimum": 0}]})
    }
}

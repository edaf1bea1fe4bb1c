//! A job's `output`: records to parts, parts to staged files, and the commit.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::bind::{Binder, Bound, JobPath};
use crate::data::{Batch, Schema};
use crate::error::Result;
use crate::key::KeyPart;
use crate::store::Budget;
use crate::syntax::Located;

/// Where the records go.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct OutputArgs {}

/// What the output needs to know of the last stage.
#[derive(Debug, Clone, Default)]
pub(crate) struct Upstream {
    pub schema: Schema,
    /// Whether the job has no `key`, `reduce` or `scan` in any stage.
    pub map_only: bool,
    /// Whether the last stage has a `key`, even one with a mistake.
    pub has_key: bool,
    /// Its group parts, or its sort parts if there is no group, as columns of `schema`. Empty
    /// after a `reduce` with no group, and after a mistake.
    pub key: Vec<KeyPart>,
}

/// What the command line changes.
#[derive(Debug, Clone, Default)]
pub(crate) struct OutputOverrides {
    pub path: Option<JobPath>,
    pub overwrite: bool,
}

#[derive(Debug)]
pub(crate) struct Output {}

impl Output {
    pub fn bind(
        args: &Located<OutputArgs>,
        overrides: &OutputOverrides,
        upstream: &Upstream,
        binder: &mut Binder,
    ) -> Bound<Self> {
        todo!()
    }

    /// Which fields of the last stage it reads.
    pub fn live(&self) -> Vec<bool> {
        todo!()
    }

    /// The positions of the chosen `fields`, in their order.
    pub fn fields(&self) -> &[usize] {
        todo!()
    }

    /// One line for `explain` and reports.
    pub fn describe(&self) -> String {
        todo!()
    }

    /// The file or folder that it writes, and whether it is a folder. `None` for stdout.
    pub fn target(&self) -> Option<(&std::path::Path, bool)> {
        todo!()
    }

    /// The number of parts under `partition: {range: N}`, which the engine cuts.
    pub fn range_parts(&self) -> Option<usize> {
        todo!()
    }

    /// Checks that the output may be written, and starts staging it. A map-only job that writes a
    /// part for each input file has `input_files` of them.
    pub fn open(&self, input_files: usize, budget: &Budget) -> Result<OutputWriter<'_>> {
        todo!()
    }

    /// Writes one stream to memory, whatever `path`, `partition` and `compression` say.
    pub fn open_in_memory(&self, budget: &Budget) -> OutputWriter<'_> {
        todo!()
    }
}

/// Shared by the workers. Dropping it uncommitted removes what was staged.
pub(crate) struct OutputWriter<'p> {
    output: &'p Output,
}

impl<'p> OutputWriter<'p> {
    /// One worker's state.
    pub fn encoder(&self) -> Encoder<'p> {
        todo!()
    }

    /// Takes the fragments in output order, one call at a time.
    pub fn append(&self, fragment: Fragment) -> Result<()> {
        todo!()
    }

    /// Ends every part. Nothing is visible yet.
    pub fn finish(self) -> Result<Staged> {
        todo!()
    }
}

pub(crate) struct Encoder<'p> {
    output: &'p Output,
}

impl Encoder<'_> {
    /// Adds records of the last stage. `source` is the number of their input file in a map-only
    /// job, of their part under `range`, and otherwise 0. It is the same throughout a fragment.
    pub fn push(&mut self, batch: &Batch<'_>, source: usize) -> Result<()> {
        todo!()
    }

    /// About how many bytes it holds.
    pub fn buffered(&self) -> usize {
        todo!()
    }

    /// Ends the fragment, compressed if the output is, and starts an empty one.
    pub fn take(&mut self) -> Result<Fragment> {
        todo!()
    }
}

/// Consecutive records of the output, encoded. It is `Send`.
#[derive(Debug, Default)]
pub(crate) struct Fragment {}

impl Fragment {
    pub fn bytes(&self) -> usize {
        todo!()
    }
}

/// A whole output that is not yet visible. Dropping it removes it.
#[derive(Debug)]
pub(crate) struct Staged {}

impl Staged {
    pub fn parts(&self) -> Vec<crate::report::PartSize> {
        todo!()
    }

    pub fn commit(self) -> Result<()> {
        todo!()
    }

    /// The bytes of an output that was opened in memory.
    pub fn into_bytes(self) -> Vec<u8> {
        todo!()
    }
}

/// Records that cannot be read or that fail a `map` step.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct BadRecordsArgs {}

/// How many bad records a job bears, and where they go. The default bears none.
#[derive(Debug, Clone, Default)]
pub(crate) struct BadRecords {
    pub path: Option<std::path::PathBuf>,
}

impl BadRecords {
    pub fn bind(args: &Located<BadRecordsArgs>, binder: &mut Binder) -> Bound<Self> {
        todo!()
    }

    /// Starts a run's log. Without `write_file`, `path` is left alone, as tests need.
    pub fn open(&self, write_file: bool) -> Result<RejectLog> {
        todo!()
    }
}

/// It is `Send`.
#[derive(Debug)]
pub(crate) struct RejectLog {}

impl RejectLog {
    /// Takes the bad records in input order. It fails at the one that is one too many.
    pub fn add(&mut self, record: crate::report::BadRecord) -> Result<()> {
        todo!()
    }

    pub fn count(&self) -> u64 {
        todo!()
    }

    /// The first few, for reports.
    pub fn first(&self) -> &[crate::report::BadRecord] {
        todo!()
    }

    /// Judges a `max` that is a share, once all the input has been read.
    pub fn check_share(&self, input_records: u64) -> Result<()> {
        todo!()
    }

    /// Replaces the rejects file. Every run that read calls it, failed or not.
    pub fn publish(self) -> Result<()> {
        todo!()
    }
}

//! A job's `input`, or one of its tables: which files, in which format, with which fields.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::bind::{Binder, Bound, JobPath};
use crate::data::Schema;
use crate::error::Result;
use crate::formats::{InputFile, Splitter};
use crate::syntax::Located;

/// Where the records come from.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct InputArgs {}

#[derive(Debug)]
pub(crate) struct Input {
    /// `--input` and `--table` replace these.
    pub paths: Vec<JobPath>,
}

impl Input {
    /// The schema is as much as is known of the fields, also after a mistake.
    pub fn bind(args: &Located<InputArgs>, binder: &mut Binder) -> (Schema, Bound<Self>) {
        todo!()
    }

    /// Says which fields are read further on. The others are still checked, but may be left unused.
    pub fn keep(&mut self, live: &[bool]) {
        todo!()
    }

    /// One line for `explain` and reports, such as "csv from data/*.csv".
    pub fn describe(&self) -> String {
        todo!()
    }

    /// The files in input order.
    pub fn find_files(&self) -> Result<Vec<InputFile>> {
        todo!()
    }

    /// Whether a file at `path`, which need not exist, would be read; for a folder, a file in it.
    pub fn would_read(&self, path: &std::path::Path, is_folder: bool) -> bool {
        todo!()
    }

    pub fn open<'p>(&'p self, file: &'p InputFile) -> Result<Box<dyn Splitter<'p> + 'p>> {
        todo!()
    }
}

//! Paths of a job file, with their params filled in.

use std::path::{Path, PathBuf};

use super::{Binder, Bound};
use crate::syntax::Located;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct JobPath {
    /// Relative to the working directory, or absolute. `-` is stdin or stdout. A closing `/` stays.
    pub path: PathBuf,
    /// The path as a `globset` pattern, if the user wrote a wildcard. In it the job's folder and
    /// the params' values are escaped.
    pub glob: Option<String>,
}

impl JobPath {
    /// A path from the command line.
    pub fn from_flag(path: &Path) -> crate::error::Result<Self> {
        todo!()
    }

    pub fn standard_stream() -> Self {
        Self { path: "-".into(), glob: None }
    }

    pub fn is_standard_stream(&self) -> bool {
        self.path.as_os_str() == "-"
    }
}

impl Binder {
    pub fn path(&mut self, template: &Located<String>) -> Bound<JobPath> {
        todo!()
    }
}

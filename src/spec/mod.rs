//! The job file: its document, how it is read from YAML, and its JSON Schema.

mod document;

use std::path::{Path, PathBuf};

pub(crate) use document::{Document, ParamArgs, ResourcesArgs, StageArgs, TableArgs};

use crate::error::{Error, Result};
use crate::syntax::Diagnostic;

/// A job file as far as it could be read.
#[derive(Debug)]
pub(crate) struct Spec {
    pub path: PathBuf,
    /// `None` if nothing of it could be understood.
    pub document: Option<Document>,
    /// The mistakes in its form. Binding finds the others.
    pub diagnostics: Vec<Diagnostic>,
}

impl Spec {
    /// Fails only if the file cannot be read at all.
    pub fn read(path: &Path) -> Result<Self> {
        todo!()
    }

    pub fn parse(path: &Path, text: &str) -> Self {
        todo!()
    }

    /// A spec error whose message shows each mistake at its `FILE:LINE:COLUMN`.
    pub fn error(&self, diagnostics: &[Diagnostic]) -> Error {
        todo!()
    }
}

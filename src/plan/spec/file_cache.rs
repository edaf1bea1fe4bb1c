//! Reads job files and libraries as text, and remembers the imports.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::limits::MAX_BYTES;
use crate::storage::discovery::PathComparison;

/// Why a file that could be read gives no text.
#[derive(Debug)]
pub(super) enum TextError {
    TooLarge,
    /// It holds the text, with U+FFFD for the invalid bytes.
    NotUtf8(String),
}

pub(super) fn read_text(path: &Path) -> io::Result<Result<String, TextError>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_BYTES {
        return Ok(Err(TextError::TooLarge));
    }
    // A BOM wins, since some Windows tools save UTF-16.
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    Ok(if malformed { Err(TextError::NotUtf8(text.into())) } else { Ok(text.into()) })
}

/// Stands in front of the disk. An editor fills it with unsaved texts, and a Spark task gets the one
/// that the driver filled.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct FileCache {
    /// The real path of each path that was asked for.
    real_paths: BTreeMap<PathBuf, PathBuf>,
    /// By real path.
    texts: BTreeMap<PathBuf, String>,
    /// A folder in which only the files of `texts` exist.
    hidden: Option<PathBuf>,
}

impl FileCache {
    /// One that does not read the disk below `folder`, which is a real path.
    pub fn hiding(folder: PathBuf) -> Self {
        Self { hidden: Some(folder), ..Self::default() }
    }

    /// Makes `text` the content of the file at `path`, which need not exist.
    pub fn insert(&mut self, path: &Path, text: String) {
        self.texts.insert(PathComparison::Places.resolve(path), text);
    }

    /// The real paths that were asked for, even in vain.
    pub fn requested(&self) -> impl Iterator<Item = &PathBuf> {
        self.real_paths.values()
    }

    /// The path with links and `..` resolved, which is the same by every route to a file.
    pub(super) fn real_path(&mut self, path: &Path) -> PathBuf {
        let known = self.real_paths.entry(path.to_owned());
        known.or_insert_with(|| PathComparison::Places.resolve(path)).clone()
    }

    pub(super) fn read(&mut self, path: &Path) -> io::Result<Result<String, TextError>> {
        let real = self.real_path(path);
        if let Some(text) = self.texts.get(&real) {
            return Ok(Ok(text.clone()));
        }
        if self.hidden.as_ref().is_some_and(|folder| real.starts_with(folder)) {
            return Err(io::ErrorKind::NotFound.into());
        }
        // Reading a pipe or a terminal could wait for ever.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        Ok(read_text(path)?.inspect(|text| _ = self.texts.insert(real, text.clone())))
    }
}

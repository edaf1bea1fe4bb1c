//! Files that other processes write for a draft.
//!
//! Each attempt of a task writes under a name of its own, beside the draft. Only the files that the
//! draft adopts become part of it, and the others go when the staging does.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Draft, create_folders, disk, write_failure};
use crate::error::Result;

/// Where another process may write for a draft.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Outpost {
    folder: PathBuf,
    /// The target, as the user wrote it.
    shown: String,
}

/// A whole file, which is in no draft yet.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Parcel {
    path: PathBuf,
    bytes: u64,
}

pub(in crate::output) struct ParcelWriter<'o> {
    outpost: &'o Outpost,
    file: File,
    parcel: Parcel,
}

impl Outpost {
    pub(in crate::output) fn create(&self) -> Result<ParcelWriter<'_>> {
        let mut names = tempfile::Builder::new();
        let created = names.rand_bytes(16).make_in(&self.folder, |path| File::create_new(path));
        let (file, path) = created.and_then(|file| Ok(file.keep()?)).map_err(|cause| {
            write_failure(&self.shown, &cause).at("every executor must be able to write the output")
        })?;
        Ok(ParcelWriter { outpost: self, file, parcel: Parcel { path, bytes: 0 } })
    }
}

impl ParcelWriter<'_> {
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.parcel.bytes += bytes.len() as u64;
        disk::write(&mut self.file, bytes)
            .map_err(|cause| write_failure(&self.outpost.shown, &cause))
    }

    pub fn finish(self) -> Result<Parcel> {
        Ok(self.parcel)
    }
}

impl Draft {
    pub fn outpost(&self) -> Outpost {
        let shown = self.target.shown.display().to_string();
        Outpost { folder: self.staging.folder().to_owned(), shown }
    }

    /// Makes `parcel` the file `name` of a directory, or with no name the draft's one file.
    pub fn adopt(&self, name: Option<&str>, parcel: Parcel) -> Result<()> {
        let adopt = || {
            // A network file system may lose writes that it had accepted.
            if fs::metadata(&parcel.path)?.len() != parcel.bytes {
                return Err(io::Error::other("a file that an executor wrote is incomplete"));
            }
            let root = self.path();
            name.map_or(Ok(()), |name| create_folders(&root, name))?;
            disk::rename(&parcel.path, &name.map_or(root.clone(), |name| root.join(name)))
        };
        adopt().map_err(|cause| self.target.failure(&cause))
    }
}

//! All or nothing: an output is written under a hidden name beside its target, and then takes the
//! target's name in one step.

mod disk;
mod outpost;
mod staging;
mod target;
#[cfg(test)]
mod tests;

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub(super) use outpost::ParcelWriter;
pub(crate) use outpost::{Outpost, Parcel};
pub(super) use staging::remove_all_staging;

use self::staging::Staging;
use self::target::{Shape, Target};
use super::args::Overwrite;
use crate::error::{Error, Result};

/// The empty file that marks a whole directory.
pub(super) const SUCCESS: &str = "_SUCCESS";

/// Cleaning up goes on after a panic in another thread.
pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A file or directory that is not yet visible. Dropping it removes it.
#[derive(Debug)]
pub(super) struct Draft {
    target: Target,
    staging: Staging,
}

impl Draft {
    fn new(target: Target) -> Result<Self> {
        // This comes first, as it may put back an output that a killed run had moved aside.
        staging::sweep(target.parent());
        target.check()?;
        let staging = Staging::create(target.parent()).map_err(|cause| target.failure(&cause))?;
        Ok(Self { target, staging })
    }

    pub fn directory(path: &Path, overwrite: Overwrite) -> Result<Self> {
        let draft = Self::new(Target::resolve(path, Shape::Directory, overwrite)?)?;
        fs::create_dir(draft.path()).map_err(|cause| draft.target.failure(&cause))?;
        Ok(draft)
    }

    fn path(&self) -> PathBuf {
        self.staging.folder().join("new")
    }

    /// Adds to the file `name` of a directory, and creates it and its folders if need be.
    pub fn append(&self, name: &str, pieces: &[&[u8]]) -> Result<()> {
        let root = self.path();
        let open = || OpenOptions::new().append(true).create(true).open(root.join(name));
        let file = open().or_else(|cause| match cause.kind() {
            ErrorKind::NotFound => create_folders(&root, name).and_then(|()| open()),
            _ => Err(cause),
        });
        file.and_then(|mut file| pieces.iter().try_for_each(|bytes| disk::write(&mut file, bytes)))
            .map_err(|cause| write_failure(self.target.shown.join(name).display(), &cause))
    }

    pub fn commit(self) -> Result<()> {
        let (new, old) = (self.path(), &self.target.path);
        let failure = |cause: io::Error| self.target.failure(&cause);
        if disk::rename_if_absent(&new, old).map_err(failure)? {
            return Ok(());
        }
        // Another run, or a person, may have been here since this run began.
        self.target.check_existing()?;
        let swaps = match self.target.overwrite {
            Overwrite::Partitions => return self.commit_partitions(),
            _ => self.target.shape == Shape::Directory,
        };
        disk::copy_permissions(old, &new).and_then(|()| disk::flush_all(&new)).map_err(failure)?;
        if swaps { self.staging.swap(&new, old) } else { disk::rename(&new, old) }
            .map_err(failure)?;
        disk::flush_names(self.target.parent());
        Ok(())
    }

    /// Replaces the Hive folders that were written, one at a time, and leaves the others.
    fn commit_partitions(&self) -> Result<()> {
        let (new, old) = (self.path(), &self.target.path);
        let failure = |cause: io::Error| self.target.failure(&cause);
        // Two runs take turns, so that every folder that both wrote is the later one's. Where
        // folders cannot be locked, each is still whole.
        let _turn = File::open(old).and_then(|folder| folder.lock().map(|()| folder));
        let folders = innermost_folders(&new).map_err(failure)?;
        folders.first().map_or(Ok(()), |folder| self.target.check_layout(folder))?;
        folders.iter().try_for_each(|folder| self.target.check_folder(folder))?;
        disk::flush_all(&new).map_err(failure)?;
        for (done, folder) in folders.iter().enumerate() {
            self.put_folder(folder).map_err(|cause| {
                failure(cause).at(format!("after {done} of {} Hive folders", folders.len()))
            })?;
        }
        disk::rename(&new.join(SUCCESS), &old.join(SUCCESS)).map_err(failure)?;
        disk::flush_names(old);
        Ok(())
    }

    fn put_folder(&self, folder: &Path) -> io::Result<()> {
        let (new, old) = (self.path().join(folder), self.target.path.join(folder));
        old.parent().map_or(Ok(()), fs::create_dir_all)?;
        if disk::rename_if_absent(&new, &old)? {
            return Ok(());
        }
        disk::copy_permissions(&old, &new)?;
        self.staging.swap(&new, &old)
    }
}

/// Creates the folders of the file `name`, but never `root`: if that is gone, so are other parts.
fn create_folders(root: &Path, name: &str) -> io::Result<()> {
    name.match_indices('/').try_for_each(|(end, _)| match fs::create_dir(root.join(&name[..end])) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(()),
        outcome => outcome,
    })
}

/// The folders under `root` that hold parts, relative to it.
fn innermost_folders(root: &Path) -> io::Result<Vec<PathBuf>> {
    let mut folders = std::collections::BTreeSet::new();
    for entry in walkdir::WalkDir::new(root).min_depth(2) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let folder = entry.path().parent().and_then(|folder| folder.strip_prefix(root).ok());
            folders.extend(folder.map(Path::to_owned));
        }
    }
    Ok(folders.into_iter().collect())
}

fn write_failure(name: impl std::fmt::Display, cause: &io::Error) -> Error {
    Error::io(format_args!("write {name}"), cause)
}

/// One file that appears whole, or else stdout, a pipe or a device, which is just written to.
#[derive(Debug)]
pub(crate) struct OutputFile {
    file: File,
    name: String,
    draft: Option<Draft>,
}

impl OutputFile {
    /// Goes round the standard library's buffer, which would look for line ends in every block.
    pub(super) fn stdout() -> Result<Self> {
        let name = "to stdout".to_owned();
        let stdout = io::stdout().as_fd().try_clone_to_owned();
        Ok(Self {
            file: stdout.map_err(|cause| write_failure(&name, &cause))?.into(),
            name,
            draft: None,
        })
    }

    pub(super) fn create(path: &Path, overwrite: Overwrite) -> Result<Self> {
        let name = path.display().to_string();
        let target = Target::resolve(path, Shape::File, overwrite)?;
        let (file, draft) = if target.is_stream() {
            (OpenOptions::new().append(true).open(path), None)
        } else {
            let draft = Draft::new(target)?;
            (File::create_new(draft.path()), Some(draft))
        };
        Ok(Self { file: file.map_err(|cause| write_failure(&name, &cause))?, name, draft })
    }

    /// A file that takes the place of any that is there.
    pub fn replace(path: &Path) -> Result<Self> {
        Self::create(path, Overwrite::Whole)
    }

    /// Fails as [`replace`](Self::replace) would, and leaves no trace.
    pub fn check_replaceable(path: &Path) -> Result<()> {
        let target = Target::resolve(path, Shape::File, Overwrite::Whole)?;
        if target.is_stream() { Ok(()) } else { Draft::new(target).map(drop) }
    }

    pub(super) fn is_staged(&self) -> bool {
        self.draft.is_some()
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        disk::write(&mut self.file, bytes).map_err(|cause| write_failure(&self.name, &cause))
    }

    pub(super) fn draft(&self) -> Option<&Draft> {
        self.draft.as_ref()
    }

    /// What is left to commit.
    pub(super) fn close(self) -> Option<Draft> {
        self.draft
    }

    pub fn commit(self) -> Result<()> {
        self.close().map_or(Ok(()), Draft::commit)
    }
}

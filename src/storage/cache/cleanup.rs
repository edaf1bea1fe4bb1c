//! Removes the entries that are no longer of use, and keeps the cache within its size.
//!
//! Each job lists the entries of its last successful run in a file. What it used before and no list has now is
//! removed at once. All else goes when it is old, or when the room is needed.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::folder::{BLOCK_BYTES, Cache, DRAFT, ENTRY, open};
use super::key::Key;
use crate::storage::locked;

const LIST: &str = "list";
const MAX_AGE: Duration = Duration::from_hours(24 * 40);
/// A draft that nobody has written to for so long is that of a killed run.
const MAX_DRAFT_AGE: Duration = Duration::from_hours(1);

struct OwnFile {
    last_use: SystemTime,
    path: PathBuf,
    bytes: u64,
    is_draft: bool,
}

impl Cache {
    /// `job` stands for the job, if its run has used all the entries that it needs.
    pub fn clean_up(&self, job: Option<Key>) -> io::Result<()> {
        let listed = job.map_or(Ok(()), |job| self.replace_list(job));
        let mut files = self.own_files()?;
        files.sort_unstable_by_key(|file| file.last_use);
        let mut total: u64 = files.iter().map(|file| file.bytes).sum();
        for OwnFile { last_use, path, bytes, is_draft } in files {
            let max_age = if is_draft { MAX_DRAFT_AGE } else { MAX_AGE };
            let is_old = last_use.elapsed().is_ok_and(|age| age > max_age);
            if (is_old || total > self.max_bytes) && fs::remove_file(path).is_ok() {
                total -= bytes;
            }
        }
        listed
    }

    fn replace_list(&self, job: Key) -> io::Result<()> {
        let (path, used) = (self.path(job, LIST), locked(&self.used));
        let before = read_list(&path);
        let mut file = self.temporary_file(job)?;
        file.write_all(&Vec::from_iter(used.iter().flat_map(|key| key.0.to_le_bytes())))?;
        // A rename over a file makes some file systems wait for the disk.
        fs::remove_file(&path).ok();
        file.persist(&path)?;
        let mut unused = &before - &used;
        if !unused.is_empty() {
            for list in
                self.own_files()?.iter().filter(|file| file.path.extension() == Some(LIST.as_ref()))
            {
                unused = &unused - &read_list(&list.path);
            }
        }
        unused.into_iter().for_each(|key| drop(fs::remove_file(self.path(key, ENTRY))));
        Ok(())
    }

    /// The files whose names keyfold has made.
    fn own_files(&self) -> io::Result<Vec<OwnFile>> {
        let own = fs::read_dir(&self.folder)?.flatten().filter_map(|file| {
            let name = file.file_name();
            let (key, extension) = name.to_str()?.split_once('.')?;
            let is_draft = extension.strip_prefix(DRAFT).is_some_and(|rest| rest.starts_with('-'));
            Key::parse(key).filter(|_| is_draft || [ENTRY, LIST].contains(&extension))?;
            let found = file.metadata().ok().filter(fs::Metadata::is_file)?;
            let bytes = found.len().next_multiple_of(BLOCK_BYTES);
            Some(OwnFile { last_use: found.modified().ok()?, path: file.path(), bytes, is_draft })
        });
        Ok(own.collect())
    }
}

/// A list that is missing or damaged only changes when entries are removed.
fn read_list(path: &Path) -> BTreeSet<Key> {
    let mut bytes = Vec::new();
    open(path).and_then(|mut file| file.read_to_end(&mut bytes)).ok();
    bytes.as_chunks().0.iter().map(|&key| Key(u128::from_le_bytes(key))).collect()
}

//! The folder of entries. Runs share it with no lock, as an entry appears by one rename and never changes.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

use rustix::process::geteuid;
use tempfile::TempPath;

use super::entry::Entry;
use super::key::Key;
use crate::storage::locked;

/// What a file takes on a disk at least.
pub(super) const BLOCK_BYTES: u64 = 4096;
pub(super) const ENTRY: &str = "entry";
pub(super) const DRAFT: &str = "draft";

#[derive(Debug)]
pub(crate) struct Cache {
    pub(super) folder: PathBuf,
    pub(super) max_bytes: u64,
    /// The entries that this run has used or made, and their size.
    pub(super) used: Mutex<BTreeSet<Key>>,
    used_bytes: AtomicU64,
    /// How much more may be written. The output and the spills may need the same disk.
    free_bytes: AtomicU64,
}

impl Cache {
    /// Where this user's entries are below `place`. The underscore keeps an input from reading them.
    pub fn folder_in(place: &Path) -> PathBuf {
        place.join(format!("_keyfold-cache-{}", geteuid().as_raw()))
    }

    pub fn open(place: &Path, max_bytes: u64) -> io::Result<Self> {
        let folder = Self::folder_in(place);
        fs::create_dir_all(place).map_err(|cause| match cause.kind() {
            ErrorKind::AlreadyExists => ErrorKind::NotADirectory.into(),
            _ => cause,
        })?;
        let created = DirBuilder::new().mode(0o700).create(&folder);
        created.or_else(|cause| {
            if cause.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(cause) }
        })?;
        // Whoever could write an entry could choose the job's result.
        let found = fs::symlink_metadata(&folder)?;
        if !found.is_dir() || found.uid() != geteuid().as_raw() || found.mode() & 0o022 != 0 {
            return Err(io::Error::other(format!(
                "{} is not a folder that only this user can write to",
                folder.display()
            )));
        }
        let disk = rustix::fs::statvfs(&folder)?;
        let free_bytes = AtomicU64::new(disk.f_bavail.saturating_mul(disk.f_frsize) / 4);
        Ok(Self { folder, max_bytes, used: Mutex::default(), used_bytes: 0.into(), free_bytes })
    }

    pub(super) fn path(&self, key: Key, extension: &str) -> PathBuf {
        self.folder.join(format!("{key}.{extension}"))
    }

    /// The entry, if it is there and whole.
    pub fn get(&self, key: Key) -> Option<Entry> {
        let entry = Entry::verify(open(&self.path(key, ENTRY)).ok()?, key).ok()?;
        // The time of its last use decides when it is removed. A read-only cache is still of use.
        entry.file.set_modified(SystemTime::now()).ok();
        if locked(&self.used).insert(key) {
            self.used_bytes.fetch_add(entry.length.next_multiple_of(BLOCK_BYTES), Relaxed);
        }
        Some(entry)
    }

    pub fn draft(&self, key: Key) -> io::Result<Draft<'_>> {
        let (file, path) = self.temporary_file(key)?.into_parts();
        Ok(Draft { cache: self, key, entry: Entry::new(file, key), path })
    }

    /// Only its owner can read it.
    pub(super) fn temporary_file(&self, key: Key) -> io::Result<tempfile::NamedTempFile> {
        tempfile::Builder::new().prefix(&format!("{key}.{DRAFT}-")).tempfile_in(&self.folder)
    }

    fn take_room(&self, bytes: u64) -> io::Result<()> {
        if self.used_bytes.fetch_add(bytes, Relaxed) + bytes > self.max_bytes {
            let size = bytesize::ByteSize(self.max_bytes);
            return Err(io::Error::other(format!(
                "this job needs more than its size of {size}; raise `cache-size`"
            )));
        }
        let taken = self.free_bytes.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(bytes));
        taken.map(drop).map_err(|_| io::Error::other("its disk is nearly full"))
    }
}

/// Opens a file for reading, but does not follow a link or wait for a pipe.
pub(super) fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}

/// An entry that is being written. Dropping it removes it.
#[derive(Debug)]
pub(crate) struct Draft<'c> {
    cache: &'c Cache,
    key: Key,
    entry: Entry,
    path: TempPath,
}

impl Draft<'_> {
    pub fn append(&mut self, kind: u32, bytes: &[u8]) -> io::Result<()> {
        let blocks = |length: u64| length.next_multiple_of(BLOCK_BYTES);
        let before = self.entry.length;
        self.cache.take_room(blocks(before + Entry::size_of_frame(bytes)) - blocks(before))?;
        self.entry.append(kind, bytes)
    }

    /// The entry, for this run alone.
    pub fn into_private(self) -> Entry {
        self.entry
    }

    pub fn publish(mut self) -> io::Result<Entry> {
        self.entry.end()?;
        self.path.persist(self.cache.path(self.key, ENTRY))?;
        locked(&self.cache.used).insert(self.key);
        Ok(self.entry)
    }
}

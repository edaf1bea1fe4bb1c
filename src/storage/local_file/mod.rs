//! A local input file, read as it was when it was listed.
//!
//! Logs are renamed, truncated and appended to while a job reads them. So a file is identified by its
//! inode rather than its name, and its size and modification time are checked after every read.

#[cfg(test)]
mod tests;

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirEntryExt, FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::process::{Resource, getrlimit};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Code, Error};
use crate::storage::locked;

/// How many bytes at each end of a file are hashed, to distinguish a file that grew from a rewritten one.
const END_BYTES: usize = 512;
const MAX_KEPT_OPEN: u64 = 1024;
/// A write changes a file's modification time first, and its size at most this much later.
const WRITE_TIME: Duration = Duration::from_millis(200);

/// A run may have very many of these, so this omits the name and size, which its `InputFile` has.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct LocalFile {
    /// The path, if it differs from the file's name.
    path: Option<Box<Path>>,
    /// Its device and inode.
    pub id: (u64, u64),
    /// The modification time. It is 0 on another machine, which may have a copy of the file.
    #[serde(skip)]
    modified: i64,
    ends: u64,
    /// The open file, which stays readable even if it is renamed.
    #[serde(skip)]
    handle: Option<Arc<File>>,
}

/// The result of opening a listed file.
pub(crate) enum PinOutcome {
    Taken {
        size: u64,
    },
    /// The name now refers to another file, or to none.
    Missed,
    /// The file's size does not reflect its content, as in `/proc`.
    Stream,
}

/// Where reading stops in a file that has grown since it was found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Growth {
    /// At the size that the file had when it was found.
    Ignore,
    /// At the end of the line that was being written then.
    FinishLine,
}

impl LocalFile {
    /// The file can be read only after [`hold`](Self::hold) has been called.
    pub fn listed(path: &Path, metadata: &Metadata) -> Self {
        let path = path.to_str().is_none().then(|| path.into());
        Self { path, id: id(metadata), modified: 0, ends: 0, handle: None }
    }

    /// A complete file that has no name, and that nothing else can change.
    pub fn unnamed(file: File) -> io::Result<Self> {
        let found = file.metadata()?;
        let (ends, _) = digest_ends(&file, found.len())?;
        Ok(Self {
            path: None,
            id: id(&found),
            modified: modified(&found),
            ends,
            handle: Some(file.into()),
        })
    }

    pub fn path<'f>(&'f self, name: &'f str) -> &'f Path {
        self.path.as_deref().unwrap_or(Path::new(name))
    }

    pub fn set_path(&mut self, path: PathBuf) {
        self.path = Some(path.into());
    }

    /// Records the file's state, and keeps it open if the process can spare the descriptor.
    pub fn hold(&mut self, name: &str) -> io::Result<PinOutcome> {
        let file = match File::open(self.path(name)) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(PinOutcome::Missed),
            opened => opened?,
        };
        let found = file.metadata()?;
        if id(&found) != self.id {
            return Ok(PinOutcome::Missed);
        }
        let size = found.len();
        let (ends, has_its_size) = digest_ends(&file, size)?;
        if !has_its_size && file.metadata()?.len() == size {
            return Ok(PinOutcome::Stream);
        }
        (self.ends, self.modified) = (ends, modified(&found));
        // The lowest free descriptor is allocated first, so its number shows how many are in use.
        let spare = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX) / 4;
        let is_spare = (file.as_raw_fd() as u64) < spare.min(MAX_KEPT_OPEN);
        self.handle = is_spare.then(|| file.into());
        Ok(PinOutcome::Taken { size })
    }

    /// Opens the file. Fails if its first `size` bytes have changed since it was found.
    pub fn open(&self, name: &str, size: u64) -> io::Result<OpenFile> {
        let path = self.path(name);
        let file = match &self.handle {
            Some(handle) => Arc::clone(handle),
            None => {
                self.find(path, size)?.ok_or_else(|| changed(name, "replaced or removed"))?.into()
            }
        };
        let seen = (self.modified != 0).then_some((size, self.modified));
        let (name, path) = (name.to_owned(), path.to_owned());
        let open = OpenFile { file, name, path, size, ends: self.ends, seen: seen.into() };
        open.check().map(|()| open)
    }

    fn find(&self, path: &Path, size: u64) -> io::Result<Option<File>> {
        let at_path = match File::open(path) {
            Ok(file) => Some((file.metadata()?, file)),
            // An executor that does not share the driver's disk is told that the input is missing.
            Err(cause) if cause.kind() == ErrorKind::NotFound && self.modified == 0 => {
                return self.renamed(path).map(Some).ok_or(cause);
            }
            Err(cause) if cause.kind() == ErrorKind::NotFound => None,
            Err(cause) => return Err(cause),
        };
        if let Some((now, file)) = at_path {
            // Copies, and files on some network file systems, do not keep their inodes.
            let is_alike = now.len() == size && [0, modified(&now)].contains(&self.modified);
            if now.ino() == self.id.1 || (is_alike && digest_ends(&file, size)?.0 == self.ends) {
                return Ok(Some(file));
            }
        }
        Ok(self.renamed(path))
    }

    fn renamed(&self, path: &Path) -> Option<File> {
        let folder = Path::new(".").join(path.parent()?);
        let entry = fs::read_dir(folder).ok()?.flatten().find(|it| it.ino() == self.id.1)?;
        let file = entry.file_type().ok()?.is_file().then(|| File::open(entry.path()))?.ok()?;
        (file.metadata().ok()?.ino() == self.id.1).then_some(file)
    }
}

pub(crate) struct OpenFile {
    file: Arc<File>,
    name: String,
    path: PathBuf,
    /// The file's size when it was found.
    pub size: u64,
    ends: u64,
    /// The file's size and modification time at the last check.
    seen: Mutex<Option<(u64, i64)>>,
}

impl OpenFile {
    pub(super) fn file(&self) -> &File {
        &self.file
    }

    pub fn read_at(&self, out: &mut [u8], offset: u64) -> io::Result<usize> {
        let count = self.file.read_at(out, offset)?;
        self.check().map(|()| count)
    }

    pub fn reader(self, range: Range<u64>, growth: Growth) -> FileReader {
        let finishes_line = growth == Growth::FinishLine && range.end > self.size;
        FileReader { offset: range.start, end: range.end.min(self.size), finishes_line, file: self }
    }

    /// Fails if it has changed in any way but by growing.
    fn check(&self) -> io::Result<()> {
        let mut seen = locked(&self.seen);
        let is_rewritten = |now: &Metadata| {
            seen.is_some_and(|(size, at)| now.len() == size && modified(now) != at)
        };
        let mut now = self.file.metadata()?;
        if is_rewritten(&now) {
            std::thread::sleep(WRITE_TIME);
            now = self.file.metadata()?;
        }
        let state = Some((now.len(), modified(&now)));
        let change = if now.nlink() == 0 && self.path.metadata().is_ok_and(|it| id(&it) != id(&now))
        {
            "replaced"
        } else if *seen == state {
            return Ok(());
        } else if now.len() < seen.map_or(self.size, |(size, _)| size) {
            "cut short"
        } else if is_rewritten(&now) || digest_ends(&self.file, self.size)?.0 != self.ends {
            "rewritten"
        } else {
            *seen = state;
            return Ok(());
        };
        Err(changed(&self.name, change))
    }

    /// The end of the line that was incomplete at `size`, or else the current end of the file.
    fn end_of_last_line(&self) -> io::Result<u64> {
        let mut bytes = [0; 4096];
        // In UTF-16 a zero may follow the byte that ends a line.
        let mut offset = self.size.saturating_sub(2);
        let count = self.read_at(&mut bytes, offset)?;
        let before = (self.size - offset) as usize;
        if count <= before || matches!(bytes[..before], [] | [.., b'\n' | b'\r'] | [b'\n', 0]) {
            return Ok(self.size);
        }
        offset = self.size;
        loop {
            let count = self.read_at(&mut bytes, offset)?;
            let Some(at) = memchr::memchr2(b'\n', b'\r', &bytes[..count]) else {
                offset += count as u64;
                if count == 0 {
                    return Ok(offset);
                }
                continue;
            };
            let (end, mut next) = (offset + at as u64 + 1, [1]);
            self.read_at(&mut next, end)?;
            return Ok(end + u64::from(next == [0] && end % 2 == 1));
        }
    }
}

pub(crate) struct FileReader {
    file: OpenFile,
    offset: u64,
    end: u64,
    finishes_line: bool,
}

impl Read for FileReader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.offset >= self.end && std::mem::take(&mut self.finishes_line) {
            self.end = self.file.end_of_last_line()?;
        }
        let wanted = self.end.saturating_sub(self.offset).min(out.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        match self.file.read_at(&mut out[..wanted], self.offset)? {
            0 => Err(changed(&self.file.name, "cut short")),
            count => {
                self.offset += count as u64;
                Ok(count)
            }
        }
    }
}

fn id(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}

/// The modification time in nanoseconds; never 0.
fn modified(metadata: &Metadata) -> i64 {
    metadata.mtime().wrapping_mul(1_000_000_000).wrapping_add(metadata.mtime_nsec()) | 1
}

/// A hash of both ends of the first `size` bytes, and whether the file returned all the expected bytes.
fn digest_ends(file: &File, size: u64) -> io::Result<(u64, bool)> {
    if size == 0 {
        return Ok((0, file.read_at(&mut [0], 0)? == 0));
    }
    let mut buffer = [0; 2 * END_BYTES];
    let ends = &mut buffer[..size.min(2 * END_BYTES as u64) as usize];
    let count = match ends.len() as u64 == size {
        true => file.read_at(ends, 0)?,
        false => {
            let (first, last) = ends.split_at_mut(END_BYTES);
            file.read_at(first, 0)? + file.read_at(last, size - END_BYTES as u64)?
        }
    };
    Ok((xxh3_64(ends), count == ends.len()))
}

#[cold]
fn changed(name: &str, how: &str) -> io::Error {
    let message = format!(
        "the input {name} was {how} while the job was running; run it again when the file is left alone, \
         or only appended to"
    );
    io::Error::other(Error::new(Code::Io, message))
}

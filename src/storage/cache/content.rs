//! Tells input files apart by their content, and reads as few of them as it can for that.

use std::fs::Metadata;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use serde::Serialize;
use xxhash_rust::xxh3::Xxh3;

use super::folder::Cache;
use super::key::Key;
use crate::storage::{Growth, InputFile, InputKind};

/// A file system's clock ticks at least this often, so a later change gets a later time.
const TICK: Duration = Duration::from_secs(2);

/// What a file held when it was looked at.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Content {
    pub digest: Key,
    stamp: Option<Stamp>,
    /// Whether no change could leave the stamp as it is.
    is_proven: bool,
}

/// A local file's metadata. No program can set the time of its last change, as one can that of its modification.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
struct Stamp {
    id: (u64, u64),
    size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    fn of(file: &Metadata) -> Self {
        Self {
            id: (file.dev(), file.ino()),
            size: file.len(),
            modified: (file.mtime(), file.mtime_nsec()),
            changed: (file.ctime(), file.ctime_nsec()),
        }
    }

    fn is_settled(&self) -> bool {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        u64::try_from(self.changed.0)
            .is_ok_and(|changed| Duration::from_secs(changed + 1) + TICK <= now)
    }
}

/// Returns whether to go on reading.
type GoesOn<'g> = &'g dyn Fn() -> bool;

impl Content {
    /// `None` for a stream, and for a file that is growing or cannot be read.
    pub fn of(file: &InputFile, cache: &Cache, goes_on: GoesOn<'_>) -> Option<Self> {
        let member = match &file.kind {
            InputKind::Member(member) => Some(&member.1),
            _ => None,
        };
        let (stamp, keeps_change_times) = match &file.stored().kind {
            InputKind::File(_) => stamp(file).ok()?,
            InputKind::Object(object) => {
                let digest = match object.etag.as_deref().filter(|etag| is_hash(etag)) {
                    Some(etag) => Key::of(&(etag, object.size, member)),
                    None => digest(file, goes_on).ok()?,
                };
                // Every read of an object asks for the version that was listed.
                return Some(Self { digest, stamp: None, is_proven: object.etag.is_some() });
            }
            _ => return None,
        };
        if Some(stamp.size) != file.stored().size {
            return None;
        }
        let is_proven = keeps_change_times && stamp.is_settled();
        let (key, stamp) = (Key::of(&(stamp, member)), Some(stamp));
        if let Some(digest) = is_proven.then(|| recall(cache, key)).flatten() {
            return Some(Self { digest, stamp, is_proven });
        }
        let content = Self { digest: digest(file, goes_on).ok()?, stamp, is_proven };
        if is_proven && content.still_holds(file, goes_on) {
            // Without the note, the next run reads the file again.
            remember(cache, key, content.digest).ok();
        }
        Some(content)
    }

    /// Whether the file has not changed since.
    pub fn still_holds(&self, file: &InputFile, goes_on: GoesOn<'_>) -> bool {
        self.stamp.is_none_or(|before| stamp(file).is_ok_and(|(now, _)| now == before))
            && (self.is_proven || digest(file, goes_on).is_ok_and(|now| now == self.digest))
    }
}

/// Whether an ETag has the form of an MD5, of the object or of its parts. Other stores make theirs from a time.
fn is_hash(etag: &str) -> bool {
    let digits = etag.trim_matches('"').split('-').next().unwrap_or_default();
    digits.len() == 32 && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// Also returns whether the file's system is known to keep true times of change.
fn stamp(file: &InputFile) -> io::Result<(Stamp, bool)> {
    let InputFile { kind: InputKind::File(local), name, size: Some(size) } = file.stored() else {
        return Err(io::ErrorKind::Unsupported.into());
    };
    let open = local.open(name, *size)?;
    Ok((Stamp::of(&open.file().metadata()?), keeps_change_times(open.file())))
}

/// FAT has no such time, and SMB and FUSE may make one up.
#[cfg(target_os = "linux")]
fn keeps_change_times(file: &std::fs::File) -> bool {
    // ext2 to ext4, XFS, Btrfs, ZFS, F2FS, tmpfs, overlayfs and NFS.
    const KNOWN: [u32; 8] = [
        0xEF53,
        0x5846_5342,
        0x9123_683E,
        0x2FC1_2FC1,
        0xF2F5_2010,
        0x0102_1994,
        0x794C_7630,
        0x6969,
    ];
    rustix::fs::fstatfs(file).is_ok_and(|system| KNOWN.contains(&(system.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
fn keeps_change_times(_: &std::fs::File) -> bool {
    false
}

fn digest(file: &InputFile, goes_on: GoesOn<'_>) -> io::Result<Key> {
    let (mut bytes, mut hasher, mut buffer) =
        (file.open(Growth::Ignore)?, Xxh3::new(), vec![0; 128 << 10]);
    while goes_on() {
        match bytes.read(&mut buffer)? {
            0 => return Ok(Key(hasher.digest128())),
            count => hasher.update(&buffer[..count]),
        }
    }
    Err(io::ErrorKind::Interrupted.into())
}

fn recall(cache: &Cache, key: Key) -> Option<Key> {
    let (entry, mut bytes) = (cache.get(key)?, Vec::new());
    entry.read(entry.frames.first()?, &mut bytes).ok()?;
    Some(Key(u128::from_le_bytes(bytes.try_into().ok()?)))
}

fn remember(cache: &Cache, key: Key, digest: Key) -> io::Result<()> {
    let mut draft = cache.draft(key)?;
    draft.append(0, &digest.0.to_le_bytes())?;
    draft.publish().map(drop)
}

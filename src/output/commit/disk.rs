//! The writes, flushes and renames of a commit. Tests make each of them fail in turn.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use rustix::fs::{CWD, RenameFlags};
use rustix::io::Errno;

pub(super) fn write(file: &mut File, bytes: &[u8]) -> io::Result<()> {
    #[cfg(test)]
    faults::step()?;
    file.write_all(bytes)
}

fn flush(path: &Path) -> io::Result<()> {
    #[cfg(test)]
    faults::step()?;
    match File::open(path)?.sync_all() {
        // Some file systems have nothing to flush for a folder, and say so.
        Err(cause) if cause.kind() == ErrorKind::InvalidInput && path.is_dir() => Ok(()),
        outcome => outcome,
    }
}

/// Puts a file, or a folder and all that it holds, on the disk.
pub(super) fn flush_all(root: &Path) -> io::Result<()> {
    let entries = walkdir::WalkDir::new(root).into_iter().collect::<Result<Vec<_>, _>>()?;
    // Each flush waits for the disk, so for many files one flush of the file system is quicker.
    #[cfg(target_os = "linux")]
    if entries.len() > 200 {
        return Ok(rustix::fs::syncfs(File::open(root)?)?);
    }
    entries.iter().try_for_each(|entry| flush(entry.path()))
}

/// Makes the renames in a folder last. They are visible already and cannot be taken back, so a
/// failure here must not fail the run; a crash would at worst bring back the older output.
pub(super) fn flush_names(folder: &Path) {
    let _ = flush(folder);
}

/// What replaces a private file stays private, as it would if it were written in place.
pub(super) fn copy_permissions(old: &Path, new: &Path) -> io::Result<()> {
    match fs::metadata(old) {
        Ok(old) if old.permissions() != fs::metadata(new)?.permissions() => {
            fs::set_permissions(new, old.permissions())
        }
        _ => Ok(()),
    }
}

pub(super) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    #[cfg(test)]
    faults::step()?;
    fs::rename(from, to)
}

/// `renameat2` on Linux, `renameatx_np` on macOS. NFS and some other file systems have neither,
/// which is an error of the kind `Unsupported`.
fn rename_with(from: &Path, to: &Path, flags: RenameFlags) -> io::Result<()> {
    #[cfg(test)]
    faults::step_with_flags()?;
    rustix::fs::renameat_with(CWD, from, CWD, to, flags).map_err(|errno| {
        let lacking = [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP, Errno::OPNOTSUPP];
        if lacking.contains(&errno) { ErrorKind::Unsupported.into() } else { errno.into() }
    })
}

/// Gives each of two paths the other's name, in one step.
pub(super) fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    rename_with(one, other, RenameFlags::EXCHANGE)
}

/// Renames unless `to` exists, and tells whether it did. Of two callers at once, only one can.
pub(super) fn rename_if_absent(from: &Path, to: &Path) -> io::Result<bool> {
    let outcome = match rename_with(from, to, RenameFlags::NOREPLACE) {
        Err(cause) if cause.kind() == ErrorKind::Unsupported => claim_name(from, to),
        outcome => outcome,
    };
    match outcome {
        Err(cause) if is_taken(&cause) => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

pub(super) fn is_taken(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::AlreadyExists | ErrorKind::DirectoryNotEmpty)
}

/// A link never replaces a file, and a plain rename never replaces a folder that holds something.
/// Only a file on a file system without links is left with a look and then a rename.
fn claim_name(from: &Path, to: &Path) -> io::Result<()> {
    if fs::hard_link(from, to).is_ok() {
        return Ok(());
    }
    if fs::symlink_metadata(to).is_ok() {
        return Err(ErrorKind::AlreadyExists.into());
    }
    rename(from, to)
}

#[cfg(test)]
pub(super) mod faults {
    use std::cell::Cell;
    use std::io::{self, ErrorKind};

    thread_local! {
        /// How many steps of this thread succeed before one fails. It is `None` once one has.
        pub static STEPS_LEFT: Cell<Option<usize>> = const { Cell::new(None) };
        /// Whether this thread's file system has only the plain rename.
        pub static PLAIN_RENAMES: Cell<bool> = const { Cell::new(false) };
    }

    pub fn step() -> io::Result<()> {
        let left = STEPS_LEFT.get();
        STEPS_LEFT.set(left.and_then(|left| left.checked_sub(1)));
        if left == Some(0) { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
    }

    pub fn step_with_flags() -> io::Result<()> {
        if PLAIN_RENAMES.get() { Err(ErrorKind::Unsupported.into()) } else { step() }
    }
}

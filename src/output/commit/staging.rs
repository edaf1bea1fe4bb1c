//! The hidden folder in which a run writes, and the removal of those that killed runs left.
//!
//! A run creates and locks `.keyfold-XXXXXXXXXX.lock` before it creates `.keyfold-XXXXXXXXXX`, and
//! removes them in the opposite order. The system frees the lock however the process ends, so a
//! lock that can be taken marks a folder that nobody is using.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::{disk, locked};

const PREFIX: &str = ".keyfold-";
const RANDOM_CHARACTERS: usize = 10;
const LOCK_SUFFIX: &str = ".lock";
/// In a staging folder: an older output between its two renames, and a link to where it belongs.
const ASIDE: &str = "aside";
const HOME: &str = "home";
/// How often a step is tried that another run at the same place can spoil.
const ATTEMPTS: usize = 20;

/// What this process has staged.
static LIVE: Mutex<Vec<Footprint>> = Mutex::new(Vec::new());

/// All that one staging put on the disk.
#[derive(Debug, Clone, Default)]
struct Footprint {
    lock: PathBuf,
    /// The target's missing parents, innermost first.
    parents: Vec<PathBuf>,
}

impl Footprint {
    /// What cannot be removed keeps its lock file, so that a later run tries again.
    fn remove(&self) {
        let folder = self.lock.with_extension("");
        let is_gone = |outcome: io::Result<()>| {
            outcome.err().is_none_or(|cause| cause.kind() == ErrorKind::NotFound)
        };
        if put_back(&folder).is_ok() && is_gone(fs::remove_dir_all(&folder)) {
            let _ = fs::remove_file(&self.lock);
        }
        self.remove_empty_parents();
    }

    fn remove_empty_parents(&self) {
        for parent in &self.parents {
            let _ = fs::remove_dir(parent);
        }
    }
}

#[derive(Debug)]
pub(super) struct Staging {
    folder: PathBuf,
    footprint: Footprint,
    _lock: File,
}

impl Staging {
    /// Creates a hidden folder in `parent`, which is absolute and need not exist.
    pub fn create(parent: &Path) -> io::Result<Self> {
        let mut live = locked(&LIVE);
        // A parent that another staging of this process created is removed by the last to leave.
        let is_ours = |folder: &&Path| {
            !folder.exists() || live.iter().any(|other| other.parents.iter().any(|p| p == folder))
        };
        let parents = parent.ancestors().filter(is_ours).map(Path::to_owned).collect();
        let mut footprint = Footprint { parents, ..Footprint::default() };
        let lock;
        (lock, footprint.lock) =
            retry(|| new_lock(parent)).inspect_err(|_| footprint.remove_empty_parents())?;
        let folder = footprint.lock.with_extension("");
        fs::create_dir(&folder).inspect_err(|_| footprint.remove())?;
        live.push(footprint.clone());
        Ok(Self { folder, footprint, _lock: lock })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Puts the folder `new` in the place of the folder `old`, which goes with the staging.
    pub fn swap(&self, new: &Path, old: &Path) -> io::Result<()> {
        retry(|| match disk::exchange(new, old) {
            Err(cause) if cause.kind() == ErrorKind::Unsupported => {
                self.swap_in_two_steps(new, old)
            }
            Err(cause) if cause.kind() == ErrorKind::NotFound => disk::rename(new, old),
            outcome => outcome,
        })
    }

    /// Between the steps `old` is missing, but never partial. If the run ends there, whoever
    /// removes the staging puts it back.
    fn swap_in_two_steps(&self, new: &Path, old: &Path) -> io::Result<()> {
        let (aside, home) = (self.folder.join(ASIDE), self.folder.join(HOME));
        if aside.exists() {
            fs::remove_dir_all(&aside)?;
        }
        if home.is_symlink() {
            fs::remove_file(&home)?;
        }
        symlink(old, &home)?;
        match disk::rename(old, &aside) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(cause),
            _ => disk::rename(new, old)?,
        }
        // What is aside is rubbish now. Were the link to stay, `put_back` would find its place taken.
        let _ = fs::remove_file(&home);
        Ok(())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        self.footprint.remove();
        locked(&LIVE).retain(|live| live.lock != self.footprint.lock);
    }
}

/// Tries again for as long as the failure is one that another run's rename or removal explains.
fn retry<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    for _ in 1..ATTEMPTS {
        match attempt() {
            Err(cause) if cause.kind() == ErrorKind::NotFound || disk::is_taken(&cause) => {}
            outcome => return outcome,
        }
    }
    attempt()
}

fn new_lock(parent: &Path) -> io::Result<(File, PathBuf)> {
    fs::create_dir_all(parent)?;
    let (file, path) = tempfile::Builder::new()
        .prefix(PREFIX)
        .rand_bytes(RANDOM_CHARACTERS)
        .suffix(LOCK_SUFFIX)
        .make_in(parent, |path| File::create_new(path))?
        .keep()?;
    // On a file system without locks no sweep can take one either, so nothing live is removed.
    let _ = file.lock();
    // A sweep may have taken it first, and then has removed it.
    fs::symlink_metadata(&path)?;
    Ok((file, path))
}

/// Finishes with an older output that a run moved aside and did not replace.
fn put_back(folder: &Path) -> io::Result<()> {
    let aside = folder.join(ASIDE);
    match fs::read_link(folder.join(HOME)) {
        Ok(home) if aside.exists() => disk::rename_if_absent(&aside, &home).map(drop),
        _ => Ok(()),
    }
}

/// Removes from `parent` what this user's killed runs left there.
pub(super) fn sweep(parent: &Path) {
    let is_lock = |name: &str| {
        let random = name.strip_prefix(PREFIX).and_then(|name| name.strip_suffix(LOCK_SUFFIX));
        random.is_some_and(|random| random.len() == RANDOM_CHARACTERS)
    };
    let is_own_file =
        |found: fs::Metadata| found.is_file() && found.uid() == rustix::process::geteuid().as_raw();
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(is_lock)
            && entry.metadata().is_ok_and(is_own_file)
            && let Ok(lock) = OpenOptions::new().write(true).open(entry.path())
            && lock.try_lock().is_ok()
        {
            Footprint { lock: entry.path(), parents: Vec::new() }.remove();
        }
    }
}

/// Removes all that this process has staged, from under the runs that staged it.
pub(in crate::output) fn remove_all_staging() {
    locked(&LIVE).iter().for_each(Footprint::remove);
}

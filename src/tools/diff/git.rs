//! A job and its imports as they were in a commit.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::error::{Code, Error, Result};
use crate::plan::spec::{FileCache, Spec};
use crate::storage::discovery::PathComparison;

/// The job at `path` in `revision`, or `None` if that has no such file. An import from outside the repository
/// is read from the disk.
pub(crate) fn read_at(revision: &str, path: &Path) -> Result<Option<Spec>> {
    let real = PathComparison::Places.resolve(path);
    let commit = Commit::find(revision, real.parent().unwrap_or(Path::new("/")))?;
    let Some(text) = commit.read(&real)? else { return Ok(None) };
    let (mut cache, mut tried) = (FileCache::hiding(commit.root.clone()), BTreeSet::from([real]));
    // Each round finds the imports of those that the round before has read.
    loop {
        let spec = Spec::parse_with(path, &text, cache.clone());
        let known = tried.len();
        for import in spec.cache.requested().filter(|&import| tried.insert(import.clone())) {
            commit.read(import)?.into_iter().for_each(|text| cache.insert(import, text));
        }
        if tried.len() == known {
            return Ok(Some(spec));
        }
    }
}

struct Commit {
    /// The real path of the repository's working tree.
    root: PathBuf,
    id: String,
}

impl Commit {
    fn find(revision: &str, folder: &Path) -> Result<Self> {
        let refuse = |message| Error::new(Code::InvalidOption, message);
        let root = git(folder, ["rev-parse", "--show-toplevel"])?.map_err(|why| {
            refuse(format!("--base needs the job to be in a git repository, but git says: {why}"))
        })?;
        let root =
            PathComparison::Places.resolve(OsStr::from_bytes(root.trim_ascii_end()).as_ref());
        let name = format!("{revision}^{{commit}}");
        let id = git(&root, ["rev-parse", "--verify", "--end-of-options", &name])?.map_err(|_| {
            refuse(format!(
                "git knows no commit `{revision}` in {}; correct --base, or fetch it if the clone is shallow",
                root.display()
            ))
        })?;
        Ok(Self { root, id: String::from_utf8_lossy(id.trim_ascii()).into_owned() })
    }

    /// `path` is a real path. `None` if the commit has no file there.
    fn read(&self, path: &Path) -> Result<Option<String>> {
        let Ok(inside) = path.strip_prefix(&self.root) else { return Ok(None) };
        let mut name = OsString::from(format!("{}:", self.id));
        name.push(inside);
        let failure =
            |why| Error::new(Code::Io, format!("cannot read {} from git: {why}", inside.display()));
        // A file that the commit lists but git cannot give, as in a partial clone, is not a new file.
        let list = ["--literal-pathspecs", "ls-tree", &self.id, "--"].map(OsStr::new);
        let entry =
            git(&self.root, list.into_iter().chain([inside.as_os_str()]))?.map_err(failure)?;
        if !entry.starts_with(b"100") {
            return Ok(None);
        }
        let bytes = git(&self.root, [OsStr::new("cat-file"), OsStr::new("blob"), &name])?
            .map_err(failure)?;
        Ok(Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
    }
}

/// What git prints, or its message if it fails.
fn git(
    folder: &Path,
    args: impl IntoIterator<Item: AsRef<OsStr>>,
) -> Result<Result<Vec<u8>, String>> {
    let ran = Command::new("git").arg("-C").arg(folder).args(args).stdin(Stdio::null()).output();
    let output = ran.map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound => Error::new(
            Code::MissingProgram,
            "--base needs git; install it, or name the old job's file",
        ),
        _ => Error::io("run git", &cause),
    })?;
    let message = || String::from_utf8_lossy(&output.stderr).trim().to_owned();
    Ok(if output.status.success() { Ok(output.stdout) } else { Err(message()) })
}

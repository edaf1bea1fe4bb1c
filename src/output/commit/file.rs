//! An output, rejects file or report that is one stream of bytes.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::AsFd;
use std::path::Path;

use super::bucket::BucketDraft;
use super::local::LocalDraft;
use super::rules::Shape;
use super::target::Target;
use super::{Draft, Outpost, disk, write_failure};
use crate::error::Result;
use crate::output::args::Overwrite;
use crate::remote::Url;

/// One file that appears whole, or else stdout, a pipe or a device, which is just written to.
#[derive(Debug)]
pub(crate) struct OutputFile(Sink);

#[derive(Debug)]
enum Sink {
    Local { file: File, name: String, draft: Option<LocalDraft> },
    Bucket(BucketDraft),
}

impl OutputFile {
    /// Goes round the standard library's buffer, which would look for line ends in every block.
    pub(in crate::output) fn stdout() -> Result<Self> {
        let stdout = io::stdout().as_fd().try_clone_to_owned();
        Self::local(stdout.map(File::from), "to stdout".to_owned(), None)
    }

    pub(in crate::output) fn create(path: &Path, overwrite: Overwrite) -> Result<Self> {
        if let Some(url) = Url::of(path) {
            return Ok(Self(Sink::Bucket(BucketDraft::file(url, overwrite)?)));
        }
        let target = Target::resolve(path, Shape::File, overwrite)?;
        let (file, draft) = if target.is_stream() {
            (OpenOptions::new().append(true).open(path), None)
        } else {
            let draft = LocalDraft::new(target)?;
            (File::create_new(draft.path()), Some(draft))
        };
        Self::local(file, path.display().to_string(), draft)
    }

    fn local(file: io::Result<File>, name: String, draft: Option<LocalDraft>) -> Result<Self> {
        let file = file.map_err(|cause| write_failure(&name, &cause))?;
        Ok(Self(Sink::Local { file, name, draft }))
    }

    /// A file that takes the place of any that is there.
    pub fn replace(path: &Path) -> Result<Self> {
        match Url::of(path) {
            Some(url) => Ok(Self(Sink::Bucket(BucketDraft::side_file(url)?))),
            None => Self::create(path, Overwrite::Whole),
        }
    }

    /// Fails as [`replace`](Self::replace) would, and leaves no trace.
    pub fn check_replaceable(path: &Path) -> Result<()> {
        if let Some(url) = Url::of(path) {
            return BucketDraft::side_file(url).map(drop);
        }
        let target = Target::resolve(path, Shape::File, Overwrite::Whole)?;
        if target.is_stream() { Ok(()) } else { LocalDraft::new(target).map(drop) }
    }

    pub(in crate::output) fn is_staged(&self) -> bool {
        !matches!(self.0, Sink::Local { draft: None, .. })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        match &mut self.0 {
            Sink::Local { file, name, .. } => {
                disk::write(file, bytes).map_err(|cause| write_failure(name, &cause))
            }
            Sink::Bucket(draft) => draft.write(bytes),
        }
    }

    /// Stdout, pipes and devices have none.
    pub(in crate::output) fn outpost(&self) -> Option<Outpost> {
        match &self.0 {
            Sink::Local { draft, .. } => draft.as_ref().map(Outpost::of_local),
            Sink::Bucket(draft) => Some(Outpost::of_bucket(draft)),
        }
    }

    /// What is left to commit.
    pub(in crate::output) fn close(self) -> Option<Draft> {
        match self.0 {
            Sink::Local { draft, .. } => draft.map(Draft::Local),
            Sink::Bucket(draft) => Some(Draft::Bucket(draft)),
        }
    }

    pub fn commit(self) -> Result<()> {
        self.close().map_or(Ok(()), Draft::commit)
    }
}

//! The state that all files of one run share: the S3 client, and the list of what to clean up.

use std::path::Path;
use std::sync::{Arc, Mutex, Weak};

use super::access::{Audience, InputAudience};
use super::disk::Disk;
use super::staging::{LiveStagings, StagingPaths};
use crate::storage::locked;
use crate::storage::s3::S3Client;

/// A file whose partial content is worth publishing if its run is stuck.
pub(crate) trait Salvageable: Send + Sync {
    fn salvage(&self);
}

/// Clones share everything. Two runs share nothing.
#[derive(Debug, Clone, Default)]
pub(crate) struct StorageContext {
    pub s3: S3Client,
    /// Whether a commit skips flushing to disk.
    pub skips_sync: bool,
    shared: Arc<ContextState>,
}

#[derive(Debug, Default)]
struct ContextState {
    staged: LiveStagings,
    salvageable: Mutex<Vec<Weak<dyn Salvageable>>>,
    inputs: Mutex<InputAudience>,
    warnings: Mutex<Vec<String>>,
}

impl StorageContext {
    pub fn new(skips_sync: bool) -> Self {
        Self { skips_sync, ..Self::default() }
    }

    pub(super) fn disk(&self) -> Disk {
        Disk { skips_sync: self.skips_sync }
    }

    pub(super) fn staged(&self) -> &LiveStagings {
        &self.shared.staged
    }

    pub(crate) fn add_salvageable(&self, file: Weak<dyn Salvageable>) {
        locked(&self.shared.salvageable).push(file);
    }

    /// Notes who may read these local files, for the files that will quote them.
    pub fn note_inputs<'p>(&self, files: impl Iterator<Item = &'p Path>) {
        locked(&self.shared.inputs).add(files);
    }

    pub(super) fn input_audience(&self, at: &Path) -> Audience {
        locked(&self.shared.inputs).at(at)
    }

    /// Records a problem that leaves the output complete.
    pub fn warn(&self, warning: String) {
        locked(&self.shared.warnings).push(warning);
    }

    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut locked(&self.shared.warnings))
    }

    /// Tidies up for a process that must exit while its run is stuck: the bad records so far are
    /// published, and all that is staged is removed.
    pub fn abandon(&self) {
        let files = locked(&self.shared.salvageable).clone();
        files.iter().filter_map(Weak::upgrade).for_each(|file| file.salvage());
        locked(self.staged()).iter().for_each(StagingPaths::remove);
        self.s3.discard_open_uploads();
    }
}

//! Lets another thread watch a run and stop it.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use crate::error::{Error, Result};

#[derive(Debug, Default)]
pub(crate) struct Monitor {
    progress: Mutex<Progress>,
    pub(super) cancelled: Arc<OnceLock<Error>>,
}

/// How far the current phase has come.
#[derive(Debug, Clone, Default)]
pub(crate) struct Progress {
    pub phase: String,
    pub done_bytes: u64,
    pub total_bytes: Option<u64>,
}

impl Monitor {
    pub fn progress(&self) -> Progress {
        self.lock().clone()
    }

    /// Makes the run fail with `reason` at its next chunk, unless it is committing already.
    pub fn cancel(&self, reason: Error) {
        self.cancelled.get_or_init(|| reason);
    }

    pub(super) fn check_cancelled(&self) -> Result<()> {
        self.cancelled.get().map_or(Ok(()), |reason| Err(reason.clone()))
    }

    pub(super) fn begin(&self, phase: &str, total_bytes: Option<u64>) {
        *self.lock() = Progress { phase: phase.to_owned(), done_bytes: 0, total_bytes };
    }

    pub(super) fn advance(&self, bytes: u64) {
        self.lock().done_bytes += bytes;
    }

    fn lock(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

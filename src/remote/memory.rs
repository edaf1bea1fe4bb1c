//! The memory for bytes that are on their way to or from a bucket.
//!
//! It is counted for the whole process. Nobody waits for it: a reader that is refused does not read
//! ahead, and a writer waits for its own requests or turns to the disk.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// What a command has that runs no job.
const DEFAULT_BYTES: usize = 16 << 20;
/// Enough for dozens of requests at once in each direction.
const MOST_BYTES: usize = 512 << 20;

pub(super) static READING: Pool = Pool::new();
pub(super) static WRITING: Pool = Pool::new();

/// Gives the transfers their share of a run's `memory`, and tells how much that is.
pub(crate) fn set_aside_memory(memory: usize) -> usize {
    let bytes = (memory / 4).min(MOST_BYTES);
    READING.limit.store(bytes / 2, Relaxed);
    WRITING.limit.store(bytes / 2, Relaxed);
    bytes
}

pub(super) struct Pool {
    limit: AtomicUsize,
    used: AtomicUsize,
}

impl Pool {
    const fn new() -> Self {
        Self { limit: AtomicUsize::new(DEFAULT_BYTES), used: AtomicUsize::new(0) }
    }

    pub fn limit(&self) -> usize {
        self.limit.load(Relaxed)
    }

    pub fn free(&self) -> usize {
        self.limit().saturating_sub(self.used.load(Relaxed))
    }

    /// It is never refused, since every transfer needs one buffer to get on at all.
    pub fn take(&'static self, bytes: usize) -> Share {
        self.used.fetch_add(bytes, Relaxed);
        Share { pool: self, bytes }
    }
}

/// Memory that is in use, until this is dropped.
pub(super) struct Share {
    pool: &'static Pool,
    bytes: usize,
}

impl Drop for Share {
    fn drop(&mut self) {
        self.pool.used.fetch_sub(self.bytes, Relaxed);
    }
}

//! Files on local disks and in S3: locations, input discovery, reading, compression, output commit and
//! the cache.

pub(crate) mod cache;
pub(crate) mod codec;
pub(crate) mod commit;
pub(crate) mod discovery;
pub(crate) mod hive;
mod input_file;
mod local_file;
mod location;
mod parts;
mod replay;
pub(crate) mod s3;
mod zip_entry;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use input_file::{InputFile, InputKind};
pub(crate) use local_file::Growth;
#[cfg(any(feature = "parquet", feature = "xlsx"))]
pub(crate) use local_file::OpenFile;
pub(crate) use location::{Location, PathPattern, WILDCARDS, path_problem};

/// Locks `mutex` even if it is poisoned, so that cleanup continues after a panic in another thread.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

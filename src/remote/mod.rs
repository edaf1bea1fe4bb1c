//! Objects in S3, behind a blocking interface.
//!
//! A [`Store`] is one bucket, and answers each request with a [`Pending`] result. Reading, listing,
//! uploading and locking are built on that. Only `s3` names the client library and its runtime,
//! which start with the first request.

#![cfg_attr(not(feature = "s3"), allow(dead_code))]

#[cfg(test)]
pub(crate) mod fake;
mod listing;
mod lock;
mod memory;
mod pending;
mod reader;
#[cfg(feature = "s3")]
mod s3;
mod spool;
mod store;
#[cfg(test)]
mod tests;
mod upload;
mod uploader;
mod url;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) use listing::Listing;
pub(crate) use lock::Lock;
pub(crate) use memory::set_aside_memory;
#[cfg(feature = "parquet")]
pub(crate) use reader::ObjectReader;
pub(crate) use store::{Cause, Fault, Object};
pub(crate) use upload::{Upload, abort_all_uploads};
pub(crate) use uploader::Uploader;
pub(crate) use url::{Url, hide_credentials};

use self::store::Store;

/// What a build without the feature says, and how to mend it.
pub(crate) const NO_S3: [&str; 2] = [
    "this keyfold was built without `s3://` paths",
    "build it with its default features, or with `--features s3`",
];

/// The buckets that this process has used, each with its connections.
static STORES: Mutex<BTreeMap<String, Arc<dyn Store>>> = Mutex::new(BTreeMap::new());

fn store_of(bucket: &str) -> Result<Arc<dyn Store>, Fault> {
    let mut stores = locked(&STORES);
    if !stores.contains_key(bucket) {
        stores.insert(bucket.to_owned(), connect(bucket)?);
    }
    Ok(Arc::clone(&stores[bucket]))
}

#[cfg(feature = "s3")]
fn connect(bucket: &str) -> Result<Arc<dyn Store>, Fault> {
    Ok(Arc::new(s3::Bucket::connect(bucket)?))
}

#[cfg(not(feature = "s3"))]
fn connect(_: &str) -> Result<Arc<dyn Store>, Fault> {
    Err(Fault::other(NO_S3.join("; ")))
}

/// The `AWS_*` variables of this process, which are all the settings that there are.
pub(crate) fn variables() -> BTreeMap<String, String> {
    let texts = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    texts.filter(|(name, value)| name.starts_with("AWS_") && !value.is_empty()).collect()
}

/// Cleaning up goes on after a panic in another thread.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

//! The requests that a bucket answers, and how they fail.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::pending::{Pending, wait_for_all};
use super::reader::Prefetched;
use super::{Url, store_of};
use crate::error::{Code, Error, Result};

/// One bucket. A request starts at once, and has been retried before it fails.
pub(super) trait Store: Send + Sync {
    fn head(&self, key: &str) -> Pending<Entry>;

    /// One page of the objects whose keys start with `prefix`.
    fn list(&self, prefix: &str, page: Option<String>) -> Pending<Page>;

    fn get(&self, key: &str) -> Pending<Vec<u8>>;

    /// Fails as [`Cause::Changed`] unless the object is still the one that was found.
    fn get_range(&self, object: &Object, range: Range<u64>) -> Pending<Vec<u8>>;

    fn put(&self, key: &str, bytes: Vec<u8>) -> Pending<()>;

    /// Tells whether it made the object. Of two callers at once, only one does.
    fn put_if_absent(&self, key: &str, bytes: Vec<u8>) -> Pending<bool>;

    fn delete(&self, keys: Vec<String>) -> Pending<()>;

    /// Gives the id of a new multipart upload.
    fn start_upload(&self, key: &str) -> Pending<String>;

    /// Gives the receipt for the piece `index`, from 0.
    fn put_piece(&self, key: &str, id: &str, index: usize, bytes: Vec<u8>) -> Pending<String>;

    fn complete_upload(&self, key: &str, id: &str, receipts: Vec<String>) -> Pending<()>;

    fn abort_upload(&self, key: &str, id: &str) -> Pending<()>;
}

#[derive(Debug)]
pub(super) struct Entry {
    pub key: String,
    pub size: u64,
    pub etag: Option<String>,
}

#[derive(Debug)]
pub(super) struct Page {
    /// A folder's marker, whose key ends in `/`, is among them without that `/`.
    pub entries: Vec<Entry>,
    pub next: Option<String>,
}

/// An object as it was when it was found.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Object {
    pub url: Url,
    pub size: u64,
    pub(super) etag: Option<String>,
    #[serde(skip)]
    pub(super) prefetched: Prefetched,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    NoObject,
    NoBucket,
    Denied,
    Changed,
    Other,
}

/// A request that failed for good.
#[derive(Debug, Clone)]
pub(crate) struct Fault {
    pub cause: Cause,
    /// With its advice. It holds no secret.
    pub(super) problem: String,
}

impl Fault {
    pub(super) fn new(cause: Cause, problem: impl Into<String>) -> Self {
        Self { cause, problem: problem.into() }
    }

    pub(super) fn other(problem: impl Into<String>) -> Self {
        Self::new(Cause::Other, problem)
    }

    pub(super) fn changed() -> Self {
        let problem = "it was replaced or removed while it was being read; run the job again \
                       once nothing writes to it";
        Self::new(Cause::Changed, problem)
    }

    pub fn is_absence(&self) -> bool {
        matches!(self.cause, Cause::NoObject | Cause::NoBucket)
    }

    /// The job's error, which came of trying to `verb` the `url`.
    pub fn error(&self, verb: &str, url: &Url) -> Error {
        let code = if self.cause == Cause::Denied { Code::PermissionDenied } else { Code::Io };
        Error::new(code, format!("cannot {verb} {url}: {}", self.problem))
    }
}

impl Url {
    /// Sends a request for this key to its bucket.
    pub(super) fn ask<T>(&self, send: impl FnOnce(&dyn Store, &str) -> Pending<T>) -> Pending<T> {
        match store_of(&self.bucket) {
            Ok(store) => send(&*store, &self.key),
            Err(fault) => Pending::ready(Err(fault)),
        }
    }

    pub(super) fn object(&self, Entry { key, size, etag }: Entry) -> Object {
        Object { url: self.with_key(key), size, etag, prefetched: Prefetched::default() }
    }

    /// The object that has exactly this key.
    pub fn find(&self) -> Result<Option<Object>, Fault> {
        if self.key.is_empty() {
            return Ok(None);
        }
        let entry = if_present(self.ask(|store, key| store.head(key)).wait())?;
        Ok(entry.map(|entry| self.object(entry)))
    }

    pub fn put(&self, bytes: Vec<u8>) -> Result<()> {
        let put = self.ask(|store, key| store.put(key, bytes));
        put.wait().map_err(|fault| fault.error("write", self))
    }

    /// Removes these objects of a folder.
    pub fn remove(&self, names: &[&str]) -> Result<()> {
        const MOST_IN_A_REQUEST: usize = 1000;
        let requests = names.chunks(MOST_IN_A_REQUEST).map(|names| {
            let keys = names.iter().map(|name| self.join(name).key).collect();
            self.ask(|store, _| store.delete(keys))
        });
        wait_for_all(requests, |_, outcome| outcome)
            .map_err(|fault| fault.error("remove objects from", self))
    }
}

/// Takes a missing object or bucket for an answer.
pub(super) fn if_present<T>(outcome: Result<T, Fault>) -> Result<Option<T>, Fault> {
    match outcome {
        Err(fault) if fault.is_absence() => Ok(None),
        outcome => outcome.map(Some),
    }
}

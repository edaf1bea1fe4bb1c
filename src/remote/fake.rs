//! A bucket in memory that keeps S3's rules, tells what was done to it, and fails on request.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use super::pending::Pending;
use super::store::{Entry, Page, Store};
use super::{Cause, Fault, Object, STORES, Url, locked};

const PAGE_ENTRIES: usize = 3;
const LEAST_PIECE_BYTES: usize = 5 << 20;

#[derive(Default)]
pub(crate) struct Fake(Mutex<State>);

#[derive(Default)]
pub(crate) struct State {
    pub objects: BTreeMap<String, Vec<u8>>,
    pub uploads: BTreeMap<String, Vec<Vec<u8>>>,
    /// What changed an object, such as `delete out/_SUCCESS`.
    pub changes: Vec<String>,
    /// How many requests succeed before one fails. It is `None` once one has. Aborts never fail.
    pub requests_left: Option<usize>,
    started: usize,
}

impl Fake {
    /// A new bucket, and its root.
    pub fn bucket() -> (Arc<Self>, Url) {
        static BUCKETS: AtomicUsize = AtomicUsize::new(0);
        let (fake, bucket) = (Arc::<Self>::default(), BUCKETS.fetch_add(1, Relaxed));
        let url = Url { bucket: format!("fake-{bucket}"), key: String::new() };
        locked(&STORES).insert(url.bucket.clone(), fake.clone());
        (fake, url)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.0)
    }

    pub fn set(&self, key: &str, bytes: impl Into<Vec<u8>>) {
        self.state().objects.insert(key.to_owned(), bytes.into());
    }

    fn answer<T>(&self, act: impl FnOnce(&mut State) -> Result<T, Fault>) -> Pending<T> {
        let mut state = self.state();
        let left = state.requests_left;
        state.requests_left = left.and_then(|left| left.checked_sub(1));
        Pending::ready(if left == Some(0) {
            Err(Fault::other("it fails"))
        } else {
            act(&mut state)
        })
    }
}

impl State {
    fn bytes(&self, key: &str) -> Result<&Vec<u8>, Fault> {
        self.objects.get(key).ok_or_else(|| Fault::new(Cause::NoObject, "it is missing"))
    }

    fn entry(&self, key: &str) -> Result<Entry, Fault> {
        let bytes = self.bytes(key)?;
        // Both ends tell the tests' versions apart, and are quick to look at.
        let etag = Some(format!("{:?}", (bytes.first(), bytes.last(), bytes.len())));
        Ok(Entry { key: key.trim_end_matches('/').to_owned(), size: bytes.len() as u64, etag })
    }

    fn write(&mut self, verb: &str, key: &str, bytes: Vec<u8>) {
        self.changes.push(format!("{verb} {key}"));
        self.objects.insert(key.to_owned(), bytes);
    }
}

impl Store for Fake {
    fn head(&self, key: &str) -> Pending<Entry> {
        self.answer(|state| state.entry(key))
    }

    fn list(&self, prefix: &str, page: Option<String>) -> Pending<Page> {
        self.answer(|state| {
            let keys = state.objects.range(page.unwrap_or_default()..).map(|(key, _)| key);
            let mut keys = keys.filter(|key| key.starts_with(prefix));
            let entries = keys.by_ref().take(PAGE_ENTRIES).map(|key| state.entry(key));
            Ok(Page { entries: entries.collect::<Result<_, _>>()?, next: keys.next().cloned() })
        })
    }

    fn get(&self, key: &str) -> Pending<Vec<u8>> {
        self.answer(|state| state.bytes(key).cloned())
    }

    fn get_range(&self, object: &Object, range: Range<u64>) -> Pending<Vec<u8>> {
        self.answer(|state| {
            if state.entry(&object.url.key)?.etag != object.etag {
                return Err(Fault::changed());
            }
            Ok(state.objects[&object.url.key][range.start as usize..range.end as usize].to_vec())
        })
    }

    fn put(&self, key: &str, bytes: Vec<u8>) -> Pending<()> {
        self.answer(|state| {
            state.write("put", key, bytes);
            Ok(())
        })
    }

    fn put_if_absent(&self, key: &str, bytes: Vec<u8>) -> Pending<bool> {
        self.answer(|state| {
            let is_absent = !state.objects.contains_key(key);
            if is_absent {
                state.write("create", key, bytes);
            }
            Ok(is_absent)
        })
    }

    fn delete(&self, keys: Vec<String>) -> Pending<()> {
        self.answer(|state| {
            for key in keys {
                state.objects.remove(&key);
                state.changes.push(format!("delete {key}"));
            }
            Ok(())
        })
    }

    fn start_upload(&self, _: &str) -> Pending<String> {
        self.answer(|state| {
            state.started += 1;
            state.uploads.insert(state.started.to_string(), Vec::new());
            Ok(state.started.to_string())
        })
    }

    fn put_piece(&self, _: &str, id: &str, index: usize, bytes: Vec<u8>) -> Pending<String> {
        self.answer(|state| {
            state.uploads.get_mut(id).unwrap().insert(index, bytes);
            Ok(index.to_string())
        })
    }

    fn complete_upload(&self, key: &str, id: &str, receipts: Vec<String>) -> Pending<()> {
        self.answer(|state| {
            let pieces = state.uploads.remove(id).unwrap();
            assert!(receipts.into_iter().eq((0..pieces.len()).map(|index| index.to_string())));
            let (_, all_but_last) = pieces.split_last().unwrap();
            assert!(all_but_last.iter().all(|piece| piece.len() >= LEAST_PIECE_BYTES));
            state.write("complete", key, pieces.concat());
            Ok(())
        })
    }

    fn abort_upload(&self, _: &str, id: &str) -> Pending<()> {
        self.state().uploads.remove(id);
        Pending::ready(Ok(()))
    }
}

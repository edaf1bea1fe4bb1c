//! Multipart uploads, which nobody sees until they are completed.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::pending::{Pending, REQUESTS_AT_ONCE, wait_for_all};
use super::store::if_present;
use super::{Url, locked};
use crate::error::Result;

/// A run that is failing does not wait long for a store that may be the reason.
const ABORT_PATIENCE: Duration = Duration::from_secs(3);
/// After an abort that failed, so long no others are tried in that bucket.
const ABORT_PAUSE: Duration = Duration::from_secs(10);

/// The uploads that this process has to complete or abort.
static OPEN: Mutex<BTreeSet<Handle>> = Mutex::new(BTreeSet::new());
static FAILED_ABORT: Mutex<Option<(String, Instant)>> = Mutex::new(None);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Handle {
    url: Url,
    id: String,
}

/// Dropping it aborts it. Serialising it hands that duty to the process that deserialises it.
#[derive(Debug)]
pub(crate) struct Upload {
    handle: Handle,
    /// One for each piece that has arrived, in order.
    pub(super) receipts: Vec<String>,
}

impl Upload {
    fn own(handle: Handle, receipts: Vec<String>) -> Self {
        locked(&OPEN).insert(handle.clone());
        Self { handle, receipts }
    }

    /// Starts one for each of `urls`, at the end of `uploads`.
    pub(super) fn start_all(urls: &[&Url], uploads: &mut Vec<Self>) -> Result<()> {
        let requests = urls.iter().map(|url| url.ask(|store, key| store.start_upload(key)));
        wait_for_all(requests, |number, id| {
            let url = urls[number].clone();
            let id = id.map_err(|fault| fault.error("write", &url))?;
            uploads.push(Self::own(Handle { url, id }, Vec::new()));
            Ok(())
        })
    }

    pub fn url(&self) -> &Url {
        &self.handle.url
    }

    pub(super) fn put_piece(&self, index: usize, bytes: Vec<u8>) -> Pending<String> {
        self.url().ask(|store, key| store.put_piece(key, &self.handle.id, index, bytes))
    }

    /// Makes each of them the object at its key, whatever was there.
    pub fn complete_all(uploads: &[Self]) -> Result<()> {
        let requests = uploads.iter().map(|Self { handle: Handle { url, id }, receipts }| {
            url.ask(|store, key| store.complete_upload(key, id, receipts.clone()))
        });
        wait_for_all(requests, |number, outcome| {
            let handle = &uploads[number].handle;
            outcome.map_err(|fault| fault.error("write", &handle.url))?;
            locked(&OPEN).remove(handle);
            Ok(())
        })
    }

    /// Quicker than dropping them one by one.
    pub(super) fn abort_all(uploads: &[Self]) {
        abort(uploads.iter().map(|upload| &upload.handle));
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        abort([&self.handle].into_iter());
    }
}

impl Serialize for Upload {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        locked(&OPEN).remove(&self.handle);
        (&self.handle, &self.receipts).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Upload {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Deserialize::deserialize(deserializer).map(|(handle, receipts)| Self::own(handle, receipts))
    }
}

/// Aborts all the uploads of this process, from under the runs that started them.
pub(crate) fn abort_all_uploads() {
    let open = locked(&OPEN).clone();
    abort(open.iter());
}

/// An upload that cannot be aborted is left to the bucket's lifecycle rule.
fn abort<'h>(handles: impl Iterator<Item = &'h Handle>) {
    let open: Vec<_> = handles.filter(|handle| locked(&OPEN).contains(handle)).collect();
    let is_worth_trying = |handle: &&&Handle| {
        let failed = locked(&FAILED_ABORT).clone();
        failed.is_none_or(|(bucket, at)| bucket != handle.url.bucket || at.elapsed() > ABORT_PAUSE)
    };
    for handles in open.chunks(REQUESTS_AT_ONCE) {
        let send = |&handle: &&'h Handle| {
            (handle, handle.url.ask(|store, key| store.abort_upload(key, &handle.id)))
        };
        let requests: Vec<_> = handles.iter().filter(is_worth_trying).map(send).collect();
        for (handle, request) in requests {
            if is_worth_trying(&&handle)
                && if_present(request.wait_at_most(ABORT_PATIENCE)).is_err()
            {
                *locked(&FAILED_ABORT) = Some((handle.url.bucket.clone(), Instant::now()));
            }
        }
        // Until here another thread, which is about to end the process, would abort them too.
        handles.iter().for_each(|handle| _ = locked(&OPEN).remove(handle));
    }
}

//! The store of a real bucket: `object_store` on a runtime of its own.

mod failure;
mod settings;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::aws::AmazonS3;
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode};
use tokio::runtime::{Builder, Runtime};

use self::settings::{Pace, Settings};
use super::pending::Pending;
use super::store::{Entry, Page, Store};
use super::{Fault, Object};

/// They only move, sign and encrypt bytes.
const MOST_THREADS: usize = 8;

type Answer<T> = object_store::Result<T>;

pub(super) struct Bucket {
    name: String,
    settings: Arc<Settings>,
    runtime: &'static Runtime,
    /// One for each [`Pace`], made when it is first needed.
    clients: [OnceLock<Result<AmazonS3, Fault>>; 2],
}

fn runtime() -> Result<&'static Runtime, Fault> {
    static RUNTIME: OnceLock<Result<Runtime, Fault>> = OnceLock::new();
    let start = || {
        // It fails only if a program that embeds keyfold has chosen a provider already.
        #[allow(deprecated, reason = "the post-quantum provider is a far heavier C build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(threads.min(MOST_THREADS)).thread_name("s3").enable_all();
        builder.build().map_err(|cause| Fault::other(format!("no thread can be started: {cause}")))
    };
    RUNTIME.get_or_init(start).as_ref().map_err(Fault::clone)
}

impl Bucket {
    pub fn connect(name: &str) -> Result<Self, Fault> {
        let settings = Arc::new(Settings::new(super::variables())?);
        let (name, clients) = (name.to_owned(), Default::default());
        Ok(Self { name, settings, runtime: runtime()?, clients })
    }

    /// Runs the future that `request` makes of a client and of the path of `key`.
    fn send<T, F>(
        &self,
        pace: Pace,
        key: &str,
        request: impl FnOnce(AmazonS3, Path) -> F,
    ) -> Pending<T>
    where
        T: Send + 'static,
        F: Future<Output = Answer<T>> + Send + 'static,
    {
        let settings = Arc::clone(&self.settings);
        let client = self.clients[pace as usize].get_or_init(|| settings.client(&self.name, pace));
        // `Path::from` would escape the `%` of a Hive folder a second time.
        let path = Path::parse(key).map_err(|cause| failure::explain(&cause.into(), &settings));
        let request = match client.clone().and_then(|client| Ok(request(client, path?))) {
            Ok(request) => request,
            Err(fault) => return Pending::ready(Err(fault)),
        };
        Pending::new(|answer| {
            let task = self.runtime.spawn(async move {
                let outcome = request.await.map_err(|cause| failure::explain(&cause, &settings));
                // Nobody may be waiting any more.
                let _ = answer.send(outcome);
            });
            move || task.abort()
        })
    }
}

fn entry(meta: ObjectMeta) -> Entry {
    Entry { key: meta.location.into(), size: meta.size, etag: meta.e_tag }
}

/// Not every store heeds `If-Match`, and not every listing quotes its tags.
fn is_same(size: u64, etag: Option<String>, meta: &ObjectMeta) -> bool {
    let tags = etag.zip(meta.e_tag.as_ref());
    size == meta.size
        && tags.is_none_or(|(old, new)| old.trim_matches('"') == new.trim_matches('"'))
}

impl Store for Bucket {
    fn head(&self, key: &str) -> Pending<Entry> {
        self.send(Pace::Prompt, key, |s3, path| async move { s3.head(&path).await.map(entry) })
    }

    fn list(&self, prefix: &str, page_token: Option<String>) -> Pending<Page> {
        let prefix = (!prefix.is_empty()).then(|| prefix.to_owned());
        self.send(Pace::Prompt, "", |s3, _| async move {
            let options = PaginatedListOptions { page_token, ..Default::default() };
            let page = s3.list_paginated(prefix.as_deref(), options).await?;
            let entries = page.result.objects.into_iter().map(entry).collect();
            Ok(Page { entries, next: page.page_token.filter(|token| !token.is_empty()) })
        })
    }

    fn get(&self, key: &str) -> Pending<Vec<u8>> {
        self.send(Pace::Prompt, key, |s3, path| async move {
            Ok(s3.get(&path).await?.bytes().await?.into())
        })
    }

    fn get_range(&self, object: &Object, range: Range<u64>) -> Pending<Vec<u8>> {
        let mut bytes = Vec::with_capacity((range.end - range.start) as usize);
        let if_match = object.etag.clone();
        let options = GetOptions { if_match, range: Some(range.into()), ..Default::default() };
        let (size, etag) = (object.size, object.etag.clone());
        self.send(Pace::Prompt, &object.url.key, |s3, path| async move {
            let answer = s3.get_opts(&path, options).await?;
            if !is_same(size, etag, &answer.meta) {
                let (path, source) = (path.into(), "another version".into());
                return Err(object_store::Error::Precondition { path, source });
            }
            let mut body = answer.into_stream();
            while let Some(more) = body.try_next().await? {
                bytes.extend_from_slice(&more);
            }
            Ok(bytes)
        })
    }

    fn put(&self, key: &str, bytes: Vec<u8>) -> Pending<()> {
        self.send(
            Pace::Slow,
            key,
            |s3, path| async move { s3.put(&path, bytes.into()).await.map(drop) },
        )
    }

    fn put_if_absent(&self, key: &str, bytes: Vec<u8>) -> Pending<bool> {
        self.send(Pace::Slow, key, |s3, path| async move {
            match s3.put_opts(&path, bytes.into(), PutMode::Create.into()).await {
                Err(object_store::Error::AlreadyExists { .. }) => Ok(false),
                outcome => outcome.map(|_| true),
            }
        })
    }

    fn delete(&self, keys: Vec<String>) -> Pending<()> {
        self.send(Pace::Slow, "", |s3, _| async move {
            let paths = stream::iter(keys).map(|key| Ok(Path::parse(key)?));
            s3.delete_stream(paths.boxed()).try_collect::<Vec<_>>().await.map(drop)
        })
    }

    fn start_upload(&self, key: &str) -> Pending<String> {
        self.send(Pace::Prompt, key, |s3, path| async move { s3.create_multipart(&path).await })
    }

    fn put_piece(&self, key: &str, id: &str, index: usize, bytes: Vec<u8>) -> Pending<String> {
        let id = id.to_owned();
        self.send(Pace::Slow, key, |s3, path| async move {
            Ok(s3.put_part(&path, &id, index, bytes.into()).await?.content_id)
        })
    }

    fn complete_upload(&self, key: &str, id: &str, receipts: Vec<String>) -> Pending<()> {
        let id = id.to_owned();
        let pieces = receipts.into_iter().map(|content_id| PartId { content_id }).collect();
        self.send(Pace::Slow, key, |s3, path| async move {
            s3.complete_multipart(&path, &id, pieces).await.map(drop)
        })
    }

    fn abort_upload(&self, key: &str, id: &str) -> Pending<()> {
        let id = id.to_owned();
        self.send(Pace::Prompt, key, |s3, path| async move { s3.abort_multipart(&path, &id).await })
    }
}

//! An object that only one run can make, by a conditional put.
//!
//! Its holder keeps rewriting it. So a run that finds it waits for as long as it changes, and can
//! soon tell a lock that a killed run left, without comparing clocks.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use super::Url;
use super::store::if_present;
use crate::error::{Code, Error, Result};

/// How long a lock may stay unchanged before it counts as left behind.
const PATIENCE: Duration = Duration::from_millis(if cfg!(test) { 500 } else { 10_000 });
const RENEWAL: Duration = PATIENCE.checked_div(5).unwrap();
const POLL: Duration = PATIENCE.checked_div(40).unwrap();

#[derive(Debug)]
pub(crate) struct Lock {
    url: Url,
    /// The start of its text, which no other run's has.
    owner: String,
}

impl Lock {
    pub fn at(url: Url) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let owner = format!(
            "keyfold on {}, process {}, run {}-{}\n",
            rustix::system::uname().nodename().to_string_lossy(),
            std::process::id(),
            now.as_nanos(),
            SERIAL.fetch_add(1, Relaxed),
        );
        Self { url, owner }
    }

    /// Waits until no run holds it.
    pub fn wait_until_free(&self) -> Result<()> {
        self.wait_until(|| Ok(self.text()?.map_or(Ok(()), Err)))
    }

    /// Does `work` while no other run holds it.
    pub fn hold(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.wait_until(|| self.try_take())?;
        let outcome = thread::scope(|scope| {
            let (_working, done) = mpsc::channel::<()>();
            let renew = move || {
                let is_due = |_: &u64| done.recv_timeout(RENEWAL) == Err(RecvTimeoutError::Timeout);
                for renewal in (1..).take_while(is_due) {
                    // At worst, a run that is waiting gives up.
                    let _ = self.url.put(format!("{}renewal {renewal}\n", self.owner).into());
                }
            };
            let renewing = thread::Builder::new().spawn_scoped(scope, renew);
            renewing.map_err(|cause| Error::io("start a thread", &cause)).and_then(|_| work())
        });
        // The work is done, or has failed for a better reason. If the lock stays, the next run says so.
        let _ = self.url.ask(|store, key| store.delete(vec![key.to_owned()])).wait();
        outcome
    }

    /// The inner error is the text of another run's lock.
    fn try_take(&self) -> Result<Result<(), Vec<u8>>> {
        let put = self.url.ask(|store, key| store.put_if_absent(key, self.owner.clone().into()));
        if put.wait().map_err(|fault| fault.error("make the lock", &self.url))? {
            return Ok(Ok(()));
        }
        // A put that was retried may have met its own first attempt.
        let text = self.text()?.unwrap_or_default();
        Ok(if text == self.owner.as_bytes() { Ok(()) } else { Err(text) })
    }

    fn text(&self) -> Result<Option<Vec<u8>>> {
        let text = if_present(self.url.ask(|store, key| store.get(key)).wait());
        text.map_err(|fault| fault.error("read the lock", &self.url))
    }

    fn wait_until(&self, attempt: impl Fn() -> Result<Result<(), Vec<u8>>>) -> Result<()> {
        let (mut seen, mut since) = (None, Instant::now());
        while let Err(text) = attempt()? {
            if seen.as_ref() != Some(&text) {
                (seen, since) = (Some(text), Instant::now());
            } else if since.elapsed() > PATIENCE {
                let message = format!(
                    "the lock {} stays, which a run that was killed in its commit leaves; if no \
                     run is writing there, remove that object",
                    self.url
                );
                return Err(Error::new(Code::OutputExists, message));
            }
            thread::sleep(POLL);
        }
        Ok(())
    }
}

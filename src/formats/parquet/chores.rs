//! Work that one thread sets aside, and that any other may do before its result is needed.

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, Weak};

type Work<T> = LazyLock<T, Box<dyn FnOnce() -> T + Send>>;

/// Dereferencing it gives the result. That does the work, or waits for the thread that is at it.
pub(super) type Chore<T> = Arc<Work<T>>;

#[derive(Debug)]
pub(super) struct Chores<T>(Mutex<VecDeque<Weak<Work<T>>>>);

impl<T> Chores<T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn add(&self, work: impl FnOnce() -> T + Send + 'static) -> Chore<T> {
        let chore: Chore<T> = Arc::new(LazyLock::new(Box::new(work)));
        self.waiting().push_back(Arc::downgrade(&chore));
        chore
    }

    /// Does those that no other thread has taken, the oldest first.
    pub fn help(&self) {
        let next = || self.waiting().pop_front();
        for chore in std::iter::from_fn(next).filter_map(|chore| chore.upgrade()) {
            LazyLock::force(&chore);
        }
    }

    fn waiting(&self) -> MutexGuard<'_, VecDeque<Weak<Work<T>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

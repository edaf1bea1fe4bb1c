//! Puts the outputs of all tasks in input order, and keeps workers from running too far ahead.
//!
//! The sequencer has no thread of its own: the worker that delivers the next output in order consumes it,
//! along with any outputs that were queued behind it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::engine::worker::TaskOutput;
use crate::error::{Code, Error, Result};

/// A task's place in input order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TaskId {
    /// The input file. A shuffle is one stream.
    pub stream: usize,
    pub task: u64,
}

/// Whether a task output is the last of its task, or of its stream.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ends {
    Nothing,
    Task,
    Stream,
}

pub(crate) type Consumer<'c> = &'c mut (dyn FnMut(TaskOutput) -> Result<()> + Send);

pub(crate) struct Sequencer<'c> {
    state: Mutex<SequencerState<'c>>,
    changed: Condvar,
    /// The limit on queued bytes. It applies to the current stream, and separately to all later ones
    /// together.
    max_bytes: usize,
    /// Whether other sequencers work at the same time, so that it has no turn to give.
    pub is_one_of_many: bool,
}

struct SequencerState<'c> {
    next: TaskId,
    waiting: BTreeMap<TaskId, VecDeque<(TaskOutput, usize, Ends)>>,
    bytes_by_stream: BTreeMap<usize, usize>,
    bytes: usize,
    /// `None` while a worker is using it.
    consumer: Option<Consumer<'c>>,
    failure: Option<Error>,
}

impl SequencerState<'_> {
    fn bytes_in_turn(&self) -> usize {
        self.bytes_by_stream.get(&self.next.stream).copied().unwrap_or(0)
    }

    fn pop(&mut self) -> Option<TaskOutput> {
        let TaskId { stream, task } = self.next;
        let (task_output, bytes, ends) = self.waiting.get_mut(&self.next)?.pop_front()?;
        self.bytes -= bytes;
        *self.bytes_by_stream.entry(stream).or_default() -= bytes;
        if ends != Ends::Nothing {
            self.waiting.remove(&self.next);
            self.next.task = task + 1;
        }
        if ends == Ends::Stream {
            self.bytes_by_stream.remove(&stream);
            self.next = TaskId { stream: stream + 1, task: 0 };
        }
        Some(task_output)
    }
}

impl<'c> Sequencer<'c> {
    pub fn new(consumer: Consumer<'c>, max_bytes: usize) -> Self {
        let (next, waiting, bytes_by_stream) = Default::default();
        let state = SequencerState {
            next,
            waiting,
            bytes_by_stream,
            bytes: 0,
            consumer: Some(consumer),
            failure: None,
        };
        Self { state: Mutex::new(state), changed: Condvar::new(), max_bytes, is_one_of_many: false }
    }

    /// Accepts a task output. Returns an error if the pass has failed.
    pub fn deliver(&self, ticket: TaskId, task_output: TaskOutput, ends: Ends) -> Result<()> {
        let bytes = task_output.bytes();
        let mut state = self.lock();
        state.waiting.entry(ticket).or_default().push_back((task_output, bytes, ends));
        state.bytes += bytes;
        *state.bytes_by_stream.entry(ticket.stream).or_default() += bytes;
        if let Some(consume) = state.consumer.take() {
            while state.failure.is_none()
                && let Some(task_output) = state.pop()
            {
                drop(state);
                self.changed.notify_all();
                let consumed = consume(task_output);
                state = self.lock();
                state.failure = state.failure.take().or(consumed.err());
            }
            state.consumer = Some(consume);
            self.changed.notify_all();
        }
        state.failure.clone().map_or(Ok(()), Err)
    }

    /// Whether a task may start in a stream later than the current one.
    pub fn may_run_ahead(&self) -> bool {
        let state = self.lock();
        state.bytes - state.bytes_in_turn() <= self.max_bytes / 2
    }

    /// Waits until the task at `ticket` may deliver more. The task that is next in order waits only for
    /// the consumer, so the pass always makes progress.
    pub fn wait_for_room(&self, ticket: TaskId) -> Result<()> {
        let is_crowded = |state: &mut SequencerState<'_>| match ticket.stream > state.next.stream {
            _ if state.failure.is_some() => false,
            true => state.bytes - state.bytes_in_turn() > self.max_bytes,
            false => {
                state.bytes_in_turn() > self.max_bytes
                    && (ticket > state.next || state.consumer.is_none())
            }
        };
        let state = self
            .changed
            .wait_while(self.lock(), is_crowded)
            .unwrap_or_else(PoisonError::into_inner);
        state.failure.clone().map_or(Ok(()), Err)
    }

    /// Waits until all that comes before the task at `ticket` has been consumed.
    pub fn wait_for_turn(&self, ticket: TaskId) -> Result<()> {
        if self.is_one_of_many {
            return Err(Error::new(
                Code::OutOfMemory,
                "a task needs more than its worker's memory",
            ));
        }
        let is_early = |state: &mut SequencerState<'_>| {
            state.failure.is_none() && (ticket > state.next || state.consumer.is_none())
        };
        let state =
            self.changed.wait_while(self.lock(), is_early).unwrap_or_else(PoisonError::into_inner);
        state.failure.clone().map_or(Ok(()), Err)
    }

    /// Fails the pass immediately, regardless of input order, unless it has already failed.
    pub fn fail(&self, error: Error) {
        self.lock().failure.get_or_insert(error);
        self.changed.notify_all();
    }

    /// Returns a guard that unblocks the other workers if this one panics.
    pub fn guard(&self) -> PanicGuard<'_, 'c> {
        PanicGuard(self)
    }

    pub fn finish(self) -> Result<()> {
        self.lock().failure.take().map_or(Ok(()), Err)
    }

    fn lock(&self) -> MutexGuard<'_, SequencerState<'c>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) struct PanicGuard<'s, 'c>(&'s Sequencer<'c>);

impl Drop for PanicGuard<'_, '_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.fail(Error::new(Code::Io, "a worker stopped unexpectedly"));
        }
    }
}

//! The work that one thread does: a task's records go through a pass's steps to its sinks.
//!
//! Nothing here schedules. A task's results leave as [`TaskOutput`]s, which the engine puts in order.

mod range;
mod sink;
mod state;
mod task;
mod task_output;

pub(crate) use range::RowKind;
pub(crate) use sink::{Observer, ObserverWriter, PassTarget, TargetKind};
pub(crate) use state::{Route, SplitOffset, Worker};
pub(crate) use task::Task;
pub(crate) use task_output::{Event, GroupCount, PipedText, TaskOutput};

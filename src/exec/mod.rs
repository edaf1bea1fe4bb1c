//! The work that one thread does: a task's records go through a pass's steps to its sink.
//!
//! Nothing here schedules. A task's results leave as [`Piece`]s, which the engine puts in order.

mod piece;
mod range;
mod sink;
mod worker;

pub(crate) use piece::{GroupCount, Piece};
pub(crate) use sink::{Sink, Target};
pub(crate) use worker::{Offset, Task, Worker};

//! The steps of a `map`. `mappers` holds the built-in steps, and `chain` binds them. `step`,
//! `scope` and `kernel` are the interfaces that a step is written against; `projection`, `counts` and
//! `text_buffer` are shared helpers. `token` and `sighting` serve the steps of a trace.
//!
//! A step's file holds its arguments, a `bind` that checks them in a [`Scope`](scope::Scope), the bound
//! [`Step`](step::Step), and the [`Kernel`](kernel::Kernel) that each worker creates from it. Batches
//! are pushed down the chain: a kernel that produces text keeps it in its own buffer, and passes a
//! batch that borrows from it to [`Next`](kernel::Next), which also receives the kernel's failures.

mod chain;
mod counts;
mod kernel;
mod mappers;
mod projection;
mod record_view;
mod scope;
mod sighting;
mod step;
#[cfg(test)]
mod tests;
mod text_buffer;
mod token;

pub(crate) use chain::Chain;
pub(crate) use counts::{
    BUILT_IN_COUNTERS, CounterName, CounterValue, CounterValues, INCIDENTAL_COUNTERS, StepCounts,
};
pub(crate) use kernel::{ChainOutput, ChainRunner, Downstream, Rejection};
pub(crate) use mappers::mark::Mark;
pub(crate) use mappers::probe::{Picks, Probe, Reports, Watch};
pub(crate) use mappers::set::{Assignment, Computation};
pub(crate) use mappers::{MapArgs, STEP_NAMES};
pub(crate) use record_view::RecordView;
pub(crate) use sighting::{Refusal, Seen, Sighting};
pub(crate) use token::{GroupKey, Token, TokenSet, Tokens};

//! The shuffle: rows of bytes go in, and come out in key order. `row` is the row format, `sort` the
//! external sort, `hash` the tables for aggregation, `top` a filter before a sort with a limit, and
//! `memory` the memory limits.
//!
//! Each worker fills a [`SortBuffer`], sorts it while it is in cache, and hands it to the
//! [`Sorter`] as a run, which stays in memory or is spilled. The runs' sparse indexes then cut
//! the keys into ranges, each merged by one worker, a cache-sized window at a time.

mod hash;
mod memory;
mod prefetch;
pub(crate) mod row;
mod sort;
mod top;

pub(crate) use hash::{CellTable, GroupTable};
pub(crate) use memory::{GroupMemory, MemoryGate, Reservation, Workspace};
pub(crate) use prefetch::prefetch;
pub(crate) use sort::{
    GroupLimiter, KeyRange, KeySample, Merger, RowTap, Run, RunWriter, Sampling, SortBuffer,
    SortedRuns, Sorter, SpillFile, span_at, store_lengths,
};
pub(crate) use top::{TopFilter, TopRecords};

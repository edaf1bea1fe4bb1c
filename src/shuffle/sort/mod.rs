//! The external sort, which all spilling goes through. `sorter` builds sorted runs (`run`) with `radix`
//! and writes them to `spill` files. `ranges` divides the result (`sorted_runs`) for `merge` to read,
//! `discard` frees disk space behind the merge, and `sample` chooses partition boundaries.

mod discard;
mod merge;
mod radix;
mod ranges;
mod run;
mod sample;
mod sorted_runs;
mod sorter;
mod spill;

pub(crate) use merge::Merger;
pub(crate) use ranges::KeyRange;
pub(crate) use run::{Run, RunWriter, span_at, store_lengths};
pub(crate) use sample::{KeySample, Sampling};
pub(crate) use sorted_runs::SortedRuns;
pub(crate) use sorter::{GroupLimiter, RowTap, SortBuffer, Sorter};
pub(crate) use spill::SpillFile;

//! Reads one range of keys from all runs, in order.
//!
//! Radix-sorting each window from scratch is faster than a heap over the runs, where every step is a
//! mispredicted branch, and its cost does not grow with the number of runs.

use super::radix::RadixSort;
use super::ranges::{KeyRange, MergeWindow};
use super::run::{Run, RunCursor, UpperBound};
use super::sorted_runs::SortedRuns;
use crate::error::Result;
use crate::shuffle::memory::Workspace;
use crate::shuffle::prefetch::prefetch;
use crate::shuffle::row::{RowSlice, RowSpan, Rows};

/// One worker's buffers for merging.
#[derive(Debug, Default)]
pub(crate) struct Merger {
    window: Rows,
    sort: RadixSort,
    /// A buffer for each run's current block.
    blocks: Vec<Vec<u8>>,
}

impl Merger {
    /// Passes the rows of `range` to `visit` in key order, in batches that are not empty.
    pub fn read(
        &mut self,
        sorted: &SortedRuns,
        range: &KeyRange,
        space: &Workspace,
        visit: &mut dyn FnMut(RowSlice<'_>) -> Result<()>,
    ) -> Result<()> {
        self.read_runs(&sorted.runs, range, space, visit)
    }

    pub(super) fn read_runs(
        &mut self,
        runs: &[Run],
        range: &KeyRange,
        space: &Workspace,
        visit: &mut dyn FnMut(RowSlice<'_>) -> Result<()>,
    ) -> Result<()> {
        let Self { window: rows, sort, blocks } = self;
        blocks.resize(runs.len(), Vec::new());
        let seek = |(run, block)| RunCursor::seek(run, range.lower(), block);
        let mut cursors = runs.iter().zip(blocks).map(seek).collect::<Result<Vec<_>>>()?;
        let mut empty = |rows: &mut Rows| {
            space.check_cancelled()?;
            visit_sorted(rows.all(), sort, space.tuning.batch_rows, visit).map(|()| rows.clear())
        };
        rows.clear();
        for window in range.windows() {
            if !window.is_unindexed {
                if merge_at_once(&mut cursors, &window, rows, space, &mut empty)? {
                    continue;
                }
                rows.clear();
                cursors.iter_mut().try_for_each(|cursor| cursor.move_to(window.lower))?;
            }
            while merge_least(&mut cursors, window.upper, rows, space, &mut empty)? {}
        }
        Ok(())
    }
}

/// Sorts and passes on the rows that have been copied.
type Flush<'f> = dyn FnMut(&mut Rows) -> Result<()> + 'f;

/// Merges a whole window with one sort. Gives up without emitting anything if the window is much larger
/// than the index suggested, as when many runs have a large row with the same key.
fn merge_at_once(
    cursors: &mut [RunCursor<'_>],
    window: &MergeWindow<'_>,
    rows: &mut Rows,
    space: &Workspace,
    flush: &mut Flush<'_>,
) -> Result<bool> {
    let stop = UpperBound::new(window.upper);
    let max_weight =
        if space.tuning.force_spill { 4 * space.tuning.sort_bytes } else { space.worker_bytes() };
    for at in 0..cursors.len() {
        cursors.get(at + 1).inspect(|next| next.prefetch());
        let mut has_more = true;
        while has_more {
            has_more = cursors[at].copy_some(&stop, rows)?;
            // Rows with equal keys are already in order, however many there are.
            if window.has_one_key && rows.weight() >= space.tuning.sort_bytes {
                flush(rows)?;
            } else if rows.weight() > max_weight {
                return Ok(false);
            }
        }
    }
    flush(rows).map(|()| true)
}

/// Merges the rows before `upper` that no later block can precede, and returns whether there were any.
fn merge_least(
    cursors: &mut [RunCursor<'_>],
    upper: Option<&[u8]>,
    rows: &mut Rows,
    space: &Workspace,
    flush: &mut Flush<'_>,
) -> Result<bool> {
    let (end, mut least) = (UpperBound::new(upper), None::<&[u8]>);
    for cursor in cursors.iter_mut() {
        least = least.into_iter().chain(cursor.last_key(&end)?).min();
    }
    let Some(least) = least else { return Ok(false) };
    let after_least = [least, &[0]].concat();
    let [before, through] = [&after_least[..least.len()], &after_least[..]]
        .map(|key| UpperBound::new(upper.into_iter().chain([key]).min()));
    // A large row is alone in its block, so it is never among the rows before `least`.
    cursors.iter_mut().try_for_each(|cursor| cursor.copy_some(&before, rows).map(drop))?;
    let mut has_merged = false;
    for cursor in cursors {
        cursor.copy_some(&through, rows)?;
        has_merged |= !rows.is_empty();
        if rows.weight() >= space.tuning.sort_bytes {
            flush(rows)?;
        }
    }
    flush(rows).map(|()| has_merged)
}

/// Sorts rows, and passes them to `visit` a batch at a time.
pub(super) fn visit_sorted(
    rows: RowSlice<'_>,
    sort: &mut RadixSort,
    batch_rows: usize,
    visit: &mut dyn FnMut(RowSlice<'_>) -> Result<()>,
) -> Result<()> {
    sort.sort(rows);
    let mut spans: Vec<RowSpan> = Vec::new();
    for batch in sort.batches(batch_rows) {
        spans.clear();
        spans.extend(batch.map(|row| rows.spans[row]));
        for span in &spans {
            prefetch(rows.bytes, span.start);
            prefetch(rows.bytes, span.start + span.len());
        }
        visit(RowSlice { bytes: rows.bytes, spans: &spans })?;
    }
    Ok(())
}

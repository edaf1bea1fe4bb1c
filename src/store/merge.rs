//! Reads one range of keys from all runs, in order.
//!
//! Sorting a window afresh by radix is quicker than a heap over the runs, whose every step is a
//! mispredicted branch, and its cost does not grow with their number.

use super::prefetch::prefetch;
use super::radix::RadixSort;
use super::run::{Cursor, Run, Stop};
use super::{KeyRange, SortedRuns, Workspace};
use crate::error::Result;
use crate::key::{RowSlice, Rows, Span};

/// One worker's buffers for merging.
#[derive(Debug, Default)]
pub(crate) struct Merger {
    window: Rows,
    sort: RadixSort,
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
        let seek = |run| Cursor::seek(run, range.lower());
        let mut cursors = runs.iter().map(seek).collect::<Result<Vec<_>>>()?;
        self.window.clear();
        for window in range.windows() {
            let stop = Stop::new(window.upper);
            for cursor in &mut cursors {
                while cursor.copy_some(&stop, &mut self.window)? {
                    // Equal keys are in order as they come, however many there are.
                    if window.has_one_key && self.window.weight() >= space.tuning.sort_bytes {
                        self.empty_window(space, visit)?;
                    }
                }
            }
            self.empty_window(space, visit)?;
        }
        Ok(())
    }

    fn empty_window(
        &mut self,
        space: &Workspace,
        visit: &mut dyn FnMut(RowSlice<'_>) -> Result<()>,
    ) -> Result<()> {
        space.check_cancelled()?;
        visit_sorted(self.window.all(), &mut self.sort, space.tuning.batch_rows, visit)?;
        self.window.clear();
        Ok(())
    }
}

/// Sorts rows, and passes them to `visit` a batch at a time.
pub(super) fn visit_sorted(
    rows: RowSlice<'_>,
    sort: &mut RadixSort,
    batch_rows: usize,
    visit: &mut dyn FnMut(RowSlice<'_>) -> Result<()>,
) -> Result<()> {
    sort.sort(rows);
    let mut spans: Vec<Span> = Vec::new();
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

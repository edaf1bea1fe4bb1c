//! The fast path for a lane's counts and its sums of ints and decimals.
//!
//! A cell's totals lie side by side, so a record updates one cache line for all of them, and the sums
//! share one count. They are added to the entries' own accumulators before those are written.

use super::aggregation::{Aggregation, PartialAggregator};
use crate::data::{Batch, Values};
use crate::shuffle::prefetch;

/// With the count, they fill a cache line.
const MAX_SUMS: usize = 7;
const PREFETCH_DISTANCE: usize = 16;

pub(super) type Partials<'p> = [(&'p Aggregation, Box<dyn PartialAggregator + 'p>)];

pub(super) struct IntTotals {
    /// The columns that are summed.
    columns: Vec<usize>,
    /// For each entry of the lane that has a total here, its place among a cell's words.
    places: Vec<Option<usize>>,
    /// For each cell its count, and then a sum for each of `columns`.
    words: Vec<i64>,
    max_words: usize,
}

impl IntTotals {
    /// It takes about `memory` at most.
    pub fn new(partials: &Partials<'_>, memory: usize) -> Self {
        let mut columns = Vec::new();
        let mut place = |entry: &Aggregation| {
            let Some(column) = entry.column() else { return Some(0) };
            if !columns.contains(&column) && columns.len() < MAX_SUMS {
                columns.push(column);
            }
            columns.iter().position(|&it| it == column).map(|at| at + 1)
        };
        let places = partials.iter().map(|(entry, partial)| {
            let takes_all = entry.filter.is_none() && entry.condition.is_none();
            (takes_all && partial.takes_totals()).then(|| place(entry))?
        });
        Self { places: places.collect(), columns, words: Vec::new(), max_words: memory / 8 }
    }

    pub fn memory(&self) -> usize {
        8 * self.words.capacity()
    }

    /// Whether the lane's entry with this index is among the totals.
    pub fn covers(&self, entry: usize) -> bool {
        self.places[entry].is_some()
    }

    /// Adds each record to its cell, and returns true, unless the batch has nulls or wide values, or there
    /// are too many cells. `partials` have `cell_count` cells.
    pub fn try_update(
        &mut self,
        cell_count: usize,
        cells: &[u32],
        batch: &Batch<'_>,
        partials: &mut Partials<'_>,
    ) -> bool {
        let size = cell_count * (1 + self.columns.len());
        if self.columns.is_empty() || size > self.max_words {
            return false;
        }
        let ints = self.columns.iter().map(|&at| match &batch.columns[at].values {
            Values::Int(ints) if !batch.columns[at].nulls.any() => Some(&ints[..]),
            _ => None,
        });
        let Some(mut ints) = ints.collect::<Option<Vec<_>>>() else { return false };
        let add = [add::<2>, add::<3>, add::<4>, add::<5>, add::<6>, add::<7>, add::<8>];
        let mut cells = cells;
        loop {
            self.words.resize(size, 0);
            let Some(overflow) = add[ints.len() - 1](&mut self.words, cells, &ints) else {
                return true;
            };
            self.settle(partials);
            cells = &cells[overflow..];
            ints.iter_mut().for_each(|ints| *ints = &ints[overflow..]);
            // Sums that are this large would soon overflow again.
            self.max_words = 0;
        }
    }

    /// Moves the totals to the accumulators.
    pub fn settle(&mut self, partials: &mut Partials<'_>) {
        for ((_, partial), place) in partials.iter_mut().zip(&self.places) {
            let Some(place) = *place else { continue };
            let cells = self.words.chunks_exact(1 + self.columns.len());
            partial.add_totals(&mut cells.map(|words| (words[place], words[0])));
        }
        self.words = Vec::new();
    }
}

/// Returns the first row that would overflow a sum, of which nothing has been added.
fn add<const WIDTH: usize>(words: &mut [i64], cells: &[u32], ints: &[&[i64]]) -> Option<usize> {
    let totals = words.as_chunks_mut::<WIDTH>().0;
    let ints: [&[i64]; WIDTH] = std::array::from_fn(|at| &ints[at.max(1) - 1][..cells.len()]);
    for (row, &cell) in cells.iter().enumerate() {
        if WIDTH > 2
            && let Some(&later) = cells.get(row + PREFETCH_DISTANCE)
        {
            prefetch(totals, later as usize);
        }
        let total = &mut totals[cell as usize];
        let mut new = *total;
        new[0] += 1;
        for at in 1..WIDTH {
            let Some(sum) = new[at].checked_add(ints[at][row]) else { return Some(row) };
            new[at] = sum;
        }
        *total = new;
    }
    None
}

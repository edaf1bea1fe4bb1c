//! Sorts the records that may differ, and counts those that do.
//!
//! Among the records with one key, equal ones cancel. Those that are left pair up as changed, and the rest
//! are added or removed.

use rayon::ThreadPool;
use rayon::prelude::*;

use super::recording::Recorded;
use crate::error::Result;
use crate::shuffle::row::{KeyPrefix, RowSlice};
use crate::shuffle::{Merger, Sorter, Workspace};

/// The first rows of some kind in key order, and how many there are.
#[derive(Debug, Clone, Default)]
pub(crate) struct Examples<T> {
    pub count: u64,
    pub first: Vec<T>,
}

impl<T> Examples<T> {
    /// `items` are the first of `count` more.
    fn extend(&mut self, count: u64, items: impl IntoIterator<Item = T>, limit: usize) {
        let room = (limit - self.first.len()).min(count.try_into().unwrap_or(usize::MAX));
        self.first.extend(items.into_iter().take(room));
        self.count += count;
    }

    pub(super) fn map<U>(self, change: impl FnMut(T) -> U) -> Examples<U> {
        Examples { count: self.count, first: self.first.into_iter().map(change).collect() }
    }
}

#[derive(Debug, Default)]
pub(super) struct Tally {
    pub added: Examples<Vec<u8>>,
    pub removed: Examples<Vec<u8>>,
    /// The old row and the new.
    pub changed: Examples<[Vec<u8>; 2]>,
}

impl Tally {
    /// `recorded` has the old records and the new, and `key` is what matching rows share.
    pub fn of(
        recorded: [Option<&Recorded>; 2],
        key: &KeyPrefix,
        limit: usize,
        (pool, space): (&ThreadPool, &Workspace),
    ) -> Result<Self> {
        let differs: Vec<_> = match recorded {
            [Some(old), Some(new)] => {
                old.sums.iter().zip(&new.sums).map(|(old, new)| old != new).collect()
            }
            _ => recorded.iter().flatten().flat_map(|only| &only.sums).map(|_| true).collect(),
        };
        if !differs.contains(&true) {
            return Ok(Self::default());
        }
        let sorter = Sorter::new(space, space.run_bytes(false), None);
        let filled = pool.broadcast(|_| {
            let mut buffer = sorter.buffer();
            for (tag, recorded) in (0..).zip(recorded) {
                recorded.map_or(Ok(()), |it| it.replay(&differs, tag, &mut buffer, space))?;
            }
            buffer.finish()
        });
        filled.into_iter().collect::<Result<()>>()?;
        pool.install(|| {
            let sorted = sorter.finish(usize::MAX)?;
            let ranges = sorted.ranges(key, &[], space);
            let tallies = ranges.par_iter().map_init(Merger::default, |merger, range| {
                let mut matcher = Matcher { key, limit, state: MatcherState::default() };
                merger.read(&sorted, range, space, &mut |rows| {
                    matcher.push(rows);
                    Ok(())
                })?;
                Ok(matcher.finish())
            });
            tallies.try_reduce(Self::default, |first, next| Ok(first.followed_by(next, limit)))
        })
    }

    fn followed_by(mut self, Self { added, removed, changed }: Self, limit: usize) -> Self {
        self.added.extend(added.count, added.first, limit);
        self.removed.extend(removed.count, removed.first, limit);
        self.changed.extend(changed.count, changed.first, limit);
        self
    }
}

/// Follows sorted rows, each of which ends in 0 if it is old and 1 if it is new.
struct Matcher<'k> {
    key: &'k KeyPrefix,
    limit: usize,
    state: MatcherState,
}

#[derive(Default)]
struct MatcherState {
    /// The latest record, with how often each job has it.
    record: Vec<u8>,
    copies: [u64; 2],
    key_length: usize,
    /// Each job's records with the latest key that the other lacks.
    unmatched: [Examples<Vec<u8>>; 2],
    tally: Tally,
}

impl Matcher<'_> {
    fn push(&mut self, rows: RowSlice<'_>) {
        for (&tag, record) in rows.keys().filter_map(<[u8]>::split_last) {
            if record != self.state.record {
                self.end_record();
                if !record.starts_with(&self.state.record[..self.state.key_length]) {
                    self.end_key();
                }
                record.clone_into(&mut self.state.record);
                self.state.key_length = self.key.of(record).len();
            }
            self.state.copies[usize::from(tag)] += 1;
        }
    }

    fn end_record(&mut self) {
        let MatcherState { record, copies, unmatched, .. } = &mut self.state;
        let [old, new] = std::mem::take(copies);
        let rows = std::iter::repeat_with(|| record.clone());
        unmatched[usize::from(new > old)].extend(old.abs_diff(new), rows, 2 * self.limit);
    }

    fn end_key(&mut self) {
        let MatcherState { unmatched: [old, new], tally, .. } = &mut self.state;
        let changed = old.count.min(new.count);
        let pairs = old.first.iter().zip(&new.first).map(|(old, new)| [old.clone(), new.clone()]);
        tally.changed.extend(changed, pairs, self.limit);
        // Any of the rows may be the ones that pair up, so the examples here are the next after those.
        let paired = changed.min(self.limit as u64) as usize;
        for (left, kind) in [(old, &mut tally.removed), (new, &mut tally.added)] {
            kind.extend(left.count - changed, left.first.drain(..).skip(paired), self.limit);
            left.count = 0;
        }
    }

    fn finish(mut self) -> Tally {
        self.end_record();
        self.end_key();
        self.state.tally
    }
}

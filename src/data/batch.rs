//! A columnar batch of records, the unit that readers, steps and writers pass to each other.

use std::ops::Range;

use super::column::Column;
use super::simd::{BLOCK, positions, vectorized};
use super::vector::keep_stretches;

/// Batches are pushed downstream, never returned, so an operator that produces text can keep it in its own
/// arena and reset the arena for the next batch.
#[derive(Debug, Clone, Default)]
pub(crate) struct Batch<'a> {
    /// One for each field of the schema.
    pub columns: Vec<Column<'a>>,
    /// For each record, the row of the source batch that it comes from, in non-decreasing order.
    pub origins: Vec<u32>,
}

impl<'a> Batch<'a> {
    /// The approximate maximum size of the text in a batch of more than one record. A repeated value takes no
    /// extra space in the batch, but later steps and the output copy it for each record.
    pub const MAX_BYTES: usize = 1 << 20;

    /// A batch straight from its source, where each record is its own origin.
    pub fn new(columns: Vec<Column<'a>>, rows: usize) -> Self {
        Self { columns, origins: (0..rows as u32).collect() }
    }

    pub fn len(&self) -> usize {
        self.origins.len()
    }

    pub fn is_empty(&self) -> bool {
        self.origins.is_empty()
    }

    pub fn is_oversized(&self) -> bool {
        let bytes = self.columns.iter().map(|column| column.text_bytes(0..self.len()));
        self.len() > 1
            && self.columns.iter().map(Column::max_text_bytes).sum::<usize>() > Self::MAX_BYTES
            && bytes.sum::<usize>() > Self::MAX_BYTES
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        self.take(&Vec::from_iter(rows.start as u32..rows.end as u32))
    }

    /// Splits the batch into two halves, each built lazily.
    pub fn halves(&self) -> impl Iterator<Item = Self> {
        [0..self.len() / 2, self.len() / 2..self.len()].into_iter().map(|rows| self.slice(rows))
    }

    /// Keeps only the ascending `rows`. If few are left out, the stretches between them move as a whole.
    pub fn keep(mut self, rows: &[u32]) -> Self {
        if rows.len() == self.len() {
            return self;
        } else if self.len() - rows.len() > self.len() / 16 {
            return self.take(rows);
        }
        let (mut stretches, mut rest) = (Vec::new(), rows);
        while let Some(&first) = rest.first() {
            // No gap lies before a row that is as far from the first as their positions are.
            let (mut length, mut beyond) = (1, rest.len() + 1);
            while length + 1 < beyond {
                let middle = length.midpoint(beyond);
                let has_no_gap = (rest[middle - 1] - first) as usize == middle - 1;
                (length, beyond) = if has_no_gap { (middle, beyond) } else { (length, middle) };
            }
            stretches.push(first as usize..first as usize + length);
            rest = &rest[length..];
        }
        self.columns.iter_mut().for_each(|column| column.keep(&stretches, rows));
        keep_stretches(&mut self.origins, &stretches);
        self
    }

    /// The given rows, in the given order.
    pub fn take(&self, rows: &[u32]) -> Self {
        Self {
            columns: self.columns.iter().map(|column| column.take(rows)).collect(),
            origins: rows.iter().map(|&row| self.origins[row as usize]).collect(),
        }
    }
}

/// The positions of the flags that are set, found without branching on each flag.
#[inline]
pub(crate) fn rows_where(flags: impl ExactSizeIterator<Item = bool>) -> Vec<u32> {
    let mut bytes = vec![0; flags.len()];
    vectorized(
        #[inline(always)]
        || {
            for (byte, flag) in bytes.iter_mut().zip(flags) {
                *byte = flag.into();
            }
        },
    );
    flagged_rows(&bytes)
}

/// The same for flags of 0 or 1.
pub(crate) fn flagged_rows(flags: &[u8]) -> Vec<u32> {
    if !flags.contains(&0) {
        return (0..flags.len() as u32).collect();
    }
    let mut rows = Vec::with_capacity(flags.len() + BLOCK);
    positions(flags, [1], &mut rows);
    rows
}

/// A row that could not be read or computed. The row stays in its columns, as a null, until the
/// caller removes it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Failure {
    pub row: u32,
    /// Names the field, the value and the option that would fix the error. The file, line and step are added
    /// later.
    pub message: String,
    /// Whether it fails the job, whatever `on-error` and `bad-records` say.
    pub is_fatal: bool,
    /// The field that could not be read, unless the record as a whole is at fault.
    pub field: Option<Box<str>>,
    /// The later failures of its row, once they are [settled](Self::settle). An input's `where` needs them all.
    pub of_same_row: Vec<Failure>,
}

impl Failure {
    #[cold]
    pub fn new(row: usize, message: impl Into<String>) -> Self {
        let (is_fatal, field, of_same_row) = Default::default();
        Self { row: row as u32, message: message.into(), is_fatal, field, of_same_row }
    }

    /// The same failure, with the name of a field before its message.
    pub fn in_field(&self, name: &str) -> Self {
        Self { message: format!("field `{name}`: {}", self.message), ..self.clone() }.of_field(name)
    }

    /// The same failure, blamed on one field.
    pub fn of_field(self, name: &str) -> Self {
        Self { field: Some(name.into()), ..self }
    }

    /// Itself, and then the other failures of its row.
    pub fn into_all(mut self) -> impl Iterator<Item = Self> {
        let others = std::mem::take(&mut self.of_same_row);
        [self].into_iter().chain(others)
    }

    /// Orders failures by row, and keeps for each row the one that was found first.
    pub fn settle(failures: &mut Vec<Self>) {
        failures.sort_by_key(|failure| failure.row);
        failures.dedup_by(|later, first| {
            let is_same_row = later.row == first.row;
            if is_same_row {
                first.of_same_row.extend(std::mem::replace(later, Self::new(0, "")).into_all());
            }
            is_same_row
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Values;

    #[test]
    fn keeping_rows_gives_those_rows() {
        let mut random = fastrand::Rng::with_seed(7);
        for rows in 0..300 {
            let dropped = random.f64() * random.f64() / 4.0;
            let kept = rows_where((0..rows).map(|_| random.f64() >= dropped));
            let column = Column::new(
                Values::Int((0..rows as i64).collect()),
                (0..rows).map(|row| row % 5 == 0).collect(),
            );
            let batch = Batch::new(vec![column], rows).keep(&kept);
            assert_eq!(batch.origins, kept);
            assert!(
                batch.columns[0].ints().iter().zip(&kept).all(|(&int, &row)| int == i64::from(row))
            );
            assert!(
                kept.iter()
                    .enumerate()
                    .all(|(at, row)| batch.columns[0].nulls.get(at) == (row % 5 == 0))
            );
        }
    }
}

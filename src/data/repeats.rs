//! Finds the values that a batch repeats, cheaply, so that work on them is done once.
//!
//! A column from a Parquet dictionary has codes. The strings of a join's table and of a constant have none,
//! but are never copied: each row points to the same bytes. So their addresses recover a dictionary.

use std::borrow::Cow;

use super::batch::rows_where;
use super::bytes::same_bytes;
use super::column::{Column, Nulls, Values};
use super::vector::{Coded, pick};

/// A shorter batch is not worth the search.
const MIN_ROWS: usize = 64;
const SLOTS: usize = 1024;
const MAX_ENTRIES: usize = SLOTS / 2;

/// A text column as a dictionary, each of whose entries some row has. Equal texts at different addresses are different entries.
pub(crate) struct TextDictionary<'a> {
    pub entries: Column<'a>,
    pub indices: Vec<u32>,
}

impl<'a> TextDictionary<'a> {
    /// `None` unless the column is text with few addresses.
    pub fn of(column: &Column<'a>) -> Option<Self> {
        let Values::Text(texts) = &column.values else { return None };
        if texts.len() < MIN_ROWS {
            return None;
        }
        let max_entries = (texts.len() / 3).min(MAX_ENTRIES);
        if let Some(coded) = texts.coded()
            && coded.dictionary.entries().len() <= max_entries
        {
            return Some(Self::of_codes(coded, &column.nulls));
        }
        // Text that is cut from lines shows at once.
        let mut first: [_; MIN_ROWS / 2] = std::array::from_fn(|row| texts[row].as_ptr());
        first.sort_unstable();
        if first.is_sorted_by(|a, b| a != b) {
            return None;
        }
        // A null's placeholder must not become an entry, so its row borrows another's text.
        let mut texts = Cow::from(&texts[..]);
        if column.nulls.any() {
            let present = texts[(0..texts.len()).find(|&row| !column.nulls.get(row))?];
            column.nulls.rows().for_each(|row| texts.to_mut()[row] = present);
        }
        let mut slots = [Slot::default(); SLOTS];
        let (mut entries, mut indices) = (Vec::with_capacity(max_entries), vec![0; texts.len()]);
        let mut row = 0;
        while let Some(&text) = texts.get(row) {
            let length = u32::try_from(text.len()).ok()?;
            let mut probes = (home_slot(text)..).map(|slot| slot % SLOTS);
            let slot =
                &mut slots[probes.find(|&at| slots[at].address == 0 || slots[at].holds(text))?];
            if slot.address == 0 {
                *slot = Slot { address: text.as_ptr().addr(), length, index: entries.len() as u32 };
                entries.push(Some(text).filter(|_| entries.len() < max_entries)?);
            }
            indices[row] = slot.index;
            row += 1 + find_at_home(&slots, &texts[row + 1..], &mut indices[row + 1..]);
        }
        let mut entries = Column::full(Values::Text(entries.into()));
        if column.nulls.any() {
            column.nulls.rows().for_each(|row| indices[row] = entries.len() as u32);
            entries.push_null();
        }
        Some(Self { entries, indices })
    }

    fn of_codes(coded: &Coded<&'a str>, nulls: &Nulls) -> Self {
        let (all, null_code) = (coded.dictionary.entries(), coded.dictionary.null_code());
        let (mut indices, mut is_used) =
            (nulls.in_codes(coded).into_owned(), vec![false; all.len()]);
        indices.iter().for_each(|&code| is_used[code as usize] = true);
        let used = rows_where(is_used.into_iter());
        if used.last().is_some_and(|&last| last as usize >= used.len()) {
            let mut index_of = vec![0; all.len()];
            (0..).zip(&used).for_each(|(index, &code)| index_of[code as usize] = index);
            indices = pick(&index_of, &indices);
        }
        let entries = used.iter().map(|&code| (code != null_code).then(|| all[code as usize]));
        Self { entries: entries.collect(), indices }
    }
}

/// An entry of a dictionary that is being found. No text has the address 0.
#[derive(Clone, Copy, Default)]
struct Slot {
    address: usize,
    length: u32,
    index: u32,
}

impl Slot {
    #[inline(always)]
    fn holds(&self, text: &str) -> bool {
        self.address == text.as_ptr().addr() && self.length as usize == text.len()
    }
}

/// The entries of a small dictionary lie close together, and so never share a slot.
#[inline(always)]
fn home_slot(text: &str) -> usize {
    text.as_ptr().addr() / 4 % SLOTS
}

/// Fills `indices` for as long as each text is in its home slot, and returns how many were. Not inlined,
/// so that the loop stays clear of the code that handles a miss.
#[inline(never)]
fn find_at_home(slots: &[Slot; SLOTS], texts: &[&str], indices: &mut [u32]) -> usize {
    for (row, (text, index)) in texts.iter().zip(indices).enumerate() {
        let slot = &slots[home_slot(text)];
        if !slot.holds(text) {
            return row;
        }
        *index = slot.index;
    }
    texts.len()
}

/// The stretches of rows that have the same values, as sorted or clustered input has.
pub(crate) struct EqualRuns {
    /// The first row of each.
    pub firsts: Vec<u32>,
    /// For each row, the number of its run.
    pub indices: Vec<u32>,
}

impl EqualRuns {
    /// `None` if few of the first rows equal the one before.
    pub fn of(columns: &[&Column<'_>], rows: usize) -> Option<Self> {
        let probed = rows.min(32);
        if 4 * run_starts(columns, probed).iter().filter(|starts| **starts).count() > 3 * probed {
            return None;
        }
        let (starts, mut runs) = (run_starts(columns, rows), 0);
        let index = |&starts: &bool| {
            runs += u32::from(starts);
            runs - 1
        };
        Some(Self {
            indices: starts.iter().map(index).collect(),
            firsts: rows_where(starts.into_iter()),
        })
    }
}

fn run_starts(columns: &[&Column<'_>], rows: usize) -> Vec<bool> {
    fn mark<T: Copy>(starts: &mut [bool], values: &[T], differ: impl Fn(T, T) -> bool) {
        let pairs = values.iter().zip(values.iter().skip(1));
        starts.iter_mut().skip(1).zip(pairs).for_each(|(starts, (&a, &b))| *starts |= differ(a, b));
    }
    let mut starts = vec![false; rows];
    starts.iter_mut().take(1).for_each(|first| *first = true);
    for column in columns {
        match &column.values {
            Values::Int(ints) => mark(&mut starts, ints, |a, b| a != b),
            Values::Wide(wides) => mark(&mut starts, wides, |a, b| a != b),
            Values::Float(floats) => mark(&mut starts, floats, |a, b| a != b),
            Values::Text(texts) => {
                mark(&mut starts, texts, |a, b| !same_bytes(a.as_bytes(), b.as_bytes()))
            }
            Values::Unused => {}
        }
        if column.nulls.any() {
            (1..rows)
                .for_each(|row| starts[row] |= column.nulls.get(row - 1) != column.nulls.get(row));
        }
    }
    starts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dictionary_has_each_rows_value_and_no_other() {
        let (mut random, text) = (fastrand::Rng::with_seed(5), "0123456789".repeat(900));
        for _ in 0..200 {
            // Some share an address, and some a slot.
            let mut piece =
                || &text[4 * SLOTS * random.usize(..3) + random.usize(..9)..][..random.usize(..3)];
            let choices: Vec<_> = (0..12).map(|at| (at > 0).then(&mut piece)).collect();
            let rows = random.usize(MIN_ROWS..300);
            let column: Column<'_> =
                (0..rows).map(|_| choices[random.usize(..choices.len())]).collect();
            let TextDictionary { entries, indices } = TextDictionary::of(&column).unwrap();
            assert!((0..rows).all(|row| entries.get(indices[row] as usize) == column.get(row)));
            assert!((0..entries.len() as u32).all(|entry| indices.contains(&entry)));
        }
    }
}

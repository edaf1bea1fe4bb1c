//! Remembers the cell of each key in an array, for keys of ints that lie close together and of texts with
//! few values. Such a key is then neither encoded nor hashed after it has been seen once.
//!
//! A key's place in the array is a number with one digit for each column: 0 for null, and otherwise the
//! distance from the column's least value, plus one. Texts count as their numbers in order of appearance.

use super::group_table::{GroupTable, UNKNOWN};
use crate::data::simd::{extremes, vectorized};
use crate::data::{Column, Nulls, Values};

/// The array is emptied whenever a column's range grows, so that is allowed only so often.
const MAX_RESTARTS: usize = 24;

#[derive(Debug)]
pub(super) struct DenseCells {
    axes: Vec<Axis>,
    /// By a key's place. It is [`UNKNOWN`] for a key that has not been seen since the last restart.
    pub cells: Vec<u32>,
    max_places: usize,
    restarts: usize,
}

#[derive(Debug, Default)]
struct Axis {
    /// The least and the greatest value that have a digit.
    range: Option<(i64, i64)>,
    texts: Option<GroupTable>,
}

fn radix(range: Option<(i64, i64)>) -> u64 {
    range.map_or(1, |(least, greatest)| greatest.abs_diff(least).saturating_add(2))
}

fn place_count(ranges: &[Option<(i64, i64)>]) -> u64 {
    ranges.iter().fold(1, |count, &range| radix(range).saturating_mul(count))
}

impl DenseCells {
    pub fn new(columns: usize, max_places: usize) -> Self {
        let axes = std::iter::repeat_with(Axis::default).take(columns).collect();
        Self { axes, cells: vec![UNKNOWN], max_places, restarts: 0 }
    }

    pub fn memory(&self) -> usize {
        let texts = self.axes.iter().flat_map(|axis| &axis.texts).map(GroupTable::memory);
        size_of_val(&self.cells[..]) + texts.sum::<usize>()
    }

    /// The place of each key. `None` if the keys do not suit an array, now or later.
    pub fn places(&mut self, columns: &[&Column<'_>], rows: usize) -> Option<Vec<u32>> {
        let numbers = self.axes.iter_mut().zip(columns).map(|(axis, column)| axis.numbers(column));
        let numbers: Vec<_> = numbers.collect::<Option<_>>()?;
        self.cover(numbers.iter().map(|(_, range)| *range))?;
        let mut places = vec![0u32; rows];
        for ((axis, column), (numbers, _)) in self.axes.iter().zip(columns).zip(&numbers) {
            match numbers {
                Numbers::Ints(ints) => axis.append_digits(ints, &column.nulls, &mut places),
                Numbers::OfTexts(numbers) => {
                    axis.append_digits(numbers, &column.nulls, &mut places)
                }
            }
        }
        Some(places)
    }

    /// Makes the array large enough for values in these ranges.
    fn cover(&mut self, ranges: impl Iterator<Item = Option<(i64, i64)>>) -> Option<()> {
        let (mut tight, mut roomy) = (Vec::new(), Vec::new());
        for (axis, new) in self.axes.iter().zip(ranges) {
            let both =
                axis.range.into_iter().chain(new).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
            tight.push(both);
            // An end that has moved is likely to move again.
            roomy.push(axis.range.zip(both).map_or(both, |(old, (least, greatest))| {
                let room = |has_moved: bool| if has_moved { radix(both) / 2 } else { 0 };
                Some((
                    least.saturating_sub_unsigned(room(least < old.0)),
                    greatest.saturating_add_unsigned(room(greatest > old.1)),
                ))
            }));
        }
        if self.axes.iter().map(|axis| &axis.range).eq(&tight) {
            return Some(());
        }
        self.restarts += 1;
        let fits = |ranges: &Vec<_>| place_count(ranges) <= self.max_places as u64;
        let ranges =
            [roomy, tight].into_iter().find(fits).filter(|_| self.restarts <= MAX_RESTARTS)?;
        self.cells = vec![UNKNOWN; place_count(&ranges) as usize];
        self.axes.iter_mut().zip(ranges).for_each(|(axis, range)| axis.range = range);
        Some(())
    }
}

/// A number for each row.
enum Numbers<'c> {
    Ints(&'c [i64]),
    OfTexts(Vec<u32>),
}

impl Axis {
    /// Also returns the range of those that are not null.
    fn numbers<'c>(&mut self, column: &'c Column<'_>) -> Option<(Numbers<'c>, Option<(i64, i64)>)> {
        let (numbers, (least, greatest)) = match &column.values {
            Values::Int(ints) if column.nulls.any() => {
                let present = (0..ints.len()).filter(|&row| !column.nulls.get(row));
                (Numbers::Ints(ints), extremes(&Vec::from_iter(present.map(|row| ints[row]))))
            }
            Values::Int(ints) => (Numbers::Ints(ints), extremes(ints)),
            Values::Text(_) => {
                let (table, mut numbers) = (self.texts.get_or_insert_default(), Vec::new());
                table.assign_texts(column, &mut numbers);
                (Numbers::OfTexts(numbers), (0, table.len() as i64 - 1))
            }
            Values::Wide(_) | Values::Float(_) | Values::Unused => return None,
        };
        Some((numbers, (least <= greatest).then_some((least, greatest))))
    }

    fn append_digits<N: Copy + Into<i64>>(&self, numbers: &[N], nulls: &Nulls, places: &mut [u32]) {
        let (radix, least) = (radix(self.range) as u32, self.range.map_or(0, |(least, _)| least));
        let zero = (least as u32).wrapping_sub(1);
        let digit = move |number: N| (number.into() as u32).wrapping_sub(zero);
        let all = &mut *places;
        vectorized(
            #[inline(always)]
            move || {
                for (place, &number) in all.iter_mut().zip(numbers) {
                    *place = (*place * radix).wrapping_add(digit(number));
                }
            },
        );
        nulls.rows().for_each(|row| places[row] = places[row].wrapping_sub(digit(numbers[row])));
    }
}

//! The fast path for a column whose cells lie in one text and are written alike: ints, numbers with the same
//! number of places, or dates.
//!
//! The sixteen bytes up to each cell's end are loaded, whatever its length. From there on every cell takes
//! the same steps, so the compiler runs several side by side. A cell of another shape is declined.

use std::ops::Range;

use super::quick::{non_digits, word_value};
use super::{POWERS_OF_TEN, ZEROS};
use crate::data::batch::rows_where;
use crate::data::simd::vectorized;
use crate::data::time::calendar::EPOCH_FROM_MARCH;

/// How many cells are loaded at a time.
const BLOCK: usize = 128;
/// A float holds any number of this many digits exactly.
const MAX_LENGTH: u64 = 15;
/// No cell that is taken has this value.
const DECLINED: i64 = i64::MIN;

#[derive(Debug, Clone, Copy)]
pub(super) enum Shape {
    /// With no places it has no point.
    Number { point: u8, places: usize },
    /// `2026-01-31`.
    Date,
}

impl Shape {
    pub const MAX_PLACES: usize = 7;

    /// Returns each number without its point, or each date as days, and the rows that are declined, which
    /// hold 0.
    pub fn parse(
        self,
        text: &[u8],
        mut spans: impl ExactSizeIterator<Item = Range<usize>>,
    ) -> (Vec<i64>, Vec<u32>) {
        let mut values = vec![0; spans.len()];
        let mut cells = Cells { high: [0; BLOCK], low: [0; BLOCK], lengths: [0; BLOCK] };
        let mut any_declined = false;
        for values in values.chunks_mut(BLOCK) {
            cells.load(text, &mut spans, values.len());
            any_declined |= self.parse_block(&cells, values);
        }
        if !any_declined {
            return (values, Vec::new());
        }
        let declined = rows_where(values.iter().map(|&value| value == DECLINED));
        declined.iter().for_each(|&row| values[row as usize] = 0);
        (values, declined)
    }

    /// Returns whether any is declined.
    #[inline(never)]
    fn parse_block(self, cells: &Cells, values: &mut [i64]) -> bool {
        vectorized(
            #[inline(always)]
            move || match self {
                Self::Date => cells.each(values, date),
                Self::Number { point, places } => {
                    let form = NumberForm::new(point, places);
                    if cells.are_short() {
                        cells.each(
                            values,
                            #[inline(always)]
                            |cell| form.number::<false>(cell),
                        )
                    } else {
                        cells.each(
                            values,
                            #[inline(always)]
                            |cell| form.number::<true>(cell),
                        )
                    }
                }
            },
        )
    }
}

struct Cells {
    high: [u64; BLOCK],
    low: [u64; BLOCK],
    lengths: [u64; BLOCK],
}

/// A cell's last eight bytes, and the eight before them. A word's first byte is its lowest.
#[derive(Clone, Copy)]
struct Cell {
    high: u64,
    low: u64,
    length: u64,
}

impl Cells {
    #[inline]
    fn load(&mut self, text: &[u8], spans: impl Iterator<Item = Range<usize>>, count: usize) {
        for (at, Range { start, end }) in (0..count.min(BLOCK)).zip(spans) {
            // Zeros are no digits, so a cell at the very start of the text is declined.
            let window = text.get(..end).and_then(<[u8]>::last_chunk).unwrap_or(&[0; 16]);
            let window = u128::from_le_bytes(*window);
            (self.high[at], self.low[at]) = (window as u64, (window >> 64) as u64);
            self.lengths[at] = u64::from(end.wrapping_sub(start) as u32);
        }
    }

    #[inline(always)]
    fn are_short(&self) -> bool {
        let mut is_long = false;
        for &length in &self.lengths {
            is_long |= length as i64 > 8;
        }
        !is_long
    }

    #[inline(always)]
    fn each(&self, values: &mut [i64], parse: impl Fn(Cell) -> (i64, bool)) -> bool {
        let mut all = 0;
        let words = self.high.iter().zip(&self.low).zip(&self.lengths);
        for (slot, ((&high, &low), &length)) in values.iter_mut().zip(words) {
            let (value, is_sound) = parse(Cell { high, low, length });
            *slot = if is_sound { value } else { DECLINED };
            all |= u64::from(!is_sound);
        }
        all != 0
    }
}

/// What the last eight bytes of a number look like.
#[derive(Clone, Copy)]
struct NumberForm {
    /// Zeros, and the point in its place.
    template: u64,
    /// The point's byte, and the bytes before it. Both are empty if there is none.
    point: u64,
    whole: u64,
    /// The length of the point and the places.
    fraction: u64,
    /// What the digits before the last eight bytes count for.
    high_unit: u32,
}

impl NumberForm {
    #[inline(always)]
    fn new(point: u8, places: usize) -> Self {
        let has_point = usize::from(places > 0);
        let mark = (has_point as u64) << (8 * (7 - places));
        Self {
            template: ZEROS ^ (mark * u64::from(point ^ b'0')),
            point: mark * 0xff,
            whole: mark.saturating_sub(1),
            fraction: (places + has_point) as u64,
            high_unit: POWERS_OF_TEN[8 - has_point] as u32,
        }
    }

    /// Unless `IS_LONG`, the cell has eight bytes at most.
    #[inline(always)]
    fn number<const IS_LONG: bool>(self, Cell { high, low, length }: Cell) -> (i64, bool) {
        let first_word = if IS_LONG && length as i64 > 8 { high } else { low };
        let is_negative = (first_word >> (length.wrapping_neg() % 8 * 8)) & 0xff == u64::from(b'-');
        let digits = length.wrapping_sub(is_negative.into());
        let low = (low ^ self.template) & last_bytes(digits);
        let high = match IS_LONG && digits as i64 > 8 {
            true => (high ^ ZEROS) & last_bytes(digits.wrapping_sub(8)),
            false => 0,
        };
        let is_sound = (non_digits(low) | non_digits(high) | (low & self.point) == 0)
            & (digits as i64 > self.fraction as i64)
            & (length as i64 <= MAX_LENGTH as i64);
        let closed = (low & !self.whole) | (low & self.whole) << 8;
        let units =
            u64::from(word_value(high) as u32) * u64::from(self.high_unit) + word_value(closed);
        (if is_negative { -(units as i64) } else { units as i64 }, is_sound)
    }
}

/// A mask of the last `count` bytes of a word.
#[inline(always)]
fn last_bytes(count: u64) -> u64 {
    let bits = count.wrapping_mul(8);
    !(if bits < 64 { u64::MAX >> bits } else { 0 })
}

/// It declines a leap day.
#[inline(always)]
fn date(Cell { high, low, length }: Cell) -> (i64, bool) {
    const DASHES: u64 = u64::from_le_bytes([0, 0, 0xff, 0, 0, 0xff, 0, 0]);
    let (high, low) = ((high ^ ZEROS) >> 48, low ^ u64::from_le_bytes(*b"00-00-00"));
    let pair = |word: u64| (word as u32 & 0xff) * 10 + (word as u32 >> 8 & 0xff);
    let (century, year, month, day) = (pair(high), pair(low), pair(low >> 24), pair(low >> 48));
    let year = 100 * century + year;
    let last_day = if month == 2 { 28 } else { 30 + ((month + month / 8) & 1) };
    let is_sound = (non_digits(high) | non_digits(low) | (low & DASHES) | (length ^ 10) == 0)
        & (year != 0)
        & (month.wrapping_sub(1) < 12)
        & (day.wrapping_sub(1) < last_day);
    // A year that starts in March ends in its leap day. Both divisions are by multiplication.
    let (year, month) =
        if month < 3 { (year.wrapping_sub(1), month + 9) } else { (year, month - 3) };
    let centuries = year.wrapping_mul(5243) >> 19;
    let leap_days = (year / 4).wrapping_sub(centuries).wrapping_add(centuries / 4);
    let in_year = (979 * month + 15) / 32 + day;
    let from_march = year.wrapping_mul(365).wrapping_add(leap_days).wrapping_add(in_year);
    (i64::from(from_march) - 1 - EPOCH_FROM_MARCH, is_sound)
}

//! The fast path for the common formats of numbers and dates, which reads eight bytes at a time.
//!
//! Signs and lengths vary unpredictably from row to row, so short values are parsed without branching on
//! either. `None` does not mean invalid, only that the general parser must decide.

use std::hint::select_unpredictable;

use super::{POWERS_OF_TEN, ZEROS};
use crate::data::time::calendar::{DAY, Date, HOUR, MINUTE, SECOND};

#[inline(always)]
pub(super) fn int(text: &[u8]) -> Option<i64> {
    let (negative, rest) = split_sign(text)?;
    Some(with_sign(i64::try_from(digits(rest)?).ok()?, negative))
}

/// Parses a decimal to its unscaled value at `scale`.
#[inline(always)]
pub(super) fn decimal(text: &[u8], point: u8, scale: u8) -> Option<i64> {
    let (negative, rest) = split_sign(text)?;
    let (units, places) = pointed_digits(rest, point)?;
    let factor = *POWERS_OF_TEN.get(usize::from(scale).wrapping_sub(places))?;
    Some(with_sign((units as i64).checked_mul(factor as i64)?, negative))
}

#[inline(always)]
pub(super) fn float(text: &[u8], point: u8) -> Option<f64> {
    short_float(text, point).or_else(|| {
        let value: f64 = (point == b'.').then(|| fast_float2::parse(text))?.ok()?;
        // Adding zero turns -0.0 into 0.0.
        value.is_finite().then_some(value + 0.0)
    })
}

#[inline(always)]
fn short_float(text: &[u8], point: u8) -> Option<f64> {
    let (negative, rest) = split_sign(text)?;
    let (units, places) = pointed_digits(rest, point)?;
    // Both operands are exact, so the quotient is rounded once.
    let divisor = POWERS_OF_TEN[places] as i64 as f64;
    (units < 1 << f64::MANTISSA_DIGITS).then(|| with_sign(units as i64, negative) as f64 / divisor)
}

/// `2026-01-31`, as days.
#[inline(always)]
pub(super) fn date(text: &[u8]) -> Option<i64> {
    let text: &[u8; 10] = text.try_into().ok()?;
    let head = digit_pairs(text.first_chunk()?, b"0000-00-")?;
    let tail = digit_pairs(text.last_chunk()?, b"00-00-00")?;
    let year = 100 * i64::from(head[0]) + i64::from(head[2]);
    Some(Date::new(year, head[5].into(), tail[6].into())?.days())
}

/// `2026-01-31T08:00:00`, as a wall-clock time, and the text that follows it.
#[inline(always)]
pub(super) fn date_and_time(text: &[u8]) -> Option<(i64, &[u8])> {
    let (head, rest) = text.split_first_chunk::<19>()?;
    let [hour, _, _, minute, _, _, second, _] = digit_pairs(head.last_chunk()?, b"00:00:00")?;
    let sound = matches!(head[10], b'T' | b' ') & (hour < 24) & (minute < 60) & (second < 60);
    let time = i64::from(hour) * HOUR + i64::from(minute) * MINUTE + i64::from(second) * SECOND;
    sound.then_some((date(&head[..10])? * DAY + time, rest))
}

#[inline(always)]
fn split_sign(text: &[u8]) -> Option<(bool, &[u8])> {
    let negative = *text.first()? == b'-';
    Some((negative, &text[usize::from(negative)..]))
}

#[inline(always)]
fn with_sign(magnitude: i64, negative: bool) -> i64 {
    select_unpredictable(negative, magnitude.wrapping_neg(), magnitude)
}

/// One to nineteen digits.
#[inline(always)]
fn digits(text: &[u8]) -> Option<u64> {
    let checked = |word| (non_digits(word) == 0).then(|| word_value(word));
    let length = text.len();
    match length {
        1..=8 => checked(short_word(text)),
        9..=16 => {
            let high = checked(word(text.first_chunk()?) << (8 * (16 - length)))?;
            Some(high * POWERS_OF_TEN[8] + checked(word(text.last_chunk()?))?)
        }
        17..=19 => {
            let high = checked(word(text.first_chunk()?) << (8 * (24 - length)))?;
            let middle = checked(word(text[length - 16..].first_chunk()?))?;
            let low = checked(word(text.last_chunk()?))?;
            Some(high * POWERS_OF_TEN[16] + middle * POWERS_OF_TEN[8] + low)
        }
        _ => None,
    }
}

/// Parses up to sixteen bytes of digits, with at most one point among the last eight. Returns their value
/// without the point, and the number of digits after the point.
#[inline(always)]
fn pointed_digits(text: &[u8], point: u8) -> Option<(u64, usize)> {
    let length = text.len();
    let (high, low) = match length {
        1..=8 => (0, short_word(text)),
        9..=16 => {
            let high = word(text.first_chunk()?) << (8 * (16 - length));
            ((non_digits(high) == 0).then(|| word_value(high))?, word(text.last_chunk()?))
        }
        _ => return None,
    };
    // The lowest bit of the point's byte, or 0 with no point.
    let mark = non_digits(low) >> 7;
    let (point_byte, has_point) = (mark * 0xff, usize::from(mark != 0));
    let sound = (mark & mark.wrapping_sub(1) == 0)
        & (low & point_byte == mark * u64::from(point ^ b'0'))
        & (length > has_point);
    if !sound {
        return None;
    }
    let before = mark.saturating_sub(1);
    let closed = (low & !(before | point_byte)) | (low & before) << 8;
    let places = (mark.leading_zeros() as usize / 8) % 8;
    Some((high * POWERS_OF_TEN[8 - has_point] + word_value(closed), places))
}

/// Eight bytes with each digit replaced by its value. The first byte is the lowest in the word.
#[inline(always)]
fn word(bytes: &[u8; 8]) -> u64 {
    u64::from_le_bytes(*bytes) ^ ZEROS
}

/// One to eight bytes as a [`word`] with leading zeros, from loads that overlap.
#[inline(always)]
fn short_word(text: &[u8]) -> u64 {
    let length = text.len();
    let byte = |at: usize| u64::from(text[at]) << (8 * at);
    let half = |bytes: Option<&[u8; 4]>| bytes.map_or(0, |bytes| u32::from_le_bytes(*bytes).into());
    let long = select_unpredictable(length >= 4, text, &[0; 4]);
    let halves: u64 = half(long.first_chunk()) | half(long.last_chunk()) << (8 * (long.len() - 4));
    let bytes = halves | byte(0) | byte(length / 2) | byte(length - 1);
    (bytes ^ ZEROS) << (8 * (8 - length))
}

/// Sets the top bit of each byte that is over 9. A non-ASCII byte may flag its neighbour too.
#[inline(always)]
pub(super) fn non_digits(word: u64) -> u64 {
    (word.wrapping_add(0x7676_7676_7676_7676) | word) & 0x8080_8080_8080_8080
}

/// Combines eight digits into one number: first in pairs, then in fours.
#[inline(always)]
pub(super) fn word_value(word: u64) -> u64 {
    let pairs = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// Matches bytes against a template in which `0` is any digit. Returns the two-digit number that starts at
/// each position.
#[inline(always)]
fn digit_pairs(bytes: &[u8; 8], shape: &[u8; 8]) -> Option<[u8; 8]> {
    let marks = (non_digits(word(shape)) >> 7) * 0xff;
    let values = u64::from_le_bytes(*bytes) ^ u64::from_le_bytes(*shape);
    (non_digits(values) | (values & marks) == 0)
        .then(|| (values * 10 + (values >> 8)).to_le_bytes())
}

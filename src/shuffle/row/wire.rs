//! Encodes single values as self-delimiting bytes that compare in the same order as the values.
//!
//! | value | bytes |
//! |---|---|
//! | null | `00` to go first, `FF` to go last; no other value starts with either |
//! | integer | a byte for sign and length, then the significant bytes, big-endian |
//! | float | the integer that has the same order |
//! | text | each byte plus 2, then `01`; UTF-8 has no byte over `F4`, so nothing needs escaping |
//!
//! A descending value has all its bits flipped. Readers and writers move whole words, so their
//! buffers end in [`PADDING`](self::PADDING).

use crate::data::simd::first_of;

/// The maximum encoded size of an `i64`.
pub(crate) const INT_BYTES: usize = 9;
/// The maximum encoded size of an `i128`.
pub(crate) const WIDE_BYTES: usize = 17;

pub(crate) const NULL_FIRST: u8 = 0x00;
pub(super) const NULL_LAST: u8 = 0xFF;
pub(super) const TEXT_END: u8 = 0x01;

const ONES: u64 = u64::from_ne_bytes([1; 8]);
const TEXT_SHIFT: u64 = 2 * ONES;

#[inline]
pub(crate) fn float_to_ordered(value: f64) -> i64 {
    let bits = value.to_bits() as i64;
    bits ^ ((bits >> 63) & i64::MAX)
}

#[inline]
pub(crate) fn float_from_ordered(ordered: i64) -> f64 {
    f64::from_bits((ordered ^ ((ordered >> 63) & i64::MAX)) as u64)
}

/// How many bytes follow an integer's first byte. The result is over 16 for a null.
#[inline]
pub(super) fn digits_after(first: u8) -> usize {
    usize::from(if first < 0x80 { 0x7F - first } else { first - 0x80 })
}

#[inline]
fn array<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    bytes[at..at + N].try_into().expect("the slice has N bytes")
}

/// Writes values into space that was sized beforehand.
pub(crate) struct RowWriter<'a> {
    pub(super) bytes: &'a mut [u8],
    pub(super) at: usize,
}

impl RowWriter<'_> {
    #[inline]
    pub fn byte(&mut self, byte: u8) {
        self.bytes[self.at] = byte;
        self.at += 1;
    }

    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) {
        self.bytes[self.at..self.at + bytes.len()].copy_from_slice(bytes);
        self.at += bytes.len();
    }

    /// Needs room for [`INT_BYTES`].
    #[inline(always)]
    pub fn int(&mut self, value: i64) {
        let sign = value >> 63;
        let digits = (71 - (value ^ sign).leading_zeros()) / 8;
        let room = &mut self.bytes[self.at..self.at + INT_BYTES];
        room[0] = (0x80 + digits as u8) ^ sign as u8;
        room[1..].copy_from_slice(&value.wrapping_shl(64 - 8 * digits).to_be_bytes());
        self.at += 1 + digits as usize;
    }

    /// Needs room for [`WIDE_BYTES`]. A value that fits an `i64` has the bytes of that `i64`.
    #[inline(always)]
    pub fn wide(&mut self, value: i128) {
        match i64::try_from(value) {
            Ok(narrow) => self.int(narrow),
            Err(_) => self.beyond_64_bits(value),
        }
    }

    #[cold]
    fn beyond_64_bits(&mut self, value: i128) {
        let sign = value >> 127;
        let digits = (135 - (value ^ sign).leading_zeros()) / 8;
        self.byte((0x80 + digits as u8) ^ sign as u8);
        self.raw(&value.to_be_bytes()[16 - digits as usize..]);
    }

    /// Needs room for one byte more than the text. `flip` is all ones for a descending value.
    #[inline(always)]
    pub fn text(&mut self, text: &str, flip: u64) {
        let (text, length) = (text.as_bytes(), text.len());
        let room = &mut self.bytes[self.at..=self.at + length];
        if length >= 8 {
            let shift = |word| ((u64::from_ne_bytes(word) + TEXT_SHIFT) ^ flip).to_ne_bytes();
            for (to, from) in room.as_chunks_mut().0.iter_mut().zip(text.as_chunks().0) {
                *to = shift(*from);
            }
            room[length - 8..length].copy_from_slice(&shift(array(text, length - 8)));
        } else if length >= 4 {
            for at in [0, length - 4] {
                let word = (u32::from_ne_bytes(array(text, at)) + TEXT_SHIFT as u32) ^ flip as u32;
                room[at..at + 4].copy_from_slice(&word.to_ne_bytes());
            }
        } else if length > 0 {
            for at in [0, length / 2, length - 1] {
                room[at] = (text[at] + 2) ^ flip as u8;
            }
        }
        room[length] = TEXT_END ^ flip as u8;
        self.at += length + 1;
    }
}

/// Reads what a [`RowWriter`] wrote.
pub(crate) struct RowReader<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) at: usize,
}

impl<'a> RowReader<'a> {
    /// `bytes` must extend one word past the last value.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    /// Steps over a null, if one is next.
    #[inline]
    pub fn null(&mut self) -> bool {
        let is_null = matches!(self.bytes[self.at], NULL_FIRST | NULL_LAST);
        self.at += usize::from(is_null);
        is_null
    }

    #[inline]
    pub fn raw(&mut self, length: usize) -> &'a [u8] {
        self.at += length;
        &self.bytes[self.at - length..self.at]
    }

    /// All the remaining bytes, including those of later rows.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..]
    }

    #[inline(always)]
    pub fn int(&mut self) -> i64 {
        let [first, body @ ..] = array::<INT_BYTES>(self.bytes, self.at);
        let sign = i64::from(!first as i8 >> 7);
        let digits = u32::from((first ^ sign as u8) & 0x7F);
        // Two shifts, because one by 64 would not clear the word.
        let half = 32u32.wrapping_sub(4 * digits);
        let magnitude =
            (u64::from_be_bytes(body) ^ sign as u64).wrapping_shr(half).wrapping_shr(half);
        self.at += 1 + digits as usize;
        magnitude as i64 ^ sign
    }

    #[inline(always)]
    pub fn wide(&mut self) -> i128 {
        if matches!(self.bytes[self.at], 0x78..0x88) {
            self.int().into()
        } else {
            self.beyond_56_bits()
        }
    }

    fn beyond_56_bits(&mut self) -> i128 {
        let first = self.bytes[self.at];
        let digits = digits_after(first);
        let mut whole = [if first < 0x80 { 0xFF } else { 0 }; 16];
        whole[16 - digits..].copy_from_slice(&self.raw(1 + digits)[1..]);
        i128::from_be_bytes(whole)
    }

    /// Appends a text's UTF-8.
    #[inline]
    pub fn text(&mut self, flip: u64, out: &mut Vec<u8>) {
        const SHORT_WORDS: usize = 3;
        for _ in 0..SHORT_WORDS {
            let word = u64::from_le_bytes(array(self.bytes, self.at)) ^ flip;
            let plain = word.wrapping_sub(TEXT_SHIFT);
            out.extend_from_slice(&plain.to_le_bytes());
            // The terminator is the first byte whose subtraction borrows.
            let ends = plain & !word & (0x80 * ONES);
            if ends != 0 {
                let length = ends.trailing_zeros() as usize / 8;
                out.truncate(out.len() - 8 + length);
                self.at += length + 1;
                return;
            }
            self.at += 8;
        }
        self.long_text(flip as u8, out);
    }

    #[inline(never)]
    fn long_text(&mut self, flip: u8, out: &mut Vec<u8>) {
        const LANES: usize = 16;
        let end = first_of::<1, false>(self.bytes, self.at, [TEXT_END ^ flip]);
        let length = out.len() + end - self.at;
        let lanes = self.bytes[self.at..].as_chunks::<LANES>().0;
        let plain = |lanes: &[u8; LANES]| lanes.map(|byte| (byte ^ flip).wrapping_sub(2));
        out.extend(lanes[..(end - self.at).div_ceil(LANES)].iter().flat_map(plain));
        out.truncate(length);
        self.at = end + 1;
    }
}

/// The bytes that always follow the last row, so that any value can be moved as whole words.
pub(crate) const PADDING: usize = 32;

//! A 16-byte stand-in for a key in a hash table: the whole of a short key, or the location of a long one.

use std::ops::Range;

/// The length of the longest key that fits.
const SHORT_KEY: usize = 15;
/// Markers for the last byte, where a short key has its length: `LONG` for a long key, and `STORED` for
/// a long key that has been stored.
const LONG: u8 = 0xFE;
const STORED: u8 = 0xFF;

/// A short key's digest is its bytes, zero padding and its length. A long key's is four bytes of hash,
/// four of length and, once the key is stored, seven of position. So only a short key's digest can
/// equal a stored digest.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(16))]
pub(super) struct Digest([u8; 16]);

impl PartialEq for Digest {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.words() == other.words()
    }
}

impl Digest {
    #[inline(always)]
    pub fn of(key: &[u8], hash_long_key: impl FnOnce(&[u8]) -> u64) -> Self {
        let (bits, last) = match (load_masked(key), key.len()) {
            (Some(bits), length) => (bits, length as u8),
            (None, length @ ..=SHORT_KEY) => (load_in_pieces(key), length as u8),
            (None, length) => (u128::from(hash_long_key(key) >> 32 | (length as u64) << 32), LONG),
        };
        Self::new(bits, last)
    }

    #[inline(always)]
    fn new(bits: u128, last: u8) -> Self {
        Self((bits | u128::from(last) << 120).to_le_bytes())
    }

    #[inline(always)]
    pub fn words(self) -> (u64, u64) {
        let bits = u128::from_le_bytes(self.0);
        (bits as u64, (bits >> 64) as u64)
    }

    #[inline(always)]
    pub fn is_long(self) -> bool {
        self.0[SHORT_KEY] >= LONG
    }

    /// The digest of a long key that has been stored at `start`.
    pub fn stored_at(self, start: usize) -> Self {
        Self::new(u128::from(self.words().0) | (start as u128) << 64, STORED)
    }

    /// The digest as it was before its key was stored.
    #[inline(always)]
    pub fn unstored(self) -> Self {
        if self.is_long() { Self::new(self.words().0.into(), LONG) } else { self }
    }

    /// Where a long key has been stored.
    #[inline(always)]
    pub fn place(self) -> Range<usize> {
        let (first, second) = self.words();
        let start = (second << 8 >> 8) as usize;
        start..start + (first >> 32) as usize
    }

    /// The key itself. Long keys are read from `long_keys`.
    #[inline(always)]
    pub fn key<'k>(&'k self, long_keys: &'k [u8]) -> &'k [u8] {
        if self.is_long() { &long_keys[self.place()] } else { &self.0[..self.0[SHORT_KEY].into()] }
    }
}

/// Loads a short key as a little-endian number without reading outside it.
#[inline]
fn load_in_pieces(key: &[u8]) -> u128 {
    fn ends<const N: usize>(key: &[u8], number: fn([u8; N]) -> u64) -> Option<u128> {
        let (first, last) = (number(*key.first_chunk()?), number(*key.last_chunk()?));
        Some(u128::from(first) | u128::from(last) << (8 * (key.len() - N)))
    }
    ends(key, u64::from_le_bytes)
        .or_else(|| ends(key, |bytes| u32::from_le_bytes(bytes).into()))
        .or_else(|| ends(key, |bytes| u16::from_le_bytes(bytes).into()))
        .unwrap_or_else(|| key.first().map_or(0, |&byte| byte.into()))
}

/// Does the same for nearly every short key, without branching on its length. Words in text vary in
/// length, so such a branch would be mispredicted about half the time. The benchmark's `word-count` and
/// `stations` gain about a tenth.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
#[allow(unsafe_code)]
fn load_masked(key: &[u8]) -> Option<u128> {
    const SMALLEST_PAGE: usize = 4096;
    static MASKS: [u128; SHORT_KEY + 1] = {
        let (mut masks, mut length) = ([0; _], 1);
        while length <= SHORT_KEY {
            masks[length] = masks[length - 1] << 8 | 0xFF;
            length += 1;
        }
        masks
    };
    let start = key.as_ptr();
    if !(1..=SHORT_KEY).contains(&key.len()) || start.addr() % SMALLEST_PAGE > SMALLEST_PAGE - 16 {
        return None;
    }
    let (low, high): (u64, u64);
    // SAFETY: the 16 bytes lie in the page of the key's first byte, so they can be read. Rust may
    // not read past the key, but machine code may, and what it finds there is masked away.
    unsafe {
        std::arch::asm!(
            "mov {low}, [{start}]",
            "mov {high}, [{start} + 8]",
            start = in(reg) start,
            low = out(reg) low,
            high = lateout(reg) high,
            options(pure, readonly, nostack, preserves_flags),
        );
    }
    Some((u128::from(low) | u128::from(high) << 64) & MASKS[key.len()])
}

#[cfg(not(target_arch = "x86_64"))]
fn load_masked(_: &[u8]) -> Option<u128> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_key_is_its_own_digest_wherever_it_lies_in_a_page() {
        let mut bytes = vec![0; 4096 + SHORT_KEY];
        fastrand::Rng::with_seed(1).fill(&mut bytes);
        for (start, length) in (0..4096).flat_map(|at| (0..=SHORT_KEY).map(move |n| (at, n))) {
            let key = &bytes[start..start + length];
            let mut padded = [0; 16];
            padded[..length].copy_from_slice(key);
            assert_eq!(load_in_pieces(key), u128::from_le_bytes(padded));
            assert!(load_masked(key).is_none_or(|bits| bits == u128::from_le_bytes(padded)));
            assert_eq!(Digest::of(key, |_| unreachable!()).key(&[]), key);
        }
    }
}

//! Sorts rows by their keys.
//!
//! Each row is represented by one word: the first of the bits in which any keys differ, then the row's number.
//! The words are radix-sorted, and each range of tied words gets new words from further into its keys.

use std::ops::Range;

use crate::data::simd::vectorized;
use crate::shuffle::row::{RowSlice, RowSpan};

/// Up to this many tied rows are sorted by comparing their keys.
const FEW_ROWS: usize = 6;
/// With fewer words than this, the counting tables cost more than they save.
const FEW_WORDS: usize = 384;
/// More words than this do not fit in cache, so they are split first.
const MANY_WORDS: usize = 1 << 16;
const DIGIT_BITS: u32 = 11;
const DIGIT_VALUES: usize = 1 << DIGIT_BITS;
/// With more ties than this for each word, a further digit costs less than sorting the ties.
const MAX_TIES: f64 = 0.25;

#[derive(Debug, Default)]
pub(super) struct RadixSort {
    words: Vec<u64>,
    spare: Vec<u64>,
    /// The bits of a word that hold the row's number.
    row_mask: u64,
}

impl RadixSort {
    /// Rows with equal keys end up in no particular order.
    pub fn sort(&mut self, rows: RowSlice<'_>) {
        let count = rows.spans.len();
        self.row_mask = count.next_power_of_two() as u64 - 1;
        self.words.clear();
        self.words.extend(0..count as u64);
        self.spare.resize(count, 0);
        let mut tied = vec![(0..count, 0)];
        while let Some((stretch, depth)) = tied.pop() {
            self.refine(rows, stretch, depth, &mut tied);
        }
    }

    /// The rows that were sorted last, by their numbers in key order, `batch` at a time.
    pub fn batches(
        &self,
        batch: usize,
    ) -> impl Iterator<Item = impl ExactSizeIterator<Item = usize>> {
        let row_mask = self.row_mask;
        self.words
            .chunks(batch)
            .map(move |words| words.iter().map(move |word| (word & row_mask) as usize))
    }

    /// Sorts a range of rows whose keys are equal before `depth`, and adds the ranges still tied to `tied`.
    fn refine(
        &mut self,
        rows: RowSlice<'_>,
        stretch: Range<usize>,
        mut depth: usize,
        tied: &mut Vec<(Range<usize>, usize)>,
    ) {
        let row_mask = self.row_mask;
        let span = |word: u64| rows.spans[(word & row_mask) as usize];
        let (words, spare) = (&mut self.words[stretch.clone()], &mut self.spare[stretch.clone()]);
        if words.len() <= FEW_ROWS {
            return words.sort_unstable_by_key(|&word| rows.key(span(word)));
        }

        let (mut shortest, mut longest) = (u32::MAX, 0);
        for word in words.iter_mut() {
            *word &= row_mask;
            let length = span(*word).key_len;
            (shortest, longest) = (shortest.min(length), longest.max(length));
        }
        let room = row_mask.leading_zeros();
        let mut packer = Packer { words, loaded: spare, room, used: 0 };
        let mut has_room = true;
        while has_room && depth < longest as usize {
            let differing = packer.load(|word| key_word(rows.bytes, span(word), depth));
            if differing == 0 && packer.used == 0 {
                depth += 8;
                let tails = packer.words.iter();
                let tails = tails.map(|&word| rows.key(span(word)).get(depth..).unwrap_or(&[]));
                let shared = tails.reduce(|shared, tail| &shared[..shared_length(shared, tail)]);
                depth += shared.map_or(0, <[u8]>::len);
                continue;
            }
            let left_out = packer.pack(differing);
            depth += left_out.leading_zeros() as usize / 8;
            has_room = differing != 0 && packer.used + 8 <= room;
        }
        // Keys may still differ in trailing zeros, which look like the end of a key.
        let is_whole = depth >= longest as usize
            && (shortest == longest || {
                let differing = packer.load(|word| span(word).key_len.into());
                packer.pack(differing) == 0
            });
        let used = packer.used;
        sort_words(words, spare, u64::BITS - used);

        if !is_whole {
            for_each_tie(words, !row_mask, |tie| {
                tied.push((stretch.start + tie.start..stretch.start + tie.end, depth));
            });
        }
    }
}

/// Fills words from the top with the bits in which rows differ. Of a decimal digit, that is only half.
struct Packer<'w> {
    words: &'w mut [u64],
    loaded: &'w mut [u64],
    /// How many bits of a word it may fill, and has filled.
    room: u32,
    used: u32,
}

impl Packer<'_> {
    /// Loads a number for each word, and returns the bits in which they differ.
    #[inline]
    fn load(&mut self, number: impl Fn(u64) -> u64) -> u64 {
        let (first, mut differing) = (number(self.words[0]), 0);
        for (loaded, &word) in self.loaded.iter_mut().zip(&*self.words) {
            *loaded = number(word);
            differing |= *loaded ^ first;
        }
        differing
    }

    /// Appends these `bits` of the loaded numbers. Returns those that did not fit.
    fn pack(&mut self, mut bits: u64) -> u64 {
        /// So many words stay in the nearest cache from one field to the next.
        const BLOCK: usize = 512;
        // For each run of bits: how far it moves up and then down, and where it ends up.
        let (mut fields, mut count) = ([(0, 0, 0); 32], 0);
        while bits != 0 && self.used < self.room {
            let from = bits.leading_zeros();
            let width = (bits << from).leading_ones().min(self.room - self.used);
            let mask = !(u64::MAX >> width);
            fields[count] = (from, self.used, mask >> self.used);
            bits &= !(mask >> from);
            (count, self.used) = (count + 1, self.used + width);
        }
        let (words, loaded, fields) = (&mut *self.words, &*self.loaded, &fields[..count]);
        vectorized(
            #[inline(always)]
            move || {
                for (words, loaded) in words.chunks_mut(BLOCK).zip(loaded.chunks(BLOCK)) {
                    for &(from, to, mask) in fields {
                        for (word, loaded) in words.iter_mut().zip(loaded) {
                            *word |= loaded << from >> to & mask;
                        }
                    }
                }
            },
        );
        bits
    }
}

/// Eight bytes of a key from `depth` on, with zeros past its end. `bytes` is padded.
#[inline]
pub(super) fn key_word(bytes: &[u8], span: RowSpan, depth: usize) -> u64 {
    let depth = depth.min(span.key_len as usize);
    let word = bytes[span.start + depth..].first_chunk().expect("the buffer is padded");
    let half_kept_bits = 4 * (span.key_len as usize - depth).min(8);
    u64::from_be_bytes(*word) & !(u64::MAX >> half_kept_bits >> half_kept_bits)
}

/// The length of the common prefix of `a` and `b`.
pub(super) fn shared_length(a: &[u8], b: &[u8]) -> usize {
    let (a_words, b_words) = (a.as_chunks::<8>().0, b.as_chunks::<8>().0);
    let whole = 8 * a_words.iter().zip(b_words).take_while(|(a, b)| a == b).count();
    whole + a[whole..].iter().zip(&b[whole..]).take_while(|(a, b)| a == b).count()
}

/// Visits each range of two or more sorted words that are equal under `mask`.
#[inline]
fn for_each_tie(words: &[u64], mask: u64, mut visit: impl FnMut(Range<usize>)) {
    let mut next = 1;
    while next < words.len() {
        let start = next - 1;
        while next < words.len() && (words[next] ^ words[start]) & mask == 0 {
            next += 1;
        }
        if next - start > 1 {
            visit(start..next);
        }
        next += 1;
    }
}

/// Sorts words by their bits from `lowest` up. Those below either agree or are ascending already.
fn sort_words(words: &mut [u64], spare: &mut [u64], lowest: u32) {
    if words.len() < FEW_WORDS {
        return words.sort_unstable();
    }
    if words.is_sorted() {
        return;
    }
    let differing = words.iter().fold(0, |bits, word| bits | (word ^ words[0]));
    let bits = lowest..u64::BITS - differing.leading_zeros();
    if words.len() > MANY_WORDS {
        return split_words(words, spare, bits);
    }
    let sorted_from = sort_by_digits(words, spare, bits);
    if sorted_from > lowest {
        finish_ties(words, spare, u64::MAX << sorted_from, lowest);
    }
}

/// Splits by the highest byte of `bits`, above which all words agree, and sorts each part.
fn split_words(words: &mut [u64], spare: &mut [u64], bits: Range<u32>) {
    let byte = |word: u64| usize::from((word >> bits.end.saturating_sub(8)) as u8);
    let mut ends = [0; 256];
    words.iter().for_each(|&word| ends[byte(word)] += 1);
    scatter(words, spare, &mut ends, byte);
    let mut start = 0;
    for end in ends.map(|end| end as usize) {
        words[start..end].copy_from_slice(&spare[start..end]);
        sort_words(&mut words[start..end], &mut spare[start..end], bits.start);
        start = end;
    }
}

/// Sorts by the highest two or three digits of `bits`, the lowest first, which takes no branch that depends
/// on the data. Returns the lowest bit that it sorted by.
fn sort_by_digits(words: &mut [u64], spare: &mut [u64], bits: Range<u32>) -> u32 {
    let shifts = [1, 2, 3].map(|place| bits.end.saturating_sub(place * DIGIT_BITS).max(bits.start));
    let digit = |place: usize| move |word: u64| (word >> shifts[place]) as usize % DIGIT_VALUES;
    let [mut high, mut middle] = [[0; DIGIT_VALUES]; 2];
    for &word in &*words {
        high[digit(0)(word)] += 1;
        middle[digit(1)(word)] += 1;
    }
    // How many other words each is likely to tie with, if the two digits are independent.
    let count = words.len() as f64;
    let chance = |counts: &[u32]| {
        counts.iter().map(|&it| u64::from(it).pow(2)).sum::<u64>() as f64 / (count * count)
    };
    let is_enough = shifts[1] == bits.start || count * chance(&high) * chance(&middle) < MAX_TIES;
    if !is_enough {
        let mut low = [0; DIGIT_VALUES];
        for (copy, &word) in spare.iter_mut().zip(&*words) {
            *copy = word;
            low[digit(2)(word)] += 1;
        }
        scatter(spare, words, &mut low, digit(2));
    }
    scatter(words, spare, &mut middle, digit(1));
    scatter(spare, words, &mut high, digit(0));
    shifts[if is_enough { 1 } else { 2 }]
}

/// Sorts words that are in order under `mask`. Equal keys are in order already, so they cost nothing.
fn finish_ties(words: &mut [u64], spare: &mut [u64], mask: u64, lowest: u32) {
    let mut done = 0;
    while let Some(found) = words[done..].array_windows().position(|[one, next]| one > next) {
        let at = done + found;
        let ties = |word: &&u64| (**word ^ words[at]) & mask == 0;
        let start = at - words[..at].iter().rev().take_while(ties).count();
        done = at + words[at..].iter().take_while(ties).count();
        sort_words(&mut words[start..done], &mut spare[start..done], lowest);
    }
}

/// Stably copies words to their digits' buckets. `counts` become the ends of the buckets.
#[inline]
fn scatter<const N: usize>(
    from: &[u64],
    to: &mut [u64],
    counts: &mut [u32; N],
    digit: impl Fn(u64) -> usize,
) {
    let mut start = 0;
    for count in counts.iter_mut() {
        start += std::mem::replace(count, start);
    }
    for &word in from {
        let place = &mut counts[digit(word)];
        to[*place as usize] = word;
        *place += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shuffle::row::Rows;

    #[test]
    fn agrees_with_comparing_the_keys() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut sort = RadixSort::default();
        for count in (0..40).chain([300, 500, 2_000, 5_000, 70_000]) {
            let alphabet = random.choice([&[0, 1][..], b"0123456789", &[0, 7, 128, 255]]).unwrap();
            let (shared, longest) = (random.usize(0..30), random.usize(1..24));
            let mut rows = Rows::default();
            for _ in 0..count {
                let tail = random.usize(0..=longest);
                let tail = (0..tail).map(|_| *random.choice(alphabet).unwrap());
                rows.push_key(&std::iter::repeat_n(b'p', shared).chain(tail).collect::<Vec<_>>());
            }
            sort.sort(rows.all());
            let mut keys: Vec<_> = rows.all().keys().collect();
            let sorted: Vec<_> = sort.batches(7).flatten().map(|row| keys[row]).collect();
            keys.sort();
            assert!(sorted == keys, "{count} keys over {alphabet:?}");
        }
    }
}

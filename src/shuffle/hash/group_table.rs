//! Gives each distinct key a number, from 0 in order of appearance.
//!
//! Each hash slot takes four bytes and holds only that number. The keys are stored in order of
//! appearance, so the frequent ones, which tend to come early, share a few pages and stay in cache.
//! Each key has a [`Digest`], and only a long key needs further storage.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use super::digest::Digest;
use crate::data::{Column, DictionaryId, TextDictionary, Values, gather, rows_where, starts_with};
use crate::shuffle::prefetch::prefetch;

/// Stands for null among keys that are text. It is not UTF-8.
const NULL_TEXT: &[u8] = b"\xFF";
/// Stands for a group that has not been looked up yet.
pub(super) const UNKNOWN: u32 = u32::MAX;
const FIRST_SLOTS: usize = 1 << 8;
/// A table with fewer slots than this is kept nearly empty, since a collision costs a mispredicted branch.
const SPARSE_SLOTS: usize = 1 << 17;
/// Up to this many keys stay in cache, so prefetching is not needed.
const CACHED_GROUPS: usize = 1 << 12;
/// How many keys go through each pass together in a larger table.
const STRIDE: usize = 256;

#[derive(Debug)]
pub(crate) struct GroupTable {
    /// 0 means empty. Otherwise the low bits, as many as a slot index has, hold the group number plus
    /// one. The bits above hold more of the hash, which avoids most comparisons with a wrong key.
    slots: Vec<u32>,
    digests: Vec<Digest>,
    long_keys: Vec<u8>,
    hasher: Hasher,
    /// The latest dictionary, and for each of its codes the group or [`UNKNOWN`].
    by_code: (DictionaryId, Vec<u32>),
}

#[derive(Debug, Clone)]
struct Hasher {
    for_long_keys: RandomState,
    seeds: [u64; 2],
}

impl Hasher {
    #[inline(always)]
    fn digest(&self, key: &[u8]) -> Digest {
        Digest::of(key, |key| self.for_long_keys.hash_one(key))
    }

    #[inline(always)]
    fn hash(&self, digest: Digest) -> u32 {
        let (first, second) = digest.words();
        let product = u128::from(first ^ self.seeds[0]) * u128::from(second ^ self.seeds[1]);
        let folded = (product >> 64) as u64 ^ product as u64;
        (folded.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32
    }
}

impl Default for GroupTable {
    fn default() -> Self {
        let for_long_keys = RandomState::default();
        let seeds = [for_long_keys.hash_one(0), for_long_keys.hash_one(1)];
        let hasher = Hasher { for_long_keys, seeds };
        let (digests, long_keys, by_code) = Default::default();
        Self { slots: vec![0; FIRST_SLOTS], digests, long_keys, hasher, by_code }
    }
}

impl GroupTable {
    /// The maximum number of groups that a table should be given.
    pub const MAX_GROUPS: usize = 1 << 29;

    pub fn len(&self) -> usize {
        self.digests.len()
    }

    #[inline]
    pub fn key(&self, group: usize) -> &[u8] {
        self.digests[group].key(&self.long_keys)
    }

    pub fn memory(&self) -> usize {
        size_of_val(&self.slots[..])
            + self.digests.capacity() * size_of::<Digest>()
            + self.long_keys.capacity()
            + size_of_val(&self.by_code.1[..])
    }

    /// Replaces the contents of `groups` with the group number of each item's key.
    pub fn assign<'k, T>(
        &mut self,
        items: &'k [T],
        key: impl Fn(&'k T) -> &'k [u8],
        groups: &mut Vec<u32>,
    ) {
        self.make_room(items.len());
        groups.resize(items.len(), 0);
        if self.len() > CACHED_GROUPS {
            let mut scratch = ([Digest::default(); STRIDE], [0; STRIDE]);
            for (items, groups) in items.chunks(STRIDE).zip(groups.chunks_mut(STRIDE)) {
                self.assign_in_passes(items, &key, groups, &mut scratch);
            }
            return;
        }
        // A loop that changes nothing in the table can keep all of it in registers.
        let (slots, known, hasher) = (&self.slots[..], &self.digests[..], self.hasher.clone());
        let mut unsure = Vec::new();
        for (row, (item, group)) in items.iter().zip(groups.iter_mut()).enumerate() {
            let digest = hasher.digest(key(item));
            *group = likely_group(slots, hasher.hash(digest));
            if known.get(*group as usize) != Some(&digest) {
                unsure.push((row, digest));
            }
        }
        for (row, digest) in unsure {
            groups[row] = self.find_or_add(digest, hasher.hash(digest), key(&items[row]));
        }
    }

    /// The same for the texts of a column. A null's key is not UTF-8.
    pub fn assign_texts(&mut self, column: &Column<'_>, groups: &mut Vec<u32>) {
        if let Values::Text(texts) = &column.values
            && let Some(coded) = texts.coded()
        {
            let (dictionary, codes) = (&coded.dictionary, column.nulls.in_codes(coded));
            if self.by_code.0 != dictionary.id {
                self.by_code = (dictionary.id.clone(), vec![UNKNOWN; dictionary.entries().len()]);
            }
            groups.clear();
            gather(&self.by_code.1, &codes, groups).expect("each code has an entry");
            if groups.contains(&UNKNOWN) {
                let rows = rows_where(groups.iter().map(|&group| group == UNKNOWN));
                let mut found = Vec::new();
                self.assign_each_text(&column.take(&rows), &mut found);
                for (row, group) in rows.into_iter().map(|row| row as usize).zip(found) {
                    (groups[row], self.by_code.1[codes[row] as usize]) = (group, group);
                }
            }
        } else if let Some(TextDictionary { entries, indices }) = TextDictionary::of(column) {
            let mut of_entries = Vec::new();
            self.assign_each_text(&entries, &mut of_entries);
            groups.clear();
            gather(&of_entries, &indices, groups).expect("each entry has a group");
        } else {
            self.assign_each_text(column, groups);
        }
    }

    pub(super) fn assign_each_text(&mut self, column: &Column<'_>, groups: &mut Vec<u32>) {
        if !column.nulls.any() {
            return self.assign(column.texts(), |text| text.as_bytes(), groups);
        }
        let mut texts: Vec<_> = column.texts().iter().map(|text| text.as_bytes()).collect();
        column.nulls.rows().for_each(|row| texts[row] = NULL_TEXT);
        self.assign(&texts, |text| text, groups);
    }

    /// Each pass prefetches what the next one reads, so that the cache misses of all keys overlap.
    #[inline(never)]
    fn assign_in_passes<'k, T>(
        &mut self,
        items: &'k [T],
        key: impl Fn(&'k T) -> &'k [u8],
        groups: &mut [u32],
        (digests, hashes): &mut ([Digest; STRIDE], [u32; STRIDE]),
    ) {
        let (slots, known, hasher) = (&self.slots[..], &self.digests[..], self.hasher.clone());
        for ((item, digest), hash) in items.iter().zip(&mut *digests).zip(&mut *hashes) {
            *digest = hasher.digest(key(item));
            *hash = hasher.hash(*digest);
            prefetch(slots, *hash as usize & (slots.len() - 1));
        }
        // Most keys are in their home slot, which takes no branch to try.
        let mask = slots.len() - 1;
        for (group, &hash) in groups.iter_mut().zip(&*hashes) {
            *group = (slots[hash as usize & mask] & mask as u32).wrapping_sub(1);
            prefetch(known, *group as usize);
        }
        let (mut unsure, mut count) = ([0u8; STRIDE], 0);
        for (row, (&group, digest)) in groups.iter().zip(&*digests).enumerate() {
            unsure[count % STRIDE] = row as u8;
            count += usize::from(known.get(group as usize) != Some(digest));
        }
        for row in unsure[..count].iter().map(|&row| usize::from(row)) {
            groups[row] = likely_group(slots, hashes[row]);
            prefetch(known, groups[row] as usize);
        }
        for at in 0..std::mem::take(&mut count) {
            let row = usize::from(unsure[at]);
            unsure[count % STRIDE] = row as u8;
            count += usize::from(known.get(groups[row] as usize) != Some(&digests[row]));
        }
        let unsure = unsure[..count].iter().map(|&row| usize::from(row));
        let likely = unsure.clone().filter_map(|row| known.get(groups[row] as usize));
        for place in likely.filter(|digest| digest.is_long()).map(|digest| digest.place()) {
            prefetch(&self.long_keys, place.start);
            prefetch(&self.long_keys, place.end);
        }
        for row in unsure {
            groups[row] = self.find_or_add(digests[row], hashes[row], key(&items[row]));
        }
    }

    #[inline(never)]
    fn find_or_add(&mut self, digest: Digest, hash: u32, key: &[u8]) -> u32 {
        let mask = self.slots.len() as u32 - 1;
        let mut at = hash & mask;
        while let slot @ 1.. = self.slots[at as usize] {
            let group = (slot & mask) - 1;
            if (slot ^ hash) & !mask == 0
                && self.digests[group as usize].unstored() == digest
                && (!digest.is_long() || starts_with(self.key(group as usize), key))
            {
                return group;
            }
            at = (at + 1) & mask;
        }
        if digest.is_long() {
            self.digests.push(digest.stored_at(self.long_keys.len()));
            self.long_keys.extend_from_slice(key);
        } else {
            self.digests.push(digest);
        }
        self.slots[at as usize] = hash & !mask | self.len() as u32;
        self.len() as u32 - 1
    }

    fn make_room(&mut self, more: usize) {
        let sparse = (16 * self.len()).min(SPARSE_SLOTS);
        let wanted = sparse.max((self.len() + more) / 5 * 8 + 16);
        if wanted <= self.slots.len() {
            return;
        }
        // Reinserting the keys in order of appearance gives the frequent ones their home slots.
        self.slots = vec![0; wanted.next_power_of_two()];
        let mask = self.slots.len() as u32 - 1;
        for (number, &digest) in (1..).zip(&self.digests) {
            let hash = self.hasher.hash(digest.unstored());
            let mut at = hash & mask;
            while self.slots[at as usize] != 0 {
                at = (at + 1) & mask;
            }
            self.slots[at as usize] = hash & !mask | number;
        }
    }
}

/// The first group whose slot agrees with `hash`, or `u32::MAX`.
#[inline(always)]
fn likely_group(slots: &[u32], hash: u32) -> u32 {
    let mask = slots.len() - 1;
    let mut at = hash as usize;
    loop {
        let slot = slots[at & mask];
        if ((slot ^ hash) as usize <= mask) | (slot == 0) {
            return (slot & mask as u32).wrapping_sub(1);
        }
        at += 1;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn agrees_with_a_hash_map() {
        let mut random = fastrand::Rng::with_seed(2);
        let (mut table, mut model, mut groups) =
            (GroupTable::default(), HashMap::new(), Vec::new());
        for _ in 0..100 {
            let mut key = || {
                let length = random.usize(0..22);
                (0..length).map(|_| u8::from(random.u8(0..6) == 0)).collect::<Vec<_>>()
            };
            let keys: Vec<_> = (0..300).map(|_| key()).collect();
            table.assign(&keys, Vec::as_slice, &mut groups);
            for (key, &group) in keys.iter().zip(&groups) {
                let next = model.len() as u32;
                assert_eq!(*model.entry(key.clone()).or_insert(next), group);
                assert_eq!(table.key(group as usize), key);
            }
        }
    }
}

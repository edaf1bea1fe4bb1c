//! Gives each distinct key a number, from 0 in order of appearance.
//!
//! A batch is hashed in one pass, which also asks for each key's slot, and probed in a second, so
//! the cache misses overlap. Short keys are compared as the words in their slots.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use super::prefetch::prefetch;

const SHORT_KEY: usize = 16;
const FIRST_SLOTS: usize = 1 << 8;
/// A table with fewer slots stays nearly empty, since a collision is a mispredicted branch.
const SPARSE_SLOTS: usize = 1 << 15;

/// A key as a slot holds it. With its length, the words tell a short key from every other.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
struct Slot {
    /// For a long key: where it starts in `keys`, and its hash.
    words: [u64; 2],
    /// The key's length plus one, or 0 in an empty slot.
    size: u32,
    group: u32,
}

#[derive(Debug)]
pub(crate) struct GroupTable {
    slots: Vec<Slot>,
    /// All the keys in order, and where each starts, followed by the last one's end.
    keys: Vec<u8>,
    starts: Vec<usize>,
    hasher: RandomState,
    seeds: [u64; 2],
    /// The batch at hand, with each key's first slot in `group`.
    probes: Vec<Slot>,
}

impl Default for GroupTable {
    fn default() -> Self {
        let hasher = RandomState::default();
        Self {
            slots: vec![Slot::default(); FIRST_SLOTS],
            keys: Vec::new(),
            starts: vec![0],
            seeds: [hasher.hash_one(0), hasher.hash_one(1)],
            hasher,
            probes: Vec::new(),
        }
    }
}

impl GroupTable {
    /// The most groups that a table should be given.
    pub const MOST_GROUPS: usize = 1 << 30;

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn key(&self, group: usize) -> &[u8] {
        &self.keys[self.starts[group]..self.starts[group + 1]]
    }

    pub fn memory(&self) -> usize {
        self.slots.len() * size_of::<Slot>() + self.keys.capacity() + self.starts.capacity() * 8
    }

    /// Replaces the contents of `groups` with the number of each key.
    pub fn assign<'k>(
        &mut self,
        keys: impl ExactSizeIterator<Item = &'k [u8]> + Clone,
        groups: &mut Vec<u32>,
    ) {
        self.make_room(keys.len());
        let mut probes = std::mem::take(&mut self.probes);
        probes.clear();
        probes.extend(keys.clone().map(|key| self.probe_for(key)));
        groups.clear();
        groups.extend(probes.iter().zip(keys).map(|(probe, key)| {
            let slot = &self.slots[probe.group as usize];
            let (low, high) = (slot.words[0] ^ probe.words[0], slot.words[1] ^ probe.words[1]);
            if low | high | u64::from(slot.size ^ probe.size) == 0 && key.len() <= SHORT_KEY {
                slot.group
            } else {
                self.find_or_add(probe, key)
            }
        }));
        self.probes = probes;
    }

    #[inline(always)]
    fn probe_for(&self, key: &[u8]) -> Slot {
        let words =
            if key.len() <= SHORT_KEY { short_words(key) } else { [0, self.hasher.hash_one(key)] };
        let product = u128::from(words[0] ^ self.seeds[0]) * u128::from(words[1] ^ self.seeds[1]);
        let folded = ((product >> 64) as u64 ^ product as u64).wrapping_add(key.len() as u64);
        let first =
            folded.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - self.slots.len().trailing_zeros());
        prefetch(&self.slots[first as usize]);
        Slot { words, size: key.len() as u32 + 1, group: first as u32 }
    }

    #[inline(never)]
    fn find_or_add(&mut self, probe: &Slot, key: &[u8]) -> u32 {
        let mut at = probe.group as usize;
        while self.slots[at].size != 0 {
            let slot = &self.slots[at];
            if slot.size == probe.size && slot.words[1] == probe.words[1] {
                let is_same = match key.len() {
                    ..=SHORT_KEY => slot.words[0] == probe.words[0],
                    length => &self.keys[slot.words[0] as usize..][..length] == key,
                };
                if is_same {
                    return slot.group;
                }
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
        let group = self.len();
        self.keys.extend_from_slice(key);
        self.starts.push(self.keys.len());
        self.slots[at] = self.slot_of(group, probe);
        group as u32
    }

    fn slot_of(&self, group: usize, probe: &Slot) -> Slot {
        let is_long = probe.size as usize > SHORT_KEY + 1;
        let first_word = if is_long { self.starts[group] as u64 } else { probe.words[0] };
        Slot { words: [first_word, probe.words[1]], size: probe.size, group: group as u32 }
    }

    fn make_room(&mut self, more: usize) {
        let sparse = (16 * self.len()).min(SPARSE_SLOTS);
        let wanted = sparse.max((self.len() + more) / 5 * 8 + 16);
        if wanted <= self.slots.len() {
            return;
        }
        // The old slots go first, so that both are never in memory. Placing the keys in order of
        // appearance gives the frequent ones, which tend to come early, their first choice.
        self.slots = Vec::new();
        self.slots = vec![Slot::default(); wanted.next_power_of_two()];
        let mut probes = std::mem::take(&mut self.probes);
        for first in (0..self.len()).step_by(256) {
            probes.clear();
            probes.extend(
                (first..self.len().min(first + 256)).map(|group| self.probe_for(self.key(group))),
            );
            for (group, probe) in (first..).zip(&probes) {
                let mut at = probe.group as usize;
                while self.slots[at].size != 0 {
                    at = (at + 1) & (self.slots.len() - 1);
                }
                self.slots[at] = self.slot_of(group, probe);
            }
        }
        self.probes = probes;
    }
}

/// All the bytes of a key of at most 16, some of them twice, with no branch on lengths from 4 up.
#[inline(always)]
fn short_words(key: &[u8]) -> [u64; 2] {
    let length = key.len();
    if length >= 4 {
        let quarter = |at: usize| {
            u64::from(u32::from_le_bytes(*key[at..].first_chunk().expect("in the key")))
        };
        let inset = length / 8 * 4;
        [quarter(0) | quarter(length - 4) << 32, quarter(inset) | quarter(length - 4 - inset) << 32]
    } else if length > 0 {
        [u32::from_le_bytes([key[0], key[length / 2], key[length - 1], 0]).into(), 0]
    } else {
        [0, 0]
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
            table.assign(keys.iter().map(Vec::as_slice), &mut groups);
            for (key, &group) in keys.iter().zip(&groups) {
                let next = model.len() as u32;
                assert_eq!(*model.entry(key.clone()).or_insert(next), group);
                assert_eq!(table.key(group as usize), key);
            }
        }
    }
}

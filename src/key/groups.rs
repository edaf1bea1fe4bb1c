//! Where groups begin among sorted rows.

use super::ColumnCodec;

/// The first few values of a key, such as those of its `group`.
#[derive(Debug, Clone)]
pub(crate) enum KeyPrefix {
    Values(Vec<ColumnCodec>),
    WholeKey,
}

impl KeyPrefix {
    /// This prefix of `key`, which may be cut short.
    #[inline]
    pub fn of<'k>(&self, key: &'k [u8]) -> &'k [u8] {
        match self {
            Self::Values(codecs) => {
                &key[..codecs
                    .iter()
                    .fold(0, |length, codec| length + codec.measure(&key[length..]))]
            }
            Self::WholeKey => key,
        }
    }
}

/// Follows sorted keys from batch to batch.
#[derive(Debug)]
pub(crate) struct GroupTracker<'p> {
    prefix: &'p KeyPrefix,
    /// The prefix of the last key so far.
    open: Option<Vec<u8>>,
}

impl<'p> GroupTracker<'p> {
    pub fn new(prefix: &'p KeyPrefix) -> Self {
        Self { prefix, open: None }
    }

    /// Calls `visit` for each key, with whether it starts a group and the length of its prefix.
    #[inline]
    pub fn follow<'k>(
        &mut self,
        keys: impl Iterator<Item = &'k [u8]>,
        mut visit: impl FnMut(bool, usize),
    ) {
        let mut open = self.open.as_deref();
        let mut newest = None;
        for key in keys {
            // No value's bytes begin another's, so only a new group's prefix has to be measured.
            match open {
                Some(prefix) if starts_with(key, prefix) => visit(false, prefix.len()),
                _ => {
                    let prefix = self.prefix.of(key);
                    (open, newest) = (Some(prefix), Some(prefix));
                    visit(true, prefix.len());
                }
            }
        }
        if let Some(prefix) = newest {
            prefix.clone_into(self.open.get_or_insert_default());
        }
    }

    /// Whether each key starts a group.
    pub fn starts<'k>(&mut self, keys: impl ExactSizeIterator<Item = &'k [u8]>) -> Vec<bool> {
        let mut starts = Vec::with_capacity(keys.len());
        self.follow(keys, |start, _| starts.push(start));
        starts
    }
}

/// Prefixes are mostly a few bytes long, where calling `memcmp` would be most of the cost.
#[inline]
fn starts_with(key: &[u8], prefix: &[u8]) -> bool {
    let length = prefix.len();
    let Some(head) = key.get(..length) else { return false };
    match length {
        0 => true,
        1..4 => [0, length / 2, length - 1].iter().all(|&at| head[at] == prefix[at]),
        4..8 => ends::<4>(head) == ends::<4>(prefix),
        8..=16 => ends::<8>(head) == ends::<8>(prefix),
        _ => head == prefix,
    }
}

#[inline]
fn ends<const N: usize>(bytes: &[u8]) -> (Option<&[u8; N]>, Option<&[u8; N]>) {
    (bytes.first_chunk(), bytes.last_chunk())
}

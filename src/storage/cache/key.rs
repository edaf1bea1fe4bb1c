//! The names of cache entries.

use std::fmt;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

/// A hash of all that an entry depends on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Key(pub(super) u128);

impl Key {
    /// A key that no other build of keyfold has.
    pub fn of(parts: &impl Serialize) -> Self {
        Self::for_any_build(&(env!("CARGO_PKG_VERSION"), env!("KEYFOLD_SOURCE_DIGEST"), parts))
    }

    pub fn for_any_build(parts: &impl Serialize) -> Self {
        Self(xxh3_128(&postcard::to_stdvec(parts).expect("a vector takes any bytes")))
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        u128::from_str_radix(text, 16).ok().map(Self).filter(|key| key.to_string() == text)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

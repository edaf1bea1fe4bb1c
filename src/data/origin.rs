//! The lineage of a field's values, limited to what later parts of the job need to know.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

/// Where a field's values come from. This is not part of a field's identity, so all origins compare equal.
#[derive(Debug, Clone, Default)]
pub(crate) struct Origin {
    /// Whether the values are unmodified csv or tsv cells, where an empty cell is null.
    pub is_cell: bool,
    /// Set for text that a writer copies as it is.
    pub verbatim: Option<Verbatim>,
    /// The guards of the plain `timestamp` readers that the values come from.
    guards: Vec<NanosGuard>,
}

impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Origin {}

impl Origin {
    /// The origin of a value that is computed from `sources` and keeps their precision.
    pub fn computed_from<'o>(sources: impl Iterator<Item = &'o Self>) -> Self {
        let mut guards: Vec<_> = sources.flat_map(|source| source.guards.clone()).collect();
        guards.sort_unstable_by_key(|guard| Arc::as_ptr(&guard.0));
        guards.dedup_by_key(|guard| Arc::as_ptr(&guard.0));
        Self { guards, ..Self::default() }
    }

    /// How many of the readers that the values come from must not truncate digits.
    pub fn strict_readers(&self) -> usize {
        self.guards.iter().filter(|guard| guard.forbids_cutting()).count()
    }

    /// Records that the job sorts or distinguishes these values, so their readers must not truncate digits
    /// unless the user asked for it.
    pub fn needs_every_digit(&self) {
        self.guards.iter().for_each(|guard| guard.0.store(true, Relaxed));
    }
}

/// How a hidden field holds values in their file's own form.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Verbatim {
    /// A csv cell, with its double quotes if it has any. One without them does not hold `delimiter`.
    Cell { delimiter: Option<u8> },
    /// The type, value and number format of a cell of a workbook.
    SheetCell,
    /// A whole JSON record.
    Record,
    /// The levels and physical values of a Parquet column with this serialized schema.
    Parquet(Vec<u8>),
}

impl Verbatim {
    /// The form that describes the values of both, if there is one.
    pub fn common(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            _ if self == other => Some(self.clone()),
            (Self::Cell { .. }, Self::Cell { .. }) => Some(Self::Cell { delimiter: None }),
            _ => None,
        }
    }
}

/// Tells the reader of a plain `timestamp` whether it may truncate digits past the microsecond. That depends
/// on parts of the job that are bound after the reader, so they share this flag with it.
#[derive(Debug, Clone, Default)]
pub(crate) struct NanosGuard(Arc<AtomicBool>);

impl NanosGuard {
    pub fn origin(&self) -> Origin {
        Origin { guards: vec![self.clone()], ..Origin::default() }
    }

    pub fn forbids_cutting(&self) -> bool {
        self.0.load(Relaxed)
    }
}

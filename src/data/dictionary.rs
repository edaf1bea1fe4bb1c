//! The distinct values that the codes of a column stand for, over many batches.

#![cfg_attr(not(feature = "parquet"), allow(dead_code))]

use std::sync::Arc;

pub(crate) struct Dictionary<T> {
    /// The last one is the placeholder of a null.
    entries: Vec<T>,
    /// The length in bytes of the longest text.
    pub longest: usize,
    pub id: DictionaryId,
}

/// Tells a dictionary from every other, even after it is gone.
#[derive(Debug, Clone, Default)]
pub(crate) struct DictionaryId(Arc<()>);

impl PartialEq for DictionaryId {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T> Dictionary<T> {
    pub fn new(mut entries: Vec<T>) -> Self
    where
        T: Default,
    {
        entries.push(T::default());
        Self { entries, longest: 0, id: DictionaryId::default() }
    }

    #[inline]
    pub fn entries(&self) -> &[T] {
        &self.entries
    }

    /// It follows the codes of all the values.
    pub fn null_code(&self) -> u32 {
        self.entries.len() as u32 - 1
    }
}

impl<'a> Dictionary<&'a str> {
    pub fn of_texts(texts: Vec<&'a str>) -> Self {
        Self { longest: texts.iter().map(|text| text.len()).max().unwrap_or(0), ..Self::new(texts) }
    }
}

//! The ints or texts of a column. They read as a slice, however they are held.
//!
//! A reader may leave them as codes into a dictionary. They are looked up when first read, so a column that
//! a filter does not test is only decoded for the rows that pass, and a group key is not decoded at all.
//! That makes the benchmark's `g01-parquet` and `parquet-folders` about twice as fast.

#![allow(unsafe_code)]

use std::fmt;
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut, Range};
use std::sync::{Arc, OnceLock};

use super::dictionary::Dictionary;

#[derive(Clone)]
pub(crate) struct Vector<T> {
    owned: Vec<T>,
    /// Takes the place of `owned`. A clone shares it, until it is changed.
    shared: Option<Arc<Shared<T>>>,
}

enum Shared<T> {
    #[cfg_attr(not(feature = "parquet"), expect(dead_code))]
    Plain(Vec<T>),
    Coded(Coded<T>),
}

pub(crate) struct Coded<T> {
    pub dictionary: Arc<Dictionary<T>>,
    /// Each is the index of an entry.
    pub codes: Vec<u32>,
    /// A `T` for each code. A cell of `T`s would fix the lifetime of a text column, which has to shrink.
    decoded: OnceLock<Box<[MaybeUninit<u64>]>>,
}

impl<T: Copy> Coded<T> {
    fn decoded(&self) -> &[T] {
        const { assert!(align_of::<T>() <= 8 && size_of::<T>().is_multiple_of(8)) };
        let count = self.codes.len();
        let words = self.decoded.get_or_init(|| {
            let mut words = Box::new_uninit_slice(count * size_of::<T>() / 8);
            // SAFETY: the words have the size and the alignment of `count` values.
            let slots: &mut [MaybeUninit<T>] =
                unsafe { std::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), count) };
            look_up(self.dictionary.entries(), &self.codes, slots);
            words
        });
        // SAFETY: every slot was filled above, with a copy of an entry of the dictionary that `self` holds.
        unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), count) }
    }
}

/// Takes eight at a time, so that they share the loop's overhead.
fn look_up<T: Copy>(entries: &[T], codes: &[u32], slots: &mut [MaybeUninit<T>]) {
    let ((eights, rest), (slot_eights, slot_rest)) = (codes.as_chunks(), slots.as_chunks_mut());
    let fill = |slots: &mut [MaybeUninit<T>], codes: &[u32]| {
        for (slot, &code) in slots.iter_mut().zip(codes) {
            slot.write(entries[code as usize]);
        }
    };
    for (slots, codes) in slot_eights.iter_mut().zip(eights) {
        let (slots, codes): (&mut [_; 8], &[_; 8]) = (slots, codes);
        fill(slots, codes);
    }
    fill(slot_rest, rest);
}

impl<T: Copy> Vector<T> {
    pub fn with_capacity(rows: usize) -> Self {
        Vec::with_capacity(rows).into()
    }

    /// Reading it panics if a code is not in the dictionary.
    pub fn of_codes(dictionary: Arc<Dictionary<T>>, codes: Vec<u32>) -> Self {
        Self::sharing(Shared::Coded(Coded { dictionary, codes, decoded: OnceLock::new() }))
    }

    /// The same values, which a clone does not copy.
    #[cfg(feature = "parquet")]
    pub fn shared(values: Vec<T>) -> Self {
        Self::sharing(Shared::Plain(values))
    }

    fn sharing(shared: Shared<T>) -> Self {
        Self { owned: Vec::new(), shared: Some(shared.into()) }
    }

    #[inline]
    pub fn coded(&self) -> Option<&Coded<T>> {
        match self.shared.as_deref() {
            Some(Shared::Coded(coded)) => Some(coded),
            _ => None,
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.coded().map_or_else(|| self[..].len(), |coded| coded.codes.len())
    }

    #[inline]
    pub fn push(&mut self, value: T) {
        self.to_mut().push(value);
    }

    #[inline]
    pub fn to_mut(&mut self) -> &mut Vec<T> {
        if self.shared.is_some() {
            self.make_owned();
        }
        &mut self.owned
    }

    #[cold]
    fn make_owned(&mut self) {
        *self = self.to_vec().into();
    }

    #[cfg(feature = "parquet")]
    pub fn into_vec(mut self) -> Vec<T> {
        std::mem::take(self.to_mut())
    }

    /// The given rows, in the given order.
    pub fn take(&self, rows: &[u32]) -> Self {
        match self.coded() {
            Some(coded) => Self::of_codes(coded.dictionary.clone(), pick(&coded.codes, rows)),
            None => pick(self, rows).into(),
        }
    }

    /// Keeps only these ascending stretches of rows.
    pub(super) fn keep(&mut self, stretches: &[Range<usize>]) {
        match self.shared.as_deref() {
            Some(Shared::Coded(Coded { dictionary, codes, .. })) => {
                *self = Self::of_codes(dictionary.clone(), join_stretches(codes, stretches));
            }
            Some(Shared::Plain(values)) => *self = join_stretches(values, stretches).into(),
            None => keep_stretches(&mut self.owned, stretches),
        }
    }
}

pub(super) fn pick<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    rows.iter().map(|&row| values[row as usize]).collect()
}

pub(super) fn keep_stretches<T: Copy>(values: &mut Vec<T>, stretches: &[Range<usize>]) {
    let mut kept = 0;
    for stretch in stretches {
        values.copy_within(stretch.clone(), kept);
        kept += stretch.len();
    }
    values.truncate(kept);
}

fn join_stretches<T: Copy>(values: &[T], stretches: &[Range<usize>]) -> Vec<T> {
    let mut kept = Vec::with_capacity(values.len());
    stretches.iter().for_each(|stretch| kept.extend_from_slice(&values[stretch.clone()]));
    kept
}

impl<T: Copy> Shared<T> {
    #[inline(never)]
    fn values(&self) -> &[T] {
        match self {
            Self::Plain(values) => values,
            Self::Coded(coded) => coded.decoded(),
        }
    }
}

impl<T: Copy> Deref for Vector<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        self.shared.as_deref().map_or(&self.owned, Shared::values)
    }
}

impl<T: Copy> DerefMut for Vector<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        self.to_mut()
    }
}

impl<T> From<Vec<T>> for Vector<T> {
    #[inline]
    fn from(owned: Vec<T>) -> Self {
        Self { owned, shared: None }
    }
}

impl<T> FromIterator<T> for Vector<T> {
    #[inline]
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

impl<'v, T: Copy> IntoIterator for &'v Vector<T> {
    type Item = &'v T;
    type IntoIter = std::slice::Iter<'v, T>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<T: Copy + PartialEq> PartialEq for Vector<T> {
    fn eq(&self, other: &Self) -> bool {
        self[..] == other[..]
    }
}

impl<T: Copy + fmt::Debug> fmt::Debug for Vector<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self[..].fmt(f)
    }
}

#[cfg(all(test, feature = "parquet"))]
mod tests {
    use super::*;

    #[test]
    fn every_form_behaves_as_a_vec() {
        let mut random = fastrand::Rng::with_seed(9);
        let dictionary = Arc::new(Dictionary::of_texts(vec!["a", "", "bcd"]));
        for rows in 1..60 {
            let codes: Vec<_> = (0..rows).map(|_| random.u32(..3)).collect();
            let model = pick(dictionary.entries(), &codes);
            let coded = Vector::of_codes(dictionary.clone(), codes);
            for vector in [coded, Vector::shared(model.clone()), model.clone().into()] {
                let chosen: Vec<_> = (0..9).map(|_| random.u32(..rows as u32)).collect();
                assert_eq!(vector.take(&chosen)[..], pick(&model, &chosen));
                let (mut kept, cut) = (vector.clone(), random.usize(..rows));
                kept.keep(&[0..cut, cut + 1..rows]);
                assert_eq!(kept[..], [&model[..cut], &model[cut + 1..]].concat());
                let mut changed = vector.clone();
                changed[cut] = "new";
                assert!(changed.coded().is_none() && changed[cut] == "new");
                assert_eq!((vector.len(), &vector[..]), (rows, &model[..]));
            }
        }
    }
}

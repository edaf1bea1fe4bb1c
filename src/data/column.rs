//! One field's values for a batch of records.

use std::borrow::Cow;
use std::ops::Range;

use super::types::Type;
use super::vector::{Coded, Vector, keep_stretches, pick};

/// The values of a column, in the physical representation of its type. A null is stored as `0` or `""`.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) enum Values<'a> {
    /// A field that nothing downstream reads, so it was dropped or never built.
    #[default]
    Unused,
    /// An `int`; a `bool` as 0 or 1; a `date` as days and a `timestamp` as microseconds since 1970; a
    /// `decimal` as its unscaled value, as long as every value in the column fits 64 bits.
    Int(Vector<i64>),
    /// A `decimal` as its unscaled value. Any batch of a decimal field may use either `Int` or `Wide`.
    Wide(Vec<i128>),
    /// Finite, and never `-0.0`.
    Float(Vec<f64>),
    /// A `string`, or valid JSON text other than `null`. A `json` value may still contain its original white
    /// space, which is removed when it is written or cast. Lists, maps and structs are compact.
    Text(Vector<&'a str>),
}

impl<'a> Values<'a> {
    /// The placeholder values for `rows` nulls of type `ty`.
    pub fn blank(ty: &Type, rows: usize) -> Self {
        Column::repeat(ty, Value::Null, rows).values
    }

    /// Makes a decimal's values 128 bits wide.
    pub fn widen(&mut self) {
        if let Self::Int(values) = self {
            *self = Self::Wide(values.iter().map(|&narrow| narrow.into()).collect());
        }
    }

    /// Replaces a row's value with one of the same type. A decimal column widens when it has to.
    #[inline]
    pub fn set(&mut self, row: usize, value: Value<'a>) {
        match (&mut *self, value) {
            (Self::Int(values), Value::Int(value)) => values[row] = value,
            (Self::Text(values), Value::Text(value)) => values[row] = value,
            (Self::Float(values), Value::Float(value)) => values[row] = value,
            (Self::Wide(values), Value::Int(value)) => values[row] = value.into(),
            (Self::Wide(values), Value::Wide(value)) => values[row] = value,
            (Self::Int(_), Value::Wide(_)) => {
                self.widen();
                self.set(row, value);
            }
            _ => unreachable!("a column is only given values of its own type"),
        }
    }
}

/// A column's null mask. Rows past the end of the mask are not null, so most columns allocate nothing.
#[derive(Debug, Clone, Default)]
pub(crate) struct Nulls(Vec<bool>);

impl Nulls {
    pub fn all(rows: usize) -> Self {
        Self(vec![true; rows])
    }

    /// Whether any row is null.
    #[inline]
    pub fn any(&self) -> bool {
        !self.0.is_empty()
    }

    #[inline]
    pub fn get(&self, row: usize) -> bool {
        self.0.get(row).copied().unwrap_or(false)
    }

    pub fn set(&mut self, row: usize) {
        if self.0.len() <= row {
            self.0.resize(row + 1, false);
        }
        self.0[row] = true;
    }

    /// The null rows, ascending.
    pub fn rows(&self) -> impl Iterator<Item = usize> + '_ {
        self.0.iter().enumerate().filter_map(|(row, null)| null.then_some(row))
    }

    /// The codes, with the dictionary's null code in each null row.
    pub fn in_codes<'c, T>(&self, coded: &'c Coded<T>) -> Cow<'c, [u32]> {
        let mut codes = Cow::from(&coded.codes);
        self.rows().for_each(|row| codes.to_mut()[row] = coded.dictionary.null_code());
        codes
    }

    pub fn take(&self, rows: &[u32]) -> Self {
        if !self.any() {
            return Self::default();
        }
        rows.iter().map(|&row| self.get(row as usize)).collect()
    }
}

impl FromIterator<bool> for Nulls {
    fn from_iter<I: IntoIterator<Item = bool>>(flags: I) -> Self {
        let mut flags: Vec<bool> = flags.into_iter().collect();
        flags.truncate(flags.iter().rposition(|&null| null).map_or(0, |last| last + 1));
        Self(flags)
    }
}

/// A column of values and its null mask. Text is borrowed from the input buffer, or from the arena of the
/// step that produced it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Column<'a> {
    pub values: Values<'a>,
    pub nulls: Nulls,
}

/// A single value, for use outside hot paths. A decimal is `Int` or `Wide`, as in a column.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Value<'a> {
    Null,
    Int(i64),
    Wide(i128),
    Float(f64),
    Text(&'a str),
}

impl Value<'_> {
    /// The same value, with its text in `arena`.
    pub fn copy_to(self, arena: &bumpalo::Bump) -> Value<'_> {
        match self {
            Self::Null => Value::Null,
            Self::Int(value) => Value::Int(value),
            Self::Wide(value) => Value::Wide(value),
            Self::Float(value) => Value::Float(value),
            Self::Text(text) => Value::Text(arena.alloc_str(text)),
        }
    }
}

impl<'a> Column<'a> {
    /// The total length in bytes of the text values in `rows`. Other types count as zero.
    pub fn text_bytes(&self, rows: Range<usize>) -> usize {
        match &self.values {
            Values::Text(texts) => texts[rows].iter().map(|text| text.len()).sum(),
            _ => 0,
        }
    }

    /// At least the total length of its text values. Codes of short texts are not looked up for it.
    pub fn max_text_bytes(&self) -> usize {
        const SHORT_BYTES: usize = 64;
        match &self.values {
            Values::Text(texts)
                if let Some(coded) = texts.coded()
                    && coded.dictionary.longest <= SHORT_BYTES =>
            {
                coded.dictionary.longest * coded.codes.len()
            }
            _ => self.text_bytes(0..self.len()),
        }
    }

    /// The length in bytes of its longest text value.
    pub fn longest_text(&self) -> usize {
        match &self.values {
            Values::Text(texts) => texts.iter().map(|text| text.len()).max().unwrap_or(0),
            _ => 0,
        }
    }

    pub fn new(values: Values<'a>, nulls: Nulls) -> Self {
        Self { values, nulls }
    }

    /// A column with no nulls.
    pub fn full(values: Values<'a>) -> Self {
        Self::new(values, Nulls::default())
    }

    /// An empty column to [`push`](Self::push) to.
    pub fn with_capacity(ty: &Type, rows: usize) -> Self {
        Self::full(match ty {
            Type::Float => Values::Float(Vec::with_capacity(rows)),
            Type::String | Type::Json | Type::List(_) | Type::Map(..) | Type::Struct(_) => {
                Values::Text(Vector::with_capacity(rows))
            }
            _ => Values::Int(Vector::with_capacity(rows)),
        })
    }

    /// A column of `value` repeated `rows` times.
    pub fn repeat(ty: &Type, value: Value<'a>, rows: usize) -> Self {
        let mut one = Self::with_capacity(ty, 1);
        one.push(value);
        let values = match one.values {
            Values::Unused => Values::Unused,
            Values::Int(one) => Values::Int(vec![one[0]; rows].into()),
            Values::Wide(one) => Values::Wide(vec![one[0]; rows]),
            Values::Float(one) => Values::Float(vec![one[0]; rows]),
            Values::Text(one) => Values::Text(vec![one[0]; rows].into()),
        };
        Self::new(values, Nulls::all(if value == Value::Null { rows } else { 0 }))
    }

    pub fn len(&self) -> usize {
        match &self.values {
            Values::Unused => 0,
            Values::Int(values) => values.len(),
            Values::Wide(values) => values.len(),
            Values::Float(values) => values.len(),
            Values::Text(values) => values.len(),
        }
    }

    /// Appends a value of the column's type. A decimal column widens when it has to.
    #[inline]
    pub fn push(&mut self, value: Value<'a>) {
        match (&mut self.values, value) {
            (Values::Int(values), Value::Int(value)) => values.push(value),
            (Values::Text(values), Value::Text(value)) => values.push(value),
            (Values::Float(values), Value::Float(value)) => values.push(value),
            (Values::Wide(values), Value::Int(value)) => values.push(value.into()),
            (Values::Wide(values), Value::Wide(value)) => values.push(value),
            (Values::Int(values), Value::Wide(value)) => match i64::try_from(value) {
                Ok(narrow) => values.push(narrow),
                Err(_) => {
                    let earlier = values.iter().map(|&narrow| i128::from(narrow));
                    self.values = Values::Wide(earlier.chain([value]).collect());
                }
            },
            (_, Value::Null) => self.push_null(),
            _ => unreachable!("the plan gives each column values of its own type"),
        }
    }

    pub fn push_null(&mut self) {
        self.nulls.set(self.len());
        match &mut self.values {
            Values::Unused => {}
            Values::Int(values) => values.push(0),
            Values::Wide(values) => values.push(0),
            Values::Float(values) => values.push(0.0),
            Values::Text(values) => values.push(""),
        }
    }

    /// Gives each of `rows`, which are not null, the next of `values`.
    pub fn scatter(&mut self, rows: &[u32], values: &Self) {
        for (at, &row) in rows.iter().enumerate() {
            match values.get(at) {
                Value::Null => self.set_null(row as usize),
                value => self.values.set(row as usize, value),
            }
        }
    }

    /// Makes a row null, whatever it held.
    pub fn set_null(&mut self, row: usize) {
        self.nulls.set(row);
        match &mut self.values {
            Values::Unused => {}
            Values::Int(values) => values[row] = 0,
            Values::Wide(values) => values[row] = 0,
            Values::Float(values) => values[row] = 0.0,
            Values::Text(values) => values[row] = "",
        }
    }

    #[inline]
    pub fn get(&self, row: usize) -> Value<'a> {
        match &self.values {
            _ if self.nulls.get(row) => Value::Null,
            Values::Unused => Value::Null,
            Values::Int(values) => Value::Int(values[row]),
            Values::Wide(values) => Value::Wide(values[row]),
            Values::Float(values) => Value::Float(values[row]),
            Values::Text(values) => Value::Text(values[row]),
        }
    }

    /// The given rows, in the given order.
    pub fn take(&self, rows: &[u32]) -> Self {
        let values = match &self.values {
            Values::Unused => return Self::default(),
            Values::Int(values) => Values::Int(values.take(rows)),
            Values::Wide(values) => Values::Wide(pick(values, rows)),
            Values::Float(values) => Values::Float(pick(values, rows)),
            Values::Text(values) => Values::Text(values.take(rows)),
        };
        Self::new(values, self.nulls.take(rows))
    }

    /// Keeps only these stretches of rows, which are `rows` in all.
    pub(super) fn keep(&mut self, stretches: &[Range<usize>], rows: &[u32]) {
        match &mut self.values {
            Values::Unused => return,
            Values::Int(values) => values.keep(stretches),
            Values::Wide(values) => keep_stretches(values, stretches),
            Values::Float(values) => keep_stretches(values, stretches),
            Values::Text(values) => values.keep(stretches),
        }
        self.nulls = self.nulls.take(rows);
    }

    /// The values of a column that the plan knows to be held as text.
    pub fn texts(&self) -> &[&'a str] {
        match &self.values {
            Values::Text(values) => values,
            _ => unreachable!("the plan reads only live text columns as text"),
        }
    }

    /// The values of an int, bool, date or timestamp column.
    pub fn ints(&self) -> &[i64] {
        match &self.values {
            Values::Int(values) => values,
            _ => unreachable!("the plan reads only live integer columns as integers"),
        }
    }

    pub fn floats(&self) -> &[f64] {
        match &self.values {
            Values::Float(values) => values,
            _ => unreachable!("the plan reads only live float columns as floats"),
        }
    }
}

/// Appends the values at `indices` to `out`, unless one is out of range. It takes eight at a time,
/// so that they share the loop's overhead.
#[inline]
pub(crate) fn gather<T: Copy + Default>(
    values: &[T],
    indices: &[u32],
    out: &mut Vec<T>,
) -> Option<()> {
    let start = out.len();
    out.resize(start + indices.len(), T::default());
    let ((eights, rest), (out_eights, out_rest)) =
        (indices.as_chunks::<8>(), out[start..].as_chunks_mut::<8>());
    for (out, eight) in out_eights.iter_mut().zip(eights) {
        for (out, &index) in out.iter_mut().zip(eight) {
            *out = *values.get(index as usize)?;
        }
    }
    for (out, &index) in out_rest.iter_mut().zip(rest) {
        *out = *values.get(index as usize)?;
    }
    Some(())
}

/// A text column, with a null for each `None`.
impl<'a> FromIterator<Option<&'a str>> for Column<'a> {
    #[inline]
    fn from_iter<I: IntoIterator<Item = Option<&'a str>>>(texts: I) -> Self {
        let mut nulls = Nulls::default();
        let text = |(row, text): (usize, Option<&'a str>)| {
            text.unwrap_or_else(|| {
                nulls.set(row);
                ""
            })
        };
        Self::new(Values::Text(texts.into_iter().enumerate().map(text).collect()), nulls)
    }
}

/// A value that outlives any batch, such as a literal or a param.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) enum OwnedValue {
    #[default]
    Null,
    Int(i64),
    Wide(i128),
    Float(f64),
    Text(Box<str>),
}

impl OwnedValue {
    pub fn as_value(&self) -> Value<'_> {
        match self {
            Self::Null => Value::Null,
            Self::Int(value) => Value::Int(*value),
            Self::Wide(value) => Value::Wide(*value),
            Self::Float(value) => Value::Float(*value),
            Self::Text(value) => Value::Text(value),
        }
    }
}

impl From<Value<'_>> for OwnedValue {
    fn from(value: Value<'_>) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Int(value) => Self::Int(value),
            Value::Wide(value) => Self::Wide(value),
            Value::Float(value) => Self::Float(value),
            Value::Text(value) => Self::Text(value.into()),
        }
    }
}

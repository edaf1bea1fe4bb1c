//! Encodes whole columns into rows of bytes, and decodes them again.

use super::rows::Slots;
use super::wire::{
    INT_BYTES, NULL_FIRST, NULL_LAST, RowReader, RowWriter, TEXT_END, WIDE_BYTES, digits_after,
    float_from_ordered, float_to_ordered,
};
use crate::data::{Column, Nulls, Type, Value, Values};

/// A read position in each of a set of rows.
#[derive(Debug, Clone)]
pub(crate) struct Cursors<'a> {
    bytes: &'a [u8],
    places: Vec<usize>,
}

impl<'a> Cursors<'a> {
    pub fn new(bytes: &'a [u8], places: Vec<usize>) -> Self {
        Self { bytes, places }
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// Calls `read` for each row, with a reader at the row's position and the matching item of `with`.
    #[inline]
    pub fn each<T>(
        &mut self,
        with: impl IntoIterator<Item = T>,
        mut read: impl FnMut(&mut RowReader<'a>, T),
    ) {
        for (place, item) in self.places.iter_mut().zip(with) {
            let mut reader = RowReader { bytes: self.bytes, at: *place };
            read(&mut reader, item);
            *place = reader.at;
        }
    }

    #[inline]
    fn collect<T: Default>(
        &mut self,
        mut read: impl FnMut(&mut RowReader<'a>) -> T,
    ) -> (Vec<T>, Nulls) {
        let (bytes, mut nulls) = (self.bytes, Nulls::default());
        let values = self.places.iter_mut().enumerate().map(|(row, place)| {
            let mut reader = RowReader { bytes, at: *place };
            let value = if matches!(bytes[*place], NULL_FIRST | NULL_LAST) {
                nulls.set(row);
                reader.at += 1;
                T::default()
            } else {
                read(&mut reader)
            };
            *place = reader.at;
            value
        });
        (values.collect(), nulls)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum ColumnEncoding {
    Int,
    Decimal,
    Float,
    Text,
}

/// How one column's values are encoded in rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct ColumnCodec {
    form: ColumnEncoding,
    /// All ones if descending.
    flip: i64,
    null: u8,
}

impl ColumnCodec {
    /// A null, as a [`plain`](Self::plain) codec writes it.
    pub const PLAIN_NULL: u8 = NULL_LAST;

    /// Ascending, with nulls last.
    pub fn plain(ty: &Type) -> Self {
        Self::new(ty, false, false)
    }

    pub fn new(ty: &Type, descending: bool, nulls_first: bool) -> Self {
        let form = match ty {
            Type::Int | Type::Bool | Type::Date | Type::Timestamp | Type::TimestampNanos => {
                ColumnEncoding::Int
            }
            Type::Decimal(_) => ColumnEncoding::Decimal,
            Type::Float => ColumnEncoding::Float,
            Type::String | Type::Json | Type::List(_) | Type::Map(..) | Type::Struct(_) => {
                ColumnEncoding::Text
            }
        };
        let null = if nulls_first { NULL_FIRST } else { NULL_LAST };
        Self { form, flip: -i64::from(descending), null }
    }

    pub(super) fn is_text(&self) -> bool {
        self.form == ColumnEncoding::Text
    }

    /// Adds to `sizes` the maximum encoded size of each row's value.
    pub fn add_sizes(column: &Column<'_>, sizes: &mut [usize]) {
        match &column.values {
            Values::Text(texts) => {
                sizes.iter_mut().zip(texts).for_each(|(size, text)| *size += text.len() + 1);
            }
            Values::Wide(_) => sizes.iter_mut().for_each(|size| *size += WIDE_BYTES),
            _ => sizes.iter_mut().for_each(|size| *size += INT_BYTES),
        }
    }

    pub fn write(&self, column: &Column<'_>, slots: &mut Slots<'_>) {
        let (flip, nulls) = (self.flip, &column.nulls);
        match &column.values {
            Values::Int(values) => self.fill(values, nulls, slots, |out, int| out.int(int ^ flip)),
            Values::Wide(values) => {
                self.fill(values, nulls, slots, |out, wide| out.wide(wide ^ i128::from(flip)));
            }
            Values::Float(values) => {
                self.fill(values, nulls, slots, |out, x| out.int(float_to_ordered(x) ^ flip));
            }
            Values::Text(values) => {
                self.fill(values, nulls, slots, |out, text| out.text(text, flip as u64));
            }
            Values::Unused => unreachable!("the plan keeps the columns that rows are made of"),
        }
    }

    #[inline]
    fn fill<T: Copy>(
        &self,
        values: &[T],
        nulls: &Nulls,
        slots: &mut Slots<'_>,
        write: impl Fn(&mut RowWriter<'_>, T),
    ) {
        if nulls.any() {
            slots.fill(values.iter().enumerate(), |out, (row, &value)| {
                if nulls.get(row) { out.byte(self.null) } else { write(out, value) }
            });
        } else {
            slots.fill(values, |out, &value| write(out, value));
        }
    }

    /// Reads the next value of each row. Text is kept in `text`.
    pub fn read<'t>(&self, rows: &mut Cursors<'_>, text: &'t mut Vec<u8>) -> Column<'t> {
        let flip = self.flip;
        match self.form {
            ColumnEncoding::Int => {
                let (values, nulls) = rows.collect(|reader| reader.int() ^ flip);
                Column::new(Values::Int(values.into()), nulls)
            }
            ColumnEncoding::Float => {
                let (values, nulls) =
                    rows.collect(|reader| float_from_ordered(reader.int() ^ flip));
                Column::new(Values::Float(values), nulls)
            }
            ColumnEncoding::Decimal => {
                let mut column = Column::with_capacity(&Type::Decimal(0), rows.len());
                rows.each(0.., |reader, _| match reader.null() {
                    true => column.push_null(),
                    false => column.push(Value::Wide(reader.wide() ^ i128::from(flip))),
                });
                column
            }
            ColumnEncoding::Text => {
                text.clear();
                let (lengths, nulls) = rows.collect(|reader| {
                    let start = text.len();
                    reader.text(flip as u64, text);
                    text.len() - start
                });
                let mut rest = simdutf8::basic::from_utf8(text).expect("it was written from text");
                let texts = lengths.iter().map(|&length| {
                    let value;
                    (value, rest) = rest.split_at(length);
                    value
                });
                Column::new(Values::Text(texts.collect()), nulls)
            }
        }
    }

    /// Reads one value. Its text is kept in `text`.
    pub fn read_value<'t>(&self, reader: &mut RowReader<'_>, text: &'t mut Vec<u8>) -> Value<'t> {
        match self.form {
            _ if reader.null() => Value::Null,
            ColumnEncoding::Int => Value::Int(reader.int() ^ self.flip),
            ColumnEncoding::Decimal => Value::Wide(reader.wide() ^ i128::from(self.flip)),
            ColumnEncoding::Float => Value::Float(float_from_ordered(reader.int() ^ self.flip)),
            ColumnEncoding::Text => {
                text.clear();
                reader.text(self.flip as u64, text);
                Value::Text(str::from_utf8(text).expect("it was written from text"))
            }
        }
    }

    /// The length of the value that `bytes` starts with, or the length of `bytes` if the value is truncated.
    #[inline]
    pub fn measure(&self, bytes: &[u8]) -> usize {
        match bytes.first() {
            None => 0,
            Some(&(NULL_FIRST | NULL_LAST)) => 1,
            Some(_) if self.form == ColumnEncoding::Text => {
                memchr::memchr(TEXT_END ^ self.flip as u8, bytes).map_or(bytes.len(), |end| end + 1)
            }
            Some(&first) => (1 + digits_after(first)).min(bytes.len()),
        }
    }

    /// Steps over the next value of each row.
    pub fn skip(&self, rows: &mut Cursors<'_>) {
        rows.each(0.., |reader, _| reader.at += self.measure(reader.rest()));
    }
}

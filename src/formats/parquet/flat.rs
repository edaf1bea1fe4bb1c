//! The fast path for reading a column of strings or numbers that is in no list.
//!
//! The `parquet` crate reference-counts each string or decimal that it returns, and its numbers have to
//! be copied to be widened. Here a dictionary is checked and converted once, and plain values a batch
//! at a time. Anything unusual (another encoding, invalid UTF-8 or corrupt data) returns `None`, and
//! the caller then reads the same rows with the crate.

use std::sync::Arc;

use bumpalo::Bump;
use bytes::Bytes;
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::{Page, PageReader};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::logical::{LogicalKind, Raw};
use super::pages::{PageSections, Pages};
use super::plain::{FloatForm, IntForm, read_strings};
use super::runs::RleRuns;
use crate::data::simd::vectorized;
use crate::data::{Dictionary, Vector, gather};

/// The kind of values that a column has, with its dictionary.
pub(super) enum FlatKind<'c> {
    Strings(Vec<&'c str>),
    Ints(IntForm, Vec<i64>),
    /// 64-bit ints, whose dictionary page needs no decoding.
    Words(Bytes),
    Floats(FloatForm, Vec<f64>),
    /// Rows use each entry often, so they are passed on as codes.
    CodedStrings(Arc<Dictionary<&'c str>>),
    /// The same. The entries need no conversion.
    CodedInts(IntForm, Arc<Dictionary<i64>>),
}

impl FlatKind<'_> {
    /// `None` for a column that only the `parquet` crate can read.
    pub fn of(column: &ColumnDescriptor, logical: LogicalKind) -> Option<Self> {
        if column.max_rep_level() > 0 {
            return None;
        }
        Some(match (column.physical_type(), logical, column.type_length()) {
            (Physical::BYTE_ARRAY, LogicalKind::Text | LogicalKind::Binary, _) => {
                Self::Strings(Vec::new())
            }
            (Physical::INT32, ..) => Self::Ints(IntForm::Int32, Vec::new()),
            (Physical::INT64, ..) => Self::Ints(IntForm::Int64, Vec::new()),
            (Physical::FIXED_LEN_BYTE_ARRAY, LogicalKind::Decimal(_), width @ 1..=16) => {
                Self::Ints(IntForm::BigEndian(width as usize), Vec::new())
            }
            (Physical::FLOAT, ..) => Self::Floats(FloatForm::Single, Vec::new()),
            (Physical::DOUBLE, ..) => Self::Floats(FloatForm::Double, Vec::new()),
            _ => return None,
        })
    }

    /// `is_kept` says whether ints can be used without conversion.
    fn into_coded(self, rows: usize, is_kept: impl Fn(&[i64]) -> bool) -> Self {
        const MIN_USES: usize = 4;
        let is_small = |entries: usize| (1..=rows / MIN_USES).contains(&entries);
        match self {
            Self::Strings(texts) if is_small(texts.len()) => {
                Self::CodedStrings(Dictionary::of_texts(texts).into())
            }
            Self::Ints(form, ints) if is_small(ints.len()) && is_kept(&ints) => {
                Self::CodedInts(form, Dictionary::new(ints).into())
            }
            Self::Words(ref page)
                if let Some(ints) = as_words(page)
                    && is_small(ints.len())
                    && is_kept(ints) =>
            {
                Self::CodedInts(IntForm::Int64, Dictionary::new(ints.to_vec()).into())
            }
            other => other,
        }
    }
}

pub(super) struct FlatReader<'c> {
    pages: DataPages,
    kind: FlatKind<'c>,
}

impl<'c> FlatReader<'c> {
    /// Starts at row `first`. The dictionary's strings are stored in `arena`.
    pub fn open(
        mut pages: Pages,
        column: ColumnDescPtr,
        mut kind: FlatKind<'c>,
        first: usize,
        arena: &'c Bump,
    ) -> Option<Self> {
        const ROWS_AT_ONCE: usize = 1024;
        if pages.peek_next_page().ok()??.is_dict {
            let Page::DictionaryPage {
                mut buf,
                num_values,
                encoding: Encoding::PLAIN | Encoding::PLAIN_DICTIONARY,
                ..
            } = pages.get_next_page().ok()??
            else {
                return None;
            };
            let count = num_values as usize;
            match &mut kind {
                FlatKind::Ints(IntForm::Int64, _)
                    if count.checked_mul(8) == Some(buf.len()) && as_words(&buf).is_some() =>
                {
                    kind = FlatKind::Words(buf);
                }
                FlatKind::Words(_) | FlatKind::CodedStrings(_) | FlatKind::CodedInts(..) => {
                    return None;
                }
                FlatKind::Strings(dictionary) => read_strings(&mut buf, count, arena, dictionary)?,
                FlatKind::Ints(form, dictionary) => form.read(&mut buf, count, dictionary)?,
                FlatKind::Floats(form, dictionary) => form.read(&mut buf, count, dictionary)?,
            }
        }
        let mut this = Self { pages: DataPages::new(pages, column), kind };
        let rows = this.pages.skip_pages_within(first)?;
        for start in (0..rows).step_by(ROWS_AT_ONCE) {
            this.read(ROWS_AT_ONCE.min(rows - start), &mut Vec::new(), &Bump::new())?;
        }
        Some(this)
    }

    /// The column has `rows` rows.
    pub fn with_codes(self, rows: usize, is_kept: impl Fn(&[i64]) -> bool) -> Self {
        Self { kind: self.kind.into_coded(rows, is_kept), ..self }
    }

    /// Reads the non-null values of the next `rows` rows. `definitions` then shows where the nulls are.
    pub fn read<'a>(
        &mut self,
        rows: usize,
        definitions: &mut Vec<i16>,
        arena: &'a Bump,
    ) -> Option<Raw<'a>>
    where
        'c: 'a,
    {
        let pages = &mut self.pages;
        let strings =
            |bytes: &mut Bytes, count, out: &mut _| read_strings(bytes, count, arena, out);
        let ints = |form: IntForm| {
            move |bytes: &mut Bytes, count, out: &mut _| form.read(bytes, count, out)
        };
        Some(match &self.kind {
            FlatKind::Strings(dictionary) => {
                Raw::Texts(Vector::shared(pages.read(rows, definitions, dictionary, strings)?))
            }
            FlatKind::CodedStrings(dictionary) => {
                Raw::Texts(pages.read_coded(rows, definitions, dictionary, strings)?)
            }
            FlatKind::Ints(form, dictionary) => {
                Raw::Ints(Vector::shared(pages.read(rows, definitions, dictionary, ints(*form))?))
            }
            FlatKind::Words(page) => {
                let values =
                    pages.read(rows, definitions, as_words(page)?, ints(IntForm::Int64))?;
                Raw::Ints(Vector::shared(values))
            }
            FlatKind::CodedInts(form, dictionary) => {
                Raw::Ints(pages.read_coded(rows, definitions, dictionary, ints(*form))?)
            }
            FlatKind::Floats(form, dictionary) => {
                Raw::Floats(pages.read(rows, definitions, dictionary, |bytes, count, out| {
                    form.read(bytes, count, out)
                })?)
            }
        })
    }
}

fn as_words(page: &[u8]) -> Option<&[i64]> {
    bytemuck::try_cast_slice(page).ok().filter(|_| cfg!(target_endian = "little"))
}

fn greatest(codes: &[u32]) -> u32 {
    vectorized(
        #[inline(always)]
        || {
            let mut greatest = 0;
            for &code in codes {
                greatest = greatest.max(code);
            }
            greatest
        },
    )
}

struct DataPages {
    pages: Pages,
    column: ColumnDescPtr,
    /// The rows of the current page that have not been read.
    rows_left: usize,
    definitions: RleRuns,
    values: PageValues,
    numbers: Vec<u32>,
}

enum PageValues {
    Plain(Bytes),
    Indices(RleRuns),
}

impl DataPages {
    fn new(pages: Pages, column: ColumnDescPtr) -> Self {
        let (definitions, values) = (RleRuns::default(), PageValues::Plain(Bytes::new()));
        Self { pages, column, rows_left: 0, definitions, values, numbers: Vec::new() }
    }

    /// Skips the whole pages within the first `rows` rows, and returns how many rows are left to skip.
    fn skip_pages_within(&mut self, mut rows: usize) -> Option<usize> {
        while rows > 0
            && let Some(page_rows) = self.pages.peek_next_page().ok()??.num_levels
            && page_rows <= rows
        {
            self.pages.skip_next_page().ok()?;
            rows -= page_rows;
        }
        Some(rows)
    }

    fn read<T: Copy + Default>(
        &mut self,
        mut rows: usize,
        definitions: &mut Vec<i16>,
        dictionary: &[T],
        read_plain: impl Fn(&mut Bytes, usize, &mut Vec<T>) -> Option<()>,
    ) -> Option<Vec<T>> {
        let mut values = Vec::with_capacity(rows);
        while rows > 0 {
            while self.rows_left == 0 {
                self.turn_page()?;
            }
            let step = rows.min(self.rows_left);
            let count = self.count_present(step, definitions)?;
            match &mut self.values {
                PageValues::Plain(bytes) => read_plain(bytes, count, &mut values)?,
                PageValues::Indices(indices) => {
                    indices.read(count, &mut self.numbers)?;
                    gather(dictionary, &self.numbers, &mut values)?;
                }
            }
            self.rows_left -= step;
            rows -= step;
        }
        Some(values)
    }

    /// Gives codes if the rows lie in one page that has them.
    fn read_coded<T: Copy + Default>(
        &mut self,
        rows: usize,
        definitions: &mut Vec<i16>,
        dictionary: &Arc<Dictionary<T>>,
        read_plain: impl Fn(&mut Bytes, usize, &mut Vec<T>) -> Option<()>,
    ) -> Option<Vector<T>> {
        let entries = &dictionary.entries()[..dictionary.null_code() as usize];
        while self.rows_left == 0 {
            self.turn_page()?;
        }
        if rows > self.rows_left || matches!(self.values, PageValues::Plain(_)) {
            return self.read(rows, definitions, entries, read_plain).map(Vector::shared);
        }
        let (count, mut codes) = (self.count_present(rows, definitions)?, Vec::new());
        if let PageValues::Indices(indices) = &mut self.values {
            indices.read(count, &mut codes)?;
        }
        self.rows_left -= rows;
        let is_valid = (greatest(&codes) as usize) < entries.len();
        is_valid.then(|| Vector::of_codes(dictionary.clone(), codes))
    }

    /// Appends the definition levels of the page's next `rows` rows, and returns how many are not null.
    fn count_present(&mut self, rows: usize, definitions: &mut Vec<i16>) -> Option<usize> {
        let defined = self.column.max_def_level();
        if defined == 0 {
            return Some(rows);
        }
        if self.definitions.skip_repeated(defined as u32, rows)? {
            definitions.resize(definitions.len() + rows, defined);
            return Some(rows);
        }
        self.definitions.read(rows, &mut self.numbers)?;
        definitions.extend(self.numbers.iter().map(|&level| level as i16));
        let count = |holds: fn(&u32, &u32) -> bool| {
            self.numbers.iter().filter(|it| holds(it, &(defined as u32))).count()
        };
        (count(u32::gt) == 0).then(|| count(u32::eq))
    }

    fn turn_page(&mut self) -> Option<()> {
        // A page may be large, so free the previous one before reading the next.
        (self.definitions, self.values) = (RleRuns::default(), PageValues::Plain(Bytes::new()));
        let page = self.pages.get_next_page().ok()??;
        let PageSections { definitions, values } = PageSections::of(&page, &self.column)?;
        self.values = match page.encoding() {
            Encoding::PLAIN => PageValues::Plain(values),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                let width = *values.first()?;
                PageValues::Indices(RleRuns::new(values.slice(1..), width)?)
            }
            _ => return None,
        };
        self.definitions = RleRuns::new(
            definitions,
            (i16::BITS - self.column.max_def_level().leading_zeros()) as u8,
        )?;
        self.rows_left = page.num_values() as usize;
        Some(())
    }
}

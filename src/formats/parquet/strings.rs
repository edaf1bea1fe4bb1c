//! The quick way to read a flat column of strings.
//!
//! The `parquet` crate counts a reference for each string that it gives. Here a dictionary is
//! checked once and its strings are lent out, and plain strings are checked a batch at a time.
//! Whatever is unusual, be it an encoding, invalid UTF-8 or damage, gives `None`. The caller then
//! has the crate read the same rows.

use bumpalo::Bump;
use bytes::{Buf, Bytes};
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageReader};
use parquet::schema::types::ColumnDescPtr;

use super::pages::{Pages, Sections, varint};

pub(super) struct StringPages<'c> {
    pages: Pages,
    column: ColumnDescPtr,
    dictionary: Vec<&'c str>,
    dictionary_arena: &'c Bump,
    /// The rows of the current page that have not been read.
    rows_left: usize,
    definitions: Runs,
    values: PageValues,
    numbers: Vec<u32>,
}

enum PageValues {
    Plain(Bytes),
    Indices(Runs),
}

impl<'c> StringPages<'c> {
    /// Starts at the row `first` of a column with no repetition and at most one level of nulls.
    pub fn open(
        pages: Pages,
        column: ColumnDescPtr,
        first: usize,
        arena: &'c Bump,
    ) -> Option<Self> {
        let mut this = Self {
            pages,
            column,
            dictionary: Vec::new(),
            dictionary_arena: arena,
            rows_left: 0,
            definitions: Runs::default(),
            values: PageValues::Plain(Bytes::new()),
            numbers: Vec::new(),
        };
        this.skip(first).map(|()| this)
    }

    fn skip(&mut self, mut rows: usize) -> Option<()> {
        const ROWS_AT_ONCE: usize = 1024;
        while rows > 0 && self.rows_left == 0 {
            match self.pages.peek_next_page().ok()??.num_levels {
                Some(page_rows) if page_rows <= rows => {
                    self.pages.skip_next_page().ok()?;
                    rows -= page_rows;
                }
                _ => self.turn_page()?,
            }
        }
        for start in (0..rows).step_by(ROWS_AT_ONCE) {
            self.read(ROWS_AT_ONCE.min(rows - start), &mut Vec::new(), &Bump::new())?;
        }
        Some(())
    }

    /// The strings of the next `rows`, less the nulls, which `definitions` then shows.
    pub fn read<'a>(
        &mut self,
        mut rows: usize,
        definitions: &mut Vec<i16>,
        arena: &'a Bump,
    ) -> Option<Vec<&'a str>>
    where
        'c: 'a,
    {
        let mut strings = Vec::with_capacity(rows);
        while rows > 0 {
            while self.rows_left == 0 {
                self.turn_page()?;
            }
            let step = rows.min(self.rows_left);
            let mut count = step;
            if self.column.max_def_level() > 0 {
                self.definitions.read(step, &mut self.numbers)?;
                definitions.extend(self.numbers.iter().map(|&level| level as i16));
                count = self.numbers.iter().sum::<u32>() as usize;
            }
            match &mut self.values {
                PageValues::Plain(bytes) => read_plain(bytes, count, arena, &mut strings)?,
                PageValues::Indices(indices) => {
                    indices.read(count, &mut self.numbers)?;
                    look_up(&self.dictionary, &self.numbers, &mut strings)?;
                }
            }
            self.rows_left -= step;
            rows -= step;
        }
        Some(strings)
    }

    fn turn_page(&mut self) -> Option<()> {
        let page = self.pages.get_next_page().ok()??;
        let count = page.num_values() as usize;
        if let Page::DictionaryPage { mut buf, .. } = page {
            self.dictionary.clear();
            return read_plain(&mut buf, count, self.dictionary_arena, &mut self.dictionary);
        }
        let Sections { definitions, values } = Sections::of(&page, &self.column)?;
        self.values = match page.encoding() {
            Encoding::PLAIN => PageValues::Plain(values),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                let width = values.first().filter(|&&width| width <= 32)?;
                PageValues::Indices(Runs::new(values.slice(1..), (*width).into()))
            }
            _ => return None,
        };
        self.definitions = Runs::new(definitions, 1);
        self.rows_left = count;
        Some(())
    }
}

fn look_up<'a>(dictionary: &[&'a str], indices: &[u32], out: &mut Vec<&'a str>) -> Option<()> {
    let highest = indices.iter().copied().max();
    highest
        .is_none_or(|highest| (highest as usize) < dictionary.len())
        .then(|| out.extend(indices.iter().map(|&index| dictionary[index as usize])))
}

/// Takes `count` strings, each after its length, off the front of `bytes`.
fn read_plain<'a>(
    bytes: &mut Bytes,
    count: usize,
    arena: &'a Bump,
    out: &mut Vec<&'a str>,
) -> Option<()> {
    let mut ends = Vec::with_capacity(count.min(bytes.len()));
    let mut end = 0;
    for _ in 0..count {
        end += 4 + u32::from_le_bytes(*bytes.get(end..)?.first_chunk()?) as usize;
        ends.push(end);
    }
    // With the lengths blanked, the strings are valid UTF-8 together only if each one is.
    let copy = arena.alloc_slice_copy(bytes.get(..end)?);
    let starts = || std::iter::once(0).chain(ends.iter().copied()).take(count);
    starts().for_each(|start| copy[start..start + 4].fill(0));
    let text = simdutf8::basic::from_utf8(copy).ok()?;
    out.extend(starts().zip(&ends).map(|(start, &end)| &text[start + 4..end]));
    bytes.advance(end);
    Some(())
}

/// Numbers in Parquet's mix of repeated and bit-packed runs.
#[derive(Default)]
struct Runs {
    bytes: Bytes,
    width: usize,
    /// Where the run after the current one starts.
    next_run: usize,
    numbers_left: usize,
    /// The number, if the current run repeats one.
    repeated: Option<u32>,
    /// Where the next packed number starts.
    bit: usize,
}

impl Runs {
    fn new(bytes: Bytes, width: usize) -> Self {
        Self { bytes, width, ..Self::default() }
    }

    /// Replaces `out` by the next `count` numbers.
    fn read(&mut self, count: usize, out: &mut Vec<u32>) -> Option<()> {
        out.clear();
        while out.len() < count {
            while self.numbers_left == 0 {
                self.start_run()?;
            }
            let step = self.numbers_left.min(count - out.len());
            match self.repeated {
                Some(number) => out.resize(out.len() + step, number),
                None => self.unpack(step, out)?,
            }
            self.numbers_left -= step;
        }
        Some(())
    }

    fn start_run(&mut self) -> Option<()> {
        let mut rest = self.bytes.get(self.next_run..)?;
        let header = u32::try_from(varint(&mut rest)?).ok()? as usize;
        let (start, length) = (self.bytes.len() - rest.len(), header >> 1);
        if header & 1 == 1 {
            (self.numbers_left, self.repeated, self.bit) = (length * 8, None, start * 8);
            self.next_run = start + length * self.width;
        } else {
            let number = word_at(rest.get(..self.width.div_ceil(8))?, 0);
            (self.numbers_left, self.repeated) = (length, Some(number as u32));
            self.next_run = start + self.width.div_ceil(8);
            return (number >> self.width == 0).then_some(());
        }
        Some(())
    }

    fn unpack(&mut self, count: usize, out: &mut Vec<u32>) -> Option<()> {
        let (bytes, width, first) = (&self.bytes[..], self.width, self.bit);
        self.bit += count * width;
        let mask = (1u64 << width) - 1;
        let number = |bit: usize| (word_at(bytes, bit / 8) >> (bit % 8) & mask) as u32;
        (self.bit <= bytes.len() * 8)
            .then(|| out.extend((0..count).map(|index| number(first + index * width))))
    }
}

/// Eight bytes as a little-endian number, with zeros past the end.
#[inline]
fn word_at(bytes: &[u8], start: usize) -> u64 {
    let rest = &bytes[start..];
    match rest.first_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_go_on_where_the_last_read_ended() {
        // 0 to 7 packed in three bits each, then three fives.
        let mut runs = Runs::new(Bytes::from_static(&[3, 0x88, 0xc6, 0xfa, 6, 5]), 3);
        let mut numbers = Vec::new();
        runs.read(3, &mut numbers).unwrap();
        assert_eq!(numbers, [0, 1, 2]);
        runs.read(7, &mut numbers).unwrap();
        assert_eq!(numbers, [3, 4, 5, 6, 7, 5, 5]);
        assert_eq!(runs.read(2, &mut numbers), None);
    }

    #[test]
    fn a_character_split_between_two_strings_is_not_valid() {
        let mut bytes = Bytes::from_static(b"\x01\0\0\0\xc3\x01\0\0\0\xa9");
        assert_eq!(read_plain(&mut bytes, 2, &Bump::new(), &mut Vec::new()), None);
    }
}

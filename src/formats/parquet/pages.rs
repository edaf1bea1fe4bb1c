//! The pages of one column in one row group, checked before the `parquet` crate allocates by the
//! sizes that they claim.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::file::Source;
use super::guard::corrupt;

/// A page may be this large whatever the footer says, as some writers get its sizes wrong.
const TRUSTED_PAGE_BYTES: u64 = 16 << 20;

pub(super) struct Pages {
    inner: SerializedPageReader<Source>,
    column: ColumnDescPtr,
}

impl Pages {
    pub fn open(source: &Source, chunk: &ColumnChunkMetaData) -> ParquetResult<Self> {
        let claimed = u64::try_from(chunk.uncompressed_size()).unwrap_or(0);
        let source = Arc::new(source.of_pages(claimed.max(TRUSTED_PAGE_BYTES)));
        // The number of rows only matters together with a page index.
        let inner = SerializedPageReader::new(source, chunk, 0, None)?;
        Ok(Self { inner, column: chunk.column_descr_ptr() })
    }

    fn is_plausible(&self, page: &Page) -> bool {
        match page.encoding() {
            _ if page.is_dictionary_page() => page.num_values() as usize <= page.buffer().len() * 8,
            Encoding::DELTA_LENGTH_BYTE_ARRAY | Encoding::DELTA_BYTE_ARRAY => {
                let values = Sections::of(page, &self.column).map(|sections| sections.values);
                // The count follows the size of a block and its number of parts.
                let mut header = values.as_deref().unwrap_or_default();
                let count = std::iter::from_fn(|| varint(&mut header)).nth(2);
                count.is_none_or(|count| count <= page.num_values().into())
            }
            _ => true,
        }
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> ParquetResult<Option<Page>> {
        match self.inner.get_next_page()? {
            Some(page) if !self.is_plausible(&page) => {
                Err(corrupt("a page claims more values than it holds"))
            }
            page => Ok(page),
        }
    }

    fn peek_next_page(&mut self) -> ParquetResult<Option<PageMetadata>> {
        self.inner.peek_next_page()
    }

    fn skip_next_page(&mut self) -> ParquetResult<()> {
        self.inner.skip_next_page()
    }
}

impl Iterator for Pages {
    type Item = ParquetResult<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

/// Looks at the size after decompression, the second field of a page's header in Thrift.
pub(super) fn check_page_header(mut header: &[u8], most_bytes: u64) -> io::Result<()> {
    const NEXT_FIELD_IS_I32: &u8 = &0x15;
    let mut next_field = || {
        header.split_off_first().filter(|&tag| tag == NEXT_FIELD_IS_I32)?;
        varint(&mut header).map(|zigzag| zigzag >> 1)
    };
    match next_field().and_then(|_page_type| next_field()) {
        Some(size) if size > most_bytes => {
            Err(io::Error::other("a page is larger than its column"))
        }
        _ => Ok(()),
    }
}

/// Takes an unsigned LEB128 number off the front of `bytes`.
pub(super) fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let last = bytes.iter().take(10).position(|byte| byte & 0x80 == 0)?;
    let digits = bytes.split_off(..=last)?.iter().rev();
    Some(digits.fold(0, |value, digit| value << 7 | u64::from(digit & 0x7f)))
}

/// The parts of a data page after its repetition levels.
pub(super) struct Sections {
    pub definitions: Bytes,
    pub values: Bytes,
}

impl Sections {
    /// `None` for levels in the old bit-packed encoding, and for a damaged page.
    pub fn of(page: &Page, column: &ColumnDescriptor) -> Option<Self> {
        let mut values = page.buffer().clone();
        let mut take = |count: usize| (count <= values.len()).then(|| values.split_to(count));
        let definitions = match *page {
            Page::DataPage { rep_level_encoding, def_level_encoding, .. } => {
                let mut levels = |highest, encoding| match (highest, encoding) {
                    (0, _) => Some(Bytes::new()),
                    (_, Encoding::RLE) => {
                        let length = u32::from_le_bytes(*take(4)?.first_chunk()?);
                        take(length as usize)
                    }
                    _ => None,
                };
                levels(column.max_rep_level(), rep_level_encoding)?;
                levels(column.max_def_level(), def_level_encoding)?
            }
            Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => {
                take(rep_levels_byte_len as usize)?;
                take(def_levels_byte_len as usize)?
            }
            Page::DictionaryPage { .. } => return None,
        };
        Some(Self { definitions, values })
    }
}

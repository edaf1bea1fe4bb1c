//! Finds where cells and rows end, 64 bytes at a time. With a multi-byte delimiter, quotes after padding
//! or in comments, or escaped marks, it goes one cell at a time. Every text passed in must begin at the start
//! of a row.

use super::dialect::Dialect;
use crate::data::simd;
use crate::data::simd::{Positions, SimdBlock};
use crate::formats::framing::line_ends::{LineEnds, is_line_end, next_line};
use crate::formats::framing::{PositionBuffer, line_ends};

/// Where the cells of a text end.
#[derive(Debug)]
pub(super) struct Index {
    /// The first byte of each delimiter and line end outside quotes.
    pub ends: PositionBuffer,
    /// How many of `ends` end a row.
    pub rows: usize,
    pub quoting: Quoting,
}

/// Which kinds of quote handling a text needs. A flag may be a false positive.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Quoting {
    pub any_quoted: bool,
    pub any_doubled: bool,
    /// Whether a cell may be ambiguous, or have text after its closing quote.
    pub any_flaw: bool,
    /// Whether the text ends inside quotes.
    pub is_open: bool,
    /// Whether it ends in an escaped line break.
    pub ends_escaped: bool,
}

impl Index {
    pub fn new(text: &[u8], dialect: Dialect<'_>) -> Self {
        match (dialect.delimiter.as_bytes(), quote_in(text, dialect)) {
            _ if hides_marks(text, dialect) => Self::cell_by_cell(text, dialect),
            (&[delimiter], None) => Self::without_quotes(text, delimiter),
            (&[delimiter], Some(quote)) if !dialect.skips_spaces => {
                Self::with_quotes(text, delimiter, quote, dialect.refuses_quoted_breaks)
            }
            _ => Self::cell_by_cell(text, dialect),
        }
    }

    /// The index of one whole row, with or without its line end.
    pub fn of_row(row: &[u8], dialect: Dialect<'_>) -> Self {
        let mut index = Self::new(row, dialect);
        index.end_last_row(row);
        index
    }

    /// Ends the last row, if the text stops in the middle of one.
    pub fn end_last_row(&mut self, text: &[u8]) {
        let Quoting { is_open, ends_escaped, .. } = self.quoting;
        if !is_open && text.last().is_some_and(|&last| ends_escaped || !is_line_end(last)) {
            self.ends.push(text.len() as u32);
            self.rows += 1;
        }
    }

    /// The start and the cell ends of each complete row.
    pub fn split_rows<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = (usize, &'a [u32])> {
        let mut start = 0;
        let rows = self.ends.split_inclusive(|&end| ends_row(text, end)).take(self.rows);
        rows.map(move |ends| {
            let next = next_line(text, ends[ends.len() - 1] as usize);
            (std::mem::replace(&mut start, next), ends)
        })
    }

    pub fn rows_but_comments<'a>(
        &'a self,
        text: &'a [u8],
        dialect: Dialect<'a>,
    ) -> impl Iterator<Item = (usize, &'a [u32])> {
        self.split_rows(text).filter(move |(start, _)| !dialect.is_comment(&text[*start..]))
    }

    /// The start of the cell in which the text ends.
    pub fn last_cell(&self, text: &[u8], dialect: Dialect<'_>) -> usize {
        match self.ends.last() {
            None => 0,
            Some(&end) if ends_row(text, end) => next_line(text, end as usize),
            Some(&end) => dialect.after_padding(text, end as usize + dialect.delimiter.len()),
        }
    }

    fn without_quotes(text: &[u8], delimiter: u8) -> Self {
        let mut ends = PositionBuffer::empty();
        let (_, list, rows) = simd::scan(
            text,
            (LineEnds::default(), Positions::reusing(std::mem::take(&mut ends)), 0),
            #[inline(always)]
            move |(lines, list, rows), block| {
                let (line_ends, _) = lines.masks(block);
                *rows += line_ends.count_ones() as usize;
                list.push(block.start, line_ends | block.any_of([delimiter]));
            },
        );
        *ends = list.into_vec();
        Self { ends, rows, quoting: Quoting::default() }
    }

    fn with_quotes(text: &[u8], delimiter: u8, quote: u8, refuses_quoted_breaks: bool) -> Self {
        let mut ends = PositionBuffer::empty();
        let list = Positions::reusing(std::mem::take(&mut ends));
        let (_, quotes, list, rows, ambiguous) = simd::scan(
            text,
            (LineEnds::default(), Quotes::new(), list, 0, 0),
            #[inline(always)]
            move |(lines, quotes, list, rows, ambiguous), block| {
                let (line_ends, breaks) = lines.masks(block);
                let delimiters = block.any_of([delimiter]);
                let inside = quotes.inside(block, block.any_of([quote]), delimiters | breaks);
                if refuses_quoted_breaks {
                    *ambiguous |= inside & (breaks | block.any_of([b'\t']));
                }
                *rows += (line_ends & !inside).count_ones() as usize;
                list.push(block.start, (line_ends | delimiters) & !inside);
            },
        );
        *ends = list.into_vec();
        let quoting = Quoting {
            any_quoted: true,
            any_doubled: quotes.doubled != 0,
            any_flaw: quotes.after_close | ambiguous != 0,
            is_open: quotes.is_inside != 0,
            ends_escaped: false,
        };
        Self { ends, rows, quoting }
    }

    pub(super) fn cell_by_cell(text: &[u8], dialect: Dialect<'_>) -> Self {
        let mut index =
            Self { ends: PositionBuffer::empty(), rows: 0, quoting: Quoting::default() };
        let (mut at, mut is_row_start) = (0, true);
        while at < text.len() {
            let end = if is_row_start && dialect.is_comment(&text[at..]) {
                memchr::memchr2(b'\n', b'\r', &text[at..]).map(|length| at + length)
            } else {
                if dialect.quote == Some(text[at]) {
                    let close = dialect.closing_quote(text, at);
                    let (is_open, ends_escaped) = (close.is_none(), false);
                    index.quoting = Quoting {
                        any_quoted: true,
                        any_doubled: true,
                        any_flaw: true,
                        is_open,
                        ends_escaped,
                    };
                    at = close.map_or(text.len(), |close| close + 1);
                }
                next_separator(text, at, dialect)
            };
            let Some(end) = end else {
                index.quoting.ends_escaped = is_line_end(text[text.len() - 1]);
                break;
            };
            is_row_start = is_line_end(text[end]);
            index.ends.push(end as u32);
            index.rows += usize::from(is_row_start);
            at = index.last_cell(text, dialect);
        }
        index
    }
}

/// Whether an entry of an index is the last of its row.
#[inline]
pub(super) fn ends_row(text: &[u8], end: u32) -> bool {
    text.get(end as usize).is_none_or(|&byte| is_line_end(byte))
}

/// The dialect's quote, if the text holds one.
fn quote_in(text: &[u8], dialect: Dialect<'_>) -> Option<u8> {
    dialect.quote.filter(|&quote| memchr::memchr(quote, text).is_some())
}

/// Whether some quote, delimiter or line end of the text may not be what it seems.
fn hides_marks(text: &[u8], dialect: Dialect<'_>) -> bool {
    let has_comment = |mark: &str| {
        memchr::memmem::find_iter(text, mark).any(|at| at == 0 || is_line_end(text[at - 1]))
    };
    let doubts_quotes = dialect.escape.is_some() && dialect.refuses_quoted_breaks;
    dialect.has_escaped_mark(text)
        || (doubts_quotes || dialect.comment.is_some_and(has_comment))
            && quote_in(text, dialect).is_some()
}

fn next_separator(text: &[u8], mut at: usize, dialect: Dialect<'_>) -> Option<usize> {
    let (delimiter, from) = (dialect.delimiter.as_bytes(), at);
    loop {
        at += memchr::memchr3(delimiter[0], b'\n', b'\r', text.get(at..)?)?;
        let escapes =
            text[from..at].iter().rev().take_while(|&&byte| Some(byte) == dialect.bare_escape());
        if escapes.count() % 2 == 1 {
            at = next_line(text, at);
        } else if is_line_end(text[at]) || text[at..].starts_with(delimiter) {
            return Some(at);
        } else {
            at += 1;
        }
    }
}

/// Where the text's last whole row ends, with its line end, and whether the text ends inside quotes.
pub(super) fn after_last_row(text: &[u8], dialect: Dialect<'_>) -> (usize, bool) {
    let (quote, is_simple) = (quote_in(text, dialect), !hides_marks(text, dialect));
    if quote.is_none() && is_simple {
        return (line_ends::after_last_line(text), false);
    }
    let is_simple = is_simple && !dialect.skips_spaces;
    let (&[delimiter], Some(quote), true) = (dialect.delimiter.as_bytes(), quote, is_simple) else {
        let index = Index::cell_by_cell(text, dialect);
        let last = index.ends.iter().rfind(|&&end| ends_row(text, end));
        return (last.map_or(0, |&end| next_line(text, end as usize)), index.quoting.is_open);
    };
    let scan_from = |start: usize| {
        let (quotes, after) = simd::scan(
            &text[start..],
            (Quotes::new(), 0),
            #[inline(always)]
            move |(quotes, after), block| {
                let breaks = block.any_of([b'\n', b'\r']);
                let separators = breaks | block.any_of([delimiter]);
                let row_ends = breaks & !quotes.inside(block, block.any_of([quote]), separators);
                let last = start + block.start + simd::BLOCK - row_ends.leading_zeros() as usize;
                *after = std::hint::select_unpredictable(row_ends != 0, last, *after);
            },
        );
        (after, quotes.is_inside != 0)
    };
    let near_end = late_separator(text, delimiter, quote).map(scan_from);
    near_end.filter(|&(after, _)| after > 0).unwrap_or_else(|| scan_from(0))
}

/// A delimiter or line end, not long before the last line, that is outside quotes whatever comes before it.
///
/// A quote that follows other text either closes a quoted cell, or is itself text in an unquoted one.
fn late_separator(text: &[u8], delimiter: u8, quote: u8) -> Option<usize> {
    const MAX_QUOTES: usize = 64;
    let is_separator = |byte: u8| byte == delimiter || is_line_end(byte);
    let lines = &text[..memchr::memrchr2(b'\n', b'\r', text)?];
    let follows_text = |at: usize| at > 0 && text[at - 1] != quote && !is_separator(text[at - 1]);
    let mut quotes = memchr::memrchr_iter(quote, lines).take(MAX_QUOTES);
    quotes.find(|&at| follows_text(at) && is_separator(text[at + 1])).map(|at| at + 1)
}

/// Tracks the quoting state from one block to the next.
struct Quotes {
    /// All ones if the block before ended inside quotes.
    is_inside: u64,
    /// 1 if it ended in a delimiter or a line end.
    after_separator: u64,
    /// 1 if it ended in a closing quote.
    after_quote: u64,
    /// Not 0 once a doubled quote has been seen.
    doubled: u64,
    /// Not 0 once text after a closing quote has been seen.
    after_close: u64,
}

impl Quotes {
    fn new() -> Self {
        Self { is_inside: 0, after_separator: 1, after_quote: 0, doubled: 0, after_close: 0 }
    }

    /// The bytes from each opening quote up to its closing one.
    ///
    /// If every quote is significant, this is the prefix parity of the quotes, where a doubled quote
    /// closes and reopens. But a quote opens only at the start of a cell, and is literal text
    /// elsewhere. So the first quote that opens elsewhere is removed from the mask, repeatedly, until
    /// none does.
    #[inline(always)]
    fn inside(&mut self, block: SimdBlock<'_>, mut quotes: u64, separators: u64) -> u64 {
        let at_cell_start = separators << 1 | self.after_separator;
        loop {
            let inside = block.prefix_parity(quotes) ^ self.is_inside;
            let closing = quotes & !inside;
            let after_closing = closing << 1 | self.after_quote;
            let misplaced = quotes & inside & !(at_cell_start | after_closing);
            if misplaced == 0 {
                self.is_inside = ((inside as i64) >> 63) as u64;
                self.after_separator = separators >> 63;
                self.after_quote = closing >> 63;
                self.doubled |= after_closing & quotes;
                self.after_close |= after_closing & !(quotes | separators) & block.valid;
                return inside;
            }
            quotes ^= 1 << misplaced.trailing_zeros();
        }
    }
}

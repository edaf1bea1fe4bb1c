//! The rows of a sample, for `init` to judge a delimiter by.

use std::borrow::Cow;

use super::dialect::Dialect;
use super::scan::Index;
use crate::formats::text_readers::line_ends;

#[derive(Debug)]
pub(crate) struct SampleRow<'t> {
    /// Its number among the rows, blank ones too, from 1.
    pub number: usize,
    pub line: usize,
    pub last_line: usize,
    pub cells: Vec<Cow<'t, str>>,
    /// Whether a cell has text after its closing quote.
    pub is_flawed: bool,
}

impl SampleRow<'_> {
    /// Whether it can be read under a header of `width` cells, or as that many fields by position.
    pub fn fits(&self, width: usize, has_header: bool) -> bool {
        let is_spare = |further: &[Cow<'_, str>]| further.iter().all(|cell| cell.is_empty());
        !self.is_flawed && self.cells.get(width..).is_some_and(|rest| !has_header || is_spare(rest))
    }
}

/// The rows that are not blank, or `None` if a whole file has an unclosed quote.
pub(crate) fn sample_rows<'t>(
    text: &'t str,
    delimiter: &str,
    quote: Option<u8>,
    is_whole_file: bool,
) -> Option<Vec<SampleRow<'t>>> {
    let (text, dialect) = (text.as_bytes(), Dialect { delimiter, quote, is_wary: false });
    let mut index = Index::new(text, dialect);
    index.end_last_row(text);
    let (mut rows, mut last_line) = (Vec::new(), 0);
    for (number, (start, ends)) in (1..).zip(index.split_rows(text)) {
        let (row, line) = (&text[start..ends[ends.len() - 1] as usize], last_line + 1);
        last_line = line + line_ends::count(row) as usize;
        if !dialect.is_blank(row) {
            let cells = dialect.texts(text, start, ends).collect();
            let is_flawed = dialect.text_after_close(text, start, ends).is_some();
            rows.push(SampleRow { number, line, last_line, cells, is_flawed });
        }
    }
    (!index.quoting.is_open || !is_whole_file).then_some(rows)
}

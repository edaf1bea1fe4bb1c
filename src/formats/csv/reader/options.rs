//! What a job says about its csv files.

use super::dialect::Dialect;
use crate::formats::framing::Comment;
use crate::formats::table::totals::TotalsRow;

#[derive(Debug, Clone, Default)]
pub(crate) struct CsvOptions {
    /// The delimiters to try when looking for the header. Without a header, the first is used.
    pub delimiters: Vec<String>,
    pub has_header: bool,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    pub escapes_only_quoted: bool,
    pub comment: Comment,
    /// Whether a quoted tab or line break fails the job.
    pub refuses_quoted_breaks: bool,
    /// Whether a row may lack its last cells.
    pub is_ragged: bool,
    pub skip_after_header: usize,
    /// Whether a program printed the text, so that advice cannot name the keys of an input.
    pub is_printed: bool,
    pub nulls: Vec<String>,
    pub totals_row: Option<TotalsRow>,
    /// Whether every cell is sliced out before it is parsed.
    pub is_plain: bool,
}

impl CsvOptions {
    /// The delimiters that spreadsheets write.
    pub const USUAL_DELIMITERS: [&str; 4] = [",", ";", "\t", "|"];

    pub(super) fn dialect<'d>(&'d self, delimiter: &'d str) -> Dialect<'d> {
        Dialect {
            delimiter,
            quote: self.quote,
            escape: self.escape,
            escapes_only_quoted: self.escapes_only_quoted,
            comment: self.comment.0.as_deref(),
            refuses_quoted_breaks: self.refuses_quoted_breaks,
            skips_spaces: false,
        }
    }

    pub(super) fn dialects(&self) -> impl Iterator<Item = Dialect<'_>> {
        self.delimiters.iter().map(|delimiter| self.dialect(delimiter))
    }
}

//! A piece of text in a worker's buffer: its check for UTF-8, and where its records came from.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;

use encoding_rs::{Encoding, UTF_8};

use super::line_ends;
use super::lookalikes::{binary_format, unmarked_utf16};
use crate::data::{Batch, Column, Failure, excerpt};
use crate::error::Result;
use crate::formats::{Origins, RecordSink};

/// Takes the place of each invalid byte until its record is reported.
const STAND_IN: char = '?';

/// Whole records. Positions in it count from its first byte.
#[derive(Debug, Clone)]
pub(super) struct Piece {
    /// Where it lies in the buffer.
    pub bytes: Range<usize>,
    /// The number of its first line.
    pub line: u64,
    /// The encoding that its file is read in.
    pub encoding: &'static Encoding,
}

/// A piece that can be sliced as text.
pub(super) struct CheckedText<'b> {
    /// The piece as it was read. Records and cells are looked for here.
    pub bytes: &'b [u8],
    /// The same, with a stand-in for each invalid byte.
    text: Cow<'b, str>,
    encoding: &'static Encoding,
    /// The last position whose line was asked for, and that line.
    known_line: Cell<(usize, u64)>,
}

impl Piece {
    pub fn check<'b>(&self, buffer: &'b [u8]) -> CheckedText<'b> {
        let bytes = &buffer[self.bytes.clone()];
        let text = match simdutf8::basic::from_utf8(bytes) {
            Ok(text) => Cow::Borrowed(text),
            Err(_) => Cow::Owned(with_stand_ins(bytes)),
        };
        CheckedText { bytes, text, encoding: self.encoding, known_line: Cell::new((0, self.line)) }
    }
}

#[cold]
fn with_stand_ins(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for part in bytes.utf8_chunks() {
        text.push_str(part.valid());
        text.extend(part.invalid().iter().map(|_| STAND_IN));
    }
    text
}

impl CheckedText<'_> {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The number of the line at a position. It counts from the one that was last asked about.
    pub fn line_at(&self, at: usize) -> u64 {
        let (known, line) = self.known_line.get();
        let line = match at >= known {
            true => line + line_ends::count(&self.bytes[known..at]),
            false => line - line_ends::count(&self.bytes[at..known]),
        };
        self.known_line.set((at, line));
        line
    }

    /// Pushes `rows` records, each of which lies at `span(row)`. `failures` are in the order in
    /// which they were found; invalid bytes go before them.
    pub fn push(
        &self,
        columns: Vec<Column<'_>>,
        mut failures: Vec<Failure>,
        rows: usize,
        span: impl Fn(usize) -> Range<usize>,
        sink: &mut dyn RecordSink,
    ) -> Result<()> {
        if matches!(self.text, Cow::Owned(_)) {
            let invalid = (0..rows).filter_map(|row| {
                let message = describe_invalid(&self.bytes[span(row)], self.encoding)?;
                Some(Failure::new(row, message))
            });
            failures.splice(0..0, invalid);
        }
        Failure::settle(&mut failures);
        for failure in &mut failures {
            if let Some(advice) = unmarked_utf16(&self.bytes[span(failure.row as usize)]) {
                failure.message += &format!("; {advice}");
            }
        }
        sink.push(Batch::new(columns, rows), failures, &Spans { piece: self, span })
    }
}

/// The message about text that is not valid, which it was not in `encoding` either.
pub(super) fn describe_invalid(bytes: &[u8], encoding: &'static Encoding) -> Option<String> {
    const CONTEXT_BYTES: usize = 30;
    let at = std::str::from_utf8(bytes).err()?.valid_up_to();
    let near = &bytes[at.saturating_sub(CONTEXT_BYTES)..bytes.len().min(at + CONTEXT_BYTES)];
    let near = excerpt(&String::from_utf8_lossy(near));
    Some(match (binary_format(bytes), encoding == UTF_8) {
        (Some(advice), _) => format!("this is not text in any `encoding`: {advice}"),
        (None, true) => format!(
            "the byte 0x{:02x} in {near} is not valid UTF-8; set the input's `encoding` to that of \
             the file, such as `windows-1252`",
            bytes[at]
        ),
        (None, false) => format!(
            "some bytes in {near} are not valid {}; check the input's `encoding`",
            encoding.name()
        ),
    })
}

struct Spans<'a, F> {
    piece: &'a CheckedText<'a>,
    span: F,
}

impl<F: Fn(usize) -> Range<usize>> Origins for Spans<'_, F> {
    fn line(&self, row: u32) -> u64 {
        self.piece.line_at((self.span)(row as usize).start)
    }

    fn text(&self, row: u32) -> String {
        let mut text = String::new();
        self.append_text(row, &mut text);
        text
    }

    fn append_text(&self, row: u32, out: &mut String) {
        let span = (self.span)(row as usize);
        match &self.piece.text {
            Cow::Borrowed(text) => out.push_str(&text[span]),
            Cow::Owned(_) => out.push_str(&String::from_utf8_lossy(&self.piece.bytes[span])),
        }
    }
}

//! `json`: records among JSON values in any layout, streamed.
//!
//! The splitter reads the [`envelope`] and passes over each record by its [`brackets`]. What a
//! record holds is left to the workers.

mod brackets;
mod envelope;
#[cfg(test)]
mod tests;

use std::ops::Range;

use bumpalo::Bump;
use envelope::Envelope;

use super::TextSettings;
use super::cutter::{Cutter, Edge, Frame, Framer, Window};
use super::piece::{CheckedText, Piece};
use crate::bind::JsonFields;
use crate::data::Failure;
use crate::data::json::Segment;
use crate::error::Result;
use crate::formats::{Chunk, InputFile, InputFormat, RecordSink, Splitter};

/// Where the array of records lies in each top-level value.
#[derive(Debug)]
pub(crate) struct Root {
    /// As it was written.
    pub path: String,
    pub segments: Vec<Segment>,
}

#[derive(Debug)]
pub(crate) struct JsonReader {
    settings: TextSettings,
    root: Option<Root>,
    fields: JsonFields,
}

impl JsonReader {
    pub fn new(settings: TextSettings, root: Option<Root>, fields: JsonFields) -> Self {
        Self { settings, root, fields }
    }
}

impl InputFormat for JsonReader {
    fn keep(&mut self, live: &[bool]) {
        self.fields.keep(live);
    }

    fn open<'p>(&'p self, file: &'p InputFile) -> Result<Box<dyn Splitter<'p> + 'p>> {
        let cutter = Cutter::open(file, &self.settings)?;
        let envelope = Envelope::new(self.root.as_ref(), cutter.encoding);
        Ok(cutter.split_by(JsonFramer { reader: self, envelope, spans: Vec::new() }))
    }
}

struct JsonFramer<'p> {
    reader: &'p JsonReader,
    envelope: Envelope<'p>,
    /// Where the records of the next chunk lie.
    spans: Vec<Range<u32>>,
}

impl<'p> Framer<'p> for JsonFramer<'p> {
    const STARTS_ANYWHERE: bool = false;

    fn frame(&mut self, window: Window<'_>) -> Frame {
        let in_piece = |at: usize| (window.start + at) as u32;
        let record = |span: Range<usize>| self.spans.push(in_piece(span.start)..in_piece(span.end));
        let (length, fault) = self.envelope.read(window, record);
        Frame { length, fault }
    }

    fn chunk(&mut self, piece: Piece) -> Box<dyn Chunk + 'p> {
        Box::new(JsonChunk { reader: self.reader, piece, spans: std::mem::take(&mut self.spans) })
    }
}

struct JsonChunk<'p> {
    reader: &'p JsonReader,
    piece: Piece,
    spans: Vec<Range<u32>>,
}

impl Chunk for JsonChunk<'_> {
    fn decode(&self, buffer: &[u8], sink: &mut dyn RecordSink) -> Result<u64> {
        let JsonReader { settings, fields, .. } = self.reader;
        let piece = self.piece.check(buffer);
        push_values(&piece, &self.spans, fields, settings.limits.batch_rows, sink).map(|()| 0)
    }
}

/// The whole records in the start of a file, for `init`, or `None` if its framing is broken.
pub(crate) fn sample_records<'t>(
    text: &'t str,
    root: Option<&Root>,
    is_whole_file: bool,
) -> Option<Vec<&'t str>> {
    let edge = if is_whole_file { Edge::EndOfFile } else { Edge::Unread };
    let window = Window { text: text.as_bytes(), start: 0, edge };
    let mut records = Vec::new();
    let (_, fault) =
        Envelope::new(root, encoding_rs::UTF_8).read(window, |span| records.push(&text[span]));
    fault.is_none().then_some(records)
}

/// Pushes a record for the JSON value at each of `spans`.
pub(super) fn push_values(
    piece: &CheckedText<'_>,
    spans: &[Range<u32>],
    fields: &JsonFields,
    batch_rows: usize,
    sink: &mut dyn RecordSink,
) -> Result<()> {
    let mut arena = Bump::new();
    for spans in spans.chunks(batch_rows) {
        let span = |row: usize| spans[row].start as usize..spans[row].end as usize;
        let texts: Vec<_> = (0..spans.len()).map(|row| &piece.as_str()[span(row)]).collect();
        let mut failures: Vec<Failure> = Vec::new();
        let columns = fields.extract(&texts, &arena, &mut failures);
        for failure in &mut failures {
            // Only in `jsonl` can a record stop like this.
            if texts[failure.row as usize].trim_ascii_end().ends_with(['[', '{', ',']) {
                failure.message +=
                    "; if values span lines or stand in an array, set `format: json`";
            }
        }
        piece.push(columns, failures, spans.len(), span, sink)?;
        arena.reset();
    }
    Ok(())
}

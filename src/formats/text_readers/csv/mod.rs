//! `csv` and `tsv`.
//!
//! The [`header`] gives each file its layout. In a chunk, a [`scan`] finds where the cells end, a
//! [`grid`] lines them up, and each declared column is sliced out and converted.

mod dialect;
mod grid;
mod header;
mod sample;
mod scan;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

use bumpalo::Bump;
use dialect::{Dialect, UNCLOSED_QUOTE};
use grid::{Grid, Width};
pub(crate) use header::HEADER_ROWS;
pub(crate) use sample::{SampleRow, sample_rows};
use scan::Index;

use super::TextSettings;
use super::cutter::{Cutter, Edge, Fault, Frame, Framer, Window};
use super::piece::Piece;
use crate::bind::Declared;
use crate::data::{Column, Failure, Nulls, Values};
use crate::error::Result;
use crate::formats::{Chunk, InputFile, InputFormat, ReadLimits, RecordSink, Splitter};

#[derive(Debug, Clone)]
pub(crate) struct CsvOptions {
    /// The delimiters that a header is tried with. Without a header, the first is used.
    pub delimiters: Vec<String>,
    pub has_header: bool,
    pub quote: Option<u8>,
    /// Whether a quoted tab or line break fails the job.
    pub is_wary: bool,
    pub nulls: Vec<String>,
}

impl CsvOptions {
    /// The delimiters that spreadsheets write.
    pub const USUAL_DELIMITERS: [&str; 4] = [",", ";", "\t", "|"];

    fn dialect<'d>(&self, delimiter: &'d str) -> Dialect<'d> {
        Dialect { delimiter, quote: self.quote, is_wary: self.is_wary }
    }

    fn dialects(&self) -> impl Iterator<Item = Dialect<'_>> {
        self.delimiters.iter().map(|delimiter| self.dialect(delimiter))
    }
}

#[derive(Debug)]
pub(crate) struct CsvReader {
    text: TextSettings,
    options: CsvOptions,
    fields: Vec<CsvField>,
}

#[derive(Debug)]
struct CsvField {
    declared: Declared,
    is_live: bool,
}

/// How one file holds the declared fields.
#[derive(Debug)]
struct Layout<'d> {
    dialect: Dialect<'d>,
    width: Width,
    /// The column of each field.
    columns: Vec<usize>,
}

impl CsvReader {
    pub fn new(text: TextSettings, options: CsvOptions, declared: Vec<Declared>) -> Self {
        let fields = declared.into_iter().map(|declared| CsvField { declared, is_live: true });
        Self { text, options, fields: fields.collect() }
    }

    fn layout_by_position(&self) -> Layout<'_> {
        Layout {
            dialect: self.options.dialect(&self.options.delimiters[0]),
            width: Width::Declared(self.fields.len()),
            columns: (0..self.fields.len()).collect(),
        }
    }

    /// A column of text in which empty cells and the spellings of null are null.
    fn with_nulls<'t>(&self, mut cells: Vec<&'t str>) -> Column<'t> {
        for spelling in &self.options.nulls {
            cells.iter_mut().filter(|cell| *cell == spelling).for_each(|cell| *cell = "");
        }
        let any_null = cells.iter().fold(false, |any, cell| any | cell.is_empty());
        let nulls = match any_null {
            true => cells.iter().map(|cell| cell.is_empty()).collect(),
            false => Nulls::default(),
        };
        Column::new(Values::Text(cells), nulls)
    }
}

impl InputFormat for CsvReader {
    fn keep(&mut self, live: &[bool]) {
        self.fields.iter_mut().zip(live).for_each(|(field, live)| field.is_live = *live);
    }

    fn open<'p>(&'p self, file: &'p InputFile) -> Result<Box<dyn Splitter<'p> + 'p>> {
        let mut cutter = Cutter::open(file, &self.text)?;
        let layout = if self.options.has_header { header::find(self, &mut cutter)? } else { None };
        let layout = layout.unwrap_or_else(|| self.layout_by_position());
        Ok(cutter.split_by(Arc::new(CsvFile { reader: self, file, layout })))
    }
}

/// An open file, as its chunks share it.
struct CsvFile<'p> {
    reader: &'p CsvReader,
    file: &'p InputFile,
    layout: Layout<'p>,
}

impl<'p> Framer<'p> for Arc<CsvFile<'p>> {
    fn frame(&mut self, Window { text, edge, .. }: Window<'_>) -> Frame {
        let dialect = self.layout.dialect;
        let (length, is_open) = scan::after_last_row(text, dialect);
        let problem = match edge {
            Edge::EndOfFile if is_open => UNCLOSED_QUOTE.to_owned(),
            Edge::EndOfFile => return Frame { length: text.len(), fault: None },
            Edge::Limit if is_open && length == 0 => quote_past_limit(&self.reader.text.limits),
            Edge::Limit | Edge::Unread => return Frame { length, fault: None },
        };
        let row = &text[length..];
        let quote = length + Index::new(row, dialect).last_cell(row, dialect);
        Frame { length, fault: Some(Fault::new(quote, problem)) }
    }

    fn chunk(&mut self, piece: Piece) -> Box<dyn Chunk + 'p> {
        Box::new(CsvChunk { source: Arc::clone(self), piece })
    }
}

fn quote_past_limit(limits: &ReadLimits) -> String {
    format!(
        "a quote opens here, and its row is larger than {}; close the quote, set `quote: false` \
         if quotes are plain text in this file, or raise the input's `max-record-size`",
        bytesize::ByteSize(limits.record_bytes as u64)
    )
}

struct CsvChunk<'p> {
    source: Arc<CsvFile<'p>>,
    piece: Piece,
}

impl Chunk for CsvChunk<'_> {
    fn decode(&self, buffer: &[u8], sink: &mut dyn RecordSink) -> Result<u64> {
        let CsvFile { reader, file, layout } = &*self.source;
        let piece = self.piece.check(buffer);
        let mut grid = Grid::new(piece.bytes, layout.dialect, layout.width);
        let mut bad_rows = std::mem::take(&mut grid.failures).into_iter().peekable();
        let mut arena = Bump::new();
        let batch_rows = reader.text.limits.batch_rows;
        for first in (0..grid.rows()).step_by(batch_rows) {
            let rows = first..grid.rows().min(first + batch_rows);
            let in_batch =
                std::iter::from_fn(|| bad_rows.next_if(|bad| (bad.row as usize) < rows.end));
            let renumbered = |bad: Failure| Failure { row: bad.row - first as u32, ..bad };
            let mut failures = in_batch.map(renumbered).collect();
            let columns = self.columns(&grid, piece.as_str(), rows.clone(), &arena, &mut failures);
            piece.push(columns, failures, rows.len(), |row| grid.span(first + row), sink)?;
            arena.reset();
        }
        match &grid.fault {
            Some(fault) => Err(file.fault(piece.line_at(fault.at), &fault.problem)),
            None => Ok(grid.blank_rows),
        }
    }
}

impl CsvChunk<'_> {
    fn columns<'t>(
        &self,
        grid: &Grid<'_>,
        text: &'t str,
        rows: Range<usize>,
        arena: &'t Bump,
        failures: &mut Vec<Failure>,
    ) -> Vec<Column<'t>> {
        let CsvFile { reader, layout, .. } = &*self.source;
        let column = |(field, &column): (&CsvField, &usize)| {
            if !field.is_live && !field.declared.can_fail() {
                return Column::default();
            }
            let cells = grid.column(text, rows.clone(), column, arena);
            field.declared.convert(reader.with_nulls(cells), failures)
        };
        reader.fields.iter().zip(&layout.columns).map(column).collect()
    }
}

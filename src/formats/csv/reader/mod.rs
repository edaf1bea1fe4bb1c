//! The reader for `csv` and `tsv`.
//!
//! The [`header`] determines each file's layout. In each chunk, [`scan`] finds where the cells end,
//! [`grid`] arranges them in a table, and each declared column is sliced out and converted. [`kept`] adds
//! the columns of `other-fields: keep`.

mod advice;
mod dialect;
mod escapes;
mod framer;
mod grid;
mod header;
mod header_advice;
mod header_guess;
mod kept;
mod layout;
mod options;
mod sample;
mod scan;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use bumpalo::Bump;

use self::framer::CsvFramer;
use self::grid::Grid;
use self::layout::{CsvFileLayout, Width};
use crate::bind::Declared;
use crate::data::{Column, Failure, Nulls, Type, Value, Values};
use crate::error::Result;
use crate::formats::file_columns::FileColumn;
use crate::formats::framing::{TextChunk, TextChunker, TextSettings, comment_advice};
use crate::formats::reader::{Chunk, InputFormat, RecordSink, Splitter};
use crate::formats::table::totals::{FooterRow, advise_on_totals};
use crate::storage::InputFile;

pub(crate) use crate::formats::table::totals::{TotalsRow, is_totals_row};
pub(crate) use header_guess::HEADER_ROWS;
pub(crate) use kept::KeptCells;
pub(crate) use options::CsvOptions;
pub(crate) use sample::{SampleDialect, SampleRow};

#[derive(Debug)]
pub(crate) struct CsvReader {
    text: TextSettings,
    options: CsvOptions,
    fields: Vec<CsvField>,
    pub kept: Option<KeptCells>,
}

#[derive(Debug)]
struct CsvField {
    declared: Declared,
    is_live: bool,
    /// Whether a cell that looks like a value is one, so that it can be parsed where it lies.
    is_parsed_in_place: bool,
}

impl CsvReader {
    pub fn new(text: TextSettings, options: CsvOptions, declared: Vec<Declared>) -> Self {
        // A quoted cell has two quotes, so no quote can pass for a sign or a point. An escape can.
        let is_ambiguous = options.escape.is_some_and(|escape| b"-.,".contains(&escape));
        let field = |declared: Declared| {
            let is_value = |text: &String| {
                !matches!(declared.parser.try_parse(text), None | Some(Value::Null))
            };
            let is_parsed_in_place =
                !(options.is_plain || is_ambiguous || options.nulls.iter().any(is_value));
            CsvField { declared, is_live: true, is_parsed_in_place }
        };
        let fields = declared.into_iter().map(field).collect();
        Self { text, options, fields, kept: None }
    }

    /// Reads past the header, if there is one.
    fn layout(&self, chunker: &mut TextChunker<'_>) -> Result<CsvFileLayout<'_>> {
        if self.options.has_header
            && let Some(layout) = header::find(self, chunker)?
        {
            return Ok(layout);
        }
        let (dialect, declared) =
            (self.options.dialect(&self.options.delimiters[0]), self.fields.len());
        let by_position =
            |width| CsvFileLayout::new(dialect, width, (0..declared).map(Some).collect(), b"");
        let first_row = match self.kept.is_some() && !self.options.has_header {
            true => header_guess::first_row(dialect, chunker)?,
            false => None,
        };
        let Some(cells) = first_row.map(|row| row.cells.max(declared)) else {
            return Ok(by_position(Width::Declared(declared.max(1))));
        };
        let name = |cell: usize| match self.fields.get(cell) {
            Some(field) => field.declared.field.name.clone(),
            None => format!("column{}", cell + 1),
        };
        Ok(by_position(Width::FirstRow(cells)).with_names((0..cells).map(name).collect()))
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
        Column::new(Values::Text(cells.into()), nulls)
    }
}

impl InputFormat for CsvReader {
    fn may_repeat_values(&self) -> bool {
        false
    }

    fn is_never_blank(&self) -> bool {
        self.options.has_header
    }

    fn prune_columns(&mut self, live: &[bool]) {
        self.fields.iter_mut().zip(live).for_each(|(field, live)| field.is_live = *live);
        self.kept.iter_mut().for_each(|kept| kept.prune_columns(&live[self.fields.len()..]));
    }

    fn columns(&self, file: &InputFile, room: usize) -> Result<Vec<FileColumn>> {
        Ok(KeptCells::describe(&self.layout(&mut TextChunker::open(file, &self.text, room)?)?))
    }

    fn open<'p>(&'p self, file: &'p InputFile, room: usize) -> Result<Box<dyn Splitter<'p> + 'p>> {
        let mut chunker = TextChunker::open(file, &self.text, room)?;
        let layout = self.layout(&mut chunker)?;
        let kept = self.kept.as_ref().map_or(Ok(Vec::new()), |kept| kept.locate(&layout, file))?;
        let line_below_header = self.options.has_header.then(|| chunker.line_ahead(0));
        let source = CsvFile { reader: self, file, layout, kept, line_below_header };
        Ok(chunker.split_by(CsvFramer::new(source)))
    }
}

/// The state of an open file that its chunks share.
struct CsvFile<'p> {
    reader: &'p CsvReader,
    file: &'p InputFile,
    layout: CsvFileLayout<'p>,
    /// The cell of each kept column.
    kept: Vec<Option<usize>>,
    line_below_header: Option<u64>,
}

impl CsvFile<'_> {
    /// Adds advice if the failed `row` looks like a comment, or like units and is in the `line` for them.
    fn advise_on_row(&self, failure: &mut Failure, row: &str, line: Option<u64>) {
        let mut cells = row.split(self.layout.dialect.delimiter);
        let is_value =
            |cell: &str| cell.trim_start_matches(['"', ' ', '-']).starts_with(char::is_numeric);
        if let Some(advice) = comment_advice(row) {
            failure.message += &advice;
        } else if line.is_some() && line == self.line_below_header && !cells.any(is_value) {
            let rows = self.reader.options.skip_after_header + 1;
            failure.message +=
                &format!("; if this is a row of units, set `skip-after-header: {rows}`");
        }
    }
}

struct CsvChunk<'p> {
    source: Arc<CsvFile<'p>>,
    piece: TextChunk<'p>,
    /// The rows up to the end of the table, if it ends in or soon after this chunk and the chunk may
    /// hold its totals.
    footer: Option<Vec<FooterRow>>,
}

impl Chunk for CsvChunk<'_> {
    fn decode(&self, buffer: &[u8], sink: &mut dyn RecordSink) -> Result<u64> {
        let CsvFile { reader, file, layout, .. } = &*self.source;
        let piece = self.piece.check(buffer);
        let mut grid = Grid::new(&piece.bytes, layout, &reader.options, self.footer.as_deref());
        let mut bad_rows = std::mem::take(&mut grid.failures).into_iter().peekable();
        let mut totals = grid.totals.iter().copied().peekable();
        let (mut arena, mut first) = (Bump::new(), 0);
        while first < grid.rows() {
            // A totals row gets its own batch, so that the engine can track what happens to it.
            let place = totals.next_if(|(row, _)| *row == first).map(|(_, place)| place);
            let end =
                if place.is_some() { first + 1 } else { first + reader.text.limits.batch_rows };
            let rows = first..end.min(totals.peek().map_or(grid.rows(), |(row, _)| *row));
            let in_batch = std::iter::from_fn(|| bad_rows.next_if(|(row, _)| *row < rows.end));
            let renumbered =
                |(row, problem): (usize, Rc<str>)| Failure::new(row - first, &*problem);
            let mut failures: Vec<_> = in_batch.map(renumbered).collect();
            let columns = self.columns(&grid, piece.as_str(), rows.clone(), &arena, &mut failures);
            if let Some(place) = place {
                failures.iter_mut().for_each(|failure| advise_on_totals(failure, place));
                piece.push_totals(columns, failures, grid.span(first), place.advice(), sink)?;
            } else {
                for failure in failures.iter_mut().filter(|_| !reader.options.is_printed) {
                    let span = grid.span(first + failure.row as usize);
                    let is_first = first == 0 && failure.row == 0;
                    let line = is_first.then(|| piece.line_at(span.start));
                    self.source.advise_on_row(failure, &piece.as_str()[span], line);
                }
                piece.push(columns, failures, rows.len(), |row| grid.span(first + row), sink)?;
            }
            arena.reset();
            first = rows.end;
        }
        match &grid.fault {
            Some(fault) => Err(file.fault(piece.line_at(fault.at), &fault.problem)),
            None => Ok(grid.skipped_rows),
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
        let CsvFile { reader, layout, kept: kept_cells, .. } = &*self.source;
        let column = |(field, &column): (&CsvField, &Option<usize>)| {
            if !field.is_live && !field.declared.can_fail() {
                return Column::default();
            }
            // In a semicolon-delimited file, a point is just as likely to be a thousands separator.
            let (declared, has_semicolons) =
                (&field.declared, layout.dialect.delimiter.starts_with(';'));
            let parse = |cells, failures: &mut _| {
                declared.parser.parse_cells(&declared.field.name, cells, has_semicolons, failures)
            };
            let values = match column {
                Some(column)
                    if field.is_parsed_in_place
                        && let Some((values, declined)) = declared
                            .parser
                            .parse_spans(text.as_bytes(), grid.spans(rows.clone(), column)) =>
                {
                    let (mut values, known) = (Column::full(values), failures.len());
                    let cells = grid.some_cells(text, (rows.start, &declined), column, arena);
                    values.scatter(&declined, &parse(reader.with_nulls(cells), failures));
                    failures[known..].iter_mut().for_each(|it| it.row = declined[it.row as usize]);
                    values
                }
                Some(column) => parse(
                    reader.with_nulls(grid.column(text, rows.clone(), column, arena)),
                    failures,
                ),
                None => parse(Column::repeat(&Type::String, Value::Null, rows.len()), failures),
            };
            declared.check_required(&values, failures);
            values
        };
        let mut columns: Vec<_> = reader.fields.iter().zip(&layout.columns).map(column).collect();
        if let Some(kept) = &reader.kept {
            let with_nulls = |cells| reader.with_nulls(cells);
            columns.extend(kept.read(kept_cells, (grid, text, rows), with_nulls, arena));
        }
        columns
    }
}

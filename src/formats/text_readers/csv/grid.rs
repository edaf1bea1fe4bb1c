//! The rows of a piece as a table in which every row has the same number of cells, so that a column
//! is taken out in one tight loop.

use std::ops::Range;

use bumpalo::Bump;

use super::dialect::Dialect;
use super::scan::{Index, Quoting, ends_row};
use crate::data::{Failure, excerpt};
use crate::formats::text_readers::cutter::Fault;
use crate::formats::text_readers::line_ends::next_line;
use crate::formats::text_readers::scratch::Scratch;

/// How many cells a row must have.
#[derive(Debug, Clone, Copy)]
pub(super) enum Width {
    /// Those of the header. Further ones must be empty.
    Header(usize),
    /// One for each declared field. Further ones are skipped.
    Declared(usize),
}

impl Width {
    fn cells(self) -> usize {
        let (Self::Header(cells) | Self::Declared(cells)) = self;
        cells
    }
}

pub(super) struct Grid<'d> {
    dialect: Dialect<'d>,
    quoting: Quoting,
    /// Where each row starts.
    starts: Scratch,
    /// `stride` entries for each row: where its cells end. The last is where the row ends.
    ends: Scratch,
    stride: usize,
    /// The rows that cannot be read, ascending. Their cells mean nothing.
    pub failures: Vec<Failure>,
    pub blank_rows: u64,
    /// What fails the job after these rows.
    pub fault: Option<Fault>,
}

impl<'d> Grid<'d> {
    /// `text` is whole rows.
    pub fn new(text: &[u8], dialect: Dialect<'d>, width: Width) -> Self {
        let mut index = Index::new(text, dialect);
        index.end_last_row(text);
        let mut grid = Self {
            dialect,
            quoting: index.quoting,
            starts: Scratch::empty(),
            ends: Scratch::empty(),
            stride: index.ends.len() / index.rows.max(1),
            failures: Vec::new(),
            blank_rows: 0,
            fault: None,
        };
        let has_width = match width {
            Width::Header(cells) => grid.stride == cells,
            Width::Declared(cells) => grid.stride >= cells,
        };
        if has_width && !index.quoting.any_flaw && grid.find_regular_starts(text, &index) {
            grid.ends = index.ends;
        } else {
            grid.add_one_by_one(text, &index, width);
        }
        grid
    }

    /// Fills `starts`, and says whether every row has `stride` cells and is not blank. The index
    /// is then the grid as it is.
    fn find_regular_starts(&mut self, text: &[u8], index: &Index) -> bool {
        let (dialect, stride) = (self.dialect, self.stride);
        let delimiter = dialect.delimiter.as_bytes()[0];
        let mut is_regular = index.rows * stride == index.ends.len();
        let mut next = 0;
        self.starts.resize(index.rows, 0);
        for (start, ends) in self.starts.iter_mut().zip(index.ends.chunks_exact(stride)) {
            let (first, end) = (text.get(next).copied().unwrap_or_default(), ends[stride - 1]);
            if !ends_row(text, end) {
                return false;
            }
            if first <= b' ' || first == delimiter {
                is_regular &= !dialect.is_blank(&text[next..end as usize]);
            }
            *start = next as u32;
            next = next_line(text, end as usize);
        }
        is_regular
    }

    /// Drops blank rows, checks the others, and cuts or pads them to the width.
    fn add_one_by_one(&mut self, text: &[u8], index: &Index, width: Width) {
        self.starts.clear();
        self.stride = width.cells() + 1;
        for (start, ends) in index.split_rows(text) {
            let end = ends[ends.len() - 1];
            if self.dialect.is_blank(&text[start..end as usize]) {
                self.blank_rows += 1;
                continue;
            }
            let mut problem = None;
            if self.quoting.any_flaw {
                self.fault = self.dialect.ambiguity(text, start, ends);
                problem = self.dialect.text_after_close(text, start, ends);
            }
            if self.fault.is_some() {
                return;
            }
            let problem = problem.or_else(|| self.check_width(text, start, ends, width));
            self.failures.extend(problem.map(|problem| Failure::new(self.starts.len(), problem)));
            self.starts.push(start as u32);
            self.ends.extend_from_slice(&ends[..ends.len().min(width.cells())]);
            self.ends.resize(self.starts.len() * self.stride, end);
        }
    }

    fn check_width(&self, text: &[u8], start: usize, ends: &[u32], width: Width) -> Option<String> {
        let found = ends.len();
        let (wanted, advice) = match width {
            Width::Declared(cells) if found < cells => (
                format!("{cells} fields are declared"),
                "check `fields` and `delimiter`, or skip it with `skip-lines` or `skip-footer`",
            ),
            Width::Header(cells) if found < cells => (
                format!("the header has {cells}"),
                "add the missing cells, or if it is a footer, skip it with `skip-footer`",
            ),
            Width::Header(cells) if found > cells => {
                let mut further = self.dialect.cells(start, ends).skip(cells);
                further.find(|cell| !self.dialect.is_empty(&text[cell.clone()]))?;
                (format!("the header has {cells}"), "a cell that holds the delimiter needs quotes")
            }
            _ => return None,
        };
        let row = excerpt(&String::from_utf8_lossy(&text[start..ends[found - 1] as usize]));
        let plural = if found == 1 { "" } else { "s" };
        Some(format!("the row {row} has {found} cell{plural}, but {wanted}; {advice}"))
    }

    pub fn rows(&self) -> usize {
        self.starts.len()
    }

    /// Where a row lies, without its line end.
    pub fn span(&self, row: usize) -> Range<usize> {
        self.starts[row] as usize..self.ends[(row + 1) * self.stride - 1] as usize
    }

    /// The text of one cell of each of `rows`. It is empty in a row that is too short.
    pub fn column<'t>(
        &self,
        text: &'t str,
        rows: Range<usize>,
        column: usize,
        arena: &'t Bump,
    ) -> Vec<&'t str> {
        let cell = |start: usize, end: u32| text.get(start..end as usize).unwrap_or_default();
        let gap = self.dialect.delimiter.len();
        let ends =
            self.ends[rows.start * self.stride..rows.end * self.stride].chunks_exact(self.stride);
        let mut cells: Vec<&str> = match column {
            0 => ends
                .zip(&self.starts[rows])
                .map(|(ends, &start)| cell(start as usize, ends[0]))
                .collect(),
            _ => ends.map(|ends| cell(ends[column - 1] as usize + gap, ends[column])).collect(),
        };
        if let Some(quote) = self.dialect.quote.filter(|_| self.quoting.any_quoted) {
            for cell in cells.iter_mut().filter(|cell| cell.as_bytes().first() == Some(&quote)) {
                *cell = unquote(cell, quote, self.quoting.any_doubled, arena);
            }
        }
        cells
    }
}

#[inline]
fn unquote<'t>(cell: &'t str, quote: u8, any_doubled: bool, arena: &'t Bump) -> &'t str {
    let inner = cell.get(1..cell.len() - 1).unwrap_or_default();
    if !any_doubled || !inner.as_bytes().contains(&quote) {
        return inner;
    }
    let plain = arena.alloc_slice_copy(inner.as_bytes());
    let (mut length, mut is_second) = (0, false);
    for &byte in inner.as_bytes() {
        plain[length] = byte;
        length += usize::from(!is_second);
        is_second = byte == quote && !is_second;
    }
    // Only in a row with a flaw can a quote be followed by something else.
    std::str::from_utf8(&plain[..length]).unwrap_or_default()
}

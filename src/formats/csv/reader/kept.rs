//! The hidden columns of `other-fields: keep`: each cell's value, and the cell as it is written.

use std::ops::Range;

use bumpalo::Bump;

use super::grid::Grid;
use super::layout::CsvFileLayout;
use crate::data::{Column, Type, Value, Values, Verbatim};
use crate::error::Result;
use crate::formats::csv::quoting::quoted;
use crate::formats::file_columns::FileColumn;
use crate::storage::InputFile;

#[derive(Debug)]
pub(crate) struct KeptCells {
    columns: Vec<FileColumn>,
    /// Which of them each declared field reads.
    declared: Vec<Option<usize>>,
    /// For each column, whether its value and its original text are used downstream.
    live: Vec<[bool; 2]>,
}

impl KeptCells {
    pub fn new(columns: Vec<FileColumn>, declared: Vec<Option<usize>>) -> Self {
        Self { live: vec![[true; 2]; columns.len()], columns, declared }
    }

    pub(super) fn prune_columns(&mut self, live: &[bool]) {
        self.live = live.as_chunks().0.to_vec();
    }

    pub(super) fn describe(layout: &CsvFileLayout<'_>) -> Vec<FileColumn> {
        let column = |name: &String| FileColumn {
            name: name.clone(),
            ty: Type::String,
            verbatim: Some(form(layout)),
        };
        layout.names.iter().map(column).collect()
    }

    /// For each column, the cell of a row of `file` that holds it.
    pub(super) fn locate(
        &self,
        layout: &CsvFileLayout<'_>,
        file: &InputFile,
    ) -> Result<Vec<Option<usize>>> {
        let names: Vec<_> = layout.names.iter().map(String::as_str).collect();
        let declared = self.declared.iter().zip(&layout.columns).filter(|_| !names.is_empty());
        let declared: Vec<_> = declared.filter_map(|(kept, cell)| kept.zip(*cell)).collect();
        let cells = FileColumn::locate(&self.columns, &names, &declared, file)?;
        let is_as_surveyed = |(column, cell): (&FileColumn, &Option<usize>)| {
            cell.is_none()
                || column.verbatim.as_ref().and_then(|it| it.common(&form(layout)))
                    == column.verbatim
        };
        match self.columns.iter().zip(&cells).all(is_as_surveyed) {
            true => Ok(cells),
            false => Err(FileColumn::changed(file)),
        }
    }

    /// `cells` is the result of [`locate`](Self::locate), and `with_nulls` makes a column of values.
    pub(super) fn read<'t>(
        &self,
        cells: &[Option<usize>],
        (grid, text, rows): (&Grid<'_>, &'t str, Range<usize>),
        with_nulls: impl Fn(Vec<&'t str>) -> Column<'t>,
        arena: &'t Bump,
    ) -> impl Iterator<Item = Column<'t>> {
        cells.iter().zip(&self.live).flat_map(move |(&cell, &live)| {
            let build = |is_original: bool| match cell {
                _ if !live[usize::from(is_original)] => Column::default(),
                None => Column::repeat(&Type::String, Value::Null, rows.len()),
                Some(cell) if is_original => Column::full(Values::Text(
                    originals(grid, text, rows.clone(), cell, arena).into(),
                )),
                Some(cell) => with_nulls(grid.column(text, rows.clone(), cell, arena)),
            };
            [false, true].map(build)
        })
    }
}

fn form(layout: &CsvFileLayout<'_>) -> Verbatim {
    let delimiter = <[u8; 1]>::try_from(layout.dialect.delimiter.as_bytes()).ok();
    Verbatim::Cell { delimiter: delimiter.map(|[byte]| byte) }
}

/// The cells as they are written. The output has double quotes, so other quoting and escapes are converted.
fn originals<'t>(
    grid: &Grid<'_>,
    text: &'t str,
    rows: Range<usize>,
    cell: usize,
    arena: &'t Bump,
) -> Vec<&'t str> {
    let dialect = grid.dialect();
    if dialect.quote == Some(b'"') && dialect.escape.is_none() {
        return grid.raw_column(text, rows, cell);
    }
    let needs_quotes = |value: &str| {
        value.starts_with('"') || value.contains(['\r', '\n']) || value.contains(dialect.delimiter)
    };
    let mut values = grid.column(text, rows, cell, arena);
    for value in values.iter_mut().filter(|value| needs_quotes(value)) {
        *value = arena.alloc_str(&quoted(value));
    }
    values
}

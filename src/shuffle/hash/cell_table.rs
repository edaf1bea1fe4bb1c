//! Gives each distinct key of typed columns a number, its cell.
//!
//! A [`GroupTable`] of encoded keys decides. The fast paths only spare it the keys that are known already.

use std::ops::Range;

use super::dense::DenseCells;
use super::group_table::{GroupTable, UNKNOWN};
use crate::data::{Column, EqualRuns, Value, Values, gather, rows_where};
use crate::shuffle::row::{Position, RowEncoder, RowLayout, Rows, Slots};
use crate::tuning::Tuning;

/// A larger array would not stay in cache.
const MAX_DENSE_PLACES: usize = 1 << 20;

#[derive(Debug)]
pub(crate) struct CellTable<'p> {
    encoder: RowEncoder<'p>,
    key_columns: Vec<usize>,
    /// The column whose text serves directly as the table's key. Other keys are encoded first.
    text_key: Option<usize>,
    is_plain: bool,
    table: GroupTable,
    dense: Option<DenseCells>,
    keys: Rows,
}

impl<'p> CellTable<'p> {
    /// `memory` is about what the table and its user's states may take together.
    pub fn new(layout: &'p RowLayout, memory: usize, tuning: &Tuning) -> Self {
        let (key_columns, text_key) = (layout.key_columns(), layout.lone_text_column());
        let max_places = (memory / 16).min(MAX_DENSE_PLACES);
        Self {
            encoder: RowEncoder::new(layout),
            dense: (text_key.is_none() && !tuning.plain)
                .then(|| DenseCells::new(key_columns.len(), max_places)),
            key_columns,
            text_key,
            is_plain: tuning.plain,
            table: GroupTable::default(),
            keys: Rows::default(),
        }
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn memory(&self) -> usize {
        self.table.memory() + self.dense.as_ref().map_or(0, DenseCells::memory)
    }

    /// Replaces the contents of `cells` with the cell of each of `rows` records.
    pub fn assign(&mut self, columns: &[Column<'_>], rows: usize, cells: &mut Vec<u32>) {
        if self.key_columns.is_empty() {
            self.assign_encoded(columns, 1, cells);
            return cells.resize(rows, 0);
        }
        if let Some(column) = self.text_key {
            return match self.is_plain {
                true => self.table.assign_each_text(&columns[column], cells),
                false => self.table.assign_texts(&columns[column], cells),
            };
        }
        if let Some(mut dense) = self.dense.take()
            && let Some(places) = dense.places(&self.keys_of(columns), rows)
        {
            cells.clear();
            gather(&dense.cells, &places, cells).expect("the array covers them");
            if cells.contains(&UNKNOWN) {
                let unknown = rows_where(cells.iter().map(|&cell| cell == UNKNOWN));
                for (&row, cell) in unknown.iter().zip(self.cells_of_rows(columns, &unknown)) {
                    cells[row as usize] = cell;
                    dense.cells[places[row as usize] as usize] = cell;
                }
            }
            self.dense = Some(dense);
        } else if let Some(runs) = self.runs(columns, rows) {
            let of_runs = self.cells_of_rows(columns, &runs.firsts);
            cells.clear();
            gather(&of_runs, &runs.indices, cells).expect("each run has a cell");
        } else {
            self.assign_encoded(columns, rows, cells);
        }
    }

    fn keys_of<'c, 'a>(&self, columns: &'c [Column<'a>]) -> Vec<&'c Column<'a>> {
        self.key_columns.iter().map(|&column| &columns[column]).collect()
    }

    /// The stretches of records with the same key, if there are many.
    pub fn runs(&self, columns: &[Column<'_>], rows: usize) -> Option<EqualRuns> {
        if self.is_plain { None } else { EqualRuns::of(&self.keys_of(columns), rows) }
    }

    /// Some rows of the key's columns. The others are left unused.
    pub fn take_keys<'a>(&self, columns: &[Column<'a>], rows: &[u32]) -> Vec<Column<'a>> {
        let mut taken = vec![Column::default(); columns.len()];
        self.key_columns.iter().for_each(|&column| taken[column] = columns[column].take(rows));
        taken
    }

    fn cells_of_rows(&mut self, columns: &[Column<'_>], rows: &[u32]) -> Vec<u32> {
        let mut cells = Vec::new();
        self.assign_encoded(&self.take_keys(columns, rows), rows.len(), &mut cells);
        cells
    }

    fn assign_encoded(&mut self, columns: &[Column<'_>], rows: usize, cells: &mut Vec<u32>) {
        self.keys.clear();
        self.encoder.encode(columns, rows, Position::default(), &mut self.keys);
        let keys = self.keys.all();
        self.table.assign(keys.spans, |&span| keys.key(span), cells);
    }

    /// Appends a row for each of `cells`: its key, and a payload of at most its one of `sizes`.
    pub fn append_rows(
        &mut self,
        cells: Range<usize>,
        mut sizes: Vec<usize>,
        out: &mut Rows,
        write_payloads: impl FnOnce(&mut Slots<'_>),
    ) {
        let keys = cells.map(|cell| self.table.key(cell));
        let Some(column) = self.text_key else {
            sizes.iter_mut().zip(keys.clone()).for_each(|(size, key)| *size += key.len());
            return out.append(
                &sizes,
                |slots| slots.fill(keys, |out, key| out.raw(key)),
                write_payloads,
            );
        };
        let mut columns = vec![Column::default(); column];
        columns.push(Column::full(Values::Text(Vec::with_capacity(keys.len()).into())));
        keys.for_each(|key| {
            columns[column].push(str::from_utf8(key).map_or(Value::Null, Value::Text))
        });
        self.encoder.encode_with(&columns, sizes, Position::default(), out, write_payloads);
    }
}

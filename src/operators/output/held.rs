//! Owned copies of records, buffered until they can be encoded for the part that each belongs to.

use crate::data::{Column, Nulls, Value, Values};
use crate::error::Result;
use crate::formats::{BlockEncoder, EncodedBlock};

/// How many rows are handed to a format at a time.
const ROWS_AT_ONCE: usize = 1024;

#[derive(Debug, Default)]
pub(super) struct HeldRows {
    columns: Vec<HeldColumn>,
    rows: usize,
}

#[derive(Debug)]
enum HeldColumn {
    Numbers(Column<'static>),
    /// The text of row `n` lies between `bounds[n]` and `bounds[n + 1]`.
    Texts {
        joined: String,
        bounds: Vec<usize>,
        nulls: Nulls,
    },
}

impl HeldRows {
    pub fn len(&self) -> usize {
        self.rows
    }

    pub fn bytes(&self) -> usize {
        let text_bytes = |column: &HeldColumn| match column {
            HeldColumn::Numbers(_) => 0,
            HeldColumn::Texts { joined, .. } => joined.len(),
        };
        self.columns.iter().map(|column| 8 * self.rows + text_bytes(column)).sum()
    }

    pub fn push(&mut self, columns: &[&Column<'_>], rows: usize) {
        if self.rows == 0 {
            self.columns = columns.iter().map(|column| HeldColumn::like(column)).collect();
        }
        for (held, column) in self.columns.iter_mut().zip(columns) {
            held.extend(column, self.rows);
        }
        self.rows += rows;
    }

    /// Encodes the given rows as one block.
    pub fn encode(&self, rows: &[u32], encoder: &mut dyn BlockEncoder) -> Result<EncodedBlock> {
        for rows in rows.chunks(ROWS_AT_ONCE) {
            let columns: Vec<_> = self.columns.iter().map(|column| column.take(rows)).collect();
            encoder.push(&columns.iter().collect::<Vec<_>>(), rows.len())?;
        }
        encoder.take()
    }
}

impl HeldColumn {
    fn like(column: &Column<'_>) -> Self {
        match column.values {
            Values::Text(_) => {
                Self::Texts { joined: String::new(), bounds: vec![0], nulls: Nulls::default() }
            }
            Values::Float(_) => Self::Numbers(Column::full(Values::Float(Vec::new()))),
            _ => Self::Numbers(Column::full(Values::Int(Vec::new().into()))),
        }
    }

    fn extend(&mut self, column: &Column<'_>, held_rows: usize) {
        let nulls = match self {
            Self::Texts { joined, bounds, nulls } => {
                bounds.extend(column.texts().iter().map(|text| {
                    joined.push_str(text);
                    joined.len()
                }));
                nulls
            }
            Self::Numbers(held) => {
                match &column.values {
                    Values::Int(values) => values.iter().for_each(|&n| held.push(Value::Int(n))),
                    Values::Wide(values) => values.iter().for_each(|&n| held.push(Value::Wide(n))),
                    _ => column.floats().iter().for_each(|&n| held.push(Value::Float(n))),
                }
                &mut held.nulls
            }
        };
        column.nulls.rows().for_each(|row| nulls.set(held_rows + row));
    }

    fn take(&self, rows: &[u32]) -> Column<'_> {
        match self {
            Self::Numbers(column) => column.take(rows),
            Self::Texts { joined, bounds, nulls } => {
                let text = |&row: &u32| &joined[bounds[row as usize]..bounds[row as usize + 1]];
                Column::new(Values::Text(rows.iter().map(text).collect()), nulls.take(rows))
            }
        }
    }
}

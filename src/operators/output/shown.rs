//! An output's records as `test` and `diff` compare them and `preview` shows them.

use std::borrow::Cow;
use std::collections::HashMap;

use bumpalo::Bump;

use super::reassembly::Reassembly;
use crate::data::{Batch, Column, Field, OwnedValue, Schema, Type, Verbatim, json};
use crate::error::Result;

/// The columns of an output. A JSON record with kept keys is its declared fields, and then its whole text.
#[derive(Debug)]
pub(crate) struct ShownColumns {
    pub fields: Vec<Field>,
    parts: Vec<Reassembly>,
}

impl ShownColumns {
    pub(super) fn new(shown: Reassembly, declared: impl FnOnce() -> Reassembly) -> Self {
        if !is_record_text(&shown) {
            return Self { fields: shown.fields.clone(), parts: vec![shown] };
        }
        let declared = declared();
        let fields = declared.fields.iter().cloned().chain([Field::new("(record)", Type::Json)]);
        Self { fields: fields.collect(), parts: vec![declared, shown] }
    }

    /// One column for each of `fields`, from a batch of the last stage.
    pub fn of<'b>(
        &self,
        batch: &'b Batch<'b>,
        arena: &'b Bump,
    ) -> Result<Vec<Cow<'b, Column<'b>>>> {
        let mut columns = Vec::new();
        for part in &self.parts {
            columns.extend(part.columns(batch, arena)?);
        }
        Ok(columns)
    }
}

fn is_record_text(reassembly: &Reassembly) -> bool {
    reassembly.fields.iter().any(|field| field.origin.verbatim == Some(Verbatim::Record))
}

/// `records` have all the fields of `schema`, the last stage's.
pub(super) fn shown_records(
    reassembly: &Reassembly,
    schema: &Schema,
    records: &[Vec<OwnedValue>],
) -> Result<(Vec<Field>, Vec<Vec<OwnedValue>>)> {
    let column = |(position, field): (usize, &Field)| {
        let mut column = Column::with_capacity(&field.ty, records.len());
        records.iter().for_each(|record| column.push(record[position].as_value()));
        column
    };
    let batch = Batch::new(schema.fields.iter().enumerate().map(column).collect(), records.len());
    let arena = Bump::new();
    let columns = reassembly.columns(&batch, &arena)?;
    if is_record_text(reassembly) {
        return Ok(by_key(columns[0].texts(), &arena));
    }
    let record = |row| columns.iter().map(|column| column.get(row).into()).collect();
    Ok((reassembly.fields.clone(), (0..records.len()).map(record).collect()))
}

/// Gives each key of the objects a field: a string if all its values are, and otherwise JSON.
fn by_key(objects: &[&str], arena: &Bump) -> (Vec<Field>, Vec<Vec<OwnedValue>>) {
    let (mut fields, mut positions, mut cells) = (Vec::new(), HashMap::new(), Vec::new());
    for (row, object) in objects.iter().enumerate() {
        let members =
            json::ObjectMembers::of(object).map_or(vec![("\"$\"", *object)], Vec::from_iter);
        for (key, value) in members {
            let key = json::unescape(&key[1..key.len() - 1], arena).unwrap_or_else(|text| text);
            let column = *positions.entry(key).or_insert_with(|| {
                fields.push(Field::new(key, Type::String));
                fields.len() - 1
            });
            if value != "null" {
                cells.push((row, column, value));
                if !value.starts_with('"') {
                    fields[column].ty = Type::Json;
                }
            }
        }
    }
    let mut records = vec![vec![OwnedValue::Null; fields.len()]; objects.len()];
    for (row, column, value) in cells {
        let text = match fields[column].ty {
            Type::String => json::scalar_text(value, arena).ok().flatten().unwrap_or(value),
            _ => value,
        };
        records[row][column] = OwnedValue::Text(text.into());
    }
    (fields, records)
}

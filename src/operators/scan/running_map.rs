//! Running aggregates with `by`: each record gets the whole map so far.

use std::cmp::Ordering;

use bumpalo::Bump;

use super::running::Running;
use crate::data::scalar::{to_text, write_json, write_json_string};
use crate::data::{Batch, Column, OwnedValue, Value, Values, Zone};
use crate::error::Result;
use crate::operators::aggregates::Aggregation;
use crate::shuffle::row::KeyPart;

pub(super) struct RunningMap<'p> {
    entry: &'p Aggregation,
    by: &'p KeyPart,
    zone: &'p Zone,
    /// The open group's values of `by`, ascending.
    cells: Vec<Cell<'p>>,
}

struct Cell<'p> {
    key: OwnedValue,
    running: Running<'p>,
    /// Its key and latest result, as a member of a JSON object.
    member: Vec<u8>,
}

impl<'p> RunningMap<'p> {
    pub fn new(entry: &'p Aggregation, by: &'p KeyPart, zone: &'p Zone) -> Self {
        Self { entry, by, zone, cells: Vec::new() }
    }

    pub fn memory(&self) -> usize {
        self.cells.iter().map(|cell| size_of::<Cell>() + 2 * cell.member.capacity()).sum()
    }

    pub fn run<'a>(
        &mut self,
        batch: &Batch<'a>,
        starts: &[bool],
        arena: &'a Bump,
    ) -> Result<Column<'a>> {
        let passing = self.entry.filter.as_ref().map(|filter| self.entry.matching(filter, batch));
        let passing = passing.transpose()?;
        let mut maps = Vec::with_capacity(starts.len());
        for (row, &starts_group) in (0..).zip(starts) {
            if starts_group {
                self.cells.clear();
            }
            if passing.as_ref().is_none_or(|rows| rows.binary_search(&row).is_ok()) {
                self.add(&batch.take(&[row]), arena)?;
            }
            let members: Vec<_> = self.cells.iter().map(|cell| &cell.member[..]).collect();
            let map = [b"{", &members.join(&b',')[..], b"}"].concat();
            maps.push(&*arena.alloc_str(str::from_utf8(&map).expect("JSON is written as UTF-8")));
        }
        Ok(Column::full(Values::Text(maps.into())))
    }

    /// Adds a batch of one record to the cell of its value of `by`.
    fn add<'a>(&mut self, record: &Batch<'a>, arena: &'a Bump) -> Result<()> {
        let (entry, key) = (self.entry, record.columns[self.by.column].get(0));
        if key == Value::Null {
            return Ok(());
        }
        let found = self.cells.binary_search_by(|cell| compare(cell.key.as_value(), key));
        let place = found.unwrap_or_else(|place| {
            let cell = Cell { key: key.into(), running: Running::new(entry), member: Vec::new() };
            self.cells.insert(place, cell);
            place
        });
        let Cell { running, member, .. } = &mut self.cells[place];
        let counts = match &entry.condition {
            Some(condition) => !entry.matching(condition, record)?.is_empty(),
            None => true,
        };
        let result = running.run_over(record, &[false], &[counts], arena)?;
        member.clear();
        write_json_string(member, &to_text(key, &self.by.field.ty, self.zone));
        member.push(b':');
        write_json(member, result.get(0), &entry.cell_type(), self.zone);
        Ok(())
    }
}

fn compare(a: Value<'_>, b: Value<'_>) -> Ordering {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => a.cmp(&b),
        (Value::Int(a), Value::Wide(b)) => i128::from(a).cmp(&b),
        (Value::Wide(a), Value::Int(b)) => a.cmp(&b.into()),
        (Value::Wide(a), Value::Wide(b)) => a.cmp(&b),
        (Value::Float(a), Value::Float(b)) => a.total_cmp(&b),
        (Value::Text(a), Value::Text(b)) => a.cmp(b),
        _ => unreachable!("both are values of one field"),
    }
}

//! Tables whose keys and bounds are drawn from the records, so that some of the rows match.

use std::rc::Rc;

use fastrand::Rng;
use serde_json::{Value as Json, json};

use super::flow::{Flow, Lines};
use super::input::{Column, declarations};
use super::sample::{Dice, Kind};
use super::stage;
use super::value::{Fields, Record, Schema, Type, Value};

/// The model tries every pair of a record and a row.
pub const MOST_PAIRS: usize = 40_000;

/// A field of the records, and the table's columns that were drawn from its values.
#[derive(Clone)]
pub struct Link {
    pub field: String,
    /// One for a key; a low and a high one for a range.
    pub columns: Vec<String>,
}

pub struct Table {
    pub name: String,
    pub yaml: Json,
    /// The fields and rows that its stages leave, which may lack the columns of a link.
    pub schema: Schema,
    pub rows: Vec<Record>,
    pub lines: Vec<Lines>,
    pub keys: Vec<Link>,
    pub ranges: Vec<Link>,
}

impl Table {
    /// Adds a table to the job. Gives `None` if its stages meet a bad record, unless that is to
    /// fail the job.
    pub fn random(flow: &mut Flow) -> Option<Rc<Self>> {
        let mut draft = Draft::new(flow);
        let counts = flow.rng.pick(&[
            (1, 0),
            (1, 0),
            (2, 0),
            (1, 1),
            (1, 1),
            (0, 1),
            (0, 1),
            (0, 2),
            (1, 2),
        ]);
        let keys = draft.links(flow, counts.0, Draft::add_key);
        let ranges = draft.links(flow, counts.1, Draft::add_range);
        draft.add_others(flow);

        let name = flow.new_name();
        let (schema, rows) = draft.finish(&mut flow.rng);
        let mut yaml = source(flow, &name, &schema, &rows);
        let file = yaml["paths"].as_str().map_or(format!("rows of {name}"), str::to_owned);
        let lines = (1..=rows.len()).map(|line| Lines::new([format!("{file}:{line}")].into()));
        let (schema, rows, lines) = if flow.rng.one_in(4) {
            let mut staged = None;
            let clean = flow.aside(schema, rows, |flow| {
                flow.add_lines(lines.collect());
                stage::add_all(flow, &mut yaml);
                staged = Some((flow.schema.clone(), flow.records(), flow.lines()));
            });
            let cause = format!("the table {name} has a bad record");
            staged.filter(|_| clean.is_some() || flow.accept_failure(cause))?
        } else {
            (schema, rows, lines.collect())
        };
        let table = Rc::new(Self { name, yaml, schema, rows, lines, keys, ranges });
        flow.tables.push(table.clone());
        Some(table)
    }
}

/// The keys that give a table these rows, from a file or in the job itself.
fn source(flow: &mut Flow, name: &str, schema: &Schema, rows: &[Record]) -> Json {
    let fields = declarations(schema);
    if rows.len() <= 20 && flow.rng.one_in(3) {
        let written = |row: &Record| -> Json {
            let values = row.0.iter().filter(|(_, value)| !value.is_null());
            values.map(|(name, value)| (name.clone(), value.to_string())).collect()
        };
        return json!({"fields": fields, "rows": rows.iter().map(written).collect::<Json>()});
    }
    let path = format!("{name}.jsonl");
    flow.files.insert(path.clone(), rows.iter().map(|row| row.to_json() + "\n").collect());
    json!({"paths": path, "format": "jsonl", "fields": fields})
}

/// A table that is being made, one column at a time.
struct Draft {
    schema: Schema,
    rows: Vec<Record>,
    /// For each row, the number of the record that it mostly takes after.
    likes: Vec<usize>,
}

impl Draft {
    fn new(flow: &mut Flow) -> Self {
        let records = flow.good().count().max(1);
        let count =
            flow.rng.pick(&[0, 1, 3, 3, 8, 8, 8, 20, 20, 60, 300]).min(MOST_PAIRS / records);
        // With few records to take after, one key has most of the rows.
        let choices = if flow.rng.one_in(5) { records.min(2) } else { records };
        let likes = (0..count).map(|_| flow.rng.usize(..choices)).collect();
        Self { schema: Fields(Vec::new()), rows: vec![Fields(Vec::new()); count], likes }
    }

    fn add(&mut self, name: &str, ty: Type, values: impl IntoIterator<Item = Value>) {
        self.schema.set(name, ty);
        self.rows.iter_mut().zip(values).for_each(|(row, value)| row.set(name, value));
    }

    fn links(
        &mut self,
        flow: &mut Flow,
        count: usize,
        add: fn(&mut Self, &mut Flow, &str) -> Vec<String>,
    ) -> Vec<Link> {
        let mut fields = flow.fields_where(Type::has_order);
        flow.rng.shuffle(&mut fields);
        fields.truncate(count);
        fields.into_iter().map(|field| Link { columns: add(self, flow, &field), field }).collect()
    }

    fn add_key(&mut self, flow: &mut Flow, field: &str) -> Vec<String> {
        // A matched column is not added to the records, so its name may clash.
        let name = if flow.rng.bool() { field.to_owned() } else { flow.new_name() };
        let ty =
            column_type(flow, field, |ours, theirs| ours.scale().and(theirs.scale()).is_some());
        let values = self.values(flow, field, &ty, 5);
        self.add(&name, ty, values);
        vec![name]
    }

    /// Ranges overlap, nest and share bounds. A few are empty, with the low bound above the high.
    fn add_range(&mut self, flow: &mut Flow, field: &str) -> Vec<String> {
        let types = [(); 2]
            .map(|()| column_type(flow, field, |ours, theirs| ours.widened(theirs).is_some()));
        let [mut lows, mut highs] = [0, 1].map(|at| self.values(flow, field, &types[at], 2));
        let tail = "p".repeat(flow.rng.pick(&[0, 0, 0, 40, 300, 5000 / self.rows.len().max(1)]));
        for (low, high) in lows.iter_mut().zip(&mut highs) {
            if low.is_null() || high.is_null() {
                continue;
            }
            if low.compare(high).is_gt()
                && !flow.rng.one_in(8)
                && let (Ok(lower), Ok(higher)) =
                    (high.converted(&types[0]), low.converted(&types[1]))
            {
                (*low, *high) = (lower, higher);
            }
            if let Value::String(text) = if flow.rng.one_in(3) { low } else { high } {
                text.push_str(&tail);
            }
        }
        let names = vec![flow.new_name(), flow.new_name()];
        for ((name, ty), values) in names.iter().zip(types).zip([lows, highs]) {
            self.add(name, ty, values);
        }
        names
    }

    /// For each row, the value of the record that it takes after, or one time in `odds` another's.
    /// A few values are null, or are no record's.
    fn values(&self, flow: &mut Flow, field: &str, ty: &Type, odds: u32) -> Vec<Value> {
        let (column, rng) = (flow.column(field), &mut flow.rng);
        let stray = Kind::random_where(rng, |other| other == ty);
        let value = |&like: &usize| {
            let drawn = if rng.one_in(odds) { rng.choice(&column) } else { column.get(like) };
            let drawn = drawn.and_then(|value| value.converted(ty).ok());
            match (rng.u32(..20), drawn) {
                (0, _) => Value::Null,
                (3.., Some(value)) => value,
                _ => stray.map_or(Value::Null, |kind| kind.value(rng)),
            }
        };
        self.likes.iter().map(value).collect()
    }

    /// Columns that ride along. The row's number shows which row a record was given.
    fn add_others(&mut self, flow: &mut Flow) {
        if self.schema.0.is_empty() || !flow.rng.one_in(3) {
            self.add(&flow.new_name(), Type::Int, (0..).map(Value::count));
        }
        for _ in 0..flow.rng.usize(..3) {
            let column =
                Column::random(flow.new_name(), Kind::random(&mut flow.rng), &mut flow.rng);
            let values = std::iter::repeat_with(|| column.draw(&mut flow.rng));
            self.add(&column.name, column.ty.clone(), values);
        }
    }

    fn finish(mut self, rng: &mut Rng) -> (Schema, Vec<Record>) {
        rng.shuffle(&mut self.schema.0);
        let names = self.schema.names();
        (self.schema, self.rows.iter().map(|row| row.select(&names)).collect())
    }
}

/// Mostly the field's own type, and at times another that `fits` it.
fn column_type(flow: &mut Flow, field: &str, fits: fn(&Type, &Type) -> bool) -> Type {
    let ours = flow.schema.get(field).clone();
    let other = flow.rng.one_in(4).then(|| Kind::random_where(&mut flow.rng, |ty| fits(&ours, ty)));
    other.flatten().map_or(ours, Kind::ty)
}

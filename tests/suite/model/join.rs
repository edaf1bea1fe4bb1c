//! Joins of all four kinds, as nested loops over a table that is made to match some records.

use serde_json::{Value as Json, json};

use super::flow::Flow;
use super::input::{Column, declarations};
use super::sample::{Dice, Kind};
use super::value::{Fields, Record, Schema, Type, Value};

struct Table {
    /// Pairs of a field of the records and a column of the table.
    matched: Vec<(String, String)>,
    schema: Schema,
    rows: Vec<Record>,
}

impl Table {
    fn random(flow: &mut Flow) -> Option<Self> {
        let candidates = flow.fields_where(Type::has_order);
        let fields = flow.rng.some_of(candidates, 2);
        let records = flow.records();
        if fields.is_empty() || records.is_empty() {
            return None;
        }
        let mut schema = Fields(Vec::new());
        let mut others = Vec::new();
        for _ in 0..flow.rng.usize(..3) {
            let column =
                Column::random(flow.new_name(), Kind::random(&mut flow.rng), &mut flow.rng);
            schema.set(&column.name, column.ty.clone());
            others.push(column);
        }
        let mut matched = Vec::new();
        for field in fields {
            // A matched column is not added to the records, so its name may clash.
            let column = if flow.rng.bool() { field.clone() } else { flow.new_name() };
            schema.set(&column, flow.schema.get(&field).clone());
            matched.push((field, column));
        }
        flow.rng.shuffle(&mut schema.0);

        let rng = &mut flow.rng;
        let count = rng.pick(&[0, 1, 3, 3, 8, 8, 20, 20, 60]);
        let row = |_| {
            let mut row = Fields(others.iter().map(|c| (c.name.clone(), c.draw(rng))).collect());
            let like = &records[rng.usize(..records.len())];
            for (field, column) in &matched {
                let source =
                    if rng.one_in(4) { &records[rng.usize(..records.len())] } else { like };
                row.set(column, source.get(field).clone());
            }
            row.select(&schema.names())
        };
        let rows = (0..count).map(row).collect();
        Some(Self { matched, schema, rows })
    }

    fn matches<'a>(&'a self, record: &'a Record) -> impl Iterator<Item = &'a Record> {
        self.rows.iter().filter(|row| {
            self.matched.iter().all(|(field, column)| {
                !row.get(column).is_null() && row.get(column) == record.get(field)
            })
        })
    }

    /// A key with a null matches nothing, so it does not count as repeated.
    fn has_repeated_key(&self) -> bool {
        let key = |row: &Record| -> Vec<Value> {
            self.matched.iter().map(|(_, column)| row.get(column).clone()).collect()
        };
        let keys: Vec<_> =
            self.rows.iter().map(key).filter(|k| !k.contains(&Value::Null)).collect();
        keys.iter().enumerate().any(|(index, key)| keys[..index].contains(key))
    }

    /// The columns that a left or inner join adds.
    fn added(&self) -> Vec<String> {
        let mut names = self.schema.names();
        names.retain(|name| self.matched.iter().all(|(_, column)| column != name));
        names
    }

    fn join(&self, record: Record, kind: &str) -> Vec<Record> {
        let added = self.added();
        let extended = |row: Option<&Record>| {
            let mut joined = record.clone();
            for name in &added {
                joined.set(name, row.map_or(Value::Null, |row| row.get(name).clone()));
            }
            joined
        };
        match (kind, self.matches(&record).next().is_some()) {
            ("semi", true) | ("anti", false) => vec![record.clone()],
            ("left", false) => vec![extended(None)],
            ("left" | "inner", true) => self.matches(&record).map(Some).map(extended).collect(),
            _ => Vec::new(),
        }
    }
}

pub fn random(flow: &mut Flow) -> Option<Json> {
    let table = Table::random(flow)?;
    let kind = flow.rng.pick(&["left", "left", "inner", "semi", "anti"]);
    let results: usize = flow.good().map(|(_, r)| table.join(r.clone(), kind).len()).sum();
    if results > 4000 || (results == 0 && !flow.rng.one_in(10)) {
        return None;
    }
    let name = flow.new_name();
    let pairs: Json = table.matched.iter().cloned().collect();
    let mut args = json!({"table": name, "match": pairs, "kind": kind});
    if flow.rng.one_in(3)
        && (!table.has_repeated_key() || flow.accept_failure(format!("a key repeats in {name}")))
    {
        args["unique"] = json!(true);
    }

    flow.apply("join", |record| Ok(table.join(record, kind)));
    if matches!(kind, "left" | "inner") {
        flow.schema.0.extend(table.schema.select(&table.added()).0);
    }
    let path = format!("{name}.jsonl");
    let input = json!({"paths": path, "format": "jsonl", "fields": declarations(&table.schema)});
    flow.tables.insert(name, input);
    flow.files.insert(path, table.rows.iter().map(|row| row.to_json() + "\n").collect());
    Some(json!({"join": args}))
}

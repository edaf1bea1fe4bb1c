//! Keys, as comparisons of one pair of records at a time, and a stable sort.

use std::cmp::Ordering;

use serde_json::{Value as Json, json};

use super::flow::Flow;
use super::sample::Dice;
use super::value::{Record, Type, Value};

#[derive(Debug, Clone)]
pub struct Part {
    pub field: String,
    pub descending: bool,
    nulls_first: bool,
    compare: &'static str,
}

impl Part {
    fn random(field: String, flow: &mut Flow) -> Self {
        let compare = match flow.schema.get(&field) {
            Type::String => flow.rng.pick(&["bytes", "bytes", "ignore-case", "natural"]),
            _ => "bytes",
        };
        Self { field, descending: flow.rng.one_in(3), nulls_first: flow.rng.one_in(3), compare }
    }

    fn yaml(&self) -> Json {
        let options = [
            ("order", "desc", self.descending),
            ("nulls", "first", self.nulls_first),
            ("compare", self.compare, self.compare != "bytes"),
        ];
        if options.iter().all(|(_, _, set)| !set) {
            return json!(self.field);
        }
        let set = options.into_iter().filter(|(_, _, set)| *set).map(|(key, word, _)| (key, word));
        [("field", self.field.as_str())].into_iter().chain(set).collect()
    }

    pub fn ignores_case(&self) -> bool {
        self.compare == "ignore-case"
    }

    pub fn order(&self, a: &Value, b: &Value) -> Ordering {
        if a.is_null() || b.is_null() {
            let nulls_last = a.is_null().cmp(&b.is_null());
            return if self.nulls_first { nulls_last.reverse() } else { nulls_last };
        }
        let ascending = match (self.compare, a.as_str().zip(b.as_str())) {
            ("ignore-case", Some((a, b))) => a.to_lowercase().cmp(&b.to_lowercase()),
            ("natural", Some((a, b))) => natural_pieces(a).cmp(&natural_pieces(b)).then(a.cmp(b)),
            _ => a.compare(b),
        };
        if self.descending { ascending.reverse() } else { ascending }
    }
}

/// Each byte on its own, but a run of digits as one `0` with its value: its length and digits
/// without leading zeros.
fn natural_pieces(text: &str) -> Vec<(u8, usize, &[u8])> {
    let runs = text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    runs.map(|run| match run.iter().take_while(|digit| **digit == b'0').count() {
        zeros if run[0].is_ascii_digit() => (b'0', run.len() - zeros, &run[zeros..]),
        _ => (run[0], 0, run),
    })
    .collect()
}

/// The order of two records by several parts.
pub fn order(parts: &[Part], a: &Record, b: &Record) -> Ordering {
    let mut orders = parts.iter().map(|part| part.order(a.get(&part.field), b.get(&part.field)));
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

#[derive(Debug, Clone, Copy)]
enum Limit {
    First(usize),
    Last(usize),
}

#[derive(Debug, Clone, Default)]
pub struct Key {
    pub group: Vec<Part>,
    pub sort: Vec<Part>,
    limit: Option<Limit>,
}

impl Key {
    /// It may be empty, which stands for no key.
    pub fn random(flow: &mut Flow) -> Self {
        let mut parts = |counts: &[usize]| {
            let mut fields = flow.fields_where(Type::has_order);
            flow.rng.shuffle(&mut fields);
            // `id` is unique, so a key with it has no ties: it is mostly the last choice.
            if !flow.rng.one_in(4) {
                fields.sort_by_key(|field| field == "id");
            }
            fields.truncate(flow.rng.pick(counts));
            fields.into_iter().map(|field| Part::random(field, flow)).collect()
        };
        let (group, sort) = (parts(&[0, 1, 1, 1, 2, 3]), parts(&[0, 0, 0, 1, 1, 2, 3]));
        let count = flow.rng.pick(&[1, 1, 2, 3, 10, 2000]);
        let limit = flow.rng.pick(&[Limit::First(count), Limit::Last(count)]);
        Self { group, sort, limit: flow.rng.one_in(3).then_some(limit) }
    }

    /// Puts a date or a timestamp at the start of the `sort`, if there is one.
    pub fn sort_by_time_first(&mut self, flow: &mut Flow) {
        if let Some(field) = flow.field_where(|ty| matches!(ty, Type::Date | Type::Timestamp)) {
            self.sort.retain(|part| part.field != field);
            self.sort.insert(0, Part::random(field, flow));
        }
    }

    pub fn has_limit(&self) -> bool {
        self.limit.is_some()
    }

    pub fn yaml(&self) -> Option<Json> {
        let mut key = Json::Null;
        for (name, parts) in [("group", &self.group), ("sort", &self.sort)] {
            if !parts.is_empty() {
                key[name] = parts.iter().map(Part::yaml).collect();
            }
        }
        match self.limit {
            Some(Limit::First(count)) if self.sort.is_empty() => {
                key["limit"] = json!({"first": count})
            }
            Some(Limit::First(count)) => key["limit"] = json!(count),
            Some(Limit::Last(count)) => key["limit"] = json!({"last": count}),
            None => {}
        }
        (!key.is_null()).then_some(key)
    }

    /// The groups in key order, each sorted and cut to the limit.
    pub fn groups(&self, records: Vec<Record>) -> Vec<Vec<Record>> {
        self.groups_of(records, |record| record)
    }

    pub fn groups_of<T: Clone>(&self, mut items: Vec<T>, record: fn(&T) -> &Record) -> Vec<Vec<T>> {
        let by = |parts: &[Part], a: &T, b: &T| order(parts, record(a), record(b));
        items.sort_by(|a, b| by(&self.group, a, b).then_with(|| by(&self.sort, a, b)));
        let limited = |group: &[T]| match self.limit {
            Some(Limit::First(count)) => group[..count.min(group.len())].to_vec(),
            Some(Limit::Last(count)) => group[group.len().saturating_sub(count)..].to_vec(),
            None => group.to_vec(),
        };
        items.chunk_by(|a, b| by(&self.group, a, b).is_eq()).map(limited).collect()
    }
}

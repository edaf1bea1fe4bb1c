//! Joins of every kind and with every option, as nested loops.

use std::cmp::Ordering;
use std::rc::Rc;

use serde_json::{Value as Json, json};

use super::expr::{self, Expr};
use super::flow::{Flow, Lines};
use super::sample::Dice;
use super::table::{Link, MOST_PAIRS, Table};
use super::value::{Bad, Fields, Record, Schema, Type, Value};

pub const KINDS: &[&str] = &["left", "inner", "right", "full", "semi", "anti"];
const MOST_RESULTS: usize = 3000;

struct Join {
    table: Rc<Table>,
    kind: &'static str,
    keys: Vec<Link>,
    /// It has only a low bound.
    as_of: Option<Link>,
    between: Vec<Link>,
    /// The low bounds of the ranges that compare as floats, as their field or a bound is one.
    rounded: Vec<String>,
    prefix: String,
    condition: Option<Expr>,
}

impl Join {
    /// Uses those of the table's links that fit the records' fields.
    fn random(flow: &mut Flow, table: Rc<Table>) -> Self {
        let kind = flow.rng.pick(KINDS);
        let fitting = |links: &[Link], fits: &dyn Fn(&Type, &Type) -> bool| -> Vec<Link> {
            let column_fits = |link: &Link, column: &str| {
                let types = flow.schema.find(&link.field).zip(table.schema.find(column));
                types.is_some_and(|(ours, theirs)| ours.has_order() && fits(ours, theirs))
            };
            let link_fits = |link: &&Link| link.columns.iter().all(|it| column_fits(link, it));
            links.iter().filter(link_fits).cloned().collect()
        };
        let by_value = !matches!(kind, "right" | "full");
        let keys = fitting(&table.keys, &|ours, theirs| {
            ours == theirs || (by_value && ours.scale().and(theirs.scale()).is_some())
        });
        let mut between = fitting(&table.ranges, &|ours, theirs| ours.widened(theirs).is_some());
        let mut as_of = between.pop_if(|_| flow.rng.bool());
        as_of.iter_mut().for_each(|link| link.columns.truncate(1));
        let has_float = |link: &&Link| {
            let bounds = link.columns.iter().map(|column| table.schema.get(column));
            bounds.chain([flow.schema.get(&link.field)]).any(|ty| *ty == Type::Float)
        };
        let rounded = as_of.iter().chain(&between).filter(has_float);
        let rounded = rounded.map(|link| link.columns[0].clone()).collect();
        Self { table, kind, keys, as_of, between, rounded, prefix: String::new(), condition: None }
    }

    /// How two values of a link compare, unless one is null.
    fn order(&self, link: &Link, a: &Value, b: &Value) -> Option<Ordering> {
        let float = |value: &Value| value.to_string().parse::<f64>().expect("a number");
        (!a.is_null() && !b.is_null()).then(|| match self.rounded.contains(&link.columns[0]) {
            true => float(a).total_cmp(&float(b)),
            false => a.compare(b),
        })
    }

    fn adds_fields(&self) -> bool {
        !matches!(self.kind, "semi" | "anti")
    }

    /// The table's fields that are not in `match`, under the names that a pair has for them.
    fn added<T: Clone>(&self, fields: &Fields<T>) -> Vec<(String, T)> {
        let is_key = |name: &String| self.keys.iter().any(|key| key.columns.contains(name));
        let others = fields.0.iter().filter(|(name, _)| !is_key(name));
        others.map(|(name, item)| (format!("{}{name}", self.prefix), item.clone())).collect()
    }

    fn pair<T: Clone>(&self, ours: &Fields<T>, theirs: &Fields<T>) -> Fields<T> {
        Fields([ours.0.clone(), self.added(theirs)].concat())
    }

    /// The numbers of the rows that `match`, `as-of` and `between` allow, before `as-of` chooses.
    fn candidates(&self, record: &Record) -> Vec<usize> {
        let allows = |row: &Record| {
            let order = |link: &Link, at: usize| {
                self.order(link, record.get(&link.field), row.get(&link.columns[at]))
            };
            let mut ranges = self.as_of.iter().chain(&self.between);
            self.keys.iter().all(|key| order(key, 0).is_some_and(|it| it.is_eq()))
                && ranges.all(|range| order(range, 0).is_some_and(|it| it.is_ge()))
                && self.between.iter().all(|range| order(range, 1).is_some_and(|it| it.is_le()))
        };
        (0..self.table.rows.len()).filter(|&at| allows(&self.table.rows[at])).collect()
    }

    /// The candidates that match, each with its pair. A pair whose `if` fails is a match.
    fn matches(&self, record: &Record, candidates: &[usize]) -> Vec<(usize, Result<Record, Bad>)> {
        let tested = |&at: &usize| {
            let pair = self.pair(record, &self.table.rows[at]);
            let passes = self.condition.as_ref().map_or(Ok(true), |test| test.is_true(&pair));
            Some((at, passes.map(|passes| passes.then_some(pair)).transpose()?))
        };
        let matches = candidates.iter().filter_map(tested);
        let Some(as_of) = &self.as_of else { return matches.collect() };
        let bound = |at: usize| self.table.rows[at].get(&as_of.columns[0]);
        let order = |a, b| self.order(as_of, bound(a), bound(b)).expect("bounds that are not null");
        // Of equal ones, `max_by` gives the last.
        matches.max_by(|a, b| order(a.0, b.0)).into_iter().collect()
    }

    fn results(&self, record: Record, pairs: Vec<Result<Record, Bad>>) -> Vec<Result<Record, Bad>> {
        match (self.kind, pairs.first()) {
            ("semi" | "anti", Some(Err(Bad))) => vec![Err(Bad)],
            ("semi", Some(_)) | ("anti", None) => vec![Ok(record)],
            ("semi" | "anti", _) => Vec::new(),
            ("left" | "full", None) => vec![Ok(self.pair(&record, &nulls(&self.table.schema)))],
            _ => pairs,
        }
    }

    /// The record that a `right` or `full` join makes of a row that nothing matched.
    fn unmatched(&self, schema: &Schema, row: &Record) -> Record {
        let mut record = nulls(schema);
        self.keys.iter().for_each(|key| record.set(&key.field, row.get(&key.columns[0]).clone()));
        self.pair(&record, row)
    }

    /// `unique` covers the keys and the bounds that are searched. A row with a null in one of
    /// them matches nothing, so it does not count as repeated.
    fn has_repeated_key(&self) -> bool {
        let links = self.keys.iter().chain(self.as_of.iter().chain(&self.between).take(1));
        let same = |a: &Record, b: &Record| {
            links.clone().all(|link| {
                let mut orders =
                    link.columns.iter().map(|it| self.order(link, a.get(it), b.get(it)));
                orders.all(|order| order == Some(Ordering::Equal))
            })
        };
        let rows = &self.table.rows;
        rows.iter().enumerate().any(|(at, row)| rows[..at].iter().any(|other| same(row, other)))
    }

    /// Chooses `prefix` and `if`. The condition takes its literals from pairs that it will meet.
    fn choose_options(&mut self, flow: &mut Flow, candidates: &[Vec<usize>]) -> Option<()> {
        let has_condition = flow.rng.one_in(3);
        let added = self.added(&self.table.schema);
        let clashes = added.iter().any(|(name, _)| flow.schema.find(name).is_some());
        if (self.adds_fields() || has_condition) && (clashes || flow.rng.one_in(5)) {
            self.prefix = flow.new_name() + "_";
        }
        if has_condition {
            let pairs = flow.good().zip(candidates).flat_map(|((_, record), rows)| {
                rows.iter().take(3).map(|&at| self.pair(record, &self.table.rows[at]))
            });
            let pairs = pairs.take(30).collect();
            let schema = self.pair(&flow.schema, &self.table.schema);
            self.condition = Some(flow.aside(schema, pairs, expr::risky_condition)??);
        }
        Some(())
    }

    fn yaml(&self) -> Json {
        let single = |link: &Link| (link.field.clone(), link.columns[0].clone());
        let mut args = json!({"table": self.table.name, "kind": self.kind});
        if !self.keys.is_empty() || (self.as_of.is_none() && self.between.is_empty()) {
            args["match"] = self.keys.iter().map(single).collect();
        }
        if self.as_of.is_some() {
            args["as-of"] = self.as_of.iter().map(single).collect();
        }
        for range in &self.between {
            args["between"][&range.field] = json!(range.columns);
        }
        if !self.prefix.is_empty() {
            args["prefix"] = json!(self.prefix);
        }
        if let Some(condition) = &self.condition {
            args["if"] = json!(condition.sql);
        }
        args
    }

    fn run(&self, flow: &mut Flow, candidates: &[Vec<usize>]) {
        let (mut candidates, mut is_matched) =
            (candidates.iter(), vec![false; self.table.rows.len()]);
        let mut lines = Vec::new();
        flow.expand("join", |record| {
            let matches = self.matches(&record, candidates.next().expect("a list for each record"));
            matches.iter().for_each(|(at, _)| is_matched[*at] = true);
            let joined = matches.iter().filter(|(_, pair)| pair.is_ok() && self.adds_fields());
            let joined: Vec<_> = joined.map(|(at, _)| self.table.lines[*at].clone()).collect();
            let results = self.results(record, matches.into_iter().map(|(_, pair)| pair).collect());
            let own = joined.into_iter().chain(std::iter::repeat_with(Lines::default));
            lines.extend(own.take(results.iter().flatten().count()));
            results
        });
        if matches!(self.kind, "right" | "full") {
            let left = (0..is_matched.len()).filter(|&at| !is_matched[at]);
            lines.extend(left.clone().map(|at| self.table.lines[at].clone()));
            flow.push_made(
                left.map(|at| self.unmatched(&flow.schema, &self.table.rows[at])).collect(),
            );
        }
        flow.add_lines(lines);
        if self.adds_fields() {
            flow.schema = self.pair(&flow.schema, &self.table.schema);
        }
    }
}

fn nulls(schema: &Schema) -> Record {
    Fields(schema.names().into_iter().map(|name| (name, Value::Null)).collect())
}

/// A join with a new table, or at times with one that an earlier join has used.
pub fn random(flow: &mut Flow) -> Option<Json> {
    flow.attempt(|flow| {
        let used = flow.rng.choice(&flow.tables).cloned().filter(|_| flow.rng.one_in(5));
        let table = used.or_else(|| Table::random(flow))?;
        if flow.good().count() * table.rows.len() > MOST_PAIRS {
            return None;
        }
        let mut join = Join::random(flow, table);
        let candidates: Vec<_> = flow.good().map(|(_, record)| join.candidates(record)).collect();
        if candidates.iter().map(Vec::len).sum::<usize>() > MOST_RESULTS {
            return None;
        }
        join.choose_options(flow, &candidates)?;
        let (mut args, cause) = (join.yaml(), format!("a key repeats in {}", join.table.name));
        if flow.rng.one_in(4) && (!join.has_repeated_key() || flow.accept_failure(cause)) {
            args["unique"] = json!(true);
        }
        join.run(flow, &candidates);
        (flow.good().next().is_some() || flow.rng.one_in(10)).then(|| json!({"join": args}))
    })
}

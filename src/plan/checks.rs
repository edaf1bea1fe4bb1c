//! `checks`: conditions on the counters, evaluated before the commit.

use crate::bind::{Binder, Bound, Diagnostic, Located};
use crate::data::{Batch, Column, Field, Schema, Type, Values};
use crate::error::{Code, Error, Result};
use crate::expr::Expr;
use crate::operators::steps::{BUILT_IN_COUNTERS, CounterName, INCIDENTAL_COUNTERS};

#[derive(Debug)]
pub(crate) struct Checks {
    /// The counters as the fields of one record.
    counters: Schema,
    conditions: Vec<Expr>,
}

impl Checks {
    /// `is_uncertain` means that an earlier error may have hidden some of the job's counters.
    pub(super) fn bind(
        sources: &[Located<String>],
        of_outputs: impl Iterator<Item = String>,
        own: &[CounterName],
        is_uncertain: bool,
        binder: &mut Binder,
    ) -> Bound<Self> {
        let built_in =
            BUILT_IN_COUNTERS.into_iter().filter(|name| !INCIDENTAL_COUNTERS.contains(name));
        let plain = own.iter().filter(|counter| !counter.by).map(|counter| counter.name.as_str());
        let names = built_in.chain(plain).map(str::to_owned).chain(of_outputs);
        let fields = names.map(|name| Field::new(name, Type::Int));
        let mut counters = Schema { uncertain: is_uncertain, ..Schema::new(fields.collect()) };

        for source in sources {
            for name in Expr::field_names(source) {
                if counters.position(&name).is_some() {
                    continue;
                }
                let help = if own.iter().any(|counter| counter.covers(&name)) {
                    counters.fields.push(Field::new(name, Type::Int));
                    continue;
                } else if INCIDENTAL_COUNTERS.contains(&name.as_str()) {
                    "it depends on the available memory or the cache; read it from the report"
                        .to_owned()
                } else if own.iter().any(|counter| counter.name == name) {
                    format!(
                        "it has a counter for each value; name one in double quotes: \"{name}.VALUE\""
                    )
                } else {
                    continue;
                };
                binder.report(
                    Diagnostic::new(source.place, format!("a check cannot use `{name}`"))
                        .help(help),
                );
                counters.broken.push(name);
            }
        }
        let conditions: Vec<_> =
            sources.iter().map(|source| Expr::bind_condition(source, &counters, binder)).collect();
        Ok(Self { counters, conditions: conditions.into_iter().collect::<Bound<_>>()? })
    }

    /// Fails if any check is not true, and lists all such checks.
    pub fn enforce(&self, counter: impl Fn(&str) -> Option<u64>) -> Result<()> {
        let value = |column: usize| counter(&self.counters.fields[column].name).unwrap_or(0);
        let columns = (0..self.counters.len())
            .map(|column| Column::full(Values::Int(vec![value(column) as i64].into())));
        let record = Batch::new(columns.collect(), 1);
        let mut failed = Vec::new();
        for condition in &self.conditions {
            let mut failures = Vec::new();
            if condition.matching(&record, &mut failures).is_empty() {
                let values = condition.reads().into_iter().map(|column| {
                    format!("{} is {}", self.counters.fields[column].name, value(column))
                });
                let facts: Vec<_> =
                    values.chain(failures.into_iter().map(|failure| failure.message)).collect();
                let facts = if facts.is_empty() {
                    String::new()
                } else {
                    format!(" ({})", facts.join(", "))
                };
                failed.push(format!("the check `{}` failed{facts}", condition.source()));
            }
        }
        if failed.is_empty() {
            Ok(())
        } else {
            Err(Error::new(Code::CheckFailed, failed.join("; ")))
        }
    }
}

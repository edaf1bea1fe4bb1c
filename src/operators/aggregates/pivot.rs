//! Pivots: `by` with `columns`.
//!
//! One hash lookup turns each record's value into the number of its column. The entry is then aggregated
//! `by` that number, so a record costs the same however many columns there are: a narrow pivot of
//! accumulators in `pivot_accumulators`, and any other in a lane whose keys hold the number.

use std::collections::HashMap;

use foldhash::fast::RandomState;

use super::definition::EntryOptions;
use crate::bind::{Binder, Bound, Located, OrNull, Reported};
use crate::data::scalar::{TextParser, to_text};
use crate::data::{Batch, Column, Failure, Field, Nulls, Value, Values, Zone, excerpt};
use crate::expr::Expr;

const MAX_COLUMNS: usize = 10_000;

/// Finds each record's column. It is null for a record that the entry leaves out.
#[derive(Debug)]
pub(super) struct PivotIndex {
    by: (usize, Field),
    listed: Listed,
    unlisted: Unlisted,
    /// The entry's `if`.
    filter: Option<Expr>,
    zone: Zone,
}

/// The column of each listed value.
#[derive(Debug, Default, PartialEq)]
struct Listed {
    texts: HashMap<Box<str>, i64, RandomState>,
    /// A float stands here by its bits.
    numbers: HashMap<i128, i64, RandomState>,
    null: Option<i64>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Unlisted {
    Fail,
    Drop,
    Column(i64),
}

impl Listed {
    /// Returns the column that the value had before, if it had one.
    fn insert(&mut self, value: Value<'_>, column: i64) -> Option<i64> {
        match value {
            Value::Null => self.null.replace(column),
            Value::Text(text) => self.texts.insert(text.into(), column),
            Value::Int(int) => self.numbers.insert(int.into(), column),
            Value::Wide(wide) => self.numbers.insert(wide, column),
            Value::Float(float) => self.numbers.insert(float.to_bits().into(), column),
        }
    }

    /// Each row's column, or else `unlisted`.
    fn find_all(&self, values: &Column<'_>, unlisted: i64) -> Vec<i64> {
        let of_number = |number: i128| *self.numbers.get(&number).unwrap_or(&unlisted);
        let mut columns: Vec<_> = match &values.values {
            Values::Text(texts) => {
                texts.iter().map(|&text| *self.texts.get(text).unwrap_or(&unlisted)).collect()
            }
            Values::Int(ints) => ints.iter().map(|&int| of_number(int.into())).collect(),
            Values::Wide(wides) => wides.iter().copied().map(of_number).collect(),
            _ => values.floats().iter().map(|float| of_number(float.to_bits().into())).collect(),
        };
        values.nulls.rows().for_each(|row| columns[row] = self.null.unwrap_or(unlisted));
        columns
    }
}

impl PivotIndex {
    /// Returns it with the names of the pivot's fields.
    pub fn bind(
        columns: &Located<Vec<Located<OrNull<String>>>>,
        by: (usize, Field),
        filter: Option<Expr>,
        options: &EntryOptions,
        binder: &mut Binder,
    ) -> Bound<(Self, Vec<Located<String>>)> {
        if !(1..=MAX_COLUMNS).contains(&columns.len()) {
            let message = format!("`columns` lists from 1 to {MAX_COLUMNS} values");
            let help = "without `columns`, the entry is one map that holds every value";
            return Err(binder.error(columns.place, message, help));
        }
        let prefix = options.prefix.as_ref().map_or("", |prefix| prefix.as_str());
        let named = |text: &str, place| Located { value: format!("{prefix}{text}"), place };
        let Field { name, ty, .. } = &by.1;
        let parser = TextParser::new(ty.clone(), &binder.zone);
        let (mut listed, mut names, mut outcome) = (Listed::default(), Vec::new(), Ok(()));
        for (column, Located { value: OrNull(text), place }) in (0..).zip(&columns.value) {
            names.push(named(text.as_deref().unwrap_or("null"), *place));
            let problem = match text.as_ref().map_or(Ok(Value::Null), |text| parser.parse(text)) {
                Ok(value) if listed.insert(value, column).is_none() => continue,
                Ok(_) => ("this value is in `columns` twice".into(), "remove one of them".into()),
                Err(why) => (why, format!("`columns` lists values of `{name}`, which is {ty}")),
            };
            outcome = Err::<(), Reported>(binder.error(*place, problem.0, problem.1));
        }
        let unlisted = match &options.others {
            None => Unlisted::Fail,
            Some(others) if others.value == "drop" => Unlisted::Drop,
            Some(others) => {
                names.push(named(others, others.place));
                Unlisted::Column(columns.len() as i64)
            }
        };
        outcome.map(|()| (Self { by, listed, unlisted, filter, zone: binder.zone.clone() }, names))
    }

    pub fn is_same(&self, other: &Self) -> bool {
        (self.by.0, self.unlisted, &self.listed) == (other.by.0, other.unlisted, &other.listed)
            && self.filter.as_ref().map(Expr::source) == other.filter.as_ref().map(Expr::source)
    }

    pub fn reads(&self) -> Vec<usize> {
        self.filter.iter().flat_map(Expr::reads).chain([self.by.0]).collect()
    }

    pub fn can_fail(&self) -> bool {
        self.unlisted == Unlisted::Fail || self.filter.as_ref().is_some_and(Expr::can_fail)
    }

    /// Its failures fail the job, as those of any other entry's `if` do.
    pub fn evaluate(&self, batch: &Batch<'_>, failures: &mut Vec<Failure>) -> Column<'static> {
        const NONE: i64 = -1;
        let values = &batch.columns[self.by.0];
        let others = if let Unlisted::Column(others) = self.unlisted { others } else { NONE };
        let mut columns = self.listed.find_all(values, others);
        let mut found = Vec::new();
        let passing = self.filter.as_ref().map(|filter| filter.matching(batch, &mut found));
        let mut passing = passing.map(|rows| rows.into_iter().peekable());
        let mut nulls = Nulls::default();
        for (row, column) in columns.iter_mut().enumerate() {
            let passes =
                passing.as_mut().is_none_or(|rows| rows.next_if_eq(&(row as u32)).is_some());
            if passes && *column != NONE {
                continue;
            }
            if passes && self.unlisted == Unlisted::Fail {
                found.push(Failure::new(row, self.not_listed(values.get(row))));
            }
            *column = 0;
            nulls.set(row);
        }
        failures.extend(found.into_iter().map(|failure| Failure { is_fatal: true, ..failure }));
        Column::new(Values::Int(columns.into()), nulls)
    }

    #[cold]
    fn not_listed(&self, value: Value<'_>) -> String {
        let Field { name, ty, .. } = &self.by.1;
        let shown = match value {
            Value::Null => "null".to_owned(),
            Value::Text("null") => "the text `'null'`".to_owned(),
            value => excerpt(&to_text(value, ty, &self.zone)),
        };
        format!(
            "`{name}` is {shown}, which is not in `columns`; list it there, or add `others: NAME` for \
             one field that takes all such values, or `others: drop` to leave them out"
        )
    }
}

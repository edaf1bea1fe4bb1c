//! The context of binding, and the mistakes found so far.

use std::path::PathBuf;

use super::diagnostic::Diagnostic;
use super::located::{Located, Place, Section};
use super::params::{Param, Params};
use crate::data::{Schema, Zone};
use crate::tuning::Tuning;

/// Proof that an error has already been added to the diagnostics.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Reported;

pub(crate) type Bound<T> = Result<T, Reported>;

#[derive(Debug)]
pub(crate) struct Binder {
    /// The job's time zone.
    pub zone: Zone,
    pub params: Params,
    /// The folder of the job file, which its paths are relative to.
    pub home: PathBuf,
    pub tuning: Tuning,
    pub diagnostics: Vec<Diagnostic>,
    /// How many map steps have been bound.
    pub steps: usize,
    /// Set while binding a `map` that is written below its stage's `reduce` or `scan`: which of the two
    /// it is, and the field names that it writes.
    pub written_above: Option<(&'static str, Vec<String>)>,
    /// Whether the plan is for `keyfold trace`.
    pub traces: bool,
}

impl Binder {
    pub fn new(home: PathBuf, tuning: Tuning) -> Self {
        Self {
            zone: Zone::UTC,
            params: Params::default(),
            home,
            tuning,
            diagnostics: Vec::new(),
            steps: 0,
            written_above: None,
            traces: false,
        }
    }

    /// The fields of records that begin here, as those of an input or a `reduce` do. A trace marks them.
    pub fn marked(&self, schema: Schema) -> Schema {
        if self.traces { schema.with_token() } else { schema }
    }

    pub fn report(&mut self, diagnostic: Diagnostic) -> Reported {
        self.diagnostics.push(diagnostic);
        Reported
    }

    /// Reports an error with advice on how to fix it.
    pub fn error(
        &mut self,
        place: Place,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Reported {
        self.report(Diagnostic::new(place, message).help(help))
    }

    /// The position of a field.
    pub fn field(&mut self, schema: &Schema, name: &Located<String>) -> Bound<usize> {
        self.field_or(schema, name, |message| Diagnostic::new(name.place, message))
    }

    /// The position of a table's field, which no part of the stage writes.
    pub fn field_of_table(&mut self, table: &Schema, name: &Located<String>) -> Bound<usize> {
        let written_above = self.written_above.take();
        let found = self.field(table, name);
        self.written_above = written_above;
        found
    }

    /// The position of a field. If the field is unknown, `locate` attaches a location to the message.
    pub fn field_or(
        &mut self,
        schema: &Schema,
        name: &str,
        locate: impl FnOnce(String) -> Diagnostic,
    ) -> Bound<usize> {
        let is_written = |(_, names): &mut (_, Vec<String>)| names.iter().any(|it| it == name);
        if let Some((fold, _)) = self.written_above.take_if(is_written) {
            let message = format!(
                "this `map` stands below the `{fold}` that writes `{name}`, but runs before it"
            );
            let help = format!(
                "to work on the results of the `{fold}`, move it into a further stage, as in \
                 `then: [{{map: [...]}}]`; to work on the records that go in, move it up"
            );
            return Err(self.report(Diagnostic { help: vec![help], ..locate(message) }));
        }
        if schema.broken.iter().any(|broken| broken == name) {
            return Err(Reported);
        }
        if let Some(position) = schema.position(name) {
            return Ok(position);
        }
        if schema.uncertain {
            return Err(Reported);
        }
        let unknown = locate(format!("unknown field `{name}`"));
        let unknown = match schema.removed.iter().rfind(|(removed, _)| removed == name) {
            Some((_, remover)) => unknown.help(format!("`{name}` was removed by {remover}")),
            None => match more_than_a_name(name, schema) {
                Some(help) => unknown.help(help),
                None => unknown.suggest(name, schema.names()),
            },
        };
        let mut unknown = unknown.help(describe_fields(schema));
        if !schema.others.is_empty() {
            unknown =
                unknown.help("to use one of the other fields, declare it in the input's `fields`");
        }
        Err(self.report(unknown))
    }
}

/// Advice for when a list, a sort order or an expression is written in place of a field name.
fn more_than_a_name(text: &str, schema: &Schema) -> Option<String> {
    let is_field = |name: &str| schema.position(name.trim()).is_some();
    if text.contains(',') && text.split(',').all(is_field) {
        return Some(format!("write several fields as a list: `[{text}]`"));
    }
    let ordered = text.strip_prefix('-').map(|field| (field, "desc")).or(text.rsplit_once(' '));
    if let Some((field, order)) = ordered.filter(|(field, _)| is_field(field))
        && let order @ ("asc" | "desc") = order.to_lowercase().as_str()
    {
        return Some(format!("in a `key`, write `{{field: {field}, order: {order}}}`"));
    }
    let has_operator = text.contains(['+', '*', '/', '%', '(', '|']) || text.contains(" - ");
    let mut words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    (has_operator && words.any(is_field)).then(|| {
        format!(
            "compute it first in `map`, with `set: {{value: {text}}}`, and name that field here"
        )
    })
}

fn describe_fields(schema: &Schema) -> String {
    const MAX_LISTED: usize = 30;
    let listed = schema.visible().take(MAX_LISTED);
    let fields: Vec<_> =
        listed.map(|(_, field)| format!("`{}` ({})", field.name, field.ty)).collect();
    match schema.visible().count() {
        0 => "there are no fields here".to_owned(),
        1..=MAX_LISTED => format!("the fields here are {}", fields.join(", ")),
        all => format!("the fields here are {} and {} more", fields.join(", "), all - MAX_LISTED),
    }
}

/// A section that may be absent, and is an error if it could not be read.
pub(crate) fn section<T>(section: &Section<T>) -> Bound<Option<&Located<T>>> {
    section.as_ref().map(|written| written.0.as_ref().ok_or(Reported)).transpose()
}

impl Binder {
    /// The param `$name`. If it is unknown, `locate` attaches a location to the message.
    pub fn param(&mut self, name: &str, locate: impl FnOnce(String) -> Diagnostic) -> Bound<Param> {
        if let Some(param) = self.params.declared.iter().find(|param| param.name == name) {
            return Ok(param.clone());
        }
        if self.params.broken.iter().any(|broken| broken == name) {
            return Err(Reported);
        }
        let names = self.params.declared.iter().map(|param| param.name.as_str());
        let unknown = locate(format!("unknown param `${name}`"))
            .suggest(name, names)
            .help(format!("declare it at the top: `params: {{{name}: {{type: string}}}}`"));
        Err(self.report(unknown))
    }
}

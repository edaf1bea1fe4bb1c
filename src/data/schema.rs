//! The fields that records have at one point of a job.

use std::collections::HashMap;

use super::origin::{Origin, Verbatim};
use super::other_fields::OtherFields;
use super::types::Type;

/// Starts the name of a hidden field.
const HIDDEN: char = '\0';
/// Starts the name of a hidden field that holds a trace's token. A join adds to the name.
const TOKEN: &str = "\0token";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Field {
    pub name: String,
    pub ty: Type,
    pub origin: Origin,
}

impl Field {
    pub fn new(name: impl Into<String>, ty: Type) -> Self {
        Self { name: name.into(), ty, origin: Origin::default() }
    }

    /// A field that the job cannot name, and no tool shows. `id` tells it from the others.
    pub fn hidden(id: &str, ty: Type) -> Self {
        Self::new(format!("{HIDDEN}{id}"), ty)
    }

    /// A hidden field whose text a writer copies as it is.
    pub fn verbatim(id: &str, form: Verbatim) -> Self {
        let mut field = Self::hidden(id, Type::String);
        field.origin.verbatim = Some(form);
        field
    }

    pub fn is_hidden(&self) -> bool {
        self.name.starts_with(HIDDEN)
    }

    pub fn is_token(&self) -> bool {
        self.name.starts_with(TOKEN)
    }

    pub fn token() -> Self {
        Self::new(TOKEN, Type::Decimal(0))
    }

    /// The same field under another name.
    pub fn renamed(&self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self.clone() }
    }
}

/// A field's position in `fields` is its column's position in a batch. The members after `others` are only
/// used to report errors in a job file.
#[derive(Debug, Clone, Default)]
pub(crate) struct Schema {
    pub fields: Vec<Field>,
    /// What the hidden fields of `other-fields: keep` stand for.
    pub others: OtherFields,
    /// Fields that were removed, each with what removed it, such as "step 2 (`tokenize`)".
    pub removed: Vec<(String, String)>,
    /// Fields whose definition had an error. Using one does not report a second error.
    pub broken: Vec<String>,
    /// Whether an earlier error left the set of fields unknown, so no name should be reported as unknown.
    pub uncertain: bool,
}

impl Schema {
    pub fn new(fields: Vec<Field>) -> Self {
        Self { fields, ..Self::default() }
    }

    /// The schema after a part of the job that could not be understood.
    pub fn uncertain() -> Self {
        Self { uncertain: true, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.fields.len()
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|field| field.name == name)
    }

    /// The position of every field, for many lookups.
    pub fn positions(&self) -> HashMap<&str, usize> {
        self.fields.iter().map(|field| field.name.as_str()).zip(0..).collect()
    }

    /// The fields that the job can name, with their positions.
    pub fn visible(&self) -> impl Iterator<Item = (usize, &Field)> {
        self.fields.iter().enumerate().filter(|(_, field)| !field.is_hidden())
    }

    /// The fields that hold a trace's tokens, with their positions.
    pub fn tokens(&self) -> impl Iterator<Item = (usize, &Field)> {
        self.fields.iter().enumerate().filter(|(_, field)| field.is_token())
    }

    pub fn with_token(mut self) -> Self {
        self.fields.push(Field::token());
        self
    }

    /// The names that the job can use.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.visible().map(|(_, field)| field.name.as_str())
    }
}

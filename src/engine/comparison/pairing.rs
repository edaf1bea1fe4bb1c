//! Which fields two versions of an output share, and by which of them their records are matched.

use crate::data::{Field, Type, Zone};
use crate::operators::output::ShownColumns;
use crate::plan::{Plan, PlanOutput};
use crate::shuffle::row::{KeyPart, KeyPrefix, RowLayout};

/// One job's version of an output.
pub(super) struct Version<'p> {
    pub columns: ShownColumns,
    pub zone: &'p Zone,
    group: &'p [String],
}

impl<'p> Version<'p> {
    pub fn new(plan: &'p Plan, output: &'p PlanOutput) -> Self {
        Self { columns: output.output.shown_columns(), zone: &plan.zone, group: &output.group }
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.columns.fields.iter().find(|field| field.name == name)
    }
}

pub(super) struct Pairing<'p> {
    /// The old and the new. At least one exists.
    pub versions: [Option<Version<'p>>; 2],
    /// The fields that are compared, the key first. One is a string if equal values would be written
    /// differently, and JSON is one too, as its spacing is no part of it.
    pub fields: Vec<Field>,
    /// How many of them are the key. With none, records are matched whole.
    pub key_length: usize,
    /// All of `fields` as a row's key.
    pub layout: RowLayout,
}

impl<'p> Pairing<'p> {
    /// `wanted` is the key, if the versions share all of it.
    pub fn new(versions: [Option<Version<'p>>; 2], wanted: &[String]) -> Self {
        let present: Vec<_> = versions.iter().flatten().collect();
        let (old, new) = (present[0], present[present.len() - 1]);
        let shared = new.columns.fields.iter().filter_map(|Field { name, ty, .. }| {
            let is_timestamp = matches!(ty, Type::Timestamp | Type::TimestampNanos);
            let is_alike = old.field(name)?.ty == *ty
                && *ty != Type::Json
                && (!is_timestamp || old.zone == new.zone);
            Some(Field::new(name, if is_alike { ty.clone() } else { Type::String }))
        });
        let mut fields: Vec<_> = shared.collect();
        let is_shared = |name: &String| fields.iter().any(|field| field.name == *name);
        let key: Vec<_> = match !wanted.is_empty() && wanted.iter().all(is_shared) {
            true => wanted.iter().collect(),
            false => new
                .group
                .iter()
                .filter(|name| old.group.contains(name) && is_shared(name))
                .collect(),
        };
        let place_in_key = |field: &Field| key.iter().position(|name| **name == field.name);
        fields.sort_by_key(|field| place_in_key(field).unwrap_or(usize::MAX));
        let key_length = fields.iter().filter_map(place_in_key).count();
        Self { layout: layout_of(&fields), versions, fields, key_length }
    }

    /// What the rows of records that match have in common.
    pub fn key_prefix(&self) -> KeyPrefix {
        let length = if self.key_length == 0 { self.fields.len() } else { self.key_length };
        layout_of(&self.fields[..length]).as_prefix()
    }

    pub fn field_changes(&self) -> FieldChanges {
        let [Some(old), Some(new)] = &self.versions else { return FieldChanges::default() };
        let split = |own: &Version<'_>, other: &Version<'_>| -> (Vec<Field>, Vec<Field>) {
            own.columns.fields.iter().cloned().partition(|field| other.field(&field.name).is_some())
        };
        let ((was, removed), (now, added)) = (split(old, new), split(new, old));
        let retyped = now.iter().filter_map(|field| {
            let before = old.field(&field.name).filter(|before| before.ty != field.ty)?;
            Some((before.ty.clone(), field.clone()))
        });
        let are_reordered = was.iter().zip(&now).any(|(was, now)| was.name != now.name);
        FieldChanges { added, removed, retyped: retyped.collect(), are_reordered }
    }
}

fn layout_of(fields: &[Field]) -> RowLayout {
    let part = |(column, field): (usize, &Field)| KeyPart::plain(column, field.clone());
    RowLayout::keyed_by(&Vec::from_iter(fields.iter().enumerate().map(part)))
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct FieldChanges {
    pub added: Vec<Field>,
    pub removed: Vec<Field>,
    /// Each after its old type.
    pub retyped: Vec<(Type, Field)>,
    pub are_reordered: bool,
}

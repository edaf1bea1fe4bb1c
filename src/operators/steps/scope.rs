//! The context for binding one step: the fields that it reads, removes and writes.
//!
//! A step changes the schema even when it has an error, so that later steps report only their own
//! errors and not consequences of that one.

use std::collections::{HashMap, HashSet};

use super::counts::CounterName;
use super::projection::{Projection, Slot};
use crate::bind::{
    Binder, Bound, Declarations, Declared, Diagnostic, Located, Locator, Place, Reported,
};
use crate::data::{Fate, Field, Origin, OtherFields, Schema, Type};
use crate::operators::join::TableSchemas;

/// The field that a step reads when it has no `from`.
const DEFAULT_SOURCE: &str = "line";

/// A field that a step reads.
#[derive(Debug, Clone)]
pub(crate) struct SourceField {
    pub position: usize,
    pub name: String,
    pub ty: Type,
    pub origin: Origin,
}

impl SourceField {
    /// A field named `name` with the same type and origin as this one.
    pub fn field(&self, name: &str) -> Field {
        Field { name: name.to_owned(), ty: self.ty.clone(), origin: self.origin.clone() }
    }
}

/// The types that a step can read.
#[derive(Clone, Copy)]
pub(crate) struct AcceptedTypes {
    pub test: fn(&Type) -> bool,
    /// Such as "a string".
    pub description: &'static str,
    /// Whether a cast to `string` makes sense for a field of another type.
    pub by_cast: bool,
}

impl AcceptedTypes {
    pub const STRING: Self =
        Self { test: |ty| *ty == Type::String, description: "a string", by_cast: true };
}

pub(crate) struct Scope<'b> {
    pub binder: &'b mut Binder,
    pub tables: &'b TableSchemas,
    /// The step's name.
    pub name: &'static str,
    pub place: Place,
    /// The input's fields, with the changes made so far. Look fields up before making any.
    pub schema: Schema,
    /// The step's arguments in a few words.
    pub detail: String,
    pub counter: Option<CounterName>,
    /// The table that the step joins.
    pub table: Option<String>,
    number: usize,
    inputs: usize,
    written: usize,
    /// One for each field of `schema`.
    slots: Vec<Slot>,
    /// The input position of each field, if `schema` has other fields whose claims must follow them.
    claimed: HashMap<String, usize>,
}

impl<'b> Scope<'b> {
    pub fn new(
        name: &'static str,
        number: usize,
        place: Place,
        schema: Schema,
        tables: &'b TableSchemas,
        binder: &'b mut Binder,
    ) -> Self {
        let claimed = schema.visible().filter(|_| !schema.others.is_empty());
        Self {
            claimed: claimed.map(|(position, field)| (field.name.clone(), position)).collect(),
            inputs: schema.len(),
            slots: (0..schema.len()).map(Slot::Kept).collect(),
            binder,
            tables,
            name,
            place,
            schema,
            detail: String::new(),
            counter: None,
            table: None,
            number,
            written: 0,
        }
    }

    pub fn finish(mut self) -> StepInfo {
        self.update_claims();
        let Self { name, place, detail, schema, counter, table, .. } = self;
        StepInfo { name, stage: 1, place, detail, output: schema, counter, table }
    }

    /// Records what the step has done to the fields that have a place in a kept record.
    fn update_claims(&mut self) {
        let Schema { fields, others, .. } = &mut self.schema;
        for claim in others.live_claims() {
            let Some(&input) = self.claimed.get(&claim.field) else { continue };
            match self.slots.iter().position(|&slot| slot == Slot::Kept(input)) {
                Some(position) if fields[position].name == claim.field => {}
                Some(position) => {
                    (claim.field, claim.is_renamed) = (fields[position].name.clone(), true)
                }
                None => {
                    let heir = fields.iter().position(|field| field.name == claim.field);
                    // A field that is renamed to this name has a claim of its own.
                    claim.fate = match heir.map(|position| self.slots[position]) {
                        Some(Slot::Written(_)) if claim.fate == Fate::Joined => Fate::Joined,
                        Some(Slot::Written(_)) => Fate::Written,
                        _ => Fate::Dropped,
                    };
                }
            }
        }
    }

    /// Removes all that `other-fields: keep` has kept.
    pub fn end_other_fields(&mut self) {
        self.schema.others = OtherFields::default();
        self.remove_hidden(|_| true);
    }

    /// Removes the hidden fields with the names that `is_removed` accepts, but for a trace's tokens.
    pub fn remove_hidden(&mut self, is_removed: impl Fn(&str) -> bool) {
        let all = std::mem::take(&mut self.schema.fields)
            .into_iter()
            .zip(std::mem::take(&mut self.slots));
        let stays = |it: &Field| !it.is_hidden() || it.is_token() || !is_removed(&it.name);
        (self.schema.fields, self.slots) = all.filter(|(field, _)| stays(field)).unzip();
    }

    /// Adds the step's next written column as a hidden field.
    pub fn write_hidden(&mut self, field: Field) {
        self.schema.fields.push(field);
        self.slots.push(Slot::Written(self.written));
        self.written += 1;
    }

    /// Gives the step's output another schema, to which its input has no claims. Returns the input's.
    pub fn replace_schema(&mut self, schema: Schema) -> Schema {
        self.claimed.clear();
        std::mem::replace(&mut self.schema, schema)
    }

    /// The projection for the changes made so far.
    pub fn projection(&self) -> Projection {
        Projection::new(self.inputs, self.written, self.slots.clone())
    }

    /// Looks up a field of any type.
    pub fn field(&mut self, name: &Located<String>) -> Bound<SourceField> {
        self.binder.field(&self.schema, name).map(|position| self.source_at(position))
    }

    pub fn typed_field(
        &mut self,
        name: &Located<String>,
        accepted: AcceptedTypes,
    ) -> Bound<SourceField> {
        let source = self.field(name)?;
        self.check_type(source, name.place, accepted)
    }

    fn source_at(&self, position: usize) -> SourceField {
        let Field { name, ty, origin } = self.schema.fields[position].clone();
        SourceField { position, name, ty, origin }
    }

    fn check_type(
        &mut self,
        source: SourceField,
        place: Place,
        accepted: AcceptedTypes,
    ) -> Bound<SourceField> {
        if (accepted.test)(&source.ty) {
            return Ok(source);
        }
        let SourceField { name, ty, .. } = source;
        let message =
            format!("`{}` reads {}, but `{name}` is {ty}", self.name, accepted.description);
        let mut help = "name another field".to_owned();
        if accepted.by_cast {
            help += &format!(", or convert it: `set: {{{name}: cast({name} as string)}}`");
        }
        Err(self.binder.error(place, message, help))
    }

    /// Looks up the field that `from` names, or `line` by default, and removes it unless `keep_from`.
    pub fn take_source(
        &mut self,
        from: Option<&Located<String>>,
        keep_from: bool,
        accepted: AcceptedTypes,
    ) -> Bound<SourceField> {
        let (name, place) = from.map_or((DEFAULT_SOURCE, self.place), |from| (from, from.place));
        self.detail = name.to_owned();
        let locate = |message| match from {
            Some(_) => Diagnostic::new(place, message),
            None => Diagnostic::new(place, message)
                .help(format!("`{}` reads `{name}` unless `from` names another field", self.name)),
        };
        let found = self.binder.field_or(&self.schema, name, locate);
        let source = found.and_then(|at| self.check_type(self.source_at(at), place, accepted));
        if !keep_from {
            self.remove(name, "; add `keep-from: true` there to keep it");
        }
        source
    }

    /// Completes the description that [`take_source`](Self::take_source) began.
    pub fn describe_results(&mut self, results: &str) {
        self.detail = format!("{} into {results}", self.detail);
    }

    /// Removes a field, if it exists. If a later step uses the field, the error names this step and
    /// then appends `advice`.
    pub fn remove(&mut self, name: &str, advice: &str) {
        if self.forget(name) {
            let remover = format!("step {} (`{}`){advice}", self.number, self.name);
            self.schema.removed.push((name.to_owned(), remover));
        }
    }

    fn forget(&mut self, name: &str) -> bool {
        let known = self.schema.len() + self.schema.broken.len();
        self.schema.broken.retain(|broken| broken != name);
        if let Some(position) = self.schema.position(name) {
            self.schema.fields.remove(position);
            self.slots.remove(position);
        }
        self.schema.len() + self.schema.broken.len() < known
    }

    /// Adds the step's next written column, in place of a field with that name, or else at the end. If
    /// an error left its type unknown, the field is marked as broken.
    pub fn write(&mut self, name: &Located<String>, ty: Bound<Type>) {
        let slot = Slot::Written(self.written);
        self.written += 1;
        let position = self.schema.position(name);
        if position.is_some_and(|at| matches!(self.slots[at], Slot::Written(_))) {
            let message = format!("`{}` writes `{}` twice", self.name, name.value);
            self.binder.error(name.place, message, "give each field a name of its own");
        }
        self.check_name(name);
        let Ok(ty) = ty else { return self.mark_broken(name) };
        self.schema.broken.retain(|broken| *broken != name.value);
        let field = Field::new(name.as_str(), ty);
        if let Some(at) = position {
            (self.schema.fields[at], self.slots[at]) = (field, slot);
        } else {
            self.schema.fields.push(field);
            self.slots.push(slot);
        }
    }

    /// Records where the values of a field that was just written come from.
    pub fn set_origin(&mut self, name: &str, origin: &Origin) {
        if let Some(position) = self.schema.position(name) {
            self.schema.fields[position].origin = origin.clone();
        }
    }

    pub fn check_name(&mut self, name: &Located<String>) {
        if name.is_empty() {
            self.binder.error(name.place, "a field's name cannot be empty", "give it a name");
        }
    }

    pub fn mark_broken(&mut self, name: &str) {
        self.forget(name);
        self.schema.broken.push(name.to_owned());
    }

    /// Writes the fields that an extracting step declares.
    pub fn write_declared(&mut self, all: &Declarations, locator: Locator) -> Bound<Vec<Declared>> {
        let (declared, broken) = self.binder.declarations(all, locator);
        self.describe_results(&join_names(all.iter().map(|(name, _)| name)));
        for Declared { field, place, .. } in &declared {
            self.write(&Located { value: field.name.clone(), place: *place }, Ok(field.ty.clone()));
            self.set_origin(&field.name, &field.origin);
        }
        broken.iter().for_each(|name| self.mark_broken(name));
        self.require_fields(all.len(), "`fields: {level: string}`")?;
        if broken.is_empty() { Ok(declared) } else { Err(Reported) }
    }

    /// Reports an error if the step's list of fields is empty.
    pub fn require_fields(&mut self, fields: usize, example: &str) -> Bound<()> {
        if fields > 0 {
            return Ok(());
        }
        let message = format!("`{}` names no fields", self.name);
        Err(self.binder.error(self.place, message, format!("name at least one, as in {example}")))
    }

    pub fn refuse_repeats<'n>(&mut self, names: impl IntoIterator<Item = &'n Located<String>>) {
        let mut seen = HashSet::new();
        for name in names.into_iter().filter(|name| !seen.insert(name.as_str())) {
            let message = format!("`{}` names `{}` twice", self.name, name.value);
            self.binder.error(name.place, message, "remove or change one of the two");
        }
    }

    /// Keeps only these input fields, under the given names.
    pub fn choose(&mut self, chosen: Vec<(usize, Field)>) {
        (self.slots, self.schema.fields) =
            chosen.into_iter().map(|(input, field)| (Slot::Kept(input), field)).unzip();
    }
}

/// A description of a step, for `explain`, the language server and reports.
#[derive(Debug, Clone)]
pub(crate) struct StepInfo {
    pub name: &'static str,
    /// The number that its bad records carry as their stage.
    pub stage: usize,
    pub place: Place,
    /// Its arguments in a few words.
    pub detail: String,
    /// The step's output fields.
    pub output: Schema,
    pub(super) counter: Option<CounterName>,
    /// The table that it joins.
    pub table: Option<String>,
}

impl StepInfo {
    /// A step with no arguments to show.
    pub(super) fn new(name: &'static str, place: Place, output: Schema) -> Self {
        Self { name, stage: 1, place, detail: String::new(), output, counter: None, table: None }
    }
}

/// Joins names with commas, for a step's description.
pub(super) fn join_names<'n>(names: impl IntoIterator<Item = &'n Located<String>>) -> String {
    names.into_iter().map(|name| name.as_str()).collect::<Vec<_>>().join(", ")
}

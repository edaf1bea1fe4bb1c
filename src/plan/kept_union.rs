//! Merges what the entries of `inputs` keep with `other-fields: keep`.
//!
//! Fields are merged by name, so each input's hidden fields are first named after what they hold. The
//! values that an input's own `map` has dropped or written over get no name, and so go no further.

use std::collections::HashMap;

use crate::bind::{Binder, Located};
use crate::data::json::JsonPath;
use crate::data::{Claim, Fate, Field, KeptColumn, Schema, Type, Verbatim};

/// Renames the hidden fields of the input `name`. Their positions stay.
pub(super) fn name_hidden_fields(own: &Schema, name: &str) -> Schema {
    let (mut named, positions) = (own.clone(), own.positions());
    let unused = Field::hidden("", Type::String).name;
    let kept = named.fields.iter_mut().filter(|it| it.is_hidden() && !it.is_token());
    kept.for_each(|it| it.name.clone_from(&unused));
    let mut rename = |hidden: &mut String, id: String| {
        let field = &mut named.fields[positions[hidden.as_str()]];
        field.name = Field::hidden(&id, Type::String).name;
        hidden.clone_from(&field.name);
    };
    for (index, object) in named.others.objects.iter_mut().enumerate() {
        rename(&mut object.text, format!("record {index} of {name}"));
    }
    named.others.columns.retain(|column| !column.is_dropped());
    let mut occurrences = HashMap::new();
    for column in &mut named.others.columns {
        let owner = column.owner().cloned();
        let id = match &owner {
            Some(owner) => format!("field {}", owner.field),
            None => {
                let count = occurrences.entry(column.name.clone()).and_modify(|it| *it += 1);
                format!("column {} {}", count.or_insert(1), column.name)
            }
        };
        if let Some(owner) = owner {
            // The other inputs' records have no original here, which only csv can do without.
            let is_cell = |field: &str| {
                matches!(own.fields[positions[field]].origin.verbatim, Some(Verbatim::Cell { .. }))
            };
            column.original.take_if(|it| owner.fate != Fate::Unchanged || !is_cell(&it.field));
            column.claims.retain(|claim| *claim == owner || !claim.path.0.is_empty());
            column.is_joined = false;
            column.value = Field::hidden(&id, Type::String).name;
        } else {
            rename(&mut column.value, id.clone());
        }
        if let Some(original) = &mut column.original {
            rename(&mut original.field, format!("{} {id}", original.format));
        }
    }
    named
}

/// `union` has the visible fields of `inputs`, whose hidden fields have been named.
pub(super) fn merge(
    union: &mut Schema,
    inputs: &[(&Located<String>, Schema)],
    binder: &mut Binder,
) {
    let visible: Vec<_> = union.names().map(str::to_owned).collect();
    let (mut hidden, mut columns) = (HashMap::new(), HashMap::new());
    for (name, own) in inputs {
        for field in own.fields.iter().filter(|field| field.is_hidden() && field.name.len() > 1) {
            let position = *hidden.entry(&field.name).or_insert_with(|| {
                union.fields.push(field.clone());
                union.len() - 1
            });
            let known = &mut union.fields[position];
            let forms = known.origin.verbatim.take().zip(field.origin.verbatim.as_ref());
            known.origin.verbatim = forms.and_then(|(known, own)| known.common(own));
            let are_nested = known.ty.is_json_text() && field.ty.is_json_text();
            let as_text = if are_nested { Type::Json } else { Type::String };
            known.ty = known.ty.widened(&field.ty).unwrap_or(as_text);
        }
        union.others.has_columns |= own.others.has_columns;
        for column in &own.others.columns {
            let position = *columns.entry(&column.value).or_insert_with(|| {
                union.others.columns.push(column.clone());
                union.others.columns.len() - 1
            });
            merge_column(&mut union.others.columns[position], column);
        }
        // A key that only another input declares stays as it is in this one's records.
        let lacking = visible.iter().filter(|name| own.position(name).is_none());
        for mut object in own.others.objects.iter().cloned() {
            object.claims.extend(lacking.clone().map(|name| Claim::new(name, JsonPath::key(name))));
            union.others.objects.push(object);
        }
        refuse_unmergeable(name, own, inputs, binder);
    }
    for column in &mut union.others.columns {
        let has_form = |field: &String| union.fields[hidden[field]].origin.verbatim.is_some();
        column.original.take_if(|original| !has_form(&original.field));
    }
}

fn merge_column(known: &mut KeptColumn, own: &KeptColumn) {
    let format = |column: &KeptColumn| column.original.as_ref().map(|original| original.format);
    if own.owner().is_none() && format(known) != format(own) {
        known.original = None;
    } else if own.owner().is_some() && known.original.is_none() && own.original.is_some() {
        // The records without an original are written from the field.
        known.original.clone_from(&own.original);
        known
            .claims
            .iter_mut()
            .filter(|it| it.path.0.is_empty())
            .for_each(|it| it.fate = Fate::Unchanged);
    }
}

/// Reports a kept column that would overwrite the values of another input, or be overwritten by them.
fn refuse_unmergeable(
    name: &Located<String>,
    own: &Schema,
    inputs: &[(&Located<String>, Schema)],
    binder: &mut Binder,
) {
    for (other, theirs) in inputs.iter().filter(|(other, _)| other.value != name.value) {
        let by_value: HashMap<_, _> =
            theirs.others.columns.iter().map(|it| (&it.value, it)).collect();
        let owned = theirs.others.columns.iter().filter(|column| column.owner().is_some());
        let declared: Vec<_> = theirs.names().chain(owned.map(KeptColumn::output_name)).collect();
        let inner = |column: &KeptColumn| -> Vec<Claim> {
            column.claims.iter().filter(|claim| !claim.path.0.is_empty()).cloned().collect()
        };
        let differs = |column: &&KeptColumn| match by_value.get(&column.value) {
            Some(their_column) => inner(column) != inner(their_column),
            None if column.owner().is_none() && declared.contains(&column.name.as_str()) => {
                own.position(&column.name).is_none()
            }
            None => inner(column).iter().any(|claim| theirs.position(&claim.field).is_some()),
        };
        if let Some(column) = own.others.columns.iter().find(differs) {
            let message = format!(
                "the inputs `{}` and `{}` do not declare the column `{}` alike",
                name.value, other.value, column.name
            );
            binder.error(name.place, message, "declare the same fields for it in both");
        }
    }
}

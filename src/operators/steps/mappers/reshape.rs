//! `select`, `drop` and `rename`, which only move columns.

use std::collections::HashSet;

use crate::bind::{Bound, Entries, List, Located, Reported};
use crate::data::Batch;
use crate::error::Result;
use crate::operators::join::JoinTables;
use crate::operators::steps::kernel::{Kernel, Next};
use crate::operators::steps::projection::Projection;
use crate::operators::steps::scope::{Scope, join_names};
use crate::operators::steps::step::{Step, StepDef};

pub(super) const SELECT: StepDef<List<Located<String>>> = StepDef {
    name: "select",
    description: "Keeps only these fields, in this order.",
    bind: |names, scope| Ok(Box::new(bind_select(names, scope)?)),
};

pub(super) const DROP: StepDef<List<Located<String>>> = StepDef {
    name: "drop",
    description: "Removes these fields.",
    bind: |names, scope| Ok(Box::new(bind_drop(names, scope)?)),
};

pub(super) const RENAME: StepDef<Entries<Located<String>>> = StepDef {
    name: "rename",
    description: "Renames fields in place, all at once: `{old: new}`.",
    bind: |pairs, scope| Ok(Box::new(bind_rename(pairs, scope)?)),
};

#[derive(Debug)]
pub(crate) struct Reshape(Projection);

fn bind_select(names: &[Located<String>], scope: &mut Scope<'_>) -> Bound<Reshape> {
    scope.detail = join_names(names);
    scope.require_fields(names.len(), "`select: [a, b]`")?;
    scope.refuse_repeats(names);
    let earlier_mistakes = scope.binder.diagnostics.len();
    let found: Vec<_> = names.iter().map(|name| scope.field(name)).collect();
    // A misspelt name was meant to keep some field, but which one is unknown.
    scope.schema.uncertain = scope.binder.diagnostics.len() > earlier_mistakes;

    let tokens: Vec<_> = scope.schema.tokens().map(|(at, field)| (at, field.clone())).collect();
    let chosen: HashSet<&str> = names.iter().map(|name| name.as_str()).collect();
    let known = scope.schema.names().chain(scope.schema.broken.iter().map(String::as_str));
    let others: Vec<_> = known.filter(|name| !chosen.contains(name)).map(str::to_owned).collect();
    others.iter().for_each(|name| scope.remove(name, "; list it there to keep it"));

    let kept = found.iter().flatten().map(|source| (source.position, source.field(&source.name)));
    scope.choose(kept.chain(tokens).collect());
    scope.end_other_fields();
    for (name, _) in names.iter().zip(&found).filter(|(_, found)| found.is_err()) {
        scope.mark_broken(name);
    }
    found.into_iter().collect::<Bound<Vec<_>>>().map(|_| Reshape(scope.projection()))
}

fn bind_drop(names: &[Located<String>], scope: &mut Scope<'_>) -> Bound<Reshape> {
    scope.detail = join_names(names);
    scope.require_fields(names.len(), "`drop: [a, b]`")?;
    scope.refuse_repeats(names);
    let found: Vec<_> = names.iter().map(|name| scope.field(name)).collect();
    names.iter().for_each(|name| scope.remove(name, ""));
    found.into_iter().collect::<Bound<Vec<_>>>().map(|_| Reshape(scope.projection()))
}

fn bind_rename(
    pairs: &[(Located<String>, Located<String>)],
    scope: &mut Scope<'_>,
) -> Bound<Reshape> {
    let described = pairs.iter().map(|(old, new)| format!("{} to {}", old.value, new.value));
    scope.detail = described.collect::<Vec<_>>().join(", ");
    scope.require_fields(pairs.len(), "`rename: {old: new}`")?;
    scope.refuse_repeats(pairs.iter().map(|(_, new)| new));
    let found: Vec<_> = pairs.iter().map(|(old, _)| scope.field(old)).collect();

    let mut fields: Vec<_> = scope.schema.fields.iter().cloned().enumerate().map(Some).collect();
    for ((_, new), source) in pairs.iter().zip(&found) {
        scope.check_name(new);
        let Ok(source) = source else { continue };
        // As in every step, a field that is written over keeps its place.
        let stays = pairs.iter().all(|(old, _)| old.value != new.value);
        let place = scope.schema.position(new).filter(|_| stays).unwrap_or(source.position);
        fields[source.position] = None;
        fields[place] = Some((source.position, source.field(new)));
    }
    for (old, new) in pairs {
        scope.remove(old, &format!(", which renamed it to `{}`", new.value));
    }
    scope.choose(fields.into_iter().flatten().collect());
    for ((_, new), source) in pairs.iter().zip(&found) {
        match source {
            Ok(_) => scope.schema.broken.retain(|broken| *broken != new.value),
            Err(Reported) => scope.mark_broken(new),
        }
    }
    found.into_iter().collect::<Bound<Vec<_>>>().map(|_| Reshape(scope.projection()))
}

impl Step for Reshape {
    fn can_reject(&self) -> bool {
        false
    }

    fn prune_columns(&mut self, live: &[bool]) -> Vec<bool> {
        self.0.prune_columns(live, [])
    }

    fn kernel<'p>(&'p self, _: &'p JoinTables) -> Box<dyn Kernel + 'p> {
        Box::new(self)
    }
}

impl Kernel for &Reshape {
    fn push(&mut self, batch: Batch<'_>, next: &mut Next<'_, '_>) -> Result<()> {
        next.push(self.0.arrange(batch, Vec::new()))
    }
}

//! Stages as they were written: each a `map`, a `key`, a `reduce` or `scan`, and a `having`.

use super::outline::{LineRole, OutlineLine};
use super::spec::StageArgs;
use crate::bind::{Binder, Bound, Entries, Located, Place, Recovered, Reported, Section, section};
use crate::data::Schema;
use crate::operators::aggregates::{
    Aggregation, BoundFold, Fold, Placed, ReduceArgs, ScanArgs, bind_reduce,
};
use crate::operators::join::TableSchemas;
use crate::operators::scan::{ScanEntry, bind_scan};
use crate::operators::steps::{Chain, MapArgs};
use crate::operators::{Key, KeyArgs};
use crate::shuffle::row::KeyPart;

pub(super) struct StageSections<'d> {
    pub map: &'d Section<MapArgs>,
    pub key: &'d Section<KeyArgs>,
    pub reduce: &'d Section<ReduceArgs>,
    pub scan: &'d Section<ScanArgs>,
    pub having: Option<&'d Located<String>>,
}

impl<'d> From<&'d StageArgs> for StageSections<'d> {
    fn from(StageArgs { map, key, reduce, scan, having }: &'d StageArgs) -> Self {
        Self { map, key, reduce, scan, having: having.as_ref() }
    }
}

impl StageSections<'_> {
    fn is_empty(&self) -> bool {
        let Self { map, key, reduce, scan, having } = self;
        map.is_none() && key.is_none() && reduce.is_none() && scan.is_none() && having.is_none()
    }

    /// Binds the `reduce` or `scan`, if there is one. `add_line` takes its name, place, detail and fields.
    fn bind_fold(
        &self,
        [group, sort]: [Bound<&[KeyPart]>; 2],
        input: &Schema,
        add_line: &mut dyn FnMut(&'static str, Place, String, &Schema),
        binder: &mut Binder,
    ) -> Option<BoundFold<StageAggregation>> {
        match (section(self.reduce), section(self.scan)) {
            (Ok(None), Ok(None)) => None,
            (Ok(Some(args)), Ok(None)) => {
                if args.is_empty() && group.is_ok_and(<[_]>::is_empty) {
                    let message = "with no entries and no `group`, this `reduce` gives no fields";
                    let help = "add `key: {group: FIELD}` for its distinct values, or an entry such as `n: count`";
                    binder.error(args.place, message, help);
                }
                let bound = bind_reduce(args, group, self.having, input, binder);
                add_line("reduce", args.place, entry_names(args), &bound.output);
                Some(bound.map(StageAggregation::Reduce))
            }
            (Ok(None), Ok(Some(args))) => {
                if args.is_empty() {
                    let help = "add one such as `n: row-number`, or leave it out";
                    binder.error(args.place, "this `scan` has no entries", help);
                }
                let bound = bind_scan(args, sort, input, binder);
                add_line("scan", args.place, entry_names(args), &bound.output);
                Some(bound.map(StageAggregation::Scan))
            }
            (Ok(Some(_)), Ok(Some(scan))) => {
                let help = "move one of them to a further stage, under `then`";
                binder.error(scan.place, "a stage has `reduce` or `scan`, not both", help);
                Some(BoundFold::unreadable(self.having))
            }
            _ => Some(BoundFold::unreadable(self.having)),
        }
    }

    /// The `reduce` or `scan` that is written above the `map`, and the field names that it writes.
    fn written_above_map(&self) -> Option<(&'static str, Vec<String>)> {
        fn names_above<V>(fold: &Section<Entries<V>>, map: Place) -> Option<Vec<String>> {
            let entries = section(fold).ok()?.filter(|entries| entries.place < map)?;
            Some(entries.iter().map(|(name, _)| name.value.clone()).collect())
        }
        let map = section(self.map).ok()??.place;
        let reduce = names_above(self.reduce, map).map(|names| ("reduce", names));
        reduce.or_else(|| Some(("scan", names_above(self.scan, map)?)))
    }
}

pub(super) enum StageAggregation {
    Reduce(Vec<Aggregation>),
    Scan(Placed<ScanEntry>),
}

pub(super) struct Stage {
    pub chain: Chain,
    pub key: Option<Bound<Key>>,
    pub fold: Option<Bound<Fold<StageAggregation>>>,
    pub having: Option<Chain>,
    pub output: Schema,
}

/// Binds a first stage and those in `then`, and appends their outline lines to `lines`. A first stage
/// with no keys at all is kept too, so there is always one.
pub(super) fn bind_stages(
    first: &StageSections<'_>,
    then: &[Recovered<Located<StageArgs>>],
    input: Schema,
    tables: &TableSchemas,
    lines: &mut Vec<OutlineLine>,
    binder: &mut Binder,
) -> Vec<Stage> {
    let unreadable = StageArgs {
        map: Some(Recovered(None)),
        key: Some(Recovered(None)),
        ..StageArgs::default()
    };
    let mut stages = vec![Stage::bind(1, first, input, tables, lines, binder)];
    for (number, args) in (2..).zip(then) {
        let sections = StageSections::from(args.0.as_deref().unwrap_or(&unreadable));
        if let Some(args) = args.0.as_ref().filter(|_| sections.is_empty()) {
            let help = "give it `map`, `key`, `reduce` or `scan`";
            binder.error(args.place, "this stage is empty", help);
        }
        let input = stages[number - 2].output.clone();
        stages.push(Stage::bind(number, &sections, input, tables, lines, binder));
    }
    stages
}

/// Binds a `map`, which may be absent or unreadable.
pub(super) fn bind_map(
    map: &Section<MapArgs>,
    input: Schema,
    tables: &TableSchemas,
    binder: &mut Binder,
) -> Chain {
    match section(map) {
        Ok(steps) => {
            Chain::bind(steps.map_or(&[], |steps| steps.as_slice()), input, tables, binder)
        }
        Err(Reported) => Chain::bind(&[], Schema::uncertain(), tables, binder),
    }
}

impl Stage {
    /// Binds the stage and appends its outline lines to `lines`.
    fn bind(
        number: usize,
        sections: &StageSections<'_>,
        input: Schema,
        tables: &TableSchemas,
        lines: &mut Vec<OutlineLine>,
        binder: &mut Binder,
    ) -> Self {
        binder.written_above = sections.written_above_map();
        let chain = bind_map(sections.map, input, tables, binder);
        binder.written_above = None;
        lines.extend(OutlineLine::of_steps(number, &chain));
        let mapped = chain.output();

        let key = section(sections.key).transpose().map(|args| {
            let args = args?;
            if sections.reduce.is_some() {
                args.check_before_reduce(binder);
            }
            let key = Key::bind(args, mapped, binder);
            let detail = key.as_ref().map_or(String::new(), Key::to_string);
            lines.push(OutlineLine::new(
                number,
                LineRole::Key,
                "key",
                args.place,
                detail,
                mapped.clone(),
            ));
            key
        });
        let group = key.as_ref().map_or(Ok(&[][..]), |key| {
            key.as_ref().map(|key| &key.group[..]).map_err(|_| Reported)
        });

        let sort = key
            .as_ref()
            .map_or(Ok(&[][..]), |key| key.as_ref().map(|key| &key.sort[..]).map_err(|_| Reported));
        let mut add_line = |name, place, detail, schema: &Schema| {
            lines.push(OutlineLine::new(
                number,
                LineRole::Fold,
                name,
                place,
                detail,
                schema.clone(),
            ));
        };
        let (output, calls, fold) =
            match sections.bind_fold([group, sort], mapped, &mut add_line, binder) {
                Some(BoundFold { output, having_calls, fold }) => {
                    (output, having_calls, Some(fold))
                }
                None => (mapped.clone(), Vec::new(), None),
            };
        let having = sections.having.map(|condition| {
            if fold.is_none() {
                let help = "to leave records out, add the step `filter` to `map`";
                binder.error(condition.place, "`having` needs a `reduce` or a `scan`", help);
            }
            let having = Chain::having(condition, &output, &calls, binder);
            let steps = OutlineLine::of_steps(number, &having);
            lines.extend(steps.map(|line| OutlineLine { role: LineRole::Having, ..line }));
            having
        });
        let output = if sections.reduce.is_some() { binder.marked(output) } else { output };
        Self { chain, key, fold, having, output }
    }

    pub fn is_empty(&self) -> bool {
        self.chain.steps().is_empty() && !self.is_keyed()
    }

    /// Whether it is more than a `map`.
    pub fn is_keyed(&self) -> bool {
        self.key.is_some() || self.fold.is_some()
    }

    /// A field of its `key` that a `scan` entry writes over, so that its records cannot be
    /// partitioned by that key.
    pub fn replaced_key_field(&self) -> Option<String> {
        let Some(Ok(fold)) = &self.fold else { return None };
        let mut names = self.output_key().into_iter().map(|part| part.field.name);
        names.find(|name| fold.written.contains(name))
    }

    /// The key by which its records are partitioned: its group parts, or else its sort parts, as
    /// columns of its output. It is empty after a `reduce` with no group.
    pub fn output_key(&self) -> Vec<KeyPart> {
        let Some(Ok(key)) = &self.key else { return Vec::new() };
        let parts = if key.group.is_empty() { &key.sort } else { &key.group };
        match &self.fold {
            None | Some(Ok(Fold { entries: StageAggregation::Scan(_), .. })) => parts.clone(),
            Some(Ok(Fold { entries: StageAggregation::Reduce(_), .. })) => key
                .group
                .iter()
                .enumerate()
                .map(|(column, part)| KeyPart { column, ..part.clone() })
                .collect(),
            Some(Err(Reported)) => Vec::new(),
        }
    }
}

fn entry_names<V>(entries: &Located<Entries<V>>) -> String {
    let names: Vec<_> = entries.iter().map(|(name, _)| name.as_str()).collect();
    if names.is_empty() { "the distinct groups".to_owned() } else { names.join(", ") }
}

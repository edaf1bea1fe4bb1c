//! Binds the places that records come from: the input, the entries of `inputs`, and the tables.

use super::branch::Branch;
use super::outline::{LineRole, Outline, OutlineBranch, OutlineLine};
use super::request::{PlanRequest, WhereFlag, check_flag_names};
use super::spec::{Content, Document, NamedInputArgs, RecordArgs, TableArgs, YamlTree};
use super::stage::{Stage, bind_map, bind_stages};
use super::{kept_union, literal};
use crate::bind::{
    Binder, Bound, Declared, Entries, Located, Locator, Merged, Place, Recovered, section,
};
use crate::data::{Field, Origin, OwnedValue, Schema};
use crate::formats::FileColumn;
use crate::operators::input::{Input, InputArgs};
use crate::operators::join::TableSchemas;
use crate::operators::steps::Chain;
use crate::storage::PathPattern;

pub(super) enum Records {
    Files(Input),
    Rows(Vec<Vec<OwnedValue>>),
}

pub(super) struct BoundTable {
    pub name: String,
    pub schema: Schema,
    pub records: Bound<Records>,
    pub stages: Vec<Stage>,
    /// Where its source is written, unless `--table` has replaced the paths there.
    unreplaced: Option<Place>,
}

/// The job's `input`, or an entry of its `inputs`.
pub(super) struct BoundInput {
    pub branch: Branch,
    pub input: Bound<Input>,
    /// Its own `map`.
    pub chain: Chain,
    /// Gives its records the fields of the union, if they have others.
    pub alignment: Option<Chain>,
}

/// Binds an input and makes its outline line. A non-empty `paths` replaces the input's own paths,
/// which none of `tables` may then go on reading.
fn bind_files(
    args: &Located<InputArgs>,
    (paths, columns): (Vec<PathPattern>, &[FileColumn]),
    tables: &[BoundTable],
    binder: &mut Binder,
) -> (OutlineLine, Bound<Input>) {
    let (schema, mut input) = Input::bind(args, columns, binder);
    if let Ok(input) = &mut input
        && !paths.is_empty()
    {
        tables.iter().for_each(|table| refuse_left_behind(table, &input.paths, binder));
        input.paths = paths;
    }
    let detail = input.as_ref().map_or(String::new(), Input::describe);
    (
        OutlineLine::new(1, LineRole::Input, "input", args.place, detail, binder.marked(schema)),
        input,
    )
}

/// A table that reads the same data as the input, as for a total, would silently keep the old data when
/// `--input` replaces it. Stdin is the same data only to a table that aggregates: another may be piped in.
fn refuse_left_behind(table: &BoundTable, replaced: &[PathPattern], binder: &mut Binder) {
    if let (Ok(Records::Files(own)), Some(place)) = (&table.records, table.unreplaced)
        && own.paths == replaced
        && (replaced != [PathPattern::STDIN] || table.stages.iter().any(Stage::is_keyed))
    {
        let name = &table.name;
        let message =
            format!("the table `{name}` reads the same paths as the input that `--input` replaces");
        let help =
            format!("say which data the table is to read, old or new, with `--table {name}=PATH`");
        binder.error(place, message, help);
    }
}

/// A table's stages may join the tables before it.
pub(super) fn bind_tables(
    all: &Entries<Recovered<TableArgs>>,
    tree: &YamlTree,
    request: &PlanRequest,
    outline: &mut Outline,
    binder: &mut Binder,
) -> (TableSchemas, Vec<BoundTable>) {
    let flagged = request.tables.iter().map(|(name, _)| Some(name.as_str()));
    check_flag_names(
        "table",
        flagged,
        &all.names(),
        tree.get(YamlTree::ROOT, "tables").unwrap_or_default(),
        binder,
    );
    let (mut schemas, mut tables) = (TableSchemas::default(), Vec::new());
    for (name, args) in all.iter().map(|(name, args)| (name.value.clone(), args)) {
        let Some(TableArgs(Merged(source, Merged(rows, stages)))) = &args.0 else {
            schemas.0.push((name, Schema::uncertain()));
            continue;
        };
        let given = request.tables.iter().filter(|(table, _)| *table == name);
        let given: Vec<_> = given.map(|(_, path)| path.clone()).collect();
        let unreplaced = given.is_empty().then_some(source.place);
        let (line, records) = match &rows.rows {
            Some(rows) => {
                if !given.is_empty() {
                    let message = format!("`--table {name}` names a table that has `rows`");
                    binder.error(rows.place, message, "to read it from a file, give it `paths`");
                }
                bind_rows(source, rows, tree, binder)
            }
            None => {
                let columns = request.columns_of(&Branch::Table(name.clone()));
                let (line, input) = bind_files(source, (given, columns), &[], binder);
                (line, input.map(Records::Files))
            }
        };
        let (schema, mut lines) = (line.schema.clone(), vec![line]);
        let (first, then) = ((&stages.0).into(), &stages.1.then);
        let stages = bind_stages(&first, then, schema.clone(), &schemas, &mut lines, binder);
        schemas.0.extend(stages.last().map(|last| (name.clone(), last.output.clone())));
        outline.branches.push(OutlineBranch { branch: Branch::Table(name.clone()), lines });
        tables.push(BoundTable { name, schema, records, stages, unreplaced });
    }
    (schemas, tables)
}

/// The keys that a table with `rows` may have. The others say how to read files.
const BESIDE_ROWS: [&str; 9] =
    ["rows", "fields", "use", "map", "key", "reduce", "scan", "having", "then"];

fn bind_rows(
    source: &Located<InputArgs>,
    rows: &Located<Vec<RecordArgs>>,
    tree: &YamlTree,
    binder: &mut Binder,
) -> (OutlineLine, Bound<Records>) {
    if let Content::Map(entries) = tree.content(source.place) {
        let keys = entries.iter().filter_map(|&(key, _)| Some((key, tree.text(key)?)));
        for (key, name) in keys.filter(|(_, name)| !BESIDE_ROWS.contains(name)) {
            let message = format!("a table with `rows` reads no file, so `{name}` does not apply");
            binder.error(key, message, "remove one of them");
        }
    }
    let (declared, schema) = match &source.fields {
        Some(fields) => {
            let (declared, broken) = binder.declarations(fields, Locator::Neither);
            let fields = declared.iter().map(|it| it.field.clone()).collect();
            (declared, Schema { broken, ..Schema::new(fields) })
        }
        None => {
            let help = "declare each with its type, as in `fields: {code: int, text: string}`";
            binder.error(rows.place, "a table with `rows` needs `fields`", help);
            (Vec::new(), Schema::uncertain())
        }
    };
    let records = rows.iter().map(|row| bind_row(row, &declared, &schema, tree, binder)).collect();
    let detail = format!("{} in the job file", rows.len());
    let line =
        OutlineLine::new(1, LineRole::Input, "rows", source.place, detail, binder.marked(schema));
    (line, Ok(Records::Rows(records)))
}

fn bind_row(
    row: &RecordArgs,
    declared: &[Declared],
    schema: &Schema,
    tree: &YamlTree,
    binder: &mut Binder,
) -> Vec<OwnedValue> {
    let mistakes = binder.diagnostics.len();
    let parsers: Vec<_> = declared.iter().map(|it| &it.parser).collect();
    let record = literal::read_record(tree, row, schema, &parsers, binder);
    let mut values = declared.iter().zip(&record);
    if let Some((missing, _)) =
        values.find(|(it, value)| it.required && **value == OwnedValue::Null)
        && binder.diagnostics.len() == mistakes
    {
        let message = format!("field `{}` is `required`, but has no value", missing.field.name);
        binder.error(row.place, message, "give it one in this row");
    }
    record
}

/// Binds `input` or `inputs`. Also returns the first line of the trunk, which has their fields.
pub(super) fn bind_inputs(
    document: &Document,
    request: &PlanRequest,
    (schemas, tables): (&TableSchemas, &[BoundTable]),
    outline: &mut Outline,
    binder: &mut Binder,
) -> (OutlineLine, Vec<BoundInput>) {
    let unknown = |place| {
        OutlineLine::new(1, LineRole::Input, "input", place, String::new(), Schema::uncertain())
    };
    let Ok(named) = section(&document.inputs) else {
        return (unknown(Place::default()), Vec::new());
    };
    let (names, place) = named.map(|all| (all.names(), all.place)).unwrap_or_default();
    let flagged = request.inputs.iter().map(|(name, _)| name.as_deref());
    check_flag_names("input", flagged, &names, place, binder);
    let given = |wanted: Option<&str>| {
        let given = request.inputs.iter().filter(|(name, _)| name.as_deref() == wanted);
        let branch = wanted.map_or(Branch::Trunk, |name| Branch::Input(name.to_owned()));
        (given.map(|(_, path)| path.clone()).collect(), request.columns_of(&branch))
    };
    let all = match (&document.input.0, named) {
        (Some(args), None) => {
            let (mut line, input) = bind_files(args, given(None), tables, binder);
            let chain = Chain::empty(line.schema.clone());
            let mut input = BoundInput { branch: Branch::Trunk, input, chain, alignment: None };
            narrow(request, [(&mut input, &mut line)], binder);
            return (line, vec![input]);
        }
        (None, None) => return (unknown(Place::default()), Vec::new()),
        (Some(args), Some(all)) => {
            binder.error(args.place, "a job has `input` or `inputs`, not both", "move it there");
            all
        }
        (None, Some(all)) => all,
    };
    if all.is_empty() {
        binder.error(all.place, "`inputs` is empty", "add one, as in `web: {paths: access.log}`");
    }

    let mut union = Schema { uncertain: all.is_empty(), ..Schema::default() };
    let (mut inputs, mut named_schemas): (Vec<BoundInput>, Vec<_>) = Default::default();
    for (name, args) in all.iter() {
        let Some(NamedInputArgs(Merged(source, steps))) = &args.0 else {
            union.uncertain = true;
            continue;
        };
        let (line, input) = bind_files(source, given(Some(name)), tables, binder);
        let chain = bind_map(&steps.map, line.schema.clone(), schemas, binder);
        let branch = Branch::Input(name.value.clone());
        let lines = [line].into_iter().chain(OutlineLine::of_steps(1, &chain)).collect();
        outline.branches.push(OutlineBranch { branch: branch.clone(), lines });
        widen_union(&mut union, name, chain.output(), &inputs, binder);
        named_schemas.push((name, kept_union::name_hidden_fields(chain.output(), name)));
        inputs.push(BoundInput { branch, input, chain, alignment: None });
    }
    let named = outline.branches.iter_mut().filter(|it| matches!(it.branch, Branch::Input(_)));
    narrow(request, inputs.iter_mut().zip(named.map(|it| &mut it.lines[0])), binder);
    kept_union::merge(&mut union, &named_schemas, binder);
    if binder.diagnostics.is_empty() {
        for (input, (_, own)) in inputs.iter_mut().zip(named_schemas) {
            let differs = own.fields != union.fields;
            input.alignment = differs.then(|| Chain::alignment(own, &union, all.place, binder));
        }
    }
    let detail = all.names().join(", ");
    (OutlineLine::new(1, LineRole::Input, "inputs", all.place, detail, union), inputs)
}

/// Applies `--where`. An input that lacks its fields gives no records, but one has to have them.
fn narrow<'i>(
    request: &PlanRequest,
    inputs: impl IntoIterator<Item = (&'i mut BoundInput, &'i mut OutlineLine)>,
    binder: &mut Binder,
) {
    let Some(condition) = request.condition.as_ref().filter(|_| binder.diagnostics.is_empty())
    else {
        return;
    };
    let mut flag = WhereFlag::default();
    for (BoundInput { input, .. }, line) in inputs {
        let Ok(input) = input else { continue };
        let mut narrow =
            |condition, binder: &mut _| input.narrow(condition, &line.schema, line.place, binder);
        if flag.attempt(narrow(condition, binder), binder).is_none() {
            narrow("false", binder).ok();
        }
        line.detail = input.describe();
    }
    flag.finish(binder);
}

/// Adds the fields of the input `name` to those of the `earlier` inputs.
fn widen_union(
    union: &mut Schema,
    name: &Located<String>,
    own: &Schema,
    earlier: &[BoundInput],
    binder: &mut Binder,
) {
    union.uncertain |= own.uncertain;
    union.broken.extend_from_slice(&own.broken);
    union.removed.extend_from_slice(&own.removed);
    for (_, field) in own.visible() {
        let Some(known) = union.fields.iter_mut().find(|known| known.name == field.name) else {
            if let Some((other, theirs)) = lookalike(field, own, earlier) {
                let message = format!(
                    "the input `{}` has `{}`, and {other} has `{theirs}`, so each would be null for the other",
                    name.value, field.name
                );
                let help = "names match exactly: declare one with `column` or `path`, or `rename` it in its `map`";
                binder.error(name.place, message, help);
            }
            union.fields.push(field.clone());
            continue;
        };
        if let Some(ty) = known.ty.widened(&field.ty) {
            let mut origin = Origin::computed_from([&known.origin, &field.origin].into_iter());
            origin.is_cell = known.origin.is_cell && field.origin.is_cell;
            *known = Field { name: field.name.clone(), ty, origin };
            continue;
        }
        let clash = earlier.iter().find_map(|input| {
            let theirs = input.chain.output();
            Some((&input.branch, &theirs.fields[theirs.position(&field.name)?].ty))
        });
        if let Some((other, ty)) = clash {
            let message = format!(
                "`{}` is {ty} in {other}, but {} in the input `{}`",
                field.name, field.ty, name.value
            );
            let help = "declare it with one type, or `cast` or `rename` it in an input's `map`";
            binder.error(name.place, message, help);
            union.broken.push(field.name.clone());
        }
    }
}

/// A field of an earlier input that `own` lacks, and whose name differs from that of `field` only in case.
fn lookalike<'e>(
    field: &Field,
    own: &Schema,
    earlier: &'e [BoundInput],
) -> Option<(&'e Branch, &'e str)> {
    let name = field.name.to_lowercase();
    let is_alike = |theirs: &&str| theirs.to_lowercase() == name && own.position(theirs).is_none();
    earlier
        .iter()
        .find_map(|input| Some((&input.branch, input.chain.output().names().find(is_alike)?)))
}

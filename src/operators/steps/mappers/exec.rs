//! `exec`: passes the records through a program, as Hadoop Streaming does.

use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::bind::{Binder, Bound, Declarations, Declared, Entries, List, Located, Locator};
use crate::data::{Field, Type};
use crate::operators::exec::{ExecFormat, PipeFormat, Program};
use crate::operators::join::JoinTables;
use crate::operators::steps::counts::CounterName;
use crate::operators::steps::kernel::Kernel;
use crate::operators::steps::scope::Scope;
use crate::operators::steps::step::{Step, StepDef};

pub(super) const EXEC: StepDef<ExecArgs> = StepDef {
    name: "exec",
    description: "Writes the records to a program's stdin, and reads new ones from its stdout. It \
                  runs only with `--allow-exec`.",
    bind,
};

/// The program, and how records pass to it and back.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "Exec")]
pub(crate) struct ExecArgs {
    /// The program and its arguments, as in `[python3, step.py]`. It runs with no shell, in the job
    /// file's folder. `$name` in an argument is a param's value.
    command: Located<Vec<Located<String>>>,
    /// How records are written and read. Default: `text`.
    format: Option<Located<ExecFormat>>,
    /// The fields that come back, each with its type. Required for every format but `text`.
    fields: Option<Located<Declarations>>,
    /// `csv`, `tsv`: whether the program is given a header and prints one. Without one, fields go by
    /// position. Default: `true`.
    header: Option<Located<bool>>,
    /// Whether records, or groups after a `key`, are independent, so that one process can run for each
    /// thread. Default: `false`.
    #[serde(default)]
    parallel: bool,
    /// Variables to set for the program, besides those that it inherits. A value may hold params.
    #[serde(default)]
    env: Entries<Located<String>>,
    /// The files and folders that Spark must ship with the program, from the job file's folder.
    #[serde(default)]
    files: List<Located<String>>,
}

#[derive(Debug)]
struct Exec(Arc<Program>);

fn bind(args: &ExecArgs, scope: &mut Scope<'_>) -> Bound<Box<dyn Step>> {
    let format = args.format.as_deref().copied().unwrap_or_default();
    let has_header = format.has_cells() && args.header.as_deref() != Some(&false);
    if let Some(header) = args.header.as_ref().filter(|_| !format.has_cells()) {
        let message = format!("`header` does not apply to the `{}` format", format.name());
        scope.binder.error(header.place, message, "remove it, or set `format` to `csv` or `tsv`");
    }
    let sent: Vec<_> = scope.schema.visible().map(|(at, field)| (at, field.clone())).collect();
    if sent.is_empty() && !scope.schema.others.is_empty() && scope.schema.broken.is_empty() {
        let message = "the other fields end at `exec`, so the program would be given nothing";
        scope.binder.error(scope.place, message, "declare the fields that it needs");
    }
    scope.end_other_fields();
    let declared = replace_fields(args, format, has_header, scope);
    if scope.binder.traces {
        scope.write_hidden(Field::token());
    }
    scope.counter = Some(CounterName::REPORTED);

    let binder = &mut *scope.binder;
    let command = bind_command(&args.command, binder);
    let env = bind_each(&args.env, |(name, value)| bind_variable(name, value, binder));
    let files = bind_each(&args.files, |path| bind_file(path, binder));
    let pipe = PipeFormat::bind(format, has_header, sent, declared?, binder)?;
    let program =
        Program { command: command?, env: env?, files: files?, is_parallel: args.parallel, pipe };
    scope.detail = program.label();
    Ok(Box::new(Exec(Arc::new(program))))
}

/// Removes every field, and writes those that come back.
fn replace_fields(
    args: &ExecArgs,
    format: ExecFormat,
    has_header: bool,
    scope: &mut Scope<'_>,
) -> Bound<Vec<Declared>> {
    for field in scope.schema.fields.clone() {
        scope.remove(&field.name, ", which leaves only what its program prints");
    }
    scope.schema.broken.clear();
    scope.schema.uncertain = args.fields.is_some() == (format == ExecFormat::Text);
    let fields = match (format, &args.fields) {
        (ExecFormat::Text, None) => {
            scope
                .write(&Located { value: "line".to_owned(), place: scope.place }, Ok(Type::String));
            return Ok(Vec::new());
        }
        (ExecFormat::Text, Some(fields)) => {
            let message = "`fields` does not apply to the `text` format, whose one field is `line`";
            let help = "set `format` to `csv`, `tsv` or `jsonl`, or take `line` apart with `split`";
            return Err(scope.binder.error(fields.place, message, help));
        }
        (_, None) => {
            let place = args.format.as_ref().map_or(scope.place, |format| format.place);
            let message = format!("the `{}` format needs `fields`", format.name());
            let help = "declare what the program prints, as in `fields: {word: string, n: int}`";
            return Err(scope.binder.error(place, message, help));
        }
        (_, Some(fields)) => fields,
    };
    let locator = match format {
        ExecFormat::Jsonl => Locator::Path,
        _ if has_header => Locator::Column,
        _ => Locator::Neither,
    };
    let declared = scope.write_declared(fields, locator);
    scope.schema.fields.iter_mut().for_each(|field| field.origin.is_cell = format.has_cells());
    declared
}

/// Goes on after an error, so that all are reported.
fn bind_each<T, U>(items: &[T], bind: impl FnMut(&T) -> Bound<U>) -> Bound<Vec<U>> {
    items.iter().map(bind).collect::<Vec<_>>().into_iter().collect()
}

fn bind_command(
    command: &Located<Vec<Located<String>>>,
    binder: &mut Binder,
) -> Bound<Vec<String>> {
    let words = bind_each(command, |word| binder.argument(word))?;
    if words.first().is_none_or(String::is_empty) {
        let help = "list the program and its arguments, as in `[python3, step.py]`";
        return Err(binder.error(command.place, "`command` names no program", help));
    }
    Ok(words)
}

fn bind_variable(
    name: &Located<String>,
    value: &Located<String>,
    binder: &mut Binder,
) -> Bound<(String, String)> {
    if name.is_empty() || name.contains(['=', '\0']) {
        let message = format!("`{}` cannot be the name of a variable", name.escape_debug());
        return Err(binder.error(name.place, message, "write each as `NAME: value`"));
    }
    Ok((name.value.clone(), binder.argument(value)?))
}

fn bind_file(template: &Located<String>, binder: &mut Binder) -> Bound<PathBuf> {
    let path = binder.argument(template)?;
    if path.is_empty() || path.starts_with('/') || path.contains("://") {
        let message = format!("`files` takes paths from the job file's folder, not `{path}`");
        let help = "Spark puts each at the same path from the program's working directory";
        return Err(binder.error(template.place, message, help));
    }
    Ok(path.into())
}

impl Step for Exec {
    fn can_reject(&self) -> bool {
        true
    }

    fn program(&self) -> Option<&Arc<Program>> {
        Some(&self.0)
    }

    fn prune_columns(&mut self, _: &[bool]) -> Vec<bool> {
        unreachable!("the planner ends a pass in place of this step")
    }

    fn kernel<'p>(&'p self, _: &'p JoinTables) -> Box<dyn Kernel + 'p> {
        unreachable!("the planner ends a pass in place of this step")
    }
}

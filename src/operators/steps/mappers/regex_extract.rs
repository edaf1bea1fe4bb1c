//! `regex-extract`: one string field for each named group.

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::bind::{Bound, Located};
use crate::data::{Batch, Column, Failure, Nulls, Type, Values, excerpt};
use crate::error::Result;
use crate::expr::{Extractor, Matcher, compile_regex};
use crate::formats::framing::line_advice;
use crate::operators::join::JoinTables;
use crate::operators::steps::kernel::{Kernel, Next, OnError};
use crate::operators::steps::projection::Projection;
use crate::operators::steps::scope::{AcceptedTypes, Scope, SourceField};
use crate::operators::steps::step::{Step, StepDef};

pub(super) const REGEX_EXTRACT: StepDef<RegexExtractArgs> = StepDef {
    name: "regex-extract",
    description: "Writes one string field for each named group of a regex, from its first match.",
    bind: |args, scope| Ok(Box::new(bind(args, scope)?)),
};

/// A regex whose named groups become fields.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "RegexExtract")]
pub(crate) struct RegexExtractArgs {
    /// The string field to search. Default: `line`.
    from: Option<Located<String>>,
    /// The regex, which is not anchored. Each group `(?P<name>...)` becomes a string field, null
    /// if the group took no part in the match.
    pattern: Located<String>,
    /// Whether `from` stays in the record. Default: `false`.
    #[serde(default)]
    keep_from: bool,
    /// What becomes of a record that does not match. Default: `fail`.
    #[serde(default)]
    on_error: OnError,
}

#[derive(Debug)]
pub(crate) struct RegexExtract {
    source: SourceField,
    /// Extracts one capture group for each written column.
    extractor: Extractor,
    on_error: OnError,
    projection: Projection,
}

fn bind(args: &RegexExtractArgs, scope: &mut Scope<'_>) -> Bound<RegexExtract> {
    let source = scope.take_source(args.from.as_ref(), args.keep_from, AcceptedTypes::STRING);
    let regex = compile(&args.pattern, scope).inspect_err(|_| scope.schema.uncertain = true)?;
    let named = regex.capture_names().enumerate();
    let (groups, names): (Vec<_>, Vec<_>) =
        named.filter_map(|(group, name)| Some((group, name?))).unzip();
    scope.describe_results(&names.join(", "));
    for name in names {
        scope.write(&Located { value: name.into(), place: args.pattern.place }, Ok(Type::String));
    }
    let (extractor, projection) = (Extractor::new(regex, groups), scope.projection());
    Ok(RegexExtract { source: source?, extractor, on_error: args.on_error, projection })
}

fn compile(pattern: &Located<String>, scope: &mut Scope<'_>) -> Bound<Regex> {
    let regex = compile_regex(pattern, scope.binder)?;
    if regex.capture_names().flatten().next().is_none() {
        let help = "write `(?P<name>...)` around each part that is to become a field";
        return Err(scope.binder.error(pattern.place, "the pattern has no named group", help));
    }
    Ok(regex)
}

impl RegexExtract {
    #[cold]
    fn mismatch(&self, row: usize, text: &str) -> Failure {
        if self.on_error != OnError::Fail {
            return Failure::new(row, "");
        }
        let advice = match text.contains('\n') {
            true => {
                "; it has several lines, and `.` matches a line break only after `(?s)`".to_owned()
            }
            false => line_advice(text),
        };
        let message = format!(
            "field `{}`: {} does not match the pattern{advice}; `on-error: drop` skips such records",
            self.source.name,
            excerpt(text)
        );
        Failure::new(row, message)
    }
}

impl Step for RegexExtract {
    fn can_reject(&self) -> bool {
        self.on_error == OnError::Fail
    }

    fn prune_columns(&mut self, live: &[bool]) -> Vec<bool> {
        self.projection.prune_columns(live, [self.source.position])
    }

    fn kernel<'p>(&'p self, _: &'p JoinTables) -> Box<dyn Kernel + 'p> {
        Box::new(RegexKernel { step: self, matcher: self.extractor.matcher() })
    }
}

struct RegexKernel<'p> {
    step: &'p RegexExtract,
    matcher: Matcher<'p>,
}

impl Kernel for RegexKernel<'_> {
    fn push(&mut self, batch: Batch<'_>, next: &mut Next<'_, '_>) -> Result<()> {
        let step = self.step;
        let source = &batch.columns[step.source.position];
        let blank = |_| (vec![""; batch.len()], source.nulls.clone());
        let mut columns: Vec<(_, Nulls)> = step.projection.wanted().iter().map(blank).collect();
        let mut failures = Vec::new();
        let rows = source.texts().iter().enumerate().filter(|(row, _)| !source.nulls.get(*row));
        for (row, text) in rows {
            let Some(groups) = self.matcher.find(text) else {
                failures.push(step.mismatch(row, text));
                continue;
            };
            for ((texts, nulls), group) in columns.iter_mut().zip(groups) {
                match group {
                    Some(group) => texts[row] = group,
                    None => nulls.set(row),
                }
            }
        }
        let column = |(texts, nulls): (Vec<_>, _)| Column::new(Values::Text(texts.into()), nulls);
        let written = columns.into_iter().map(column).collect();
        next.push_written(batch, &step.projection, written, failures, step.on_error)
    }
}

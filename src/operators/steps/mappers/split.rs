//! `split`: one string field for each piece of a text.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::bind::{Bound, List, Located, Separator};
use crate::data::{Batch, Column, Failure, Nulls, Type, Values, excerpt};
use crate::error::Result;
use crate::formats::framing::line_advice;
use crate::operators::join::JoinTables;
use crate::operators::steps::kernel::{Kernel, Next, OnError};
use crate::operators::steps::projection::Projection;
use crate::operators::steps::scope::{AcceptedTypes, Scope, SourceField, join_names};
use crate::operators::steps::step::{Step, StepDef};
use crate::operators::steps::text_buffer::{TextBuffer, find_cuts};

pub(super) const SPLIT: StepDef<SplitArgs> = StepDef {
    name: "split",
    description: "Cuts a text into pieces, and writes one string field for each.",
    bind: |args, scope| Ok(Box::new(bind(args, scope)?)),
};

/// The name that skips a piece.
const SKIP: &str = "_";

/// The maximum amount of text to search for separators at once. The list of their positions can be four
/// times the size of the text.
const MAX_JOINED_BYTES: usize = 1 << 20;

/// The text to cut, and the fields that its pieces go to.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "Split")]
pub(crate) struct SplitArgs {
    /// The string field to cut. A null gives nulls. Default: `line`.
    from: Option<Located<String>>,
    /// One string field for each piece, or `_` to skip one. Too few pieces are an error.
    into: List<Located<String>>,
    /// Cuts at each occurrence of this text, and keeps empty pieces. Default: at runs of spaces,
    /// tabs, line breaks and form feeds.
    separator: Option<Separator>,
    /// What becomes of pieces beyond the last field. Default: `fail`.
    #[serde(default)]
    rest: Rest,
    /// Whether `from` stays in the record. Default: `false`.
    #[serde(default)]
    keep_from: bool,
    /// What becomes of a record with too few or too many pieces. Default: `fail`.
    #[serde(default)]
    on_error: OnError,
}

/// What becomes of pieces beyond the last field.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Rest {
    /// They are an error.
    #[default]
    Fail,
    /// They are left out.
    Drop,
    /// The last field takes the remainder of the text, as it is.
    Keep,
}

#[derive(Debug)]
pub(crate) struct SplitStep {
    source: SourceField,
    separator: Option<String>,
    /// How many pieces `into` names.
    pieces: usize,
    /// For each written column, the number of its piece.
    chosen: Vec<usize>,
    rest: Rest,
    on_error: OnError,
    projection: Projection,
}

fn bind(args: &SplitArgs, scope: &mut Scope<'_>) -> Bound<SplitStep> {
    let source = scope.take_source(args.from.as_ref(), args.keep_from, AcceptedTypes::STRING);
    scope.describe_results(&join_names(args.into.iter()));
    let chosen: Vec<_> = (0..args.into.len()).filter(|&at| args.into[at].value != SKIP).collect();
    chosen.iter().for_each(|&at| scope.write(&args.into[at], Ok(Type::String)));
    scope.require_fields(args.into.len(), "`into: [year, temp]`")?;
    Ok(SplitStep {
        source: source?,
        separator: args.separator.as_ref().map(|separator| separator.0.clone()),
        pieces: args.into.len(),
        chosen,
        rest: args.rest,
        on_error: args.on_error,
        projection: scope.projection(),
    })
}

impl SplitStep {
    /// The general path: fills `pieces` from `text`. If the text has the wrong number of pieces,
    /// returns that number as the error.
    fn cut<'t>(&self, text: &'t str, pieces: &mut [&'t str]) -> Result<(), usize> {
        match &self.separator {
            Some(separator) => self.assign(text, text.split(separator), pieces),
            None => self.assign(text, text.split_ascii_whitespace(), pieces),
        }
    }

    fn assign<'t>(
        &self,
        text: &'t str,
        mut found: impl Iterator<Item = &'t str>,
        pieces: &mut [&'t str],
    ) -> Result<(), usize> {
        for (index, piece) in pieces.iter_mut().enumerate() {
            *piece = found.next().ok_or(index)?;
        }
        match (self.rest, found.next(), pieces.last_mut()) {
            (Rest::Fail, Some(_), _) => return Err(self.pieces + 1 + found.count()),
            (Rest::Keep, Some(_), Some(last)) => {
                *last = &text[last.as_ptr().addr() - text.as_ptr().addr()..];
            }
            _ => {}
        }
        Ok(())
    }

    #[cold]
    fn miscount(&self, row: usize, text: &str, found: usize) -> Failure {
        if self.on_error != OnError::Fail {
            return Failure::new(row, "");
        }
        let advice = if found > self.pieces {
            "`rest: drop` or `rest: keep` allows more"
        } else {
            "check `separator`, or skip such records with `on-error: drop`"
        };
        let message = format!(
            "field `{}`: {} has {found} piece{}, but `into` names {}{}; {advice}",
            self.source.name,
            excerpt(text),
            if found == 1 { "" } else { "s" },
            self.pieces,
            line_advice(text),
        );
        Failure::new(row, message)
    }
}

impl Step for SplitStep {
    fn can_reject(&self) -> bool {
        self.on_error == OnError::Fail
    }

    fn prune_columns(&mut self, live: &[bool]) -> Vec<bool> {
        self.projection.prune_columns(live, [self.source.position])
    }

    fn kernel<'p>(&'p self, _: &'p JoinTables) -> Box<dyn Kernel + 'p> {
        Box::new(SplitKernel { step: self, joined: TextBuffer::default(), cuts: Vec::new() })
    }
}

struct SplitKernel<'p> {
    step: &'p SplitStep,
    joined: TextBuffer,
    cuts: Vec<u32>,
}

impl SplitKernel<'_> {
    /// Finds the separators in all `texts` with one search, if the separator and the texts allow it.
    fn search(&mut self, texts: &[&str]) -> Option<CutPositions<'_>> {
        let separator = match self.step.separator.as_ref().map(String::as_bytes) {
            None => None,
            Some(&[byte]) => Some(byte),
            Some(_) => return None,
        };
        if texts.iter().map(|text| text.len()).sum::<usize>() > MAX_JOINED_BYTES {
            return None;
        }
        self.joined.fill(texts, None);
        find_cuts(self.joined.as_lines()?.as_bytes(), separator, &mut self.cuts);
        Some(CutPositions { remaining: &self.cuts, start: 0 })
    }
}

/// The separator and terminator positions in a batch's joined text, from the start of the current row.
struct CutPositions<'c> {
    remaining: &'c [u32],
    start: usize,
}

impl CutPositions<'_> {
    /// The fast path: moves past the row `text`, and returns whether it filled `pieces`. That requires
    /// a cut after each piece, and no runs of white space or extra pieces that need the general path.
    #[inline]
    fn cut<'t>(&mut self, step: &SplitStep, text: &'t str, pieces: &mut [&'t str]) -> bool {
        let (base, end) = (self.start, (self.start + text.len()) as u32);
        let exact = self.remaining.get(pieces.len() - 1) == Some(&end);
        let count = match exact {
            true => pieces.len(),
            false => self.remaining.iter().take_while(|&&cut| cut <= end).count(),
        };
        let own;
        (own, self.remaining) = self.remaining.split_at(count);
        self.start += text.len() + 1;
        if !exact && (count < pieces.len() || step.rest != Rest::Drop) {
            return false;
        }
        let (mut start, mut any_empty) = (0, false);
        for (piece, &cut) in pieces.iter_mut().zip(own) {
            *piece = &text[start..cut as usize - base];
            any_empty |= piece.is_empty();
            start = cut as usize - base + 1;
        }
        !any_empty || step.separator.is_some()
    }
}

impl Kernel for SplitKernel<'_> {
    fn push(&mut self, batch: Batch<'_>, next: &mut Next<'_, '_>) -> Result<()> {
        let step = self.step;
        let source = &batch.columns[step.source.position];
        let mut cuts = self.search(source.texts());
        let wanted =
            step.chosen.iter().zip(step.projection.wanted()).filter(|(_, wanted)| **wanted);
        let mut built: Vec<_> = wanted.map(|(&piece, _)| (piece, vec![""; batch.len()])).collect();
        let mut pieces = vec![""; step.pieces];
        let (mut nulls, mut failures) = (Nulls::default(), Vec::new());
        for (row, text) in source.texts().iter().enumerate() {
            let regular = cuts.as_mut().is_some_and(|cuts| cuts.cut(step, text, &mut pieces));
            if source.nulls.get(row) {
                nulls.set(row);
            } else if !regular && let Err(found) = step.cut(text, &mut pieces) {
                failures.push(step.miscount(row, text, found));
            } else {
                built.iter_mut().for_each(|(piece, texts)| texts[row] = pieces[*piece]);
            }
        }
        let mut built = built.into_iter();
        let column = |&wanted: &bool| match wanted.then(|| built.next()).flatten() {
            Some((_, texts)) => Column::new(Values::Text(texts.into()), nulls.clone()),
            None => Column::default(),
        };
        let written = step.projection.wanted().iter().map(column).collect();
        next.push_written(batch, &step.projection, written, failures, step.on_error)
    }
}

//! `tokenize`: one record for each token of a text.

use std::collections::VecDeque;
use std::mem::take;
use std::num::NonZeroUsize;

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::bind::{Bound, Located, Separator};
use crate::data::{Batch, Case, Column, Type, Values, simd};
use crate::error::Result;
use crate::expr::compile_regex;
use crate::operators::join::JoinTables;
use crate::operators::steps::kernel::{Kernel, Next};
use crate::operators::steps::projection::{ItemNumbering, Projection};
use crate::operators::steps::scope::{AcceptedTypes, Scope, join_names};
use crate::operators::steps::step::{Step, StepDef};
use crate::operators::steps::text_buffer::{TERMINATOR, TextBuffer, WHITE_SPACE};

pub(super) const TOKENIZE: StepDef<TokenizeArgs> = StepDef {
    name: "tokenize",
    description: "Gives one record for each non-empty token of a text.",
    bind: |args, scope| Ok(Box::new(bind(args, scope)?)),
};

/// How much text is made into n-grams at once. It bounds the memory that one giant record takes.
const WINDOW_BYTES: usize = 128 << 10;

/// The text to tokenize, and what a token is. By default, tokens are separated by runs of spaces, tabs,
/// line breaks and form feeds.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "Tokenize")]
pub(crate) struct TokenizeArgs {
    /// The string field to tokenize. A null gives no records. Default: `line`.
    from: Option<Located<String>>,
    /// The string field that holds each token.
    into: Located<String>,
    /// Tokens lie between occurrences of this text. Default: white space.
    separator: Option<Located<Separator>>,
    /// Tokens are the matches of this regex. It cannot be combined with `separator`.
    pattern: Option<Located<String>>,
    /// Each record holds this many neighbouring tokens, joined by a space. Default: 1.
    ngram: Option<NonZeroUsize>,
    /// An int field, placed after `into`, that numbers each text's records from 1. Default: none.
    position: Option<Located<String>>,
    /// Whether `from` stays in the record. Default: `false`.
    #[serde(default)]
    keep_from: bool,
}

#[derive(Debug, Clone)]
enum Rule {
    WhiteSpace,
    Separator(String),
    Pattern(Regex),
}

#[derive(Debug)]
pub(crate) struct Tokenize {
    source: usize,
    rule: Rule,
    ngram: usize,
    /// The case to convert the text to before tokenizing, on behalf of the next step.
    case: Option<Case>,
    batch_rows: usize,
    projection: Projection,
}

const TOKEN: usize = 0;
const POSITION: usize = 1;

fn bind(args: &TokenizeArgs, scope: &mut Scope<'_>) -> Bound<Tokenize> {
    let source = scope.take_source(args.from.as_ref(), args.keep_from, AcceptedTypes::STRING);
    scope.describe_results(&join_names([&args.into].into_iter().chain(&args.position)));
    scope.write(&args.into, Ok(Type::String));
    if let Some(position) = &args.position {
        scope.write(position, Ok(Type::Int));
    }
    if let (Some(separator), Some(_)) = (&args.separator, &args.pattern) {
        let message = "`tokenize` takes `separator` or `pattern`, not both";
        scope.binder.error(separator.place, message, "remove one of the two");
    }
    let rule = match (&args.separator, &args.pattern) {
        (_, Some(pattern)) => Rule::Pattern(compile_regex(pattern, scope.binder)?),
        (Some(separator), None) => Rule::Separator(separator.0.clone()),
        (None, None) => Rule::WhiteSpace,
    };
    Ok(Tokenize {
        source: source?.position,
        rule,
        ngram: args.ngram.map_or(1, NonZeroUsize::get),
        case: None,
        batch_rows: scope.binder.tuning.batch_rows,
        projection: scope.projection(),
    })
}

impl Tokenize {
    /// Changes the tokens' case, if `offer` gives one for their column.
    ///
    /// A case change never adds or removes white space, and never depends on text beyond white space.
    /// So if tokens are separated by white space, the whole text can be converted at once.
    pub fn take_over_case(&mut self, offer: impl FnOnce(usize) -> Option<Case>) {
        if matches!(self.rule, Rule::WhiteSpace) {
            self.case = self.projection.position(TOKEN).and_then(offer);
        }
    }
}

impl Step for Tokenize {
    fn can_reject(&self) -> bool {
        false
    }

    fn prune_columns(&mut self, live: &[bool]) -> Vec<bool> {
        self.projection.prune_columns(live, [self.source])
    }

    fn kernel<'p>(&'p self, _: &'p JoinTables) -> Box<dyn Kernel + 'p> {
        // A cloned regex has scratch space of its own, which no other thread contends for.
        let rule = self.rule.clone();
        Box::new(Tokenizer { step: self, rule, joined: TextBuffer::default(), cuts: Vec::new() })
    }
}

/// Up to one batch of tokens, each with the row that it comes from.
#[derive(Default)]
struct Tokens<'t> {
    parents: Vec<u32>,
    texts: Vec<&'t str>,
}

impl Tokens<'_> {
    fn remove_empty(&mut self) {
        let mut kept = 0;
        for token in 0..self.texts.len() {
            let (parent, text) = (self.parents[token], self.texts[token]);
            (self.parents[kept], self.texts[kept]) = (parent, text);
            kept += usize::from(!text.is_empty());
        }
        self.parents.truncate(kept);
        self.texts.truncate(kept);
    }
}

type Emit<'e, 't> = &'e mut dyn FnMut(Tokens<'t>) -> Result<()>;

struct Tokenizer<'p> {
    step: &'p Tokenize,
    rule: Rule,
    joined: TextBuffer,
    cuts: Vec<u32>,
}

impl Kernel for Tokenizer<'_> {
    fn push(&mut self, batch: Batch<'_>, next: &mut Next<'_, '_>) -> Result<()> {
        let step = self.step;
        let mut numbering = ItemNumbering::default();
        let mut emit = |Tokens { parents, texts }: Tokens<'_>| {
            let mut written = vec![Column::full(Values::Text(texts.into()))];
            if step.projection.wanted().get(POSITION) == Some(&true) {
                written.push(Column::full(Values::Int(numbering.number(&parents).into())));
            }
            next.push(step.projection.multiply(&batch, parents, written))
        };
        let texts = batch.columns[step.source].texts();
        let limit = step.projection.max_multiplied(&batch, step.batch_rows);
        if step.ngram == 1 {
            return self.tokens(texts, limit, &mut emit);
        }
        let mut grams = Grams { size: step.ngram, parent: 0, window: VecDeque::new() };
        self.tokens(texts, limit, &mut |tokens| grams.push(tokens, &mut emit))
    }
}

impl Tokenizer<'_> {
    fn tokens<'t>(&'t mut self, texts: &[&'t str], limit: usize, emit: Emit<'_, 't>) -> Result<()> {
        let joined = &mut self.joined;
        let separator = match &self.rule {
            Rule::WhiteSpace => None,
            Rule::Separator(separator) if separator.len() == 1 => Some(separator.as_bytes()[0]),
            Rule::Separator(separator) => {
                return gather(texts.iter().map(|text| text.split(separator)), limit, emit);
            }
            Rule::Pattern(regex) => {
                let matches = |text: &&'t str| regex.find_iter(text).map(|found| found.as_str());
                return gather(texts.iter().map(matches), limit, emit);
            }
        };
        joined.fill(texts, self.step.case);
        let cuts = &mut self.cuts;
        match (joined.as_lines(), separator) {
            (Some(lines), Some(at)) => cut_lines(lines, [at, TERMINATOR], cuts, limit, emit),
            (Some(lines), None) => cut_lines(lines, WHITE_SPACE, cuts, limit, emit),
            (None, Some(at)) => {
                gather(joined.texts().map(|text| text.split(char::from(at))), limit, emit)
            }
            (None, None) => gather(joined.texts().map(str::split_ascii_whitespace), limit, emit),
        }
    }
}

/// Emits the non-empty pieces of each row, `limit` at a time.
fn gather<'t>(
    rows: impl Iterator<Item = impl Iterator<Item = &'t str>>,
    limit: usize,
    emit: Emit<'_, 't>,
) -> Result<()> {
    let mut tokens = Tokens::default();
    for (row, pieces) in (0..).zip(rows) {
        for token in pieces.filter(|piece| !piece.is_empty()) {
            tokens.parents.push(row);
            tokens.texts.push(token);
            if tokens.texts.len() == limit {
                emit(take(&mut tokens))?;
            }
        }
    }
    emit(tokens)
}

/// Emits the tokens of all rows from one search of their joined text. No loop has a branch that
/// depends on the text.
fn cut_lines<'t, const N: usize>(
    lines: &'t str,
    separators: [u8; N],
    cuts: &mut Vec<u32>,
    limit: usize,
    emit: Emit<'_, 't>,
) -> Result<()> {
    let mut next_row = 0;
    simd::for_each_piece(lines, separators, limit, cuts, |texts, window, cuts| {
        let ends_row = |cut: u32| u32::from(window[cut as usize] == TERMINATOR);
        let mut row = next_row;
        let parent = move |&cut: &u32| {
            let parent = row;
            row += ends_row(cut);
            parent
        };
        let mut tokens = Tokens { parents: cuts.iter().map(parent).collect(), texts };
        next_row = tokens.parents[cuts.len() - 1] + ends_row(cuts[cuts.len() - 1]);
        let neighbours = cuts.iter().zip(&cuts[1..]);
        if neighbours.fold(tokens.texts[0].is_empty(), |any, (cut, next)| any | (cut + 1 == *next))
        {
            tokens.remove_empty();
        }
        emit(tokens)
    })
}

/// Builds n-grams: joins each token with the preceding tokens of its row.
struct Grams<'t> {
    size: usize,
    parent: u32,
    window: VecDeque<&'t str>,
}

impl<'t> Grams<'t> {
    fn push(
        &mut self,
        tokens: Tokens<'t>,
        emit: &mut impl FnMut(Tokens<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut tokens = tokens.parents.into_iter().zip(tokens.texts);
        while tokens.len() > 0 {
            let (mut buffer, mut spans, mut parents) = (String::new(), Vec::new(), Vec::new());
            while buffer.len() < WINDOW_BYTES
                && let Some((parent, token)) = tokens.next()
            {
                if self.slide(parent, token) {
                    let start = buffer.len();
                    buffer.extend(self.window.iter().flat_map(|&token| [token, " "]));
                    spans.push(start..buffer.len() - 1);
                    parents.push(parent);
                }
            }
            emit(Tokens { parents, texts: spans.into_iter().map(|span| &buffer[span]).collect() })?;
        }
        Ok(())
    }

    /// Advances the window by one token, and returns whether it is full.
    fn slide(&mut self, parent: u32, token: &'t str) -> bool {
        if std::mem::replace(&mut self.parent, parent) != parent {
            self.window.clear();
        } else if self.window.len() == self.size {
            self.window.pop_front();
        }
        self.window.push_back(token);
        self.window.len() == self.size
    }
}

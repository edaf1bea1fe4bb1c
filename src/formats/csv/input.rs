//! The keys of `csv` and `tsv` input.

use schemars::JsonSchema;
use serde::Deserialize;

use super::reader::{CsvOptions, CsvReader, KeptCells, TotalsRow};
use crate::bind::{Binder, Bound, Located, Locator, Merged, Separator};
use crate::data::json::JsonPath;
use crate::formats::definition::{FormatDef, InputFormatDef, ReadRequest};
use crate::formats::file_columns::FileColumn;
use crate::formats::framing::{CommentArgs, NullsArgs, Padding, TextArgs};
use crate::formats::reader::InputFormat;

type CsvKeys = Merged<Merged<TextArgs, CsvInputArgs>, Merged<CommentArgs, NullsArgs>>;

pub(crate) const CSV_INPUT: InputFormatDef<CsvKeys> = FormatDef {
    name: "csv",
    description: "Cells between commas, or another delimiter, quoted as in RFC 4180.",
    extensions: &["csv"],
    bind: |args, request, binder| bind(args, false, request, binder),
};

pub(crate) const TSV_INPUT: InputFormatDef<CsvKeys> = FormatDef {
    name: "tsv",
    description: "Cells between tabs.",
    extensions: &["tsv", "tab"],
    bind: |args, request, binder| bind(args, true, request, binder),
};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct CsvInputArgs {
    /// `csv`, `tsv`: the separator between cells. Default: the format's own, or else whichever of
    /// comma, semicolon, tab and pipe gives a header with the declared columns.
    delimiter: Option<Located<Separator>>,
    /// `csv`, `tsv`: whether one of each file's first 20 rows names the columns. Without a header,
    /// fields go by position. Default: `true`.
    header: Option<Located<bool>>,
    /// `csv`, `tsv`: whether cells may be enclosed in double quotes, or another quote character to use.
    /// Default: quotes are allowed, but in `tsv` a quoted tab or line break fails the job.
    quote: Option<Located<Quote>>,
    /// `csv`, `tsv`: the character before a quote, delimiter or line break that is part of a cell: `'\'`
    /// for MySQL, Postgres and Spark. `\t` and `\n` are then read too, and `\N` is null. With
    /// `quote: true`, as for Spark, it acts only in quoted cells. Default: none.
    escape: Option<Located<Escape>>,
    /// `csv`, `tsv`: whether a row may leave out its last cells, which are then null. Default: `false`.
    ragged: Option<Located<bool>>,
    /// How many rows to skip below the header, such as a row of units. Default: 0.
    skip_after_header: Option<Located<usize>>,
    /// `csv`, `tsv`: what to do with a last row whose first filled cell is `Total`, `Sum` or the like.
    /// Default: it is a record, but fails the job if it would reach a `reduce` or `scan`.
    totals_row: Option<Located<TotalsRow>>,
}

/// `true`, `false`, or one character to quote with in place of `"`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("type" = ["boolean", "string"], "maxLength" = 1))]
struct Quote(pub Option<u8>);

impl TryFrom<String> for Quote {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.as_bytes() {
            b"true" | b"True" | b"TRUE" => Ok(Self(Some(b'"'))),
            b"false" | b"False" | b"FALSE" => Ok(Self(None)),
            [quote] if quote.is_ascii_punctuation() => Ok(Self(Some(*quote))),
            _ => Err(format!(
                "`{text}` is not a quote; write `true`, `false` or one punctuation mark, such as `\"'\"`"
            )),
        }
    }
}

/// One punctuation mark.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("minLength" = 1, "maxLength" = 1))]
struct Escape(u8);

impl TryFrom<String> for Escape {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.as_bytes() {
            [escape] if escape.is_ascii_punctuation() => Ok(Self(*escape)),
            _ => Err(format!(
                "`{text}` is not an escape; write one punctuation mark, such as `'\\'`"
            )),
        }
    }
}

fn bind(
    Merged(Merged(text, args), Merged(comment, nulls)): &CsvKeys,
    is_tsv: bool,
    request: &mut ReadRequest,
    binder: &mut Binder,
) -> Bound<Box<dyn InputFormat>> {
    let by_position = args.header.as_deref() == Some(&false);
    let declared =
        request.declare(if by_position { Locator::Neither } else { Locator::Column }, binder);
    request.schema.fields.iter_mut().for_each(|field| field.origin.is_cell = true);
    let kept = request.keeps_others.then(|| {
        let columns =
            declared.iter().map(|it| FileColumn::find(&request.columns, it.column_name()));
        let columns: Vec<_> = columns.collect();
        request.keep_columns(columns.iter().map(|column| Some(((*column)?, JsonPath::default()))));
        KeptCells::new(request.columns.clone(), columns)
    });
    let padding = match &args.delimiter {
        Some(delimiter) => Padding::with(&delimiter.0),
        None => Padding::with(&CsvOptions::USUAL_DELIMITERS.concat()),
    };
    let (text, options) =
        (text.bind(padding, request.limits, binder), csv_options(args, is_tsv, binder));
    let (comment, mut nulls) = (comment.bind(binder)?, nulls.spellings());
    let (text, options) = (text?, options?);
    // `\N` is null before escapes are read. Afterwards it is the text that was written `\\N`.
    nulls.retain(|null| options.escape.is_none_or(|escape| null.as_bytes() != [escape, b'N']));
    let mut reader = CsvReader::new(text, CsvOptions { comment, nulls, ..options }, declared);
    reader.kept = kept;
    Ok(Box::new(reader))
}

fn csv_options(args: &CsvInputArgs, is_tsv: bool, binder: &mut Binder) -> Bound<CsvOptions> {
    let Quote(quote) = args.quote.as_deref().copied().unwrap_or(Quote(Some(b'"')));
    let has_quote =
        |delimiter: &str| quote.is_some_and(|quote| delimiter.contains(char::from(quote)));

    let own = if is_tsv { "\t" } else { "," };
    let first = args.delimiter.as_ref().map_or(own, |delimiter| &delimiter.0);
    let place = args.delimiter.as_ref().map(|delimiter| delimiter.place);
    let place = place.or(args.quote.as_ref().map(|quote| quote.place)).unwrap_or_default();
    if first.contains(['\r', '\n']) {
        let help = "line breaks end rows; for one record on each line, set `format: text`";
        return Err(binder.error(place, "a delimiter cannot hold a line break", help));
    }
    if has_quote(first) {
        let help = "change `delimiter` or `quote`, or set `quote: false`";
        return Err(binder.error(place, "a delimiter cannot hold the quote", help));
    }

    // Doubling is how a quote escapes itself.
    let escape = args.escape.as_ref().filter(|escape| Some(escape.0) != quote);
    let has_escape =
        |delimiter: &str| escape.is_some_and(|it| delimiter.contains(char::from(it.0)));
    if let Some(escape) = escape.filter(|_| has_escape(first)) {
        let help = "change `delimiter` or `escape`";
        return Err(binder.error(escape.place, "a delimiter cannot hold the escape", help));
    }
    let has_header = args.header.as_deref() != Some(&false);
    if let Some(rows) = args.skip_after_header.as_ref().filter(|_| !has_header) {
        let help = "with `header: false`, use `skip-lines`";
        return Err(binder.error(rows.place, "`skip-after-header` needs a header", help));
    }

    let others = CsvOptions::USUAL_DELIMITERS.into_iter().filter(|_| args.delimiter.is_none());
    let others = others.filter(|&other| other != own && !has_quote(other) && !has_escape(other));
    Ok(CsvOptions {
        delimiters: [first].into_iter().chain(others).map(str::to_owned).collect(),
        has_header,
        quote,
        escape: escape.map(|escape| escape.0),
        escapes_only_quoted: args.quote.is_some() && quote.is_some(),
        is_ragged: args.ragged.as_deref() == Some(&true),
        skip_after_header: args.skip_after_header.as_deref().copied().unwrap_or(0),
        refuses_quoted_breaks: is_tsv && args.quote.is_none(),
        totals_row: args.totals_row.as_deref().copied(),
        is_plain: binder.tuning.plain,
        ..CsvOptions::default()
    })
}

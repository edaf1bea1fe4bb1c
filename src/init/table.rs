//! Delimited files: their delimiter and quoting, their titles, header and footer, and their columns.

use std::collections::{BTreeMap, HashSet};

use super::draft::{Draft, MOST_FIELDS};
use super::is_most;
use super::sample::Sample;
use super::types::{Guess, Point, is_value};
use super::yaml::scalar;
use crate::data::Type;
use crate::formats::text_readers::{HEADER_ROWS, Padding, SampleRow, sample_rows};
use crate::input::Format;

/// Of those that fit as well, the first wins: commas are the likeliest to be part of a value.
const DELIMITERS: [(&str, &str); 4] =
    [("\t", "tab"), (";", "semicolon"), ("|", "pipe"), (",", "comma")];

const NULL_SPELLINGS: [&str; 9] =
    ["\\N", "NULL", "NA", "N/A", "n/a", "#N/A", "null", "None", "NaN"];

/// The first two spellings mean null in any column. `NA` may be Namibia.
const CERTAIN_NULLS: usize = 2;

/// How the last rows of a report start.
const TOTAL_WORDS: [&str; 7] = ["total", "totals", "grand total", "sum", "summe", "gesamt", "合计"];

/// The sample, split one way.
struct Table<'s> {
    delimiter: (&'static str, &'static str),
    has_quotes: bool,
    /// Without the blank ones.
    rows: Vec<SampleRow<'s>>,
    /// The number of cells that most rows have.
    width: usize,
}

/// `named` is the format that the file's name stands for. Without one, only a clear table is one.
pub(super) fn draft(sample: &Sample, named: Option<Format>) -> Option<Draft> {
    let mut table = best_table(sample, named)?;
    let is_tsv = table.delimiter.0 == "\t";
    let mut draft = Draft::new(if is_tsv { Format::Tsv } else { Format::Csv });
    draft.set("delimiter", table.delimiter.1);
    let mut cells = table.rows.iter().flat_map(|row| &row.cells);
    if !table.has_quotes {
        draft.note("Its quotes do not pair up, so they are read as text.");
        draft.set("quote", false);
    } else if is_tsv && cells.any(|cell| cell.contains(['\t', '\r', '\n'])) {
        draft.set("quote", true);
    }

    let (first, has_header) = table.first_row();
    let body: Vec<_> = table.rows.drain(first..).collect();
    let (top, mut body) = (&body[0], &body[usize::from(has_header)..]);
    if sample.is_whole_file {
        body = without_footer(body, &table, sample, &mut draft);
    }
    let names = has_header.then(|| column_names(top, body));
    let is_by_name =
        names.as_ref().is_some_and(|names| are_distinct(names, top)) && top.number <= HEADER_ROWS;
    if !is_by_name {
        by_position(top, has_header, &mut draft);
    }
    let fits = |row: &&SampleRow<'_>| row.fits(table.width, is_by_name);
    let good: Vec<_> = body.iter().filter(fits).collect();

    let names = names.unwrap_or_else(|| vec![""; table.width]);
    let names = &names[..names.len().min(MOST_FIELDS)];
    for (name, guess) in
        names.iter().zip(guess_columns(names, &good, table.delimiter.0, &mut draft))
    {
        match is_by_name {
            true => draft.add_column(name, guess),
            false => draft.add_field(name, None, guess),
        }
    }
    Some(draft)
}

fn best_table(sample: &Sample, named: Option<Format>) -> Option<Table<'_>> {
    let present = DELIMITERS.into_iter().filter(|(delimiter, _)| sample.text.contains(delimiter));
    let quotings: &[bool] = if sample.text.contains('"') { &[true, false] } else { &[true] };
    let tables = present.flat_map(|delimiter| {
        quotings
            .iter()
            .filter_map(move |&has_quotes| Table::split(sample, delimiter, has_quotes, 2))
    });
    let best = tables.reduce(|best, next| if next.fit() > best.fit() { next } else { best });
    let Some(named) = named else { return best.filter(Table::is_clear) };
    let own = DELIMITERS[if named == Format::Tsv { 0 } else { 3 }];
    let one_column =
        || quotings.iter().find_map(|&has_quotes| Table::split(sample, own, has_quotes, 1));
    best.filter(|table| table.fit() >= 0.25).or_else(one_column)
}

impl<'s> Table<'s> {
    /// `None` if a quote is not closed, or no row has `least` cells.
    fn split(
        sample: &'s Sample,
        delimiter: (&'static str, &'static str),
        has_quotes: bool,
        least: usize,
    ) -> Option<Self> {
        let quote = has_quotes.then_some(b'"');
        let rows = sample_rows(&sample.text, delimiter.0, quote, sample.is_whole_file)?;
        let mut widths = BTreeMap::new();
        for row in rows.iter().filter(|row| row.cells.len() >= least && !row.is_flawed) {
            *widths.entry(row.cells.len()).or_insert(0) += 1;
        }
        let (width, _) = widths.into_iter().max_by_key(|&(_, rows)| rows)?;
        Some(Self { delimiter, has_quotes, rows, width })
    }

    fn is_regular(&self, row: &SampleRow<'_>) -> bool {
        row.cells.len() == self.width && !row.is_flawed
    }

    fn regular_rows(&self) -> usize {
        self.rows.iter().filter(|row| self.is_regular(row)).count()
    }

    fn fit(&self) -> f64 {
        self.regular_rows() as f64 / self.rows.len() as f64
    }

    /// Whether it is a table whatever the file is called. Sentences have spaces after their marks,
    /// and a log may have a comma in its times.
    fn is_clear(&self) -> bool {
        let is_sentence = |row: &&SampleRow<'_>| match &row.cells[..] {
            [_, last] if last.split(' ').count() > 2 => true,
            cells => cells[1..].iter().any(|cell| cell.starts_with(' ')),
        };
        let regular = self.regular_rows();
        let sentences = self.rows.iter().filter(|row| self.is_regular(row)).filter(is_sentence);
        let is_prose = ",;".contains(self.delimiter.0) && is_most(sentences.count(), regular);
        regular >= 2 && is_most(regular, self.rows.len()) && !is_prose
    }

    /// The first row below any titles, and whether it is a header.
    fn first_row(&self) -> (usize, bool) {
        let regular = (0..self.rows.len()).filter(|&row| self.is_regular(&self.rows[row]));
        let top: Vec<_> = regular.take(HEADER_ROWS).collect();
        let fullest = top.iter().map(|&row| filled(&self.rows[row])).max().unwrap_or_default();
        let is_text = |row: usize| !self.rows[row].cells.iter().any(|cell| is_value(cell));
        // A title has one cell, or has gaps and stands above a full row of words.
        let is_title = |at: usize| match (filled(&self.rows[top[at]]), &top[at + 1..]) {
            (cells, _) if cells == fullest => false,
            (0 | 1, _) if fullest > 2 => true,
            (_, &[next, after, ..]) if filled(&self.rows[next]) == fullest => {
                is_text(next) && !is_text(after)
            }
            _ => self.rows[top[at]].cells[1..].iter().all(|cell| cell.is_empty()),
        };
        let first = (0..top.len()).find(|&at| !is_title(at)).unwrap_or_default();
        match self.is_header(top[first], &top[first + 1..]) {
            true => (top[first], true),
            false => (top[0], false),
        }
    }

    /// Whether a row has words above a column of values, or nothing but words that do not recur.
    fn is_header(&self, row: usize, below: &[usize]) -> bool {
        let cells = &self.rows[row].cells;
        let column = |column: usize| {
            below
                .iter()
                .map(move |&row| &self.rows[row].cells[column])
                .filter(|cell| !cell.is_empty())
        };
        let columns =
            || cells.iter().enumerate().take(MOST_FIELDS).filter(|(_, cell)| !cell.is_empty());
        let heads_values = columns().any(|(at, cell)| {
            let is_word = !is_value(cell) && !NULL_SPELLINGS.contains(&cell.as_ref());
            is_word && column(at).next().is_some() && column(at).all(|below| is_value(below))
        });
        heads_values
            || columns().all(|(at, cell)| !is_value(cell) && column(at).all(|below| below != cell))
    }
}

fn filled(row: &SampleRow<'_>) -> usize {
    row.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
}

/// Skips the totals and the remarks at the end of a report.
fn without_footer<'r, 's>(
    body: &'r [SampleRow<'s>],
    table: &Table<'_>,
    sample: &Sample,
    draft: &mut Draft,
) -> &'r [SampleRow<'s>] {
    const LONGEST_FOOTER: usize = 5;
    let is_footer = |row: &&SampleRow<'_>| {
        let label = row.cells.iter().map(|cell| cell.trim()).find(|cell| !cell.is_empty());
        let label = label.unwrap_or_default().trim_end_matches(':').to_lowercase();
        table.width > 1 && (row.cells.len() == 1 || TOTAL_WORDS.contains(&label.as_str()))
    };
    let rows = body.iter().skip(1).rev().take(LONGEST_FOOTER).take_while(is_footer).count();
    let (body, footer) = body.split_at(body.len() - rows);
    if let Some(first) = footer.first() {
        draft.note(&format!("From line {} on, it looks like a footer.", first.line));
        let lines = sample.line_count(Padding::with(table.delimiter.0));
        draft.set("skip-footer", lines + 1 - first.line);
    }
    body
}

/// The header's cells, less the unnamed and empty columns at its end.
fn column_names<'r>(header: &'r SampleRow<'_>, body: &[SampleRow<'_>]) -> Vec<&'r str> {
    let is_used = |column: usize| {
        let mut cells = [header].into_iter().chain(body).filter_map(|row| row.cells.get(column));
        cells.any(|cell| !cell.is_empty())
    };
    let last = (0..header.cells.len()).rfind(|&column| is_used(column)).unwrap_or_default();
    header.cells[..=last].iter().map(AsRef::as_ref).collect()
}

/// The cells of `header` that `names` leaves out are empty, so an empty name would match them too.
fn are_distinct(names: &[&str], header: &SampleRow<'_>) -> bool {
    let mut seen: HashSet<&str> = header.cells[names.len()..].iter().map(AsRef::as_ref).collect();
    names.iter().all(|name| seen.insert(name))
}

fn by_position(top: &SampleRow<'_>, has_header: bool, draft: &mut Draft) {
    draft.note(match has_header {
        true => {
            "The header cannot tell the columns apart, so it is skipped and fields go by position."
        }
        false => "The first row looks like data, so fields go by position. Give them better names.",
    });
    draft.set("header", false);
    let skipped = if has_header { top.last_line } else { top.line - 1 };
    if skipped > 0 {
        draft.set("skip-lines", skipped);
    }
}

/// The type of each column. Sets `nulls` where that is what keeps a column from having a type.
fn guess_columns(
    names: &[&str],
    rows: &[&SampleRow<'_>],
    delimiter: &str,
    draft: &mut Draft,
) -> Vec<Guess> {
    let cells = |column: usize| rows.iter().map(move |row| row.cells[column].as_ref());
    let filled = |column| cells(column).filter(|cell| !NULL_SPELLINGS.contains(cell));
    // Semicolons are what spreadsheets write where the comma is the decimal separator.
    let unshown = if delimiter == ";" { Point::Unclear } else { Point::Assumed };
    let point = Point::shown_by((0..names.len()).map(filled)).unwrap_or(unshown);
    let guess_without = |nulls: &[&str]| -> Vec<Guess> {
        let guess = |(column, name): (usize, &&str)| {
            Guess::from_cells(name, cells(column).filter(|cell| !nulls.contains(cell)), point)
        };
        names.iter().enumerate().map(guess).collect()
    };
    let guesses = guess_without(&NULL_SPELLINGS);
    let occurs = |spelling: &str, in_text: bool| {
        let mut columns =
            (0..names.len()).filter(|&at| (guesses[at].ty == Type::String) == in_text);
        columns.any(|column| cells(column).any(|cell| cell == spelling))
    };
    let is_null = |(rank, spelling): &(usize, &str)| {
        occurs(spelling, false) && (*rank < CERTAIN_NULLS || !occurs(spelling, true))
    };
    let nulls: Vec<_> =
        NULL_SPELLINGS.into_iter().enumerate().filter(is_null).map(|(_, null)| null).collect();
    if !nulls.is_empty() {
        let spelled: Vec<_> = nulls.iter().map(|null| scalar(null)).collect();
        draft.set("nulls", format_args!("[{}]", spelled.join(", ")));
    }
    guess_without(&nulls)
}

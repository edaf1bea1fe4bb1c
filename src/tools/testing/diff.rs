//! How a trial's records or text differ from those that a test expects.

use crate::data::scalar::TextParser;
use crate::data::scalar::to_text;
use crate::data::{Field, OwnedValue, Type, Zone};
use crate::engine::Trial;
use crate::plan::literal;
use crate::plan::spec::{RecordArgs, YamlTree};
use crate::tools::counted;

const MAX_SHOWN: usize = 20;

/// A position at which two lists differ, with what each holds there.
type Mismatch<'l, E, F> = (usize, Option<&'l E>, Option<&'l F>);

/// Skips the items that the lists share at both ends, so that one lost item is one difference.
fn align<'l, E, F>(
    expected: &'l [E],
    found: &'l [F],
    same: impl Fn(&E, &F) -> bool,
) -> Vec<Mismatch<'l, E, F>> {
    let head = expected.iter().zip(found).take_while(|(e, f)| same(e, f)).count();
    let (expected, found) = (&expected[head..], &found[head..]);
    let tail =
        expected.iter().rev().zip(found.iter().rev()).take_while(|(e, f)| same(e, f)).count();
    let (expected, found) = (&expected[..expected.len() - tail], &found[..found.len() - tail]);
    let pairs = (0..expected.len().max(found.len()))
        .map(|at| (head + at + 1, expected.get(at), found.get(at)));
    pairs.filter(|(_, e, f)| !e.zip(*f).is_some_and(|(e, f)| same(e, f))).collect()
}

fn shortened(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > MAX_SHOWN {
        let more = lines.len() - MAX_SHOWN;
        lines.truncate(MAX_SHOWN);
        lines.push(format!("and {more} more"));
    }
    lines
}

pub(super) fn bytes(expected: &[u8], found: &[u8]) -> Vec<String> {
    match (str::from_utf8(expected), str::from_utf8(found)) {
        _ if expected == found => Vec::new(),
        (Ok(expected), Ok(found)) => text(expected, found),
        _ => {
            let same = expected.iter().zip(found).take_while(|(e, f)| e == f).count();
            let (expected, found) = (counted(expected.len(), "byte"), found.len());
            vec![format!(
                "expected {expected}, found {found}, which differ from byte {} on",
                same + 1
            )]
        }
    }
}

fn text(expected: &str, found: &str) -> Vec<String> {
    let [expected, found] =
        [expected, found].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let show = |line: Option<&&str>| line.map_or("nothing".to_owned(), |line| format!("{line:?}"));
    let describe =
        |(number, e, f)| format!("line {number}: expected {}, found {}", show(e), show(f));
    shortened(align(&expected, &found, |e, f| e == f).into_iter().map(describe).collect())
}

pub(super) fn records(
    tree: &YamlTree,
    expected: &[RecordArgs],
    trial: &Trial,
    zone: &Zone,
) -> Vec<String> {
    let comparer = Comparer { tree, fields: &trial.schema.fields, zone };
    let mut lines = Vec::new();
    if expected.len() != trial.records.len() {
        lines.push(format!(
            "expected {}, found {}",
            counted(expected.len(), "record"),
            trial.records.len()
        ));
    }
    for (number, expected, found) in
        align(expected, &trial.records, |e, f| comparer.fields(e, f).is_empty())
    {
        match (expected, found) {
            (Some(expected), Some(found)) => {
                lines.extend(
                    comparer
                        .fields(expected, found)
                        .iter()
                        .map(|how| format!("record {number}, {how}")),
                );
            }
            (Some(expected), None) => lines
                .push(format!("record {number} is missing: {}", comparer.show_expected(expected))),
            (None, Some(found)) => lines
                .push(format!("record {number} is not expected: {}", comparer.show_found(found))),
            (None, None) => {}
        }
    }
    shortened(lines)
}

struct Comparer<'j> {
    tree: &'j YamlTree,
    fields: &'j [Field],
    zone: &'j Zone,
}

impl Comparer<'_> {
    /// Describes each field that differs.
    fn fields(&self, expected: &RecordArgs, found: &[OwnedValue]) -> Vec<String> {
        let differs = |(Field { name, ty, .. }, found): (&Field, &OwnedValue)| {
            let written = expected.iter().find(|(written, _)| written.value == *name);
            let expected = match written.map(|(_, value)| {
                literal::read(
                    self.tree,
                    value.place,
                    &TextParser::new(ty.clone(), self.zone),
                    self.zone,
                )
            }) {
                Some(Ok(value)) if literal::same(&value, found, ty, self.zone) => return None,
                Some(Ok(value)) => format!("expected {}", self.show(&value, ty)),
                Some(Err(why)) => format!("expected another type ({why})"),
                None => "expected no such field (`expect` lists them all)".to_owned(),
            };
            Some(format!("field `{name}`: {expected}, found {}", self.show(found, ty)))
        };
        let unknown = expected
            .iter()
            .filter(|(name, _)| self.fields.iter().all(|field| field.name != name.value));
        let unknown = unknown.map(|(name, _)| {
            format!("field `{}`: expected, but the job gives no such field", name.value)
        });
        self.fields.iter().zip(found).filter_map(differs).chain(unknown).collect()
    }

    fn show(&self, value: &OwnedValue, ty: &Type) -> String {
        match value {
            OwnedValue::Null => "null".to_owned(),
            OwnedValue::Text(text) if *ty == Type::String => format!("{text:?}"),
            _ => to_text(value.as_value(), ty, self.zone),
        }
    }

    fn show_found(&self, record: &[OwnedValue]) -> String {
        let entries = self.fields.iter().zip(record);
        braced(
            entries
                .map(|(field, value)| format!("{}: {}", field.name, self.show(value, &field.ty))),
        )
    }

    fn show_expected(&self, record: &RecordArgs) -> String {
        braced(record.iter().map(|(name, value)| {
            format!("{}: {}", name.value, self.tree.text(value.place).unwrap_or("…"))
        }))
    }
}

fn braced(entries: impl Iterator<Item = String>) -> String {
    format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
}

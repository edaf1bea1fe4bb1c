//! JSON and JSON lines: where the records are, and the paths and types of their values.

use bumpalo::Bump;
use serde_json::Value;

use super::draft::{Draft, Locator};
use super::is_most;
use super::sample::Sample;
use super::types::Guess;
use super::yaml::scalar;
use crate::data::Type;
use crate::data::json::{self, Path, Segment, Selector};
use crate::formats::text_readers::{Root, sample_records};
use crate::input::Format;

/// How deep objects are taken apart into fields, and how deep a root is looked for.
const MOST_LEVELS: usize = 3;

/// An object with more keys than this is a map whose keys are data.
const MOST_INNER_KEYS: usize = 40;

const MOST_KEYS: usize = 300;

const BATCH_ROWS: usize = 1024;

pub(super) fn draft(sample: &Sample, named: Option<Format>) -> Option<Draft> {
    let is_container = |line: &&str| line.trim_ascii_start().starts_with(['{', '[']);
    let lines = sample.lines().count();
    let valid: Vec<_> = sample.lines().filter_map(|line| json::validate(line).ok()).collect();
    let is_lines = match named {
        Some(Format::Jsonl) => is_most(valid.len(), lines),
        _ => lines > 1 && is_most(valid.iter().copied().filter(is_container).count(), lines),
    };
    // An array with an item on each line has commas or brackets that a line of JSON has not.
    let whole = sample_records(&sample.text, None, sample.is_whole_file);
    if is_lines && (valid.len() == lines || whole.is_none()) {
        return Some(of_lines(&valid));
    }
    let document = whole.filter(|_| named.is_some() || is_container(&sample.text.as_str()));
    let draft = document.and_then(|records| of_document(sample, records));
    draft.or_else(|| named.filter(|_| !valid.is_empty()).map(|_| of_lines(&valid)))
}

fn of_lines(valid: &[&str]) -> Draft {
    let mut draft = Draft::new(Format::Jsonl);
    declare_fields(valid, &mut draft);
    draft
}

fn of_document<'s>(sample: &'s Sample, mut records: Vec<&'s str>) -> Option<Draft> {
    let mut draft = Draft::new(Format::Json);
    let is_one_object = records.len() <= 1 && sample.text.trim_ascii_start().starts_with('{');
    if let Some(root) = is_one_object.then(|| find_root(sample)).flatten() {
        records = sample_records(&sample.text, Some(&root), sample.is_whole_file)?;
        draft.note("The longest array of objects. Without `root`, the whole file is one record.");
        draft.set("root", scalar(&root.path));
    }
    let valid: Vec<_> = records.iter().filter_map(|record| json::validate(record).ok()).collect();
    declare_fields(&valid, &mut draft);
    Some(draft)
}

fn find_root(sample: &Sample) -> Option<Root> {
    fn longest<'v>(value: &'v Value, keys: Vec<&'v str>) -> Option<(usize, Vec<&'v str>)> {
        match value {
            Value::Array(items) if items.first()?.is_object() => Some((items.len(), keys)),
            Value::Object(members) if keys.len() < MOST_LEVELS => {
                let below =
                    |(key, value): (&'v String, _)| longest(value, [&keys[..], &[key]].concat());
                members.iter().filter_map(below).max_by_key(|(length, _)| *length)
            }
            _ => None,
        }
    }
    let document = serde_json::from_str(&closed(&sample.text)).ok()?;
    let (_, keys) = longest(&document, Vec::new())?;
    Some(Root { path: spell(&keys), segments: path_of(&keys).0 })
}

/// The start of a JSON value up to its last closing bracket, then the brackets that are still due.
fn closed(start: &str) -> String {
    let (mut due, mut end, mut due_at_end) = (Vec::new(), 0, 0);
    let (mut in_string, mut is_escaped) = (false, false);
    for (at, byte) in start.bytes().enumerate() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b'[' => due.push(']'),
            b'{' => due.push('}'),
            b']' | b'}' => {
                due.pop();
                (end, due_at_end) = (at + 1, due.len());
            }
            _ => {}
        }
    }
    start[..end].chars().chain(due[..due_at_end].iter().rev().copied()).collect()
}

/// The keys that the values at one path have, in the order in which they were met.
#[derive(Default)]
struct Shape {
    members: Vec<(String, Shape)>,
    /// Whether a value there is no object, or the keys are too many to list.
    is_opaque: bool,
}

impl Shape {
    fn learn(&mut self, value: &Value, depth: usize) {
        let Value::Object(members) = value else { return self.is_opaque |= !value.is_null() };
        let most = if depth == 0 { MOST_KEYS } else { MOST_INNER_KEYS };
        for (key, value) in members.iter().filter(|_| depth < MOST_LEVELS) {
            let known = self.members.iter().position(|(known, _)| known == key);
            let at = known.unwrap_or(self.members.len());
            if known.is_none() && at < most {
                self.members.push((key.clone(), Self::default()));
            }
            match self.members.get_mut(at) {
                Some((_, member)) => member.learn(value, depth + 1),
                None => self.is_opaque |= depth > 0,
            }
        }
    }

    /// The keys that lead to each value that becomes a field.
    fn leaves<'s>(&'s self, keys: Vec<&'s str>) -> Vec<Vec<&'s str>> {
        if self.is_opaque || self.members.is_empty() {
            return vec![keys];
        }
        let below = |(key, shape): &'s (String, Self)| shape.leaves([&keys[..], &[key]].concat());
        self.members.iter().flat_map(below).collect()
    }
}

/// `serde_json` finds the keys. The values come from the job's own selector, as they are spelled.
fn declare_fields(records: &[&str], draft: &mut Draft) {
    let mut shape = Shape::default();
    for record in records.iter().filter_map(|record| serde_json::from_str(record).ok()) {
        shape.learn(&record, 0);
    }
    let mut leaves = shape.leaves(Vec::new());
    leaves.truncate(MOST_KEYS);
    let mut selector = Selector::default();
    let slots: Vec<_> = leaves.iter().map(|keys| selector.add(&path_of(keys))).collect();
    let mut columns = vec![Vec::new(); slots.len()];
    for batch in records.chunks(BATCH_ROWS) {
        for row in selector.select(batch, |_, _| {}).rows() {
            for (values, &slot) in columns.iter_mut().zip(&slots) {
                values.extend(row.get(slot).and_then(|found| found.json()));
            }
        }
    }
    for (keys, values) in leaves.into_iter().zip(columns) {
        let name = if keys.is_empty() { "value".to_owned() } else { keys.join("_") };
        let implied_by = keys.first().copied().filter(|_| keys.len() == 1);
        let locator = Locator { key: "path", value: &spell(&keys), implied_by };
        draft.add_field(&name, Some(locator), guess(&values));
    }
}

fn guess(values: &[&str]) -> Guess {
    let all =
        |firsts: &str| values.iter().all(|value| firsts.contains(char::from(value.as_bytes()[0])));
    let arena = Bump::new();
    let texts = values.iter().map(|value| json::scalar_text(value, &arena).ok().flatten());
    match texts.collect::<Option<Vec<_>>>() {
        None => Guess::of(Type::Json),
        Some(texts) if all("tf") || all("-0123456789") => Guess::from_texts("", texts.into_iter()),
        Some(texts) => Guess::from_strings(&texts),
    }
}

fn path_of(keys: &[&str]) -> Path {
    Path(keys.iter().map(|&key| Segment::Key(key.to_owned())).collect())
}

/// A path as a job file spells it.
fn spell(keys: &[&str]) -> String {
    let mut path = String::new();
    for &key in keys {
        if key.is_empty()
            || key.contains(|next: char| !next.is_alphanumeric() && !"_-".contains(next))
        {
            path += &format!("[{}]", Value::from(key));
        } else {
            path += if path.is_empty() { "" } else { "." };
            path += key;
        }
    }
    if keys.is_empty() { "$".to_owned() } else { path }
}

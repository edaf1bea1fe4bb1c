//! The arguments of a job's lines as they are written, with definitions expanded.
//!
//! They come from the YAML tree, so `explain` shows a new key with no code of its own.

use crate::bind::Place;
use crate::plan::spec::{Content, YamlTree};
use crate::plan::{LineRole, OutlineLine};

/// The keys of an input or output that are lines of their own, or that its heading shows.
const SHOWN_ELSEWHERE: [&str; 11] =
    ["map", "key", "reduce", "scan", "having", "then", "use", "paths", "path", "format", "where"];

/// What the line's heading and fields leave out, each as `NAME = VALUE`.
pub(super) fn of_line(tree: &YamlTree, line: &OutlineLine) -> Vec<String> {
    let is_written = line.place != YamlTree::ROOT && line.name != "inputs";
    match line.role {
        _ if !is_written => Vec::new(),
        LineRole::Key | LineRole::Having => Vec::new(),
        LineRole::Fold => of_map(tree, line.place, "", |_, _| true),
        LineRole::Input => of_input(tree, line),
        LineRole::Output => of_map(tree, line.place, "", |key, _| {
            key != "fields" && !SHOWN_ELSEWHERE.contains(&key)
        }),
        LineRole::Step => {
            let Some(args) = tree.get(line.place, line.name) else { return Vec::new() };
            let texts = tree.one_or_more(args).into_iter().map(|item| tree.text(item));
            match (tree.content(args), texts.collect::<Option<Vec<_>>>()) {
                (Content::Map(_), _) => of_map(tree, args, "", |_, _| true),
                (_, Some(texts)) if texts.join(", ") == line.detail => Vec::new(),
                (Content::Empty, _) => Vec::new(),
                _ => vec![format!("{} = {}", line.name, flow(tree, args))],
            }
        }
    }
}

fn of_input(tree: &YamlTree, line: &OutlineLine) -> Vec<String> {
    let is_option =
        |key: &str, _| !["fields", "rows"].contains(&key) && !SHOWN_ELSEWHERE.contains(&key);
    let mut arguments = of_map(tree, line.place, "", is_option);
    let says_more = |name: &str, declaration| {
        let ty = line.schema.position(name).map(|at| line.schema.fields[at].ty.to_string());
        tree.text(declaration) != ty.as_deref()
    };
    if let Some(fields) = tree.get(line.place, "fields") {
        arguments.extend(of_map(tree, fields, "fields.", says_more));
    }
    let rows = tree.get(line.place, "rows").map_or(&[][..], |rows| tree.items(rows));
    arguments.extend(rows.iter().map(|&row| format!("row = {}", flow(tree, row))));
    arguments
}

/// The entries of a map for whose key and value `is_wanted` holds.
pub(super) fn of_map(
    tree: &YamlTree,
    map: Place,
    prefix: &str,
    is_wanted: impl Fn(&str, Place) -> bool,
) -> Vec<String> {
    let entries = tree.entries(map).iter();
    let wanted =
        entries.filter(|&&(key, value)| tree.text(key).is_some_and(|it| is_wanted(it, value)));
    wanted
        .map(|&(key, value)| format!("{prefix}{} = {}", flow(tree, key), flow(tree, value)))
        .collect()
}

/// A node on one line, in YAML's flow style.
pub(super) fn flow(tree: &YamlTree, place: Place) -> String {
    match tree.content(place) {
        Content::Scalar { text, plain } => scalar(text, *plain, &[]),
        _ => nested(tree, place),
    }
}

fn nested(tree: &YamlTree, place: Place) -> String {
    let joined = |items: Vec<String>| items.join(", ");
    match tree.content(place) {
        Content::Scalar { text, plain } => scalar(text, *plain, &[",", ": ", "[", "]", "{", "}"]),
        Content::List(items) => {
            format!("[{}]", joined(items.iter().map(|&item| nested(tree, item)).collect()))
        }
        Content::Map(entries) => {
            let entry =
                |&(key, value): &_| format!("{}: {}", nested(tree, key), nested(tree, value));
            format!("{{{}}}", joined(entries.iter().map(entry).collect()))
        }
        Content::Empty | Content::Invalid => String::new(),
    }
}

/// Quotes a text that has one of `marks`, that would hide a character, or that would look like another value.
fn scalar(text: &str, is_plain: bool, marks: &[&str]) -> String {
    let needs_quotes = text.is_empty()
        || text.trim() != text
        || text.contains(char::is_control)
        || text.starts_with(['"', '[', '{'])
        || marks.iter().any(|mark| text.contains(mark))
        || !is_plain && (text == "~" || text.eq_ignore_ascii_case("null"));
    if needs_quotes { serde_json::Value::from(text).to_string() } else { text.to_owned() }
}

//! Which fields a node of the job file can name.

use crate::bind::Place;
use crate::data::{Field, Type};
use crate::operators::steps::{BUILT_IN_COUNTERS, INCIDENTAL_COUNTERS};
use crate::plan::spec::{Content, YamlTree};
use crate::plan::{Branch, LineRole, Outline, OutlineLine};

#[derive(Debug, Default)]
pub(super) struct NodeScope {
    /// The fields that reach the node's step or section.
    pub before: Vec<Field>,
    /// The fields that leave it.
    pub after: Vec<Field>,
}

/// One move from a list or map to its child.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Move<'t> {
    Key(&'t str),
    Item(usize),
}

/// The moves from the root to a node. A key has the path of its map.
pub(super) fn path(tree: &YamlTree, place: Place) -> Vec<Move<'_>> {
    let to = |place: Place| match tree.content(tree.node(place).parent) {
        Content::List(items) => items.iter().position(|item| *item == place).map(Move::Item),
        _ => tree.key_name(place).map(Move::Key),
    };
    let mut path: Vec<_> = tree.ancestors(place).filter_map(to).collect();
    path.reverse();
    path
}

pub(super) fn scope(tree: &YamlTree, outline: &Outline, place: Place) -> NodeScope {
    use Move::{Item, Key};
    let lines = outline.lines(&Branch::Trunk);
    let table = |name: &str| outline.lines(&Branch::Table(name.to_owned()));
    let output = |name: &str| outline.lines(&Branch::Output(name.to_owned()));
    let sibling =
        |levels: usize, key: &str| tree.text(tree.get(tree.ancestors(place).nth(levels)?, key)?);
    match path(tree, place)[..] {
        [.., Key("join"), Key("match" | "as-of" | "between"), Key(_)] => {
            only(table(sibling(2, "table").unwrap_or_default()).last())
        }
        [.., Key("join"), Key("between"), Key(_), Item(_)] => {
            only(table(sibling(3, "table").unwrap_or_default()).last())
        }
        [Key("input"), Key("where")] => only(lines.first()),
        [Key("input"), ..] => NodeScope { before: Vec::new(), after: fields(lines.first()) },
        [Key("inputs"), Key(name), ref rest @ ..] => {
            in_source(outline.lines(&Branch::Input(name.to_owned())), rest)
        }
        [Key("tables"), Key(name), ref rest @ ..] => in_source(table(name), rest),
        [Key("output"), ..] => only(lines.iter().rfind(|line| line.role != LineRole::Output)),
        [Key("outputs"), Key(name), ref rest @ ..] => {
            // The trunk's last line stands in for the source of the output's own stages.
            let source = lines.last().map(|last| OutlineLine {
                stage: 1,
                role: LineRole::Input,
                ..last.clone()
            });
            let lines: Vec<_> = source.into_iter().chain(output(name).iter().cloned()).collect();
            in_stages(&lines, rest).unwrap_or_else(|| only(lines.iter().rev().nth(1)))
        }
        [Key("checks"), ..] | [Key("tests"), _, Key("counters")] => counters(tree, outline),
        [Key("tests"), _, Key("records"), _] => {
            only(lines.get(start_of(lines, 1, LineRole::Key).wrapping_sub(1)))
        }
        [Key("tests"), _, Key("expect"), _] => only(match sibling(3, "until") {
            Some(until) => lines
                .get(until.parse().unwrap_or(start_of(lines, 1, LineRole::Key).wrapping_sub(1))),
            None => match sibling(3, "output") {
                Some(name) => output(name).last(),
                None => outline.all_lines().last(),
            },
        }),
        ref rest => in_stages(lines, rest).unwrap_or_default(),
    }
}

/// `path` starts at an entry of `inputs` or `tables`, whose lines these are.
fn in_source(lines: &[OutlineLine], path: &[Move<'_>]) -> NodeScope {
    in_stages(lines, path).unwrap_or_else(|| match path {
        [Move::Key("rows" | "where"), ..] => only(lines.first()),
        _ => NodeScope { before: Vec::new(), after: fields(lines.first()) },
    })
}

/// `None` if `path` does not lead into a stage.
fn in_stages(lines: &[OutlineLine], path: &[Move<'_>]) -> Option<NodeScope> {
    use Move::{Item, Key};
    let (stage, path) = match path {
        [Key("then"), Item(further), rest @ ..] => (further + 2, rest),
        _ => (1, path),
    };
    let (role, skipped) = match path {
        [Key("map"), Item(step), ..] => (LineRole::Step, *step),
        [Key("key"), ..] => (LineRole::Key, 0),
        [Key("reduce" | "scan"), ..] => (LineRole::Fold, 0),
        [Key("having"), ..] => (LineRole::Having, 0),
        _ => return None,
    };
    let mut scope = around(lines, start_of(lines, stage, role) + skipped);
    if let [.., Key("join"), Key("if")] = path {
        // The condition also sees the fields that the join adds.
        let added = scope.after.iter().skip(scope.before.len());
        scope.before.extend(added.cloned().collect::<Vec<_>>());
    }
    if let [Key("reduce" | "scan"), Key(_)] = path {
        // An entry that is an expression also sees other entries.
        let entries = scope.after.iter().filter(|field| !scope.before.contains(field));
        scope.before.extend(entries.cloned().collect::<Vec<_>>());
    }
    Some(scope)
}

/// The index of a stage's lines with this role, or where they would be if they were valid.
fn start_of(lines: &[OutlineLine], stage: usize, role: LineRole) -> usize {
    lines.iter().take_while(|line| (line.stage, line.role) < (stage, role)).count()
}

pub(crate) fn fields(line: Option<&OutlineLine>) -> Vec<Field> {
    line.iter().flat_map(|line| line.schema.visible()).map(|(_, field)| field.clone()).collect()
}

fn only(line: Option<&OutlineLine>) -> NodeScope {
    NodeScope { before: fields(line), after: Vec::new() }
}

fn around(lines: &[OutlineLine], index: usize) -> NodeScope {
    NodeScope {
        before: fields(lines[..index.min(lines.len())].last()),
        after: fields(lines.get(index)),
    }
}

fn counters(tree: &YamlTree, outline: &Outline) -> NodeScope {
    let own = outline
        .all_lines()
        .filter_map(|line| tree.text(tree.get(tree.get(line.place, "counter")?, "name")?));
    let names =
        BUILT_IN_COUNTERS.into_iter().filter(|name| !INCIDENTAL_COUNTERS.contains(name)).chain(own);
    NodeScope { before: names.map(|name| Field::new(name, Type::Int)).collect(), after: Vec::new() }
}

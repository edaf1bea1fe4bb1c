//! A job's plan, line by line.

use super::arguments;
use crate::data::Schema;
use crate::plan::spec::{Spec, YamlTree};
use crate::plan::{CachePlan, LineRole, Outline, OutlineBranch, OutlineLine};

/// The keys of a job that belong to none of its lines, and can change its result.
const SETTINGS: [&str; 3] = ["timezone", "bad-records", "checks"];

pub(crate) fn explain(
    Spec { tree, .. }: &Spec,
    outline: &Outline,
    cache: Option<&CachePlan>,
) -> String {
    let mut settings =
        arguments::of_map(tree, YamlTree::ROOT, "  ", |key, _| SETTINGS.contains(&key));
    settings.extend(cache.map(|CachePlan { folder, pass }| match pass {
        Ok(_) => {
            format!("  runs: reads only the files that are not in the cache {}", folder.display())
        }
        Err(why) => format!("  runs: does not use its cache: {why}"),
    }));
    let mut text = String::from(if settings.is_empty() { "" } else { "job\n" });
    text.extend(settings.into_iter().map(|setting| setting + "\n"));
    text += &explain_params(tree, outline);
    for OutlineBranch { branch, lines } in &outline.branches {
        for stage in lines.chunk_by(|a, b| a.stage == b.stage) {
            text += &match (branch.title(), stage[0].stage) {
                (None, number) => format!("stage {number}\n"),
                (Some(title), 1) => format!("{title}\n"),
                (Some(title), number) => format!("{title}, stage {number}\n"),
            };
            stage.iter().for_each(|line| text += &explain_line(tree, line));
        }
    }
    text
}

/// A line's name and arguments, on one line of text.
pub(super) fn heading(line: &OutlineLine) -> String {
    match line.detail.trim() {
        "" => line.name.to_owned(),
        detail => format!("{}: {}", line.name, detail.replace('\n', " ")),
    }
}

fn explain_params(tree: &YamlTree, outline: &Outline) -> String {
    let params = tree.get(YamlTree::ROOT, "params").map_or(&[][..], |params| tree.entries(params));
    let mut text = String::from(if params.is_empty() { "" } else { "params\n" });
    for &(name, args) in params {
        let name = tree.text(name).unwrap_or_default();
        let Some(computed) = outline.params.iter().find(|param| param.name == name) else {
            text += &format!("  {name} = {}\n", arguments::flow(tree, args));
            continue;
        };
        text += &format!("  {name}: {}\n", computed.source.trim().replace('\n', " "));
        let others = arguments::of_map(tree, args, "      ", |key, _| key != "value");
        text.extend(others.into_iter().map(|argument| argument + "\n"));
        text.extend(computed.value.iter().map(|value| format!("      value: {value}\n")));
    }
    text
}

fn explain_line(tree: &YamlTree, line: &OutlineLine) -> String {
    let mut text = format!("  {}\n", heading(line));
    text.extend(arguments::of_line(tree, line).iter().map(|it| format!("      {it}\n")));
    // A key only orders the records.
    if line.role != LineRole::Key {
        text += &format!("      fields: {}\n", list_fields(&line.schema));
    }
    for strategy in &line.strategy {
        text += &format!("      runs: {strategy}\n");
    }
    text
}

fn list_fields(schema: &Schema) -> String {
    let mut fields: Vec<_> =
        schema.visible().map(|(_, field)| format!("{} {}", field.name, field.ty)).collect();
    fields.extend((!schema.others.is_empty()).then(|| "other fields".to_owned()));
    if fields.is_empty() { "none".to_owned() } else { fields.join(", ") }
}

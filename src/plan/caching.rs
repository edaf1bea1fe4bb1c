//! Whether the pass that reads the inputs can be cached, and what its work on one file depends on.
//!
//! A source's *recipe* is a text that has all of that but the files. It is made from the job as it is written, so
//! it covers a new key with no code of its own. Anything in it that does not matter only costs a miss.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::PathBuf;

use super::branch::Branch;
use super::outline::{LineRole, OutlineLine};
use super::request::PlanRequest;
use super::spec::{Content, YamlTree};
use super::{CountPoint, FlowLine, Plan, Sink, SourceKind};
use crate::bind::{Params, Place};

#[derive(Debug)]
pub(crate) struct CachePlan {
    pub folder: PathBuf,
    /// The error says why the job cannot use a cache.
    pub pass: Result<CachedPass, String>,
}

#[derive(Debug)]
pub(crate) struct CachedPass {
    pub pass: usize,
    pub sources: Vec<CachedSource>,
    /// The inputs of the tables that it joins, and of those that they join.
    pub tables: Vec<usize>,
    /// The job's file and paths, and the params that it uses here. They tell it from other jobs.
    pub job: String,
}

#[derive(Debug)]
pub(crate) struct CachedSource {
    pub recipe: String,
    /// The segments that its records pass, and the numbers of their stages. An entry refers to both by their
    /// place here, as an edit elsewhere in the job may renumber them.
    pub segments: Vec<usize>,
    pub stages: Vec<usize>,
}

pub(super) struct JobFacts<'j> {
    pub tree: &'j YamlTree,
    pub params: &'j Params,
    pub request: &'j PlanRequest,
}

/// The pass that reads the inputs, or why it cannot be cached.
pub(super) fn cached_pass(plan: &Plan) -> Result<usize, String> {
    let pass =
        plan.passes.iter().position(|pass| !pass.is_of_table()).ok_or("the job reads no input")?;
    let tables = tables_of(plan, pass);
    let is_used = |branch: &Branch| tables.contains(branch) || matches!(branch, Branch::Input(_));
    if plan.programs_in(pass).next().is_some() || plan.programs.iter().any(|it| is_used(&it.branch))
    {
        return Err("the program of an `exec` may print something else each time".to_owned());
    }
    if plan.joins_in(pass).any(|it| it.join.keeps_unmatched_rows()) {
        return Err(
            "a `right` or `full` join in the first stage has to see all the records".to_owned()
        );
    }
    for (_, sink) in plan.sinks(pass) {
        if let &Sink::Output(output) = sink {
            let name = plan.outputs[output]
                .branch
                .name()
                .map_or("the job".to_owned(), |name| format!("the output `{name}`"));
            return Err(format!(
                "{name} is map-only, so its entries would only be a copy of what it writes"
            ));
        }
    }
    Ok(pass)
}

/// The tables that a pass joins, and those that they join.
fn tables_of(plan: &Plan, pass: usize) -> Vec<Branch> {
    let joined = |pass| plan.joins_in(pass).map(|it| Branch::Table(it.join.table.clone()));
    let mut tables: Vec<_> = joined(pass).collect();
    for earlier in (0..pass).rev() {
        if tables.contains(&plan.passes[earlier].branch) {
            tables.extend(joined(earlier));
        }
    }
    tables
}

impl CachePlan {
    pub(super) fn new(folder: PathBuf, plan: &Plan, facts: &JobFacts<'_>) -> Self {
        let pass = cached_pass(plan).map(|pass| {
            let tables = tables_of(plan, pass);
            let sources = plan.passes[pass].sources.iter();
            let sources = Vec::from_iter(
                sources.map(|it| CachedSource::new(plan, it.segment, &tables, facts)),
            );
            let params: Vec<_> =
                sources.iter().map(|it| used_params(facts.params, &it.recipe)).collect();
            let paths: Vec<_> = plan.inputs.iter().map(|it| &it.input.paths).collect();
            let job = std::path::absolute(plan.job_file.as_path()).unwrap_or_default();
            CachedPass {
                pass,
                sources,
                tables: (0..plan.inputs.len())
                    .filter(|&at| tables.contains(&plan.inputs[at].branch))
                    .collect(),
                job: format!("{:?}", (job, paths, params)),
            }
        });
        Self { folder, pass }
    }
}

impl CachedSource {
    fn new(
        plan: &Plan,
        first: usize,
        tables: &[Branch],
        JobFacts { tree, params, request }: &JobFacts<'_>,
    ) -> Self {
        let segments: Vec<_> =
            (0..plan.segments.len()).filter(|&it| plan.leads_to(first, it)).collect();
        let mut recipe = String::new();
        tree.get(YamlTree::ROOT, "timezone").inspect(|&zone| write_node(tree, zone, &mut recipe));
        let mut follows_own_fold = false;
        for FlowLine { branch, line, before, after } in &plan.flow {
            let CountPoint { segment, .. } = before.unwrap_or(*after);
            // A `having` may add aggregates to its `reduce`.
            let is_own =
                segments.contains(&segment) || follows_own_fold && line.role == LineRole::Having;
            follows_own_fold = is_own && line.role == LineRole::Fold;
            if is_own || tables.contains(branch) {
                write_line(tree, line, &mut recipe);
            }
        }
        let mut facts = vec![used_params(params, &recipe)];
        for source in
            plan.passes[plan.segments[first].pass].sources.iter().filter(|it| it.segment == first)
        {
            if let SourceKind::Input(input) = source.kind {
                facts.push(format!("{:?}", request.columns_of(&plan.inputs[input].branch)));
            }
        }
        facts.extend(segments.iter().map(|&segment| describe_segment(plan, segment)));
        let steps = segments.iter().flat_map(|&segment| plan.segments[segment].chain.steps());
        let stages: BTreeSet<_> = steps.map(|step| step.stage).chain([1]).collect();
        Self { recipe: recipe + &facts.join("\n"), segments, stages: Vec::from_iter(stages) }
    }
}

fn used_params(params: &Params, recipe: &str) -> String {
    let used = params.declared.iter().filter(|param| recipe.contains(&format!("${}", param.name)));
    format!("{:?}", Vec::from_iter(used))
}

/// What other parts of the job may change in a segment: its fields, whether they may lose nanoseconds, whether a
/// row of totals is refused, and the layout of its rows.
fn describe_segment(plan: &Plan, index: usize) -> String {
    let segment = &plan.segments[index];
    let schemas = [segment.chain.input()]
        .into_iter()
        .chain(segment.chain.steps().iter().map(|step| &step.output));
    let fields = schemas.flat_map(|schema| &schema.fields);
    let fields = fields
        .map(|it| (&it.name, it.ty.to_string(), it.origin.strict_readers(), &it.origin.verbatim));
    let rows = match segment.sink {
        Some(Sink::Shuffle(shuffle)) => Some(&plan.shuffles[shuffle]),
        _ => None,
    };
    let rows = rows.map(|it| (it.record_layout(), it.lanes().map(|lanes| lanes.entries.len())));
    format!("{:?}", (Vec::from_iter(fields), plan.feeds_aggregation(index), rows))
}

fn write_line(tree: &YamlTree, line: &OutlineLine, out: &mut String) {
    *out += line.name;
    match line.role {
        // The union of the inputs only has fields.
        LineRole::Input if line.name == "inputs" => {}
        LineRole::Input => {
            for &(key, value) in tree.entries(line.place) {
                if !matches!(tree.text(key), Some("paths" | "allow-missing")) {
                    [key, value].into_iter().for_each(|node| write_node(tree, node, out));
                }
            }
        }
        _ => write_node(tree, line.place, out),
    }
    out.push('\n');
}

/// Different nodes give different texts, but for their style and comments.
fn write_node(tree: &YamlTree, place: Place, out: &mut String) {
    let (brackets, children) = match tree.content(place) {
        Content::Scalar { text, plain } => {
            let is_null = *plain && (text == "~" || text.eq_ignore_ascii_case("null"));
            return write!(out, "{}{}{text}", text.len(), if is_null { '~' } else { ':' })
                .expect("a string takes any text");
        }
        Content::List(items) => (['[', ']'], items.clone()),
        Content::Map(entries) => {
            (['{', '}'], entries.iter().flat_map(|&(key, value)| [key, value]).collect())
        }
        Content::Empty | Content::Invalid => (['(', ')'], Vec::new()),
    };
    out.push(brackets[0]);
    children.into_iter().for_each(|child| write_node(tree, child, out));
    out.push(brackets[1]);
}

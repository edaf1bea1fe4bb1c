//! Turns the branches of a job into the graph of passes.

use std::collections::BTreeSet;

use super::branch::Branch;
use super::builder::GraphBuilder;
use super::outline::Outline;
use super::outputs::BoundOutput;
use super::request::{Extent, WhereFlag};
use super::sources::{BoundInput, BoundTable, Records};
use super::stage::Stage;
use super::{Plan, PlanInput, PlanOutput, Sink, SourceKind};
use crate::bind::{Binder, Bound, Located};
use crate::data::{OwnedValue, Schema};
use crate::expr::Expr;
use crate::operators::input::Input;
use crate::operators::steps::Chain;

pub(super) struct BoundJob {
    pub tables: Vec<BoundTable>,
    pub inputs: Vec<BoundInput>,
    /// The fields that enter the trunk.
    pub schema: Schema,
    pub stages: Vec<Stage>,
    pub outputs: Vec<BoundOutput>,
}

impl BoundJob {
    /// Every `map`, in written order.
    pub fn chains(&self) -> impl Iterator<Item = &Chain> {
        let of_tables = self.tables.iter().flat_map(|table| maps(&table.stages));
        let of_outputs = self.outputs.iter().flat_map(|output| maps(&output.stages));
        let of_inputs = self.inputs.iter().map(|input| &input.chain);
        of_tables.chain(of_inputs).chain(maps(&self.stages)).chain(of_outputs)
    }

    /// Binds a trace's `--where`. An output that lacks its fields is not traced.
    pub fn bind_traced(&mut self, condition: &str, binder: &mut Binder) {
        let mut flag = WhereFlag::default();
        for output in &mut self.outputs {
            let last = self.stages.iter().chain(&output.stages).last().expect("a job has a stage");
            let source = Located { value: condition.to_owned(), place: output.place };
            output.traced =
                flag.attempt(Expr::bind_condition(&source, &last.output, binder), binder);
        }
        flag.finish(binder);
    }

    /// Drops the branches that do not lead to `last`.
    fn keep_path_to(&mut self, last: &Branch) {
        self.outputs.retain(|output| output.branch == *last);
        if let Branch::Table(_) | Branch::Input(_) = last {
            self.inputs.retain(|input| input.branch == *last);
            self.stages.clear();
        }
    }
}

fn maps(stages: &[Stage]) -> impl Iterator<Item = &Chain> {
    stages.iter().map(|stage| &stage.chain)
}

/// Fills in the plan's graph. Every branch must have bound without errors.
pub(super) fn lower(
    plan: &mut Plan,
    mut job: BoundJob,
    extent: &Extent,
    outline: &mut Outline,
) -> Bound<()> {
    if let Some(last) = &extent.branch {
        job.keep_path_to(last);
    }
    let tables = needed_tables(&job, extent, outline);
    let mut graph = GraphBuilder::new(plan, outline, extent);
    for table in job.tables.into_iter().filter(|table| tables.contains(&table.name)) {
        lower_table(&mut graph, table)?;
    }
    if let Some(Branch::Table(_)) = extent.branch {
        return Ok(());
    }

    match &extent.records {
        Some(records) => {
            let schema = job.stages[0].chain.output().clone();
            graph.begin(Branch::Trunk);
            let with_hidden_fields = |record: &Vec<OwnedValue>| {
                let mut all = vec![OwnedValue::Null; schema.len()];
                schema.visible().zip(record).for_each(|((at, _), value)| all[at] = value.clone());
                all
            };
            let records = records.iter().map(with_hidden_fields).collect();
            graph.start_pass(SourceKind::Rows(records), schema.clone());
            graph.end_source_line();
            (0..job.stages[0].chain.steps().len()).for_each(|_| graph.end_line(Vec::new()));
            job.stages[0].chain = Chain::empty(schema);
        }
        None => lower_inputs(&mut graph, job.inputs, job.schema)?,
    }
    graph.add_stages(job.stages);
    if graph.stop_if_done() {
        return Ok(());
    }
    let (fork, is_shared) = (graph.fork_point(), job.outputs.len() > 1);
    for BoundOutput { branch, stages, output, group, range_key, traced, .. } in job.outputs {
        if branch != Branch::Trunk {
            graph.begin_after(branch.clone(), fork, is_shared);
        }
        graph.add_stages(stages);
        if graph.stop_if_done() {
            break;
        }
        range_key.iter().for_each(|key| graph.prepare_ranges(key));
        graph.end_line(Vec::new());
        traced.into_iter().for_each(|condition| graph.trace_output(condition));
        graph.end_in(Sink::Output(graph.plan.outputs.len()));
        graph.plan.outputs.push(PlanOutput { branch, output: output?, group });
    }
    Ok(())
}

/// A whole job reads every table, since any may have a bad record or a counter. A part of a job, as run
/// by a test or a preview, reads only the tables that its joins reach.
fn needed_tables(job: &BoundJob, extent: &Extent, outline: &Outline) -> BTreeSet<String> {
    if extent.branch.is_none() && extent.records.is_none() {
        return job.tables.iter().map(|table| table.name.clone()).collect();
    }
    outline.tables_within(extent)
}

fn add_input(graph: &mut GraphBuilder<'_>, branch: Branch, input: Input) -> SourceKind {
    graph.plan.inputs.push(PlanInput { branch, input });
    SourceKind::Input(graph.plan.inputs.len() - 1)
}

fn lower_table(graph: &mut GraphBuilder<'_>, table: BoundTable) -> Bound<()> {
    let branch = Branch::Table(table.name.clone());
    graph.begin(branch.clone());
    let source = match table.records? {
        Records::Files(input) => add_input(graph, branch, input),
        Records::Rows(rows) => SourceKind::Rows(rows),
    };
    graph.start_pass(source, table.schema);
    graph.end_source_line();
    graph.add_stages(table.stages);
    if !graph.stop_if_done() {
        graph.end_in(Sink::Table(table.name));
    }
    Ok(())
}

/// Leaves the graph where the trunk's first stage starts, or at the end of the last input to run.
fn lower_inputs(graph: &mut GraphBuilder<'_>, inputs: Vec<BoundInput>, union: Schema) -> Bound<()> {
    let mut ends = Vec::new();
    for BoundInput { branch, input, chain, alignment } in inputs {
        graph.begin(branch.clone());
        let (source, schema) = (add_input(graph, branch.clone(), input?), chain.input().clone());
        graph.start_pass(source, schema);
        graph.end_source_line();
        graph.add_steps(chain);
        if branch == Branch::Trunk || graph.is_done() {
            return Ok(());
        }
        alignment.into_iter().for_each(|alignment| graph.add_unlisted_steps(alignment));
        ends.push(graph.fork_point().segment);
    }
    graph.begin(Branch::Trunk);
    graph.merge(&ends, union);
    Ok(())
}

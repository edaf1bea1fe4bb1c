//! A `map`: [`Chain`] holds its bound steps in order.

use std::sync::Arc;

use super::counts::CounterName;
use super::kernel::{ChainRunner, Downstream, StepState};
use super::mappers::set::{Assignment, Set};
use super::mappers::{StepArgs, align, filter, rewrite};
use super::scope::{Scope, StepInfo};
use super::step::Step;
use crate::bind::{Binder, Bound, Located, Place, Recovered};
use crate::data::Schema;
use crate::expr::ComputedCall;
use crate::operators::exec::Program;
use crate::operators::join::{Join, JoinTables, TableSchemas};

/// Each step calls the next, and the maps of several stages may be one chain. So the number of
/// steps in a job bounds the depth of the stack.
const MAX_STEPS: usize = 1000;

#[derive(Debug)]
pub(crate) struct Chain {
    input: Schema,
    infos: Vec<StepInfo>,
    /// One for each of `infos`, up to the first step that failed to bind.
    steps: Vec<Box<dyn Step>>,
}

impl Chain {
    /// Always returns a chain, with whatever is known of each step's fields. It can only be run if the
    /// binder has no diagnostics.
    pub fn bind(
        steps: &[Located<Recovered<StepArgs>>],
        input: Schema,
        tables: &TableSchemas,
        binder: &mut Binder,
    ) -> Self {
        let mut chain = Self::empty(input);
        for step in steps {
            binder.steps += 1;
            if binder.steps == MAX_STEPS + 1 {
                let message = format!("a job can have at most {MAX_STEPS} steps");
                binder.error(step.place, message, "one `set` can compute many fields");
            }
            if binder.steps > MAX_STEPS {
                chain.add_unreadable(step.place);
                break;
            }
            match &step.0 {
                Some(args) => chain.add(args.name, &*args.bind, step.place, tables, binder),
                None => chain.add_unreadable(step.place),
            }
        }
        chain
    }

    pub fn empty(input: Schema) -> Self {
        Self { input, infos: Vec::new(), steps: Vec::new() }
    }

    /// A stage's `having`. Its input has the fields of `output`, and then the value of each of its `calls`.
    pub fn having(
        condition: &Located<String>,
        output: &Schema,
        calls: &[ComputedCall],
        binder: &mut Binder,
    ) -> Self {
        let mut chain = Self::empty(output.clone());
        let values = calls.iter().flat_map(|call| &call.result);
        chain.input.fields.extend(values.map(|(_, field)| field.clone()));
        let bind = |scope: &mut Scope<'_>| filter::bind_having(condition, output, calls, scope);
        chain.add("having", &bind, condition.place, &TableSchemas::default(), binder);
        chain
    }

    /// Gives the records of one of a job's `inputs` the fields of their `union`.
    pub fn alignment(input: Schema, union: &Schema, place: Place, binder: &mut Binder) -> Self {
        let mut chain = Self::empty(input);
        let bind = |scope: &mut Scope<'_>| Ok(align::bind(union, scope));
        chain.add("inputs", &bind, place, &TableSchemas::default(), binder);
        chain
    }

    /// A `set` that the planner adds under the name `step`. It appends the assignments' columns to `input`,
    /// and gives the columns in `kept` as the fields of `output`.
    pub fn computing(
        step: &'static str,
        place: Place,
        [input, output]: [Schema; 2],
        assignments: Vec<Assignment>,
        kept: Vec<usize>,
    ) -> Self {
        let set = Set::appending(input.len(), assignments, kept);
        Self { input, infos: vec![StepInfo::new(step, place, output)], steps: vec![Box::new(set)] }
    }

    /// A mark or a probe, which the planner adds for a trace.
    pub fn tracing([input, output]: [Schema; 2], step: impl Step) -> Self {
        let info = StepInfo::new("trace", Place::default(), output);
        Self { input, infos: vec![info], steps: vec![Box::new(step)] }
    }

    fn add(
        &mut self,
        name: &'static str,
        bind: &dyn Fn(&mut Scope<'_>) -> Bound<Box<dyn Step>>,
        place: Place,
        tables: &TableSchemas,
        binder: &mut Binder,
    ) {
        let earlier_mistakes = binder.diagnostics.len();
        let (number, input) = (self.infos.len() + 1, self.output().clone());
        let mut scope = Scope::new(name, number, place, input, tables, binder);
        let bound = bind(&mut scope);
        let info = scope.finish();
        if let Ok(step) = bound
            && self.is_valid()
            && binder.diagnostics.len() == earlier_mistakes
        {
            self.steps.push(step);
        }
        self.infos.push(info);
    }

    fn add_unreadable(&mut self, place: Place) {
        self.infos.push(StepInfo::new("step", place, Schema::uncertain()));
    }

    fn is_valid(&self) -> bool {
        self.steps.len() == self.infos.len()
    }

    pub fn in_stage(mut self, stage: usize) -> Self {
        self.infos.iter_mut().for_each(|info| info.stage = stage);
        self
    }

    /// Appends the steps of `next`, whose input is this chain's output.
    pub fn append(&mut self, next: Self) {
        if self.is_valid() {
            self.steps.extend(next.steps);
        }
        self.infos.extend(next.infos);
    }

    /// Each step as a chain of its own. Call it before [`optimize`](Self::optimize).
    pub fn into_steps(self) -> impl Iterator<Item = Self> {
        let mut input = self.input;
        self.infos.into_iter().zip(self.steps).map(move |(info, step)| Self {
            input: std::mem::replace(&mut input, info.output.clone()),
            infos: vec![info],
            steps: vec![step],
        })
    }

    pub fn input(&self) -> &Schema {
        &self.input
    }

    /// One entry for each step written in the job file.
    pub fn steps(&self) -> &[StepInfo] {
        &self.infos
    }

    pub fn output(&self) -> &Schema {
        self.infos.last().map_or(&self.input, |last| &last.output)
    }

    pub fn counters(&self) -> Vec<CounterName> {
        self.infos.iter().filter_map(|info| info.counter.clone()).collect()
    }

    /// The joins, each with the number of steps before it. They are final only after
    /// [`optimize`](Self::optimize).
    pub fn joins(&self) -> impl Iterator<Item = (usize, &Join)> {
        self.steps.iter().enumerate().filter_map(|(before, step)| Some((before, step.join()?)))
    }

    /// The program of its first `exec`.
    pub fn program(&self) -> Option<&Arc<Program>> {
        self.steps.iter().find_map(|step| step.program())
    }

    /// Whether any step can reject a record as bad.
    pub fn can_reject(&self) -> bool {
        self.steps.iter().any(|step| step.can_reject())
    }

    /// Prunes columns and fuses steps. `live` marks the output fields that are read downstream, and the
    /// result marks the input fields that are read. Call it only once.
    pub fn optimize(&mut self, live: &[bool]) -> Vec<bool> {
        if !self.is_valid() {
            return vec![true; self.input.len()];
        }
        let read =
            self.steps.iter_mut().rfold(live.to_vec(), |live, step| step.prune_columns(&live));
        rewrite::apply(&mut self.steps);
        read
    }

    /// Creates one worker's runner of the first `steps` steps. Its counts are reported under `id`.
    pub fn runner<'p>(
        &'p self,
        id: usize,
        steps: usize,
        tables: &'p JoinTables,
        downstream: Downstream<'p>,
    ) -> ChainRunner<'p> {
        let steps = self.infos.iter().zip(&self.steps).take(steps);
        let stages = steps.map(|(info, step)| StepState::new(info, step.kernel(tables)));
        ChainRunner::new(id, stages.collect(), downstream)
    }
}

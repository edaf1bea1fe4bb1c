//! Adds steps and shuffles to a plan's graph, one outline line at a time.

use std::sync::Arc;

use super::branch::Branch;
use super::outline::{Outline, OutlineLine};
use super::programs::{Division, PlanProgram};
use super::request::Extent;
use super::shuffle::{RecordSort, Shuffle};
use super::stage::{Stage, StageAggregation};
use super::tracing::{ProbePlace, TracePlan};
use super::{CountPoint, FlowLine, Pass, Plan, RejectScope, Segment, Sink, Source, SourceKind};
use crate::bind::Place;
use crate::data::Schema;
use crate::expr::Expr;
use crate::operators::aggregates::{AggregationPlan, Fold};
use crate::operators::exec::Program;
use crate::operators::scan::Scan;
use crate::operators::steps::Chain;
use crate::operators::{Key, Limit};
use crate::shuffle::row::{KeyPart, Ties};

const SORTS_RECORDS: &str = "sorts the records, and spills them if memory is short";
const NEEDS_NO_SORT: &str = "needs no sort: the scan before leaves the records in this order";
const SORTS_LANES: &str = "sorts the partial results by group, and spills them if memory is short";

pub(super) struct GraphBuilder<'a> {
    pub plan: &'a mut Plan,
    outline: &'a mut Outline,
    extent: &'a Extent,
    branch: Branch,
    /// How many of the branch's lines have been added.
    lines: usize,
    /// Where the records that leave the latest line are counted.
    latest: CountPoint,
    /// The segment that the next step goes to.
    open: usize,
    /// Whether the open segment starts with rows that can be cut into the parts of a `range`.
    can_cut_ranges: bool,
}

impl<'a> GraphBuilder<'a> {
    pub fn new(plan: &'a mut Plan, outline: &'a mut Outline, extent: &'a Extent) -> Self {
        let (branch, lines, latest, open, can_cut_ranges) = Default::default();
        Self { plan, outline, extent, branch, lines, latest, open, can_cut_ranges }
    }

    pub fn begin(&mut self, branch: Branch) {
        (self.branch, self.lines) = (branch, 0);
    }

    /// Begins a branch that takes the records at `fork`. `is_shared` says that others take them too.
    pub fn begin_after(&mut self, branch: Branch, fork: CountPoint, is_shared: bool) {
        self.begin(branch);
        (self.open, self.latest) = (fork.segment, fork);
        if is_shared {
            let Segment { pass, chain, .. } = &self.plan.segments[fork.segment];
            self.continue_from(&[fork.segment], *pass, chain.output().clone());
        }
    }

    pub fn start_pass(&mut self, kind: SourceKind, mut schema: Schema) {
        let is_marked = !matches!(kind, SourceKind::Shuffle(_))
            && schema.fields.pop_if(|field| field.is_token()).is_some();
        let branch = match &self.branch {
            Branch::Input(_) => Branch::Trunk,
            branch => branch.clone(),
        };
        self.plan.passes.push(Pass { sources: Vec::new(), branch });
        self.add_source_to(self.plan.passes.len() - 1, kind, schema);
        if is_marked {
            self.trace(|trace, at, schema| Some(trace.mark_source(at, schema)));
        }
    }

    /// If the plan is for a trace, adds the step that `make` gives for the records so far.
    fn trace(&mut self, make: impl FnOnce(&mut TracePlan, ProbePlace, &Schema) -> Option<Chain>) {
        let Plan { trace: Some(trace), segments, flow, .. } = &mut *self.plan else { return };
        let (at, chain) =
            (ProbePlace { segment: self.open, lines: flow.len() }, &mut segments[self.open].chain);
        make(trace, at, chain.output()).into_iter().for_each(|step| chain.append(step));
    }

    /// Call it after the output's line.
    pub fn trace_output(&mut self, condition: Expr) {
        let shown = self.outline.line_mut(&self.branch, self.lines - 1).schema.clone();
        self.trace(|trace, at, schema| Some(trace.at_output(at, schema, (&shown, condition))));
    }

    fn add_source_to(&mut self, pass: usize, kind: SourceKind, schema: Schema) {
        self.continue_from(&[], pass, schema);
        self.plan.passes[pass].sources.push(Source { kind, segment: self.open });
    }

    /// Opens a segment that gets the records of all `ends`.
    fn continue_from(&mut self, ends: &[usize], pass: usize, schema: Schema) {
        let segments = &mut self.plan.segments;
        (self.open, self.can_cut_ranges) = (segments.len(), false);
        ends.iter().for_each(|&end| segments[end].next.push(self.open));
        segments.push(Segment {
            pass,
            chain: Chain::empty(schema),
            view: None,
            next: Vec::new(),
            sink: None,
        });
    }

    /// Adds the line at which the records of several inputs come together. The passes in which they end
    /// become one, which runs after the passes that feed their programs.
    pub fn merge(&mut self, ends: &[usize], union: Schema) {
        let Plan { passes, segments, .. } = &mut *self.plan;
        let merged: Vec<_> = ends.iter().map(|&end| segments[end].pass).collect();
        let last = passes.len() - merged.len();
        for Segment { pass, .. } in segments {
            *pass = merged.binary_search(pass).map_or_else(|earlier| *pass - earlier, |_| last);
        }
        let removed = merged.iter().enumerate().map(|(gone, pass)| passes.remove(pass - gone));
        let sources = removed.flat_map(|pass| pass.sources).collect();
        passes.push(Pass { sources, branch: Branch::Trunk });
        self.continue_from(ends, last, union);
        self.latest = self.fork_point();
        self.end_line(Vec::new());
    }

    fn segment(&self) -> &Segment {
        &self.plan.segments[self.open]
    }

    /// The end of what has been added so far.
    pub fn fork_point(&self) -> CountPoint {
        self.plan.end_of(self.open)
    }

    /// How many more lines of the branch may be added.
    fn lines_left(&self) -> usize {
        let until = self.extent.until.filter(|_| self.extent.branch.as_ref() == Some(&self.branch));
        until.map_or(usize::MAX, |until| until + 1 - self.lines)
    }

    /// Whether the plan was asked to stop here.
    pub fn is_done(&self) -> bool {
        self.lines_left() == 0
    }

    pub fn stop_if_done(&mut self) -> bool {
        let is_done = self.is_done();
        if is_done {
            self.end_in(Sink::Stop);
        }
        is_done
    }

    pub fn end_in(&mut self, sink: Sink) {
        self.plan.segments[self.open].sink = Some(sink);
    }

    pub fn end_source_line(&mut self) {
        let source = self.plan.passes[self.segment().pass].sources.last().map(|it| &it.kind);
        let strategy = match source {
            Some(&SourceKind::Input(input)) => self.plan.inputs[input].input.strategy(),
            _ => Vec::new(),
        };
        self.add_line(None, strategy);
    }

    pub fn end_line(&mut self, strategy: Vec<String>) {
        self.add_line(Some(self.latest), strategy);
    }

    fn add_line(&mut self, before: Option<CountPoint>, strategy: Vec<String>) {
        let (branch, after) = (self.branch.clone(), self.fork_point());
        let line: &mut OutlineLine = self.outline.line_mut(&branch, self.lines);
        line.strategy = strategy;
        self.plan.flow.push(FlowLine { branch, line: line.clone(), before, after });
        if self.plan.trace.is_some() {
            let shown = line.schema.clone();
            self.trace(|trace, at, schema| trace.after_line(at, schema, &shown));
        }
        (self.lines, self.latest) = (self.lines + 1, after);
    }

    /// Adds steps that have no lines in the outline.
    pub fn add_unlisted_steps(&mut self, chain: Chain) {
        self.plan.segments[self.open].chain.append(chain);
    }

    pub fn add_steps(&mut self, chain: Chain) {
        let mut stage_after_exec = None;
        for mut step in chain.into_steps().take(self.lines_left()) {
            if let Some(program) = step.program() {
                let (place, output) = (step.steps()[0].place, step.output().clone());
                stage_after_exec = Some(self.add_program(program.clone(), place, output));
                continue;
            }
            if let Some(stage) = stage_after_exec {
                step = step.in_stage(stage);
            }
            let join = step.joins().next().map(|(_, join)| (join.id, join.keeps_unmatched_rows()));
            let strategy = step.joins().map(|(_, join)| join.strategy()).collect();
            if let Some(trace) = &mut self.plan.trace
                && step.joins().any(|(_, join)| !join.kind.adds_fields())
            {
                trace.filtering_joins.push(self.plan.flow.len());
            }
            let schema = step.output().clone();
            self.add_unlisted_steps(step);
            if let Some((join, true)) = join {
                // The table's unmatched rows come in here, after the pass's sources so far.
                let (joined, pass) = (self.open, self.segment().pass);
                self.add_source_to(pass, SourceKind::Unmatched(join), schema.clone());
                self.continue_from(&[joined, self.open], pass, schema);
            }
            self.end_line(strategy);
        }
    }

    /// Ends the pass in a program, and starts one that reads what it prints. Returns the number of the
    /// stage that begins there.
    fn add_program(&mut self, program: Arc<Program>, place: Place, output: Schema) -> usize {
        let source = &self.plan.passes[self.segment().pass].sources[0].kind;
        let (division, follows_shuffle) = Division::after(source, &self.plan.programs);
        let division = if program.is_parallel { division } else { Division::Nowhere };
        if let Division::BetweenGroups(shuffle) = division {
            self.plan.shuffles[shuffle].keep_groups_whole();
        }
        let index = self.plan.programs.len();
        self.end_in(Sink::Exec(index));
        self.start_pass(SourceKind::Exec(index), output);
        let stage = self.begin_scope(Some(format!("`{}`", program.label())), true);
        let branch = self.branch.clone();
        let planned = PlanProgram { program, branch, place, division, follows_shuffle, stage };
        self.end_line(vec![planned.strategy().to_owned()]);
        self.plan.programs.push(planned);
        stage
    }

    /// Adds steps whose bad records are a share of the records that enter them. `description` is `None`
    /// for the job's first stage.
    fn add_scope(&mut self, chain: Chain, description: Option<String>) {
        let number = self.begin_scope(description, false);
        self.add_steps(chain.in_stage(number));
    }

    /// Returns the scope's number.
    fn begin_scope(&mut self, description: Option<String>, starts_at_exec: bool) -> usize {
        let number = description.as_ref().map_or(1, |_| self.plan.reject_scopes.len() + 2);
        let description = description.map(|stage| match &self.branch {
            Branch::Trunk => stage,
            branch => format!("{stage} of {branch}"),
        });
        self.plan.reject_scopes.push(RejectScope {
            number,
            entry: self.fork_point(),
            starts_at_exec,
            branch: self.branch.clone(),
            description,
        });
        number
    }

    /// Adds a step of a `reduce` or `scan`, if there is one, with a share of bad records of its own.
    fn add_unlisted_scope(&mut self, chain: Chain, description: String) {
        if !chain.steps().is_empty() {
            let scope = self.begin_scope(Some(description), false);
            self.add_unlisted_steps(chain.in_stage(scope));
        }
    }

    pub fn add_stages(&mut self, stages: Vec<Stage>) {
        for (number, stage) in (1..).zip(stages) {
            let is_first = number == 1 && self.branch == Branch::Trunk;
            self.add_scope(stage.chain, (!is_first).then(|| format!("stage {number}")));
            let (mapped, passes) = (self.fork_point(), self.plan.passes.len());
            let key = stage.key.and_then(Result::ok).filter(|_| !self.is_done());
            let fold = stage.fold.and_then(Result::ok);
            let fold = fold.filter(|_| self.lines_left() > usize::from(key.is_some()));
            let is_folded = fold.is_some();
            self.add_shuffles(key, fold, number);
            if is_folded && self.is_done() {
                self.drop_fields_after(stage.output);
            }
            if is_first {
                self.plan.map_output = mapped;
                self.plan.groups_segment = (self.plan.passes.len() > passes).then_some(self.open);
            }
            if let Some(having) = stage.having {
                self.add_scope(having, Some(format!("the `having` of stage {number}")));
            }
            self.trace(|trace, _, schema| trace.after_stage(schema));
        }
    }

    /// Drops the fields that only a `having` needs, for a plan that stops before it.
    fn drop_fields_after(&mut self, output: Schema) {
        let (input, kept) = (self.segment().chain.output().clone(), (0..output.len()).collect());
        if input.len() > output.len() {
            let schemas = [input, output];
            self.add_unlisted_steps(Chain::computing(
                "reduce",
                Place::default(),
                schemas,
                Vec::new(),
                kept,
            ));
        }
    }

    /// Sorts the records by `key`, unless they come straight from a shuffle that can be cut by it.
    pub fn prepare_ranges(&mut self, key: &[KeyPart]) {
        if !self.can_cut_ranges || !self.segment().chain.steps().is_empty() {
            self.sort(key, &[], Ties::InputOrder, None);
        }
    }

    fn end_pass(&mut self, shuffle: Shuffle, output: Schema) {
        let index = self.plan.shuffles.len();
        self.plan.shuffles.push(shuffle);
        self.end_in(Sink::Shuffle(index));
        self.start_pass(SourceKind::Shuffle(index), output);
    }

    fn sort(&mut self, group: &[KeyPart], sort: &[KeyPart], ties: Ties, limit: Option<u64>) {
        let schema = self.segment().chain.output().clone();
        self.end_pass(Shuffle::Records(RecordSort::new(group, sort, ties, limit, &schema)), schema);
    }

    fn add_shuffles(
        &mut self,
        key: Option<Key>,
        fold: Option<Fold<StageAggregation>>,
        stage: usize,
    ) {
        let has_key = key.is_some();
        if !has_key && fold.is_none() {
            return;
        }
        let Key { group, sort, limit } = key.unwrap_or_default();
        // Range boundaries fall between a shuffle's rows, so those rows must be the output records.
        // They also fall between its tasks, and a scan with no group has only one task.
        let can_cut_ranges = match fold.as_ref().map(|fold| &fold.entries) {
            None => limit.is_none(),
            Some(StageAggregation::Reduce(_)) => true,
            Some(StageAggregation::Scan(_)) => !group.is_empty(),
        };

        let mut ties = Ties::InputOrder;
        let mut strategy = Vec::new();
        if let Some(Limit::First(count) | Limit::Last(count)) = limit {
            let mut order = sort.clone();
            if let Some(Limit::Last(_)) = limit {
                // The last records are the first in reverse order. The next sort restores the order.
                order = sort.iter().map(KeyPart::reversed).collect();
                ties = Ties::Reversed;
            }
            self.sort(&group, &order, ties, Some(count));
            strategy.push(format!("each mapper's sorted runs keep only {count} of each group"));
        }
        let is_in_order = matches!(limit, Some(Limit::First(_) | Limit::Last(1)));
        if has_key && fold.is_none() && !is_in_order {
            self.sort(&group, &sort, ties, None);
        }
        if has_key {
            if limit.is_some() || fold.is_none() {
                strategy.push(SORTS_RECORDS.to_owned());
            }
            self.end_line(strategy);
        }
        if let Some(Fold { before, entries, after, view, .. }) = fold {
            if limit.is_some() {
                self.add_unlisted_scope(before, format!("the aggregates of stage {stage}"));
            } else {
                let of_map = self.plan.reject_scopes.last().expect("each stage begins a scope");
                self.add_unlisted_steps(before.in_stage(of_map.number));
            }
            if let StageAggregation::Reduce(_) = entries {
                self.trace(|trace, at, schema| Some(trace.before_reduce(at, schema, &group)));
            }
            let strategy = self.add_fold(entries, &group, &sort, ties, after.input().clone());
            self.plan.segments[self.open].view = view;
            self.trace(|trace, at, schema| trace.before_results(at, schema));
            self.add_unlisted_scope(after, format!("the results of stage {stage}"));
            self.end_line(strategy);
        }
        self.can_cut_ranges = can_cut_ranges;
    }

    /// The scan whose records start the open segment, if no step has changed them.
    fn scan_before(&mut self) -> Option<&mut Scan> {
        let Segment { pass, chain, .. } = self.segment();
        match self.plan.passes[*pass].sources[0] {
            Source { kind: SourceKind::Shuffle(shuffle), segment }
                if segment == self.open && chain.steps().is_empty() =>
            {
                let Shuffle::Scan(scan) = &mut self.plan.shuffles[shuffle] else { return None };
                Some(scan)
            }
            _ => None,
        }
    }

    /// Returns how it runs, for `explain`.
    fn add_fold(
        &mut self,
        fold: StageAggregation,
        group: &[KeyPart],
        sort: &[KeyPart],
        ties: Ties,
        output: Schema,
    ) -> Vec<String> {
        let fold = match (fold, self.scan_before()) {
            (StageAggregation::Scan(entries), Some(before))
                if before.can_extend(group, sort, &entries) =>
            {
                before.extend(entries, &output);
                self.plan.segments[self.open].chain = Chain::empty(output);
                return vec![NEEDS_NO_SORT.to_owned()];
            }
            (fold, _) => fold,
        };
        let zone = &self.plan.zone;
        let (shuffle, sorts) = match fold {
            StageAggregation::Reduce(entries) => (
                Shuffle::Reduce(AggregationPlan::for_reduce(group, sort, ties, entries, zone)),
                SORTS_LANES,
            ),
            StageAggregation::Scan(entries) => {
                let scan = Scan::new(
                    group,
                    sort,
                    ties,
                    entries,
                    [self.segment().chain.output(), &output],
                    zone,
                );
                (Shuffle::Scan(Box::new(scan)), SORTS_RECORDS)
            }
        };
        let mut strategy = shuffle.lanes().map_or(Vec::new(), AggregationPlan::strategy);
        strategy.push(sorts.to_owned());
        self.end_pass(shuffle, output);
        strategy
    }
}

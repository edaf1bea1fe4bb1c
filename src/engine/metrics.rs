//! Consumes a run's task outputs in order, and accumulates its metrics.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::exec::ProgramReport;
use super::rejects::{RejectLog, RejectSummary};
use super::report::{BadRecord, Phase, Report, StepFlow};
use super::worker::{Event, GroupCount, TaskOutput};
use crate::data::OwnedValue;
use crate::error::{Code, Error, Result};
use crate::operators::output::OutputWriter;
use crate::operators::steps::{BUILT_IN_COUNTERS, Chain, CounterValue, CounterValues, StepCounts};
use crate::plan::{
    CountPoint, FlowLine, Pass, Plan, PlanInput, PlanProgram, Sink, Source, SourceKind,
};
use crate::storage::InputFile;

pub(crate) struct RunMetrics<'p> {
    plan: &'p Plan,
    /// With `None`, any number of bad records is allowed, and all are kept in `tolerated`.
    pub rejects: Option<RejectLog>,
    tolerated: Vec<BadRecord>,
    /// How many files each of the plan's inputs has.
    files: Vec<u64>,
    segments: Vec<SegmentMetrics>,
    /// The bytes that the first dry run of a source read, by its segment.
    dry_runs: BTreeMap<usize, u64>,
    counter_values: CounterValues,
    /// One for each of the plan's programs.
    programs: Vec<ProgramReport>,
    pub phases: Vec<Phase>,
    pub cached_files: u64,
    /// The records that a trial keeps.
    pub records: Vec<Vec<OwnedValue>>,
}

/// All but `steps` are counted only in a segment that a source feeds.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct SegmentMetrics {
    steps: StepCounts,
    input_bytes: u64,
    input_records: u64,
    skipped_lines: u64,
    /// How many files hold nothing but white space.
    blank_files: u64,
    /// The first warning about a file.
    warning: Option<String>,
    groups: GroupCount,
}

impl SegmentMetrics {
    fn add(&mut self, next: Self) {
        self.steps.merge(next.steps);
        self.input_bytes += next.input_bytes;
        self.input_records += next.input_records;
        self.skipped_lines += next.skipped_lines;
        self.blank_files += next.blank_files;
        self.warning = self.warning.take().or(next.warning);
        self.groups.extend(next.groups);
    }
}

/// The metrics that another process collected for its split of one pass.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct TaskMetrics {
    segments: Vec<SegmentMetrics>,
    counter_values: Vec<CounterValue>,
    pub rejects: RejectSummary,
}

impl<'p> RunMetrics<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        Self {
            plan,
            rejects: None,
            tolerated: Vec::new(),
            files: vec![0; plan.inputs.len()],
            segments: vec![SegmentMetrics::default(); plan.segments.len()],
            dry_runs: BTreeMap::new(),
            counter_values: CounterValues::default(),
            programs: vec![ProgramReport::default(); plan.programs.len()],
            phases: Vec::new(),
            cached_files: 0,
            records: Vec::new(),
        }
    }

    /// `files` has those of each of the plan's inputs.
    pub fn count_files(&mut self, files: &[Vec<InputFile>]) {
        self.files = files.iter().map(|files| files.len() as u64).collect();
    }

    /// Consumes a task output of the source that feeds `segment`. Its fragments go to `outputs`.
    pub fn take(
        &mut self,
        segment: usize,
        mut task_output: TaskOutput,
        outputs: &[OutputWriter<'_>],
    ) -> Result<()> {
        let TaskOutput { input_bytes, input_records, skipped_lines, groups, .. } = task_output;
        let (steps, blank_files) = (StepCounts::default(), task_output.ends_blank_file.into());
        let read = SegmentMetrics {
            steps,
            input_bytes,
            input_records,
            skipped_lines,
            blank_files,
            warning: task_output.warning,
            groups,
        };
        self.segments[segment].add(read);
        for (segment, counts) in task_output.step_counts {
            self.segments[segment].steps.merge(counts);
        }
        let pass = self.pass_of(segment);
        let locate = |error| pass.branch.locate(error);
        for event in task_output.events {
            match (event, &mut self.rejects) {
                // A table has no bad records to spare.
                (Event::Bad(record), _) if pass.is_of_table() => {
                    return Err(locate(Error::new(Code::BadRecord, record.to_string())));
                }
                (Event::Bad(record), Some(log)) => log.add(record)?,
                (Event::Bad(record), None) => self.tolerated.push(record),
                (Event::Counted(value), _) => self.counter_values.add(value).map_err(locate)?,
            }
        }
        task_output.error.map(locate).map_or(Ok(()), Err)?;
        self.records.append(&mut task_output.records);
        task_output.fragments.into_iter().try_for_each(|(output, it)| outputs[output].append(it))
    }

    /// Adds the report of some or all of a program's processes.
    pub fn add_program_report(&mut self, program: usize, report: ProgramReport) -> Result<()> {
        let merged = self.programs[program].merge(report);
        merged.map_err(|error| self.plan.programs[program].branch.locate(error))
    }

    fn warnings(&self) -> Vec<String> {
        let programs = self.plan.programs.iter().zip(&self.programs);
        let warning = |(planned, _): (&PlanProgram, _)| {
            format!(
                "`{}` left a process that kept its stdout open, and that was killed; if that \
                 process prints records, the program must wait for it",
                planned.program.label()
            )
        };
        let of_files = self.segments.iter().filter_map(|segment| segment.warning.clone());
        of_files
            .chain(programs.filter(|(_, report)| report.left_stdout_open).map(warning))
            .collect()
    }

    fn pass_of(&self, segment: usize) -> &'p Pass {
        &self.plan.passes[self.plan.segments[segment].pass]
    }

    /// Records how many bytes a join's dry run read of the source that feeds `segment`.
    pub fn note_dry_run(&mut self, segment: usize, bytes: u64) {
        self.dry_runs.entry(segment).or_insert(bytes);
    }

    /// A log's last line may have been finished between two reads, and so have another key.
    fn check_unchanged(&self, source: &Source) -> Result<()> {
        match (&source.kind, self.dry_runs.get(&source.segment)) {
            (&SourceKind::Input(input), Some(&bytes))
                if bytes != self.segments[source.segment].input_bytes =>
            {
                let message = format!(
                    "{} changed between the two reads that a large join needs; run the job again",
                    self.plan.inputs[input].branch
                );
                Err(Error::new(Code::Io, message))
            }
            _ => Ok(()),
        }
    }

    /// Runs the checks that need the totals of pass number `pass`.
    pub fn check_pass(&self, pass: usize) -> Result<()> {
        let plan = self.plan;
        plan.passes[pass].sources.iter().try_for_each(|source| self.check_unchanged(source))?;
        let scopes =
            plan.reject_scopes.iter().filter(|it| plan.segments[it.entry.segment].pass == pass);
        for (scope, log) in scopes.filter_map(|scope| Some((scope, self.rejects.as_ref()?))) {
            let entered = match scope.description {
                _ if scope.starts_at_exec => self.segments[scope.entry.segment].input_records,
                Some(_) => self.records_at(scope.entry),
                None => self.of_inputs(|it| it.input_records),
            };
            log.check_share(scope, entered)?;
        }
        plan.segments_of(pass).try_for_each(|(index, segment)| {
            let source = plan.program_before(index).map_or("input", |_| "exec");
            check_keys(&self.segments[index].steps, source, &segment.chain).map_err(|error| {
                match plan.flow.iter().find(|line| line.after.segment == index) {
                    Some(line) => line.branch.locate(error),
                    None => error,
                }
            })
        })
    }

    /// An input or table whose files are all blank, as after a failed export. Inputs come first.
    pub fn blank_source(&self) -> Option<&'p PlanInput> {
        let sources = self.plan.passes.iter().flat_map(|pass| &pass.sources);
        let blank = sources.filter_map(|source| match source.kind {
            SourceKind::Input(input)
                if self.segments[source.segment].blank_files == self.files[input] =>
            {
                Some(&self.plan.inputs[input])
                    .filter(|it| self.files[input] > 0 && it.input.needs_text())
            }
            _ => None,
        });
        blank.min_by_key(|input| input.is_table())
    }

    pub fn into_task_metrics(self) -> TaskMetrics {
        TaskMetrics {
            segments: self.segments,
            counter_values: self.counter_values.into_list(),
            rejects: self.rejects.map(RejectLog::into_summary).unwrap_or_default(),
        }
    }

    /// Adds the metrics of the next split of pass number `pass`.
    pub fn absorb(&mut self, pass: usize, task_metrics: TaskMetrics) -> Result<()> {
        if let Some(log) = &mut self.rejects {
            log.absorb(task_metrics.rejects);
        }
        self.segments.iter_mut().zip(task_metrics.segments).for_each(|(all, next)| all.add(next));
        let mut values = task_metrics.counter_values.into_iter();
        let counted = values.try_for_each(|value| self.counter_values.add(value));
        counted.map_err(|error| self.plan.passes[pass].branch.locate(error))
    }

    fn records_at(&self, CountPoint { segment, steps }: CountPoint) -> u64 {
        self.segments[segment].steps.records.get(steps).copied().unwrap_or(0)
    }

    fn outside_tables(&self) -> impl Iterator<Item = (usize, &SegmentMetrics)> {
        self.segments.iter().enumerate().filter(|(at, _)| !self.pass_of(*at).is_of_table())
    }

    /// The total of a count over everything but the tables and what programs print.
    fn of_inputs(&self, count: impl Fn(&SegmentMetrics) -> u64) -> u64 {
        let own = self.outside_tables().filter(|(at, _)| self.plan.program_before(*at).is_none());
        own.map(|(_, metrics)| count(metrics)).sum()
    }

    /// The counters of the job's named outputs, and then those that it declares or its programs report.
    fn own_counters(&self) -> Vec<(String, u64)> {
        let plain = self.plan.counters.iter().filter(|counter| !counter.by);
        let mut counters: BTreeMap<_, _> = plain.map(|counter| (counter.name.clone(), 0)).collect();
        let of_steps = self.segments.iter().flat_map(|segment| &segment.steps.counters);
        for (name, count) in of_steps.chain(self.programs.iter().flat_map(|it| &it.counters)) {
            let total: &mut u64 = counters.entry(name.clone()).or_default();
            *total = total.saturating_add(*count).min(i64::MAX as u64);
        }
        let named = self.ends().filter_map(|(sink, records)| match sink {
            Sink::Output(output) => Some((self.plan.outputs[*output].counter()?, records)),
            _ => None,
        });
        named.chain(counters).collect()
    }

    /// The sinks through which records leave the plan, each with their number.
    fn ends(&self) -> impl Iterator<Item = (&'p Sink, u64)> {
        self.plan.segments.iter().enumerate().filter_map(|(index, segment)| {
            let sink =
                segment.sink.as_ref().filter(|it| matches!(it, Sink::Output(_) | Sink::Stop))?;
            Some((sink, self.records_at(self.plan.end_of(index))))
        })
    }

    fn step_flow(&self, FlowLine { branch, line, before, after }: &FlowLine) -> StepFlow {
        let read = self.segments[after.segment].input_records;
        StepFlow {
            branch: branch.clone(),
            stage: line.stage,
            name: line.name.to_owned(),
            detail: line.detail.clone(),
            table: line.table.clone(),
            records_in: before.map_or(read, |before| self.records_at(before)),
            records_out: self.records_at(*after),
        }
    }

    /// A report of the metrics so far.
    pub fn report(&self, spilled_bytes: u64) -> Report {
        let plan = self.plan;
        let (bad_records, first_bad_records) = match &self.rejects {
            Some(log) => (log.count(), log.first()),
            None => (self.tolerated.len() as u64, &self.tolerated[..]),
        };
        let files = plan.inputs.iter().zip(&self.files).filter(|(input, _)| !input.is_table());
        let built_in = [
            files.map(|(_, files)| files).sum(),
            self.of_inputs(|it| it.input_bytes),
            self.of_inputs(|it| it.input_records),
            self.outside_tables().map(|(_, metrics)| metrics.skipped_lines).sum(),
            bad_records,
            self.records_at(plan.map_output),
            plan.groups_segment.map_or(0, |segment| self.segments[segment].groups.count),
            self.ends().map(|(_, records)| records).sum(),
            spilled_bytes,
            self.cached_files,
        ];
        let built_in = BUILT_IN_COUNTERS.map(str::to_owned).into_iter().zip(built_in);
        Report {
            job: plan.name.clone(),
            counters: built_in.chain(self.own_counters()).collect(),
            phases: self.phases.clone(),
            steps: plan.flow.iter().map(|line| self.step_flow(line)).collect(),
            first_bad_records: first_bad_records.to_vec(),
            warnings: self.warnings(),
            ..Report::default()
        }
    }
}

/// Fails if the `source` or a step of `chain` never found a key that it reads, and the key looks misspelt.
fn check_keys(step_counts: &StepCounts, source: &str, chain: &Chain) -> Result<()> {
    let names = [source].into_iter().chain(chain.steps().iter().map(|step| step.name));
    let mut verdicts =
        step_counts.keys.iter().zip(names).filter_map(|(survey, name)| {
            Some(Error::new(Code::BadInput, survey.verdict()?).at(name))
        });
    verdicts.next().map_or(Ok(()), Err)
}

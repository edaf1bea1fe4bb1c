//! Runs a plan's passes one after the other, in this process.

use std::collections::BTreeMap;
use std::time::Instant;

use super::cache::CachedRun;
use super::exec::{self, ProgramRun};
use super::metrics::RunMetrics;
use super::pass::{
    FileQueue, PassRunner, PassSorters, PassSource, Reading, SortedSource, phase_name,
};
use super::report::Phase;
use super::worker::{Observer, RowKind, SplitOffset, TargetKind, TaskOutput};
use crate::error::Result;
use crate::operators::join::{HashTable, Index, JoinTable, TableTarget, resolve};
use crate::operators::output::OutputWriter;
use crate::plan::{Plan, PlanJoin, Sink, Source, SourceKind};
use crate::shuffle::{SortedRuns, Sorter};
use crate::storage::InputFile;

/// Takes what a trace needs from each output of a task, given its pass.
type Intercept<'p> = &'p (dyn Fn(usize, &mut TaskOutput) + Sync);

pub(super) struct LocalRun<'p> {
    runner: PassRunner<'p>,
    /// The files of each of the plan's inputs.
    files: Vec<Vec<InputFile>>,
    /// For a preview: how many records are read of each input that is not just a join's table.
    pub sample: Option<u64>,
    /// In a trial: the columns to keep of the records that leave the plan.
    pub kept: Option<&'p [usize]>,
    /// If there are any, one for each output, to take its records.
    pub observers: &'p [&'p dyn Observer],
    pub cache: Option<&'p CachedRun<'p>>,
    pub intercept: Option<Intercept<'p>>,
    /// The rows that wait for their pass: those of shuffles by index, and those of tables by join.
    shuffled: BTreeMap<usize, SortedRuns>,
    table_rows: BTreeMap<usize, SortedRuns>,
    /// The tables that needed no sort, by join.
    hashed: BTreeMap<usize, HashTable>,
    /// What each program has printed, until it has been read.
    printed: BTreeMap<usize, InputFile>,
    /// The running pass's sources of sorted rows, by segment.
    sorted: BTreeMap<usize, SortedSource<'p>>,
}

fn footprint(waiting: &BTreeMap<usize, SortedRuns>) -> usize {
    waiting.values().map(SortedRuns::footprint).sum()
}

/// Where the streams and output parts start of the source that feeds `segment`.
pub(super) fn source_offset(plan: &Plan, segment: usize, files: &[Vec<InputFile>]) -> SplitOffset {
    let (mut offset, sources) =
        (SplitOffset::default(), &plan.passes[plan.segments[segment].pass].sources);
    for earlier in sources.iter().take_while(|it| it.segment != segment) {
        match earlier.kind {
            SourceKind::Input(input) => offset.source += files[input].len(),
            SourceKind::Exec(_) => offset.source += 1,
            _ => offset.stream += 1,
        }
    }
    SplitOffset { stream: offset.stream + offset.source, ..offset }
}

impl<'p> LocalRun<'p> {
    pub fn new(runner: PassRunner<'p>, files: Vec<Vec<InputFile>>) -> Self {
        let (
            sample,
            kept,
            observers,
            cache,
            intercept,
            shuffled,
            table_rows,
            hashed,
            printed,
            sorted,
        ) = Default::default();
        Self {
            runner,
            files,
            sample,
            kept,
            observers,
            cache,
            intercept,
            shuffled,
            table_rows,
            hashed,
            printed,
            sorted,
        }
    }

    /// `outputs` has a writer for each of the plan's outputs, or none at all if nothing is written.
    pub fn run(self, outputs: &[OutputWriter<'_>], metrics: &mut RunMetrics<'_>) -> Result<()> {
        let passes = self.runner.plan.passes.len();
        self.run_first(passes, outputs, metrics)
    }

    pub fn run_first(
        mut self,
        passes: usize,
        outputs: &[OutputWriter<'_>],
        metrics: &mut RunMetrics<'_>,
    ) -> Result<()> {
        let plan = self.runner.plan;
        for pass in 0..passes {
            self.load_tables(pass, metrics)?;
            let (phase, started) = (phase_name(plan, pass), Instant::now());
            let ran = self.run_pass(pass, &phase, outputs, metrics);
            metrics.phases.push(Phase::since(&phase, started));
            ran?;
            // A sample says too little about the whole input, and a trace is to find out what is wrong.
            if self.sample_of(pass).is_none() && plan.trace.is_none() {
                metrics.check_pass(pass)?;
            }
        }
        Ok(())
    }

    fn sample_of(&self, pass: usize) -> Option<u64> {
        let plan = self.runner.plan;
        let is_shown =
            plan.passes.last().is_some_and(|last| last.branch == plan.passes[pass].branch);
        self.sample.filter(|_| is_shown || !plan.passes[pass].is_of_table())
    }

    fn run_pass(
        &mut self,
        pass: usize,
        phase: &str,
        outputs: &[OutputWriter<'_>],
        metrics: &mut RunMetrics<'_>,
    ) -> Result<()> {
        let (plan, kept, observers) = (self.runner.plan, self.kept, self.observers);
        let cache = self.cache.filter(|cache| cache.serves(pass, &self.runner, &self.files));
        let mut sorters = PassSorters::new(plan, pass, self.runner.space);
        if cache.is_none() {
            // A quarter is left for the tables that are read later, so that a small one need not spill.
            sorters = sorters.for_whole_pass(self.room_for_tables() / 4 * 3, self.runner.space);
        }
        let targets =
            sorters.targets(|output| match output.and_then(|index| observers.get(index)) {
                Some(&observer) => TargetKind::Observe(observer),
                None => TargetKind::End {
                    output: output.and_then(|index| Some((index, outputs.get(index)?))),
                    kept,
                },
            });
        let (space, monitor) = (self.runner.space, self.runner.monitor);
        let mut programs = BTreeMap::new();
        for index in plan.programs_in(pass) {
            let run = ProgramRun::start(&plan.programs[index], plan.folder(), space, monitor)?;
            programs.insert(index, run);
        }
        for (number, source) in plan.passes[pass].sources.iter().enumerate() {
            self.open(source)?;
            let reading = self.reading(pass, source);
            self.runner.monitor.begin(phase, reading.source.total_bytes());
            let consume = &mut |mut task_output: TaskOutput| {
                self.intercept.inspect(|intercept| intercept(pass, &mut task_output));
                let piped = std::mem::take(&mut task_output.piped);
                metrics.take(source.segment, task_output, outputs)?;
                piped.into_iter().try_for_each(|piped| {
                    let run = programs.get_mut(&piped.program).expect("the pass has started it");
                    run.push(&piped.text, piped.starts_task)
                })
            };
            match cache {
                Some(cache) => cache.run(
                    &self.runner,
                    (number, reading.offset),
                    &self.files,
                    (&sorters, &targets),
                    consume,
                )?,
                None => self.runner.run(&reading, &targets, consume)?,
            }
            drop(reading);
            self.sorted.remove(&source.segment);
            if let SourceKind::Exec(program) = source.kind {
                self.printed.remove(&program);
            }
        }
        self.runner.tables.clear();
        outputs.iter().for_each(OutputWriter::drop_spare_buffers);
        self.keep_rows(pass, sorters)?;
        for (index, run) in programs {
            let program = &plan.programs[index].program;
            monitor.begin(&format!("exec {}", program.command[0]), None);
            let printed = run.finish()?;
            metrics.add_program_report(index, printed.report)?;
            self.printed.insert(index, exec::as_input(program, printed.stdout, space)?);
        }
        Ok(())
    }

    fn hashed_bytes(&self) -> usize {
        self.hashed.values().map(HashTable::bytes).sum()
    }

    fn room_for_tables(&self) -> usize {
        let taken = footprint(&self.table_rows) + self.hashed_bytes();
        self.runner.space.resident_bytes().saturating_sub(taken)
    }

    /// Ends a pass's sorts. Their rows stay in memory as far as later passes can spare it.
    fn keep_rows(&mut self, pass: usize, mut sorters: PassSorters<'_>) -> Result<()> {
        let (plan, resident) = (self.runner.plan, self.runner.space.resident_bytes());
        for TableTarget { join, sorter, collector } in sorters.joins {
            let build = || collector.map_or(Ok(None), |collector| collector.finish(&sorter));
            if let Some(table) = self.runner.pool.install(build)? {
                self.hashed.insert(join.id, table);
            } else {
                let rows = self.runner.finish(sorter, self.room_for_tables())?;
                self.table_rows.insert(join.id, rows);
            }
        }
        let mut later_sinks = (pass + 1..plan.passes.len()).flat_map(|later| plan.sinks(later));
        let table_bytes: usize = self.table_rows.values().map(|rows| rows.size().1).sum();
        let needs_room = table_bytes + self.hashed_bytes() > resident / 8
            || later_sinks.any(|(_, sink)| matches!(sink, Sink::Shuffle(_) | Sink::Table(_)));
        for (shuffle, sorter) in sorters.shuffles {
            if let Some(pool) = sorters.pools.remove(&shuffle) {
                self.runner.pool.install(|| pool.finish(&sorter))?;
            }
            let room = resident.saturating_sub(footprint(&self.shuffled));
            let sorted = self.runner.finish(sorter, if needs_room { room } else { usize::MAX })?;
            self.shuffled.insert(shuffle, sorted);
        }
        Ok(())
    }

    /// Prepares a source of sorted rows, once. The sources before it must have been run.
    fn open(&mut self, source: &Source) -> Result<()> {
        let (runner, plan) = (&self.runner, self.runner.plan);
        let opened = match source.kind {
            _ if self.sorted.contains_key(&source.segment) => return Ok(()),
            SourceKind::Shuffle(index) => {
                let rows =
                    self.shuffled.remove(&index).expect("a shuffle is filled before it is read");
                let kind = RowKind::Shuffle(&plan.shuffles[index]);
                runner.sorted_source(kind, rows, plan.range_parts(index))?
            }
            SourceKind::Unmatched(id) => {
                let join = plan.join(id).join;
                let rows = match &runner.tables[&id] {
                    JoinTable::InMemory(index) => {
                        runner.pool.install(|| index.unmatched(join, runner.space))?
                    }
                    JoinTable::Hashed(_) => unreachable!("such a join has an index"),
                    JoinTable::Resolved(_) => {
                        self.table_rows.remove(&id).expect("resolving leaves them")
                    }
                };
                runner.sorted_source(RowKind::Unmatched(join), rows, None)?
            }
            SourceKind::Input(_) | SourceKind::Rows(_) | SourceKind::Exec(_) => return Ok(()),
        };
        self.sorted.insert(source.segment, opened);
        Ok(())
    }

    fn reading<'r>(&'r self, pass: usize, source: &'r Source) -> Reading<'r> {
        let (plan, segment) = (self.runner.plan, source.segment);
        let mut offset = source_offset(plan, segment, &self.files);
        let (source, sample) = match &source.kind {
            &SourceKind::Input(input) => {
                let queue = FileQueue::new(&plan.inputs[input].input, &self.files[input]);
                (PassSource::Files(queue), self.sample_of(pass))
            }
            SourceKind::Exec(index) => {
                let input = &plan.programs[*index].program.pipe.printed;
                let file = std::slice::from_ref(&self.printed[index]);
                (PassSource::Files(FileQueue::new(input, file)), None)
            }
            SourceKind::Rows(rows) => (PassSource::records(rows), None),
            SourceKind::Shuffle(_) | SourceKind::Unmatched(_) => {
                // In a map-only job, a join's unmatched rows go to the part of the last file.
                offset.source = offset.source.saturating_sub(1);
                (PassSource::sorted(&self.sorted[&segment]), None)
            }
        };
        Reading { source, segment, offset, sample }
    }

    /// Gives each join of a pass its table. The smallest tables have the first claim on memory.
    fn load_tables(&mut self, pass: usize, metrics: &mut RunMetrics<'_>) -> Result<()> {
        let (plan, space) = (self.runner.plan, self.runner.space);
        let need = |it: PlanJoin<'_>| {
            let rows = self.table_rows.get(&it.join.id);
            (rows.map_or(0, |rows| Index::estimate(it.join, rows)), it.join.id)
        };
        let mut needs: Vec<_> = plan.joins_in(pass).map(need).collect();
        let mut left = space.resident_bytes().saturating_sub(self.hashed_bytes());
        for planned @ PlanJoin { join, .. } in plan.joins_in(pass) {
            let (phase, started) = (format!("join {}", join.table), Instant::now());
            self.runner.monitor.begin(&phase, None);
            let own = needs.remove(0);
            let smaller: usize =
                needs.iter().filter(|need| **need < own).map(|(bytes, _)| bytes).sum();
            let table = if let Some(table) = self.hashed.remove(&join.id) {
                JoinTable::Hashed(table.into())
            } else {
                let rows =
                    self.table_rows.remove(&join.id).expect("a table is read before its joins");
                let allowance = left.saturating_sub(smaller);
                match self.runner.pool.install(|| Index::build(join, &rows, allowance, space))? {
                    Some(index) => {
                        left = left.saturating_sub(index.bytes());
                        JoinTable::InMemory(index)
                    }
                    None => self.resolve(pass, planned, rows, &phase, metrics)?,
                }
            };
            self.runner.tables.insert(join.id, table);
            metrics.phases.push(Phase::since(&phase, started));
        }
        Ok(())
    }

    /// Finds the matches of all the records that will reach a join, whose table does not fit in memory.
    fn resolve(
        &mut self,
        pass: usize,
        planned: PlanJoin<'_>,
        rows: SortedRuns,
        phase: &str,
        metrics: &mut RunMetrics<'_>,
    ) -> Result<JoinTable> {
        let (plan, space, monitor) = (self.runner.plan, self.runner.space, self.runner.monitor);
        let requests = Sorter::new(space, space.run_bytes(true), None);
        for source in plan.sources_of(planned) {
            if let SourceKind::Input(input) = source.kind {
                let mut streams = self.files[input].iter_mut().filter(|file| file.size.is_none());
                streams.try_for_each(|file| {
                    file.spool(&space.temp_dir, || monitor.check_cancelled())
                })?;
            }
            self.open(source)?;
            let reading = self.reading(pass, source);
            monitor.begin(phase, reading.source.total_bytes());
            let bytes = self.runner.gather_requests(&reading, planned, &requests)?;
            let Some(bytes) = bytes else { break };
            metrics.note_dry_run(source.segment, bytes);
        }
        monitor.begin(phase, None);
        let (join, requests) =
            (planned.join, self.runner.finish(requests, space.resident_bytes() / 2)?);
        let (answers, unmatched) =
            self.runner.pool.install(|| resolve(join, rows, requests, space))?;
        self.table_rows.extend(join.keeps_unmatched_rows().then_some((join.id, unmatched)));
        Ok(JoinTable::Resolved(answers))
    }
}

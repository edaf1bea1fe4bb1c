//! Runs one pass on all the workers of this process. Local runs, trials and Spark tasks all use it.
//!
//! `source` and `file_queue` supply the tasks, `sequencer` puts their outputs in input order, and
//! `sorters` take the rows.

mod file_queue;
mod sequencer;
mod sorters;
mod source;

use rayon::ThreadPool;

use self::sequencer::Sequencer;
use super::monitor::Monitor;
use super::worker::{PassTarget, Route, RowKind, SplitOffset, TargetKind, TaskOutput, Worker};
use crate::error::{ErrorKind, Result};
use crate::operators::join::JoinTables;
use crate::plan::{Branch, Plan, PlanJoin, Shuffle, SourceKind};
use crate::shuffle::{KeySample, SortedRuns, Sorter, Workspace};

pub(crate) use file_queue::FileQueue;
pub(super) use sequencer::Consumer;
pub(crate) use sorters::PassSorters;
pub(crate) use source::{PassSource, SortedSource};

/// Enough to give the processes of a parallel program about equal shares.
const TASKS_PER_PROCESS: usize = 4;

pub(super) struct PassRunner<'p> {
    pub plan: &'p Plan,
    pub space: &'p Workspace,
    pub monitor: &'p Monitor,
    pub pool: ThreadPool,
    /// Every join on the way to a target needs its table here.
    pub tables: JoinTables,
}

/// One read of a source, or of a split of it.
pub(super) struct Reading<'r> {
    pub source: PassSource<'r>,
    /// The segment that its records enter.
    pub segment: usize,
    pub offset: SplitOffset,
    /// For a preview: how many of its records are read.
    pub sample: Option<u64>,
}

impl<'p> PassRunner<'p> {
    pub fn new(plan: &'p Plan, space: &'p Workspace, monitor: &'p Monitor) -> Result<Self> {
        space.keep_freed_memory();
        Ok(Self { plan, space, monitor, pool: space.start_threads()?, tables: JoinTables::new() })
    }

    /// Takes a source's records to `targets`. `consume` gets the results in input order.
    pub fn run(
        &self,
        reading: &Reading<'_>,
        targets: &[PassTarget<'_, '_>],
        consume: Consumer<'_>,
    ) -> Result<()> {
        let (route, sequencer) =
            (self.route(reading, targets), Sequencer::new(consume, self.space.waiting_bytes()));
        let flushed = self.pool.broadcast(|_| self.work(reading, route, &sequencer));
        let ended = sequencer.finish();
        if route.is_dry_run() {
            flushed.into_iter().collect::<Result<()>>().and(ended)
        } else {
            ended
        }
    }

    /// The same on the calling worker alone, while the others run other sources. It fails for lack of memory
    /// if a task needs more than one worker's share.
    pub fn run_on_this_worker(
        &self,
        reading: &Reading<'_>,
        targets: &[PassTarget<'_, '_>],
        consume: Consumer<'_>,
    ) -> Result<()> {
        let mut sequencer = Sequencer::new(consume, self.space.waiting_bytes());
        sequencer.is_one_of_many = true;
        self.work(reading, self.route(reading, targets), &sequencer).and(sequencer.finish())
    }

    fn route<'r, 'o>(
        &'r self,
        reading: &Reading<'_>,
        targets: &'r [PassTarget<'r, 'o>],
    ) -> Route<'r, 'o> {
        let Reading { segment, offset, .. } = *reading;
        Route { plan: self.plan, tables: &self.tables, segment, targets, offset }
    }

    /// One worker's part of a run. Its error is only that of its last flush.
    fn work(
        &self,
        reading: &Reading<'_>,
        route: Route<'_, '_>,
        sequencer: &Sequencer<'_>,
    ) -> Result<()> {
        let _guard = sequencer.guard();
        let (mut worker, source) = (Worker::new(route, self.space), &reading.source);
        worker.sample = reading.sample;
        worker.measures_input =
            !matches!(source, PassSource::Files(queue) if !queue.may_repeat_values());
        let drained = source.drain(&mut worker, sequencer, self.space, self.monitor);
        let has_succeeded = drained.unwrap_or_else(|error| {
            sequencer.fail(error);
            false
        });
        // The real pass needs the requests of all the records before the one that fails.
        let flushed = if has_succeeded || route.is_dry_run() { worker.finish() } else { Ok(()) };
        flushed.inspect_err(|error| sequencer.fail(error.clone()))
    }

    /// Runs a source as far as a join, and adds its records' requests to `sorter`. Returns how many bytes
    /// of input it read, or `None` if an error in the data ended it, which the real pass will meet too.
    pub fn gather_requests(
        &self,
        reading: &Reading<'_>,
        PlanJoin { join, at }: PlanJoin<'_>,
        sorter: &Sorter<'_>,
    ) -> Result<Option<u64>> {
        let (target, mut bytes) = (PassTarget { at, kind: TargetKind::Requests(join, sorter) }, 0);
        let ran = self.run(reading, &[target], &mut |TaskOutput { input_bytes, error, .. }| {
            bytes += input_bytes;
            error.map_or(Ok(()), Err)
        });
        match ran {
            Err(error) if error.kind() == ErrorKind::Data => Ok(None),
            ran => ran.map(|()| Some(bytes)),
        }
    }

    /// Divides sorted rows into tasks. With `parts`, a task also starts wherever one of that many parts
    /// of a range-partitioned output does.
    pub fn sorted_source(
        &self,
        kind: RowKind<'p>,
        sorted: SortedRuns,
        parts: Option<usize>,
    ) -> Result<SortedSource<'p>> {
        let cuts_into = |shuffle: &Shuffle, parts| -> Result<_> {
            let sample = KeySample::for_parts(parts, shuffle.part_sampling());
            Ok(self.sample(shuffle, &sorted, sample)?.cuts(parts))
        };
        let cuts = match (kind, parts) {
            (RowKind::Shuffle(shuffle), Some(parts)) => cuts_into(shuffle, parts)?,
            _ => Vec::new(),
        };
        // Run on a worker thread, where the allocator can reuse the memory freed by spilled runs.
        let ranges_at = |cuts: &[Vec<u8>]| {
            self.pool.install(|| sorted.ranges(&kind.task_prefix(), cuts, self.space))
        };
        let (mut ranges, threads) = (ranges_at(&cuts), self.space.threads);
        // A program may be slow on few records, and its processes get whole tasks.
        if let RowKind::Shuffle(shuffle) = kind
            && self.plan.divides_groups(shuffle)
            && threads > 1
            && ranges.len() < TASKS_PER_PROCESS * threads
        {
            ranges = ranges_at(&cuts_into(shuffle, TASKS_PER_PROCESS * threads)?);
        }
        Ok(SortedSource { kind, sorted, ranges, cuts })
    }

    pub fn finish(&self, sorter: Sorter<'_>, may_keep: usize) -> Result<SortedRuns> {
        self.pool.install(|| sorter.finish(may_keep))
    }

    pub fn sample(
        &self,
        shuffle: &Shuffle,
        rows: &SortedRuns,
        sample: KeySample,
    ) -> Result<KeySample> {
        self.pool.install(|| shuffle.sample(rows, sample, self.space))
    }
}

pub(super) fn phase_name(plan: &Plan, pass: usize) -> String {
    let branch = &plan.passes[pass].branch;
    let verb = match (&plan.passes[pass].sources[0].kind, branch.title()) {
        (&SourceKind::Shuffle(shuffle), _) => match plan.shuffles[shuffle] {
            Shuffle::Records(_) => "merge",
            Shuffle::Reduce(_) => "reduce",
            Shuffle::Scan(_) => "scan",
        },
        (SourceKind::Exec(_), _) => "read from exec",
        (_, title) => return title.unwrap_or_else(|| "map".to_owned()),
    };
    // The trunk's first pass comes before an output's own.
    let alike = plan.passes.iter().enumerate().filter(|(_, other)| other.branch == *branch);
    let (first, alike) =
        (usize::from(matches!(branch, Branch::Output(_))), alike.map(|(at, _)| at));
    let number = first + alike.clone().take_while(|&other| other <= pass).count();
    let verb =
        if first + alike.count() > 2 { format!("{verb} (pass {number})") } else { verb.to_owned() };
    branch.title().map_or(verb.clone(), |title| format!("{title}: {verb}"))
}

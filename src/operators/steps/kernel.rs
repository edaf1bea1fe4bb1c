//! [`Kernel`], a worker's instance of a step, [`ChainRunner`], which holds a chain of them, and [`Next`],
//! through which each calls the rest. This is the only place where failed rows are removed from a batch.

use schemars::JsonSchema;
use serde::Deserialize;

use super::counts::{CounterValue, StepCounts};
use super::projection::Projection;
use super::scope::StepInfo;
use super::sighting::{Refusal, Seen, Sighting, Watched};
use crate::data::{Batch, Column, Failure, Values};
use crate::error::Result;
use crate::formats::KeySurvey;
use crate::shuffle::row::Position;

/// What becomes of a record that the step cannot read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum OnError {
    /// It is a bad record.
    #[default]
    Fail,
    /// It is dropped, and not counted as bad.
    Drop,
    /// It is kept, with null in every field that the step writes. A `parse-*` step makes only the field
    /// that failed null.
    Keep,
}

impl OnError {
    /// With `on-error: keep`, turns the non-fatal failures into nulls in the columns that the step
    /// wrote.
    pub fn forgive(self, written: &mut [Column<'_>], failures: &mut Vec<Failure>) {
        if self == Self::Keep {
            for failure in failures.extract_if(.., |failure| !failure.is_fatal) {
                written.iter_mut().for_each(|column| erase(column, failure.row as usize));
            }
        }
    }
}

fn erase(column: &mut Column<'_>, row: usize) {
    match &mut column.values {
        Values::Unused => return,
        Values::Int(values) => values[row] = 0,
        Values::Wide(values) => values[row] = 0,
        Values::Float(values) => values[row] = 0.0,
        Values::Text(values) => values[row] = "",
    }
    column.nulls.set(row);
}

/// A bad record.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Rejection {
    /// The row of the pushed batch that it comes from.
    pub origin: u32,
    /// The step's name, or `input`.
    pub step: &'static str,
    /// The number of the step's stage, which is unique within the job.
    pub stage: usize,
    pub message: String,
    /// Whether it fails the job, whatever `bad-records` allows.
    pub is_fatal: bool,
}

/// What leaves a chain.
pub(crate) enum ChainOutput<'a> {
    /// A non-empty batch of bounded size, for the sink with this number.
    Records(usize, Batch<'a>),
    Bad(Rejection),
    /// A `counter` saw a value for the first time since its counts were last taken.
    Counted(CounterValue),
    Seen(Sighting),
}

/// Each time this many more bad records are pending, the later steps catch up and the bad records are
/// released. This bounds memory: one giant input record can produce millions of them.
const HELD_AT_ONCE: usize = 1024;
/// The same where chains fork. Releasing early then gives up the order within one batch, since the later
/// branches have not seen it yet, so it is only a guard.
const HELD_AT_ONCE_IF_FORKED: usize = 1 << 17;

type ChainSink<'s> = &'s mut dyn FnMut(ChainOutput<'_>) -> Result<()>;

/// The way of one source batch through the chains.
struct Passage {
    /// The position of the batch's first record in its source.
    source: Position,
    is_forked: bool,
    /// Outputs whose order is not final yet, each with its origin (its row in the source batch) and, if
    /// chains fork, its chain. They are held because an early step finds the bad records of a whole batch
    /// before a later step finds any. Outputs with the same origin and chain are already in order.
    held: Vec<(u32, usize, ChainOutput<'static>)>,
    watched: Watched,
}

impl Passage {
    fn hold(&mut self, origin: u32, chain: usize, output: ChainOutput<'static>) {
        self.held.push((origin, if self.is_forked { chain } else { 0 }, output));
    }

    fn is_about_to_fill(&self) -> bool {
        let most = if self.is_forked { HELD_AT_ONCE_IF_FORKED } else { HELD_AT_ONCE };
        (self.held.len() + 1).is_multiple_of(most)
    }

    /// Passes the outputs whose origin is at most `last` to the sink, in order of origin.
    fn release(&mut self, last: u32, sink: ChainSink<'_>) -> Result<()> {
        self.held.sort_by_key(|&(origin, chain, _)| (origin, chain));
        let ready = self.held.partition_point(|&(origin, ..)| origin <= last);
        self.held.drain(..ready).try_for_each(|(.., output)| sink(output))
    }
}

/// Where the records go after a chain's last step.
pub(crate) enum Downstream<'p> {
    Sink(usize),
    /// Each of these gets them all.
    Chains(Vec<ChainRunner<'p>>),
}

/// One worker's instance of a chain, and of the chains that it feeds.
pub(crate) struct ChainRunner<'p> {
    id: usize,
    entered: u64,
    /// The step and the stage of the records that its source cannot read.
    pub source_step: (&'static str, usize),
    pub input_keys: KeySurvey,
    stages: Vec<StepState<'p>>,
    downstream: Downstream<'p>,
}

impl<'p> ChainRunner<'p> {
    pub(super) fn new(id: usize, stages: Vec<StepState<'p>>, downstream: Downstream<'p>) -> Self {
        let (source_step, input_keys) = (("input", 1), KeySurvey::default());
        Self { id, entered: 0, source_step, input_keys, stages, downstream }
    }

    /// Runs the steps on a batch, whose first record is at `source`. `failures` lists the rows that the
    /// input could not read. `sink` receives the records in order, and the bad records in the order in
    /// which processing one record at a time would find them.
    pub fn push(
        &mut self,
        batch: Batch<'_>,
        failures: Vec<Failure>,
        source: Position,
        may_be_oversized: bool,
        sink: ChainSink<'_>,
    ) -> Result<()> {
        let (held, watched) = Default::default();
        let mut passage = Passage { source, is_forked: self.is_forked(), held, watched };
        let mut first = self.entry(sink, &mut passage);
        first.measures = may_be_oversized;
        let pushed = first.push_checked(batch, failures, OnError::Fail);
        // The bad records that were found count even if the batch then failed the job.
        pushed.and(passage.release(u32::MAX, sink))
    }

    fn is_forked(&self) -> bool {
        match &self.downstream {
            Downstream::Sink(_) => false,
            Downstream::Chains(chains) => chains.len() > 1 || chains.iter().any(Self::is_forked),
        }
    }

    fn entry<'r>(&'r mut self, sink: ChainSink<'r>, passage: &'r mut Passage) -> Next<'r, 'p> {
        let Self { id, entered, source_step: (step, stage), input_keys, stages, downstream } = self;
        Next {
            step,
            stage: *stage,
            chain: *id,
            passed: entered,
            keys: input_keys,
            rest: stages,
            downstream,
            sink,
            passage,
            measures: false,
        }
    }

    /// Moves each chain's counts since the last call to `all`, under its id.
    pub fn take_counts(&mut self, all: &mut Vec<(usize, StepCounts)>) {
        let mut step_counts = StepCounts::default();
        step_counts.records.push(std::mem::take(&mut self.entered));
        step_counts.keys.push(std::mem::take(&mut self.input_keys));
        self.stages.iter_mut().for_each(|stage| stage.drain(&mut step_counts));
        all.push((self.id, step_counts));
        if let Downstream::Chains(chains) = &mut self.downstream {
            chains.iter_mut().for_each(|chain| chain.take_counts(all));
        }
    }
}

/// A step in one worker's chain.
pub(crate) struct StepState<'p> {
    info: &'p StepInfo,
    kernel: Box<dyn Kernel + 'p>,
    passed: u64,
    keys: KeySurvey,
}

impl<'p> StepState<'p> {
    pub fn new(info: &'p StepInfo, kernel: Box<dyn Kernel + 'p>) -> Self {
        Self { info, kernel, passed: 0, keys: KeySurvey::default() }
    }

    pub fn drain(&mut self, step_counts: &mut StepCounts) {
        step_counts.records.push(std::mem::take(&mut self.passed));
        step_counts.keys.push(std::mem::take(&mut self.keys));
        self.kernel.drain_counters(step_counts);
    }
}

/// Receives one step's results and passes them to the rest of the chain.
pub(crate) struct Next<'r, 'p> {
    step: &'static str,
    stage: usize,
    chain: usize,
    passed: &'r mut u64,
    keys: &'r mut KeySurvey,
    rest: &'r mut [StepState<'p>],
    downstream: &'r mut Downstream<'p>,
    sink: ChainSink<'r>,
    passage: &'r mut Passage,
    /// Whether to measure each batch and split it if it holds too much text. Most steps cannot produce
    /// such a batch.
    pub measures: bool,
}

impl<'p> Next<'_, 'p> {
    /// The position of the source batch that the records' origins refer to.
    pub fn source(&self) -> Position {
        self.passage.source
    }

    /// Records which of the keys that the step looks for were seen in the data.
    pub fn note_keys(&mut self, survey: KeySurvey) {
        self.keys.merge(survey);
    }

    pub fn note_value(&mut self, origin: u32, value: CounterValue) {
        self.passage.hold(origin, self.chain, ChainOutput::Counted(value));
    }

    pub fn report(&mut self, sighting: Sighting) -> Result<()> {
        (self.sink)(ChainOutput::Seen(sighting))
    }

    /// Passes a batch on, and reports the `watched` records that a step fails on before the next probe.
    pub(super) fn push_watched(&mut self, batch: Batch<'_>, watched: Watched) -> Result<()> {
        let outer = std::mem::replace(&mut self.passage.watched, watched);
        self.push(batch).map(|()| self.passage.watched = outer)
    }

    /// Passes a batch on, unless it is empty.
    pub fn push(&mut self, batch: Batch<'_>) -> Result<()> {
        if batch.is_empty() {
            return Ok(());
        }
        if self.measures && batch.is_oversized() {
            return batch.halves().try_for_each(|half| self.push(half));
        }
        *self.passed += batch.len() as u64;
        if let Some((kernel, mut next)) = self.following() {
            return kernel.push(batch, &mut next);
        }
        match self.downstream {
            Downstream::Sink(sink) => (self.sink)(ChainOutput::Records(*sink, batch)),
            Downstream::Chains(chains) => {
                let batches = std::iter::repeat_n(batch, chains.len());
                let mut pairs = chains.iter_mut().zip(batches);
                pairs
                    .try_for_each(|(chain, batch)| chain.entry(self.sink, self.passage).push(batch))
            }
        }
    }

    /// For a fused kernel, which also does the following step's work: counts `records` records as
    /// passed to that step, and returns the `Next` that receives that step's results.
    pub fn bypass(&mut self, records: usize) -> Next<'_, 'p> {
        *self.passed += records as u64;
        self.following().expect("a fused step stays in the chain").1
    }

    fn following(&mut self) -> Option<(&mut (dyn Kernel + 'p), Next<'_, 'p>)> {
        let (StepState { info, kernel, passed, keys }, rest) = self.rest.split_first_mut()?;
        let (step, stage) = (info.name, info.stage);
        let next = Next {
            step,
            stage,
            chain: self.chain,
            passed,
            keys,
            rest,
            downstream: self.downstream,
            sink: self.sink,
            passage: self.passage,
            measures: false,
        };
        Some((kernel.as_mut(), next))
    }

    /// Passes on a batch with the columns that the step wrote for it.
    pub fn push_written<'a>(
        &mut self,
        batch: Batch<'a>,
        projection: &Projection,
        mut written: Vec<Column<'a>>,
        mut failures: Vec<Failure>,
        on_error: OnError,
    ) -> Result<()> {
        on_error.forgive(&mut written, &mut failures);
        self.push_checked(projection.arrange(batch, written), failures, on_error)
    }

    /// Passes on the rows that did not fail.
    pub fn push_checked(
        &mut self,
        batch: Batch<'_>,
        failures: Vec<Failure>,
        on_error: OnError,
    ) -> Result<()> {
        if failures.is_empty() {
            return self.push(batch);
        }
        let rows = 0..batch.len() as u32;
        self.sift(&batch.origins, rows, failures, on_error, |next, rows| {
            next.push(batch.take(rows))
        })
    }

    /// Calls `pass` with those of the ascending `rows` that did not fail, and rejects the failures
    /// unless the step drops them.
    ///
    /// If records were processed one at a time, an earlier row with the same origin as a failure would
    /// reach the end of the chain, or fail on the way, first. To keep that order, the rows are passed
    /// in runs that end at such failures.
    pub fn sift(
        &mut self,
        origins: &[u32],
        rows: impl IntoIterator<Item = u32>,
        mut failures: Vec<Failure>,
        on_error: OnError,
        mut pass: impl FnMut(&mut Self, &[u32]) -> Result<()>,
    ) -> Result<()> {
        Failure::settle(&mut failures);
        let mut rows = rows.into_iter().peekable();
        let mut run = Vec::new();
        for Failure { row: failed, message, is_fatal, .. } in failures {
            run.extend(std::iter::from_fn(|| rows.next_if(|&row| row < failed)));
            rows.next_if_eq(&failed);
            let (origin, is_bad) =
                (origins[failed as usize], on_error == OnError::Fail || is_fatal);
            if self.passage.watched.origins.binary_search(&origin).is_ok() {
                let refusal = if is_bad { Refusal::Bad(message.clone()) } else { Refusal::Dropped };
                let seen = Seen::Refused { step: self.step, stage: self.stage, refusal };
                self.report(Sighting { probe: self.passage.watched.probe, seen })?;
            }
            if !is_bad {
                continue;
            }
            let catch_up = self.passage.is_about_to_fill();
            if catch_up || run.last().is_some_and(|&row| origins[row as usize] == origin) {
                pass(self, &run)?;
                run.clear();
            }
            let rejection =
                Rejection { origin, step: self.step, stage: self.stage, message, is_fatal };
            self.passage.hold(origin, self.chain, ChainOutput::Bad(rejection));
            if catch_up {
                self.passage.release(origin, self.sink)?;
            }
        }
        run.extend(rows);
        pass(self, &run)
    }
}

/// One worker's instance of a step. A step with no state is its own kernel.
pub(crate) trait Kernel: Send {
    /// Processes a non-empty batch. An error fails the job; bad records go to `next`.
    fn push(&mut self, batch: Batch<'_>, next: &mut Next<'_, '_>) -> Result<()>;

    /// Moves the kernel's counter values into the step counts.
    fn drain_counters(&mut self, _counts: &mut StepCounts) {}
}

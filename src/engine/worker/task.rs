//! One task: a chunk of input or a range of sorted rows, on its way through a worker.

use std::mem::take;

use super::range::{self, RowKind};
use super::sink::{BatchPlace, Sink, move_output};
use super::state::Worker;
use super::task_output::{Event, TaskOutput};
use crate::data::scalar::record_to_json;
use crate::data::{Batch, Failure, excerpt};
use crate::engine::report::BadRecord;
use crate::error::{Code, Error, Result};
use crate::formats::{Chunk, KeySurvey, Origins, RecordSink};
use crate::operators::steps::{ChainOutput, Rejection};
use crate::shuffle::row::{Position, RowSlice};
use crate::shuffle::{KeyRange, MemoryGate, Merger, SortedRuns};
use crate::storage::InputFile;

/// The file and line of a record, if it has them, and its text.
type Description = (Option<(String, u64)>, String);

/// How far a task got, which tells a replay where to start going one record at a time.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct TaskProgress {
    /// The sorted rows that were taken with no error.
    merged_rows: u64,
    now: Mark,
    /// The start of the latest batch before which all records are known to be valid.
    valid: Mark,
    bad_records_handed_over: usize,
    /// Whether the pass has failed, for a reason that need not be this task's.
    pub was_stopped: bool,
}

#[derive(Debug, Clone, Copy, Default)]
struct Mark {
    /// The records that entered the chain.
    records: u64,
    bad_records: usize,
    /// The number of events in the task output being filled.
    events: usize,
}

impl TaskProgress {
    /// Replaces the events that follow the last valid record with those from a replay.
    pub fn replace_unsure_events(&self, events: &mut Vec<Event>, replayed: Vec<Event>) {
        let mut repeats = self.bad_records_handed_over.saturating_sub(self.valid.bad_records);
        events.truncate(self.valid.events);
        events.extend(replayed.into_iter().skip_while(|event| {
            let is_repeat = repeats > 0;
            repeats -= usize::from(is_repeat && matches!(event, Event::Bad(_)));
            is_repeat
        }));
    }
}

pub(crate) struct Task<'t, 'p, 'o> {
    worker: &'t mut Worker<'p, 'o>,
    position: Position,
    /// How many records each sink has taken.
    passed: Vec<u64>,
    source: usize,
    pub task_output: TaskOutput,
    event_bytes: usize,
    hand_over: &'t dyn Fn(TaskOutput) -> Result<()>,
    progress: TaskProgress,
    /// In a replay: how far the first attempt came.
    first_attempt: Option<TaskProgress>,
}

impl<'t, 'p, 'o> Task<'t, 'p, 'o> {
    pub(super) fn new(
        worker: &'t mut Worker<'p, 'o>,
        position: Position,
        source: usize,
        hand_over: &'t dyn Fn(TaskOutput) -> Result<()>,
    ) -> Self {
        let (task_output, event_bytes, progress, first_attempt) = Default::default();
        Self {
            passed: vec![0; worker.sinks.len()],
            worker,
            position,
            source,
            task_output,
            event_bytes,
            hand_over,
            progress,
            first_attempt,
        }
    }

    /// Makes this task a replay: it skips the records known to be valid, processes the rest one at a
    /// time, and hands nothing over.
    pub(super) fn replaying(self, first_attempt: TaskProgress) -> Self {
        Self { first_attempt: Some(first_attempt), ..self }
    }

    /// Decodes a chunk of the input file `file`.
    pub fn read_chunk(&mut self, file: &InputFile, chunk: &dyn Chunk, buffer: &[u8]) -> Result<()> {
        let blank_lines = chunk.decode(buffer, &mut FromFile { task: self, file })?;
        self.task_output.skipped_lines += blank_lines;
        Ok(())
    }

    /// Merges a range of sorted rows.
    pub fn read_range(
        &mut self,
        kind: RowKind<'_>,
        sorted: &SortedRuns,
        range: &KeyRange,
        merger: &mut Merger,
        gate: &MemoryGate<'_>,
    ) -> Result<()> {
        gate.admit_record(sorted.largest_block(range))?;
        let (space, mut merged_rows) = (self.worker.space, 0);
        let valid_rows = self.first_attempt.map_or(u64::MAX, |first| first.merged_rows);
        let merge = &mut |visit: &mut dyn FnMut(RowSlice<'_>) -> Result<()>| {
            merger.read(sorted, range, space, &mut |rows| {
                let at_once = if merged_rows < valid_rows { rows.spans.len() } else { 1 };
                rows.spans.chunks(at_once).try_for_each(|spans| {
                    visit(RowSlice { spans, ..rows }).map(|()| merged_rows += spans.len() as u64)
                })
            })
        };
        let fields = self.worker.route.fields();
        let groups =
            range::read(kind, fields, space, gate, merge, &mut |batch| self.push_records(batch));
        self.progress.merged_rows = merged_rows;
        self.task_output.groups = groups?;
        // The output may still refuse a record, and a replay would need the range again.
        move_output(&mut self.worker.sinks, &mut self.task_output)?;
        if !self.worker.route.is_dry_run() {
            sorted.discard(range, space);
        }
        Ok(())
    }

    /// Takes records that have no input text.
    pub fn push_records(&mut self, batch: Batch<'_>) -> Result<()> {
        let (fields, zone) = (self.worker.route.fields(), &self.worker.route.plan.zone);
        let view = &self.worker.route.plan.segments[self.worker.route.segment].view;
        let columns = if self.worker.can_reject { batch.columns.clone() } else { Vec::new() };
        self.push(batch, Vec::new(), &|row| match view {
            Some(view) => (None, view.to_json(&columns, row, zone)),
            None => (None, record_to_json(fields, &columns, row as usize, zone)),
        })
    }

    /// `describe` is called for the rows that turn out to be bad.
    fn push(
        &mut self,
        batch: Batch<'_>,
        failures: Vec<Failure>,
        describe: &dyn Fn(u32) -> Description,
    ) -> Result<()> {
        let (start, rows) = (self.progress.now, batch.len() as u64);
        self.progress.now.records += rows;
        let Some(first_attempt) = self.first_attempt else {
            if self.worker.route.is_dry_run() {
                // Its sink is kept for a replay, which must not write a request twice.
                self.progress.valid = self.progress.now;
            } else if !self.worker.sinks.iter().any(Sink::holds_records) {
                // Records that wait for their part have not been encoded yet.
                self.progress.valid = start;
            }
            return self.run_chain(batch, failures, start, describe);
        };
        let valid_rows = first_attempt.valid.records.saturating_sub(start.records).min(rows);
        (valid_rows as u32..rows as u32).try_for_each(|row| {
            let failure = failures.iter().filter(|failure| failure.row == row);
            let failure = failure.map(|failure| Failure { row: 0, ..failure.clone() }).collect();
            self.run_chain(batch.take(&[row]), failure, start, describe)?;
            move_output(&mut self.worker.sinks, &mut TaskOutput::default())
        })
    }

    /// The batch began at `start`.
    fn run_chain(
        &mut self,
        batch: Batch<'_>,
        failures: Vec<Failure>,
        start: Mark,
        describe: &dyn Fn(u32) -> Description,
    ) -> Result<()> {
        let Self {
            worker,
            position,
            passed,
            source,
            task_output,
            event_bytes,
            hand_over,
            progress,
            ..
        } = self;
        let Worker { route, runner, sinks, space, measures_input, .. } = worker;
        let (part, source) = (*source, Position { record: start.records, ..*position });
        let output_bytes = self.first_attempt.map_or(space.tuning.sort_bytes, |_| usize::MAX);
        let mut has_failed = false;
        runner.push(batch, failures, source, *measures_input, &mut |outcome| {
            let event = match outcome {
                ChainOutput::Records(sink, batch) => {
                    space.check_cancelled()?;
                    let position = Position { record: passed[sink], ..source };
                    let place = BatchPlace { position, source, part };
                    sinks[sink]
                        .push(&batch, place, task_output)
                        .inspect_err(|_| has_failed = true)?;
                    passed[sink] += batch.len() as u64;
                    None
                }
                _ if route.is_dry_run() => None,
                ChainOutput::Bad(Rejection { origin, step, stage, message: error, is_fatal }) => {
                    let (source, record) = describe(origin);
                    let output = route.plan.output_of_stage(stage).map(str::to_owned);
                    let record =
                        BadRecord { source, output, step: step.into(), stage, error, record };
                    if is_fatal {
                        return Err(Error::new(Code::BadValue, record.to_string()));
                    }
                    progress.now.bad_records += 1;
                    Some(Event::Bad(record))
                }
                ChainOutput::Counted(value) => Some(Event::Counted(value)),
                ChainOutput::Seen(sighting) => {
                    *event_bytes += sighting.bytes();
                    task_output.sightings.push(sighting);
                    None
                }
            };
            *event_bytes += event.as_ref().map_or(0, Event::bytes);
            task_output.events.extend(event);
            progress.now.events = task_output.events.len();
            let buffered = sinks.iter().map(Sink::buffered).sum::<usize>();
            if has_failed || buffered.max(*event_bytes) < output_bytes {
                return Ok(());
            }
            move_output(sinks, task_output).inspect_err(|_| has_failed = true)?;
            (*event_bytes, progress.now.events) = (0, 0);
            progress.valid = Mark { events: 0, ..start };
            progress.bad_records_handed_over = progress.now.bad_records;
            hand_over(take(task_output)).inspect_err(|_| progress.was_stopped = true)
        })
    }

    /// How many records have reached the sinks that lead to an aggregation.
    fn aggregated(&self) -> u64 {
        let sinks = self.passed.iter().zip(&self.worker.refuses_totals);
        sinks.filter(|(_, refuses)| **refuses).map(|(passed, _)| passed).sum()
    }

    /// Returns the final output and the progress of a task that ended with `outcome`.
    pub(super) fn end(mut self, outcome: Result<()>) -> (TaskOutput, TaskProgress) {
        let Self { worker, task_output, .. } = &mut self;
        let flush = |()| match task_output.fragments.is_empty() {
            true => move_output(&mut worker.sinks, task_output),
            false => Ok(()),
        };
        task_output.error = outcome.and_then(flush).err();
        worker.runner.take_counts(&mut task_output.step_counts);
        (self.task_output, self.progress)
    }
}

impl<'p, 'o> Worker<'p, 'o> {
    /// Runs a task whose first record will be at `position`, and returns its final output. Earlier
    /// outputs go to `hand_over`. `source` selects the output part: the input file's index in a map-only
    /// job.
    ///
    /// Which of several errors a batch hits first depends on batch boundaries, and so on threads. A task
    /// that hits a bad value therefore repeats its `work`, one record at a time from the last point known
    /// to be valid, and reports the first error in record order.
    pub fn run(
        &mut self,
        position: Position,
        source: usize,
        hand_over: &dyn Fn(TaskOutput) -> Result<()>,
        work: &mut dyn FnMut(&mut Task<'_, 'p, 'o>) -> Result<()>,
    ) -> TaskOutput {
        let position = Position { stream: self.route.offset.stream + position.stream, ..position };
        let source = self.route.offset.source + source;
        let mut task = Task::new(self, position, source, hand_over);
        let outcome = work(&mut task);
        let (mut task_output, progress) = task.end(outcome);
        let is_bad_value = task_output.error.as_ref().is_some_and(|error| error.is(Code::BadValue));
        if !is_bad_value || progress.was_stopped || self.sample.is_some() {
            return task_output;
        }
        if !self.route.is_dry_run() {
            self.reset();
        }
        let mut replay = Task::new(self, position, source, hand_over).replaying(progress);
        let outcome = work(&mut replay);
        if let (TaskOutput { error: Some(error), events, .. }, _) = replay.end(outcome) {
            progress.replace_unsure_events(&mut task_output.events, events);
            task_output.error = Some(error);
        }
        task_output
    }
}

struct FromFile<'a, 't, 'p, 'o> {
    task: &'a mut Task<'t, 'p, 'o>,
    file: &'a InputFile,
}

impl RecordSink for FromFile<'_, '_, '_, '_> {
    fn push(
        &mut self,
        mut batch: Batch<'_>,
        mut failures: Vec<Failure>,
        origins: &dyn Origins,
    ) -> Result<()> {
        let Self { task, file } = self;
        if let Some(left) = &mut task.worker.sample {
            let rows = (*left).min(batch.len() as u64) as u32;
            batch = batch.take(&(0..rows).collect::<Vec<_>>());
            failures.retain(|failure| failure.row < rows);
            *left -= u64::from(rows);
        }
        task.task_output.input_records += batch.len() as u64;
        let totals_advice = origins.totals_advice();
        let aggregated_before = totals_advice.map(|_| task.aggregated());
        let lines_before = task.worker.route.offset.lines;
        task.push(batch, failures, &|row| {
            (Some((file.name.clone(), lines_before + origins.line(row))), origins.text(row))
        })?;
        if let Some(advice) = totals_advice
            && Some(task.aggregated()) > aggregated_before
        {
            let problem = format_args!(
                "the row {} looks like the totals of the rows above, and would be counted with \
                 them; {advice}",
                excerpt(&origins.text(0))
            );
            return Err(file.fault(origins.line(0), problem));
        }
        Ok(())
    }

    fn note_keys(&mut self, survey: KeySurvey) {
        self.task.worker.runner.input_keys.merge(survey);
    }
}

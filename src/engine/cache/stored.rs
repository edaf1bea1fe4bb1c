//! What an entry holds of one file: the rows that it gave to each sorter, and the outputs of its tasks.

use std::io;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::engine::pass::Consumer;
use crate::engine::worker::{Event, TaskOutput};
use crate::error::{Code, Error, Result};
use crate::operators::steps::StepCounts;
use crate::plan::{CachedSource, Plan};
use crate::shuffle::row::{Position, RowSlice, RowSpan};
use crate::shuffle::{RowTap, SortBuffer, span_at, store_lengths};
use crate::storage::cache::{Draft, Entry, Frame};
use crate::storage::{InputFile, locked};

/// The kind of a frame of task outputs. Frames of rows have the kinds above it, one for each sorter.
const TASKS: u32 = 0;
const TASKS_BYTES: usize = 256 << 10;

/// A task's output, with nothing in it that depends on the file's name or on other parts of the job.
#[derive(Debug, Serialize, Deserialize)]
struct StoredTask {
    events: Vec<Event>,
    step_counts: Vec<(usize, StepCounts)>,
    input_bytes: u64,
    input_records: u64,
    skipped_lines: u64,
    ends_blank_file: bool,
}

/// Fills an entry from the run of one file.
#[derive(Debug)]
pub(super) struct EntryWriter<'c> {
    source: &'c CachedSource,
    /// The stream of the positions in the rows.
    stream: u64,
    draft: Mutex<Draft<'c>>,
    tasks: Mutex<Vec<u8>>,
}

impl<'c> EntryWriter<'c> {
    pub fn new(draft: Draft<'c>, source: &'c CachedSource, stream: usize) -> Self {
        Self { source, stream: stream as u64, draft: draft.into(), tasks: Mutex::default() }
    }

    /// What takes the rows of the pass's sorter with this number.
    pub fn tap(&self, sorter: usize) -> impl RowTap + use<'_, 'c> {
        SorterTap { writer: self, kind: TASKS + 1 + sorter as u32 }
    }

    pub fn add_task(&self, output: TaskOutput) -> Result<()> {
        let TaskOutput {
            mut events,
            mut step_counts,
            input_bytes,
            input_records,
            skipped_lines,
            ends_blank_file,
            ..
        } = output;
        let place = |all: &[usize], one| all.binary_search(&one).expect("the source leads there");
        step_counts
            .iter_mut()
            .for_each(|(segment, _)| *segment = place(&self.source.segments, *segment));
        for event in &mut events {
            if let Event::Bad(record) = event {
                (record.stage, record.output) = (place(&self.source.stages, record.stage), None);
                record.source.iter_mut().for_each(|(name, _)| name.clear());
            }
        }
        let task = StoredTask {
            events,
            step_counts,
            input_bytes,
            input_records,
            skipped_lines,
            ends_blank_file,
        };
        let mut tasks = locked(&self.tasks);
        postcard::to_io(&task, &mut *tasks).expect("a vector takes any bytes");
        if tasks.len() >= TASKS_BYTES {
            self.append(TASKS, &std::mem::take(&mut *tasks))
        } else {
            Ok(())
        }
    }

    fn append(&self, kind: u32, bytes: &[u8]) -> Result<()> {
        locked(&self.draft).append(kind, bytes).map_err(|cause| cannot_store(&cause))
    }

    pub fn finish(self) -> Result<Draft<'c>> {
        self.append(TASKS, &locked(&self.tasks))?;
        Ok(self.draft.into_inner().expect("no worker has panicked"))
    }
}

/// The one kind of error that tells of the cache, and not of the job.
pub(super) fn cannot_store(cause: &io::Error) -> Error {
    Error::new(Code::DiskFull, cause.to_string())
}

#[derive(Debug)]
struct SorterTap<'w, 'c> {
    writer: &'w EntryWriter<'c>,
    kind: u32,
}

impl RowTap for SorterTap<'_, '_> {
    fn take(&self, rows: RowSlice<'_>) -> Result<()> {
        let mut bytes = Vec::from(self.writer.stream.to_le_bytes());
        for &span in rows.spans {
            store_lengths(span.key_len as usize, span.payload_len as usize, &mut bytes);
            rows.append_row(span, &mut bytes);
        }
        self.writer.append(self.kind, &bytes)
    }
}

/// Gives the rows of a frame, if it has any, to their sorter, as those of `stream`.
pub(super) fn replay_rows(
    (entry, frame): (&Entry, &Frame),
    stream: usize,
    buffers: &mut [SortBuffer<'_>],
    bytes: &mut Vec<u8>,
) -> Result<()> {
    let Some(sorter) = frame.kind.checked_sub(TASKS + 1) else { return Ok(()) };
    entry.read(frame, bytes).map_err(|cause| changed(&cause))?;
    let (stored_stream, bytes) = bytes.split_first_chunk_mut().expect("the frame was written so");
    Position::rebase(bytes, u64::from_le_bytes(*stored_stream), stream as u64);
    buffers[sorter as usize].add(|rows| {
        let (base, mut at) = (rows.next_start(), 0);
        while at < bytes.len() {
            let span = span_at(bytes, at);
            rows.push_span(RowSpan { start: base + span.start, ..span });
            at = span.start + span.len();
        }
        rows.push_bytes(bytes);
    })
}

/// Gives `consume` the task outputs that reading `file` would give.
pub(super) fn replay_tasks(
    entry: &Entry,
    file: &InputFile,
    (plan, source): (&Plan, &CachedSource),
    consume: Consumer<'_>,
) -> Result<()> {
    let mut bytes = Vec::new();
    for frame in entry.frames.iter().filter(|frame| frame.kind == TASKS) {
        entry.read(frame, &mut bytes).map_err(|cause| changed(&cause))?;
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            let task;
            (task, rest) = postcard::take_from_bytes(rest).expect("the frame was written so");
            let StoredTask {
                mut events,
                mut step_counts,
                input_bytes,
                input_records,
                skipped_lines,
                ends_blank_file,
            } = task;
            step_counts.iter_mut().for_each(|(segment, _)| *segment = source.segments[*segment]);
            for event in &mut events {
                if let Event::Bad(record) = event {
                    record.stage = source.stages[record.stage];
                    record.output = plan.output_of_stage(record.stage).map(str::to_owned);
                    record.source.iter_mut().for_each(|(name, _)| name.clone_from(&file.name));
                }
            }
            let output = TaskOutput {
                events,
                step_counts,
                input_bytes,
                input_records,
                skipped_lines,
                ends_blank_file,
                ..TaskOutput::default()
            };
            consume(output)?;
        }
    }
    Ok(())
}

fn changed(cause: &io::Error) -> Error {
    let message = format!(
        "an entry of the cache was whole, and now cannot be read: {cause}; check its disk, and run the job again"
    );
    Error::new(Code::Io, message)
}

//! One thread's state for a pass, and its tasks.

use std::mem::take;

use super::{Piece, Sink, range};
use crate::data::text::record_to_json;
use crate::data::{Batch, Failure, Field, Zone};
use crate::error::Result;
use crate::formats::{Chunk, Origins, RecordSink};
use crate::key::Position;
use crate::plan::Shuffle;
use crate::report::BadRecord;
use crate::steps::{Chain, ChainRunner, JoinTables, Outcome, Rejection};
use crate::store::{KeyRange, Merger, SortedRuns, Workspace};

pub(crate) struct Worker<'p> {
    chain: &'p Chain,
    runner: ChainRunner<'p>,
    sink: Sink<'p>,
    zone: &'p Zone,
    space: &'p Workspace,
    /// How many more input records it reads, if it only takes a sample.
    pub sample: Option<u64>,
    pub offset: Offset,
}

/// The first stream and the first source of a process that runs only a share of a pass.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Offset {
    pub stream: usize,
    pub source: usize,
}

impl<'p> Worker<'p> {
    pub fn new(
        chain: &'p Chain,
        tables: &'p JoinTables,
        sink: Sink<'p>,
        zone: &'p Zone,
        space: &'p Workspace,
    ) -> Self {
        Self {
            chain,
            runner: chain.runner(tables),
            sink,
            zone,
            space,
            sample: None,
            offset: Offset::default(),
        }
    }

    /// Starts a task whose first record will be at `position`. `source` is as the output wants it.
    /// `hand_over` takes all its pieces but the last.
    pub fn start<'t>(
        &'t mut self,
        position: Position,
        source: usize,
        hand_over: &'t dyn Fn(Piece) -> Result<()>,
    ) -> Task<'t, 'p> {
        Task {
            position: Position { stream: self.offset.stream + position.stream, ..position },
            source: self.offset.source + source,
            worker: self,
            piece: Piece::default(),
            bad_record_bytes: 0,
            hand_over,
        }
    }

    /// Ends the pass.
    pub fn finish(self) -> Result<()> {
        self.sink.finish()
    }
}

pub(crate) struct Task<'t, 'p> {
    worker: &'t mut Worker<'p>,
    position: Position,
    source: usize,
    pub piece: Piece,
    bad_record_bytes: usize,
    hand_over: &'t dyn Fn(Piece) -> Result<()>,
}

impl Task<'_, '_> {
    /// Decodes a chunk of the input file `file`.
    pub fn read_chunk(&mut self, file: &str, chunk: &dyn Chunk, buffer: &[u8]) -> Result<()> {
        let blank_lines = chunk.decode(buffer, &mut FromFile { task: self, file })?;
        self.piece.skipped_lines += blank_lines;
        Ok(())
    }

    /// Merges a range of the shuffle before, whose records have `fields`. It can be read once.
    pub fn read_range(
        &mut self,
        shuffle: &Shuffle,
        fields: &[Field],
        sorted: &SortedRuns,
        range: &KeyRange,
        merger: &mut Merger,
    ) -> Result<()> {
        let space = self.worker.space;
        let merge = &mut |visit: &mut dyn FnMut(crate::key::RowSlice<'_>) -> Result<()>| {
            merger.read(sorted, range, space, visit)
        };
        self.piece.groups =
            range::read(shuffle, space, merge, &mut |batch| self.push_records(batch, fields))?;
        sorted.discard(range, space);
        Ok(())
    }

    /// Takes records that have no input text.
    pub fn push_records(&mut self, batch: Batch<'_>, fields: &[Field]) -> Result<()> {
        let zone = self.worker.zone;
        let columns =
            if self.worker.chain.can_reject() { batch.columns.clone() } else { Vec::new() };
        self.push(batch, Vec::new(), |row| {
            (None, record_to_json(fields, &columns, row as usize, zone))
        })
    }

    /// `describe` gives the source and the text of a row, should it be bad.
    fn push(
        &mut self,
        batch: Batch<'_>,
        failures: Vec<Failure>,
        describe: impl Fn(u32) -> (Option<(String, u64)>, String),
    ) -> Result<()> {
        let Self {
            worker: Worker { runner, sink, space, .. },
            position,
            source,
            piece,
            bad_record_bytes,
            hand_over,
        } = self;
        let piece_bytes = space.tuning.sort_bytes;
        runner.push(batch, failures, &mut |outcome| match outcome {
            Outcome::Records(batch) => {
                space.check_cancelled()?;
                sink.push(&batch, *position, *source, piece)?;
                position.record += batch.len() as u64;
                if sink.buffered() < piece_bytes {
                    return Ok(());
                }
                sink.move_output_to(piece)?;
                hand_over(take(piece))
            }
            Outcome::Bad(Rejection { origin, step, message }) => {
                let (source, record) = describe(origin);
                let record = BadRecord { source, step: step.into(), error: message, record };
                *bad_record_bytes += Piece::bad_record_bytes(&record);
                piece.bad_records.push(record);
                if *bad_record_bytes < piece_bytes {
                    return Ok(());
                }
                *bad_record_bytes = 0;
                hand_over(take(piece))
            }
        })
    }

    /// The last piece of a task that ended with `outcome`.
    pub fn end(mut self, outcome: Result<()>) -> Piece {
        self.piece.error =
            outcome.and_then(|()| self.worker.sink.move_output_to(&mut self.piece)).err();
        self.piece.tally = self.worker.runner.take_tally();
        self.piece
    }
}

struct FromFile<'a, 't, 'p> {
    task: &'a mut Task<'t, 'p>,
    file: &'a str,
}

impl RecordSink for FromFile<'_, '_, '_> {
    fn push(
        &mut self,
        mut batch: Batch<'_>,
        mut failures: Vec<Failure>,
        origins: &dyn Origins,
    ) -> Result<()> {
        if let Some(left) = &mut self.task.worker.sample {
            let rows = (*left).min(batch.len() as u64) as u32;
            batch = batch.take(&(0..rows).collect::<Vec<_>>());
            failures.retain(|failure| failure.row < rows);
            *left -= u64::from(rows);
        }
        self.task.piece.input_records += batch.len() as u64;
        self.task.push(batch, failures, |row| {
            (Some((self.file.to_owned(), origins.line(row))), origins.text(row))
        })
    }
}

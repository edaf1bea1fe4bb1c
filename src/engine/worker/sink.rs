//! Where the records go at the end of a pass.

use std::mem::take;

use super::task_output::{PipedText, TaskOutput};
use crate::data::Batch;
use crate::error::Result;
use crate::operators::aggregates::{Combiner, QuantilePool};
use crate::operators::exec::PipeFormat;
use crate::operators::join::{Join, RequestWriter, TableTarget, TableWriter};
use crate::operators::output::{OutputEncoder, OutputWriter};
use crate::plan::{CountPoint, Shuffle};
use crate::shuffle::row::{Position, RowEncoder, RowLayout, RowSlice, Rows};
use crate::shuffle::{SortBuffer, Sorter, TopFilter, Workspace};

type Inspector<'p> = &'p (dyn Fn(RowSlice<'_>) + Sync);

/// Takes the records of an output, in place of its files.
pub(crate) trait Observer: Sync {
    fn writer(&self) -> Box<dyn ObserverWriter + '_>;
}

/// One worker's part of an [`Observer`].
pub(crate) trait ObserverWriter {
    /// The positions of the batches give their order.
    fn push(&mut self, batch: &Batch<'_>, position: Position) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<()>;
}

/// What all the workers of a pass write the records at one point to.
#[derive(Clone, Copy)]
pub(crate) struct PassTarget<'p, 'o> {
    pub at: CountPoint,
    pub kind: TargetKind<'p, 'o>,
}

#[derive(Clone, Copy)]
pub(crate) enum TargetKind<'p, 'o> {
    Shuffle(&'p Shuffle, &'p Sorter<'p>, Option<&'p QuantilePool<'p>>),
    /// A function that sees the records as the rows of a shuffle, none of which is kept.
    Inspect(&'p RowLayout, Inspector<'p>),
    /// Each join of a table.
    Table(&'p [TableTarget<'p>]),
    /// What the records ask of a join's table.
    Requests(&'p Join, &'p Sorter<'p>),
    /// The program with this index.
    Exec(usize, &'p PipeFormat),
    Observe(&'p dyn Observer),
    /// The output with its index if there is one, and the columns that a trial keeps.
    End {
        output: Option<(usize, &'p OutputWriter<'o>)>,
        kept: Option<&'p [usize]>,
    },
}

/// Where a batch of records comes from, and where it goes.
#[derive(Debug, Clone, Copy)]
pub(super) struct BatchPlace {
    /// The position of its first record among those that reach the sink.
    pub position: Position,
    /// The position of the source batch that its origins refer to.
    pub source: Position,
    /// This selects the output part: the input file's index in a map-only job.
    pub part: usize,
}

/// One worker's writer for a [`PassTarget`].
pub(super) enum Sink<'p> {
    Shuffle {
        combiner: Option<Combiner<'p>>,
        top: Option<Box<TopFilter<'p>>>,
        records: Option<RowEncoder<'p>>,
        buffer: SortBuffer<'p>,
    },
    Inspect {
        encoder: RowEncoder<'p>,
        rows: Rows,
        inspector: Inspector<'p>,
    },
    Table(Vec<TableWriter<'p>>),
    Requests(RequestWriter<'p>, SortBuffer<'p>),
    Exec(&'p PipeFormat, PipedText),
    Observe(Box<dyn ObserverWriter + 'p>),
    End {
        encoder: Option<(usize, Box<OutputEncoder<'p>>)>,
        kept: Option<&'p [usize]>,
    },
}

impl<'p> Sink<'p> {
    pub fn for_targets(targets: &[PassTarget<'p, '_>], space: &'p Workspace) -> Vec<Self> {
        let has_table = |target: &&PassTarget<'_, '_>| match target.kind {
            TargetKind::Shuffle(shuffle, ..) => shuffle.has_group_table(),
            _ => false,
        };
        let tables = targets.iter().filter(has_table).count();
        targets.iter().map(|target| Self::new(target.kind, tables, space)).collect()
    }

    fn new(target: TargetKind<'p, '_>, tables: usize, space: &'p Workspace) -> Self {
        match target {
            TargetKind::Shuffle(shuffle, sorter, pool) => Self::Shuffle {
                combiner: shuffle.lanes().map(|lanes| Combiner::new(lanes, pool, tables, space)),
                top: shuffle
                    .top()
                    .filter(|_| !space.tuning.plain)
                    .map(|top| TopFilter::new(top, tables, space).into()),
                records: shuffle.record_layout().map(RowEncoder::new),
                buffer: sorter.buffer(),
            },
            TargetKind::Inspect(layout, inspector) => {
                Self::Inspect { encoder: RowEncoder::new(layout), rows: Rows::default(), inspector }
            }
            TargetKind::Table(joins) => Self::Table(joins.iter().map(TableWriter::new).collect()),
            TargetKind::Requests(join, sorter) => {
                Self::Requests(RequestWriter::new(join), sorter.buffer())
            }
            TargetKind::Exec(program, pipe) => {
                Self::Exec(pipe, PipedText { program, ..PipedText::default() })
            }
            TargetKind::Observe(observer) => Self::Observe(observer.writer()),
            TargetKind::End { output, kept } => {
                let encoder = output.map(|(index, output)| (index, Box::new(output.encoder())));
                Self::End { encoder, kept }
            }
        }
    }

    pub(super) fn push(
        &mut self,
        batch: &Batch<'_>,
        BatchPlace { position, source, part }: BatchPlace,
        task_output: &mut TaskOutput,
    ) -> Result<()> {
        match self {
            Self::Shuffle { combiner, top, records, buffer } => {
                if let Some(combiner) = combiner {
                    combiner.push(batch, position, buffer)?;
                }
                let Some(encoder) = records else { return Ok(()) };
                let kept =
                    top.as_mut().and_then(|top| top.select(batch)).map(|rows| batch.take(&rows));
                top.take_if(|_| kept.is_none());
                let batch = kept.as_ref().unwrap_or(batch);
                buffer.add(|rows| encoder.encode(&batch.columns, batch.len(), position, rows))
            }
            Self::Inspect { encoder, rows, inspector } => {
                rows.clear();
                encoder.encode(&batch.columns, batch.len(), position, rows);
                inspector(rows.all());
                Ok(())
            }
            Self::Table(writers) => {
                writers.iter_mut().try_for_each(|writer| writer.push(batch, position))
            }
            Self::Requests(writer, buffer) => writer.push(batch, source, buffer),
            Self::Exec(pipe, piped) => {
                if piped.text.is_empty() {
                    piped.starts_task = position.record == 0;
                }
                pipe.write(batch, &mut piped.text)
            }
            Self::Observe(writer) => writer.push(batch, position),
            Self::End { encoder, kept } => {
                if let Some(kept) = kept {
                    let record = |row| {
                        kept.iter().map(|&column| batch.columns[column].get(row).into()).collect()
                    };
                    task_output.records.extend((0..batch.len()).map(record));
                }
                encoder.as_mut().map_or(Ok(()), |(_, encoder)| encoder.push(batch, part))
            }
        }
    }

    /// The size of the buffered output that could be handed over.
    pub(super) fn buffered(&self) -> usize {
        match self {
            Self::End { encoder: Some((_, encoder)), .. } => encoder.buffered(),
            Self::Exec(_, piped) => piped.text.len(),
            _ => 0,
        }
    }

    pub(super) fn holds_records(&self) -> bool {
        matches!(self, Self::End { encoder: Some((_, encoder)), .. } if encoder.holds_records())
    }

    /// Flushes all buffered rows to the sorters.
    pub(super) fn finish(self) -> Result<()> {
        match self {
            Self::Shuffle { combiner, mut buffer, .. } => {
                combiner.map_or(Ok(()), |combiner| combiner.finish(&mut buffer))?;
                buffer.finish()
            }
            Self::Table(writers) => writers.into_iter().try_for_each(TableWriter::finish),
            Self::Requests(_, buffer) => buffer.finish(),
            Self::Observe(writer) => writer.finish(),
            Self::Inspect { .. } | Self::Exec(..) | Self::End { .. } => Ok(()),
        }
    }
}

/// Ends the fragment of each output and program among `sinks`.
pub(super) fn move_output(sinks: &mut [Sink<'_>], task_output: &mut TaskOutput) -> Result<()> {
    for sink in sinks {
        match sink {
            Sink::End { encoder: Some((output, encoder)), .. } => {
                task_output.fragments.push((*output, encoder.take()?));
            }
            Sink::Exec(_, piped) if !piped.text.is_empty() => {
                task_output.piped.push(PipedText { text: take(&mut piped.text), ..*piped });
            }
            _ => {}
        }
    }
    Ok(())
}

//! Runs a `scan` over one range of keys.

use bumpalo::Bump;

use super::neighbours::{Lag, Lead};
use super::running::Running;
use super::running_map::RunningMap;
use super::window::{Moving, Room};
use super::{Scan, ScanEntry};
use crate::data::{Batch, Column, OwnedValue, Type, Values};
use crate::error::Result;
use crate::operators::aggregates::GroupReducer;
use crate::shuffle::row::{GroupTracker, RowSlice};
use crate::shuffle::{GroupMemory, MemoryGate, Workspace};

/// A running aggregate with `by` gives each record its own map, so its batches are kept small.
const MAP_BATCH_ROWS: usize = 16;

pub(crate) struct ScanRunner<'p> {
    scan: &'p Scan,
    groups: GroupTracker<'p>,
    /// How many groups have begun.
    pub group_count: u64,
    /// The last record's number in its group.
    number: i64,
    states: Vec<EntryState<'p>>,
    whole_groups: Option<WholeGroups<'p>>,
    lead: Option<Lead>,
    memory: GroupMemory<'p>,
    arena: Bump,
    texts: Vec<Vec<u8>>,
}

enum EntryState<'p> {
    RowNumber,
    /// Holds the last record's rank.
    Rank(GroupTracker<'p>, i64),
    DenseRank(GroupTracker<'p>, i64),
    Lag {
        lag: Lag,
        column: usize,
        ty: &'p Type,
        offset: usize,
    },
    /// Holds the column to look ahead in.
    Lead(usize),
    Running(Running<'p>),
    RunningMap(RunningMap<'p>),
    Window(Moving<'p>),
    OverGroup,
}

impl EntryState<'_> {
    /// Computes the entry's column for the records decoded from `rows`. `starts` marks the records that
    /// start a group, and `numbers` holds each record's number in its group.
    fn run<'a>(
        &mut self,
        batch: &Batch<'a>,
        rows: RowSlice<'_>,
        starts: &[bool],
        numbers: &[i64],
        arena: &'a Bump,
    ) -> Result<Column<'a>> {
        Ok(match self {
            Self::RowNumber => Column::full(Values::Int(numbers.to_vec().into())),
            Self::Rank(peers, rank) => {
                let ranks = peers.starts(rows).into_iter().zip(numbers).map(|(is_new, &number)| {
                    *rank = if is_new { number } else { *rank };
                    *rank
                });
                Column::full(Values::Int(ranks.collect()))
            }
            Self::DenseRank(peers, rank) => {
                let ranks =
                    peers.starts(rows).into_iter().zip(starts).map(|(is_new, &is_first)| {
                        *rank = if is_first { 1 } else { *rank + i64::from(is_new) };
                        *rank
                    });
                Column::full(Values::Int(ranks.collect()))
            }
            Self::Lag { lag, column, ty, offset } => {
                lag.run(&batch.columns[*column], ty, *offset, numbers, arena)
            }
            Self::Lead(column) => batch.columns[*column].clone(),
            Self::Running(running) => running.run(batch, starts, arena)?,
            Self::RunningMap(running) => running.run(batch, starts, arena)?,
            Self::Window(moving) => moving.run(batch, numbers, arena)?,
            Self::OverGroup => unreachable!("its values come from the lanes"),
        })
    }

    fn memory(&self) -> usize {
        match self {
            Self::Lag { lag, .. } => lag.bytes,
            Self::RunningMap(running) => running.memory(),
            Self::Window(moving) => moving.memory(),
            _ => 0,
        }
    }
}

impl<'p> ScanRunner<'p> {
    pub fn new(scan: &'p Scan, space: &'p Workspace, gate: &'p MemoryGate<'p>) -> Self {
        let mut types: Vec<_> = scan.input.iter().map(|field| field.ty.clone()).collect();
        types.resize(scan.output_width, Type::Int);
        let windows = scan.entries().filter(|(entry, _)| matches!(entry, ScanEntry::Window(_)));
        let room = Room::new(space, windows.count());
        let mut leads = Vec::new();
        let states = scan.entries().map(|(entry, position)| {
            types[*position] = entry.field().ty;
            match entry {
                ScanEntry::RowNumber(_) => EntryState::RowNumber,
                ScanEntry::Rank(_) => EntryState::Rank(GroupTracker::new(&scan.peer_prefix), 0),
                ScanEntry::DenseRank(_) => {
                    EntryState::DenseRank(GroupTracker::new(&scan.peer_prefix), 0)
                }
                &ScanEntry::Neighbour { column, offset, ahead: true, .. } => {
                    leads.push((*position, offset));
                    EntryState::Lead(column)
                }
                &ScanEntry::Neighbour { ref field, column, offset, .. } => {
                    EntryState::Lag { lag: Lag::default(), column, ty: &field.ty, offset }
                }
                ScanEntry::Running(entry) => match &entry.by {
                    Some(by) => EntryState::RunningMap(RunningMap::new(entry, by, &scan.zone)),
                    None => EntryState::Running(Running::new(entry)),
                },
                ScanEntry::Window(window) => EntryState::Window(Moving::new(window, room)),
                ScanEntry::OverGroup(_) => EntryState::OverGroup,
            }
        });
        Self {
            scan,
            groups: GroupTracker::new(&scan.group_prefix),
            group_count: 0,
            number: 0,
            states: states.collect(),
            whole_groups: scan.lanes.as_ref().map(|lanes| WholeGroups {
                reducer: GroupReducer::new(lanes, space, gate),
                types: lanes.entries.iter().map(|entry| entry.field().ty).collect(),
                last: Vec::new(),
            }),
            lead: (!leads.is_empty()).then(|| Lead::new(leads, types)),
            memory: GroupMemory::new(space, gate),
            arena: Bump::new(),
            texts: Vec::new(),
        }
    }

    /// Consumes sorted rows, and emits the records that are complete.
    pub fn push(
        &mut self,
        rows: RowSlice<'_>,
        next: &mut dyn FnMut(Batch<'_>) -> Result<()>,
    ) -> Result<()> {
        let has_maps = self.states.iter().any(|state| matches!(state, EntryState::RunningMap(_)));
        let mut batches = rows.spans.chunks(if has_maps { MAP_BATCH_ROWS } else { usize::MAX });
        batches.try_for_each(|spans| self.push_batch(RowSlice { spans, ..rows }, next))
    }

    fn push_batch(
        &mut self,
        rows: RowSlice<'_>,
        next: &mut dyn FnMut(Batch<'_>) -> Result<()>,
    ) -> Result<()> {
        let records =
            self.whole_groups.as_mut().map(|whole| whole.reducer.absorb(rows)).transpose()?;
        let rows = RowSlice { spans: records.as_ref().map_or(rows.spans, |spans| spans), ..rows };
        if rows.spans.is_empty() {
            return Ok(());
        }
        self.arena.reset();
        let (arena, starts) = (&self.arena, self.groups.starts(rows));
        self.group_count += starts.iter().filter(|&&starts| starts).count() as u64;
        let numbers = starts.iter().map(|&starts_group| {
            self.number = if starts_group { 1 } else { self.number + 1 };
            self.number
        });
        let numbers: Vec<_> = numbers.collect();
        let whole_groups = self.whole_groups.as_mut().map(|whole| whole.columns(&starts, arena));
        let mut whole_groups = whole_groups.transpose()?.unwrap_or_default().into_iter();

        let columns = self.scan.layout.decode(rows, self.scan.output_width, &mut self.texts);
        let mut batch = Batch::new(columns, rows.spans.len());
        let mut states = self.states.iter_mut();
        for entries in &self.scan.stages {
            let computed = states.by_ref().take(entries.len()).map(|state| match state {
                EntryState::OverGroup => {
                    Ok(whole_groups.next().expect("each such entry has a column"))
                }
                _ => state.run(&batch, rows, &starts, &numbers, arena),
            });
            // Entries read the input fields, so no field is replaced until all entries are computed.
            for (column, (_, position)) in
                computed.collect::<Result<Vec<_>>>()?.into_iter().zip(entries)
            {
                batch.columns[*position] = column;
            }
        }
        let mut held_bytes = self.states.iter().map(EntryState::memory).sum::<usize>();
        match &mut self.lead {
            Some(lead) => {
                lead.push(batch, &numbers, next)?;
                held_bytes += lead.bytes;
            }
            None => next(batch)?,
        }
        let what = "what a `scan` holds for an `offset`, a `by` or the `window` of a `median`";
        self.memory.resize(held_bytes, what)
    }

    /// Passes on the records that were held back.
    pub fn finish(self, next: &mut dyn FnMut(Batch<'_>) -> Result<()>) -> Result<()> {
        self.lead.map_or(Ok(()), |mut lead| lead.push(Batch::default(), &[], next))
    }
}

/// The values of the entries with `over: group`.
struct WholeGroups<'p> {
    reducer: GroupReducer<'p>,
    types: Vec<Type>,
    /// The values for the last group whose records have begun.
    last: Vec<OwnedValue>,
}

impl WholeGroups<'_> {
    /// A column for each entry, with its group's value for each record.
    fn columns<'a>(&'a mut self, starts: &[bool], arena: &'a Bump) -> Result<Vec<Column<'a>>> {
        let begun = starts.iter().filter(|&&starts| starts).count();
        let Some(last_begun) = begun.checked_sub(1) else {
            let repeat = |(ty, value): (_, &'a OwnedValue)| {
                Column::repeat(ty, value.as_value(), starts.len())
            };
            return Ok(self.types.iter().zip(&self.last).map(repeat).collect());
        };
        self.last.resize(self.types.len(), OwnedValue::Null);
        let (_, results) = self.reducer.take_groups(begun)?;
        let spread = |((results, ty), last): ((Column<'a>, &Type), &mut OwnedValue)| {
            let (mut column, mut group) = (Column::with_capacity(ty, starts.len()), 0);
            let mut value = last.as_value().copy_to(arena);
            for &starts_group in starts {
                if starts_group {
                    value = results.get(group);
                    group += 1;
                }
                column.push(value);
            }
            *last = results.get(last_begun).into();
            column
        };
        Ok(results.into_iter().zip(&self.types).zip(&mut self.last).map(spread).collect())
    }
}

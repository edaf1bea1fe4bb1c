//! `scan`: every record goes on, with fields computed along its group.
//!
//! The records stream through in key order. The lanes of `over: group` entries sort before their
//! group's records, so those values are known when the first record comes, and no group is held.

mod neighbours;
mod running;
mod running_map;
mod scanner;

pub(crate) use scanner::Scanner;

use super::{Entry, Lanes};
use crate::data::{Field, Schema, Type, Zone};
use crate::key::{KeyPart, KeyPrefix, RowLayout, Ties};

#[derive(Debug, Clone)]
pub(crate) enum ScanEntry {
    RowNumber(String),
    Rank(String),
    /// `lag`, or if `ahead`, `lead`.
    Neighbour {
        field: Field,
        column: usize,
        offset: usize,
        ahead: bool,
    },
    Running(Entry),
    OverGroup(Entry),
}

impl ScanEntry {
    pub fn field(&self) -> Field {
        match self {
            Self::RowNumber(name) | Self::Rank(name) => Field::new(name, Type::Int),
            Self::Neighbour { field, .. } => field.clone(),
            Self::Running(entry) | Self::OverGroup(entry) => entry.field(),
        }
    }

    /// The columns that it reads from the sorted records.
    fn reads(&self) -> Vec<usize> {
        match self {
            Self::Neighbour { column, .. } => vec![*column],
            Self::Running(entry) => entry.reads(),
            Self::RowNumber(_) | Self::Rank(_) | Self::OverGroup(_) => Vec::new(),
        }
    }
}

/// The plan of a `scan`.
#[derive(Debug)]
pub(crate) struct Scan {
    /// Each with the position of its field in the output.
    entries: Vec<(ScanEntry, usize)>,
    input: Vec<Field>,
    output_width: usize,
    key_columns: Vec<usize>,
    ties: Ties,
    zone: Zone,
    /// For the entries with `over: group`.
    pub lanes: Option<Lanes>,
    /// The rows of the records.
    pub layout: RowLayout,
    pub group_prefix: KeyPrefix,
    /// What records that tie for `rank` share.
    peer_prefix: KeyPrefix,
}

impl Scan {
    /// `output` is the schema that binding the entries gave.
    pub fn new(
        group: &[KeyPart],
        sort: &[KeyPart],
        ties: Ties,
        entries: Vec<ScanEntry>,
        [input, output]: [&Schema; 2],
        zone: &Zone,
    ) -> Self {
        let over_group = entries.iter().filter_map(|entry| match entry {
            ScanEntry::OverGroup(entry) => Some(entry.clone()),
            _ => None,
        });
        let over_group = Some(over_group.collect::<Vec<_>>()).filter(|entries| !entries.is_empty());
        let lanes =
            over_group.map(|entries| Lanes::before_records(group, sort, ties, entries, zone));
        let layout = RowLayout::keyed_by(group);
        let group_prefix = layout.as_prefix();
        let layout =
            lanes.iter().fold(layout, |layout, lanes| layout.then_tag(lanes.count())).then_by(sort);
        let placed = |entry: ScanEntry| {
            let position = output.position(&entry.field().name).expect("each entry has its field");
            (entry, position)
        };
        Self {
            entries: entries.into_iter().map(placed).collect(),
            input: input.fields.clone(),
            output_width: output.len(),
            key_columns: group.iter().chain(sort).map(|part| part.column).collect(),
            ties,
            zone: zone.clone(),
            lanes,
            peer_prefix: layout.as_prefix(),
            layout,
            group_prefix,
        }
    }

    /// Takes which output fields are read further on, and returns the input columns that it reads.
    /// It is called once.
    pub fn keep(&mut self, live: &[bool]) -> Vec<usize> {
        let is_replaced = |column| self.entries.iter().any(|(_, position)| *position == column);
        let passed = (0..self.input.len()).filter(|&column| live[column] && !is_replaced(column));
        let mut carried: Vec<_> =
            passed.chain(self.entries.iter().flat_map(|(entry, _)| entry.reads())).collect();
        carried.sort_unstable();
        carried.dedup();
        let columns = carried.iter().map(|&column| (column, &self.input[column].ty));
        self.layout = std::mem::take(&mut self.layout).recording(columns, self.ties);
        carried.extend(
            self.key_columns.iter().copied().chain(self.lanes.iter().flat_map(Lanes::reads)),
        );
        carried
    }
}

//! A table in memory, which finds the matches of a batch of records a column at a time.

use std::ops::Range;

use bumpalo::Bump;
use rayon::prelude::*;

use super::code::KeyCoder;
use super::directory::Directory;
use super::store::{NO_ROW, RowStore};
use crate::data::{Batch, Column, Value, Values, rows_where};
use crate::error::Result;
use crate::operators::join::spec::{Join, JoinKind};
use crate::shuffle::Reservation;

/// Rows that are consecutive in the table, and in a block.
pub(super) struct StoredRun {
    pub block: usize,
    pub places: Range<usize>,
    pub first_id: u32,
}

#[derive(Debug)]
pub(crate) struct HashTable {
    store: RowStore,
    coder: KeyCoder,
    directory: Directory,
    /// Whether a record can have several matches.
    pub may_multiply: bool,
    /// The most text that any row has.
    pub longest_row: usize,
    memory: Option<Reservation>,
}

/// Takes the records that a join passes on, by their rows in the batch, and the table's columns for them.
type Emit<'e, 't> = dyn FnMut(Vec<u32>, Vec<Column<'t>>) -> Result<()> + 'e;

impl HashTable {
    /// `runs` are in the table's order. Gives the store back if the join says `unique` and a key repeats.
    pub(super) fn build(
        join: &Join,
        store: RowStore,
        runs: &[StoredRun],
        spare_bytes: usize,
    ) -> Result<Self, Box<RowStore>> {
        let are_ints = join.key_types().all(|ty| matches!(Values::blank(ty, 0), Values::Int(_)));
        let max_codes = spare_bytes.saturating_mul(Directory::CODES_PER_BYTE) as u64;
        let coder = KeyCoder::for_rows(&store.blocks, join.table_key.len(), are_ints, max_codes);
        let keys_of = |run: &StoredRun| {
            store.blocks[run.block].key_columns(join.key_types(), run.places.clone())
        };
        let codes = |run: &StoredRun| (run.first_id, coder.codes(&keys_of(run), run.places.len()));
        let needs_ids = join.unique || join.kind.adds_fields() || !coder.is_exact();
        let directory =
            Directory::build(runs.par_iter().map(codes).collect(), coder.limit, needs_ids);
        let repeats_a_key = |run: &StoredRun| {
            let (keys, rows) = (keys_of(run), Vec::from_iter(0..run.places.len() as u32));
            let ranks = directory.ranks(&coder.codes(&keys, rows.len()), &rows);
            rows.iter().zip(ranks).any(|(&row, rank)| {
                let is_twin =
                    |&id: &u32| id != run.first_id + row && store.has_key(id, &keys, row as usize);
                directory.ids(rank).iter().any(is_twin)
            })
        };
        let repeats_keys = directory.has_repeats()
            && (join.unique || join.kind.adds_fields())
            && (coder.is_exact() || runs.par_iter().any(repeats_a_key));
        if join.unique && repeats_keys {
            return Err(store.into());
        }
        Ok(Self {
            store,
            coder,
            directory,
            may_multiply: repeats_keys,
            longest_row: 0,
            memory: None,
        })
    }

    /// Frees what only building needed, and keeps the rest of `memory`.
    pub(super) fn holding(mut self, mut memory: Reservation, longest_row: usize) -> Self {
        for block in &mut self.store.blocks {
            if self.coder.is_exact() {
                block.keys.clear();
            }
            block.shrink_to_fit();
        }
        let stored: usize = self.store.blocks.iter().map(|block| block.bytes()).sum();
        memory.resize(stored + self.directory.bytes());
        Self { longest_row, memory: Some(memory), ..self }
    }

    pub fn bytes(&self) -> usize {
        self.memory.as_ref().map_or(0, Reservation::bytes)
    }

    /// The records that the join passes on, if it does not [multiply](Self::may_multiply) them, and the
    /// table's columns for them.
    pub fn find_single(&self, join: &Join, batch: &Batch<'_>) -> (Vec<u32>, Vec<Column<'_>>) {
        let arena = Bump::new();
        let keys = record_keys(join, batch, &arena);
        let (codes, is_exact) = (self.coder.codes(&keys, batch.len()), self.coder.is_exact());
        if is_exact && !join.kind.adds_fields() {
            return (
                self.directory.select(&codes, join.kind == JoinKind::Semi),
                self.columns(join, &[]),
            );
        }
        let mut parents = self.directory.select(&codes, true);
        let ranks = self.directory.ranks(&codes, &parents);
        let mut ids = match is_exact {
            true => self.directory.only_ids(ranks),
            false => self.first_equal(&keys, &mut parents, &ranks),
        };
        if join.kind.keeps_unmatched_records() {
            let mut of_each = vec![NO_ROW; batch.len()];
            parents.iter().zip(&ids).for_each(|(&parent, &id)| of_each[parent as usize] = id);
            let is_kept = |&id: &u32| join.kind == JoinKind::Left || id == NO_ROW;
            (parents, ids) = (rows_where(of_each.iter().map(is_kept)), of_each);
        }
        (parents, self.columns(join, &ids))
    }

    /// Keeps the `parents` whose key is among the rows of their rank, and returns the first such row of each.
    fn first_equal(&self, keys: &[Column<'_>], parents: &mut Vec<u32>, ranks: &[u32]) -> Vec<u32> {
        /// More rows than this lie on more pages than the processor keeps the addresses of.
        const LOADED_AT_ONCE: usize = 128;
        let mut ids = Vec::with_capacity(ranks.len());
        let mut candidates = ranks.chunks(LOADED_AT_ONCE).flat_map(|it| self.candidates(keys, it));
        parents.retain(|&parent| {
            let own = candidates.next().unwrap_or_default();
            let found = own.iter().find(|&&id| self.store.has_key(id, keys, parent as usize));
            ids.extend(found);
            found.is_some()
        });
        ids
    }

    /// The rows of each rank. Each step is a loop of its own, so that its cache misses overlap.
    fn candidates(&self, keys: &[Column<'_>], ranks: &[u32]) -> Vec<&[u32]> {
        let candidates: Vec<_> = ranks.iter().map(|&rank| self.directory.ids(rank)).collect();
        if !self.coder.is_exact() {
            let firsts: Vec<_> = candidates.iter().map(|ids| ids[0]).collect();
            let has_text = keys.iter().any(|key| matches!(key.values, Values::Text(_)));
            self.store.prefetch_keys(firsts.iter().copied(), has_text);
        }
        candidates
    }

    /// Finds every match of an `inner` or `left` join, and passes on at most `max_rows` at a time.
    pub fn find_all<'t>(
        &'t self,
        join: &Join,
        batch: &Batch<'_>,
        max_rows: usize,
        emit: &mut Emit<'_, 't>,
    ) -> Result<()> {
        let arena = Bump::new();
        let keys = record_keys(join, batch, &arena);
        let (codes, is_exact) = (self.coder.codes(&keys, batch.len()), self.coder.is_exact());
        let found = self.directory.select(&codes, true);
        let mut of_each = vec![&[][..]; batch.len()];
        let candidates = self.candidates(&keys, &self.directory.ranks(&codes, &found));
        found.iter().zip(candidates).for_each(|(&parent, ids)| of_each[parent as usize] = ids);

        let (mut parents, mut ids) = (Vec::new(), Vec::new());
        for (parent, candidates) in of_each.into_iter().enumerate() {
            let mut add = |id: u32| {
                parents.push(parent as u32);
                ids.push(id);
                if ids.len() < max_rows {
                    return Ok(());
                }
                let columns = self.columns(join, &ids);
                ids.clear();
                emit(std::mem::replace(&mut parents, Vec::with_capacity(max_rows)), columns)
            };
            let mut needs_nulls = join.kind.keeps_unmatched_records();
            for &id in candidates {
                if is_exact || self.store.has_key(id, &keys, parent) {
                    needs_nulls = false;
                    add(id)?;
                }
            }
            if needs_nulls {
                add(NO_ROW)?;
            }
        }
        emit(parents, self.columns(join, &ids))
    }

    /// One column for each of the join's.
    fn columns(&self, join: &Join, ids: &[u32]) -> Vec<Column<'_>> {
        let mut carried = self.store.gather(join.carried_types(), ids).into_iter();
        let column =
            |is_carried| if is_carried { carried.next() } else { None }.unwrap_or_default();
        join.columns.iter().map(|it| it.is_carried).map(column).collect()
    }
}

/// No row of the table has a number beyond 64 bits, so such a one becomes a null, which matches nothing.
fn record_keys<'a>(join: &'a Join, batch: &Batch<'a>, arena: &'a Bump) -> Vec<Column<'a>> {
    let narrowed = |key: Column<'a>| {
        let Values::Wide(wides) = &key.values else { return key };
        let mut narrow = Column::full(Values::Int(Vec::with_capacity(wides.len()).into()));
        for (row, &wide) in wides.iter().enumerate() {
            let fitting = i64::try_from(wide).ok().filter(|_| !key.nulls.get(row));
            narrow.push(fitting.map_or(Value::Null, Value::Int));
        }
        narrow
    };
    join.record_key.iter().map(|operand| narrowed(operand.values(batch, arena))).collect()
}

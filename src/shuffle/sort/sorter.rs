//! Takes rows from all workers, and keeps them as sorted runs within the memory it is given.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

use super::merge::{Merger, visit_sorted};
use super::radix::RadixSort;
use super::ranges::KeyRange;
use super::run::{Run, RunWriter, stored_length};
use super::sorted_runs::SortedRuns;
use super::spill::SpillFile;
use crate::error::Result;
use crate::shuffle::memory::Workspace;
use crate::shuffle::row::{GroupTracker, KeyPrefix, RowSlice, RowSpan, Rows};

/// How many blocks a sort buffer is cut into, in memory and on disk.
const MEMORY_BLOCKS: usize = 512;
const DISK_BLOCKS: usize = 32;
/// Blocks on disk grow so that there is about one for this many bytes of the budget.
const BUDGET_PER_DISK_BLOCK: usize = 4096;
/// Writes to one file are serialized, so workers spill to several files.
const SPILL_FILES: usize = 4;

/// Counts groups, and keeps the first rows of each if there is a limit.
#[derive(Debug)]
pub(crate) struct GroupLimiter<'p> {
    groups: GroupTracker<'p>,
    limit: Option<u64>,
    seen: u64,
    kept: Vec<RowSpan>,
}

impl<'p> GroupLimiter<'p> {
    pub fn new(group: &'p KeyPrefix, limit: Option<u64>) -> Self {
        Self { groups: GroupTracker::new(group), limit, seen: 0, kept: Vec::new() }
    }

    /// Takes sorted rows batch by batch. Returns those to keep, and how many groups start.
    pub fn apply<'a>(&'a mut self, rows: RowSlice<'a>) -> (RowSlice<'a>, u64) {
        self.kept.clear();
        let mut groups = 0;
        self.groups.follow(rows, |stretch, starts_group, _| {
            groups += u64::from(starts_group);
            let seen = if starts_group { 0 } else { self.seen };
            self.seen = seen + stretch.len() as u64;
            if let Some(limit) = self.limit {
                self.kept.extend_from_slice(
                    &stretch[..(self.seen.min(limit).saturating_sub(seen)) as usize],
                );
            }
        });
        (self.limit.map_or(rows, |_| RowSlice { spans: &self.kept, ..rows }), groups)
    }
}

/// Takes a sorter's rows in its place, in any order.
pub(crate) trait RowTap: std::fmt::Debug + Sync {
    fn take(&self, rows: RowSlice<'_>) -> Result<()>;
}

#[derive(Debug)]
pub(crate) struct Sorter<'p> {
    space: &'p Workspace,
    pub tap: Option<&'p dyn RowTap>,
    /// The maximum memory that the runs may take.
    allowance: usize,
    /// If only each group's first rows matter, the others are dropped before they are stored.
    limit: Option<(KeyPrefix, u64)>,
    /// The greatest weight of a worker's unsorted rows.
    max_buffered: usize,
    /// The memory that the runs take, including those being spilled.
    held: AtomicUsize,
    /// The memory that the indexes of the runs on disk take.
    indexed: AtomicUsize,
    /// The total weight of all rows received.
    weight: AtomicUsize,
    /// The memory for the workers' copies of the largest rows, which the runs leave free.
    row_copies: AtomicUsize,
    runs: Mutex<SorterState>,
}

#[derive(Debug, Default)]
struct SorterState {
    /// The in-memory runs of the workers that have finished.
    in_memory: Vec<Run>,
    on_disk: Vec<Run>,
    files: [Option<Arc<SpillFile>>; SPILL_FILES],
}

impl<'p> Sorter<'p> {
    pub fn new(space: &'p Workspace, allowance: usize, limit: Option<(&KeyPrefix, u64)>) -> Self {
        let allowance = if space.tuning.force_spill { 0 } else { allowance };
        let (held, indexed, weight, row_copies, runs) = Default::default();
        let (limit, max_buffered) = (limit.map(|(group, rows)| (group.clone(), rows)), usize::MAX);
        Self {
            space,
            tap: None,
            allowance,
            limit,
            max_buffered,
            held,
            indexed,
            weight,
            row_copies,
            runs,
        }
    }

    /// Makes it one of `sorters` that are filled at once, and that divide their memory evenly.
    pub fn one_of(self, sorters: usize) -> Self {
        let max_buffered = self.space.worker_bytes() / 2 / sorters;
        Self { allowance: self.allowance / sorters, max_buffered, ..self }
    }

    pub fn buffer(&self) -> SortBuffer<'_> {
        SortBuffer {
            sorter: self,
            rows: Rows::default(),
            sort: RadixSort::default(),
            runs: Vec::new(),
            held: 0,
        }
    }

    /// Ends the input. The runs stay in memory if none was spilled and they fit `may_keep`.
    pub fn finish(self, may_keep: usize) -> Result<SortedRuns> {
        let in_memory = std::mem::take(&mut self.lock().in_memory);
        if self.lock().on_disk.is_empty() && self.held.load(Relaxed) <= may_keep {
            return Ok(SortedRuns::new(in_memory));
        }
        let mut runs = self.merge_in_batches(in_memory)?;
        runs.append(&mut self.lock().on_disk);
        // Leave out the largest block, since merging cannot make it smaller.
        let beside_largest = |runs: &[Run]| {
            runs.iter().map(merge_weight).sum::<usize>()
                - runs.iter().map(merge_weight).max().unwrap_or(0)
        };
        while beside_largest(&runs) > self.fan_in() {
            // Each pass uses new files, so that the previous pass's files can be deleted.
            self.lock().files = Default::default();
            runs = self.merge_in_batches(runs)?;
        }
        Ok(SortedRuns::new(runs))
    }

    /// The maximum total weight of one block from each run in a merge.
    fn fan_in(&self) -> usize {
        let (most, tuning) = (self.space.worker_bytes() / 2, self.space.tuning);
        if tuning.force_spill { most.min(16 * tuning.sort_bytes) } else { most }
    }

    /// Merges runs into fewer runs on disk, in parallel.
    fn merge_in_batches(&self, runs: Vec<Run>) -> Result<Vec<Run>> {
        let has_large_rows = runs.iter().any(|run| run.largest > self.fan_in() / 2);
        let max_runs = runs.len().div_ceil(self.space.threads);
        let (mut batches, mut weight): (Vec<Vec<Run>>, usize) = (Vec::new(), 0);
        for run in runs {
            weight += merge_weight(&run);
            match batches.last_mut() {
                Some(batch)
                    if batch.len() < 2 || (weight <= self.fan_in() && batch.len() < max_runs) =>
                {
                    batch.push(run);
                }
                _ => {
                    weight = merge_weight(&run);
                    batches.push(vec![run]);
                }
            }
        }
        if has_large_rows {
            return batches.into_iter().map(|batch| self.merge_to_disk(batch)).collect();
        }
        batches.into_par_iter().map(|batch| self.merge_to_disk(batch)).collect()
    }

    /// Whether a worker that holds `own` bytes of runs may keep `more`.
    ///
    /// Once the sort spills, each worker keeps to its share. The allocator has a heap for each thread,
    /// so if the shares varied, every heap would stay as large as its own peak.
    fn has_room(&self, own: usize, more: usize) -> bool {
        let indexed = self.indexed.load(Relaxed);
        let allowance = self.allowance - indexed.min(self.allowance / 2);
        let allowance = allowance.saturating_sub(self.row_copies.load(Relaxed));
        self.held.load(Relaxed) + more <= allowance
            && (indexed == 0 || own + more <= allowance / self.space.threads)
    }

    /// Merges `runs`, and the runs that finished workers have left, into one run on disk.
    fn spill(&self, mut runs: Vec<Run>) -> Result<()> {
        runs.append(&mut self.lock().in_memory);
        if runs.is_empty() {
            return Ok(());
        }
        let freed = runs.iter().map(|run| run.memory.bytes()).sum();
        let merged = self.merge_to_disk(runs)?;
        self.held.fetch_sub(freed, Relaxed);
        self.add_spilled(merged);
        Ok(())
    }

    fn add_spilled(&self, run: Run) {
        self.indexed.fetch_add(run.footprint(), Relaxed);
        self.lock().on_disk.push(run);
    }

    /// Starts a run of at most `bytes` bytes on disk.
    fn disk_writer(&self, bytes: usize) -> Result<RunWriter<'p>> {
        let space = self.space;
        let max_blocks = space.budget.limit() / BUDGET_PER_DISK_BLOCK;
        // Larger blocks cost more passes, but keep the index within the budget.
        let is_crowded = self.indexed.load(Relaxed) > space.budget.limit() / 8;
        let block_bytes = (self.weight.load(Relaxed) / max_blocks / 4)
            .min(space.worker_bytes() / if is_crowded { 8 } else { 64 })
            .max(space.tuning.sort_bytes / DISK_BLOCKS);
        Ok(RunWriter::on_disk(self.file()?, bytes, block_bytes, space))
    }

    fn merge_to_disk(&self, runs: Vec<Run>) -> Result<Run> {
        let space = self.space;
        let writer = self.disk_writer(runs.iter().map(|run| run.size().1).sum())?;
        let mut merged = self.write(writer, |push| {
            Merger::default().read_runs(&runs, &KeyRange::whole(&runs, space), space, push)
        })?;
        drop(runs);
        merged.memory.resize(merged.footprint());
        Ok(merged)
    }

    /// Writes the sorted rows that `produce` pushes.
    fn write(
        &self,
        mut writer: RunWriter<'_>,
        produce: impl FnOnce(&mut dyn FnMut(RowSlice<'_>) -> Result<()>) -> Result<()>,
    ) -> Result<Run> {
        let mut quota =
            self.limit.as_ref().map(|(group, limit)| GroupLimiter::new(group, Some(*limit)));
        produce(&mut |rows| match &mut quota {
            Some(quota) => writer.push(quota.apply(rows).0),
            None => writer.push(rows),
        })?;
        writer.finish()
    }

    fn file(&self) -> Result<Arc<SpillFile>> {
        let mut runs = self.lock();
        let slot = &mut runs.files[rayon::current_thread_index().unwrap_or(0) % SPILL_FILES];
        let file = match slot.take() {
            Some(file) => file,
            None => Arc::new(SpillFile::create(self.space)?),
        };
        Ok(Arc::clone(slot.insert(file)))
    }

    fn lock(&self) -> MutexGuard<'_, SorterState> {
        self.runs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn memory_block_bytes(&self) -> usize {
        (self.space.tuning.sort_bytes / MEMORY_BLOCKS).max(1)
    }

    /// The target weight of a run. A merge visits every run for every window, so runs and windows both
    /// grow with the square root of the data held.
    fn run_weight(&self) -> usize {
        let held = self.weight.load(Relaxed).min(self.allowance);
        let grown = held.saturating_mul(4 * self.memory_block_bytes()).isqrt();
        let weight = grown.min(self.space.worker_bytes() / 8).max(self.space.tuning.sort_bytes);
        weight.min(self.max_buffered)
    }
}

/// The memory that a merge needs for `run`.
fn merge_weight(run: &Run) -> usize {
    run.block_weight().max(run.largest)
}

/// One worker's rows that are not sorted yet, and its runs in memory.
#[derive(Debug)]
pub(crate) struct SortBuffer<'s> {
    sorter: &'s Sorter<'s>,
    rows: Rows,
    sort: RadixSort,
    runs: Vec<Run>,
    /// The memory that those runs take.
    held: usize,
}

impl SortBuffer<'_> {
    /// Lets `append` add a batch of rows.
    pub fn add(&mut self, append: impl FnOnce(&mut Rows)) -> Result<()> {
        append(&mut self.rows);
        if self.rows.weight() >= self.sorter.run_weight() { self.flush() } else { Ok(()) }
    }

    /// Hands all remaining rows to the sorter.
    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        self.sorter.lock().in_memory.append(&mut self.runs);
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }
        let (sorter, rows) = (self.sorter, self.rows.all());
        if let Some(tap) = sorter.tap {
            let taken = match &sorter.limit {
                Some((group, limit)) => {
                    let mut quota = GroupLimiter::new(group, Some(*limit));
                    let keep = &mut |rows: RowSlice<'_>| tap.take(quota.apply(rows).0);
                    visit_sorted(rows, &mut self.sort, usize::MAX, keep)
                }
                None => tap.take(rows),
            };
            return taken.map(|()| self.rows.clear());
        }
        let bytes = rows.spans.iter().map(|&span| stored_length(span)).sum();
        let copies = rows.spans.iter().map(RowSpan::len).max().unwrap_or(0);
        let copies = copies * Workspace::COPIES_OF_A_RECORD;
        // Only one worker at a time may hold a row that exceeds its share.
        let is_large = copies > sorter.space.worker_bytes();
        let holders = if is_large { 1 } else { sorter.space.threads };
        sorter.row_copies.fetch_max(copies * holders, Relaxed);
        let is_too_large = is_large && !sorter.has_room(self.held, bytes);
        // Merging a large row to disk would take two more copies of it.
        let writer = if is_too_large {
            self.held = 0;
            sorter.spill(std::mem::take(&mut self.runs))?;
            sorter.disk_writer(bytes)?
        } else {
            RunWriter::in_memory(bytes, sorter.memory_block_bytes(), sorter.space)
        };
        let batch_rows = sorter.space.tuning.batch_rows;
        let mut run =
            sorter.write(writer, |push| visit_sorted(rows, &mut self.sort, batch_rows, push))?;
        sorter.weight.fetch_add(run.weight(), Relaxed);
        self.rows.clear();
        if is_too_large {
            run.memory.resize(run.footprint());
            sorter.add_spilled(run);
            return Ok(());
        }
        self.keep(run)
    }

    /// If memory is short, this worker's runs are spilled.
    fn keep(&mut self, mut run: Run) -> Result<()> {
        let (sorter, bytes) = (self.sorter, run.footprint());
        let fits = sorter.has_room(self.held, bytes) && run.memory.try_resize(bytes);
        self.runs.push(run);
        if !fits {
            self.held = 0;
            return sorter.spill(std::mem::take(&mut self.runs));
        }
        self.held += bytes;
        sorter.held.fetch_add(bytes, Relaxed);
        Ok(())
    }
}

//! Sorted rows with a sparse index, in memory or on disk.
//!
//! A row is the lengths of its key and payload, then their bytes. The lengths take one byte each; if
//! either is too long for that, they are written as `FF` and then four bytes each. Rows form blocks,
//! and the index holds a lower bound for each block's keys. The bound is greater than the keys of the
//! previous block, unless it had to be truncated to [`LONGEST_BOUND`] and they all start with it.

use std::ops::Range;
use std::sync::Arc;

use super::radix::{key_word, shared_length};
use super::spill::SpillFile;
use crate::error::Result;
use crate::shuffle::memory::{Reservation, Workspace};
use crate::shuffle::prefetch::prefetch;
use crate::shuffle::row::{PADDING, RowSlice, RowSpan, Rows};

const LONG_LENGTHS: u8 = 0xFF;
/// A bound is truncated this many bytes after it first differs from the previous key, so that it still
/// locates its block well among the keys of other runs.
const BOUND_MARGIN: usize = 12;
/// Keeps the index small where long keys repeat.
pub(super) const LONGEST_BOUND: usize = 256;
/// How many bytes are buffered for one write to disk.
const WRITE_BYTES: usize = 256 << 10;

#[derive(Debug)]
struct RunBlock {
    offset: u64,
    length: usize,
    rows: u32,
    /// Set only for blocks on disk.
    checksum: u32,
    /// The position of the block's lower bound in `Run::bounds`.
    bound: Range<u32>,
}

#[derive(Debug)]
pub(crate) struct Run {
    blocks: Vec<RunBlock>,
    bounds: Vec<u8>,
    /// The rows, if they are not in `file`.
    bytes: Vec<u8>,
    file: Option<Arc<SpillFile>>,
    /// The length of its largest block.
    pub largest: usize,
    pub memory: Reservation,
}

impl Run {
    pub fn is_on_disk(&self) -> bool {
        self.file.is_some()
    }

    /// Each block's lower bound and weight.
    pub fn samples(&self) -> impl ExactSizeIterator<Item = (&[u8], usize)> {
        let weight = |block: &RunBlock| block.length + block.rows as usize * Rows::OVERHEAD;
        self.blocks.iter().map(move |block| (self.bound(block), weight(block)))
    }

    /// The run's number of rows and their size in bytes.
    pub fn size(&self) -> (usize, usize) {
        let blocks = self.blocks.iter();
        blocks
            .fold((0, 0), |(rows, bytes), block| (rows + block.rows as usize, bytes + block.length))
    }

    pub fn weight(&self) -> usize {
        self.samples().map(|(_, weight)| weight).sum()
    }

    /// About how far off a merge's estimate of this run's part of a window can be.
    pub fn block_weight(&self) -> usize {
        self.weight() / self.blocks.len().max(1)
    }

    /// The length of the largest block that may have keys from `lower` up to `upper`.
    pub fn largest_between(&self, lower: &[u8], upper: Option<&[u8]>) -> usize {
        let stop = UpperBound::new(upper);
        let blocks = self.blocks.iter().skip(self.first_block(lower));
        let lengths =
            blocks.take_while(|block| stop.is_after(self.bound(block))).map(|it| it.length);
        lengths.max().unwrap_or(0)
    }

    /// The memory that it takes.
    pub fn footprint(&self) -> usize {
        self.bytes.capacity()
            + self.bounds.capacity()
            + self.blocks.capacity() * size_of::<RunBlock>()
    }

    /// Follows a merge that has advanced from key `from` to key `to`: frees the disk space behind it,
    /// and reads ahead of it.
    pub fn follow_merge(&self, from: &[u8], to: &[u8], space: &Workspace) {
        let (Some(file), Some(first), Some(last)) =
            (&self.file, self.blocks.first(), self.blocks.last())
        else {
            return;
        };
        // Few large steps cost less than many small ones.
        let step = 2 * space.tuning.sort_bytes as u64;
        let [start, end] =
            [from, to].map(|key| self.blocks[self.first_block(key)].offset / step * step);
        if start < end {
            file.discard(start.max(first.offset)..end);
            file.read_ahead(end.max(start + 2 * step)..last.offset.min(end + 2 * step));
        }
    }

    /// The first block that may have a key that is not before `lower`.
    pub fn first_block(&self, lower: &[u8]) -> usize {
        self.blocks.partition_point(|block| self.bound(block) < as_bound(lower)).saturating_sub(1)
    }

    /// Reads a block of a run on disk. Returns whether the run has a block with this number.
    pub fn read_block(&self, number: usize, out: &mut Vec<u8>) -> Result<bool> {
        let (Some(file), Some(block)) = (&self.file, self.blocks.get(number)) else {
            return Ok(false);
        };
        out.resize(block.length, 0);
        file.read(block.offset, block.checksum, out).map(|()| true)
    }

    fn bound(&self, block: &RunBlock) -> &[u8] {
        &self.bounds[block.bound.start as usize..block.bound.end as usize]
    }
}

fn as_bound(key: &[u8]) -> &[u8] {
    &key[..key.len().min(LONGEST_BOUND)]
}

/// The row at `at`.
#[inline]
pub(crate) fn span_at(bytes: &[u8], at: usize) -> RowSpan {
    let (key_len, payload_len) = (bytes[at], bytes[at + 1]);
    if key_len != LONG_LENGTHS {
        return RowSpan { start: at + 2, key_len: key_len.into(), payload_len: payload_len.into() };
    }
    let length = |at: usize| u32::from_le_bytes(*bytes[at..].first_chunk().expect("a whole row"));
    RowSpan { start: at + 9, key_len: length(at + 1), payload_len: length(at + 5) }
}

#[inline]
fn has_short_lengths(key: usize, payload: usize) -> bool {
    key.max(payload) < LONG_LENGTHS.into()
}

/// The bytes that a row takes in a run.
#[inline]
pub(super) fn stored_length(span: RowSpan) -> usize {
    span.len()
        + if has_short_lengths(span.key_len as usize, span.payload_len as usize) { 2 } else { 9 }
}

/// Writes the lengths that precede a row's bytes.
#[inline]
pub(crate) fn store_lengths(key: usize, payload: usize, out: &mut Vec<u8>) {
    if has_short_lengths(key, payload) {
        out.extend_from_slice(&[key as u8, payload as u8]);
    } else {
        out.push(LONG_LENGTHS);
        out.extend([key, payload].iter().flat_map(|&length| (length as u32).to_le_bytes()));
    }
}

pub(crate) struct RunWriter<'w> {
    run: Run,
    space: &'w Workspace,
    block_bytes: usize,
    /// Where in `run.bytes` the last block and the last row start.
    block_start: usize,
    row_start: usize,
    /// How many blocks are in the file already, and where the next one goes.
    flushed_blocks: usize,
    offset: u64,
}

impl<'w> RunWriter<'w> {
    /// Starts a run of at most `bytes` in memory.
    pub fn in_memory(bytes: usize, block_bytes: usize, space: &'w Workspace) -> Self {
        Self::new(Vec::with_capacity(bytes + PADDING), None, block_bytes, space)
    }

    /// Starts a run of at most `bytes` bytes, stored contiguously in `file`.
    pub fn on_disk(
        file: Arc<SpillFile>,
        bytes: usize,
        block_bytes: usize,
        space: &'w Workspace,
    ) -> Self {
        Self { offset: file.allot(bytes), ..Self::new(Vec::new(), Some(file), block_bytes, space) }
    }

    fn new(
        bytes: Vec<u8>,
        file: Option<Arc<SpillFile>>,
        block_bytes: usize,
        space: &'w Workspace,
    ) -> Self {
        let memory = space.budget.reservation();
        let run = Run { blocks: Vec::new(), bounds: Vec::new(), bytes, file, largest: 0, memory };
        Self { run, space, block_bytes, block_start: 0, row_start: 0, flushed_blocks: 0, offset: 0 }
    }

    /// Adds sorted rows, none of which may sort before the last row added.
    pub fn push(&mut self, rows: RowSlice<'_>) -> Result<()> {
        let mut rest = rows.spans;
        while let Some(&first) = rest.first() {
            let filled = self.run.bytes.len() - self.block_start;
            if self.run.blocks.is_empty() || filled + first.len() >= self.block_bytes {
                self.start_block(rows.key(first))?;
            }
            let (bytes, end) = (&mut self.run.bytes, self.block_start + self.block_bytes);
            let mut taken = 0;
            for &span in rest {
                if taken > 0 && bytes.len() + span.len() >= end {
                    break;
                }
                self.row_start = bytes.len();
                store_lengths(span.key_len as usize, span.payload_len as usize, bytes);
                rows.append_row(span, bytes);
                taken += 1;
            }
            let block = self.run.blocks.last_mut().expect("a block was started");
            block.rows += taken as u32;
            block.length = self.run.bytes.len() - self.block_start;
            rest = &rest[taken..];
        }
        Ok(())
    }

    fn start_block(&mut self, key: &[u8]) -> Result<()> {
        let run = &mut self.run;
        let shared = match run.blocks.is_empty() {
            true => 0,
            false => {
                let last = span_at(&run.bytes, self.row_start);
                shared_length(&run.bytes[last.start..last.payload_start()], key)
            }
        };
        let bound = as_bound(&key[..key.len().min(shared + BOUND_MARGIN)]);
        let bound = match run.blocks.last() {
            Some(last) if run.bound(last) == bound => last.bound.clone(),
            _ => {
                run.bounds.extend_from_slice(bound);
                (run.bounds.len() - bound.len()) as u32..run.bounds.len() as u32
            }
        };
        if self.run.bytes.len() >= WRITE_BYTES {
            self.flush()?;
        }
        self.block_start = self.run.bytes.len();
        let offset = self.block_start as u64;
        self.run.blocks.push(RunBlock { offset, length: 0, rows: 0, checksum: 0, bound });
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let Some(file) = &self.run.file else { return Ok(()) };
        file.write(self.offset, &self.run.bytes, self.space)?;
        for block in &mut self.run.blocks[self.flushed_blocks..] {
            block.checksum =
                SpillFile::checksum(&self.run.bytes[block.offset as usize..][..block.length]);
            block.offset += self.offset;
        }
        self.offset += self.run.bytes.len() as u64;
        self.flushed_blocks = self.run.blocks.len();
        self.run.bytes.clear();
        Ok(())
    }

    /// The returned run has no memory reserved for it yet.
    pub fn finish(mut self) -> Result<Run> {
        self.flush()?;
        if self.run.is_on_disk() {
            self.run.bytes = Vec::new();
        } else {
            self.run.bytes.extend_from_slice(&[0; PADDING]);
            self.run.bytes.shrink_to_fit();
        }
        self.run.largest = self.run.blocks.iter().map(|block| block.length).max().unwrap_or(0);
        self.run.blocks.shrink_to_fit();
        self.run.bounds.shrink_to_fit();
        Ok(self.run)
    }
}

/// The key before which a cursor stops, if there is one.
pub(super) struct UpperBound<'k> {
    key: Option<&'k [u8]>,
    /// The key's first bytes, which decide most comparisons.
    word: u64,
}

impl<'k> UpperBound<'k> {
    pub fn new(key: Option<&'k [u8]>) -> Self {
        let mut word = [0; 8];
        word.iter_mut().zip(key.unwrap_or_default()).for_each(|(to, from)| *to = *from);
        Self { key, word: u64::from_be_bytes(word) }
    }

    fn is_after(&self, key: &[u8]) -> bool {
        self.key.is_none_or(|stop| key < stop)
    }

    /// Whether it comes after every key that may lie before a block with this `bound`.
    fn is_after_all_before(&self, bound: &[u8]) -> bool {
        self.key.is_none_or(|stop| bound < as_bound(stop))
    }

    #[inline]
    fn is_reached(&self, bytes: &[u8], span: RowSpan) -> bool {
        let word = key_word(bytes, span, 0);
        word >= self.word && !self.is_after(&bytes[span.start..span.payload_start()])
    }
}

/// Reads a run front to back.
pub(super) struct RunCursor<'r> {
    run: &'r Run,
    /// The block after the current one.
    next_block: usize,
    /// The current block, if the run is on disk.
    loaded: &'r mut Vec<u8>,
    /// The unread part of the current block.
    unread: Range<usize>,
    /// The current block's last row, once it has been looked up.
    last: Option<RowSpan>,
}

impl<'r> RunCursor<'r> {
    /// A cursor at the first key that is not before `lower`. It reads blocks from disk into `loaded`.
    pub fn seek(run: &'r Run, lower: &[u8], loaded: &'r mut Vec<u8>) -> Result<Self> {
        let mut cursor = Self { run, next_block: 0, loaded, unread: 0..0, last: None };
        cursor.move_to(lower).map(|()| cursor)
    }

    /// Moves to the first key that is not before `lower`, backwards if necessary.
    pub fn move_to(&mut self, lower: &[u8]) -> Result<()> {
        (self.next_block, self.unread) = (self.run.first_block(lower), 0..0);
        let stop = UpperBound::new(Some(lower));
        while self.fill(&stop)? {
            let bytes = if self.run.is_on_disk() { &*self.loaded } else { &self.run.bytes };
            while !self.unread.is_empty() {
                let span = span_at(bytes, self.unread.start);
                if stop.is_reached(bytes, span) {
                    return Ok(());
                }
                self.unread.start = span.start + span.len();
            }
        }
        Ok(())
    }

    /// Fetches the next rows of a run in memory. Each row's place depends on the row before, so their cache
    /// misses would not overlap otherwise.
    pub fn prefetch(&self) {
        const BYTES: usize = 2 << 10;
        for at in (self.unread.start..self.run.bytes.len()).take(BYTES).step_by(64) {
            prefetch(&self.run.bytes, at);
        }
    }

    /// Copies the remaining rows of one block that are before `stop`. Returns whether there may be more
    /// to copy.
    pub fn copy_some(&mut self, stop: &UpperBound<'_>, out: &mut Rows) -> Result<bool> {
        if !self.fill(stop)? {
            return Ok(false);
        }
        let bytes = if self.run.is_on_disk() { &*self.loaded } else { &self.run.bytes };
        let next = self.run.blocks.get(self.next_block);
        let is_all_before = next.is_some_and(|next| stop.is_after_all_before(self.run.bound(next)));
        let (Range { start, end }, base) = (self.unread.clone(), out.next_start());
        let mut at = start;
        while at < end {
            let span = span_at(bytes, at);
            if !is_all_before && stop.is_reached(bytes, span) {
                break;
            }
            out.push_span(RowSpan { start: base + span.start - start, ..span });
            at = span.start + span.len();
        }
        out.push_bytes(&bytes[start..at]);
        self.unread.start = at;
        Ok(at == end)
    }

    /// The last key of the current block, unless no more blocks start before `stop`.
    pub fn last_key(&mut self, stop: &UpperBound<'_>) -> Result<Option<&[u8]>> {
        if !self.fill(stop)? {
            return Ok(None);
        }
        let bytes = if self.run.is_on_disk() { &*self.loaded } else { &self.run.bytes };
        let last = self.last.get_or_insert_with(|| {
            let mut span = span_at(bytes, self.unread.start);
            while span.start + span.len() < self.unread.end {
                span = span_at(bytes, span.start + span.len());
            }
            span
        });
        Ok(Some(&bytes[last.start..last.payload_start()]))
    }

    /// Moves to the next block if the current one is used up. Returns whether rows are available.
    fn fill(&mut self, stop: &UpperBound<'_>) -> Result<bool> {
        if !self.unread.is_empty() {
            return Ok(true);
        }
        let next = self.run.blocks.get(self.next_block);
        let Some(block) = next.filter(|block| stop.is_after(self.run.bound(block))) else {
            return Ok(false);
        };
        (self.next_block, self.last) = (self.next_block + 1, None);
        self.unread = match &self.run.file {
            Some(file) => {
                self.loaded.resize(block.length + PADDING, 0);
                file.read(block.offset, block.checksum, &mut self.loaded[..block.length])?;
                0..block.length
            }
            None => block.offset as usize..block.offset as usize + block.length,
        };
        Ok(true)
    }
}

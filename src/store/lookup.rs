//! Rows that are found by their keys: the table of a join.
//!
//! The rows are sorted by a hash of the key. In memory, the hash's first bits then index them
//! directly. A table that does not fit stays on disk as one run of small blocks, and each lookup
//! reads its block, so the records that probe it need no sort and keep their order.

use xxhash_rust::xxh3::xxh3_64;

use super::prefetch::prefetch;
use super::run::{Cursor, Run, RunWriter, Stop, span_at, store_lengths};
use super::spill::SpillFile;
use super::{Merger, Reservation, SortedRuns, Workspace};
use crate::error::Result;
use crate::key::{KeyPrefix, RowSlice, Rows, Span};

const HASH_BYTES: usize = 4;
const LEAST_DISK_BLOCK: usize = 1024;
/// About what the index of a run takes for each block.
const INDEX_BYTES_PER_BLOCK: usize = 128;

#[derive(Debug)]
pub(crate) struct Lookup(Storage);

#[derive(Debug)]
enum Storage {
    Memory(Buckets),
    Disk(Run),
}

#[derive(Debug)]
struct Buckets {
    /// The rows as a run holds them, with the key alone as their key.
    bytes: Vec<u8>,
    /// Where each bucket's rows start, then where the last one's end.
    starts: Vec<usize>,
    /// A hash without so many low bits is its bucket.
    shift: u32,
    _memory: Reservation,
}

impl Lookup {
    pub const HASH_BYTES: usize = HASH_BYTES;

    /// What has to come before a key in the rows that a lookup is built from.
    pub fn hash(key: &[u8]) -> [u8; HASH_BYTES] {
        (xxh3_64(key) as u32).to_be_bytes()
    }

    /// Each row's key is the hash, the values of `key`, and then whatever orders the rows of one
    /// key. `repeated` is called with each key that the row before had too.
    pub fn build(
        sorted: &SortedRuns,
        key: &KeyPrefix,
        allowance: usize,
        space: &Workspace,
        mut repeated: impl FnMut(RowSlice<'_>) -> Result<()>,
    ) -> Result<Self> {
        let (rows, bytes) = sorted
            .runs
            .iter()
            .map(Run::size)
            .fold((0, 0), |all, one| (all.0 + one.0, all.1 + one.1));
        let buckets = rows.next_power_of_two().clamp(2, 1 << 31);
        let needed = bytes + buckets * size_of::<usize>();
        let mut memory = space.budget.reservation();

        let mut previous = Vec::new();
        let mut merge = |store: &mut dyn FnMut(RowSlice<'_>, &[Span]) -> Result<()>| {
            Merger::default().read(sorted, &sorted.whole(space), space, &mut |rows| {
                let mut keys = Vec::with_capacity(rows.spans.len());
                for &span in rows.spans {
                    let values = key.of(&rows.key(span)[HASH_BYTES..]);
                    let values_only = Span {
                        start: span.start + HASH_BYTES,
                        key_len: values.len() as u32,
                        payload_len: 0,
                    };
                    if values == previous {
                        repeated(RowSlice { spans: &[values_only], ..rows })?;
                    }
                    values.clone_into(&mut previous);
                    keys.push(values_only);
                }
                store(rows, &keys)
            })
        };

        if !space.tuning.force_spill && needed <= allowance && memory.try_resize(needed) {
            let shift = u32::BITS - buckets.trailing_zeros();
            let (mut stored, mut starts) =
                (Vec::with_capacity(bytes), Vec::with_capacity(buckets + 1));
            merge(&mut |rows, keys| {
                for (&span, &key) in rows.spans.iter().zip(keys) {
                    let hash = *rows.key(span).first_chunk().expect("a key starts with its hash");
                    starts.resize(starts.len().max(bucket_of(hash, shift) + 1), stored.len());
                    let (key, payload) = (rows.key(key), rows.payload(span));
                    store_lengths(key.len(), payload.len(), &mut stored);
                    stored.extend_from_slice(key);
                    stored.extend_from_slice(payload);
                }
                Ok(())
            })?;
            starts.resize(buckets + 1, stored.len());
            stored.push(0);
            return Ok(Self(Storage::Memory(Buckets {
                bytes: stored,
                starts,
                shift,
                _memory: memory,
            })));
        }

        let block_bytes = (bytes / (allowance / INDEX_BYTES_PER_BLOCK).max(1))
            .max(LEAST_DISK_BLOCK.min(space.tuning.sort_bytes));
        let mut writer = RunWriter::on_disk(SpillFile::create(space)?.into(), block_bytes, space);
        merge(&mut |rows, _| writer.push(rows))?;
        let mut run = writer.finish()?;
        run.memory.require(run.footprint(), "the index of a table")?;
        Ok(Self(Storage::Disk(run)))
    }

    /// For each of `keys` in turn, calls `visit` with its number and the payload of each of its
    /// first `most` rows, or once with none.
    #[inline]
    pub fn find(
        &self,
        keys: RowSlice<'_>,
        most: usize,
        mut visit: impl FnMut(u32, Option<&[u8]>) -> Result<()>,
    ) -> Result<()> {
        match &self.0 {
            Storage::Memory(buckets) => buckets.find(keys, most, visit),
            Storage::Disk(run) => find_on_disk(run, keys, most, &mut visit),
        }
    }
}

#[inline]
fn bucket_of(hash: [u8; HASH_BYTES], shift: u32) -> usize {
    (u32::from_be_bytes(hash) >> shift) as usize
}

impl Buckets {
    /// Each step's cache misses are asked for in a pass of their own, so that they overlap.
    #[inline]
    fn find(
        &self,
        keys: RowSlice<'_>,
        most: usize,
        mut visit: impl FnMut(u32, Option<&[u8]>) -> Result<()>,
    ) -> Result<()> {
        let buckets = keys.keys().map(|key| bucket_of(Lookup::hash(key), self.shift));
        let buckets: Vec<_> = buckets.inspect(|&bucket| prefetch(&self.starts[bucket])).collect();
        let extents = buckets.iter().map(|&bucket| (self.starts[bucket], self.starts[bucket + 1]));
        let extents: Vec<_> = extents.inspect(|&(start, _)| prefetch(&self.bytes[start])).collect();

        let rows = RowSlice { bytes: &self.bytes, spans: &[] };
        for ((number, key), (mut at, end)) in (0..).zip(keys.keys()).zip(extents) {
            let mut found = 0;
            while at < end && found < most {
                let span = span_at(&self.bytes, at);
                if rows.key(span) == key {
                    visit(number, Some(rows.payload(span)))?;
                    found += 1;
                }
                at = span.start + span.len();
            }
            if found == 0 {
                visit(number, None)?;
            }
        }
        Ok(())
    }
}

fn find_on_disk(
    run: &Run,
    keys: RowSlice<'_>,
    most: usize,
    visit: &mut dyn FnMut(u32, Option<&[u8]>) -> Result<()>,
) -> Result<()> {
    let (mut bound, mut matches) = (Vec::new(), Rows::default());
    for (number, key) in (0..).zip(keys.keys()) {
        bound.clear();
        bound.extend(Lookup::hash(key).iter().chain(key));
        let mut cursor = Cursor::seek(run, &bound)?;
        // What follows the key in a row is never null, so it starts below this.
        bound.push(u8::MAX);
        let (stop, mut found, mut has_more) = (Stop::new(Some(&bound)), 0, true);
        while has_more && found < most {
            matches.clear();
            has_more = cursor.copy_some(&stop, &mut matches)?;
            let rows = matches.all();
            for &span in rows.spans.iter().take(most - found) {
                visit(number, Some(rows.payload(span)))?;
                found += 1;
            }
        }
        if found == 0 {
            visit(number, None)?;
        }
    }
    Ok(())
}

//! The parts of a directory output.
//!
//! No file stays open, so there may be any number of parts. Small writes are gathered in memory,
//! and the parts that hold most are written out when memory runs short.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::mem;

use rayon::prelude::*;

use super::Output;
use super::commit::Draft;
use super::encoder::{Fragment, PartId, Piece, Spares};
use super::partition::Partition;
use super::spread::WrittenPart;
use crate::error::Result;
use crate::formats::{Assembler, Block};
use crate::report::PartSize;
use crate::store::{Reservation, Workspace};

/// So many bytes are worth opening a file for.
const WORTH_A_WRITE: usize = 64 << 10;
/// What the parts may gather between two rounds of writing, even when the budget is spent. With
/// less, each record could cost a system call.
const LEAST_MEMORY: usize = 2 << 20;
/// What an assembler has to hold back for its encoding to be worth another thread.
const WORTH_A_THREAD: usize = 128 << 10;

struct Part<'p> {
    assembler: Box<dyn Assembler + 'p>,
    unwritten: Vec<u8>,
    size: PartSize,
}

impl Part<'_> {
    fn held(&self) -> usize {
        self.unwritten.capacity() + self.assembler.buffered()
    }

    /// Writes what has been gathered, and then `bytes`.
    fn write(&mut self, bytes: &[u8], draft: &mut Draft) -> Result<()> {
        let unwritten = mem::take(&mut self.unwritten);
        self.size.bytes += (unwritten.len() + bytes.len()) as u64;
        draft.append(&self.size.name, &[&unwritten, bytes])
    }
}

pub(super) struct Directory<'p> {
    output: &'p Output,
    space: &'p Workspace,
    draft: Draft,
    input_files: usize,
    open: BTreeMap<PartId, Part<'p>>,
    ended: BTreeMap<PartId, PartSize>,
    /// The source of the latest fragment. No part spans two.
    source: usize,
    /// Under `records`: the part that is being filled, and how many records it has.
    filling: (usize, u64),
    /// Under `records`: how many parts there are, if other processes have written them.
    counted_parts: usize,
    /// What the open parts hold in memory.
    held: usize,
    /// What they still held after the last round of writing.
    held_back: usize,
    most_held: usize,
    reservation: Reservation,
    spares: Spares,
}

impl<'p> Directory<'p> {
    pub fn new(output: &'p Output, draft: Draft, input_files: usize, space: &'p Workspace) -> Self {
        Self {
            output,
            space,
            draft,
            input_files,
            open: BTreeMap::new(),
            ended: BTreeMap::new(),
            source: 0,
            filling: (0, 0),
            counted_parts: 0,
            held: 0,
            held_back: 0,
            most_held: space.output_bytes(),
            reservation: space.budget.reservation(),
            spares: Spares::default(),
        }
    }

    pub fn spares(&self) -> Spares {
        self.spares.clone()
    }

    pub fn draft(&self) -> &Draft {
        &self.draft
    }

    pub fn adopt(&mut self, parts: Vec<WrittenPart>, counted_parts: usize) -> Result<()> {
        self.counted_parts = counted_parts;
        for WrittenPart { id, size, parcel } in parts {
            self.draft.adopt(Some(&size.name), parcel)?;
            self.ended.insert(id, size);
        }
        Ok(())
    }

    pub fn append(&mut self, fragment: Fragment) -> Result<()> {
        if fragment.pieces.is_empty() && fragment.uncut.len() == 0 {
            return Ok(());
        }
        if fragment.source > self.source {
            self.end_open_parts()?;
            self.filling = (self.filling.0 + fragment.source - self.source, 0);
            self.source = fragment.source;
        }
        if let Partition::Records(most) = self.output.partition {
            return self.append_counted(fragment, most);
        }
        fragment.pieces.into_iter().try_for_each(|Piece { part, block }| self.add(part, block))
    }

    /// Starts a new part whenever one has `most` records.
    fn append_counted(&mut self, mut fragment: Fragment, most: u64) -> Result<()> {
        let all: Vec<_> = (0..fragment.uncut.len() as u32).collect();
        let mut rest = &all[..];
        let mut encoder = self.output.format.of_files.encoder();
        while !rest.is_empty() {
            if self.filling.1 == most {
                self.end_open_parts()?;
                self.filling = (self.filling.0 + 1, 0);
            }
            let rows;
            (rows, rest) = rest.split_at((most - self.filling.1).min(rest.len() as u64) as usize);
            let block = match fragment.pieces.pop() {
                Some(whole) if rows.len() == all.len() => whole.block,
                _ => fragment.uncut.encode(rows, &mut *encoder)?,
            };
            self.filling.1 += block.records;
            self.add(PartId::numbered(self.filling.0), block)?;
        }
        Ok(())
    }

    fn add(&mut self, id: PartId, block: Block) -> Result<()> {
        let is_new = !self.open.contains_key(&id);
        let part = self.open.entry(id).or_insert_with_key(|id| new_part(self.output, id));
        if !is_new {
            self.held -= part.held();
        }
        part.size.records += block.records;
        let bytes = part.assembler.append(block)?;
        if part.unwritten.len() + bytes.len() < WORTH_A_WRITE {
            part.unwritten.extend_from_slice(&bytes);
        } else {
            part.write(&bytes, &mut self.draft)?;
        }
        self.spares.keep(bytes);
        self.held += part.held();
        self.stay_in_budget()
    }

    fn stay_in_budget(&mut self) -> Result<()> {
        let fits = self.held <= self.most_held && self.reservation.try_resize(self.held);
        if fits || self.held <= self.held_back + LEAST_MEMORY {
            return Ok(());
        }
        let mut parts: Vec<_> = self.open.values_mut().collect();
        parts.sort_by_cached_key(|part| Reverse(part.held()));
        let goal = self.held / 2;
        for part in parts {
            self.held -= part.held();
            let bytes = part.assembler.flush()?;
            if !bytes.is_empty() || !part.unwritten.is_empty() {
                part.write(&bytes, &mut self.draft)?;
            }
            self.held += part.held();
            if self.held <= goal {
                break;
            }
        }
        self.held_back = self.held;
        Ok(())
    }

    fn end_open_parts(&mut self) -> Result<()> {
        (self.held, self.held_back) = (0, 0);
        mem::take(&mut self.open).into_iter().try_for_each(|(id, part)| self.end(id, part))
    }

    fn end(&mut self, id: PartId, mut part: Part<'_>) -> Result<()> {
        // In a bucket, thousands of parts take a while.
        self.space.check_cancelled()?;
        let bytes = part.assembler.finish()?;
        part.write(&bytes, &mut self.draft)?;
        self.draft.end(&part.size.name)?;
        self.ended.insert(id, part.size);
        Ok(())
    }

    /// How many numbered parts there are, those that got no record included.
    fn numbered_parts(&self) -> usize {
        let sources = if self.output.map_only { self.input_files } else { 1 };
        match &self.output.partition {
            Partition::None => sources,
            Partition::Hash { parts, .. } | Partition::Range { parts } => *parts as usize,
            Partition::Splits { starts, .. } => starts.len() + 1,
            Partition::Records(_) => self.filling.0 + sources.saturating_sub(self.source),
            Partition::Fields(_) => 0,
        }
    }

    /// Has the assemblers encode what they hold back, side by side. No worker is busy by now.
    fn flush_large_parts(&mut self) -> Result<()> {
        let is_large = |part: &&mut Part<'_>| part.assembler.buffered() >= WORTH_A_THREAD;
        let parts: Vec<_> = self.open.values_mut().filter(is_large).collect();
        if parts.len() < 2 {
            return Ok(());
        }
        let space = self.space;
        let flush = |part: &mut Part<'_>| {
            space.check_cancelled()?;
            part.assembler.flush().map(|bytes| part.unwritten.extend(bytes))
        };
        space.start_threads()?.install(|| parts.into_par_iter().try_for_each(flush))
    }

    pub fn finish(mut self) -> Result<(Draft, Vec<PartSize>)> {
        self.flush_large_parts()?;
        self.end_open_parts()?;
        for id in (0..self.numbered_parts().max(self.counted_parts)).map(PartId::numbered) {
            if !self.ended.contains_key(&id) {
                let empty = new_part(self.output, &id);
                self.end(id, empty)?;
            }
        }
        self.draft.finish()?;
        Ok((self.draft, self.ended.into_values().collect()))
    }
}

pub(super) fn part_name(output: &Output, PartId { folder, number }: &PartId) -> String {
    format!("{folder}{}", output.part_name(*number))
}

fn new_part<'p>(output: &'p Output, id: &PartId) -> Part<'p> {
    let name = part_name(output, id);
    Part {
        assembler: output.format.of_files.assembler(),
        unwritten: Vec::new(),
        size: PartSize { name, records: 0, bytes: 0 },
    }
}

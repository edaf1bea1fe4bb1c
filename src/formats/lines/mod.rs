//! The output formats that write a record as a line of text: `text`, `csv`, `tsv`, `jsonl` and
//! `json`.
//!
//! A [`Layout`] spells the records. This file joins its blocks into a file, and compresses them.

mod cells;
mod csv;
mod json;
mod plain;
#[cfg(test)]
mod tests;

use std::fmt::Debug;
use std::mem;
use std::sync::Arc;

pub(crate) use csv::{CsvLayout, CsvOptions};
pub(crate) use json::JsonLayout;
pub(crate) use plain::PlainLayout;

use super::{Assembler, Block, BlockEncoder, OutputFormat};
use crate::codec::Codec;
use crate::data::Column;
use crate::error::Result;

/// Less text than this compresses badly on its own, so it waits in the assembler for more.
const SMALLEST_MEMBER: usize = 32 << 10;

/// The last byte of each block of a compressed file says whether the worker compressed it.
const RAW: u8 = 0;
const PACKED: u8 = 1;

/// How one format spells records.
pub(crate) trait Layout: Debug + Send + Sync {
    /// Appends `rows` records, at least one, with the frame's `between` only between them.
    fn write(&self, columns: &[&Column<'_>], rows: usize, out: &mut Vec<u8>) -> Result<()>;

    fn frame(&self) -> Frame {
        Frame::default()
    }
}

/// What a file holds besides its records.
#[derive(Debug, Default)]
pub(crate) struct Frame {
    head: Vec<u8>,
    between: &'static [u8],
    tail: &'static [u8],
    /// The whole of a file with no records.
    empty: Vec<u8>,
}

#[derive(Debug)]
pub(crate) struct LineFormat {
    layout: Arc<dyn Layout>,
    frame: Frame,
    codec: Option<Codec>,
}

impl LineFormat {
    pub fn new(layout: Arc<dyn Layout>, codec: Option<Codec>) -> Self {
        Self { frame: layout.frame(), layout, codec }
    }
}

impl OutputFormat for LineFormat {
    fn encoder(&self) -> Box<dyn BlockEncoder + '_> {
        Box::new(LineEncoder { format: self, text: Vec::new(), records: 0 })
    }

    fn assembler(&self) -> Box<dyn Assembler + '_> {
        Box::new(LineAssembler { format: self, started: false, waiting: Vec::new() })
    }
}

struct LineEncoder<'f> {
    format: &'f LineFormat,
    text: Vec<u8>,
    records: u64,
}

impl BlockEncoder for LineEncoder<'_> {
    fn push(&mut self, columns: &[&Column<'_>], rows: usize) -> Result<()> {
        if rows == 0 {
            return Ok(());
        }
        if self.records > 0 {
            self.text.extend_from_slice(self.format.frame.between);
        }
        self.records += rows as u64;
        self.format.layout.write(columns, rows, &mut self.text)
    }

    fn buffered(&self) -> usize {
        self.text.len()
    }

    fn reuse(&mut self, spare: Vec<u8>) {
        if self.text.is_empty() && self.text.capacity() < spare.capacity() {
            self.text = spare;
        }
    }

    fn take(&mut self) -> Result<Block> {
        let records = mem::take(&mut self.records);
        let Some(codec) = self.format.codec else {
            return Ok(Block { bytes: mem::take(&mut self.text), records });
        };
        let bytes = if self.text.len() < SMALLEST_MEMBER {
            [&self.text[..], &[RAW]].concat()
        } else {
            let mut member = codec.member(&self.text)?;
            member.push(PACKED);
            member
        };
        self.text.clear();
        Ok(Block { bytes, records })
    }
}

struct LineAssembler<'f> {
    format: &'f LineFormat,
    started: bool,
    /// Text that is still to be compressed.
    waiting: Vec<u8>,
}

impl Assembler for LineAssembler<'_> {
    fn append(&mut self, Block { mut bytes, records }: Block) -> Result<Vec<u8>> {
        if records == 0 {
            return Ok(Vec::new());
        }
        let frame = &self.format.frame;
        let lead = if mem::replace(&mut self.started, true) { frame.between } else { &frame.head };
        if self.format.codec.is_none() {
            return Ok(prefixed(lead, bytes));
        }
        self.waiting.extend_from_slice(lead);
        if bytes.pop() == Some(PACKED) {
            return Ok(prefixed(&self.flush()?, bytes));
        }
        self.waiting.extend_from_slice(&bytes);
        if self.waiting.len() < 4 * SMALLEST_MEMBER { Ok(Vec::new()) } else { self.flush() }
    }

    fn buffered(&self) -> usize {
        self.waiting.capacity()
    }

    fn flush(&mut self) -> Result<Vec<u8>> {
        let text = mem::take(&mut self.waiting);
        match self.format.codec {
            Some(codec) if !text.is_empty() => codec.member(&text),
            _ => Ok(text),
        }
    }

    fn finish(&mut self) -> Result<Vec<u8>> {
        let frame = &self.format.frame;
        if !self.started {
            let plain = || Ok(frame.empty.clone());
            return self.format.codec.map_or_else(plain, |codec| codec.member(&frame.empty));
        }
        self.waiting.extend_from_slice(frame.tail);
        self.flush()
    }
}

fn prefixed(prefix: &[u8], mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.splice(..0, prefix.iter().copied());
    bytes
}

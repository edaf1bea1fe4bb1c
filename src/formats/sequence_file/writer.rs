//! Writes SequenceFiles.
//!
//! Workers encode and compress. The assembler adds the header and the sync markers, so their places
//! follow from the records alone. It also joins runs of records that are too short to be a block.

use std::io;

use bumpalo::Bump;

use super::framing::plain_records;
use super::header::{Compression, Header, SYNC_BYTES};
use super::source::{Source, Wires};
use super::wire::{Cursor, write_counted, write_vlong};
use crate::codec::Codec;
use crate::data::{Column, Zone};
use crate::error::{Code, Error, Result};
use crate::formats::{Assembler, Block, BlockEncoder, OutputFormat};

/// Hadoop's default distance between sync markers, and its default size of a block.
const SYNC_INTERVAL: usize = 100 << 10;
const BLOCK_BYTES: usize = 1_000_000;
/// A worker leaves fewer bytes than this to the assembler, as they would compress badly.
const LEAST_BLOCK_BYTES: usize = 64 << 10;
/// A record's length and its key's.
const LENGTHS_BYTES: usize = 8;

/// Under block compression, the last byte of a [`Block`] tells what the others are.
const COMPRESSED: u8 = 1;
const PLAIN: u8 = 0;

#[derive(Debug)]
pub(crate) struct SequenceFileWriter {
    pub(super) header: Header,
    /// Of the key, then of the value.
    pub(super) sources: [Source; 2],
    pub(super) zone: Zone,
}

impl OutputFormat for SequenceFileWriter {
    fn encoder(&self) -> Box<dyn BlockEncoder + '_> {
        Box::new(Encoder { format: self, block: Block::default() })
    }

    fn assembler(&self) -> Box<dyn Assembler + '_> {
        let header = &self.header;
        Box::new(FileAssembler { header, is_started: false, since_sync: 0, held: Vec::new() })
    }
}

struct Encoder<'p> {
    format: &'p SequenceFileWriter,
    block: Block,
}

impl Encoder<'_> {
    fn push_record(&mut self, columns: &[&Column<'_>], row: usize, arena: &Bump) -> Result<()> {
        let SequenceFileWriter { header, sources: [key, value], zone } = self.format;
        let out = &mut self.block.bytes;
        let key_start = out.len() + LENGTHS_BYTES;
        out.resize(key_start, 0);
        key.write(columns, row, &mut Wires { out, zone, arena })?;
        let value_start = out.len();
        value.write(columns, row, &mut Wires { out, zone, arena })?;
        if let Compression::Record(codec) = header.compression {
            codec.compress(&out.split_off(value_start), out).map_err(uncompressible)?;
        }
        let length = i32::try_from(out.len() - key_start)
            .map_err(|_| Error::new(Code::BadValue, "a SequenceFile holds no record over 2 GiB"))?;
        let lengths = [length, (value_start - key_start) as i32].map(i32::to_be_bytes);
        out[key_start - LENGTHS_BYTES..key_start].copy_from_slice(lengths.as_flattened());
        Ok(())
    }
}

impl BlockEncoder for Encoder<'_> {
    fn push(&mut self, columns: &[&Column<'_>], rows: usize) -> Result<()> {
        self.block.records += rows as u64;
        let arena = Bump::new();
        (0..rows).try_for_each(|row| self.push_record(columns, row, &arena))
    }

    fn buffered(&self) -> usize {
        self.block.bytes.len()
    }

    fn take(&mut self) -> Result<Block> {
        let mut block = std::mem::take(&mut self.block);
        match self.format.header.compression {
            Compression::Block(codec) if block.bytes.len() >= LEAST_BLOCK_BYTES => {
                let records = std::mem::take(&mut block.bytes);
                write_blocks(&self.format.header, codec, &records, &mut block.bytes)?;
                block.bytes.push(COMPRESSED);
            }
            Compression::Block(_) => block.bytes.push(PLAIN),
            Compression::None | Compression::Record(_) => {}
        }
        Ok(block)
    }
}

/// Appends plain records as compressed blocks.
fn write_blocks(header: &Header, codec: Codec, records: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let mut records = plain_records(Cursor(records)).peekable();
    let mut compressed = Vec::new();
    while records.peek().is_some() {
        let [mut key_lengths, mut keys, mut value_lengths, mut values] = [const { Vec::new() }; 4];
        let mut count = 0;
        while keys.len() + values.len() + count < BLOCK_BYTES
            && let Some([key, value]) = records.next()
        {
            write_vlong(&mut key_lengths, key.len() as i64);
            keys.extend_from_slice(key);
            write_vlong(&mut value_lengths, value.len() as i64);
            values.extend_from_slice(value);
            count += 1;
        }
        header.write_sync(out);
        write_vlong(out, count as i64);
        for part in [key_lengths, keys, value_lengths, values] {
            compressed.clear();
            codec.compress(&part, &mut compressed).map_err(uncompressible)?;
            write_counted(out, &compressed);
        }
    }
    Ok(())
}

fn uncompressible(cause: io::Error) -> Error {
    Error::io("compress the output", &cause)
}

struct FileAssembler<'p> {
    header: &'p Header,
    is_started: bool,
    since_sync: usize,
    /// Plain records that wait for their block.
    held: Vec<u8>,
}

impl FileAssembler<'_> {
    /// What comes before the next records: the header, and the records that were held.
    fn catch_up(&mut self) -> Result<Vec<u8>> {
        let mut out = Vec::new();
        if !std::mem::replace(&mut self.is_started, true) {
            self.header.write(&mut out);
        }
        if let Compression::Block(codec) = self.header.compression {
            write_blocks(self.header, codec, &std::mem::take(&mut self.held), &mut out)?;
        }
        Ok(out)
    }

    fn write_with_syncs(&mut self, mut records: &[u8], out: &mut Vec<u8>) {
        out.reserve(records.len() + (records.len() / SYNC_INTERVAL + 1) * (4 + SYNC_BYTES));
        while !records.is_empty() {
            if self.since_sync >= SYNC_INTERVAL {
                self.header.write_sync(out);
                self.since_sync = 0;
            }
            let mut end = 0;
            while self.since_sync + end < SYNC_INTERVAL
                && let Some(length) = Cursor(&records[end..]).int()
            {
                end += LENGTHS_BYTES + length as usize;
            }
            out.extend_from_slice(&records[..end]);
            self.since_sync += end;
            records = &records[end..];
        }
    }
}

impl Assembler for FileAssembler<'_> {
    fn append(&mut self, Block { mut bytes, .. }: Block) -> Result<Vec<u8>> {
        let has_blocks = matches!(self.header.compression, Compression::Block(_));
        if has_blocks && bytes.pop() == Some(PLAIN) {
            self.held.append(&mut bytes);
            return if self.held.len() < BLOCK_BYTES { Ok(Vec::new()) } else { self.catch_up() };
        }
        let mut out = self.catch_up()?;
        if has_blocks {
            out.append(&mut bytes);
        } else {
            self.write_with_syncs(&bytes, &mut out);
        }
        Ok(out)
    }

    fn buffered(&self) -> usize {
        self.held.capacity()
    }

    fn flush(&mut self) -> Result<Vec<u8>> {
        self.catch_up()
    }

    fn finish(&mut self) -> Result<Vec<u8>> {
        self.catch_up()
    }
}

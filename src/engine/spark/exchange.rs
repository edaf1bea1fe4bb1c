//! A task's way into and out of Spark's shuffle, which moves blocks of rows in any order.
//!
//! A row is the lengths of its key and payload, seven bits to a byte, and then their bytes.

use std::io::{BufWriter, Write};

use super::frames::{self, Address};
use crate::error::{Error, Result};
use crate::key::{RowSlice, Rows, Span};
use crate::store::{Merger, SortedRuns, Sorter, Workspace};

/// PySpark gathers up to a thousand blocks before it looks at their size.
const BLOCK_BYTES: usize = 64 << 10;
/// What follows a label in the key of a message's segment: a number, and whether it is the last.
const SEGMENT_TAG_BYTES: usize = 9;

pub(super) type Inbox = dyn Iterator<Item = Result<Vec<u8>>>;

pub(super) struct Outbox {
    out: BufWriter<Box<dyn Write + Send>>,
    /// The rows that wait to fill a block.
    rows: Vec<u8>,
    segments: u64,
    pub bytes_sent: u64,
}

impl Outbox {
    pub fn new(out: impl Write + Send + 'static) -> Self {
        let out = BufWriter::with_capacity(4 * BLOCK_BYTES, Box::new(out) as Box<_>);
        Self { out, rows: Vec::new(), segments: 0, bytes_sent: 0 }
    }

    pub fn send(&mut self, address: Address, pieces: &[&[u8]]) -> Result<()> {
        self.bytes_sent += pieces.iter().map(|piece| piece.len() as u64).sum::<u64>();
        frames::write(&mut self.out, address, pieces).map_err(|cause| lost(&cause))
    }

    /// Sends rows in blocks. The last waits for [`end_rows`](Self::end_rows).
    pub fn send_rows(&mut self, address: Address, rows: RowSlice<'_>) -> Result<()> {
        for &span in rows.spans {
            push_length(&mut self.rows, span.key_len as usize);
            push_length(&mut self.rows, span.payload_len as usize);
            self.rows.extend_from_slice(rows.row(span));
            if self.rows.len() >= BLOCK_BYTES {
                self.end_rows(address)?;
            }
        }
        Ok(())
    }

    pub fn end_rows(&mut self, address: Address) -> Result<()> {
        let mut rows = std::mem::take(&mut self.rows);
        if !rows.is_empty() {
            self.send(address, &[&rows])?;
        }
        rows.clear();
        self.rows = rows;
        Ok(())
    }

    /// Sends a message that [`read_messages`] gives back by the order of labels, and then in the
    /// order of sending. No other task uses the label, and no label begins another.
    pub fn send_message(&mut self, address: Address, label: &[u8], message: &[u8]) -> Result<()> {
        let mut segments = message.chunks(BLOCK_BYTES).peekable();
        while let Some(segment) = segments.next() {
            let mut lengths = Vec::new();
            push_length(&mut lengths, label.len() + SEGMENT_TAG_BYTES);
            push_length(&mut lengths, segment.len());
            self.segments += 1;
            let (number, is_last) = (self.segments.to_be_bytes(), segments.peek().is_none());
            self.send(address, &[&lengths, label, &number, &[is_last.into()], segment])?;
        }
        Ok(())
    }

    /// Sends the rows of a sorted block each to its range.
    pub fn send_by_range(&mut self, block: &[u8], cuts: &[Vec<u8>]) -> Result<()> {
        let (mut start, mut at, mut range) = (0, 0, 0);
        while at < block.len() {
            let span = span_at(block, at)?;
            let key = &block[span.start..span.payload_start()];
            if cuts.get(range).is_some_and(|cut| cut.as_slice() <= key) {
                if start < at {
                    self.send(range as Address, &[&block[start..at]])?;
                }
                (start, range) = (at, cuts.partition_point(|cut| cut.as_slice() <= key));
            }
            at = span.start + span.len();
        }
        self.send(range as Address, &[&block[start..]])
    }

    pub fn flush(&mut self) -> Result<()> {
        self.out.flush().map_err(|cause| lost(&cause))
    }
}

pub(super) fn lost(cause: &std::io::Error) -> Error {
    Error::io("talk to Spark's executor", &std::io::Error::other(cause.to_string()))
}

/// Gives the sorter all the rows that come in.
pub(super) fn receive(inbox: &mut Inbox, sorter: &Sorter<'_>) -> Result<()> {
    let (mut buffer, mut spans) = (sorter.buffer(), Vec::new());
    for block in inbox {
        let (block, mut at) = (block?, 0);
        while at < block.len() {
            let span = span_at(&block, at)?;
            at = span.start + span.len();
            spans.push(span);
        }
        buffer.add(|rows: &mut Rows| {
            let base = rows.next_start();
            spans
                .drain(..)
                .for_each(|span| rows.push_span(Span { start: base + span.start, ..span }));
            rows.push_bytes(&block);
        })?;
    }
    buffer.flush()
}

/// Passes each message among `sorted` to `visit`, after its label.
pub(super) fn read_messages(
    sorted: &SortedRuns,
    space: &Workspace,
    mut visit: impl FnMut(&[u8], Vec<u8>) -> Result<()>,
) -> Result<()> {
    let mut message = Vec::new();
    Merger::default().read(sorted, &sorted.whole(space), space, &mut |rows| {
        for &span in rows.spans {
            message.extend_from_slice(rows.payload(span));
            let key = rows.key(span).split_last_chunk::<SEGMENT_TAG_BYTES>();
            if let (label, [.., 1]) = key.ok_or_else(frames::damaged)? {
                visit(label, std::mem::take(&mut message))?;
            }
        }
        Ok(())
    })
}

#[inline]
fn push_length(out: &mut Vec<u8>, mut length: usize) {
    while length >= 0x80 {
        out.push(length as u8 | 0x80);
        length >>= 7;
    }
    out.push(length as u8);
}

#[inline]
fn span_at(block: &[u8], mut at: usize) -> Result<Span> {
    let mut length = || {
        let mut length = 0;
        for shift in (0..u32::BITS).step_by(7) {
            let byte = *block.get(at)?;
            at += 1;
            length |= u32::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(length);
            }
        }
        None
    };
    let lengths = length().zip(length());
    let span = lengths.map(|(key_len, payload_len)| Span { start: at, key_len, payload_len });
    span.filter(|span| span.start + span.len() <= block.len()).ok_or_else(frames::damaged)
}

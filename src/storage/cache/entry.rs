//! One file of the cache: a series of frames, and then an empty one that ends it.
//!
//! A frame's header has its kind, its length, a hash of its bytes, and a hash of all that, seeded by the header
//! before or by the entry's key. So a file that is damaged, cut short or under another name is not taken. That also
//! makes it safe not to wait for the disk.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::key::Key;

const HEADER_BYTES: usize = 24;
const END: u32 = u32::MAX;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Frame {
    pub kind: u32,
    offset: u64,
    length: u32,
    hash: u64,
}

impl Frame {
    /// Also returns the seed of the next header.
    fn header(&self, seed: u64) -> ([u8; HEADER_BYTES], u64) {
        let mut header = [0; HEADER_BYTES];
        header[..4].copy_from_slice(&self.kind.to_le_bytes());
        header[4..8].copy_from_slice(&self.length.to_le_bytes());
        header[8..16].copy_from_slice(&self.hash.to_le_bytes());
        let next = xxh3_64_with_seed(&header[..16], seed);
        header[16..].copy_from_slice(&next.to_le_bytes());
        (header, next)
    }
}

/// An open entry. It stays readable if another run removes it.
#[derive(Debug)]
pub(crate) struct Entry {
    pub(super) file: File,
    pub frames: Vec<Frame>,
    pub(super) length: u64,
    seed: u64,
}

impl Entry {
    /// One with no frames yet.
    pub(super) fn new(file: File, key: Key) -> Self {
        Self { file, frames: Vec::new(), length: 0, seed: key.0 as u64 }
    }

    /// Reads all of `file`, to make sure that it is whole.
    pub(super) fn verify(file: File, key: Key) -> io::Result<Self> {
        let (mut entry, mut header, mut bytes) =
            (Self::new(file, key), [0; HEADER_BYTES], Vec::new());
        loop {
            entry.file.read_exact_at(&mut header, entry.length)?;
            let words = header.as_chunks::<4>().0;
            let frame = Frame {
                kind: u32::from_le_bytes(words[0]),
                offset: entry.length + HEADER_BYTES as u64,
                length: u32::from_le_bytes(words[1]),
                hash: u64::from_le_bytes(header.as_chunks().0[1]),
            };
            if entry.add(frame) != header {
                return Err(ErrorKind::InvalidData.into());
            } else if frame.kind == END {
                return Ok(entry);
            }
            entry.read(&frame, &mut bytes)?;
        }
    }

    /// Returns the frame's header.
    fn add(&mut self, frame: Frame) -> [u8; HEADER_BYTES] {
        let header;
        (header, self.seed) = frame.header(self.seed);
        self.length = frame.offset + u64::from(frame.length);
        self.frames.extend((frame.kind != END).then_some(frame));
        header
    }

    /// Replaces the contents of `bytes` with those of the frame.
    pub fn read(&self, frame: &Frame, bytes: &mut Vec<u8>) -> io::Result<()> {
        bytes.resize(frame.length as usize, 0);
        self.file.read_exact_at(bytes, frame.offset)?;
        if xxh3_64(bytes) == frame.hash { Ok(()) } else { Err(ErrorKind::InvalidData.into()) }
    }

    pub(super) fn size_of_frame(bytes: &[u8]) -> u64 {
        (HEADER_BYTES + bytes.len()) as u64
    }

    pub(super) fn append(&mut self, kind: u32, bytes: &[u8]) -> io::Result<()> {
        let (start, length) = (self.length, bytes.len().try_into().map_err(io::Error::other)?);
        let frame =
            Frame { kind, offset: start + HEADER_BYTES as u64, length, hash: xxh3_64(bytes) };
        let header = self.add(frame);
        self.file.write_all_at(&header, start)?;
        self.file.write_all_at(bytes, frame.offset)
    }

    pub(super) fn end(&mut self) -> io::Result<()> {
        self.append(END, &[])
    }
}

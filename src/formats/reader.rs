//! What an input format offers the engine.
//!
//! One worker at a time cuts a file into chunks of whole records, which is cheap. The chunks are
//! then decoded side by side.

use std::path::PathBuf;
use std::sync::Arc;

use crate::data::{Batch, Failure};
use crate::error::Result;

#[derive(Debug, Clone)]
pub(crate) struct InputFile {
    /// The path as messages and `source` fields show it.
    pub name: String,
    pub location: Location,
    /// Bytes on disk, where that is known.
    pub size: Option<u64>,
}

#[derive(Debug, Clone)]
pub(crate) enum Location {
    Path(PathBuf),
    Stdin,
    /// The input of a test in a job file.
    Memory(Arc<[u8]>),
}

/// Cuts one open file into chunks, front to back.
pub(crate) trait Splitter<'p>: Send {
    /// The next chunk. It may keep its bytes in `buffer`, which belongs to the calling worker and
    /// still holds that worker's last chunk. The errors here fail the job, and name the file.
    fn next(&mut self, buffer: &mut Vec<u8>) -> Result<Option<Box<dyn Chunk + 'p>>>;

    /// How many bytes of the file have been read, before decompression.
    fn bytes_read(&self) -> u64;

    /// The lines that no chunk holds and that are not a header: titles and footers.
    fn skipped_lines(&self) -> u64;
}

pub(crate) trait Chunk {
    /// Pushes the chunk's records in order, and returns how many blank lines it skipped.
    fn decode(&self, buffer: &[u8], sink: &mut dyn RecordSink) -> Result<u64>;
}

pub(crate) trait RecordSink {
    /// Takes a batch made by [`Batch::new`], with a row for each record, bad ones too. `failures`
    /// are settled.
    fn push(
        &mut self,
        batch: Batch<'_>,
        failures: Vec<Failure>,
        origins: &dyn Origins,
    ) -> Result<()>;
}

/// Tells where the rows of a batch came from. It is asked seldom, and in ascending order.
pub(crate) trait Origins {
    /// The row's first line in its file, from 1. In a binary file it is the record's number.
    fn line(&self, row: u32) -> u64;

    /// The row's text as it came, without its line end.
    fn text(&self, row: u32) -> String;
}

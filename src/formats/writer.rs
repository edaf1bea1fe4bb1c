//! What an output format offers the writer of files.
//!
//! Workers encode and compress blocks of records side by side. Each file's blocks then pass
//! through its assembler in order.

use std::fmt::Debug;

use crate::data::Column;
use crate::error::Result;

pub(crate) trait OutputFormat: Debug + Send + Sync {
    fn encoder(&self) -> Box<dyn BlockEncoder + '_>;

    /// Starts a file.
    fn assembler(&self) -> Box<dyn Assembler + '_>;
}

/// Some records of one file, in a form that only their format knows.
#[derive(Debug, Default)]
pub(crate) struct Block {
    pub bytes: Vec<u8>,
    pub records: u64,
}

pub(crate) trait BlockEncoder {
    /// Adds `rows` records, whose columns are the output's fields.
    fn push(&mut self, columns: &[&Column<'_>], rows: usize) -> Result<()>;

    /// About how many bytes it holds.
    fn buffered(&self) -> usize;

    /// Offers an empty buffer, whose memory is in use already, for the block that is starting.
    fn reuse(&mut self, _spare: Vec<u8>) {}

    /// Ends the block, and starts an empty one.
    fn take(&mut self) -> Result<Block>;
}

/// Each method returns the file's next bytes, so an assembler needs no open file.
pub(crate) trait Assembler: Send {
    fn append(&mut self, block: Block) -> Result<Vec<u8>>;

    /// How many bytes it holds back.
    fn buffered(&self) -> usize {
        0
    }

    /// Gives up what it can of what it holds back, because memory is short.
    fn flush(&mut self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    /// Ends the file, which may have had no block.
    fn finish(&mut self) -> Result<Vec<u8>>;
}

//! The file formats: how records are found in bytes, and how they are written.

mod reader;
mod writer;

pub(crate) use reader::{Chunk, InputFile, Location, Origins, RecordSink, Splitter};
pub(crate) use writer::{Assembler, Block, BlockEncoder, OutputFormat};

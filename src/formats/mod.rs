//! The file formats: how records are found in bytes, and how they are written.

mod byte_stream;
pub(crate) mod lines;
mod reader;
pub(crate) mod text_readers;
mod writer;

pub(crate) use byte_stream::ByteStream;
pub(crate) use reader::{
    Chunk, InputFile, InputFormat, Location, Origins, ReadLimits, RecordSink, Splitter,
};
pub(crate) use writer::{Assembler, Block, BlockEncoder, OutputFormat};

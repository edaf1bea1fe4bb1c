//! Apache Parquet, through the column readers and writers of the `parquet` crate.
//!
//! Reading goes down from `reader` (fields and chunks) through `selection` (top-level columns) and
//! `nested` (lists, maps and structs) to `leaf` (one primitive column) and `pages`.

mod file;
mod guard;
mod inspect;
mod leaf;
mod meaning;
mod nested;
mod pages;
mod reader;
mod selection;
mod strings;
#[cfg(test)]
mod tests;
mod writer;

pub(crate) use inspect::{describe, print};
pub(crate) use reader::ParquetReader;
pub(crate) use writer::ParquetWriter;

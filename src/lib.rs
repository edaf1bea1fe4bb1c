//! Runs batch jobs declared in YAML.
#![allow(unused)] // TEMPORARY

// A module imports only from those listed above it.
mod error;

mod tuning;

mod syntax;

mod data;

mod bind;

mod report;

mod key;

mod store;

mod codec;

mod expr;

mod formats;

mod input;

mod steps;

mod aggregates;

mod output;

mod spec;

mod plan;

mod engine;

mod init;

mod authoring;

mod lsp;

mod cli;

#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzzing;

#[doc(hidden)]
pub use cli::main as run_command_line;
pub use error::{Error, ErrorKind};
pub use report::Report;

//! The tests that go through the binary. They are one program, so that it is linked once.

mod cache;
mod cases;
mod cat;
mod changing_inputs;
mod commits;
mod diff;
mod examples;
mod imports;
mod init;
mod init_dialects;
mod input;
mod manual;
mod memory;
mod model;
mod mutants;
mod other_fields;
mod other_files;
mod programs;
mod round_trips;
mod same_bytes;
mod schema;
mod snapshots;
mod support;
#[cfg(feature = "xlsx")]
mod workbooks;

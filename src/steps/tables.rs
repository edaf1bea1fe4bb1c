//! The side inputs of `join`.

use crate::data::Schema;

/// The tables that a `join` may name, with their fields.
#[derive(Debug, Clone, Default)]
pub(crate) struct TableSchemas(pub Vec<(String, Schema)>);

/// The loaded tables of a run.
#[derive(Debug, Default)]
pub(crate) struct JoinTables {}

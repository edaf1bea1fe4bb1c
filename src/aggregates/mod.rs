//! The entries of `reduce` and `scan`.

use schemars::JsonSchema;
use serde::Deserialize;

/// One record for each group.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub(crate) struct ReduceArgs {}

/// Fields computed along each group.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub(crate) struct ScanArgs {}

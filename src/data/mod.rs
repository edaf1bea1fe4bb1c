//! The data model: types, schemas and batches of typed columns.
//!
//! `scalar` converts values to and from text, `json` validates and searches JSON text, `time` has the
//! calendar and time zones, `simd` has the vectorised loops, and `repeats` finds the values that
//! a batch repeats.

mod batch;
mod bytes;
mod case;
mod column;
mod dictionary;
pub(crate) mod json;
mod messages;
mod origin;
mod other_fields;
mod repeats;
pub(crate) mod scalar;
mod schema;
pub(crate) mod simd;
mod time;
mod types;
mod vector;

pub(crate) use batch::{Batch, Failure, flagged_rows, rows_where};
#[cfg(feature = "parquet")]
pub(crate) use bytes::copy_bytes;
pub(crate) use bytes::{same_bytes, starts_with};
pub(crate) use case::Case;
pub(crate) use column::{Column, Nulls, OwnedValue, Value, Values, gather};
#[cfg(feature = "parquet")]
pub(crate) use dictionary::Dictionary;
pub(crate) use dictionary::DictionaryId;
pub(crate) use messages::{excerpt, nearest};
pub(crate) use origin::{Origin, Verbatim};
pub(crate) use other_fields::{Claim, Fate, KeptColumn, KeptObject, Original, OtherFields};
pub(crate) use repeats::{EqualRuns, TextDictionary};
pub(crate) use schema::{Field, Schema};
pub(crate) use time::{
    DATES, DAY, Date, HOUR, MINUTE, NANOS_RANGE, SECOND, Zone, iso_week, join_nanos, split_nanos,
    weekday,
};
pub(crate) use types::Type;
#[cfg(feature = "parquet")]
pub(crate) use vector::Vector;

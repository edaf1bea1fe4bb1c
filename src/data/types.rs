//! The types of fields.

use std::fmt;
use std::sync::Arc;

/// How each is held in a column is told at [`Values`](super::Values).
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    String,
    Int,
    Float,
    /// With its scale: the number of digits after the point.
    Decimal(u8),
    Bool,
    Date,
    Timestamp,
    Json,
    /// Made by `collect`.
    List(Arc<Type>),
    /// Made by `by`, with the types of its keys and values.
    Map(Arc<Type>, Arc<Type>),
}

impl Type {
    pub const MAX_SCALE: u8 = 18;
    /// The largest decimal, in units of its last place: 38 nines.
    pub const MAX_DECIMAL: i128 = 10i128.pow(38) - 1;

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Int | Self::Float | Self::Decimal(_))
    }

    /// Whether values are held as JSON text. Such values have no order, so they cannot be keys.
    pub fn is_json_text(&self) -> bool {
        matches!(self, Self::Json | Self::List(_) | Self::Map(..))
    }

    /// The digits after the point: none for all but decimals.
    pub fn scale(&self) -> u8 {
        match self {
            Self::Decimal(scale) => *scale,
            _ => 0,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::String => f.write_str("string"),
            Self::Int => f.write_str("int"),
            Self::Float => f.write_str("float"),
            Self::Decimal(scale) => write!(f, "decimal({scale})"),
            Self::Bool => f.write_str("bool"),
            Self::Date => f.write_str("date"),
            Self::Timestamp => f.write_str("timestamp"),
            Self::Json => f.write_str("json"),
            Self::List(item) => write!(f, "list<{item}>"),
            Self::Map(key, value) => write!(f, "map<{key}, {value}>"),
        }
    }
}

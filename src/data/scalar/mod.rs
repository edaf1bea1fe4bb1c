//! Parses values from text and formats them as text, following the table of types in the manual.
//!
//! Parsing, in `parser`, has two tiers. `quick` is the fast path: it reads the common formats a machine word
//! at a time and declines everything else, and `uniform` does so for many cells at once. `number`, `amount`,
//! `time` and `pattern` read every format, and `advice` explains why text was rejected. Formatting is in `write`.

mod advice;
mod amount;
mod number;
mod parser;
mod pattern;
mod quick;
#[cfg(test)]
mod tests;
mod time;
mod time_format;
mod uniform;
mod write;

pub(crate) use advice::patterns_that_read;
pub(crate) use amount::{bare_number, usual_symbol};
pub(crate) use number::{Separators, float_to_decimal};
pub(crate) use parser::TextParser;
pub(crate) use pattern::TimePattern;
pub(crate) use time_format::TimeFormat;
#[cfg(feature = "parquet")]
pub(crate) use write::write_timestamp;
pub(crate) use write::{
    record_to_json, to_text, write_bool, write_float, write_int, write_json, write_json_string,
    write_value,
};

/// Why text is not a value of its type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ParseError {
    Spelling,
    OutOfRange,
    TooManyPlaces,
    NoSuchDate,
    NoSuchTime,
    /// The local time does not exist, because the zone's clocks skipped it.
    SkippedTime,
    UnknownAbbreviation,
    /// A plain `timestamp` in a key has digits past the microsecond.
    PastMicrosecond,
}

/// The powers of ten that fit 64 bits.
const POWERS_OF_TEN: [u64; 20] = {
    let mut powers = [1; 20];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// Eight `0` characters as a word.
const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

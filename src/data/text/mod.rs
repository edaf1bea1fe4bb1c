//! Values from text and to text, by the table of types in the manual.

use super::{Column, Failure, Field, Type, Value, Zone};

/// Reads text as one type, under a declaration's options.
#[derive(Debug, Clone)]
pub(crate) struct TextParser {}

impl TextParser {
    /// A parser with no options.
    pub fn new(ty: Type, zone: &Zone) -> Self {
        todo!()
    }

    pub fn ty(&self) -> &Type {
        todo!()
    }

    /// One value. The error names the value, the type and any option that would read it.
    pub fn parse<'a>(&self, text: &'a str) -> Result<Value<'a>, String> {
        todo!()
    }

    /// Converts a text column. A row that fails is null, and is added to `failures` under the name
    /// `field`.
    pub fn parse_column<'a>(
        &self,
        field: &str,
        texts: Column<'a>,
        failures: &mut Vec<Failure>,
    ) -> Column<'a> {
        todo!()
    }
}

/// Appends the text form of a value; nothing for a null.
pub(crate) fn write_value(out: &mut Vec<u8>, value: Value<'_>, ty: &Type, zone: &Zone) {
    todo!()
}

/// Appends a value as compact JSON.
pub(crate) fn write_json(out: &mut Vec<u8>, value: Value<'_>, ty: &Type, zone: &Zone) {
    todo!()
}

/// Appends text as a JSON string.
pub(crate) fn write_json_string(out: &mut Vec<u8>, text: &str) {
    todo!()
}

/// The text form of a value; empty for a null.
pub(crate) fn to_text(value: Value<'_>, ty: &Type, zone: &Zone) -> String {
    todo!()
}

/// One row as a JSON object.
pub(crate) fn record_to_json(
    fields: &[Field],
    columns: &[Column<'_>],
    row: usize,
    zone: &Zone,
) -> String {
    todo!()
}

/// A float as a `decimal(scale)`, rounded half away from zero from its written digits. `None` if
/// it does not fit.
pub(crate) fn float_to_decimal(value: f64, scale: u8) -> Option<i128> {
    todo!()
}

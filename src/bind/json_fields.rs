//! Declared fields, read from JSON text by their paths.

use bumpalo::Bump;

use super::{Binder, Bound, Declared};
use crate::data::{Column, Failure};

#[derive(Debug, Clone)]
pub(crate) struct JsonFields {}

impl JsonFields {
    pub fn bind(declared: Vec<Declared>, binder: &mut Binder) -> Bound<Self> {
        todo!()
    }

    /// Says which fields are read further on. The others are still checked.
    pub fn keep(&mut self, live: &[bool]) {
        todo!()
    }

    /// One column for each declaration, with a row for each of `texts`. Blank text gives nulls.
    /// Text that is not JSON, and a value that does not convert, are added to `failures`, settled.
    pub fn extract<'a>(
        &self,
        texts: &[&'a str],
        arena: &'a Bump,
        failures: &mut Vec<Failure>,
    ) -> Vec<Column<'a>> {
        todo!()
    }
}

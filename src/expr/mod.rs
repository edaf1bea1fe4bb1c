//! SQL expressions: parsed, typed at plan time, and evaluated a batch at a time.

use bumpalo::Bump;

use crate::bind::{Binder, Bound};
use crate::data::{Batch, Column, Failure, Schema, Type};
use crate::syntax::Located;

#[derive(Debug, Clone)]
pub(crate) struct Expr {}

impl Expr {
    pub fn bind(source: &Located<String>, schema: &Schema, binder: &mut Binder) -> Bound<Self> {
        todo!()
    }

    /// Binds an expression that must be a `bool`.
    pub fn bind_condition(
        source: &Located<String>,
        schema: &Schema,
        binder: &mut Binder,
    ) -> Bound<Self> {
        todo!()
    }

    /// The names that `source` uses as fields; none if it does not parse.
    pub fn field_names(source: &str) -> Vec<String> {
        todo!()
    }

    /// The expression as it was written.
    pub fn source(&self) -> &str {
        todo!()
    }

    pub fn ty(&self) -> &Type {
        todo!()
    }

    /// The columns that it reads.
    pub fn reads(&self) -> Vec<usize> {
        todo!()
    }

    pub fn can_fail(&self) -> bool {
        todo!()
    }

    /// A value for each row. A row that fails is null, and is added to `failures`, settled.
    pub fn evaluate<'a>(
        &'a self,
        batch: &Batch<'a>,
        arena: &'a Bump,
        failures: &mut Vec<Failure>,
    ) -> Column<'a> {
        todo!()
    }

    /// The rows where a condition is true, ascending.
    pub fn matching(&self, batch: &Batch<'_>, failures: &mut Vec<Failure>) -> Vec<u32> {
        todo!()
    }
}

//! Field declarations: `name: TYPE`, or `name: {type: TYPE, ...}`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Binder, Bound};
use crate::data::text::TextParser;
use crate::data::{Column, Failure, Field, Type};
use crate::syntax::{Entries, Located, Place, Recovered, ShortOr};

/// A type.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub(crate) struct TypeName(#[schemars(with = "String")] pub Type);

impl TryFrom<String> for TypeName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        todo!()
    }
}

/// A field's type, with options.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Declaration {}

pub(crate) type Declarations = Entries<Recovered<ShortOr<Located<TypeName>, Declaration>>>;

/// The option that finds a declared field in its source. The other one is refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Locator {
    Column,
    Path,
    /// Parquet: a column, then a path into it.
    ColumnOrPath,
    /// Fields that go by position.
    Neither,
}

/// The options that say how text is read, which declarations and the `parse-*` steps share.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct TextOptions<'a> {
    pub format: Option<&'a Located<String>>,
    pub timezone: Option<&'a Located<String>>,
    pub decimal_separator: Option<&'a Located<crate::syntax::Separator>>,
    pub thousands_separator: Option<&'a Located<crate::syntax::Separator>>,
}

/// A checked declaration.
#[derive(Debug, Clone)]
pub(crate) struct Declared {
    pub field: Field,
    /// Where its name stands.
    pub place: Place,
    pub column: Option<Located<String>>,
    pub path: Option<Located<String>>,
    pub required: bool,
    pub parser: TextParser,
}

impl Declared {
    /// The `column` option, or else the name.
    pub fn column_name(&self) -> &str {
        self.column.as_ref().map_or(&self.field.name, |column| &column.value)
    }

    /// Whether [`convert`](Self::convert) can fail, and so must run even if nothing reads the field.
    pub fn can_fail(&self) -> bool {
        self.required || self.field.ty != Type::String
    }

    /// Converts a text column to the declared type, and checks `required`.
    pub fn convert<'a>(&self, texts: Column<'a>, failures: &mut Vec<Failure>) -> Column<'a> {
        todo!()
    }

    /// Checks `required` on a column that has its type already.
    pub fn check_required(&self, column: &Column<'_>, failures: &mut Vec<Failure>) {
        todo!()
    }
}

impl Binder {
    /// The sound declarations, and the names of those with a mistake.
    pub fn declarations(
        &mut self,
        all: &Declarations,
        locator: Locator,
    ) -> (Vec<Declared>, Vec<String>) {
        todo!()
    }

    /// A parser for `ty`. An option that does not apply to the type is refused.
    pub fn text_parser(&mut self, ty: Type, options: TextOptions<'_>) -> Bound<TextParser> {
        todo!()
    }
}

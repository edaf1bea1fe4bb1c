//! Declared fields, read from JSON text by their paths.

use bumpalo::Bump;

use super::{Binder, Bound, Declared};
use crate::data::json::{Found, Path, Selector};
use crate::data::{Column, Failure, Type, excerpt};
use crate::syntax::Located;

#[derive(Debug, Clone)]
pub(crate) struct JsonFields {
    fields: Vec<JsonField>,
    selector: Selector,
}

#[derive(Debug, Clone)]
struct JsonField {
    declared: Declared,
    path: Path,
    slot: usize,
    live: bool,
}

impl Binder {
    pub fn json_path(&mut self, text: &Located<String>) -> Bound<Path> {
        text.parse().map_err(|reason| {
            self.error(
                text.place,
                format!("{} is not a path: {reason}", excerpt(text)),
                "paths look like `user.name`, `tags[0]`, `[\"a.b\"].c`, or `$` for the whole value",
            )
        })
    }
}

impl JsonFields {
    pub fn bind(declared: Vec<Declared>, binder: &mut Binder) -> Bound<Self> {
        let bind_field = |declared: Declared| {
            let path = match &declared.path {
                Some(text) => binder.json_path(text)?,
                None => Path::key(&declared.field.name),
            };
            Ok((declared, path))
        };
        let fields: Vec<Bound<_>> = declared.into_iter().map(bind_field).collect();
        fields.into_iter().collect::<Bound<_>>().map(Self::at_paths)
    }

    /// Reads each field at the path beside it, whatever its declaration says.
    pub fn at_paths(fields: Vec<(Declared, Path)>) -> Self {
        let mut selector = Selector::default();
        let add =
            |(declared, path)| JsonField { slot: selector.add(&path), declared, path, live: true };
        Self { fields: fields.into_iter().map(add).collect(), selector }
    }

    /// Says which fields are read further on. The others are still checked.
    pub fn keep(&mut self, live: &[bool]) {
        self.fields.iter_mut().zip(live).for_each(|(field, &live)| field.live = live);
    }

    /// Finds the values of all fields.
    pub fn selector(&self) -> &Selector {
        &self.selector
    }

    /// The path of a field of type `json`, whose value is taken as it is.
    pub fn json_path(&self, field: usize) -> Option<&Path> {
        let JsonField { declared, path, .. } = &self.fields[field];
        (declared.field.ty == Type::Json).then_some(path)
    }

    /// One column for each declaration, with a row for each of `texts`. Blank text gives nulls.
    /// Text that is not JSON, and a value that does not convert, are added to `failures`, settled.
    pub fn extract<'a>(
        &self,
        texts: &[&'a str],
        arena: &'a Bump,
        failures: &mut Vec<Failure>,
    ) -> Vec<Column<'a>> {
        let selection = self.selector.select(texts, |row, reason| {
            failures
                .push(Failure::new(row, format!("{} is not JSON: {reason}", excerpt(texts[row]))));
        });
        self.convert(selection.rows(), arena, failures)
    }

    /// The second half of [`extract`](Self::extract), for rows that the selector has found. An
    /// empty row gives nulls.
    pub fn convert<'r, 'a: 'r>(
        &self,
        rows: impl ExactSizeIterator<Item = &'r [Found<'a>]> + Clone,
        arena: &'a Bump,
        failures: &mut Vec<Failure>,
    ) -> Vec<Column<'a>> {
        let column = |field: &JsonField| {
            let values = rows.clone().map(|row| row.get(field.slot).copied().unwrap_or_default());
            let column = field.convert(values, arena, failures);
            if field.live { column } else { Column::default() }
        };
        let columns = self.fields.iter().map(column).collect();
        Failure::settle(failures);
        columns
    }
}

impl JsonField {
    fn convert<'a>(
        &self,
        values: impl ExactSizeIterator<Item = Found<'a>>,
        arena: &'a Bump,
        failures: &mut Vec<Failure>,
    ) -> Column<'a> {
        let declared = &self.declared;
        if declared.field.ty == Type::Json {
            let column = values.map(Found::json).collect();
            declared.check_required(&column, failures);
            return column;
        }
        let text = |(row, value): (usize, Found<'a>)| {
            value.scalar_text(arena).unwrap_or_else(|reason| {
                failures.push(self.misfit(row, &reason));
                None
            })
        };
        declared.convert(values.enumerate().map(text).collect(), failures)
    }

    #[cold]
    fn misfit(&self, row: usize, reason: &str) -> Failure {
        let field = &self.declared.field;
        Failure::new(row, format!("field `{}` is declared {}, but {reason}", field.name, field.ty))
    }
}

//! Converts values from their stored type to the declared type.
//!
//! A conversion is defined as writing the value as text and parsing that text. Common pairs of types
//! have a fast path with the same result, which is not used for a batch that holds anything unusual.

use bumpalo::Bump;

use super::Stored;
use super::text::{TextArena, write_stored_json, write_stored_text};
use crate::bind::Declared;
use crate::data::simd::vectorized;
use crate::data::{Column, Failure, NANOS_RANGE, Type, Value, Values, Zone, json, split_nanos};

/// A whole number below this has few enough digits that the nearest float preserves them all.
const EXACT_DIGITS_LIMIT: i64 = 1_000_000_000_000_000;

impl<'a> Stored<'a> {
    pub(in crate::formats) fn convert(
        &self,
        declared: &Declared,
        zone: &Zone,
        arena: &'a Bump,
        failures: &mut Vec<Failure>,
    ) -> Column<'a> {
        let may_cut = declared.parser.may_cut();
        let column = match (&self.ty, &declared.field.ty) {
            (from, to) if let Some(values) = shortcut(&self.column.values, from, to, may_cut) => {
                Column::new(values, self.column.nulls.clone())
            }
            (Type::String, _) => return declared.convert(self.column.clone(), failures),
            (_, Type::Json) => self.as_json(zone, arena),
            (Type::Json, _) => {
                let texts = self.scalar_texts(&declared.field.name, arena, failures);
                return declared.convert(texts, failures);
            }
            _ => return declared.convert(self.written(write_stored_text, zone, arena), failures),
        };
        declared.check_required(&column, failures);
        column
    }

    /// Converts all the values, if none needs its text for that.
    #[cfg(feature = "parquet")]
    pub(in crate::formats) fn convert_directly(self, declared: &Declared) -> Option<Column<'a>> {
        let values =
            shortcut(&self.column.values, &self.ty, &declared.field.ty, declared.parser.may_cut())?;
        Some(Column::new(values, self.column.nulls))
    }

    /// Converts the least and the greatest of some values, if that shows that all between them convert
    /// too, and keep their order.
    #[cfg(feature = "parquet")]
    pub(in crate::formats) fn convert_ends(&self, declared: &Declared) -> Option<Column<'a>> {
        let (to, may_cut) = (&declared.field.ty, declared.parser.may_cut());
        let depends_on_digits = match self.ty {
            Type::Float => *to != Type::Float,
            Type::TimestampNanos => !may_cut,
            _ => false,
        };
        let ends = shortcut(&self.column.values, &self.ty, to, may_cut);
        ends.filter(|_| !depends_on_digits).map(Column::full)
    }

    /// The column as JSON. A string is assumed to hold JSON text already.
    pub(super) fn as_json(&self, zone: &Zone, arena: &'a Bump) -> Column<'a> {
        match self.ty {
            Type::String | Type::Json => self.column.clone(),
            _ => self.written(write_stored_json, zone, arena),
        }
    }

    fn written(
        &self,
        write: impl Fn(&mut Vec<u8>, Value<'_>, &Type, &Zone),
        zone: &Zone,
        arena: &'a Bump,
    ) -> Column<'a> {
        let mut scratch = TextArena::new(arena);
        let texts = (0..self.column.len()).map(|row| match self.column.get(row) {
            Value::Null => "",
            value => scratch.text(|out| write(out, value, &self.ty, zone)),
        });
        Column::new(Values::Text(texts.collect()), self.column.nulls.clone())
    }

    fn scalar_texts(&self, name: &str, arena: &'a Bump, failures: &mut Vec<Failure>) -> Column<'a> {
        let mut texts = Column::with_capacity(&Type::String, self.column.len());
        for row in 0..self.column.len() {
            let text = match self.column.get(row) {
                Value::Text(json) => json::scalar_text(json, arena).unwrap_or_else(|problem| {
                    failures.push(Failure::new(row, problem).in_field(name));
                    None
                }),
                _ => None,
            };
            texts.push(text.map_or(Value::Null, Value::Text));
        }
        texts
    }
}

fn shortcut<'a>(values: &Values<'a>, from: &Type, to: &Type, may_cut: bool) -> Option<Values<'a>> {
    let unit = |ty: &Type| 10i64.pow(ty.scale().into());
    let ints = |ints: Vec<i64>| Values::Int(ints.into());
    match (values, to) {
        (Values::Float(values), Type::Float) => {
            // Adding zero turns `-0.0` into `0.0`.
            each(values, |value| (value + 0.0, value.is_finite())).map(Values::Float)
        }
        (Values::Int(values), _) if *from == Type::TimestampNanos && to.is_timestamp() => {
            let convert = |instant| match (split_nanos(instant), to) {
                ((micros, nanos), Type::Timestamp) => (micros, may_cut || nanos == 0),
                ((micros, _), _) => (instant, NANOS_RANGE.contains(&micros)),
            };
            each(values, convert).map(ints)
        }
        _ if *from == Type::TimestampNanos => None,
        _ if from == to => Some(values.clone()),
        _ if !from.is_number() => None,
        (Values::Int(values), Type::Float) => {
            let (unit, usual) = (unit(from) as f64, -EXACT_DIGITS_LIMIT..EXACT_DIGITS_LIMIT);
            each(values, |value| (value as f64 / unit, usual.contains(&value))).map(Values::Float)
        }
        (Values::Int(values), Type::Int | Type::Decimal(_)) if from.scale() <= to.scale() => {
            let factor = unit(to) / unit(from);
            let scaled =
                |value: i64| (value.wrapping_mul(factor), value.checked_mul(factor).is_some());
            each(values, scaled).map(ints)
        }
        (Values::Float(values), Type::Int | Type::Decimal(_)) => {
            let (unit, usual) = (unit(to) as f64, -EXACT_DIGITS_LIMIT..EXACT_DIGITS_LIMIT);
            let in_units = |value: f64| {
                let units = (value * unit + 0.5f64.copysign(value)) as i64;
                (units, usual.contains(&units) && units as f64 / unit == value)
            };
            each(values, in_units).map(ints)
        }
        _ => None,
    }
}

/// `convert` also returns whether it succeeded. The loop has no branch, so that it is vectorised.
fn each<T: Copy, U: Copy + Default>(
    values: &[T],
    convert: impl Fn(T) -> (U, bool),
) -> Option<Vec<U>> {
    let mut converted = vec![U::default(); values.len()];
    let could_all = vectorized(
        #[inline(always)]
        || {
            let mut could_all = true;
            for (out, &value) in converted.iter_mut().zip(values) {
                let could;
                (*out, could) = convert(value);
                could_all &= could;
            }
            could_all
        },
    );
    could_all.then_some(converted)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::scalar::TextParser;

    #[test]
    fn a_shortcut_gives_what_the_text_would() {
        let mut random = fastrand::Rng::with_seed(6);
        let types = [Type::Int, Type::Float, Type::Decimal(0), Type::Decimal(2), Type::Decimal(18)];
        let mut taken = 0;
        for _ in 0..5000 {
            let [from, to] = [(); 2].map(|()| &types[random.usize(..types.len())]);
            let units = random.i64(..) >> random.u32(..64);
            let stored = Column::full(match from {
                Type::Float => Values::Float(vec![units as f64 / 10f64.powi(random.i32(0..4))]),
                _ => Values::Int(vec![units].into()),
            });
            let Some(values) = shortcut(&stored.values, from, to, true) else { continue };
            let mut text = Vec::new();
            write_stored_text(&mut text, stored.get(0), from, &Zone::UTC);
            let text = String::from_utf8(text).unwrap();
            let mut wanted = Column::with_capacity(to, 1);
            wanted.push(TextParser::new(to.clone(), &Zone::UTC).parse(&text).unwrap());
            assert_eq!(values, wanted.values, "{text} from {from} to {to}");
            taken += 1;
        }
        assert!(taken > 2000);
    }
}

//! Reads text as one type, a value or a column at a time.

use std::ops::Range;

use super::amount::Amount;
use super::number::{ExtraDigits, Separators};
use super::time_format::{TimeFormat, read_unix};
use super::uniform::Shape;
use super::{POWERS_OF_TEN, ParseError, quick, time};
use crate::data::batch::Failure;
use crate::data::column::{Column, Value, Values};
use crate::data::json;
use crate::data::messages::excerpt;
use crate::data::origin::{NanosGuard, Origin};
use crate::data::time::Zone;
use crate::data::time::calendar::{DATES, DAY, join_nanos};
use crate::data::types::Type;

/// Reads text as one type, under a declaration's options.
#[derive(Debug, Clone)]
pub(crate) struct TextParser {
    pub(super) ty: Type,
    pub(super) separators: Separators,
    has_declared_separator: bool,
    /// Whether it reads a declared field. Unlike a cast, that has options, and takes an [`Amount`].
    pub(super) is_declared: bool,
    pub(super) symbol: Option<Box<str>>,
    pub(super) format: TimeFormat,
    /// The time zone assumed for text with no UTC offset.
    pub(super) text_zone: Zone,
    job_zone: Zone,
    guard: Option<NanosGuard>,
}

impl TextParser {
    /// A parser with no options.
    pub fn new(ty: Type, zone: &Zone) -> Self {
        Self {
            ty,
            separators: Separators::default(),
            has_declared_separator: false,
            is_declared: false,
            symbol: None,
            format: TimeFormat::Standard,
            text_zone: zone.clone(),
            job_zone: zone.clone(),
            guard: None,
        }
    }

    pub fn with_separators(self, separators: Separators) -> Self {
        Self { separators, has_declared_separator: true, ..self }
    }

    /// For a declared field, whose numbers may be negative as accountants write it, and may have `symbol`
    /// before or after them.
    pub fn declared(self, symbol: Option<&str>) -> Self {
        Self { is_declared: true, symbol: symbol.map(Box::from), ..self }
    }

    pub fn with_format(self, format: TimeFormat) -> Self {
        Self { format, ..self }
    }

    /// Sets the time zone assumed for text with no UTC offset.
    pub fn with_text_zone(self, text_zone: Zone) -> Self {
        Self { text_zone, ..self }
    }

    /// Returns an origin through which later parts of the job can forbid this parser to truncate digits past
    /// the microsecond.
    pub fn guard_nanos(&mut self) -> Origin {
        self.guard = (self.ty == Type::Timestamp).then(NanosGuard::default);
        self.guard.as_ref().map(NanosGuard::origin).unwrap_or_default()
    }

    /// Whether this parser may truncate a timestamp's digits past the microsecond.
    pub fn may_cut(&self) -> bool {
        !self.guard.as_ref().is_some_and(NanosGuard::forbids_cutting)
    }

    /// Whether failing to parse `text` fails the job, rather than making a bad record. Dropping only the
    /// records that have nanoseconds would be as wrong as truncating them.
    pub fn is_fatal(&self, text: &str) -> bool {
        !self.may_cut() && self.scalar(text.trim_ascii()) == Err(ParseError::PastMicrosecond)
    }

    /// The time zone assumed for text with no UTC offset.
    #[cfg(feature = "parquet")]
    pub fn text_zone(&self) -> &Zone {
        &self.text_zone
    }

    /// Whether it expects numbers or times in another form than the one that keyfold writes.
    #[cfg(feature = "parquet")]
    pub fn has_own_form(&self) -> bool {
        self.has_declared_separator || !matches!(self.format, TimeFormat::Standard)
    }

    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// Parses one value. The error names the value, the type and any option that would make it parse.
    #[inline]
    pub fn parse<'a>(&self, text: &'a str) -> Result<Value<'a>, String> {
        self.parse_quickly(text).map_or_else(|| self.parse_any(text), Ok)
    }

    /// Like `parse`, but spends nothing on explaining a failure.
    #[inline]
    pub fn try_parse<'a>(&self, text: &'a str) -> Option<Value<'a>> {
        self.parse_quickly(text).or_else(|| match trim_blanks(text) {
            text if text.is_empty() || self.ty.is_json_text() => self.parse_any(text).ok(),
            text => self.scalar(text).ok(),
        })
    }

    #[inline]
    fn parse_quickly<'a>(&self, text: &'a str) -> Option<Value<'a>> {
        let bytes = text.as_bytes();
        match (&self.ty, &self.format) {
            (Type::String, _) => Some(Value::Text(text)),
            (Type::Int, _) => quick::int(bytes).map(Value::Int),
            (Type::Decimal(scale), _) => {
                quick::decimal(bytes, self.separators.point(), *scale).map(Value::Int)
            }
            (Type::Float, _) => quick::float(bytes, self.separators.point()).map(Value::Float),
            (Type::Date, TimeFormat::Standard) => quick::date(bytes).map(Value::Int),
            _ => None,
        }
    }

    /// Converts a text column. A row that fails is null, and is added to `failures` under the name
    /// `field`.
    pub fn parse_column<'a>(
        &self,
        field: &str,
        texts: Column<'a>,
        failures: &mut Vec<Failure>,
    ) -> Column<'a> {
        self.parse_cells(field, texts, false, failures)
    }

    /// Like `parse_column`, for the cells of a file in which a point may be a thousands separator.
    pub fn parse_cells<'a>(
        &self,
        field: &str,
        texts: Column<'a>,
        may_part_thousands: bool,
        failures: &mut Vec<Failure>,
    ) -> Column<'a> {
        if self.ty == Type::String {
            return texts;
        }
        let mut declined = Vec::new();
        let mut values = self.parse_usual(texts.texts(), &mut declined);
        let mut nulls = texts.nulls.clone();
        for row in declined.into_iter().filter(|&row| !texts.nulls.get(row)) {
            match self.parse_any(texts.texts()[row]) {
                Ok(Value::Null) => nulls.set(row),
                Ok(value) => {
                    values.set(row, value);
                    if may_part_thousands && let Some(message) = self.ambiguity(texts.texts()[row])
                    {
                        failures.push(Failure::new(row, message).in_field(field));
                    }
                }
                Err(message) => {
                    nulls.set(row);
                    let is_fatal = self.is_fatal(texts.texts()[row]);
                    failures
                        .push(Failure { is_fatal, ..Failure::new(row, message) }.in_field(field));
                }
            }
        }
        Column::new(values, nulls)
    }

    /// The fast path for cells that are the `spans` of one text, if most are written alike. Also returns the
    /// rows that it leaves for `parse_cells`. It takes only digits, `-`, `.` and `,`.
    pub fn parse_spans(
        &self,
        text: &[u8],
        spans: impl ExactSizeIterator<Item = Range<usize>> + Clone,
    ) -> Option<(Values<'static>, Vec<u32>)> {
        const SAMPLE: usize = 8;
        let point = Some(self.separators.point()).filter(|point| b".,".contains(point))?;
        let places_of =
            |span: Range<usize>| text.get(span)?.iter().rev().position(|&byte| byte == point);
        let places = || spans.clone().take(SAMPLE).filter_map(places_of).max().unwrap_or(0);
        let places = match (&self.ty, &self.format) {
            (Type::Int, _) | (Type::Date, TimeFormat::Standard) => 0,
            (Type::Decimal(_) | Type::Float, _) => places(),
            _ => return None,
        };
        // The zeros that a decimal lacks. With more, the product might overflow.
        let zeros = match self.ty {
            Type::Decimal(scale) => usize::from(scale).checked_sub(places).filter(|&it| it <= 3)?,
            _ => 0,
        };
        let shape = match self.ty {
            _ if places > Shape::MAX_PLACES => return None,
            Type::Date => Shape::Date,
            _ => Shape::Number { point, places },
        };
        let (_, declined) = shape.parse(text, spans.clone().take(SAMPLE));
        if declined.len() == SAMPLE {
            return None;
        }
        let (mut units, declined) = shape.parse(text, spans);
        if self.ty == Type::Float {
            // Both operands are exact, so the quotient is rounded once.
            let one = POWERS_OF_TEN[places] as f64;
            return Some((
                Values::Float(units.iter().map(|&it| it as f64 / one).collect()),
                declined,
            ));
        }
        if zeros > 0 {
            units.iter_mut().for_each(|units| *units *= POWERS_OF_TEN[zeros] as i64);
        }
        Some((Values::Int(units.into()), declined))
    }

    /// Returns an error message for a number like `25.000`, whose trailing zeros would be dropped silently
    /// although the point may separate thousands. Declaring a separator removes the ambiguity. The fast path
    /// never accepts such a number.
    fn ambiguity(&self, text: &str) -> Option<String> {
        let number = Amount::of(text, self.symbol.as_deref())?.digits.as_bytes();
        let [digits @ .., b'.', b'0'..=b'9', b'0'..=b'9', b'0'] = number else { return None };
        let drops_zeros =
            matches!(self.ty, Type::Int | Type::Decimal(..3)) && !self.has_declared_separator;
        (drops_zeros && matches!(digits, [b'1'..=b'9', ..]) && digits.len() <= 3).then(|| {
            format!(
                "{} is ambiguous in a file with semicolons; if the point marks thousands, set \
                 `thousands-separator: '.'` and `decimal-separator: ','`; if it marks a fraction, set \
                 `decimal-separator: '.'`",
                excerpt(text)
            )
        })
    }

    /// The fast path: parses the common formats in a type-specific loop, and adds other rows to `declined`.
    fn parse_usual<'a>(&self, texts: &[&'a str], declined: &mut Vec<usize>) -> Values<'a> {
        let point = self.separators.point();
        Values::Int(match (&self.ty, &self.format) {
            (Type::Int, _) => each(texts, declined, quick::int).into(),
            (&Type::Decimal(scale), _) => {
                each(texts, declined, |text| quick::decimal(text, point, scale)).into()
            }
            (Type::Float, _) => {
                return Values::Float(each(texts, declined, |text| quick::float(text, point)));
            }
            (Type::Bool, _) => each(texts, declined, boolean).into(),
            (Type::Date, TimeFormat::Standard) => each(texts, declined, quick::date).into(),
            (Type::Timestamp | Type::TimestampNanos, TimeFormat::Standard) => {
                each(texts, declined, |text| {
                    self.timestamp(self.locate(time::timestamp(text)).ok()?).ok()
                })
                .into()
            }
            _ => {
                declined.extend(0..texts.len());
                return Values::blank(&self.ty, texts.len());
            }
        })
    }

    /// The general path: parses any format of any type except `string`.
    #[inline(never)]
    pub(super) fn parse_any<'a>(&self, text: &'a str) -> Result<Value<'a>, String> {
        let text = trim_blanks(text);
        if text.is_empty() {
            Ok(Value::Null)
        } else if self.ty.is_json_text() {
            match json::validate(text) {
                Ok("null") => Ok(Value::Null),
                Ok(json) => Ok(Value::Text(json)),
                Err(reason) => Err(format!("cannot read {} as json: {reason}", excerpt(text))),
            }
        } else {
            self.scalar(text).map_err(|fault| self.explain(text, fault))
        }
    }

    pub(super) fn scalar(&self, text: &str) -> Result<Value<'static>, ParseError> {
        match self.ty {
            // Postgres writes one letter.
            Type::Bool if self.is_declared && matches!(text, "t" | "f") => {
                Ok(Value::Int((text == "t").into()))
            }
            Type::Bool => boolean(text.as_bytes()).map(Value::Int).ok_or(ParseError::Spelling),
            Type::Date => self.format.read_first(|format| self.date(text, format)).map(Value::Int),
            Type::Timestamp | Type::TimestampNanos => {
                let instant = self.format.read_first(|format| self.instant(text, format))?;
                self.timestamp(instant).map(Value::Int)
            }
            _ => match self.number(text, false) {
                Err(ParseError::Spelling) if self.is_declared => {
                    let amount = Amount::of(text, self.symbol.as_deref());
                    let Amount { negative, digits } = amount.ok_or(ParseError::Spelling)?;
                    self.number(digits, negative)
                }
                plain => plain,
            },
        }
    }

    fn number(&self, text: &str, negated: bool) -> Result<Value<'static>, ParseError> {
        if self.ty == Type::Float {
            let value = self.separators.float(text)?;
            return Ok(Value::Float(if negated { 0.0 - value } else { value }));
        }
        let units =
            self.separators.scan(text)?.units(self.ty.scale().into(), ExtraDigits::Refuse)?;
        let units = if negated { -units } else { units };
        match i64::try_from(units) {
            Ok(narrow) => Ok(Value::Int(narrow)),
            Err(_) if self.ty == Type::Int => Err(ParseError::OutOfRange),
            Err(_) => Ok(Value::Wide(units)),
        }
    }

    fn date(&self, text: &str, format: &TimeFormat) -> Result<i64, ParseError> {
        let days = match format {
            TimeFormat::Standard => return time::date(text.as_bytes()),
            TimeFormat::Pattern(pattern) if !pattern.is_unix() => {
                pattern.read(text.as_bytes())?.wall.div_euclid(DAY)
            }
            _ => self.job_zone.day_of(self.instant(text, format)?.0),
        };
        if DATES.contains(&days) { Ok(days) } else { Err(ParseError::OutOfRange) }
    }

    /// The microseconds, and the nanoseconds past them.
    fn instant(&self, text: &str, format: &TimeFormat) -> Result<(i64, i64), ParseError> {
        let bytes = text.as_bytes();
        let instant = match format {
            TimeFormat::Standard => self.locate(time::timestamp(bytes))?,
            TimeFormat::Unix { places } => read_unix(text, *places)?,
            TimeFormat::Pattern(pattern) => self.locate(pattern.read(bytes))?,
            TimeFormat::FirstOf(_) => unreachable!("`read_first` takes a list apart"),
        };
        if self.job_zone.holds(instant.0) { Ok(instant) } else { Err(ParseError::OutOfRange) }
    }

    #[inline]
    fn locate(
        &self,
        reading: Result<time::ParsedTime<'_>, ParseError>,
    ) -> Result<(i64, i64), ParseError> {
        reading.and_then(|reading| Ok((reading.instant(&self.text_zone)?, reading.nanos)))
    }

    /// Converts an instant to the representation of the parser's type.
    #[inline]
    fn timestamp(&self, (micros, nanos): (i64, i64)) -> Result<i64, ParseError> {
        match self.ty {
            Type::TimestampNanos => join_nanos(micros, nanos).ok_or(ParseError::OutOfRange),
            _ if nanos != 0 && !self.may_cut() => Err(ParseError::PastMicrosecond),
            _ if self.job_zone.holds(micros) => Ok(micros),
            _ => Err(ParseError::OutOfRange),
        }
    }
}

fn trim_blanks(text: &str) -> &str {
    text.trim_matches(|c| matches!(c, ' ' | '\t'..='\r'))
}

/// Kept out of line so that each type's loop has the registers to itself.
#[inline(never)]
fn each<T: Copy + Default>(
    texts: &[&str],
    declined: &mut Vec<usize>,
    read: impl Fn(&[u8]) -> Option<T>,
) -> Vec<T> {
    let mut values = vec![T::default(); texts.len()];
    for (row, (text, slot)) in texts.iter().zip(&mut values).enumerate() {
        match read(text.as_bytes()) {
            Some(value) => *slot = value,
            None => decline(declined, row),
        }
    }
    values
}

#[cold]
#[inline(never)]
fn decline(declined: &mut Vec<usize>, row: usize) {
    declined.push(row);
}

#[inline]
fn boolean(text: &[u8]) -> Option<i64> {
    let is = |word: &[u8]| text.eq_ignore_ascii_case(word);
    if is(b"true") || is(b"1") || is(b"yes") {
        Some(1)
    } else {
        (is(b"false") || is(b"0") || is(b"no")).then_some(0)
    }
}

//! The logical types of primitive columns, and how their values are converted to typed columns.

use bumpalo::Bump;
use num_bigint::{BigInt, Sign};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::data_type::Int96;
use parquet::schema::types::ColumnDescriptor;

use crate::data::scalar::write_timestamp;
use crate::data::simd::extremes;
use crate::data::{
    Column, DATES, DAY, Failure, SECOND, Type, Value, Values, Vector, Zone, excerpt, json,
};
use crate::formats::stored::{TextArena, write_hex};

/// The nanoseconds in a second.
pub(super) const NANOS: i64 = 1_000_000_000;
/// The Julian day of 1970-01-01, which `INT96` counts from.
pub(super) const JULIAN_EPOCH: i64 = 2_440_588;
/// The number of digits in the widest decimal that Arrow writes.
const MAX_DECIMAL_DIGITS: i32 = 76;

/// Values as they are stored in the file.
pub(super) enum Raw<'a> {
    Ints(Vector<i64>),
    Int96(Vec<Int96>),
    Floats(Vec<f64>),
    Bytes(Vec<&'a [u8]>),
    /// Byte arrays that hold text and are known to be valid UTF-8.
    Texts(Vector<&'a str>),
}

/// A column's logical type. Time types carry their unit as ticks per second.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum LogicalKind {
    Bool,
    Int,
    Unsigned32,
    Unsigned64,
    Float,
    Decimal(u8),
    /// A decimal with more precision or scale than `decimal` supports. It reads as a JSON number.
    LongDecimal(u8),
    Date,
    TimeOfDay(i64),
    Instant(i64),
    /// An instant to the nanosecond, which may lie outside the years of `timestamp(9)`.
    Int96,
    /// A date and time with no zone. It reads as text with no offset.
    WallClock(i64),
    Text,
    Json,
    /// Bytes with no annotation, which is how older writers store text.
    Binary,
    Uuid,
    Interval,
    /// Any other bytes. They read as hex.
    Opaque,
}

impl LogicalKind {
    pub fn of(column: &ColumnDescriptor) -> Self {
        let ticks = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000,
            TimeUnit::MICROS => 1_000_000,
            TimeUnit::NANOS => NANOS,
        };
        // The crate has checked that an annotation suits its physical type.
        match column.logical_type_ref() {
            Some(LogicalType::Time(time)) => Self::TimeOfDay(ticks(&time.unit)),
            Some(LogicalType::Timestamp(time)) if time.is_adjusted_to_u_t_c => {
                Self::Instant(ticks(&time.unit))
            }
            Some(LogicalType::Timestamp(time)) => Self::WallClock(ticks(&time.unit)),
            Some(LogicalType::Uuid) => Self::Uuid,
            Some(LogicalType::Float16) => Self::Float,
            Some(LogicalType::Geometry(_) | LogicalType::Geography(_)) => Self::Opaque,
            _ => Self::of_converted_type(column),
        }
    }

    fn of_converted_type(column: &ColumnDescriptor) -> Self {
        use ConvertedType as Is;
        match (column.converted_type(), column.physical_type()) {
            (_, Physical::BOOLEAN) => Self::Bool,
            (_, Physical::FLOAT | Physical::DOUBLE) => Self::Float,
            (_, Physical::INT96) => Self::Int96,
            (Is::DECIMAL, physical) => match (column.type_precision(), column.type_scale()) {
                (..=38, scale @ 0..=18) => Self::Decimal(scale as u8),
                (_, scale @ 0..=MAX_DECIMAL_DIGITS) => Self::LongDecimal(scale as u8),
                _ if matches!(physical, Physical::INT32 | Physical::INT64) => Self::Int,
                _ => Self::Opaque,
            },
            (Is::DATE, Physical::INT32) => Self::Date,
            (Is::TIME_MILLIS, Physical::INT32) => Self::TimeOfDay(1_000),
            (Is::TIME_MICROS, Physical::INT64) => Self::TimeOfDay(SECOND),
            (Is::TIMESTAMP_MILLIS, Physical::INT64) => Self::Instant(1_000),
            (Is::TIMESTAMP_MICROS, Physical::INT64) => Self::Instant(SECOND),
            (Is::UINT_32, Physical::INT32) => Self::Unsigned32,
            (Is::UINT_64, Physical::INT64) => Self::Unsigned64,
            (_, Physical::INT32 | Physical::INT64) => Self::Int,
            (Is::UTF8 | Is::ENUM, _) => Self::Text,
            (Is::JSON, _) => Self::Json,
            (Is::INTERVAL, _) => Self::Interval,
            (Is::NONE, Physical::BYTE_ARRAY) => Self::Binary,
            _ => Self::Opaque,
        }
    }

    /// The type of the columns that [`decode`](Self::decode) returns.
    pub fn ty(self) -> Type {
        match self {
            Self::Bool => Type::Bool,
            Self::Int | Self::Unsigned32 => Type::Int,
            Self::Unsigned64 => Type::Decimal(0),
            Self::Float => Type::Float,
            Self::Decimal(scale) => Type::Decimal(scale),
            Self::Date => Type::Date,
            Self::Instant(NANOS) | Self::Int96 => Type::TimestampNanos,
            Self::Instant(_) => Type::Timestamp,
            Self::Json | Self::LongDecimal(_) | Self::Interval => Type::Json,
            Self::TimeOfDay(_) | Self::WallClock(_) => Type::String,
            Self::Text | Self::Binary | Self::Uuid | Self::Opaque => Type::String,
        }
    }

    /// The type to declare a field with.
    pub fn declared_type(self) -> Type {
        match self {
            Self::WallClock(NANOS) => Type::TimestampNanos,
            Self::WallClock(_) | Self::Int96 => Type::Timestamp,
            Self::LongDecimal(_) => Type::String,
            _ => self.ty(),
        }
    }

    /// A value that does not fit its type becomes null and is added to `failures`.
    pub fn decode<'a>(
        self,
        raw: Raw<'a>,
        arena: &'a Bump,
        failures: &mut Vec<Failure>,
    ) -> Column<'a> {
        let mut scratch = TextArena::new(arena);
        match raw {
            Raw::Texts(texts) => Column::full(Values::Text(texts)),
            Raw::Floats(values) => Column::full(Values::Float(values)),
            // Ints only come as codes if their whole dictionary is kept.
            Raw::Ints(values) if values.coded().is_some() || self.keeps(&values) => {
                Column::full(Values::Int(values))
            }
            Raw::Ints(values) => {
                self.each(values.into_vec(), failures, |raw| self.of_int(raw, &mut scratch))
            }
            Raw::Int96(values) => self.each(values, failures, |raw| of_int96(raw).map(Value::Wide)),
            Raw::Bytes(all) => self.each(all, failures, |raw| self.of_bytes(raw, &mut scratch)),
        }
    }

    /// Whether the integers can be used as a column of this type without conversion.
    pub fn keeps(self, values: &[i64]) -> bool {
        // Each test holds for one range of values.
        let all = |holds: fn(i64) -> bool| {
            let (least, greatest) = extremes(values);
            holds(least) && holds(greatest)
        };
        match self {
            Self::Bool | Self::Int | Self::Decimal(_) | Self::Instant(NANOS) => true,
            Self::Unsigned32 | Self::Unsigned64 => all(|value| value >= 0),
            Self::Date => all(|days| DATES.contains(&days)),
            Self::Instant(SECOND) => all(|micros| Zone::UTC.holds(micros)),
            _ => false,
        }
    }

    fn each<'a, T>(
        self,
        values: Vec<T>,
        failures: &mut Vec<Failure>,
        mut decode: impl FnMut(T) -> Result<Value<'a>, String>,
    ) -> Column<'a> {
        let mut column = Column::with_capacity(&self.ty(), values.len());
        for (place, value) in values.into_iter().enumerate() {
            column.push(decode(value).unwrap_or_else(|message| {
                failures.push(Failure::new(place, message));
                Value::Null
            }));
        }
        column
    }

    #[inline]
    fn of_int<'a>(self, raw: i64, scratch: &mut TextArena<'a>) -> Result<Value<'a>, String> {
        Ok(match self {
            Self::Unsigned32 => Value::Int((raw as u32).into()),
            Self::Unsigned64 => Value::Wide((raw as u64).into()),
            Self::Date if !DATES.contains(&raw) => return Err(outside_calendar(raw, "days")),
            Self::Instant(ticks) => Value::Int(instant(raw, ticks)?),
            Self::WallClock(ticks) => {
                let micros = instant(raw, ticks)?;
                Value::Text(scratch.text(|out| write_wall_clock(out, micros, nanos(raw, ticks))))
            }
            Self::TimeOfDay(ticks) => {
                let micros = micros(raw, ticks).filter(|micros| (0..=DAY).contains(micros));
                let micros = micros.ok_or_else(|| format!("{raw} is not a time of day"))?;
                let whole = scratch.text(|out| write_wall_clock(out, micros, nanos(raw, ticks)));
                Value::Text(if micros == DAY { "24:00:00" } else { &whole["1970-01-01T".len()..] })
            }
            Self::LongDecimal(scale) => long_decimal(raw.into(), scale, scratch),
            _ => Value::Int(raw),
        })
    }

    #[inline]
    fn of_bytes<'a>(self, raw: &'a [u8], scratch: &mut TextArena<'a>) -> Result<Value<'a>, String> {
        let shown = || excerpt(&String::from_utf8_lossy(raw));
        let text = || str::from_utf8(raw).map_err(|_| format!("{} is not valid UTF-8", shown()));
        Ok(match (self, raw) {
            (Self::Text, _) => Value::Text(text()?),
            (Self::Json, _) => match json::validate(text()?)? {
                "null" => Value::Null,
                json => Value::Text(json),
            },
            (Self::Binary, _) => Value::Text(
                str::from_utf8(raw).unwrap_or_else(|_| scratch.text(|out| write_escaped(out, raw))),
            ),
            (Self::Decimal(_), _) => {
                Value::Wide(decimal(raw).ok_or("a decimal has more than 38 digits")?)
            }
            (Self::LongDecimal(_), _) if raw.len() > 64 => {
                return Err("a decimal is too long".into());
            }
            (Self::LongDecimal(scale), _) => {
                long_decimal(BigInt::from_signed_bytes_be(raw), scale, scratch)
            }
            (Self::Float, &[low, high]) => {
                Value::Float(half_float(u16::from_le_bytes([low, high])))
            }
            (Self::Float, _) => return Err("a half-width float does not have two bytes".into()),
            (Self::Uuid, _) if raw.len() == 16 => {
                Value::Text(scratch.text(|out| write_uuid(out, raw)))
            }
            (Self::Interval, _) => Value::Text(scratch.text(|out| write_interval(out, raw))),
            _ => Value::Text(scratch.text(|out| write_hex(out, raw))),
        })
    }
}

/// The sub-microsecond part of `count`, in nanoseconds.
fn nanos(count: i64, ticks: i64) -> i64 {
    if ticks == NANOS { count.rem_euclid(1_000) } else { 0 }
}

#[inline]
fn micros(count: i64, ticks: i64) -> Option<i64> {
    match ticks {
        1_000 => count.checked_mul(1_000),
        SECOND => Some(count),
        _ => Some(count.div_euclid(1_000)),
    }
}

#[inline]
fn instant(count: i64, ticks: i64) -> Result<i64, String> {
    let micros = micros(count, ticks).filter(|&micros| Zone::UTC.holds(micros));
    micros.ok_or_else(|| outside_calendar(count / ticks, "seconds"))
}

/// An `INT96` holds the nanoseconds into a day, then the Julian day.
fn of_int96(raw: Int96) -> Result<i128, String> {
    let word = |index: usize| i128::from(raw.data()[index]);
    let nanos = i128::from((word(1) << 32 | word(0)) as i64);
    let micros = (word(2) - i128::from(JULIAN_EPOCH)) * i128::from(DAY) + nanos.div_euclid(1_000);
    instant(micros.clamp(i64::MIN.into(), i64::MAX.into()) as i64, SECOND)?;
    Ok(micros * 1_000 + nanos.rem_euclid(1_000))
}

#[cold]
fn outside_calendar(count: i64, unit: &str) -> String {
    format!("{count} {unit} from 1970 is outside the years 1 to 9999")
}

fn write_wall_clock(out: &mut Vec<u8>, micros: i64, nanos: i64) {
    write_timestamp(out, micros, nanos, &Zone::UTC);
    out.pop_if(|last| *last == b'Z');
}

/// A big-endian two's complement number of any length.
#[inline]
fn decimal(raw: &[u8]) -> Option<i128> {
    let fill = if *raw.first()? < 0x80 { 0 } else { 0xff };
    let (padding, digits) = raw.split_at(raw.len().saturating_sub(16));
    let mut bytes = [fill; 16];
    bytes[16 - digits.len()..].copy_from_slice(digits);
    let units = i128::from_be_bytes(bytes);
    let is_whole = padding.iter().all(|&byte| byte == fill) && (units < 0) == (fill != 0);
    (is_whole && units.unsigned_abs() <= Type::MAX_DECIMAL as u128).then_some(units)
}

fn long_decimal<'a>(units: BigInt, scale: u8, scratch: &mut TextArena<'a>) -> Value<'a> {
    let scale = usize::from(scale);
    let digits = format!("{:0>1$}", units.magnitude().to_string(), scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    let sign = if units.sign() == Sign::Minus { "-" } else { "" };
    let point = if scale > 0 { "." } else { "" };
    Value::Text(scratch.text(|out| out.extend([sign, whole, point, fraction].concat().bytes())))
}

fn half_float(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 0x1f), f64::from(bits & 0x3ff));
    let magnitude = match exponent {
        0 => libm::ldexp(fraction, -24),
        0x1f if fraction == 0.0 => f64::INFINITY,
        0x1f => f64::NAN,
        _ => libm::ldexp(1024.0 + fraction, exponent - 25),
    };
    if bits >> 15 == 1 { -magnitude } else { magnitude }
}

/// Copies valid UTF-8 unchanged, and escapes any other byte in the form `\xff`.
fn write_escaped(out: &mut Vec<u8>, raw: &[u8]) {
    for chunk in raw.utf8_chunks() {
        out.extend(chunk.valid().as_bytes());
        out.extend(chunk.invalid().escape_ascii());
    }
}

fn write_uuid(out: &mut Vec<u8>, raw: &[u8]) {
    for group in [0..4, 4..6, 6..8, 8..10] {
        write_hex(out, &raw[group]);
        out.push(b'-');
    }
    write_hex(out, &raw[10..]);
}

fn write_interval(out: &mut Vec<u8>, raw: &[u8]) {
    let part = |index| raw.as_chunks().0.get(index).copied().map_or(0, u32::from_le_bytes);
    let [months, days, millis] = [0, 1, 2].map(part);
    out.extend(format!(r#"{{"months":{months},"days":{days},"milliseconds":{millis}}}"#).bytes());
}

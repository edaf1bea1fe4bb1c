//! The quick readers and the writers, against the general readers and the standard library.

use super::*;
use crate::data::column::{Column, Value, Values};
use crate::data::time::Zone;
use crate::data::time::calendar::{DATES, DAY, SECOND};
use crate::data::types::Type;

fn parser(ty: Type) -> TextParser {
    TextParser::new(ty, &Zone::UTC)
}

fn separators(decimal: &str, thousands: Option<&str>) -> Separators {
    Separators { decimal: decimal.into(), thousands: thousands.map(Into::into) }
}

/// The text form of what `text` reads as, or the message.
fn reread(parser: &TextParser, text: &str) -> String {
    parser.parse(text).map_or_else(|error| error, |value| to_text(value, parser.ty(), &Zone::UTC))
}

fn random_int(random: &mut fastrand::Rng) -> i64 {
    random.i64(..) >> random.u32(..64)
}

/// Changes, adds or removes a character in half of the texts.
fn damage(random: &mut fastrand::Rng, text: String) -> String {
    let mut characters: Vec<char> = text.chars().collect();
    let at = random.usize(..characters.len());
    let other = random.choice("0019..,,-+e /:\0éº".chars().collect::<Vec<_>>()).unwrap();
    match random.u8(..6) {
        0 => characters[at] = other,
        1 => characters.insert(at, other),
        2 => drop(characters.remove(at)),
        _ => {}
    }
    characters.into_iter().collect()
}

#[test]
fn columns_and_single_values_agree_with_the_general_reader() {
    let mut random = fastrand::Rng::with_seed(1);
    let texts: Vec<String> = (0..1500)
        .map(|_| {
            let (ty, value) = match random.u8(..5) {
                0 => (Type::Date, random.i64(DATES)),
                _ => (Type::Decimal(random.u8(..9).saturating_sub(2)), random_int(&mut random)),
            };
            damage(&mut random, to_text(Value::Int(value), &ty, &Zone::UTC))
        })
        .collect();
    let column = Column::full(Values::Text(texts.iter().map(String::as_str).collect()));
    let types = [Type::Int, Type::Float, Type::Decimal(2), Type::Decimal(18), Type::Date];
    let german = parser(Type::Decimal(3)).with_separators(separators(",", Some(".")));
    for parser in types.map(parser).into_iter().chain([german]) {
        let mut failures = Vec::new();
        let parsed = parser.parse_column("x", column.clone(), &mut failures);
        let shown = |value| to_text(value, parser.ty(), &Zone::UTC);
        for (row, text) in texts.iter().enumerate() {
            let expected = parser.parse_any(text);
            assert_eq!(parser.parse(text), expected, "{text:?}");
            assert_eq!(failures.iter().any(|f| f.row as usize == row), expected.is_err());
            assert_eq!(shown(parsed.get(row)), expected.map_or(String::new(), shown), "{text:?}");
        }
    }
}

#[test]
fn cells_that_are_parsed_in_place_agree_with_the_general_reader() {
    let mut random = fastrand::Rng::with_seed(5);
    let german = parser(Type::Decimal(3)).with_separators(separators(",", Some(".")));
    let types = [Type::Int, Type::Float, Type::Decimal(2), Type::Decimal(7), Type::Date];
    for parser in types.map(parser).into_iter().chain([german]) {
        let mut taken = 0;
        for round in 0..64 {
            let (mut text, mut spans) = (String::new(), Vec::new());
            for _ in 0..random.usize(..300) {
                let (ty, value) = match parser.ty() {
                    Type::Date => (Type::Date, random.i64(DATES)),
                    _ => (Type::Decimal(round % 9), random_int(&mut random) >> round),
                };
                let point = char::from(parser.separators.point()).to_string();
                let cell = to_text(Value::Int(value), &ty, &Zone::UTC).replace('.', &point);
                let start = text.len();
                text += &if spans.len() < 8 { cell } else { damage(&mut random, cell) };
                spans.push(start..text.len());
                text += random.choice([";", "", "-", "1", "."]).unwrap();
            }
            let parsed = parser.parse_spans(text.as_bytes(), spans.iter().cloned());
            let Some((values, declined)) = parsed else { continue };
            let values = Column::full(values);
            for row in (0..spans.len()).filter(|&row| !declined.contains(&(row as u32))) {
                let cell = &text[spans[row].clone()];
                assert_eq!(Ok(values.get(row)), parser.parse_any(cell), "{cell:?}");
                taken += 1;
            }
        }
        assert!(taken > 300, "{taken} of {:?}", parser.ty());
    }
}

#[test]
fn numbers_are_written_as_the_standard_library_would_and_read_back() {
    let mut random = fastrand::Rng::with_seed(2);
    let edges = [0, 1, -1, 99_999_999, 100_000_000, 10i64.pow(16), i64::MIN, i64::MAX];
    for value in (0..3000).map(|_| random_int(&mut random)).chain(edges) {
        assert_eq!(reread(&parser(Type::Int), &value.to_string()), value.to_string());
        let scale = (value % 19).unsigned_abs() as usize;
        for units in [i128::from(value), i128::from(value) * 9_876_543_210_987_654_321] {
            let digits = format!("{:0>1$}", units.unsigned_abs(), scale + 1);
            let (whole, places) = digits.split_at(digits.len() - scale);
            let text = format!("{}{whole}.{places}", if units < 0 { "-" } else { "" });
            let ty = Type::Decimal(scale as u8);
            assert_eq!(reread(&parser(ty), &text), text.trim_end_matches('.'));
        }
        for float in [value as f64 / 100.0, f64::from_bits(value.unsigned_abs() >> 1)] {
            let text = to_text(Value::Float(float), &Type::Float, &Zone::UTC);
            assert_eq!(text.parse(), Ok(float));
            assert_eq!(text.matches(['.', 'e']).count().min(1), 1, "{text}");
            assert_eq!(parser(Type::Float).parse(&text), Ok(Value::Float(float)));
        }
    }
}

#[test]
fn timestamps_read_back_in_any_zone() {
    let mut random = fastrand::Rng::with_seed(3);
    let (first, last) = (DATES.start() * DAY, (DATES.end() + 1) * DAY - 1);
    for name in ["UTC", "Europe/Amsterdam", "America/St_Johns", "Pacific/Kiritimati"] {
        let zone = Zone::named(name).unwrap();
        let parser = TextParser::new(Type::Timestamp, &zone);
        let instants = (0..500)
            .flat_map(|_| [random.i64(first..=last), i64::from(random.i32(..)) * SECOND + 250_000]);
        for instant in instants.chain([first, last, 0]).map(Value::Int) {
            let text = to_text(instant, &Type::Timestamp, &zone);
            assert_eq!(parser.parse(&text), Ok(instant), "{text}");
            assert_eq!(parser.parse(&text.to_lowercase()), Ok(instant), "{text}");
        }
    }
}

#[test]
fn patterns_read_what_they_write() {
    let mut random = fastrand::Rng::with_seed(4);
    let zone = Zone::named("America/New_York").unwrap();
    for source in
        ["%d/%b/%Y:%T %z", "%A %e %B %y %r %:z", "%G-W%V-%u %X%.f%z", "%Y%j%H%M%S%z", "%s"]
    {
        let pattern = TimePattern::for_reading(source, None).unwrap();
        let parser = parser(Type::Timestamp).with_format(TimeFormat::Pattern(pattern.clone()));
        for _ in 0..200 {
            let (mut text, instant) = (Vec::new(), random.i64(0..3_000_000_000) * SECOND);
            pattern.write(&mut text, instant, &Type::Timestamp, &zone);
            let text = String::from_utf8(text).unwrap();
            assert_eq!(parser.parse(&text), Ok(Value::Int(instant)), "{text}");
        }
    }
}

#[test]
fn thousands_separators_stand_between_digits() {
    let parser = parser(Type::Float).with_separators(separators(".", Some(",")));
    for (text, expected) in [("1,234.5", "1234.5"), ("-12,34,567", "-1234567.0"), (".5", "0.5")] {
        assert_eq!(reread(&parser, text), expected);
    }
    for text in ["1,23", "1,2345", ",123", "1,,234", "1,234,", "1.234,567", "1,.5"] {
        assert!(parser.parse(text).is_err(), "{text}");
    }
}

#[test]
fn a_refusal_names_what_would_read_the_text() {
    for (ty, text, advice) in [
        (Type::Decimal(2), "1,50", "`decimal-separator: ','`"),
        (Type::Decimal(2), "1,234.50", "`thousands-separator: ','`"),
        (Type::Float, "1.234,50", "`thousands-separator: '.'` and `decimal-separator: ','`"),
        (Type::Int, "1\u{a0}234", r#"`thousands-separator: "\u00A0"`"#),
        (Type::Int, "1.25", "`decimal(2)`"),
        (Type::Int, "9223372036854775808", "`decimal(0)`"),
        (Type::Float, "NA", "`nulls: ['NA']`"),
        (Type::Date, "31.01.2026", "`format: '%d.%m.%Y'`"),
        (Type::Date, "01/02/2026", "`format: '%d/%m/%Y'` or `format: '%m/%d/%Y'`"),
        (Type::Date, "2026-01-31 08:00", "`timestamp`"),
        (Type::Timestamp, "1769846400", "`format: unix`"),
        (Type::Timestamp, "1769846400000", "`format: unix-ms`"),
    ] {
        let message = parser(ty).parse(text).unwrap_err();
        assert!(message.contains(advice), "{message}");
    }
}

#[test]
fn floats_round_from_their_written_digits() {
    assert_eq!(float_to_decimal(2.675, 2), Some(268));
    assert_eq!(float_to_decimal(-0.5, 0), Some(-1));
    assert_eq!(float_to_decimal(5e-7, 6), Some(1));
    assert_eq!(float_to_decimal(5e-8, 6), Some(0));
    assert_eq!(float_to_decimal(1e37, 0), Some(10i128.pow(37)));
    assert_eq!(float_to_decimal(1e37, 1), None);
}

#[test]
fn a_float_rounds_as_its_printed_digits_do() {
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..20_000 {
        // Few digits make ties common.
        let digits = random.i64(..) >> random.u32(..64);
        let places = random.i64(0..22);
        let value = format!("{digits}e-{places}").parse().unwrap();
        let scale = places - random.i64(0..4);
        assert_eq!(
            float_to_decimal(value, scale),
            number::round_printed(value, scale),
            "{value} to {scale}"
        );
    }
}

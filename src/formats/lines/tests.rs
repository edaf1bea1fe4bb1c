//! The writers against a naive model, however the records fall into batches and blocks.

use std::io::Read;

use fastrand::Rng;

use super::*;
use crate::data::{Field, Type, Value, Zone};

type Row = Vec<Option<String>>;

fn fields(width: usize) -> Vec<Field> {
    (0..width).map(|index| Field::new(format!("f{index}"), Type::String)).collect()
}

/// Mostly harmless values, so that both the quick path and the careful one are taken.
fn random_rows(rng: &mut Rng, width: usize) -> Vec<Row> {
    let value = |rng: &mut Rng| match rng.u8(..30) {
        0 => None,
        1 => Some(String::new()),
        2 => Some(format!(
            "a{}b",
            rng.choice([",", "\"", "\n", "\r", "\t", "|", "||", "é"]).unwrap()
        )),
        _ => Some(rng.u16(..).to_string()),
    };
    (0..rng.usize(..8)).map(|_| (0..width).map(|_| value(rng)).collect()).collect()
}

fn write_file(format: &LineFormat, mut rows: &[Row], rng: &mut Rng) -> Result<Vec<u8>> {
    let (mut encoder, mut assembler) = (format.encoder(), format.assembler());
    let mut file = Vec::new();
    while let Some(first) = rows.first() {
        let batch = rows.split_off(..rng.usize(..=rows.len())).unwrap();
        let mut columns = vec![Column::with_capacity(&Type::String, 0); first.len()];
        for (column, value) in batch.iter().flat_map(|row| row.iter().enumerate()) {
            columns[column].push(value.as_deref().map_or(Value::Null, Value::Text));
        }
        encoder.push(&columns.iter().collect::<Vec<_>>(), batch.len())?;
        if rows.is_empty() || rng.bool() {
            file.extend(assembler.append(encoder.take()?)?);
        }
        if rng.u8(..4) == 0 {
            file.extend(assembler.flush()?);
        }
    }
    file.extend(assembler.finish()?);
    Ok(file)
}

fn join(rows: &[Row], delimiter: &str, spell: impl Fn(&str) -> String) -> Vec<u8> {
    let line = |row: &Row| {
        let cells: Vec<_> = row.iter().map(|value| spell(value.as_deref().unwrap_or(""))).collect();
        cells.join(delimiter) + "\n"
    };
    rows.iter().map(line).collect::<String>().into_bytes()
}

#[test]
fn csv_quotes_exactly_what_needs_it() {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..2000 {
        let (width, delimiter) =
            (rng.usize(1..4), rng.choice([",", "\t", "||", "é", "1"]).unwrap());
        let rows = random_rows(rng, width);
        let spell = |value: &str| {
            let is_special = value.contains(['"', '\r', '\n']) || value.contains(delimiter);
            match is_special || (width == 1 && value.is_empty()) {
                true => format!("\"{}\"", value.replace('"', "\"\"")),
                false => value.to_owned(),
            }
        };
        let layout = CsvLayout::new(fields(width), delimiter.into(), Default::default(), Zone::UTC);
        let found = write_file(&LineFormat::new(Arc::new(layout), None), &rows, rng);
        assert_eq!(found, Ok(join(&rows, delimiter, spell)), "{rows:?}");
    }
}

#[test]
fn text_refuses_exactly_what_would_not_read_back() {
    let rng = &mut Rng::with_seed(2);
    for _ in 0..2000 {
        let (width, delimiter) = (rng.usize(1..4), rng.choice(["\t", "||", "é"]).unwrap());
        let rows = random_rows(rng, width);
        let is_ambiguous = |(index, value): (usize, &Option<String>)| {
            let value = value.as_deref().unwrap_or("");
            value.contains(['\r', '\n']) || (index + 1 < width && value.contains(delimiter))
        };
        let is_sound = !rows.iter().any(|row| row.iter().enumerate().any(is_ambiguous));
        let layout = PlainLayout::new(fields(width), delimiter.into(), Zone::UTC);
        let found = write_file(&LineFormat::new(Arc::new(layout), None), &rows, rng).ok();
        assert_eq!(found, is_sound.then(|| join(&rows, delimiter, str::to_owned)), "{rows:?}");
    }
}

#[test]
fn a_json_array_is_the_same_under_every_codec() {
    let rng = &mut Rng::with_seed(3);
    let layout = Arc::new(JsonLayout::new(fields(1), true, Zone::UTC));
    for count in [0, 1, 5, 1500] {
        let rows: Vec<Row> = (0..count).map(|row| vec![Some(format!("{row:0100}"))]).collect();
        let objects: Vec<_> = (0..count).map(|row| format!("{{\"f0\":\"{row:0100}\"}}")).collect();
        let array =
            if count == 0 { "[]\n".into() } else { format!("[\n{}\n]\n", objects.join(",\n")) };
        let mut write =
            |codec| write_file(&LineFormat::new(layout.clone(), codec), &rows, rng).unwrap();
        assert_eq!(write(None), array.as_bytes());
        for codec in Codec::ALL {
            let (file, mut text) = (write(Some(codec)), String::new());
            codec.decoder(Box::new(&file[..])).unwrap().read_to_string(&mut text).unwrap();
            assert!(text == array, "{codec}, {count} records");
        }
    }
}

use std::path::Path;

use parquet::basic::Compression;
use parquet::file::metadata::ParquetMetaDataReader;

use super::inspect::print;
use super::writer::ParquetWriter;
use crate::data::scalar::{to_text, write_json, write_json_string};
use crate::data::{Column, Field, Type, Value, Values, Zone};
use crate::error::Result;
use crate::formats::reader::ReadLimits;
use crate::formats::writer::OutputFormat;
use crate::storage::codec::Codec;
use crate::storage::{InputFile, InputKind};

fn printed(bytes: &[u8]) -> Result<String> {
    let file =
        InputFile { name: "a.parquet".into(), kind: InputKind::Memory(bytes.into()), size: None };
    let mut text = Vec::new();
    print(&file, bytes, ReadLimits::new(&Default::default()), &mut |piece| {
        text.extend_from_slice(piece);
        Ok(())
    })?;
    Ok(String::from_utf8(text).unwrap())
}

#[test]
fn a_damaged_file_gives_json_or_an_error_that_names_it() {
    let mut random = fastrand::Rng::with_seed(6);
    for name in ["flat", "nested", "encodings"] {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/parquet");
        let whole = std::fs::read(folder.join(name).with_extension("parquet")).unwrap();
        assert!(printed(&whole).is_ok());
        for _ in 0..600 {
            let mut bytes = whole.clone();
            let (at, fill) =
                (random.usize(..bytes.len()), [0, 0xff, random.u8(..)][random.usize(..3)]);
            bytes[at..].iter_mut().take(random.usize(1..5)).for_each(|byte| *byte = fill);
            match printed(&bytes) {
                Ok(text) => {
                    assert!(text.lines().all(|row| crate::data::json::validate(row).is_ok()))
                }
                Err(error) => {
                    assert_eq!(error.code(), "bad-input", "{error}");
                    assert!(error.to_string().starts_with("a.parquet:"), "{error}");
                }
            }
        }
    }
}

/// A file with no rows, whose `columns` each lie in so many `groups`, one inside the other.
fn nested_in(groups: usize, columns: usize) -> Vec<u8> {
    let varint =
        |number: usize| [number as u8 | 0x80, (number >> 7) as u8 | 0x80, (number >> 14) as u8];
    let (group, leaf) = (b"\x35\x00\x18\x01g\x15\x02\x00", b"\x15\x02\x25\x00\x18\x01n\x00");
    let footer = [
        &b"\x15\x02\x19\xfc"[..],
        &varint(1 + columns * (groups + 1)),
        b"\x48\x01r\x15",
        &varint(2 * columns),
        b"\x00",
        &[&group.repeat(groups)[..], leaf].concat().repeat(columns),
        b"\x16\x00\x19\x0c\x00",
    ]
    .concat();
    [b"PAR1", &footer[..], &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat()
}

#[test]
fn a_schema_that_would_overflow_the_stack_is_refused() {
    assert_eq!(printed(&nested_in(20, 1000)).unwrap(), "");
    let error = printed(&nested_in(200_000, 1)).unwrap_err();
    assert!(error.to_string().contains("more than 500 levels"), "{error}");
}

#[test]
fn full_row_groups_keep_their_order_whoever_encodes_them() {
    let format =
        ParquetWriter::new(vec![Field::new("n", Type::Int)], Compression::UNCOMPRESSED, &Zone::UTC);
    let block = |number: i64| {
        let mut encoder = format.encoder();
        encoder.push(&[&Column::full(Values::Int(vec![number; 140_000].into()))], 140_000).unwrap();
        encoder.take().unwrap()
    };
    let (mut assembler, mut file) =
        (format.assembler(usize::MAX, &std::env::temp_dir()), Vec::new());
    // Taking a block helps with the row groups before it, so the first three get no help.
    for block in [block(0), block(1), block(2)].into_iter().chain((3..6).map(block)) {
        file.extend(assembler.append(block).unwrap());
    }
    file.extend(assembler.finish().unwrap());

    let wanted = (0..6).map(|number| format!("{{\"n\":{number}}}\n").repeat(140_000));
    assert!(printed(&file).unwrap() == wanted.collect::<String>());
}

#[test]
fn row_groups_follow_the_memory_and_not_the_blocks() {
    let compression = ParquetWriter::compression(Some(Codec::Snappy)).unwrap();
    let fields = vec![Field::new("x", Type::Float), Field::new("s", Type::String)];
    let format = ParquetWriter::new(fields, compression, &Zone::UTC);
    let file_of = |block_rows: usize| {
        // A row takes 15 bytes, and a row group a quarter of the memory.
        let (mut encoder, mut assembler) =
            (format.encoder(), format.assembler(4 * 40, &std::env::temp_dir()));
        let mut file = Vec::new();
        for rows in [0.0, 1.0, 2.0, 3.0, 4.0].chunks(block_rows) {
            let columns =
                [Values::Float(rows.to_vec()), Values::Text(vec!["a"; rows.len()].into())];
            encoder.push(&columns.map(Column::full).each_ref(), rows.len()).unwrap();
            file.extend(assembler.append(encoder.take().unwrap()).unwrap());
            if block_rows == 1 {
                file.extend(assembler.flush().unwrap());
            }
        }
        [file, assembler.finish().unwrap()].concat()
    };
    let file = file_of(1);
    assert!((2..=5).all(|block_rows| file_of(block_rows) == file));

    let wanted: String = (0..5).map(|x| format!("{{\"x\":{x}.0,\"s\":\"a\"}}\n")).collect();
    assert_eq!(printed(&file).unwrap(), wanted);
    let footer = ParquetMetaDataReader::new().parse_and_finish(&bytes::Bytes::from(file)).unwrap();
    let sizes: Vec<_> = footer.row_groups().iter().map(|group| group.num_rows()).collect();
    assert_eq!(sizes, [3, 2]);
    let order = footer.file_metadata().column_order(0);
    assert!(matches!(order, parquet::basic::ColumnOrder::TYPE_DEFINED_ORDER(_)), "{order}");
}

fn random_type(random: &mut fastrand::Rng, depth: usize) -> Type {
    let key =
        random.choice(Type::PLAIN.into_iter().filter(|ty| *ty != Type::Json).collect::<Vec<_>>());
    match random.usize(if depth == 0 { 3..6 } else { 0..5 }) {
        0 => Type::List(random_type(random, depth - 1).into()),
        1 => Type::Map(key.unwrap().into(), random_type(random, depth - 1).into()),
        2 => {
            let names = 0..random.usize(1..4);
            Type::Struct(
                names.map(|at| (format!("m\"{at}"), random_type(random, depth - 1))).collect(),
            )
        }
        3 => random.choice([Type::Json, Type::Decimal(0), Type::Decimal(3)]).unwrap(),
        _ => key.unwrap(),
    }
}

fn random_scalar(random: &mut fastrand::Rng, ty: &Type) -> Value<'static> {
    match ty {
        Type::String => Value::Text(random.choice(["", "null", " a\"],\n", "é"]).unwrap()),
        Type::Json => Value::Text(random.choice(["[]", "{\"a\":[null]}", "\"\"", "1.50"]).unwrap()),
        Type::Float => Value::Float(random.f64() * 10f64.powi(random.i32(-300..300))),
        Type::Decimal(_) => {
            Value::Wide(random.i128(-Type::MAX_DECIMAL..=Type::MAX_DECIMAL) >> random.u32(..128))
        }
        Type::Bool => Value::Int(random.i64(0..2)),
        Type::Date => Value::Int(random.i64(-100_000..100_000)),
        _ => Value::Int(random.i64(-1 << 55..1 << 55)),
    }
}

fn write_random_json(out: &mut Vec<u8>, random: &mut fastrand::Rng, ty: &Type) {
    let (brackets, count) = match ty {
        _ if random.usize(..6) == 0 => return out.extend(b"null"),
        Type::List(_) => (b"[]", random.usize(..4)),
        Type::Map(..) => (b"{}", random.usize(..4)),
        Type::Struct(members) => (b"{}", members.len()),
        _ => return write_json(out, random_scalar(random, ty), ty, &Zone::UTC),
    };
    out.push(brackets[0]);
    for at in 0..count {
        out.extend((at > 0).then_some(b','));
        let (key, inner) = match ty {
            Type::List(item) => (None, &**item),
            Type::Map(key, value) => {
                (Some(to_text(random_scalar(random, key), key, &Zone::UTC)), &**value)
            }
            Type::Struct(members) => (Some(members[at].0.clone()), &members[at].1),
            _ => unreachable!(),
        };
        if let Some(key) = key {
            write_json_string(out, &key);
            out.push(b':');
        }
        write_random_json(out, random, inner);
    }
    out.push(brackets[1]);
}

/// Checks that a field of these JSON values reads back the same, whatever the size of the blocks.
fn assert_round_trip(ty: &Type, values: &[String], memory: usize) {
    let fields = vec![Field::new("x", ty.clone())];
    let format = ParquetWriter::new(fields, Compression::UNCOMPRESSED, &Zone::UTC);
    let file_of = |block_rows: usize| {
        let (mut encoder, mut assembler) =
            (format.encoder(), format.assembler(memory, &std::env::temp_dir()));
        let mut file = Vec::new();
        for block in values.chunks(block_rows) {
            let column = block.iter().map(|json| Some(&json[..]).filter(|&json| json != "null"));
            encoder.push(&[&column.collect()], block.len()).unwrap();
            file.extend(assembler.append(encoder.take().unwrap()).unwrap());
        }
        [file, assembler.finish().unwrap()].concat()
    };
    let file = file_of(1);
    assert!(file == file_of(7), "{ty}");
    let wanted: String = values.iter().map(|json| format!("{{\"x\":{json}}}\n")).collect();
    assert_eq!(printed(&file).unwrap(), wanted, "{ty}");
}

#[test]
fn nested_values_of_random_types_read_back_the_same() {
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..300 {
        let ty = random_type(&mut random, 4);
        let values = (0..20).map(|_| {
            let mut json = Vec::new();
            write_random_json(&mut json, &mut random, &ty);
            String::from_utf8(json).unwrap()
        });
        if ty.is_json_text() {
            assert_round_trip(&ty, &Vec::from_iter(values), 2000);
        }
    }
}

#[test]
fn very_long_and_very_deep_lists_read_back_the_same() {
    let list = |length: usize| format!("{:?}", Vec::from_iter(0..length)).replace(' ', "");
    let ints = Type::List(Type::Int.into());
    assert_round_trip(&ints, &[4095, 2, 0, 30_000, 1].map(list), usize::MAX);
    let deep = (0..150).fold(ints, |item, _| Type::List(item.into()));
    assert_round_trip(&deep, &["[".repeat(150) + &list(3) + &"]".repeat(150)], usize::MAX);
}

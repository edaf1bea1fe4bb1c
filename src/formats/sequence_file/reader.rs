//! Reads the declared fields from a SequenceFile's keys and values.

use std::sync::Arc;

use bumpalo::Bump;

use super::framing::{Record, RecordRange, SequenceFramer};
use super::layout::{Layout, LayoutShape, widen};
use super::wire::{Scalar, Wire, WireCursor, decode_utf};
use super::{SIDES, mismatch, unknown_class};
use crate::bind::{Binder, Bound, Declared, Diagnostic};
use crate::data::json::Segment;
use crate::data::{Column, Failure, Field, Type, Value, Values, excerpt};
use crate::error::Result;
use crate::formats::byte_stream::{ByteCount, ByteStream, Storage};
use crate::formats::file_range::{Bookmark, FileRange};
use crate::formats::reader::{Chunk, InputFormat, ReadLimits, RecordSink, Splitter};
use crate::formats::stored::{MemberPath, Stored, StoredFields, TextArena, write_hex};
use crate::shuffle::MemoryGate;
use crate::storage::{Growth, InputFile};

#[derive(Debug)]
pub(crate) struct SequenceFileReader {
    fields: StoredFields,
    layouts: [Option<Layout>; 2],
    limits: ReadLimits,
}

impl SequenceFileReader {
    /// `layouts` holds the key's layout, then the value's.
    pub fn bind(
        declared: Vec<Declared>,
        layouts: [Option<Layout>; 2],
        limits: ReadLimits,
        binder: &mut Binder,
    ) -> Bound<Self> {
        let locate = |declared: Declared| {
            let address = MemberPath::of(&declared, binder)?;
            check_address(&declared, &address, &layouts)
                .map_err(|mistake| binder.report(mistake))?;
            Ok((declared, address))
        };
        let fields: Vec<_> = declared.into_iter().map(locate).collect();
        let fields = StoredFields::new(fields.into_iter().collect::<Bound<_>>()?, &binder.zone);
        Ok(Self { fields, layouts, limits })
    }

    /// The layout for reading the key or value of `file`. An unknown class is allowed if no field reads it.
    fn layout_in(&self, file: &InputFile, side: usize, class: &str) -> Result<Layout> {
        let name = SIDES[side];
        let mut read = self.fields.members.iter().map(|member| member.name.as_deref());
        let is_read = read.any(|member| member.is_none_or(|member| member == name));
        match (&self.layouts[side], Wire::of_class(class)) {
            (Some(layout), Some(wire)) if layout.sole_wire() != Some(wire) => {
                Err(file.unreadable(format_args!(
                    "its {name} class `{class}` holds one `{wire}`, unlike `{name}-layout`; a \
                     standard Writable needs no layout"
                )))
            }
            (Some(layout), _) => Ok(layout.clone()),
            (None, None) if is_read => Err(unknown_class(file, side, class)),
            (None, wire) => Ok(Layout::scalar(wire.unwrap_or(Wire::None))),
        }
    }
}

fn side_named(name: &str) -> Option<usize> {
    SIDES.iter().position(|&side| side == name)
}

/// Rejects a path that does not exist in the layout, since it would yield only nulls.
fn check_address(
    declared: &Declared,
    address: &MemberPath,
    layouts: &[Option<Layout>; 2],
) -> Result<(), Diagnostic> {
    let Field { name, ty, .. } = &declared.field;
    let place = declared.path.as_ref().map_or(declared.place, |path| path.place);
    let mistake = |message: String| Diagnostic::new(place, format!("field `{name}`: {message}"));
    let mut layout = match address.member.as_deref().and_then(side_named) {
        Some(side) if let Some(layout) = &layouts[side] => layout,
        Some(_) => return Ok(()),
        None if address.member.is_none() && address.segments.is_empty() => return Ok(()),
        None => {
            let help = format!(
                "write `{name}: {{type: {ty}, path: value}}`, or a path such as `value.{name}`"
            );
            return Err(mistake("its `path` must start at `key` or `value`".into()).help(help));
        }
    };
    for segment in &address.segments {
        layout = match (&layout.0, segment) {
            (LayoutShape::List(item), Segment::Index(_)) => item,
            (LayoutShape::Struct(members), Segment::Key(key)) => {
                let member = members.iter().find(|(name, _)| name.value == *key);
                let names = members.iter().map(|(name, _)| name.as_str());
                let unknown = || mistake(format!("the layout has no `{key}`")).suggest(key, names);
                &member.ok_or_else(unknown)?.1
            }
            _ => {
                let help = "a member is `.name`, and an item of a list is `[0]`";
                return Err(mistake("its `path` does not follow the layout".into()).help(help));
            }
        };
    }
    if layout.as_scalar().is_none() && *ty != Type::Json {
        let help = "declare it as `json`, or give it a `path` to one value";
        return Err(mistake(format!("a list or a map of members is not a `{ty}`")).help(help));
    }
    Ok(())
}

/// The fields for the key and the value. A custom Writable has an error in place of its field.
pub(crate) fn describe(file: &InputFile) -> Result<Vec<Result<Field>>> {
    let limits = ReadLimits::new(&Default::default());
    let classes =
        SequenceFramer::open(ByteStream::open(file, Growth::Ignore)?, file, limits)?.header.classes;
    let field = |(side, class): (usize, &String)| match Wire::of_class(class) {
        Some(Wire::None) => None,
        Some(wire) => Some(Ok(Field::new(SIDES[side], wire.ty()))),
        None => Some(Err(unknown_class(file, side, class))),
    };
    Ok(classes.iter().enumerate().filter_map(field).collect())
}

impl InputFormat for SequenceFileReader {
    /// Any key or value may turn out to be corrupt, so every declared field is read.
    fn prune_columns(&mut self, _live: &[bool]) {}

    fn open<'p>(&'p self, file: &'p InputFile, room: usize) -> Result<Box<dyn Splitter<'p> + 'p>> {
        let stream = ByteStream::open_within(file, Growth::Ignore, room)?;
        let (bytes_read, storage) = (stream.bytes_read().clone(), stream.storage);
        let framer = SequenceFramer::open(stream, file, self.limits.within(room))?;
        let classes = framer.header.classes.clone();
        let layouts =
            [self.layout_in(file, 0, &classes[0])?, self.layout_in(file, 1, &classes[1])?];
        let decoder = Arc::new(WritableDecoder { fields: &self.fields, file, classes, layouts });
        Ok(Box::new(SequenceSplitter { framer, bytes_read, storage, decoder }))
    }
}

struct SequenceSplitter<'p> {
    framer: SequenceFramer<'p, ByteStream>,
    bytes_read: ByteCount,
    storage: Storage,
    decoder: Arc<WritableDecoder<'p>>,
}

impl<'p> Splitter<'p> for SequenceSplitter<'p> {
    fn next(
        &mut self,
        buffer: &mut Vec<u8>,
        gate: &MemoryGate<'_>,
    ) -> Result<Option<Box<dyn Chunk + 'p>>> {
        let Some(span) = self.framer.next(buffer)? else { return Ok(None) };
        gate.admit_record(buffer.len())?;
        Ok(Some(Box::new(SpanChunk { span, decoder: Arc::clone(&self.decoder) })))
    }

    fn bytes_read(&self) -> u64 {
        self.bytes_read.get()
    }

    fn skipped_lines(&self) -> u64 {
        0
    }

    fn bookmark(&self) -> Option<Bookmark> {
        (self.storage == Storage::Plain).then(|| self.framer.bookmark(self.bytes_read.get()))
    }

    fn narrow(&mut self, range: &FileRange) -> Result<()> {
        let stream = ByteStream::of_range(self.decoder.file, range, Growth::Ignore)?;
        self.bytes_read = stream.bytes_read().clone();
        self.framer.resume(stream, range.from);
        Ok(())
    }
}

struct SpanChunk<'p> {
    span: RecordRange<'p>,
    decoder: Arc<WritableDecoder<'p>>,
}

impl Chunk for SpanChunk<'_> {
    fn decode(&self, buffer: &[u8], sink: &mut dyn RecordSink) -> Result<u64> {
        let WritableDecoder { fields, .. } = *self.decoder;
        let mut arena = Bump::new();
        self.span.for_each_batch(buffer, &mut |first, records| {
            arena.reset();
            let batch = DecodedRecords { decoder: &self.decoder, first, records, arena: &arena };
            let stored = fields.members.iter().map(|member| batch.read(member.name.as_deref()));
            fields.push(
                &stored.collect::<Result<Vec<_>>>()?,
                Default::default(),
                first,
                records.len(),
                &arena,
                sink,
            )
        })?;
        Ok(0)
    }
}

/// What all the chunks of one file share.
struct WritableDecoder<'p> {
    fields: &'p StoredFields,
    file: &'p InputFile,
    classes: [String; 2],
    layouts: [Layout; 2],
}

/// A batch of records, the first of which has the number `first`.
struct DecodedRecords<'a> {
    decoder: &'a WritableDecoder<'a>,
    first: u64,
    records: &'a [Record<'a>],
    arena: &'a Bump,
}

impl<'a> DecodedRecords<'a> {
    fn read(&self, member: Option<&str>) -> Result<Stored<'a>> {
        let side = member.and_then(side_named);
        match side.and_then(|side| Some((side, self.decoder.layouts[side].as_scalar()?))) {
            Some((side, wire)) => self.scalars(side, wire),
            None => self.json(side),
        }
    }

    fn scalars(&self, side: usize, wire: Wire) -> Result<Stored<'a>> {
        let (ty, mut failures) = (wire.ty(), Vec::new());
        let mut column = Column::with_capacity(&ty, self.records.len());
        let mut scratch = TextArena::new(self.arena);
        for (row, record) in self.records.iter().enumerate() {
            let mut lossy = |bytes| {
                failures.push(invalid_text(row, bytes));
                &*self.arena.alloc_str(&String::from_utf8_lossy(bytes))
            };
            let scalar = Scalar::exactly(wire, record[side]);
            column.push(match scalar.ok_or_else(|| self.mismatch(row, side))? {
                Scalar::None => Value::Null,
                Scalar::Boolean(value) => Value::Int(value.into()),
                Scalar::Integer(value) => Value::Int(value),
                Scalar::Float(value) => Value::Float(widen(value)),
                Scalar::Double(value) => Value::Float(value),
                Scalar::Text(bytes) => {
                    Value::Text(simdutf8::basic::from_utf8(bytes).unwrap_or_else(|_| lossy(bytes)))
                }
                Scalar::Utf(bytes) => Value::Text(match decode_utf(bytes) {
                    Some(text) => self.arena.alloc_str(&text),
                    None => lossy(bytes),
                }),
                Scalar::Bytes(bytes) => Value::Text(scratch.text(|out| write_hex(out, bytes))),
            });
        }
        Ok(Stored::new(ty, column, failures))
    }

    /// The key or the value as JSON, or an object with both if `side` is `None`.
    fn json(&self, side: Option<usize>) -> Result<Stored<'a>> {
        let (mut texts, mut failures) = (Vec::with_capacity(self.records.len()), Vec::new());
        let mut scratch = TextArena::new(self.arena);
        for (row, record) in self.records.iter().enumerate() {
            let (mut invalid, mut unfit) = (None, None);
            let mut write = |before: &str, side: usize, out: &mut Vec<u8>| {
                out.extend(before.bytes());
                let mut cursor = WireCursor(record[side]);
                let written = self.decoder.layouts[side].write_json(&mut cursor, out, &mut invalid);
                if written.is_none() || !cursor.0.is_empty() {
                    unfit.get_or_insert(side);
                }
            };
            texts.push(scratch.text(|out| match side {
                Some(side) => write("", side, out),
                None => {
                    write(r#"{"key":"#, 0, out);
                    write(r#","value":"#, 1, out);
                    out.push(b'}');
                }
            }));
            if let Some(side) = unfit {
                return Err(self.mismatch(row, side));
            }
            failures.extend(invalid.map(|bytes| invalid_text(row, bytes)));
        }
        Ok(Stored::new(Type::Json, Column::full(Values::Text(texts.into())), failures))
    }

    fn mismatch(&self, row: usize, side: usize) -> crate::error::Error {
        mismatch(self.decoder.file, self.first + row as u64, side, &self.decoder.classes[side])
    }
}

#[cold]
fn invalid_text(row: usize, bytes: &[u8]) -> Failure {
    Failure::new(row, format!("{} is not valid UTF-8", excerpt(&String::from_utf8_lossy(bytes))))
}

//! Which columns make up a row, and in which order.

use std::borrow::Cow;
use std::collections::BTreeSet;

use bumpalo::Bump;

use super::collation::Collation;
use super::columns::{ColumnCodec, Cursors};
use super::groups::KeyPrefix;
use super::key_part::{Compare, KeyPart};
use super::rows::{RowSlice, Rows, Slots};
use super::wire::INT_BYTES;
use crate::data::{Column, Type, Value};

/// A record's place in input order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position {
    /// The input file.
    pub stream: usize,
    /// The task within the file, or within the stage before.
    pub task: u64,
    /// The record's index among those that the task has emitted.
    pub record: u64,
}

impl Position {
    pub const MAX_BYTES: usize = 3 * INT_BYTES;

    /// A random number to add to the streams of a pass. Each then has eight bytes that occur nowhere else in
    /// its rows, so [`rebase`](Self::rebase) needs to know nothing of their layout.
    pub fn random_stream_base() -> Option<usize> {
        let random = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0);
        usize::try_from(random >> 3 | 1 << 61).ok()
    }

    /// Moves the positions in `rows` from one stream to another. Both are above a random base.
    pub fn rebase(rows: &mut [u8], from: u64, to: u64) {
        for (from, to) in [(from, to), (!from, !to)] {
            let (from, mut at) = (from.to_be_bytes(), 0);
            let finder = memchr::memmem::Finder::new(&from);
            while let Some(found) = finder.find(&rows[at..]) {
                at += found + from.len();
                rows[at - from.len()..at].copy_from_slice(&to.to_be_bytes());
            }
        }
    }

    /// Writes this position to the first row, and consecutive positions to the following rows.
    pub fn write(self, ties: Ties, slots: &mut Slots<'_>) {
        let flip = -i64::from(ties == Ties::Reversed);
        slots.fill(self.record.., |out, record| {
            out.int(self.stream as i64 ^ flip);
            out.int(self.task as i64 ^ flip);
            out.int(record as i64 ^ flip);
        });
    }
}

/// The order of records whose keys are equal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ties {
    InputOrder,
    Reversed,
}

impl Ties {
    pub fn reversed(self) -> Self {
        if self == Self::InputOrder { Self::Reversed } else { Self::InputOrder }
    }
}

#[derive(Debug, Clone)]
enum KeySegment {
    Value {
        column: usize,
        codec: ColumnCodec,
    },
    /// A collation key: it orders the rows, but the value cannot be decoded from it.
    Collated {
        column: usize,
        codec: ColumnCodec,
        collation: Collation,
    },
    Tag(usize),
    Position(Ties),
}

impl KeySegment {
    /// The codecs of the values that make up this segment.
    fn codecs(&self) -> Vec<ColumnCodec> {
        match self {
            Self::Value { codec, .. } | Self::Collated { codec, .. } => vec![*codec],
            Self::Tag(_) => vec![ColumnCodec::plain(&Type::Int)],
            Self::Position(_) => vec![ColumnCodec::plain(&Type::Int); 3],
        }
    }
}

/// A key, built up from left to right, and a payload.
#[derive(Debug, Clone, Default)]
pub(crate) struct RowLayout {
    key: Vec<KeySegment>,
    payload: Vec<KeySegment>,
}

impl RowLayout {
    pub fn keyed_by<'k>(parts: impl IntoIterator<Item = &'k KeyPart>) -> Self {
        Self::default().then_by(parts)
    }

    pub fn then_by<'k>(mut self, parts: impl IntoIterator<Item = &'k KeyPart>) -> Self {
        for part in parts {
            let column = part.column;
            let codec = ColumnCodec::new(&part.field.ty, part.descending, part.nulls_first);
            let collated = |collation| KeySegment::Collated { column, codec, collation };
            let value = KeySegment::Value { column, codec };
            match part.compare {
                Compare::Bytes => self.key.push(value),
                Compare::IgnoreCase => self.key.push(collated(Collation::LowerCase)),
                Compare::Natural => self.key.extend([collated(Collation::DigitRuns), value]),
            }
        }
        self
    }

    /// Adds a number that is the same in every row.
    pub fn then_tag(mut self, tag: usize) -> Self {
        self.key.push(KeySegment::Tag(tag));
        self
    }

    pub fn then_position(mut self, ties: Ties) -> Self {
        self.key.push(KeySegment::Position(ties));
        self
    }

    /// Adds a column to the payload.
    pub fn carrying(mut self, column: usize, ty: &Type) -> Self {
        self.payload.push(KeySegment::Value { column, codec: ColumnCodec::plain(ty) });
        self
    }

    /// Ensures that [`decode`](Self::decode) returns these columns, with rows ordered by key and then
    /// by `ties`. Rows with no payload are interchangeable, so they need no position.
    pub fn recording<'t>(
        mut self,
        columns: impl IntoIterator<Item = (usize, &'t Type)>,
        ties: Ties,
    ) -> Self {
        for (wanted, ty) in columns {
            let gives_it = |piece: &KeySegment| matches!(piece, KeySegment::Value { column, .. } if *column == wanted);
            if !self.key.iter().any(gives_it) {
                self = self.carrying(wanted, ty);
            }
        }
        if self.payload.is_empty() { self } else { self.then_position(ties) }
    }

    /// The key so far, as a prefix of longer ones.
    pub fn as_prefix(&self) -> KeyPrefix {
        KeyPrefix::Values(self.key.iter().flat_map(KeySegment::codecs).collect())
    }

    /// The key's column, if the key is exactly one text.
    pub fn lone_text_column(&self) -> Option<usize> {
        match self.key[..] {
            [KeySegment::Value { column, codec }] if codec.is_text() => Some(column),
            _ => None,
        }
    }

    /// The columns that the key is made from, each once.
    pub fn key_columns(&self) -> Vec<usize> {
        let columns = self.key.iter().filter_map(|segment| match segment {
            KeySegment::Value { column, .. } | KeySegment::Collated { column, .. } => Some(*column),
            KeySegment::Tag(_) | KeySegment::Position(_) => None,
        });
        Vec::from_iter(columns.collect::<BTreeSet<_>>())
    }

    /// Decodes rows into `width` columns. Columns that the rows do not hold are marked unused. Text is
    /// stored in `texts`.
    pub fn decode<'t>(
        &self,
        rows: RowSlice<'_>,
        width: usize,
        texts: &'t mut Vec<Vec<u8>>,
    ) -> Vec<Column<'t>> {
        texts.resize_with(self.key.len() + self.payload.len(), Vec::new);
        let (key_texts, payload_texts) = texts.split_at_mut(self.key.len());
        let mut columns = vec![Column::default(); width];
        let mut read = |pieces: &[KeySegment], texts: &'t mut [Vec<u8>], in_payload: bool| {
            let Some(last) =
                pieces.iter().rposition(|piece| matches!(piece, KeySegment::Value { .. }))
            else {
                return;
            };
            let spans = rows.spans.iter();
            let starts =
                spans.map(|span| if in_payload { span.payload_start() } else { span.start });
            let mut cursors = Cursors::new(rows.bytes, starts.collect());
            for (piece, text) in pieces[..=last].iter().zip(texts) {
                match piece {
                    KeySegment::Value { column, codec } => {
                        columns[*column] = codec.read(&mut cursors, text)
                    }
                    other => other.codecs().iter().for_each(|codec| codec.skip(&mut cursors)),
                }
            }
        };
        read(&self.key, key_texts, false);
        read(&self.payload, payload_texts, true);
        columns
    }
}

/// One worker's state for encoding columns as rows.
#[derive(Debug)]
pub(crate) struct RowEncoder<'p> {
    layout: &'p RowLayout,
    arena: Bump,
}

impl<'p> RowEncoder<'p> {
    pub fn new(layout: &'p RowLayout) -> Self {
        Self { layout, arena: Bump::new() }
    }

    /// Appends a row for each of `count` records, the first of which is at `position`.
    pub fn encode(
        &mut self,
        columns: &[Column<'_>],
        count: usize,
        position: Position,
        out: &mut Rows,
    ) {
        self.encode_with(columns, vec![0; count], position, out, |_| {});
    }

    /// Like [`encode`](Self::encode), but appends extra payload after the layout's, of at most `sizes`
    /// bytes per row.
    pub fn encode_with(
        &mut self,
        columns: &[Column<'_>],
        mut sizes: Vec<usize>,
        position: Position,
        out: &mut Rows,
        more_payload: impl FnOnce(&mut Slots<'_>),
    ) {
        self.arena.reset();
        let RowLayout { key, payload } = self.layout;
        let source = |piece: &KeySegment| match piece {
            KeySegment::Value { column, .. } => Cow::Borrowed(&columns[*column]),
            KeySegment::Collated { column, collation, .. } => {
                Cow::Owned(collation.apply(&columns[*column], &self.arena))
            }
            KeySegment::Tag(_) | KeySegment::Position(_) => Cow::Owned(Column::default()),
        };
        let sources: Vec<_> = key.iter().chain(payload).map(source).collect();
        for (piece, source) in key.iter().chain(payload).zip(&sources) {
            match piece {
                KeySegment::Position(_) => {
                    sizes.iter_mut().for_each(|size| *size += Position::MAX_BYTES)
                }
                _ => ColumnCodec::add_sizes(source, &mut sizes),
            }
        }
        let (key_sources, payload_sources) = sources.split_at(key.len());
        out.append(
            &sizes,
            |slots| write_pieces(key, key_sources, position, slots),
            |slots| {
                write_pieces(payload, payload_sources, position, slots);
                more_payload(slots);
            },
        );
    }
}

fn write_pieces(
    pieces: &[KeySegment],
    sources: &[Cow<'_, Column<'_>>],
    first: Position,
    slots: &mut Slots<'_>,
) {
    for (piece, source) in pieces.iter().zip(sources) {
        match piece {
            KeySegment::Value { codec, .. } | KeySegment::Collated { codec, .. } => {
                codec.write(source, slots)
            }
            KeySegment::Tag(tag) => slots.fill(0.., |out, _| out.int(*tag as i64)),
            KeySegment::Position(ties) => first.write(*ties, slots),
        }
    }
}

/// Each value as bytes that compare in the order of `part`.
pub(crate) fn encode_column(part: &KeyPart, column: &Column<'_>) -> Vec<Vec<u8>> {
    let layout = RowLayout::keyed_by([&KeyPart { column: 0, ..part.clone() }]);
    let mut rows = Rows::default();
    let columns = std::slice::from_ref(column);
    RowEncoder::new(&layout).encode(columns, column.len(), Position::default(), &mut rows);
    rows.all().keys().map(<[u8]>::to_vec).collect()
}

/// One value as bytes that compare in the order of `part`.
pub(crate) fn value_key(part: &KeyPart, value: Value<'_>) -> Vec<u8> {
    encode_column(part, &Column::repeat(&part.field.ty, value, 1)).swap_remove(0)
}

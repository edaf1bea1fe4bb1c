//! Reads the declared fields from a Parquet file. Each row group is a chunk, or several if large.

use std::ops::Range;
use std::sync::Arc;

use super::file::ParquetFile;
use super::kept::KeptColumns;
use super::logical::LogicalKind;
use super::members::LeafFields;
use super::selection::{RowRange, Selected};
use super::statistics;
use crate::bind::{Binder, Bound, Declared, Locator};
use crate::data::json::{JsonPath, Segment};
use crate::data::{excerpt, nearest};
use crate::error::{Error, Result};
use crate::expr::{Expr, ValueRange};
use crate::formats::definition::ReadRequest;
use crate::formats::file_columns::FileColumn;
use crate::formats::file_range::{Bookmark, FileRange};
use crate::formats::reader::{Chunk, InputFormat, ReadLimits, RecordSink, Splitter};
use crate::formats::stored::{MemberPath, StoredFields, StoredMember};
use crate::shuffle::MemoryGate;
use crate::storage::InputFile;

/// Limits the chunks per row group, since each one rereads the dictionaries and skips the earlier pages.
const MAX_CHUNKS: usize = 64;
/// A row group with a larger page or dictionary is not split, because each chunk would decompress a lot
/// of data that belongs to other chunks.
const LARGE_PAGE_BYTES: u64 = 4 << 20;

#[derive(Debug)]
pub(crate) struct ParquetReader {
    fields: StoredFields,
    kept: Option<KeptColumns>,
    nulls: Vec<String>,
    limits: ReadLimits,
    uses_statistics: bool,
    is_plain: bool,
}

impl ParquetReader {
    pub fn bind(nulls: Vec<String>, request: &mut ReadRequest, binder: &mut Binder) -> Bound<Self> {
        let declared = request.declare(Locator::ColumnOrPath, binder);
        let locate =
            |declared| MemberPath::parse(&declared, binder).map(|address| (declared, address));
        let fields: Vec<_> = declared.into_iter().map(locate).collect();
        let kept =
            request.keeps_others.then(|| KeptColumns::new(request.columns.clone(), &binder.zone));
        if request.keeps_others {
            KeptColumns::refine_types(&mut request.columns);
            let place = |field: &Bound<(_, MemberPath)>| {
                let MemberPath { member, segments } = &field.as_ref().ok()?.1;
                Some((
                    FileColumn::find(&request.columns, member.as_ref()?)?,
                    JsonPath(segments.clone()),
                ))
            };
            let places: Vec<_> = fields.iter().map(place).collect();
            request.keep_columns(places.into_iter());
        }
        let fields = StoredFields::new(fields.into_iter().collect::<Bound<_>>()?, &binder.zone);
        let uses_statistics = !binder.tuning.ignores_statistics;
        Ok(Self {
            fields,
            kept,
            nulls,
            limits: request.limits,
            uses_statistics,
            is_plain: binder.tuning.plain,
        })
    }
}

impl InputFormat for ParquetReader {
    /// Any column may hold a bad value, so every declared field is read.
    fn prune_columns(&mut self, live: &[bool]) {
        self.kept.iter_mut().for_each(|kept| kept.prune_columns(live));
    }

    fn columns(&self, input: &InputFile, _: usize) -> Result<Vec<FileColumn>> {
        KeptColumns::describe(&ParquetFile::open(input)?)
    }

    fn has_columns_at_end(&self) -> bool {
        true
    }

    fn has_statistics(&self) -> bool {
        true
    }

    fn open<'p>(&'p self, input: &'p InputFile, room: usize) -> Result<Box<dyn Splitter<'p> + 'p>> {
        let file = ParquetFile::open(input)?;
        let selected = self.fields.members.iter().map(|member| select(&file, member));
        let mut selected: Vec<_> = selected.collect::<Result<_>>()?;
        let limits = self.limits.within(room);
        selected.iter_mut().for_each(|it| it.keeps_codes = !self.is_plain);
        if !self.is_plain && limits.record_bytes >= LeafFields::MIN_RECORD_BYTES {
            selected
                .iter_mut()
                .zip(&self.fields.members)
                .for_each(|(it, member)| it.split_for(member));
        }
        let kept =
            self.kept.as_ref().map(|kept| kept.select(&file, &mut selected).map(|it| (kept, it)));
        selected.iter_mut().for_each(|it| it.set_nulls(&self.nulls, &self.fields.zone));
        let shared = Arc::new(OpenParquet {
            fields: &self.fields,
            kept: kept.transpose()?,
            limits,
            file,
            selected,
        });
        Ok(Box::new(RowGroups {
            shared,
            uses_statistics: self.uses_statistics,
            ruled_out: Vec::new(),
            group: 0,
            row: 0,
            rows_given: 0,
            is_done: false,
            bytes_before: 0,
            until: None,
        }))
    }
}

fn select(file: &ParquetFile<'_>, member: &StoredMember) -> Result<Selected> {
    let leading_keys = |(.., segments): &(_, _, Vec<Segment>)| {
        let keys = segments.iter().map_while(|segment| match segment {
            Segment::Key(key) => Some(key.to_string()),
            Segment::Index(_) => None,
        });
        keys.collect::<Vec<_>>()
    };
    let mut wanted: Vec<_> = member.paths.iter().map(leading_keys).collect();
    wanted.extend(member.whole.first().map(|_| Vec::new()));
    let column = match &member.name {
        Some(name) => match find_column(file, name, member)? {
            None => return Ok(Selected::default()),
            found => found,
        },
        None => None,
    };
    let mut selected = Selected::new(file, column, &wanted)?;

    // In UTC, a wall-clock time equals its instant, so it need not be converted through text.
    let is_in_utc = |(_, declared): &(usize, Declared)| {
        declared.field.ty.is_timestamp() && declared.parser.text_zone().name() == "UTC"
    };
    if member.paths.is_empty()
        && member.whole.iter().all(is_in_utc)
        && let Some(logical) = selected.flat_logical()
        && let LogicalKind::WallClock(ticks) = *logical
    {
        *logical = LogicalKind::Instant(ticks);
    }
    Ok(selected)
}

/// Finds the top-level column with this name: an exact match, or else one that ignores case. `None`
/// if the file lacks it, and all its fields are `optional`.
fn find_column(file: &ParquetFile<'_>, name: &str, member: &StoredMember) -> Result<Option<usize>> {
    let columns = file.schema().root_schema().get_fields();
    let names: Vec<_> = columns.iter().map(|column| column.name()).collect();
    let matching = |is_match: &dyn Fn(&str) -> bool| -> Vec<usize> {
        (0..names.len()).filter(|&at| is_match(names[at])).collect()
    };
    let mut found = matching(&|other| other == name);
    if found.is_empty() {
        found = matching(&|other| other.to_lowercase() == name.to_lowercase());
    }
    match (&found[..], &member.needed_by) {
        (&[column], _) => Ok(Some(column)),
        ([], None) => Ok(None),
        ([], Some(field)) => Err(missing_column(file.input, name, field, &names)),
        _ => Err(file.input.unreadable(format_args!(
            "more than one column is called `{name}`; if they differ in case, give the field `{}` \
             the exact name as its `column`",
            member.field_names[0]
        ))),
    }
}

fn missing_column(input: &InputFile, name: &str, field: &str, names: &[&str]) -> Error {
    const MAX_LISTED: usize = 30;
    let mut listed: Vec<_> = names.iter().take(MAX_LISTED).map(|name| excerpt(name)).collect();
    listed.extend((names.len() > MAX_LISTED).then(|| "…".to_owned()));
    let advice = match nearest(name, names.iter().copied()) {
        Some(near) => format!("did you mean `column: {near}`?"),
        None => "name one with `column`, or a value inside one with `path`".to_owned(),
    };
    input.unreadable(format_args!(
        "there is no column `{name}` for the field `{field}`; the columns are {}; if only some \
         files have it, give the field `optional: true`; {advice}",
        listed.join(", ")
    ))
}

struct OpenParquet<'p> {
    fields: &'p StoredFields,
    /// With the flags that say which of them this file has.
    kept: Option<(&'p KeptColumns, Vec<bool>)>,
    limits: ReadLimits,
    file: ParquetFile<'p>,
    /// One for each of the reader's members, then those of `kept`.
    selected: Vec<Selected>,
}

struct RowGroups<'p> {
    shared: Arc<OpenParquet<'p>>,
    uses_statistics: bool,
    /// For each row group, whether it is skipped. Empty if none is.
    ruled_out: Vec<bool>,
    /// Where the next chunk starts.
    group: usize,
    row: usize,
    rows_given: u64,
    is_done: bool,
    /// When only a file range is read: the bytes before it, which other tasks count, and its end row.
    bytes_before: u64,
    until: Option<u64>,
}

impl<'p> Splitter<'p> for RowGroups<'p> {
    fn next(
        &mut self,
        _buffer: &mut Vec<u8>,
        gate: &MemoryGate<'_>,
    ) -> Result<Option<Box<dyn Chunk + 'p>>> {
        let OpenParquet { limits, file, selected, .. } = &*self.shared;
        if self.until.is_some_and(|until| self.rows_given >= until) {
            return Ok(None);
        }
        while let Some(group) = file.metadata.row_groups().get(self.group) {
            let rows = group.num_rows() as usize;
            if self.row == rows || self.ruled_out.get(self.group) == Some(&true) {
                self.rows_given += (rows - self.row) as u64;
                (self.group, self.row) = (self.group + 1, 0);
                continue;
            }
            // Rows with lists can only be skipped by decoding them, and rows of a remote object by
            // fetching them. Otherwise a chunk has about as many rows as a chunk of text has bytes.
            let has_lists = selected.iter().any(|selected| selected.has_lists(file));
            let leaves = selected.iter().flat_map(Selected::leaves);
            let chunks = leaves.filter_map(|leaf| group.columns().get(leaf));
            let held: Vec<_> = chunks.map(|chunk| file.source.held_bytes(chunk)).collect();
            gate.admit(held.iter().fold(0, |all: usize, &one| all.saturating_add(one as usize)))?;
            let has_large_pages = held.iter().any(|&bytes| bytes > LARGE_PAGE_BYTES);
            let chunk_count = match has_lists || has_large_pages || file.source.is_remote() {
                true => 1,
                false => rows.div_ceil(limits.chunk_bytes).min(MAX_CHUNKS),
            };
            let chunk_rows = self.row..rows.min(self.row + rows.div_ceil(chunk_count));
            let first = self.rows_given + 1;
            self.row = chunk_rows.end;
            self.rows_given += chunk_rows.len() as u64;
            let shared = Arc::clone(&self.shared);
            return Ok(Some(Box::new(RowGroupChunk {
                shared,
                group: self.group,
                rows: chunk_rows,
                first,
            })));
        }
        self.is_done = true;
        Ok(None)
    }

    /// The part of the file's size that corresponds to the rows returned so far, whichever columns are read.
    fn bytes_read(&self) -> u64 {
        let ParquetFile { size, metadata, .. } = &self.shared.file;
        let all_rows = metadata.file_metadata().num_rows().max(1) as f64;
        let share = (self.rows_given as f64 / all_rows).min(1.0);
        (if self.is_done { *size } else { (*size as f64 * share) as u64 }) - self.bytes_before
    }

    fn skipped_lines(&self) -> u64 {
        0
    }

    fn bookmark(&self) -> Option<Bookmark> {
        Some(Bookmark { offset: self.rows_given, ..Bookmark::default() })
    }

    /// Skips the chunks before `range`, which is cheap: a chunk costs nothing until it is decoded.
    fn narrow(&mut self, range: &FileRange) -> Result<()> {
        while self.rows_given < range.from.offset
            && self.next(&mut Vec::new(), &MemoryGate::open())?.is_some()
        {}
        (self.bytes_before, self.until) = (self.bytes_read(), range.until);
        Ok(())
    }

    fn skip_ruled_out(&mut self, condition: &Expr, known: Vec<ValueRange>) {
        let OpenParquet { fields, file, selected, .. } = &*self.shared;
        if self.uses_statistics {
            self.ruled_out =
                statistics::ruled_out(file, (&fields.members, selected), condition, known);
        }
    }
}

struct RowGroupChunk<'p> {
    shared: Arc<OpenParquet<'p>>,
    group: usize,
    rows: Range<usize>,
    /// The number of its first record in the file.
    first: u64,
}

impl Chunk for RowGroupChunk<'_> {
    fn decode(&self, _buffer: &[u8], sink: &mut dyn RecordSink) -> Result<u64> {
        let OpenParquet { fields, kept, limits, file, selected } = &*self.shared;
        let (group, range, first) = (self.group, self.rows.clone(), self.first);
        let rows = RowRange { file, group, range, first, limits: *limits, zone: &fields.zone };
        rows.for_each_batch(selected, &mut |stored, first, count, arena| {
            let ((declared, others), mut failures) =
                (stored.split_at(fields.members.len()), Vec::new());
            let columns = kept.as_ref().map_or(Vec::new(), |(kept, is_read)| {
                kept.columns((is_read, others), count, &fields.zone, arena, &mut failures)
            });
            fields.push(declared, (columns, failures), first, count, arena, sink)
        })?;
        Ok(0)
    }
}

//! The columns selected from a file, and their rows in batches. Only one page per column is held in memory.

use std::ops::Range;

use bumpalo::Bump;
use parquet::errors::Result as ParquetResult;

use super::calendar::Rebase;
use super::file::ParquetFile;
use super::guard::{corrupt, guarded};
use super::leaf::LeafReader;
use super::logical::LogicalKind;
use super::members::LeafFields;
use super::nested::{Assembly, ColumnNode, TreeBuilder, count_leaves};
use super::verbatim::{self, RawLeaf};
use crate::data::{Column, Failure, Type, Value, Zone};
use crate::error::Result;
use crate::formats::reader::ReadLimits;
use crate::formats::stored::{NullValues, Stored, StoredMember, TextArena};

/// The target size of a batch. A batch of large rows has fewer rows.
const BATCH_BYTES: u64 = 1 << 20;

/// A top-level column, or the whole row.
#[derive(Default)]
pub(super) struct Selected {
    /// `None`, the default, for a column that the file lacks.
    tree: Option<ColumnNode>,
    /// The tree's primitive columns, each with its number in the file.
    leaves: Vec<(usize, LogicalKind)>,
    /// Set if it is read in its `verbatim` form; the value is whether it is a required column.
    verbatim: Option<bool>,
    /// One for each of `leaves`, or none at all.
    nulls: Vec<NullValues>,
    leaf_fields: Option<LeafFields>,
    /// Whether the values of a small dictionary are passed on as its codes.
    pub keeps_codes: bool,
}

impl Selected {
    /// For a struct, only the members along the key paths in `wanted` are read.
    pub fn new(
        file: &ParquetFile<'_>,
        column: Option<usize>,
        wanted: &[Vec<String>],
    ) -> Result<Self> {
        let root = file.schema().root_schema();
        let field = column.map_or(root, |column| &root.get_fields()[column]);
        let earlier = &root.get_fields()[..column.unwrap_or(0)];
        let mut builder = TreeBuilder::new(earlier.iter().map(|field| count_leaves(field)).sum());
        let wanted: Vec<_> = wanted.iter().map(Vec::as_slice).collect();
        let tree = builder.tree(field, column.is_none(), &wanted).ok_or_else(|| {
            let name = field.name();
            file.input.unreadable(format_args!("`{name}` is nested too deeply, or has no columns"))
        })?;
        let with_logical = |leaf: usize| (leaf, LogicalKind::of(&file.schema().column(leaf)));
        let leaves = builder.leaves.into_iter().map(with_logical).collect();
        Ok(Self { tree: Some(tree), leaves, ..Self::default() })
    }

    pub fn verbatim(file: &ParquetFile<'_>, column: usize) -> Result<Self> {
        let mut selected = Self::new(file, Some(column), &[Vec::new()])?;
        for (_, logical) in selected.leaves.iter_mut().filter(|(_, it)| *it != LogicalKind::Text) {
            *logical = LogicalKind::Opaque;
        }
        let is_required = !file.schema().root_schema().get_fields()[column].is_optional();
        Ok(Self { verbatim: Some(is_required), ..selected })
    }

    /// `None` for a nested column, which reads as JSON.
    pub fn flat_logical(&mut self) -> Option<&mut LogicalKind> {
        self.flat_leaf().map(|_| &mut self.leaves[0].1)
    }

    /// The number in the file and the type of a column that is not nested.
    pub fn flat_leaf(&self) -> Option<(usize, LogicalKind)> {
        self.tree.as_ref()?.is_leaf().then(|| self.leaves[0])
    }

    /// Lets the fields of `member` be read without its JSON, if they can be.
    pub fn split_for(&mut self, member: &StoredMember) {
        self.leaf_fields = self.tree.as_ref().and_then(|tree| LeafFields::of(member, tree));
    }

    pub fn is_absent(&self) -> bool {
        self.tree.is_none()
    }

    /// Makes the values with these spellings null, but for the keys of maps.
    pub fn set_nulls(&mut self, spellings: &[String], zone: &Zone) {
        let Some(tree) = self.tree.as_ref().filter(|_| !spellings.is_empty()) else { return };
        let of_leaf = |(index, (_, logical)): (usize, &(_, LogicalKind))| match tree.is_key(index) {
            true => NullValues::default(),
            false => NullValues::new(spellings, &logical.ty(), zone),
        };
        self.nulls = self.leaves.iter().enumerate().map(of_leaf).collect();
    }

    /// The values that mean null in a column that is not nested, if there are any.
    pub fn flat_nulls(&self) -> Option<&NullValues> {
        self.nulls.first().filter(|nulls| !nulls.is_empty())
    }

    /// The numbers of its primitive columns in the file.
    pub fn leaves(&self) -> impl Iterator<Item = usize> {
        self.leaves.iter().map(|(leaf, _)| *leaf)
    }

    pub fn has_lists(&self, file: &ParquetFile<'_>) -> bool {
        self.leaves.iter().any(|(leaf, _)| file.schema().column(*leaf).max_rep_level() > 0)
    }

    fn read<'a>(
        &'a self,
        readers: &'a mut [LeafReader<'_>],
        rows: usize,
        zone: &'a Zone,
        arena: &'a Bump,
    ) -> ParquetResult<Stored<'a>> {
        let mut failures = Vec::new();
        let Some(tree) = &self.tree else {
            let column = Column::repeat(&Type::String, Value::Null, rows);
            return Ok(Stored::new(Type::String, column, failures));
        };
        if let Some(is_required) = self.verbatim {
            let leaves = readers.iter_mut().map(|reader| {
                let column = reader.column();
                reader.read_raw(rows, arena).map(|(levels, values, failures)| RawLeaf {
                    column,
                    levels,
                    values,
                    failures,
                })
            });
            let leaves = leaves.collect::<ParquetResult<Vec<_>>>()?;
            let column = verbatim::pack(&leaves, is_required, rows, arena, &mut failures)?;
            return Ok(Stored::new(Type::String, column, failures));
        }
        if tree.is_leaf() {
            let mut column = readers[0].read(rows, arena)?.into_flat(rows, 1, &mut failures);
            self.nulls.iter().for_each(|nulls| nulls.apply(&mut column));
            return Ok(Stored::new(self.leaves[0].1.ty(), column, failures));
        }
        let batches = readers.iter_mut().zip(&self.leaves);
        let batches =
            batches.map(|(reader, (_, logical))| Ok((reader.read(rows, arena)?, logical.ty())));
        let mut batches: Vec<_> = batches.collect::<ParquetResult<_>>()?;
        for ((batch, _), nulls) in batches.iter_mut().zip(&self.nulls) {
            nulls.apply(&mut batch.values);
        }
        if let Some(fields) = &self.leaf_fields {
            match fields.split(tree, batches, rows, zone) {
                Ok(split) => {
                    return Ok(Stored {
                        split: Some(split),
                        ..Stored::new(Type::Json, Column::default(), failures)
                    });
                }
                Err(unusual) => batches = unusual,
            }
        }
        let mut assembly = Assembly::new(batches, zone);
        let mut column = Column::with_capacity(&Type::Json, rows);
        let mut scratch = TextArena::new(arena);
        let mut is_valid = true;
        for row in 0..rows {
            let json = scratch.text(|out| is_valid &= assembly.write(tree, out).is_some());
            column.push(if json == "null" { Value::Null } else { Value::Text(json) });
            failures.extend(assembly.failure.take().map(|message| Failure::new(row, message)));
        }
        if !is_valid || !assembly.is_finished() {
            return Err(corrupt("the parts of a nested column do not agree"));
        }
        Ok(Stored::new(Type::Json, column, failures))
    }
}

/// Some rows of one row group.
pub(super) struct RowRange<'r> {
    pub file: &'r ParquetFile<'r>,
    pub group: usize,
    pub range: Range<usize>,
    /// The number of the first row in the file, counting from 1.
    pub first: u64,
    pub limits: ReadLimits,
    /// For timestamps inside nested values.
    pub zone: &'r Zone,
}

/// Receives the selected columns, the number of the first record, the record count, and their arena.
type BatchVisitor<'v> = dyn FnMut(&[Stored<'_>], u64, usize, &Bump) -> Result<()> + 'v;

impl RowRange<'_> {
    pub fn for_each_batch(
        &self,
        selected: &[Selected],
        visit: &mut BatchVisitor<'_>,
    ) -> Result<()> {
        let dictionaries = Bump::new();
        let mut readers = guarded(self.file.input, || self.open(selected, &dictionaries))?;
        let (max_rows, mut arena) = (self.batch_rows(selected), Bump::new());
        // The footer gives encoded sizes, in which a repeated value is counted only once. So batches
        // start small, and each is sized from the previous one.
        let (mut done, mut batch_rows) = (0, 1);
        while done < self.range.len() {
            arena.reset();
            let (first, rows) = (self.first + done as u64, batch_rows.min(self.range.len() - done));
            let columns = selected.iter().zip(&mut readers);
            let stored = columns.map(|(one, readers)| one.read(readers, rows, self.zone, &arena));
            let stored: Vec<_> = guarded(self.file.input, || stored.collect())?;
            let (bytes, max_bytes) = (
                text_columns(&stored).map(Column::max_text_bytes).sum::<usize>(),
                self.limits.record_bytes,
            );
            let is_too_large = |&row: &usize| {
                text_columns(&stored).map(|it| it.text_bytes(row..row + 1)).sum::<usize>()
                    > max_bytes
            };
            if let Some(row) = (0..if bytes > max_bytes { rows } else { 0 }).find(is_too_large) {
                return Err(self.limits.too_large(self.file.input, first + row as u64));
            }
            visit(&stored, first, rows, &arena)?;
            done += rows;
            batch_rows =
                (rows * BATCH_BYTES as usize / bytes.max(1)).min(16 * rows).clamp(1, max_rows);
        }
        Ok(())
    }

    fn open<'c>(
        &'c self,
        selected: &[Selected],
        arena: &'c Bump,
    ) -> ParquetResult<Vec<Vec<LeafReader<'c>>>> {
        let group = self.file.metadata.row_group(self.group);
        // Create all the sources first, so that the columns of a remote object are fetched concurrently.
        let sources = |selected: &Selected| {
            let of_leaf = |&(leaf, _): &(usize, _)| self.file.source.of_column(group.column(leaf));
            selected.leaves.iter().map(of_leaf).collect()
        };
        let sources: Vec<Vec<_>> = selected.iter().map(sources).collect();
        let open = |one: &Selected, &(leaf, logical): &(usize, LogicalKind), source| {
            let chunk = group.column(leaf);
            let rebase = Rebase::of(self.file, chunk.column_descr());
            let reader =
                LeafReader::open(source, chunk, (logical, rebase), self.range.start, arena)?;
            Ok(if one.keeps_codes { reader.with_codes() } else { reader })
        };
        let open_all = |(one, sources): (&Selected, Vec<_>)| {
            one.leaves.iter().zip(sources).map(|(leaf, source)| open(one, leaf, source)).collect()
        };
        selected.iter().zip(sources).map(open_all).collect()
    }

    fn batch_rows(&self, selected: &[Selected]) -> usize {
        let group = self.file.metadata.row_group(self.group);
        let leaves = selected.iter().flat_map(|selected| &selected.leaves);
        let columns = leaves.filter_map(|(leaf, _)| group.columns().get(*leaf));
        // Values take at least a word each once they are decoded.
        let sizes = columns.map(|it| it.uncompressed_size().max(it.num_values().saturating_mul(8)));
        let row_bytes = sizes.fold(0, i64::saturating_add) / group.num_rows().max(1);
        ((BATCH_BYTES / row_bytes.max(1) as u64) as usize).clamp(1, self.limits.batch_rows)
    }
}

/// A record's size is measured as the size of its text values, which are in these columns.
fn text_columns<'s, 'a>(stored: &'s [Stored<'a>]) -> impl Iterator<Item = &'s Column<'a>> {
    let split = stored.iter().flat_map(|stored| &stored.split).flat_map(|split| &split.columns);
    stored.iter().map(|stored| &stored.column).chain(split)
}

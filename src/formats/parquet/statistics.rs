//! Rules out row groups by the statistics in the footer.
//!
//! A group is skipped only if reading it would give nothing: no record that meets the input's `where`,
//! and none that is bad because a field of `where` cannot be read. In doubt, the group is read.

use bumpalo::Bump;
use parquet::basic::{ColumnOrder, Type as Physical};
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::statistics::{Statistics, ValueStatistics};

use super::calendar::Rebase;
use super::file::ParquetFile;
use super::logical::{LogicalKind, Raw};
use super::selection::Selected;
use crate::bind::Declared;
use crate::data::{OwnedValue, Type};
use crate::expr::{Expr, ValueRange};
use crate::formats::stored::{NullValues, Stored, StoredMember};

/// For each row group, whether `condition` rules it out. `fields` has what is known of each field in
/// the whole file, and `selected` an entry for each of `members`.
pub(super) fn ruled_out(
    file: &ParquetFile<'_>,
    (members, selected): (&[StoredMember], &[Selected]),
    condition: &Expr,
    mut fields: Vec<ValueRange>,
) -> Vec<bool> {
    let reads = condition.reads();
    let mut ranges_in = |group: &RowGroupMetaData| {
        for (member, selected) in members.iter().zip(selected) {
            for (position, ..) in member.paths.iter().filter(|(at, ..)| reads.contains(at)) {
                fields[*position] = selected.is_absent().then_some(NULL)?;
            }
            for (position, declared) in member.whole.iter().filter(|(at, _)| reads.contains(at)) {
                fields[*position] = match selected.is_absent() {
                    true => NULL,
                    false => FieldChunk::of(file, group, selected, declared)?.range()?,
                };
            }
        }
        Some(condition.prospect(&fields))
    };
    let groups = file.metadata.row_groups().iter();
    groups.map(|group| ranges_in(group).is_some_and(|it| !it.may_hold && !it.may_fail)).collect()
}

const NULL: ValueRange = ValueRange::Only(OwnedValue::Null);

/// The values of one field in one row group.
struct FieldChunk<'f> {
    file: &'f ParquetFile<'f>,
    chunk: &'f ColumnChunkMetaData,
    order: ColumnOrder,
    logical: LogicalKind,
    selected: &'f Selected,
    declared: &'f Declared,
}

impl<'f> FieldChunk<'f> {
    /// `None` for a nested column.
    fn of(
        file: &'f ParquetFile<'f>,
        group: &'f RowGroupMetaData,
        selected: &'f Selected,
        declared: &'f Declared,
    ) -> Option<Self> {
        let (leaf, logical) = selected.flat_leaf()?;
        let orders = file.metadata.file_metadata().column_orders();
        let order = orders.and_then(|all| all.get(leaf).copied()).unwrap_or(ColumnOrder::UNDEFINED);
        Some(Self { file, chunk: group.columns().get(leaf)?, order, logical, selected, declared })
    }

    /// `None` if a value may be one that the field cannot hold.
    fn range(&self) -> Option<ValueRange> {
        let nulls = match self.chunk.column_descr().max_def_level() {
            0 => Some(0),
            _ => self.chunk.statistics().and_then(Statistics::null_count_opt),
        };
        let may_be_null = nulls != Some(0) || self.selected.flat_nulls().is_some();
        if may_be_null && self.declared.required {
            return None;
        }
        if nulls == Some(self.chunk.num_values() as u64) {
            return Some(NULL);
        }
        self.between(may_be_null).or_else(|| self.always_fits().then_some(ValueRange::Any))
    }

    fn always_fits(&self) -> bool {
        use LogicalKind::{Binary, Bool, Int, Opaque, Text, Unsigned32, Unsigned64, Uuid};
        matches!(self.logical, Bool | Int | Unsigned32 | Unsigned64 | Text | Binary | Uuid | Opaque)
            && self.logical.ty() == self.declared.field.ty
    }

    fn between(&self, may_be_null: bool) -> Option<ValueRange> {
        let statistics = self.chunk.statistics().filter(|it| self.can_trust(it))?;
        let ends = raw_ends(statistics)?;
        if Rebase::of(self.file, self.chunk.column_descr()).is_some_and(|it| it.affects(&ends)) {
            return None;
        }
        let (arena, mut failures) = (Bump::new(), Vec::new());
        let column = self.logical.decode(ends, &arena, &mut failures);
        let stored = Stored::new(self.logical.ty(), column, failures);
        let ends = stored.convert_ends(self.declared).filter(|_| stored.failures.is_empty())?;
        ValueRange::between([ends.get(0), ends.get(1)], may_be_null)
    }

    /// Whether every value that is not null lies between the ends, in the order of the field's values.
    /// The ends of strings may have been shortened, which leaves that true.
    fn can_trust(&self, statistics: &Statistics) -> bool {
        // Early writers compared all numbers, and even bytes, as signed.
        let has_own_order = matches!(self.order, ColumnOrder::TYPE_DEFINED_ORDER(_))
            && !statistics.is_min_max_deprecated();
        match (self.logical, self.chunk.column_type()) {
            _ if self.order == ColumnOrder::UNKNOWN => false,
            (LogicalKind::Bool | LogicalKind::Int | LogicalKind::Date, _) => true,
            (LogicalKind::Instant(_), _) => true,
            (LogicalKind::Decimal(_), Physical::INT32 | Physical::INT64) => true,
            // The ends say nothing of NaN, which makes a bad record unless it is null.
            (LogicalKind::Float, Physical::FLOAT | Physical::DOUBLE) => {
                statistics.nan_count_opt() == Some(0)
                    || self.selected.flat_nulls().is_some_and(NullValues::has_nan)
            }
            (LogicalKind::Unsigned32 | LogicalKind::Unsigned64, _) => has_own_order,
            (LogicalKind::Text, _) => has_own_order && self.declared.field.ty == Type::String,
            (LogicalKind::Decimal(_), Physical::FIXED_LEN_BYTE_ARRAY) => {
                has_own_order && self.has_sound_decimal_ends(statistics)
            }
            _ => false,
        }
    }

    /// A shortened decimal is another number. Arrow before 4.0, which signed its files as `parquet-cpp`,
    /// put decimals in a wrong order.
    fn has_sound_decimal_ends(&self, statistics: &Statistics) -> bool {
        let width = Some(self.chunk.column_descr().type_length() as usize);
        let writer = self.file.metadata.file_metadata().created_by().unwrap_or_default();
        let ends = [statistics.min_bytes_opt(), statistics.max_bytes_opt()];
        ends.iter().all(|end| end.map(<[u8]>::len) == width) && !writer.starts_with("parquet-cpp ")
    }
}

/// The least and the greatest value, as the column would hold them.
fn raw_ends(statistics: &Statistics) -> Option<Raw<'_>> {
    fn both<T: Copy + Into<U>, U>(statistics: &ValueStatistics<T>) -> Option<Vec<U>> {
        Some(vec![(*statistics.min_opt()?).into(), (*statistics.max_opt()?).into()])
    }
    match statistics {
        Statistics::Boolean(of) => both(of).map(|ints| Raw::Ints(ints.into())),
        Statistics::Int32(of) => both(of).map(|ints| Raw::Ints(ints.into())),
        Statistics::Int64(of) => both(of).map(|ints| Raw::Ints(ints.into())),
        Statistics::Float(of) => both(of).map(Raw::Floats),
        Statistics::Double(of) => both(of).map(Raw::Floats),
        Statistics::ByteArray(_) | Statistics::FixedLenByteArray(_) => {
            Some(Raw::Bytes(vec![statistics.min_bytes_opt()?, statistics.max_bytes_opt()?]))
        }
        Statistics::Int96(_) => None,
    }
}

//! Reads one primitive column of a row group, a batch of rows at a time.

use bumpalo::Bump;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::schema::types::ColumnDescPtr;

use super::calendar::Rebase;
use super::file::ByteSource;
use super::flat::{FlatKind, FlatReader};
use super::guard::corrupt;
use super::logical::{LogicalKind, Raw};
use super::pages::Pages;
use crate::data::{Column, Failure, Values, Vector, rows_where};

/// A batch of rows of a primitive column, in Parquet's representation.
#[derive(Clone)]
pub(super) struct LeafBatch<'a> {
    pub levels: Levels,
    /// Only the non-null values: the levels say where the nulls go.
    pub values: Column<'a>,
    /// The values that could not be read, by their index in `values`.
    pub failures: Vec<Failure>,
}

/// Definition and repetition levels. Each list is empty for a column in which that level is always zero.
#[derive(Clone, Default)]
pub(super) struct Levels {
    pub definitions: Vec<i16>,
    pub repetitions: Vec<i16>,
}

pub(super) struct LeafReader<'c> {
    source: ByteSource,
    chunk: &'c ColumnChunkMetaData,
    logical: LogicalKind,
    rebase: Option<Rebase<'c>>,
    /// The next row, from the start of the row group.
    row: usize,
    flat: Option<FlatReader<'c>>,
    /// Opened when it is first needed.
    general: Option<ColumnReader>,
    /// The buffers that the strings of the last batch point into.
    byte_arrays: Vec<ByteArray>,
}

impl<'c> LeafReader<'c> {
    /// The dictionary is stored in `arena`.
    pub fn open(
        source: ByteSource,
        chunk: &'c ColumnChunkMetaData,
        (logical, rebase): (LogicalKind, Option<Rebase<'c>>),
        row: usize,
        arena: &'c Bump,
    ) -> ParquetResult<Self> {
        let column = chunk.column_descr_ptr();
        let flat = match FlatKind::of(&column, logical) {
            Some(kind) => {
                FlatReader::open(Pages::open_fast(&source, chunk)?, column, kind, row, arena)
            }
            None => None,
        };
        Ok(Self {
            source,
            chunk,
            logical,
            rebase,
            row,
            flat,
            general: None,
            byte_arrays: Vec::new(),
        })
    }

    /// Makes it pass on codes where that pays.
    pub fn with_codes(mut self) -> Self {
        let is_kept = |ints: &[i64]| self.rebase.is_none() && self.logical.keeps(ints);
        let rows = self.chunk.num_values().max(0) as usize;
        self.flat = self.flat.map(|flat| flat.with_codes(rows, is_kept));
        self
    }

    pub fn read<'a>(&'a mut self, rows: usize, arena: &'a Bump) -> ParquetResult<LeafBatch<'a>> {
        let logical = self.logical;
        let (levels, raw, mut failures) = self.read_raw(rows, arena)?;
        let mut values = logical.decode(raw, arena, &mut failures);
        Failure::settle(&mut failures);
        failures.iter().for_each(|failure| values.set_null(failure.row as usize));
        Ok(LeafBatch { levels, values, failures })
    }

    pub fn column(&self) -> ColumnDescPtr {
        self.chunk.column_descr_ptr()
    }

    /// The values in their physical type and the Gregorian calendar, and those that failed to get there.
    pub fn read_raw<'a>(
        &'a mut self,
        rows: usize,
        arena: &'a Bump,
    ) -> ParquetResult<(Levels, Raw<'a>, Vec<Failure>)> {
        let rebase = self.rebase;
        let (levels, mut raw) = self.read_pages(rows, arena)?;
        let failures = rebase.map_or(Vec::new(), |rebase| rebase.apply(&mut raw));
        Ok((levels, raw, failures))
    }

    fn read_pages<'a>(
        &'a mut self,
        rows: usize,
        arena: &'a Bump,
    ) -> ParquetResult<(Levels, Raw<'a>)> {
        let first = self.row;
        self.row += rows;
        if let Some(flat) = &mut self.flat {
            let mut levels = Levels::default();
            if let Some(raw) = flat.read(rows, &mut levels.definitions, arena) {
                return Ok((levels, raw));
            }
            self.flat = None;
        }
        let mut request = LeafRequest { skip: 0, rows, levels: Levels::default() };
        let reader = match &mut self.general {
            Some(reader) => reader,
            unopened => {
                request.skip = first;
                let pages = Box::new(Pages::open(&self.source, self.chunk)?);
                unopened.insert(get_column_reader(self.chunk.column_descr_ptr(), pages))
            }
        };
        let raw = request.read_raw(reader, &mut self.byte_arrays)?;
        Ok((request.levels, raw))
    }
}

struct LeafRequest {
    skip: usize,
    rows: usize,
    levels: Levels,
}

impl LeafRequest {
    fn read_raw<'a>(
        &mut self,
        reader: &mut ColumnReader,
        byte_arrays: &'a mut Vec<ByteArray>,
    ) -> ParquetResult<Raw<'a>> {
        fn each_into<T: Into<U>, U, C: FromIterator<U>>(values: Vec<T>) -> C {
            values.into_iter().map(Into::into).collect()
        }
        use ColumnReader as Of;
        *byte_arrays = match reader {
            Of::BoolColumnReader(reader) => return self.read(reader).map(each_into).map(Raw::Ints),
            Of::Int32ColumnReader(reader) => {
                return self.read(reader).map(each_into).map(Raw::Ints);
            }
            Of::Int64ColumnReader(reader) => {
                return self.read(reader).map(Vector::from).map(Raw::Ints);
            }
            Of::Int96ColumnReader(reader) => return self.read(reader).map(Raw::Int96),
            Of::FloatColumnReader(reader) => {
                return self.read(reader).map(each_into).map(Raw::Floats);
            }
            Of::DoubleColumnReader(reader) => return self.read(reader).map(Raw::Floats),
            Of::ByteArrayColumnReader(reader) => self.read(reader)?,
            Of::FixedLenByteArrayColumnReader(reader) => each_into(self.read(reader)?),
        };
        Ok(Raw::Bytes(byte_arrays.iter().map(ByteArray::data).collect()))
    }

    fn read<T: DataType>(&mut self, reader: &mut ColumnReaderImpl<T>) -> ParquetResult<Vec<T::T>> {
        let Levels { definitions, repetitions } = &mut self.levels;
        let mut values = Vec::with_capacity(self.rows);
        let skipped = reader.skip_records(self.skip)?;
        let (rows, ..) =
            reader.read_records(self.rows, Some(definitions), Some(repetitions), &mut values)?;
        if (skipped, rows) != (self.skip, self.rows) {
            return Err(corrupt("a column has fewer rows than its row group"));
        }
        Ok(values)
    }
}

impl<'a> LeafBatch<'a> {
    /// Converts a column that is in no list to one of rows, with nulls inserted and failures indexed by row.
    /// `defined` is the definition level of a value.
    pub fn into_flat(self, rows: usize, defined: i16, failures: &mut Vec<Failure>) -> Column<'a> {
        if self.values.len() == rows {
            failures.extend(self.failures);
            return self.values;
        }
        let is_present = |row: usize| self.levels.definitions[row] >= defined;
        let present: Vec<u32> = rows_where((0..rows).map(is_present));
        let by_row = |failure: Failure| Failure { row: present[failure.row as usize], ..failure };
        failures.extend(self.failures.into_iter().map(by_row));

        let values = match self.values.values {
            Values::Unused => Values::Unused,
            Values::Int(values) => Values::Int(spread_vector(&values, &present, rows)),
            Values::Wide(values) => Values::Wide(spread(&values, 0, &present, rows)),
            Values::Float(values) => Values::Float(spread(&values, 0.0, &present, rows)),
            Values::Text(values) => Values::Text(spread_vector(&values, &present, rows)),
        };
        let mut column = Column::new(values, (0..rows).map(|row| !is_present(row)).collect());
        self.values.nulls.rows().for_each(|value| column.nulls.set(present[value] as usize));
        column
    }
}

/// Puts `values` in the rows that are `present`, and `blank` in the others.
fn spread<T: Copy>(values: &[T], blank: T, present: &[u32], rows: usize) -> Vec<T> {
    let mut spread = vec![blank; rows];
    present.iter().zip(values).for_each(|(&row, &value)| spread[row as usize] = value);
    spread
}

fn spread_vector<T: Copy + Default>(values: &Vector<T>, present: &[u32], rows: usize) -> Vector<T> {
    let Some(coded) = values.coded() else {
        return Vector::shared(spread(values, T::default(), present, rows));
    };
    let codes = spread(&coded.codes, coded.dictionary.null_code(), present, rows);
    Vector::of_codes(coded.dictionary.clone(), codes)
}

//! Writes Parquet. Workers lay out their records by column, and each file's assembler gathers
//! those into row groups, so that a row group's size does not depend on that of the blocks.

use std::sync::Arc;

use bytes::{Buf, Bytes};
use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::column::writer::{ColumnWriter, ColumnWriterImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesPtr};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{Type as SchemaType, TypePtr};

use crate::codec::Codec;
use crate::data::{Column, Field, Type, Value, json};
use crate::error::{Code, Error, Result};
use crate::formats::{Assembler, Block, BlockEncoder, OutputFormat};

/// A row group ends with the block that brings it to either of these.
const GROUP_ROWS: usize = 128 << 10;
const GROUP_BYTES: usize = 32 << 20;
/// How many values are handed to the crate at once.
const BATCH_ROWS: usize = 4096;
const DECIMAL_BYTES: usize = 16;
/// A page has less than 2 GiB, also if compression makes it grow.
const MOST_VALUE_BYTES: usize = 1 << 30;

#[derive(Debug)]
pub(crate) struct ParquetWriter {
    fields: Vec<Field>,
    properties: WriterPropertiesPtr,
}

impl ParquetWriter {
    /// The error is a codec that Parquet does not have.
    pub fn compression(codec: Option<Codec>) -> Result<Compression, Codec> {
        Ok(match codec {
            None => Compression::UNCOMPRESSED,
            Some(Codec::Snappy) => Compression::SNAPPY,
            Some(Codec::Gzip) => Compression::GZIP(Default::default()),
            Some(Codec::Zstd) => Compression::ZSTD(Default::default()),
            Some(Codec::Lz4) => Compression::LZ4_RAW,
            Some(codec @ (Codec::Bzip2 | Codec::Xz | Codec::Deflate)) => return Err(codec),
        })
    }

    pub fn new(fields: Vec<Field>, compression: Compression) -> Self {
        // An index of pages would be held in memory until the file ends.
        let properties = WriterProperties::builder()
            .set_compression(compression)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        Self { fields, properties: Arc::new(properties.build()) }
    }

    fn schema(&self) -> ParquetResult<TypePtr> {
        let columns = self.fields.iter().map(|field| column_type(field).map(Arc::new));
        let root = SchemaType::group_type_builder("record");
        root.with_fields(columns.collect::<Result<_, _>>()?).build().map(Arc::new)
    }

    fn no_rows(&self) -> Vec<ColumnBuffer> {
        self.fields.iter().map(|_| ColumnBuffer::default()).collect()
    }
}

fn column_type(field: &Field) -> ParquetResult<SchemaType> {
    let column = |physical, logical| {
        SchemaType::primitive_type_builder(&field.name, physical)
            .with_repetition(Repetition::OPTIONAL)
            .with_logical_type(logical)
    };
    let builder = match field.ty {
        Type::String => column(Physical::BYTE_ARRAY, Some(LogicalType::String)),
        Type::Int => column(Physical::INT64, None),
        Type::Float => column(Physical::DOUBLE, None),
        Type::Decimal(scale) => {
            column(Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::decimal(scale.into(), 38)))
                .with_length(DECIMAL_BYTES as i32)
                .with_precision(38)
                .with_scale(scale.into())
        }
        Type::Bool => column(Physical::BOOLEAN, None),
        Type::Date => column(Physical::INT32, Some(LogicalType::Date)),
        Type::Timestamp => {
            column(Physical::INT64, Some(LogicalType::timestamp(true, TimeUnit::MICROS)))
        }
        Type::Json | Type::List(_) | Type::Map(..) => {
            column(Physical::BYTE_ARRAY, Some(LogicalType::Json))
        }
    };
    builder.build()
}

impl OutputFormat for ParquetWriter {
    fn encoder(&self) -> Box<dyn BlockEncoder + '_> {
        Box::new(Encoder { fields: &self.fields, columns: self.no_rows(), rows: 0 })
    }

    fn assembler(&self) -> Box<dyn Assembler + '_> {
        Box::new(FileAssembler { format: self, file: None, columns: self.no_rows(), rows: 0 })
    }
}

#[derive(Default)]
struct ColumnBuffer {
    /// For each row, 1 if it has a value.
    present: Vec<u8>,
    /// Text after its length, a decimal as Parquet has it, and any other value in eight bytes.
    values: Vec<u8>,
}

fn buffered(columns: &[ColumnBuffer]) -> usize {
    columns.iter().map(|column| column.present.len() + column.values.len()).sum()
}

impl ColumnBuffer {
    fn push(&mut self, field: &Field, column: &Column<'_>, rows: usize) -> Result<()> {
        self.present.extend((0..rows).map(|row| u8::from(!column.nulls.get(row))));
        let is_decimal = matches!(field.ty, Type::Decimal(_));
        for row in 0..rows {
            match column.get(row) {
                Value::Null => {}
                Value::Int(units) if is_decimal => {
                    self.values.extend(i128::from(units).to_be_bytes())
                }
                Value::Wide(units) => self.values.extend(units.to_be_bytes()),
                Value::Int(value) => self.values.extend(value.to_le_bytes()),
                Value::Float(value) => self.values.extend(value.to_le_bytes()),
                Value::Text(text) if text.len() <= MOST_VALUE_BYTES => {
                    self.push_text(text, &field.ty)
                }
                Value::Text(_) => {
                    let name = &field.name;
                    let message = format!("field `{name}`: Parquet holds no value over 1 GiB");
                    return Err(Error::new(Code::BadValue, message));
                }
            }
        }
        Ok(())
    }

    fn push_text(&mut self, text: &str, ty: &Type) {
        let start = self.values.len() + 4;
        self.values.resize(start, 0);
        match ty {
            Type::Json => json::write_compact(&mut self.values, text),
            _ => self.values.extend_from_slice(text.as_bytes()),
        }
        let length = (self.values.len() - start) as u32;
        self.values[start - 4..start].copy_from_slice(&length.to_le_bytes());
    }

    fn write(self, writer: &mut ColumnWriter<'_>) -> ParquetResult<()> {
        use ColumnWriter as Of;
        let text = |values: &mut Bytes| {
            let length = values.get_u32_le();
            ByteArray::from(values.split_to(length as usize))
        };
        match writer {
            Of::BoolColumnWriter(writer) => {
                self.write_as(writer, |values| values.get_i64_le() != 0)
            }
            Of::Int32ColumnWriter(writer) => {
                self.write_as(writer, |values| values.get_i64_le() as i32)
            }
            Of::Int64ColumnWriter(writer) => self.write_as(writer, Bytes::get_i64_le),
            Of::DoubleColumnWriter(writer) => self.write_as(writer, Bytes::get_f64_le),
            Of::ByteArrayColumnWriter(writer) => self.write_as(writer, text),
            Of::FixedLenByteArrayColumnWriter(writer) => self
                .write_as(writer, |values| ByteArray::from(values.split_to(DECIMAL_BYTES)).into()),
            Of::Int96ColumnWriter(_) | Of::FloatColumnWriter(_) => {
                unreachable!("no type is written as these")
            }
        }
    }

    fn write_as<T: DataType>(
        self,
        writer: &mut ColumnWriterImpl<'_, T>,
        next_value: impl Fn(&mut Bytes) -> T::T,
    ) -> ParquetResult<()> {
        let mut rest = Bytes::from(self.values);
        for present in self.present.chunks(BATCH_ROWS) {
            let levels: Vec<i16> = present.iter().map(|&level| level.into()).collect();
            let count = levels.iter().sum();
            let values: Vec<_> = (0..count).map(|_: i16| next_value(&mut rest)).collect();
            writer.write_batch(&values, Some(&levels), None)?;
        }
        Ok(())
    }
}

struct Encoder<'p> {
    fields: &'p [Field],
    columns: Vec<ColumnBuffer>,
    rows: usize,
}

impl BlockEncoder for Encoder<'_> {
    fn push(&mut self, columns: &[&Column<'_>], rows: usize) -> Result<()> {
        self.rows += rows;
        let mut all = self.columns.iter_mut().zip(self.fields).zip(columns);
        all.try_for_each(|((buffer, field), column)| buffer.push(field, column, rows))
    }

    fn buffered(&self) -> usize {
        buffered(&self.columns)
    }

    /// Each column is its flags, the size of its values, and those.
    fn take(&mut self) -> Result<Block> {
        let mut bytes = Vec::with_capacity(self.buffered() + 8 * self.columns.len());
        for column in &mut self.columns {
            bytes.append(&mut column.present);
            bytes.extend((column.values.len() as u64).to_le_bytes());
            bytes.append(&mut column.values);
        }
        Ok(Block { bytes, records: std::mem::take(&mut self.rows) as u64 })
    }
}

struct FileAssembler<'p> {
    format: &'p ParquetWriter,
    /// Started by the first row group, as a job may have very many files.
    file: Option<Box<SerializedFileWriter<Vec<u8>>>>,
    columns: Vec<ColumnBuffer>,
    rows: usize,
}

impl FileAssembler<'_> {
    /// Writes the rows that are held as a row group, and gives the bytes that are new.
    fn write(&mut self, is_last: bool) -> ParquetResult<Vec<u8>> {
        let file = match &mut self.file {
            Some(file) => file,
            unstarted => {
                let (schema, properties) = (self.format.schema()?, self.format.properties.clone());
                unstarted.insert(SerializedFileWriter::new(Vec::new(), schema, properties)?.into())
            }
        };
        if std::mem::take(&mut self.rows) > 0 {
            let mut group = file.next_row_group()?;
            for column in &mut self.columns {
                if let Some(mut writer) = group.next_column()? {
                    std::mem::take(column).write(writer.untyped())?;
                    writer.close()?;
                }
            }
            group.close()?;
        }
        if is_last {
            file.finish()?;
        }
        file.flush()?;
        Ok(std::mem::take(file.inner_mut()))
    }
}

fn unwritable(cause: ParquetError) -> Error {
    Error::new(Code::BadValue, format!("cannot write Parquet: {cause}"))
}

impl Assembler for FileAssembler<'_> {
    fn append(&mut self, block: Block) -> Result<Vec<u8>> {
        let (mut rest, rows) = (&block.bytes[..], block.records as usize);
        for column in &mut self.columns {
            column.present.extend_from_slice(&rest[..rows]);
            rest.advance(rows);
            let size = rest.get_u64_le() as usize;
            column.values.extend_from_slice(&rest[..size]);
            rest.advance(size);
        }
        self.rows += rows;
        let is_full = self.rows >= GROUP_ROWS || buffered(&self.columns) >= GROUP_BYTES;
        if is_full { self.flush() } else { Ok(Vec::new()) }
    }

    fn buffered(&self) -> usize {
        self.columns.iter().map(|column| column.present.capacity() + column.values.capacity()).sum()
    }

    fn flush(&mut self) -> Result<Vec<u8>> {
        self.write(false).map_err(unwritable)
    }

    fn finish(&mut self) -> Result<Vec<u8>> {
        self.write(true).map_err(unwritable)
    }
}

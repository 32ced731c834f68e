//! Writes rows as Parquet, by way of Arrow's columns.

use std::io::{Error, Result, Write};
use std::sync::Arc;

use arrow_array::{RecordBatch, make_array};
use arrow_buffer::{BooleanBuffer, Buffer as ArrowBuffer, MutableBuffer};
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType, Field as ArrowField, Schema, SchemaRef, TimeUnit};
use mrhost_wire::batch::take_sized;
use mrhost_wire::{Buffer, Decoded, Decoder, ValueDecoder};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;

use super::Layout;
use crate::formats::Codec;
use crate::types::{Scalar, Type, write_cell};

/// Rows go to the library so many bytes at a time.
const BATCH: usize = 256 << 10;
/// A row group is held in memory until it is whole. This keeps that inside a thread's least share of the budget.
const ROW_GROUP: usize = 8 << 20;

pub struct Writer<W: Write + Send> {
    out: ArrowWriter<W>,
    schema: SchemaRef,
    columns: Vec<Column>,
    pending: usize,
}

fn io_error(error: ParquetError) -> Error {
    match error {
        ParquetError::External(cause) => cause.downcast::<Error>().map_or_else(Error::other, |cause| *cause),
        other => Error::other(other),
    }
}

impl<W: Write + Send> Writer<W> {
    pub fn new(out: W, layout: &Layout) -> Result<Self> {
        let columns: Vec<Column> =
            layout.columns.iter().map(|column| Column::new(&column.name, &column.of)).collect();
        let schema =
            Arc::new(Schema::new(columns.iter().map(|column| column.field.clone()).collect::<Vec<_>>()));
        let compression = match layout.codec {
            Some(Codec::Gzip) => Compression::GZIP(Default::default()),
            Some(Codec::Zstd) => Compression::ZSTD(Default::default()),
            Some(_) => Compression::UNCOMPRESSED,
            None => Compression::SNAPPY,
        };
        let properties = WriterProperties::builder()
            .set_compression(compression)
            .set_max_row_group_bytes(Some(ROW_GROUP))
            .build();
        Ok(Self {
            out: ArrowWriter::try_new(out, schema.clone(), Some(properties)).map_err(io_error)?,
            schema,
            columns,
            pending: 0,
        })
    }

    /// Appends rows, each after its length.
    pub fn write(&mut self, mut rows: &[u8]) -> Result<()> {
        while !rows.is_empty() {
            let mut row = ValueDecoder(take_sized(&mut rows).map_err(Error::other)?);
            self.pending += row.remaining() + 8 * self.columns.len();
            self.columns.iter_mut().try_for_each(|column| column.push(&mut row)).map_err(Error::other)?;
            if self.pending >= BATCH {
                self.flush()?;
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.pending = 0;
        let arrays = self
            .columns
            .iter_mut()
            .map(|column| column.take().map(make_array))
            .collect::<std::result::Result<_, _>>();
        let batch = arrays
            .and_then(|arrays| RecordBatch::try_new(self.schema.clone(), arrays))
            .map_err(Error::other)?;
        self.out.write(&batch).map_err(io_error)
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        self.out.close().map(drop).map_err(io_error)
    }
}

/// The values of one column, or of a part of one, in Arrow's layout.
struct Column {
    field: ArrowField,
    /// The type inside any options, and how many of those there are.
    of: Type,
    options: usize,
    valid: Vec<bool>,
    bytes: MutableBuffer,
    ends: Vec<i32>,
    parts: Vec<Column>,
}

impl Column {
    fn new(name: &str, mut of: &Type) -> Self {
        let mut options = 0;
        while let Type::Option(inside) = of {
            (of, options) = (inside, options + 1);
        }
        let parts: Vec<Self> = match of {
            Type::List(item) => vec![Self::new("element", item)],
            Type::Map(entry) => {
                let fields = ["key", "value"]
                    .into_iter()
                    .zip(entry.iter())
                    .map(|(name, of)| crate::types::Field::new(name, of.clone()));
                vec![Self::new("key_value", &Type::Struct { name: String::new(), fields: fields.collect() })]
            }
            row if row.is_row() => {
                row.columns("item").iter().map(|part| Self::new(&part.name, &part.of)).collect()
            }
            _ => Vec::new(),
        };
        let data_type = match of {
            Type::Bool => DataType::Boolean,
            Type::I8 => DataType::Int8,
            Type::I16 => DataType::Int16,
            Type::I32 => DataType::Int32,
            Type::I64 => DataType::Int64,
            Type::U8 => DataType::UInt8,
            Type::U16 => DataType::UInt16,
            Type::U32 => DataType::UInt32,
            Type::U64 => DataType::UInt64,
            Type::F32 => DataType::Float32,
            Type::F64 => DataType::Float64,
            Type::Decimal(scale) => DataType::Decimal128(38, *scale as i8),
            Type::Bytes => DataType::Binary,
            Type::Date => DataType::Date32,
            Type::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
            Type::List(_) => DataType::List(parts[0].field.clone().into()),
            Type::Map(_) => DataType::Map(parts[0].field.clone().into(), false),
            _ if !parts.is_empty() => DataType::Struct(parts.iter().map(|part| part.field.clone()).collect()),
            // Text, and what Parquet has no type for, as a cell of text output.
            _ => DataType::Utf8,
        };
        let field = ArrowField::new(name, data_type, options > 0);
        Self {
            field,
            of: of.clone(),
            options,
            valid: Vec::new(),
            bytes: MutableBuffer::new(0),
            ends: vec![0],
            parts,
        }
    }

    fn push(&mut self, row: &mut ValueDecoder) -> Decoded<()> {
        for _ in 0..self.options {
            if !row.flag()? {
                self.push_null();
                return Ok(());
            }
        }
        match Scalar::read(&self.of, row)? {
            Some(Scalar::Unit) => {}
            Some(Scalar::Bool(flag)) => self.bytes.push(u8::from(flag)),
            Some(Scalar::Signed(number, width)) => {
                self.bytes.extend_from_slice(&number.to_le_bytes()[..width])
            }
            Some(Scalar::Unsigned(number, width)) => {
                self.bytes.extend_from_slice(&number.to_le_bytes()[..width])
            }
            Some(Scalar::F32(number)) => self.bytes.push(number),
            Some(Scalar::F64(number)) => self.bytes.push(number),
            Some(Scalar::Decimal(units, _)) => self.bytes.push(units),
            Some(Scalar::Date(days)) => self.bytes.push(days),
            Some(Scalar::Timestamp(microseconds)) => self.bytes.push(microseconds),
            Some(Scalar::Text(text)) => self.bytes.extend_from_slice(text.as_bytes()),
            Some(Scalar::Bytes(bytes)) => self.bytes.extend_from_slice(bytes),
            None if self.is_list() => (0..row.list()?).try_for_each(|_| self.parts[0].push(row))?,
            None if self.parts.is_empty() => {
                let mut cell = Buffer::new();
                write_cell(&self.of, row, &mut cell)?;
                self.bytes.extend_from_slice(&cell);
            }
            None => self.parts.iter_mut().try_for_each(|part| part.push(row))?,
        }
        self.close_value(true);
        Ok(())
    }

    fn is_list(&self) -> bool {
        matches!(self.of, Type::List(_) | Type::Map(_))
    }

    fn push_null(&mut self) {
        self.bytes.extend_zeros(
            self.field.data_type().primitive_width().unwrap_or(usize::from(self.of == Type::Bool)),
        );
        if !self.is_list() {
            self.parts.iter_mut().for_each(Self::push_null);
        }
        self.close_value(false);
    }

    fn close_value(&mut self, valid: bool) {
        self.valid.push(valid || self.options == 0);
        self.ends.push(if self.is_list() { self.parts[0].valid.len() } else { self.bytes.len() } as i32);
    }

    fn take(&mut self) -> std::result::Result<ArrayData, ArrowError> {
        let (valid, bytes) = (std::mem::take(&mut self.valid), std::mem::take(&mut self.bytes));
        let ends = ArrowBuffer::from_vec(std::mem::replace(&mut self.ends, vec![0]));
        let buffers = match self.field.data_type() {
            DataType::Boolean => {
                vec![bytes.iter().map(|&byte| byte == 1).collect::<BooleanBuffer>().into_inner()]
            }
            DataType::Utf8 | DataType::Binary => vec![ends, bytes.into()],
            DataType::List(_) | DataType::Map(..) => vec![ends],
            DataType::Struct(_) => Vec::new(),
            _ => vec![bytes.into()],
        };
        let parts = self.parts.iter_mut().map(Self::take).collect::<std::result::Result<_, _>>()?;
        let array =
            ArrayData::builder(self.field.data_type().clone()).len(valid.len()).nulls(Some(valid.into()));
        array.buffers(buffers).child_data(parts).align_buffers(true).build()
    }
}

//! Turns rows into Arrow's columns.

use std::sync::Arc;

use arrow_array::{RecordBatch, make_array};
use arrow_buffer::{BooleanBuffer, Buffer as ArrowBuffer, MutableBuffer};
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType, Field as ArrowField, Schema, TimeUnit};
use mrhost_wire::{Buffer, Decoded, Decoder, ValueDecoder};

use mrhost_base::types::{Field, Scalar, Type, write_cell};

pub struct Columns(Vec<Column>);

impl Columns {
    pub fn new(fields: &[Field]) -> Self {
        Self(fields.iter().map(|field| Column::new(&field.name, &field.of)).collect())
    }

    pub fn push(&mut self, row: &[u8]) -> Decoded<()> {
        let mut row = ValueDecoder(row);
        self.0.iter_mut().try_for_each(|column| column.push(&mut row))
    }

    pub fn finish(mut self) -> Result<RecordBatch, ArrowError> {
        let fields: Vec<ArrowField> = self.0.iter().map(|column| column.field.clone()).collect();
        let arrays = self.0.iter_mut().map(|column| column.take().map(make_array));
        RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays.collect::<Result<_, _>>()?)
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
                    .map(|(name, of)| Field::new(name, of.clone()));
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
            // Text, and what has no plain type in Arrow, as a cell of text output.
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

    fn take(&mut self) -> Result<ArrayData, ArrowError> {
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
        let parts = self.parts.iter_mut().map(Self::take).collect::<Result<_, _>>()?;
        let array =
            ArrayData::builder(self.field.data_type().clone()).len(valid.len()).nulls(Some(valid.into()));
        array.buffers(buffers).child_data(parts).align_buffers(true).build()
    }
}

//! Turns values in the value encoding into Arrow's arrays.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, make_array};
use arrow_buffer::{BooleanBuffer, Buffer as ArrowBuffer, MutableBuffer, NullBufferBuilder};
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType, Schema, SchemaRef};
use mrhost_base::types::arrow::children;
use mrhost_base::types::{Field, Scalar, Type, write_cell};
use mrhost_wire::{Buffer, Decoded, Decoder, ValueDecoder};

/// Gathers rows into a batch.
pub struct Builders {
    pub schema: SchemaRef,
    columns: Vec<Builder>,
    pub rows: usize,
}

impl Builders {
    pub fn new(fields: &[Field]) -> Self {
        let schema = Schema::new(fields.iter().map(|field| field.of.column(&field.name)).collect::<Vec<_>>());
        Self {
            schema: Arc::new(schema),
            columns: fields.iter().map(|field| Builder::new(&field.of)).collect(),
            rows: 0,
        }
    }

    /// Adds the value encoding of all fields.
    pub fn push(&mut self, row: &[u8]) -> Decoded<()> {
        let mut row = ValueDecoder(row);
        for column in &mut self.columns {
            column.push(&mut row)?;
        }
        self.rows += 1;
        row.finish()
    }

    pub fn memory(&self) -> usize {
        self.columns.iter().map(Builder::memory).sum()
    }

    /// The rows so far.
    pub fn take(&mut self) -> Result<RecordBatch, ArrowError> {
        let arrays = self.columns.iter_mut().map(Builder::take).collect::<Result<_, _>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(std::mem::take(&mut self.rows)));
        RecordBatch::try_new_with_options(self.schema.clone(), arrays, &options)
    }
}

/// Gathers the values of one type into an array, whose type is that of [`Type::column`].
pub struct Builder {
    data_type: DataType,
    /// The type inside any options, and how many of those there are.
    of: Type,
    options: usize,
    shape: Shape,
    valid: NullBufferBuilder,
    bytes: MutableBuffer,
    /// Where each text or list ends, after a zero.
    ends: Vec<i32>,
    parts: Vec<Builder>,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// Values of so many bytes.
    Fixed(usize),
    Bytes,
    List,
    Struct,
}

impl Builder {
    pub fn new(mut of: &Type) -> Self {
        let data_type = of.column("").data_type().clone();
        let mut options = 0;
        while let Type::Option(inside) = of {
            of = inside;
            options += 1;
        }
        let shape = match data_type {
            DataType::Utf8 | DataType::Binary => Shape::Bytes,
            DataType::List(_) | DataType::Map(..) => Shape::List,
            DataType::Struct(_) => Shape::Struct,
            DataType::Boolean => Shape::Fixed(1),
            _ => Shape::Fixed(data_type.primitive_width().unwrap_or(0)),
        };
        let parts = of.parts().take(children(&data_type).len()).map(|(part, _)| Self::new(part)).collect();
        let valid = NullBufferBuilder::new(0);
        Self {
            data_type,
            of: of.clone(),
            options,
            shape,
            valid,
            bytes: MutableBuffer::new(0),
            ends: vec![0],
            parts,
        }
    }

    pub fn len(&self) -> usize {
        self.valid.len()
    }

    pub fn memory(&self) -> usize {
        self.len() / 8
            + self.bytes.len()
            + 4 * self.ends.len()
            + self.parts.iter().map(Self::memory).sum::<usize>()
    }

    /// Takes a value off `input`.
    pub fn push(&mut self, input: &mut ValueDecoder) -> Decoded<()> {
        for _ in 0..self.options {
            if !input.flag()? {
                self.push_null();
                return Ok(());
            }
        }
        match Scalar::read(&self.of, input)? {
            Some(Scalar::Unit) => {}
            Some(Scalar::Bool(flag)) => self.bytes.push(u8::from(flag)),
            Some(Scalar::Signed(number, 8) | Scalar::Timestamp(number)) => self.bytes.push(number),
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
            Some(Scalar::Text(text)) => self.bytes.extend_from_slice(text.as_bytes()),
            Some(Scalar::Bytes(bytes)) => self.bytes.extend_from_slice(bytes),
            None if self.shape == Shape::Bytes => {
                let mut cell = Buffer::new();
                write_cell(&self.of, input, &mut cell)?;
                self.bytes.extend_from_slice(&cell);
            }
            None => {
                let count = if self.shape == Shape::List { input.list()? } else { 1 };
                for _ in 0..count {
                    self.parts.iter_mut().try_for_each(|part| part.push(input))?;
                }
            }
        }
        self.close_value(true);
        Ok(())
    }

    pub fn push_null(&mut self) {
        match self.shape {
            Shape::Fixed(width) => self.bytes.extend_zeros(width),
            Shape::Struct => self.parts.iter_mut().for_each(Self::push_null),
            Shape::Bytes | Shape::List => {}
        }
        self.close_value(false);
    }

    fn close_value(&mut self, is_valid: bool) {
        self.valid.append(is_valid);
        match self.shape {
            Shape::Bytes => self.ends.push(self.bytes.len() as i32),
            Shape::List => self.ends.push(self.parts[0].len() as i32),
            Shape::Fixed(_) | Shape::Struct => {}
        }
    }

    /// The values so far.
    pub fn take(&mut self) -> Result<ArrayRef, ArrowError> {
        self.take_data().map(make_array)
    }

    fn take_data(&mut self) -> Result<ArrayData, ArrowError> {
        let array = ArrayData::builder(self.data_type.clone()).len(self.len());
        let nulls = self.valid.finish();
        let mut bytes = std::mem::take(&mut self.bytes);
        bytes.shrink_to_fit();
        let ends = ArrowBuffer::from_vec(std::mem::replace(&mut self.ends, vec![0]));
        let mut parts: Vec<_> = self.parts.iter_mut().map(Self::take_data).collect::<Result<_, _>>()?;
        let buffers = match &self.data_type {
            DataType::Null => return array.build(),
            DataType::Boolean => {
                vec![bytes.iter().map(|&byte| byte == 1).collect::<BooleanBuffer>().into_inner()]
            }
            DataType::Utf8 | DataType::Binary => vec![ends, bytes.into()],
            DataType::List(_) => vec![ends],
            DataType::Map(entry, _) => {
                let entries = ArrayData::builder(entry.data_type().clone()).len(parts[0].len());
                parts = vec![entries.child_data(parts).build()?];
                vec![ends]
            }
            DataType::Struct(_) => Vec::new(),
            _ => vec![bytes.into()],
        };
        array.nulls(nulls).buffers(buffers).child_data(parts).align_buffers(true).build()
    }
}

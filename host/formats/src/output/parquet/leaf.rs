//! The values and levels of one leaf column in one row group.

use std::io::Result;

use bytes::Bytes;
use mrhost_wire::{Buffer, Decoded, Decoder, Encoder, Malformed, ValueDecoder, ValueEncoder};
use parquet::column::writer::{ColumnWriter, ColumnWriterImpl};
use parquet::data_type::{ByteArray, DataType};

use super::io_error;
use super::scalar::Spelling;
use super::shred::Levels;
use crate::output::writer::malformed;
use mrhost_base::types::{Type, write_cell};

/// Values go to the library about so many at a time.
const BATCH: usize = 1024;

pub struct Leaf {
    spelling: Spelling,
    length: Length,
    greatest: Levels,
    /// In the value encoding, and not yet checked.
    values: Buffer,
    /// Each is empty if its greatest level is 0.
    repetitions: Vec<u8>,
    definitions: Vec<u8>,
    count: usize,
}

/// How to find the end of a value.
enum Length {
    Fixed(usize),
    Varint,
    Sized,
    /// Parquet has no such type, so the value is printed as a cell of text output.
    Printed(Type),
}

impl Leaf {
    pub fn new(of: &Type, spelling: Spelling, greatest: Levels) -> Self {
        let length = match of {
            Type::Bool | Type::I8 | Type::U8 => Length::Fixed(1),
            Type::F32 => Length::Fixed(4),
            Type::F64 => Length::Fixed(8),
            Type::Text | Type::Bytes => Length::Sized,
            _ if of.is_number() || matches!(of, Type::Date | Type::Timestamp) => Length::Varint,
            _ => Length::Printed(of.clone()),
        };
        let values = Buffer::new();
        Self {
            spelling,
            length,
            greatest,
            values,
            repetitions: Vec::new(),
            definitions: Vec::new(),
            count: 0,
        }
    }

    /// Takes a value off `input`, and returns how many bytes that added.
    #[inline(always)]
    pub fn push(&mut self, input: &mut ValueDecoder, levels: Levels) -> Decoded<usize> {
        let all = input.0;
        let length = match &self.length {
            Length::Fixed(length) => *length,
            Length::Varint => 1 + all.iter().take_while(|&&byte| byte >= 0x80).count(),
            Length::Sized => input.bytes().map(|_| all.len() - input.remaining())?,
            Length::Printed(of) => return Ok(print(of, input, &mut self.values)? + self.push_levels(levels)),
        };
        input.0 = all.get(length..).ok_or(Malformed::SHORT)?;
        self.values.put_prefix(all, length);
        Ok(length + self.push_levels(levels))
    }

    #[inline(always)]
    pub fn push_levels(&mut self, levels: Levels) -> usize {
        self.count += 1;
        if self.greatest.definition == 0 {
            return 0;
        }
        self.definitions.push(levels.definition);
        if self.greatest.repetition == 0 {
            return 1;
        }
        self.repetitions.push(levels.repetition);
        2
    }

    /// Encodes all that it holds, and frees it.
    pub fn write(&mut self, writer: &mut ColumnWriter) -> Result<()> {
        let values = Bytes::from_owner(Owned(std::mem::take(&mut self.values)));
        let input = ValueDecoder(&values);
        let spelling = self.spelling;
        let written = match writer {
            ColumnWriter::BoolColumnWriter(writer) => self.batches(writer, input, |input| input.flag()),
            ColumnWriter::FloatColumnWriter(writer) => self.batches(writer, input, |input| input.f32()),
            ColumnWriter::DoubleColumnWriter(writer) => self.batches(writer, input, |input| input.f64()),
            ColumnWriter::Int32ColumnWriter(writer) => {
                self.batches(writer, input, |input| spelling.integer(input).map(|number| number as i32))
            }
            ColumnWriter::Int64ColumnWriter(writer) => {
                self.batches(writer, input, |input| spelling.integer(input))
            }
            ColumnWriter::ByteArrayColumnWriter(writer) => self.batches(writer, input, |input| {
                let bytes =
                    if spelling == Spelling::Bytes { input.bytes()? } else { input.text()?.as_bytes() };
                Ok(ByteArray::from(values.slice_ref(bytes)))
            }),
            ColumnWriter::FixedLenByteArrayColumnWriter(writer) => {
                let mut room = bytes::BytesMut::new();
                self.batches(writer, input, |input| {
                    spelling.fixed(input, &mut room).map(|()| ByteArray::from(room.split().freeze()).into())
                })
            }
            ColumnWriter::Int96ColumnWriter(_) => Err(std::io::ErrorKind::Unsupported.into()),
        };
        self.repetitions = Vec::new();
        self.definitions = Vec::new();
        self.count = 0;
        written
    }

    fn batches<T: DataType>(
        &self,
        writer: &mut ColumnWriterImpl<T>,
        mut input: ValueDecoder,
        mut decode: impl FnMut(&mut ValueDecoder) -> Decoded<T::T>,
    ) -> Result<()> {
        let mut values = Vec::new();
        let mut start = 0;
        while start < self.count {
            let mut end = self.count.min(start + BATCH);
            // A batch holds whole rows.
            while self.repetitions.get(end).is_some_and(|&level| level > 0) {
                end += 1;
            }
            let widened = |levels: &[u8]| -> Option<Vec<i16>> {
                Some(levels.get(start..end)?.iter().map(|&level| level.into()).collect())
            };
            let definitions = widened(&self.definitions);
            let greatest = self.greatest.definition.into();
            let nulls = definitions.iter().flatten().filter(|&&level| level < greatest).count();
            values.clear();
            for _ in nulls..end - start {
                values.push(decode(&mut input).map_err(malformed)?);
            }
            let repetitions = widened(&self.repetitions);
            writer.write_batch(&values, definitions.as_deref(), repetitions.as_deref()).map_err(io_error)?;
            start = end;
        }
        Ok(())
    }
}

fn print(of: &Type, input: &mut ValueDecoder, out: &mut Buffer) -> Decoded<usize> {
    let mut cell = Buffer::new();
    write_cell(of, input, &mut cell)?;
    ValueEncoder(out).bytes(&cell);
    Ok(1 + cell.len())
}

struct Owned(Buffer);

impl AsRef<[u8]> for Owned {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

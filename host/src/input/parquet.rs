//! Reads the declared columns of Parquet files, by name.

use std::io::{BufReader, Read};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow_array::cast::AsArray;
use arrow_array::{Array, types as arrow};
use arrow_schema::{DataType, TimeUnit};
use mrhost_wire::{Buffer, Encoder, ValueEncoder, batch};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use super::columns::{Matched, same_name};
use super::json::write_map;
use super::{Batch, Input, InputFile, Reader, cell};
use crate::error::{ErrorKind, OrError, Result, error};
use crate::limits::oversized;
use crate::storage::Source;
use crate::types::{Field, Scalar, Type};

pub struct Layout {
    metadata: ArrowReaderMetadata,
    /// The columns that are read, in the file's order.
    columns: Vec<usize>,
    /// Each field, and which of those it is.
    fields: Vec<(Field, Option<usize>)>,
}

/// Runs the library on a file that may be damaged, which can make it panic.
fn guarded<T, E: std::fmt::Display>(source: &Source, work: impl FnOnce() -> Result<T, E>) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(work))
        .map_err(|_| error!(Input, "the Parquet file {} is damaged", source.name))?;
    outcome.or_error(ErrorKind::Input, || format!("cannot read {} as Parquet", source.name))
}

impl Layout {
    pub fn find(source: &Source, input: &Input) -> Result<Self> {
        // Without the writer's own schema, each Parquet type has one Arrow type.
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let metadata = guarded(source, || ArrowReaderMetadata::load(&Chunks(source.clone()), options))?;
        let (fields, names): (_, Vec<_>) =
            (input.fields(), metadata.schema().fields().iter().map(|field| field.name()).collect());
        let matched =
            Matched::of_container(&fields, &names, input).or_error(ErrorKind::Input, || &source.name)?;
        let mut columns: Vec<usize> = matched.iter().flatten().copied().collect();
        columns.sort_unstable();
        columns.dedup();
        let fields = fields
            .into_iter()
            .zip(matched)
            .map(|(field, column)| (field, column.and_then(|column| columns.binary_search(&column).ok())));
        Ok(Self { fields: fields.collect(), metadata, columns })
    }

    /// The bytes of each row group, uncompressed.
    pub fn weights(&self) -> Vec<u64> {
        self.metadata
            .metadata()
            .row_groups()
            .iter()
            .map(|group| group.total_byte_size().clamp(1, 1 << 40) as u64)
            .collect()
    }
}

pub struct Rows<'f> {
    file: &'f InputFile,
    layout: &'f Layout,
    batches: ParquetRecordBatchReader,
    next_row: u64,
}

impl<'f> Rows<'f> {
    pub fn new(file: &'f InputFile, layout: &'f Layout, groups: Range<u64>) -> Result<Self> {
        let (metadata, groups) = (&layout.metadata, groups.start as usize..groups.end as usize);
        let rows = |groups: Range<usize>| {
            metadata.metadata().row_groups()[groups]
                .iter()
                .map(|group| group.num_rows().clamp(0, 1 << 40) as u64)
                .sum::<u64>()
        };
        let row_size = layout.weights()[groups.clone()].iter().sum::<u64>() / rows(groups.clone()).max(1);
        let batches = guarded(&file.source, || {
            ParquetRecordBatchReaderBuilder::new_with_metadata(Chunks(file.source.clone()), metadata.clone())
                .with_row_groups(groups.clone().collect())
                .with_projection(ProjectionMask::roots(
                    metadata.parquet_schema(),
                    layout.columns.iter().copied(),
                ))
                .with_batch_size((4 * batch::SIZE / row_size.max(1) as usize).clamp(1, 1024))
                .build()
        })?;
        Ok(Self { file, layout, batches, next_row: rows(0..groups.start) })
    }
}

impl Reader for Rows<'_> {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let (file, mut replaced) = (self.file, 0);
        let Some(rows) = guarded(&file.source, || self.batches.next().transpose())? else { return Ok(false) };
        batch.base = self.next_row;
        self.next_row += rows.num_rows() as u64;
        for row in 0..rows.num_rows() {
            let (start, most) = (batch.data.len(), file.input.control.limits.record_size());
            batch.push(row as u32, file.input.of.is_bare(), |_, out| {
                self.layout.fields.iter().try_for_each(|(field, column)| {
                    let column = column.and_then(|column| rows.columns().get(column)).map(|column| &**column);
                    Converter { file, replaced: &mut replaced }.field(column, row, field, out)
                })
            });
            if batch.data.len() - start > most || batch.data.len() > i32::MAX as usize {
                return Err(oversized(most).within(file.place(batch.base + row as u64)));
            }
        }
        batch.replaced = replaced;
        Ok(true)
    }
}

struct Converter<'c> {
    file: &'c InputFile,
    replaced: &'c mut u64,
}

fn is_null(array: &dyn Array, row: usize) -> bool {
    array.is_null(row) || *array.data_type() == DataType::Null
}

impl Converter<'_> {
    fn field(
        &mut self,
        array: Option<&dyn Array>,
        row: usize,
        field: &Field,
        out: &mut Buffer,
    ) -> Result<(), String> {
        match (array.filter(|array| !is_null(*array, row)), field.when_missing()) {
            (Some(array), _) => self
                .value(array, row, &field.of, out)
                .map_err(|why| format!("column `{}`: {why}", field.name))?,
            (None, Some(missing)) => out.put(missing),
            (None, None) => {
                return Err(format!(
                    "column `{}` is missing or null, but the field is {} and has no default",
                    field.name, field.of
                ));
            }
        }
        Ok(())
    }

    fn value(&mut self, array: &dyn Array, row: usize, of: &Type, out: &mut Buffer) -> Result<(), String> {
        let items = |offsets: &[i32]| offsets[row] as usize..offsets[row + 1] as usize;
        match (of, array.data_type()) {
            (Type::Option(_), _) if is_null(array, row) => out.push(0),
            (Type::Option(inside), _) => {
                out.push(1);
                self.value(array, row, inside, out)?;
            }
            _ if is_null(array, row) => return Err(format!("null is no {of}")),
            (Type::List(item), DataType::List(_)) => {
                let list = array.as_list::<i32>();
                ValueEncoder(out).list(items(list.offsets()).len());
                items(list.offsets()).try_for_each(|index| self.value(list.values(), index, item, out))?;
            }
            (Type::Map(entry), DataType::Map(..)) => {
                let map = array.as_map();
                let write = |index, out: &mut Buffer| {
                    self.value(map.keys(), index, &entry[0], out)?;
                    self.value(map.values(), index, &entry[1], out)
                };
                write_map(&entry[0], items(map.offsets()), write, out)?;
            }
            (Type::Struct { fields, .. }, DataType::Struct(members)) => {
                for field in fields {
                    let member = members
                        .find(&field.name)
                        .map(|(index, _)| index)
                        .or_else(|| members.iter().position(|member| same_name(member.name(), &field.name)));
                    self.field(member.map(|member| &**array.as_struct().column(member)), row, field, out)?;
                }
            }
            (Type::Tuple(parts), DataType::Struct(members)) if parts.len() == members.len() => {
                parts
                    .iter()
                    .zip(array.as_struct().columns())
                    .try_for_each(|(part, member)| self.value(member, row, part, out))?;
            }
            (_, found) => {
                let scalar = scalar(array, row).ok_or_else(|| format!("{found} cannot be read as {of}"))?;
                cell::convert(scalar, of, self.file, self.replaced, out)?;
            }
        }
        Ok(())
    }
}

fn scalar(array: &dyn Array, row: usize) -> Option<Scalar<'_>> {
    macro_rules! get {
        ($type:ident) => {
            array.as_primitive::<arrow::$type>().value(row)
        };
    }
    Some(match array.data_type() {
        DataType::Boolean => Scalar::Bool(array.as_boolean().value(row)),
        DataType::Int8 => Scalar::Signed(get!(Int8Type).into(), 8),
        DataType::Int16 => Scalar::Signed(get!(Int16Type).into(), 8),
        DataType::Int32 => Scalar::Signed(get!(Int32Type).into(), 8),
        DataType::Int64 => Scalar::Signed(get!(Int64Type), 8),
        DataType::UInt8 => Scalar::Unsigned(get!(UInt8Type).into(), 8),
        DataType::UInt16 => Scalar::Unsigned(get!(UInt16Type).into(), 8),
        DataType::UInt32 => Scalar::Unsigned(get!(UInt32Type).into(), 8),
        DataType::UInt64 => Scalar::Unsigned(get!(UInt64Type), 8),
        DataType::Float16 => Scalar::F32(get!(Float16Type).into()),
        DataType::Float32 => Scalar::F32(get!(Float32Type)),
        DataType::Float64 => Scalar::F64(get!(Float64Type)),
        DataType::Decimal128(_, scale @ 0..=38) => Scalar::Decimal(get!(Decimal128Type), *scale as u8),
        DataType::Utf8 => Scalar::Text(array.as_string::<i32>().value(row)),
        DataType::Binary => Scalar::Bytes(array.as_binary::<i32>().value(row)),
        DataType::FixedSizeBinary(_) => Scalar::Bytes(array.as_fixed_size_binary().value(row)),
        DataType::Date32 => Scalar::Date(get!(Date32Type)),
        DataType::Timestamp(TimeUnit::Millisecond, _) => {
            Scalar::Timestamp(get!(TimestampMillisecondType).checked_mul(1000)?)
        }
        DataType::Timestamp(TimeUnit::Microsecond, _) => Scalar::Timestamp(get!(TimestampMicrosecondType)),
        DataType::Timestamp(TimeUnit::Nanosecond, _) => {
            Scalar::Timestamp(get!(TimestampNanosecondType).div_euclid(1000))
        }
        _ => return None,
    })
}

struct Chunks(Source);

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.0.size
    }
}

impl ChunkReader for Chunks {
    type T = BufReader<Box<dyn Read + Send>>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        self.0
            .read(start..self.0.size)
            .map(BufReader::new)
            .map_err(|error| ParquetError::External(error.into()))
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<bytes::Bytes> {
        match self.0.read_bytes(start..start.saturating_add(length as u64)) {
            Ok(bytes) if bytes.len() == length => Ok(bytes.into()),
            Ok(_) => Err(ParquetError::EOF("the file is truncated".into())),
            Err(error) => Err(ParquetError::External(error.into())),
        }
    }
}

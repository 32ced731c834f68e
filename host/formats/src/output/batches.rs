//! The formats that take Arrow batches.

use std::io::{Error, Result, Write};

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{Field, FieldRef, SchemaRef};
use mrhost_base::error::{error, excerpt};
use mrhost_base::types::arrow::fixed_size;
use mrhost_wire::batch::take_sized;
use parquet::errors::ParquetError;

use super::writer::malformed;
use super::{Layout, avro, parquet as parquet_file};
use crate::Format;
use crate::columns::{Builders, conform, guarded};

/// Rows are gathered into batches of about so many bytes, and so many more for each column.
const BATCH: usize = 1 << 20;
const FOR_EACH_COLUMN: usize = 2 << 10;
/// How large a batch has grown is looked up after so many bytes of rows at most.
const STEP: usize = 64 << 10;

pub struct BatchWriter<W: Write + Send> {
    pub schema: SchemaRef,
    file: File<W>,
    /// What even a row of nulls takes.
    row_size: usize,
    unchecked: usize,
}

enum File<W: Write + Send> {
    Parquet(Box<parquet_file::Writer<W>>),
    Avro(avro::Writer<W>),
}

/// Runs the library on values that have been through a plugin.
fn library<T>(work: impl FnOnce() -> parquet::errors::Result<T>) -> Result<T> {
    let outcome = guarded(work).ok_or_else(|| Error::other("its columns are not valid"))?;
    outcome.map_err(|cause| match cause {
        ParquetError::External(cause) => cause.downcast::<Error>().map_or_else(Error::other, |cause| *cause),
        other => Error::other(other),
    })
}

/// Gives an array the type of `column`.
pub fn conform_to(array: &ArrayRef, column: &Field) -> Result<ArrayRef> {
    let conformed = guarded(|| conform(array, column.data_type()).map_err(|cause| cause.to_string()));
    conformed.unwrap_or_else(|| Err("it is not valid".into())).map_err(|why| {
        let (name, of) = (excerpt(column.name()), excerpt(column.data_type().to_string()));
        Error::other(error!(
            Input,
            "the column `{name}` of the output is {of}, which a value does not fit: {why}"
        ))
    })
}

/// Gives each array the type of its column.
pub fn conform_all(arrays: &[ArrayRef], columns: &[FieldRef]) -> Result<Vec<ArrayRef>> {
    arrays.iter().zip(columns).map(|(array, column)| conform_to(array, column)).collect()
}

impl<W: Write + Send> BatchWriter<W> {
    pub fn new(out: W, schema: SchemaRef, layout: &Layout) -> Result<Self> {
        let row_size = schema.fields().iter().map(|column| fixed_size(column.data_type())).sum();
        let file = if layout.format == Format::Avro {
            File::Avro(avro::Writer::new(out, &schema, layout.codec)?)
        } else {
            File::Parquet(library(|| parquet_file::Writer::new(out, schema.clone(), layout.codec))?.into())
        };
        Ok(Self { schema, file, row_size, unchecked: 0 })
    }

    /// Notes a row of `bytes`, and says whether the batch is full. It has so many `rows`, and takes `memory`.
    pub fn is_full(&mut self, bytes: usize, rows: usize, memory: impl FnOnce() -> usize) -> bool {
        self.unchecked += bytes + self.row_size;
        if self.unchecked < STEP {
            return false;
        }
        self.unchecked = 0;
        memory().max(rows * self.row_size) >= BATCH + FOR_EACH_COLUMN * self.schema.fields().len()
    }

    /// Appends an array of the right type for each column.
    pub fn write(&mut self, arrays: Vec<ArrayRef>) -> Result<()> {
        let batch = RecordBatch::try_new(self.schema.clone(), arrays).map_err(Error::other)?;
        match &mut self.file {
            File::Parquet(file) => library(|| file.write(batch)),
            File::Avro(file) => library(|| Ok(file.write(&batch)))?,
        }
    }

    /// Appends rows, each after its length, by way of `builders`.
    pub fn write_rows(&mut self, builders: &mut Builders, mut rows: &[u8]) -> Result<()> {
        while !rows.is_empty() {
            let row = take_sized(&mut rows).map_err(malformed)?;
            builders.push(row).map_err(malformed)?;
            if self.is_full(row.len(), builders.rows, || builders.memory()) {
                self.flush(builders)?;
            }
        }
        Ok(())
    }

    pub fn flush(&mut self, builders: &mut Builders) -> Result<()> {
        if builders.rows == 0 {
            return Ok(());
        }
        self.write_conformed(builders.take().map_err(Error::other)?.columns())
    }

    /// Appends an array for each column, of any type that fits it.
    pub fn write_conformed(&mut self, arrays: &[ArrayRef]) -> Result<()> {
        self.write(conform_all(arrays, self.schema.fields())?)
    }

    pub fn memory(&self) -> usize {
        match &self.file {
            File::Parquet(file) => file.memory() + 2 * BATCH,
            File::Avro(_) => 5 * BATCH,
        }
    }

    pub fn finish(self) -> Result<()> {
        match self.file {
            File::Parquet(file) => library(|| file.finish()),
            File::Avro(file) => file.finish(),
        }
    }
}

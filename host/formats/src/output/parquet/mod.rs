//! Writes rows as Parquet.
//!
//! A row group is gathered in the value encoding, which is compact, and then encoded one column after another. So
//! only one column's dictionary and compressor are in memory, however wide the table is.

mod leaf;
mod scalar;
mod shred;

use std::io::{Error, Result, Write};

use leaf::Leaf;
use mrhost_wire::batch::take_sized;
use mrhost_wire::{Decoder, ValueDecoder};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type as Schema;
use shred::{Builder, Levels, Node};

use super::writer::malformed;
use crate::Codec;
use mrhost_base::types::Type;
use mrhost_base::types::rest::Stored;

/// A row group is held in memory until it is whole. This keeps that inside a thread's least share of the budget.
const ROW_GROUP: usize = 8 << 20;
/// The footer is held too, and has an entry for each column of each group. So a wide table gets larger groups.
const FOR_EACH_COLUMN: usize = 16 << 10;
const WIDE_ROW_GROUP: usize = 24 << 20;
/// About what the library keeps for such an entry.
const FOOTER_ENTRY: usize = 1 << 10;

pub struct Column {
    pub name: String,
    pub of: Type,
    /// Empty, or how each scalar in the type is to be stored.
    pub stored: Vec<Stored>,
}

pub struct Writer<W: Write + Send> {
    out: SerializedFileWriter<W>,
    columns: Vec<Node>,
    leaves: Vec<Leaf>,
    /// About what `leaves` hold, and the most that they may.
    pending: usize,
    group_size: usize,
}

fn io_error(error: ParquetError) -> Error {
    match error {
        ParquetError::External(cause) => cause.downcast::<Error>().map_or_else(Error::other, |cause| *cause),
        other => Error::other(other),
    }
}

impl<W: Write + Send> Writer<W> {
    pub fn new(out: W, columns: &[Column], codec: Option<Codec>) -> Result<Self> {
        let mut builder = Builder::default();
        let built: parquet::errors::Result<Vec<_>> =
            columns.iter().map(|column| builder.column(column)).collect();
        let (columns, schemas): (Vec<_>, Vec<_>) = built.map_err(io_error)?.into_iter().unzip();
        let schema = Schema::group_type_builder("schema").with_fields(schemas).build().map_err(io_error)?;
        let compression = match codec {
            Some(Codec::Gzip) => Compression::GZIP(Default::default()),
            Some(Codec::Zstd) => Compression::ZSTD(Default::default()),
            Some(_) => Compression::UNCOMPRESSED,
            None => Compression::SNAPPY,
        };
        let properties = WriterProperties::builder()
            .set_compression(compression)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            // In groups of this size, a larger dictionary has few repeats to pay for it.
            .set_dictionary_page_size_limit(128 << 10)
            .build();
        Ok(Self {
            out: SerializedFileWriter::new(out, schema.into(), properties.into()).map_err(io_error)?,
            columns,
            group_size: (FOR_EACH_COLUMN * builder.leaves.len()).clamp(ROW_GROUP, WIDE_ROW_GROUP),
            leaves: builder.leaves,
            pending: 0,
        })
    }

    /// Appends rows, each after its length.
    pub fn write(&mut self, mut rows: &[u8]) -> Result<()> {
        while !rows.is_empty() {
            self.row(take_sized(&mut rows).map_err(malformed)?)?;
        }
        Ok(())
    }

    /// Appends the value encoding of the columns.
    pub fn row(&mut self, row: &[u8]) -> Result<()> {
        let mut input = ValueDecoder(row);
        for column in &self.columns {
            self.pending +=
                column.push(&mut input, Levels::default(), &mut self.leaves).map_err(malformed)?;
        }
        input.finish().map_err(malformed)?;
        if self.pending >= self.group_size { self.close_group() } else { Ok(()) }
    }

    /// About the most that it has held at once. A buffer that grows may have twice the room that it fills.
    pub fn memory(&self) -> usize {
        let groups = self.out.flushed_row_groups().len();
        let rows = if groups == 0 { self.pending } else { self.group_size };
        2 * rows + groups * self.leaves.len() * FOOTER_ENTRY
    }

    fn close_group(&mut self) -> Result<()> {
        self.pending = 0;
        let mut group = self.out.next_row_group().map_err(io_error)?;
        let mut leaves = self.leaves.iter_mut();
        while let Some(mut column) = group.next_column().map_err(io_error)?
            && let Some(leaf) = leaves.next()
        {
            leaf.write(column.untyped())?;
            column.close().map_err(io_error)?;
        }
        group.close().map(drop).map_err(io_error)
    }

    pub fn finish(mut self) -> Result<()> {
        if self.pending > 0 {
            self.close_group()?;
        }
        self.out.close().map(drop).map_err(io_error)
    }
}

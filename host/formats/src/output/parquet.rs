//! Writes Arrow batches as Parquet.
//!
//! A row group is gathered, and then encoded one column after another. So only one column's dictionary and compressor
//! are in memory, however wide the table is.

use std::io::Write;

use arrow_array::RecordBatch;
use arrow_schema::{FieldRef, Schema, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowWriterOptions, compute_leaves};
use parquet::basic::Compression;
use parquet::errors::Result;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;

use crate::Codec;

/// A row group is held in memory until it is whole. This keeps that inside a thread's least share of the budget.
const ROW_GROUP: usize = 12 << 20;
/// The footer is held too, and has an entry for each column of each group. So a wide table gets larger groups.
const FOR_EACH_COLUMN: usize = 32 << 10;
const WIDE_ROW_GROUP: usize = 24 << 20;
/// About what the library keeps for such an entry.
const FOOTER_ENTRY: usize = 1 << 10;

pub struct Writer<W: Write + Send> {
    out: SerializedFileWriter<W>,
    /// The batches of the open group, and their bytes.
    group: Vec<RecordBatch>,
    pending: usize,
    group_size: usize,
}

/// A writer for each leaf of `column`. The library makes those of a whole file at once, at 70 KB each, so these are of
/// a file that has no other column.
fn writers_of(column: &FieldRef, properties: WriterProperties) -> Result<Vec<ArrowColumnWriter>> {
    let options = ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
    let alone =
        ArrowWriter::try_new_with_options(std::io::sink(), Schema::new([column.clone()]).into(), options)?;
    alone.into_serialized_writer()?.1.create_column_writers(0)
}

impl<W: Write + Send> Writer<W> {
    pub fn new(out: W, schema: SchemaRef, codec: Option<Codec>) -> Result<Self> {
        let compression = match codec {
            Some(Codec::Gzip) => Compression::GZIP(Default::default()),
            Some(Codec::Zstd) => Compression::ZSTD(Default::default()),
            Some(Codec::Lz4) => Compression::LZ4_RAW,
            Some(Codec::Snappy) | None => Compression::SNAPPY,
            Some(_) => Compression::UNCOMPRESSED,
        };
        let about = schema.metadata().iter().map(|(key, value)| KeyValue::new(key.clone(), value.clone()));
        let properties = WriterProperties::builder()
            .set_compression(compression)
            .set_key_value_metadata(Some(about.collect()))
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            // In groups of this size, a larger dictionary has few repeats to pay for it.
            .set_dictionary_page_size_limit(128 << 10)
            .build();
        let (out, _) = ArrowWriter::try_new(out, schema, Some(properties))?.into_serialized_writer()?;
        let group_size =
            (FOR_EACH_COLUMN * out.schema_descr().num_columns()).clamp(ROW_GROUP, WIDE_ROW_GROUP);
        Ok(Self { out, group: Vec::new(), pending: 0, group_size })
    }

    pub fn write(&mut self, batch: RecordBatch) -> Result<()> {
        let sizes = batch.columns().iter().map(|array| array.to_data().get_slice_memory_size());
        self.pending += sizes.sum::<Result<usize, _>>()?;
        self.group.push(batch);
        if self.pending >= self.group_size { self.close_group() } else { Ok(()) }
    }

    /// About the most that it has held at once.
    pub fn memory(&self) -> usize {
        let groups = self.out.flushed_row_groups().len();
        let rows = if groups == 0 { self.pending } else { self.group_size };
        2 * rows + self.out.schema_descr().num_columns() * (groups + 1) * FOOTER_ENTRY
    }

    fn close_group(&mut self) -> Result<()> {
        let batches = std::mem::take(&mut self.group);
        self.pending = 0;
        let Some(first) = batches.first() else { return Ok(()) };
        let properties =
            self.out.properties().as_ref().clone().into_builder().set_key_value_metadata(None).build();
        let mut group = self.out.next_row_group()?;
        for (index, column) in first.schema_ref().fields().iter().enumerate() {
            let mut writers = writers_of(column, properties.clone())?;
            for batch in &batches {
                let leaves = compute_leaves(column, batch.column(index))?;
                writers.iter_mut().zip(&leaves).try_for_each(|(writer, leaf)| writer.write(leaf))?;
            }
            writers.into_iter().try_for_each(|writer| writer.close()?.append_to_row_group(&mut group))?;
        }
        group.close().map(drop)
    }

    pub fn finish(mut self) -> Result<()> {
        self.close_group()?;
        self.out.close().map(drop)
    }
}

//! Writes Arrow batches as Parquet.
//!
//! A row group is gathered, and then encoded one column after another. So only one column's dictionary and compressor
//! are in memory, however wide the table is. A flat table gets the same bytes however its rows were cut into batches.

use std::io::Write;

use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType, FieldRef, Schema, SchemaRef};
use arrow_select::concat::concat;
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
/// Those entries lie scattered among the freed arrays, so after so many groups the gaps are given back.
const GROUPS_BETWEEN_TRIMS: usize = 16;
/// The library looks at the size of a page after so many rows of each array that it gets.
const PIECE: usize = 1024;

pub struct Writer<W: Write + Send> {
    out: SerializedFileWriter<W>,
    schema: SchemaRef,
    is_flat: bool,
    /// For each column, its arrays in the open group; and their bytes.
    group: Vec<Vec<ArrayRef>>,
    pending: usize,
    group_size: usize,
}

/// Whether the size of each value is plain to see.
pub(super) fn is_flat(column: &FieldRef) -> bool {
    use DataType::{Binary, Boolean, LargeBinary, LargeUtf8, Utf8};
    let of = column.data_type();
    of.is_primitive() || matches!(of, Boolean | Utf8 | Binary | LargeUtf8 | LargeBinary)
}

/// The bytes of the first `rows` of a flat batch.
fn flat_size(batch: &RecordBatch, rows: usize) -> usize {
    let size = |array: &ArrayRef| match array.data_type() {
        DataType::Utf8 | DataType::Binary => {
            let data = array.to_data();
            4 * rows + (data.buffer::<i32>(0)[rows] - data.buffer::<i32>(0)[0]) as usize
        }
        DataType::LargeUtf8 | DataType::LargeBinary => {
            let data = array.to_data();
            8 * rows + (data.buffer::<i64>(0)[rows] - data.buffer::<i64>(0)[0]) as usize
        }
        other => rows * other.primitive_width().unwrap_or(1),
    };
    batch.columns().iter().map(size).sum()
}

/// Calls `each` with the values of `arrays`, [`PIECE`] at a time.
fn each_piece(arrays: Vec<ArrayRef>, mut each: impl FnMut(ArrayRef) -> Result<()>) -> Result<()> {
    let joined = |parts: Vec<ArrayRef>| concat(&parts.iter().map(AsRef::as_ref).collect::<Vec<_>>());
    let mut parts = Vec::new();
    let mut wanted = PIECE;
    for mut array in arrays {
        while array.len() >= wanted {
            parts.push(array.slice(0, wanted));
            array = array.slice(wanted, array.len() - wanted);
            wanted = PIECE;
            each(joined(std::mem::take(&mut parts))?)?;
        }
        wanted -= array.len();
        parts.extend(Some(array).filter(|array| !array.is_empty()));
    }
    if parts.is_empty() { Ok(()) } else { each(joined(parts)?) }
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
        let (out, _) =
            ArrowWriter::try_new(out, schema.clone(), Some(properties))?.into_serialized_writer()?;
        let group_size =
            (FOR_EACH_COLUMN * out.schema_descr().num_columns()).clamp(ROW_GROUP, WIDE_ROW_GROUP);
        let group = vec![Vec::new(); schema.fields().len()];
        Ok(Self { out, is_flat: schema.fields().iter().all(is_flat), schema, group, pending: 0, group_size })
    }

    pub fn write(&mut self, mut batch: RecordBatch) -> Result<()> {
        if !self.is_flat {
            let sizes = batch.columns().iter().map(|array| array.to_data().get_slice_memory_size());
            return self.gather(&batch, sizes.sum::<Result<usize, _>>()?);
        }
        while batch.num_rows() > 0 {
            let rows = self.rows_for_group(&batch);
            self.gather(&batch.slice(0, rows), flat_size(&batch, rows))?;
            batch = batch.slice(rows, batch.num_rows() - rows);
        }
        Ok(())
    }

    /// The rows of a flat batch up to the one that fills the open group, or all.
    fn rows_for_group(&self, batch: &RecordBatch) -> usize {
        let has_room_after = |rows: usize| self.pending + flat_size(batch, rows) < self.group_size;
        if has_room_after(batch.num_rows()) {
            return batch.num_rows();
        }
        (0..batch.num_rows()).collect::<Vec<_>>().partition_point(|&rows| has_room_after(rows))
    }

    fn gather(&mut self, batch: &RecordBatch, size: usize) -> Result<()> {
        self.pending += size;
        self.group.iter_mut().zip(batch.columns()).for_each(|(arrays, array)| arrays.push(array.clone()));
        if self.pending >= self.group_size { self.close_group() } else { Ok(()) }
    }

    /// About the most that it has held at once.
    pub fn memory(&self) -> usize {
        let groups = self.out.flushed_row_groups().len();
        let rows = if groups == 0 { self.pending } else { self.group_size };
        2 * rows + self.out.schema_descr().num_columns() * (groups + 1) * FOOTER_ENTRY
    }

    fn close_group(&mut self) -> Result<()> {
        self.pending = 0;
        if self.group.iter().all(Vec::is_empty) {
            return Ok(());
        }
        let properties =
            self.out.properties().as_ref().clone().into_builder().set_key_value_metadata(None).build();
        let mut group = self.out.next_row_group()?;
        for (column, arrays) in self.schema.fields().iter().zip(&mut self.group) {
            let mut writers = writers_of(column, properties.clone())?;
            let write = |array: ArrayRef| {
                let leaves = compute_leaves(column, &array)?;
                writers.iter_mut().zip(&leaves).try_for_each(|(writer, leaf)| writer.write(leaf))
            };
            let arrays = std::mem::take(arrays);
            if self.is_flat { each_piece(arrays, write) } else { arrays.into_iter().try_for_each(write) }?;
            writers.into_iter().try_for_each(|writer| writer.close()?.append_to_row_group(&mut group))?;
        }
        group.close()?;
        if self.out.flushed_row_groups().len().is_multiple_of(GROUPS_BETWEEN_TRIMS) {
            mrhost_base::memory::return_gaps();
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.close_group()?;
        self.out.close().map(drop)
    }
}

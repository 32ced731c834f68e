//! Has the library decode some columns of a row group.

use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, Schema};
use mrhost_base::error::{Result, excerpt, fail};
use mrhost_base::types::Type;
use mrhost_base::types::arrow::{children, retyped};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
    RowSelection,
};

use super::chunks::Chunks;
use super::{MOST_CLAIMED, Parquet, guarded};
use crate::input::table::{Decoded, parts_read};
use crate::input::{InputFile, InputOptions, Wishes};

/// The library decodes so many rows at a time, or fewer if they would take more than so many bytes.
const MOST_ROWS: u64 = 4096;
const MOST_BYTES: u64 = 256 << 10;
/// A column whose dictionaries have up to so many bytes in the file is decoded to its codes.
const SMALL_DICTIONARY: i64 = 16 << 10;

/// What is read of a file.
pub struct Projection {
    schema: ArrowReaderMetadata,
    /// Rising, as are their leaves.
    columns: Vec<usize>,
    leaves: Vec<usize>,
}

impl Projection {
    /// What the mapper's fields need.
    pub fn of_fields(parquet: &Parquet, file: &InputFile, wishes: Wishes) -> Result<Self> {
        let table = &parquet.table;
        let fields = table.matched.iter().zip(&table.fields);
        let declared = fields.filter_map(|(column, field)| Some(((*column)?, &field.of)));
        let passed_on = table.rest.iter().filter(|_| !wishes.references).flat_map(|rest| rest.columns());
        Self::new(
            parquet,
            file,
            declared.chain(passed_on.map(|column| (column, &Type::Rest))),
            wishes.columns && file.input.options.table.is_none(),
        )
    }

    /// Each of the `wanted` columns comes with the type that it is read as.
    pub fn new<'t>(
        parquet: &Parquet,
        file: &InputFile,
        wanted: impl Iterator<Item = (usize, &'t Type)>,
        keeps_dictionaries: bool,
    ) -> Result<Self> {
        let mut held = parquet.held.fields().to_vec();
        let first_leaves: Vec<usize> = first_leaves(&held, 0).collect();
        let (mut columns, mut leaves) = (Vec::new(), Vec::new());
        for (column, of) in wanted {
            columns.push(column);
            add_leaves(&held[column], of, first_leaves[column], &file.input.options, &mut leaves);
            let is_text = *held[column].data_type() == DataType::Utf8View
                && held[column].extension_type_name().is_none();
            if keeps_dictionaries && is_text && parquet.has_small_dictionaries(first_leaves[column]) {
                held[column] = retyped(
                    &held[column],
                    DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into()),
                );
            }
        }
        for list in [&mut columns, &mut leaves] {
            list.sort_unstable();
            list.dedup();
        }
        let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(held)));
        let schema =
            guarded(&file.source, || ArrowReaderMetadata::try_new(parquet.metadata.clone(), options))?;
        Ok(Self { schema, columns, leaves })
    }
}

fn leaf_count(column: &FieldRef) -> usize {
    children(column.data_type()).iter().map(leaf_count).sum::<usize>().max(1)
}

/// The first leaf of each of some neighbouring columns.
fn first_leaves(columns: &[FieldRef], first: usize) -> impl Iterator<Item = usize> {
    columns.iter().scan(first, |next, column| Some(std::mem::replace(next, *next + leaf_count(column))))
}

/// Adds the leaves that `column` needs to be read as `of`. Of a struct, those are only the members that are declared.
fn add_leaves(column: &FieldRef, of: &Type, first: usize, options: &InputOptions, leaves: &mut Vec<usize>) {
    let is_partial = matches!(
        (of.without_options(), column.data_type()),
        (Type::Struct { .. }, DataType::Struct(_))
            | (Type::List(_), DataType::List(_))
            | (Type::Map(_), DataType::Map(..))
    );
    let read = parts_read(column.data_type(), of, options);
    if !is_partial || read.is_empty() || of.holds_rest() {
        return leaves.extend(first..first + leaf_count(column));
    }
    let parts = children(column.data_type());
    let firsts: Vec<usize> = first_leaves(parts, first).collect();
    for (part, of) in read {
        add_leaves(&parts[part], of, firsts[part], options, leaves);
    }
}

impl Parquet {
    /// A writer gives up on a dictionary only once it is large, so a small one serves all pages.
    fn has_small_dictionaries(&self, leaf: usize) -> bool {
        self.metadata.row_groups().iter().filter_map(|group| group.columns().get(leaf)).all(|chunk| {
            let size =
                chunk.dictionary_page_offset().map(|start| chunk.data_page_offset().saturating_sub(start));
            size.is_some_and(|size| size <= SMALL_DICTIONARY)
        })
    }
}

/// A row group that is being decoded.
pub struct Group<'g> {
    parquet: &'g Parquet,
    file: &'g InputFile,
    chunks: Chunks,
    reader: ParquetRecordBatchReader,
    columns: Vec<usize>,
    /// Counts the rows that are decoded, from the group's first. So many are still to come.
    next_row: u64,
    left: u64,
}

impl<'g> Group<'g> {
    pub fn open(
        parquet: &'g Parquet,
        file: &'g InputFile,
        projection: &Projection,
        index: usize,
        selection: Option<RowSelection>,
    ) -> Result<Self> {
        let described = parquet.metadata.row_group(index);
        let next_row = parquet.starts[index];
        let rows = parquet.starts[index + 1] - next_row;
        let left = selection.as_ref().map_or(rows, |selection| selection.row_count() as u64);
        // A dictionary hides how long the lists are, but the count of values does not.
        let sizes = projection.leaves.iter().filter_map(|&leaf| described.columns().get(leaf));
        let sizes = sizes.map(|chunk| chunk.uncompressed_size().max(chunk.num_values().saturating_mul(8)));
        let size: u64 = sizes.map(|size| size.clamp(0, MOST_CLAIMED) as u64).sum();
        let at_once = (MOST_BYTES / (size / rows.max(1)).max(1)).clamp(1, MOST_ROWS);

        let chunks = Chunks::new(&file.source, described, &projection.leaves, file.input.pool.as_ref())?;
        let reader = chunks.guarded(|| {
            let builder =
                ParquetRecordBatchReaderBuilder::new_with_metadata(chunks.clone(), projection.schema.clone());
            let mask = ProjectionMask::leaves(builder.parquet_schema(), projection.leaves.iter().copied());
            let builder =
                builder.with_projection(mask).with_row_groups(vec![index]).with_batch_size(at_once as usize);
            match selection {
                Some(selection) => builder.with_row_selection(selection).build(),
                None => builder.build(),
            }
        })?;
        Ok(Self { parquet, file, chunks, reader, columns: projection.columns.clone(), next_row, left })
    }

    pub fn next(&mut self) -> Result<Option<Decoded>> {
        let name = &self.file.source.name;
        let batch = self.chunks.guarded(|| self.reader.next().transpose())?;
        let rows = batch.as_ref().map_or(0, |batch| batch.num_rows());
        if rows as u64 > self.left || (batch.is_none() && self.left > 0) {
            fail!(Input, "the Parquet file {name} is damaged: it has not the rows that its footer counts");
        }
        let Some(batch) = batch else { return Ok(None) };
        let mut arrays = vec![None; self.parquet.table.columns.len()];
        for (&column, array) in self.columns.iter().zip(batch.columns()) {
            let column_name = || excerpt(self.parquet.table.columns[column].name());
            if self.parquet.calendar.is_misread(array) {
                fail!(
                    Input,
                    "{name}: the column `{}` has a date before 1582 or a time before 1900 in Spark's legacy calendar; \
                     write it again with spark.sql.parquet.datetimeRebaseModeInWrite and int96RebaseModeInWrite set to CORRECTED",
                    column_name()
                );
            }
            arrays[column] = Some(array.clone());
        }
        let base = self.next_row;
        self.next_row += rows as u64;
        self.left -= rows as u64;
        Ok(Some(Decoded { base, rows, arrays }))
    }
}

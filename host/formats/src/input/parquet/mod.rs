//! Reads the declared columns of Parquet files, by name.
//!
//! `schema` and `plan` settle once how a file's columns become fields. `pages` feeds the library, which decodes them
//! to Arrow's arrays, and `encode` makes records of those, a column at a time.

mod cells;
mod encode;
mod footer;
mod pages;
mod plan;
mod rows;
mod scalars;
mod schema;
mod size;
mod slot;
#[cfg(test)]
mod tests;
mod thrift;
mod value;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow_schema::Fields;
use parquet::arrow::{FieldLevels, ProjectionMask, parquet_to_arrow_field_levels, parquet_to_arrow_schema};
use parquet::file::metadata::ParquetMetaData;
use plan::{Part, Planner};
use rows::Rows;
use schema::Column;

use super::file::{FileFormat, Numbering};
use super::{Input, InputFile, Reader, cut};
use mrhost_base::error::{ErrorKind, OrError, Result, error};
use mrhost_base::types::Field;
use mrhost_storage::Source;

/// Bounds what a damaged footer can claim, so that sums do not overflow.
const MOST_CLAIMED: i64 = 1 << 40;

pub struct Layout {
    metadata: ParquetMetaData,
    /// The leaf columns that are read, and the arrays that the library makes of them.
    leaves: Vec<usize>,
    levels: FieldLevels,
    parts: Vec<Part>,
    /// The first row of each row group, and then the number of all rows.
    starts: Vec<u64>,
}

/// Runs the library on a file that may be damaged, which can make it panic.
fn guarded<T, E: std::fmt::Display>(source: &Source, work: impl FnOnce() -> Result<T, E>) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(work))
        .map_err(|_| error!(Input, "the Parquet file {} is damaged", source.name))?;
    outcome.or_error(ErrorKind::Input, || format!("cannot read {} as Parquet", source.name))
}

fn columns(source: &Source, metadata: &ParquetMetaData) -> Result<Vec<Column>> {
    let leaves = metadata.file_metadata().schema_descr();
    // Without the writer's own schema, each Parquet type has one Arrow type.
    guarded(source, || {
        parquet_to_arrow_schema(leaves, None).map(|arrow| schema::columns(arrow.fields(), leaves))
    })
}

/// The columns of a file, each with the type that holds all its values.
pub fn fields(source: &Source) -> Result<Vec<Field>> {
    if source.size == 0 {
        return Ok(Vec::new());
    }
    let columns = columns(source, &footer::read(source)?)?;
    let field =
        |column: &Column| column.natural_type(&mut Vec::new()).map(|of| Field::new(column.name(), of));
    columns.iter().map(field).collect::<Result<_, _>>().or_error(ErrorKind::Input, || &source.name)
}

pub fn open(source: &Source, input: &Input) -> Result<Arc<dyn FileFormat>> {
    if source.size == 0 {
        input.events.warn("a Parquet file has zero bytes, and is read as one with no rows");
        return Ok(Arc::new(Nothing));
    }
    let metadata = footer::read(source)?;
    let columns = columns(source, &metadata)?;
    let names: Vec<&str> = columns.iter().map(Column::name).collect();
    let mut planner = Planner::default();
    let parts = input
        .match_columns(&names)
        .and_then(|matched| planner.row(&input.fields(), &columns, &matched))
        .or_error(ErrorKind::Input, || &source.name)?;
    let mut leaves = planner.leaves;
    leaves.sort_unstable();
    leaves.dedup();

    let schema = metadata.file_metadata().schema_descr();
    let arrays: Fields = columns.iter().map(|column| column.field.clone()).collect();
    let levels = guarded(source, || {
        parquet_to_arrow_field_levels(schema, ProjectionMask::leaves(schema, leaves.clone()), Some(&arrays))
    })?;
    let mut starts = vec![0u64];
    for group in metadata.row_groups() {
        starts.push(starts[starts.len() - 1].saturating_add(group.num_rows().clamp(0, MOST_CLAIMED) as u64));
    }
    Ok(Arc::new(Layout { metadata, leaves, levels, parts, starts }))
}

impl Layout {
    fn rows_before(&self, group: usize) -> u64 {
        self.starts[group]
    }

    /// The bytes of some row groups, uncompressed.
    fn weights(&self, groups: Range<u64>) -> impl Iterator<Item = u64> {
        let groups = &self.metadata.row_groups()[groups.start as usize..groups.end as usize];
        groups.iter().map(|group| group.total_byte_size().clamp(1, MOST_CLAIMED) as u64)
    }
}

/// Ranges are of row groups.
impl FileFormat for Layout {
    fn reader<'f>(&'f self, file: &'f InputFile, groups: Range<u64>) -> Result<Box<dyn Reader + 'f>> {
        Ok(Box::new(Rows::new(file, self, groups.start as usize..groups.end as usize)))
    }

    fn bounds(&self, _: &InputFile, split_size: Option<u64>) -> Result<Vec<u64>> {
        let all = 0..self.metadata.num_row_groups() as u64;
        let total = self.weight(all.clone());
        let share = total.div_ceil(cut::split_count(total, split_size)).max(1);
        let mut cuts = Vec::new();
        let mut before = 0;
        for (next_group, weight) in (1..).zip(self.weights(all.clone())) {
            cuts.extend(((before + weight) / share > before / share).then_some(next_group));
            before += weight;
        }
        Ok(cut::within(all, cuts))
    }

    fn weight(&self, groups: Range<u64>) -> u64 {
        self.weights(groups).sum()
    }

    fn numbering(&self) -> Numbering {
        Numbering::Rows
    }
}

/// A file of zero bytes, as Hive and Impala leave for a task that had no rows.
struct Nothing;

impl FileFormat for Nothing {
    fn reader<'f>(&'f self, _: &'f InputFile, _: Range<u64>) -> Result<Box<dyn Reader + 'f>> {
        Ok(Box::new(Self))
    }

    fn bounds(&self, _: &InputFile, _: Option<u64>) -> Result<Vec<u64>> {
        Ok(vec![0, 0])
    }
}

impl Reader for Nothing {
    fn read(&mut self, _: &mut super::Batch) -> Result<bool> {
        Ok(false)
    }
}

//! Reads the declared columns of Parquet files with the `parquet` crate, a row group at a time.

mod calendar;
mod chunks;
mod decode;
mod footer;
mod rests;
mod schema;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::Schema;
use calendar::Calendar;
use decode::Projection;
use mrhost_base::error::{ErrorKind, OrError, Result, error};
use mrhost_storage::Source;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::file::metadata::ParquetMetaData;

use super::batch::{Batch, Reader, Rests};
use super::file::{FileFormat, Numbering};
use super::table::{Table, TableReader};
use super::{Input, InputFile, cut};

/// Bounds what a damaged footer can claim, so that sums do not overflow.
const MOST_CLAIMED: i64 = 1 << 40;

struct Parquet {
    metadata: Arc<ParquetMetaData>,
    table: Table,
    /// The arrays that the library is to make.
    held: Schema,
    calendar: Calendar,
    /// The first row of each row group, and then the number of all rows.
    starts: Vec<u64>,
}

/// Runs the library on a file that may be damaged.
fn guarded<T, E: std::fmt::Display>(source: &Source, work: impl FnOnce() -> Result<T, E>) -> Result<T> {
    let outcome = crate::columns::guarded(work).ok_or_else(|| damaged(source))?;
    outcome.or_error(ErrorKind::Input, || format!("cannot read {} as Parquet", source.name))
}

fn damaged(source: &Source) -> mrhost_base::error::Error {
    error!(Input, "the Parquet file {} is damaged", source.name)
}

/// The columns of a file, and what it says of itself.
pub fn schema(source: &Source, input: &Input) -> Result<Schema> {
    if source.size == 0 {
        return Ok(Schema::empty());
    }
    Ok(schema::read(source, &footer::read(source)?, input)?.stated)
}

pub fn open(source: &Source, input: &Input) -> Result<Arc<dyn FileFormat>> {
    if source.size == 0 {
        input.events.warn("a Parquet file has zero bytes, and is read as one with no rows");
        return Ok(Arc::new(Nothing));
    }
    let metadata = footer::read(source)?;
    let schemas = schema::read(source, &metadata, input)?;
    let mut starts = vec![0u64];
    for group in metadata.row_groups() {
        starts.push(starts[starts.len() - 1].saturating_add(group.num_rows().clamp(0, MOST_CLAIMED) as u64));
    }
    Ok(Arc::new(Parquet {
        table: Table::new(schemas.stated.fields().to_vec(), input, &source.name)?,
        held: schemas.held,
        calendar: Calendar::of(metadata.file_metadata()),
        metadata: Arc::new(metadata),
        starts,
    }))
}

impl Parquet {
    /// The bytes of some row groups, uncompressed.
    fn weights(&self, groups: Range<u64>) -> impl Iterator<Item = u64> {
        let groups = &self.metadata.row_groups()[groups.start as usize..groups.end as usize];
        groups.iter().map(|group| group.total_byte_size().clamp(1, MOST_CLAIMED) as u64)
    }
}

/// Ranges are of row groups.
impl FileFormat for Parquet {
    fn reader<'f>(&'f self, file: &'f InputFile, mut groups: Range<u64>) -> Result<Box<dyn Reader + 'f>> {
        let mut projection = None;
        let mut open: Option<decode::Group> = None;
        let decode = move |wishes| loop {
            if let Some(decoded) = open.as_mut().map(decode::Group::next).transpose()?.flatten() {
                return Ok(Some(decoded));
            }
            open = None;
            let Some(group) = groups.next() else { return Ok(None) };
            let projection = match &projection {
                Some(projection) => projection,
                None => projection.insert(Projection::of_fields(self, file, wishes)?),
            };
            open = Some(decode::Group::open(self, file, projection, group as usize, None)?);
        };
        Ok(Box::new(TableReader::new(file, &self.table, true, Box::new(decode))))
    }

    fn rests<'f>(&'f self, file: &'f InputFile) -> Result<Option<Box<dyn Rests + 'f>>> {
        let Some(rest) = &self.table.rest else { return Ok(None) };
        Ok(Some(Box::new(rests::LateRests::new(self, file, rest)?)))
    }

    fn extremes(&self, field: usize, groups: Range<u64>) -> Option<[ArrayRef; 2]> {
        let column = &self.table.columns[self.table.matched[field]?];
        let schema = Schema::new(self.table.columns.clone());
        let groups = &self.metadata.row_groups()[groups.start as usize..groups.end as usize];
        crate::columns::guarded(|| {
            let leaves = self.metadata.file_metadata().schema_descr();
            let statistics = StatisticsConverter::try_new(column.name(), &schema, leaves).ok()?;
            Some([statistics.row_group_mins(groups).ok()?, statistics.row_group_maxes(groups).ok()?])
        })?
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
    fn read(&mut self, _: &mut Batch) -> Result<bool> {
        Ok(false)
    }
}

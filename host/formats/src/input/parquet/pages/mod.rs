//! Hands the library the pages of one row group, in few requests and bounded memory.

mod chunk;
mod column;
mod header;
mod runs;
mod slices;
mod snappy;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use chunk::Chunk;
use column::ColumnPages;
use parquet::arrow::arrow_reader::RowGroups;
use parquet::column::page::{PageIterator, PageReader};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};

use mrhost_base::error::{Error, Result};
use mrhost_storage::Source;

/// What the columns of a remote file may read ahead, all together.
const REMOTE_AHEAD: u64 = 8 << 20;
/// Enough for the next page's header to come with each page.
const LEAST_AHEAD: u64 = 8 << 10;

/// Why a read failed. The library turns errors into text, which would blame an outage on the file.
pub type Failure = Arc<OnceLock<Error>>;

pub struct Group<'g> {
    source: &'g Source,
    metadata: &'g ParquetMetaData,
    group: &'g RowGroupMetaData,
    failure: &'g Failure,
    ahead: u64,
    /// All the columns that are read, if they are few enough bytes for one request.
    fetched: chunk::Window,
}

/// Where a column lies in the file.
fn extent(column: &ColumnChunkMetaData) -> Range<u64> {
    let (start, length) = column.byte_range();
    start..start + length
}

impl<'g> Group<'g> {
    /// Opens the row group `index`, of which `leaves` will be read.
    pub fn open(
        source: &'g Source,
        metadata: &'g ParquetMetaData,
        index: usize,
        leaves: &[usize],
        failure: &'g Failure,
    ) -> Result<Self> {
        let group = metadata.row_group(index);
        let extents = || leaves.iter().filter_map(|&leaf| group.columns().get(leaf)).map(extent);
        let start = extents().map(|extent| extent.start).min().unwrap_or(0);
        let end = extents().map(|extent| extent.end).max().unwrap_or(0);
        let mut fetched = chunk::Window::default();
        let mut ahead = LEAST_AHEAD;
        if source.is_remote() {
            ahead = ahead.max(REMOTE_AHEAD / leaves.len().max(1) as u64);
            if end - start <= REMOTE_AHEAD {
                fetched = chunk::Window { start, bytes: source.read_bytes(start..end)?.into() };
            }
        }
        Ok(Self { source, metadata, group, failure, ahead, fetched })
    }
}

impl RowGroups for Group<'_> {
    fn num_rows(&self) -> usize {
        self.group.num_rows().max(0) as usize
    }

    fn column_chunks(&self, leaf: usize) -> parquet::errors::Result<Box<dyn PageIterator>> {
        let column = self.group.column(leaf);
        let chunk = Chunk::new(self.source, extent(column).end, self.ahead, &self.fetched, self.failure);
        let pages = ColumnPages::new(chunk, column, self.num_rows())?;
        Ok(Box::new(OneChunk(Some(Box::new(pages)))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.group))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.metadata
    }
}

struct OneChunk(Option<Box<dyn PageReader>>);

impl Iterator for OneChunk {
    type Item = parquet::errors::Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for OneChunk {}

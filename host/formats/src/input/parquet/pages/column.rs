//! The pages of one column of one row group, with huge ones cut into slices.
//!
//! The library holds a page of each column whole. Most writers keep pages to a megabyte, but DuckDB lets them grow
//! to 100 MB and fastparquet further.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;

use super::chunk::Chunk;
use super::header::Header;
use super::slices::{Slices, Values};
use super::snappy::Snappy;

/// Well above the usual page, for which the library is faster.
const HUGE_PAGE: u64 = 2 << 20;
/// A header is a few bytes, unless it has the least and greatest of long values.
const LONG_HEADER: usize = 64 << 10;

pub struct ColumnPages {
    library: SerializedPageReader<Chunk>,
    chunk: Chunk,
    column: ColumnDescPtr,
    compression: Compression,
    /// The bytes after the library's last page. Emptied where no huge page can follow, or a header is not understood.
    unseen: Range<u64>,
    slices: Option<Slices>,
    peeked: Option<Page>,
}

impl ColumnPages {
    pub fn new(chunk: Chunk, column: &ColumnChunkMetaData, rows: usize) -> Result<Self> {
        Ok(Self {
            library: SerializedPageReader::new(Arc::new(chunk.clone()), column, rows, None)?,
            chunk,
            column: column.column_descr_ptr(),
            compression: column.compression(),
            unseen: if column.uncompressed_size() > HUGE_PAGE as i64 { super::extent(column) } else { 0..0 },
            slices: None,
            peeked: None,
        })
    }

    /// The slices of the next page, if it is huge and can be cut. Otherwise that page is the library's to read.
    fn open_huge_page(&mut self) -> Result<Option<Slices>> {
        if self.unseen.is_empty() {
            return Ok(None);
        }
        let mut header = Header::parse(&self.chunk.at_least(self.unseen.start, 1)?);
        if header.is_none() {
            header = Header::parse(&self.chunk.at_least(self.unseen.start, LONG_HEADER)?);
        }
        let Some(header) = header.filter(|header| !header.is_index()) else {
            self.unseen = 0..0;
            return Ok(None);
        };
        let start = self.unseen.start + header.length;
        self.unseen.start = start + header.compressed_size;
        if header.size > HUGE_PAGE
            && !header.has_checksum
            && let Some(values) = Values::of(&header, &self.column)
            && let Some(content) = self.content(start..self.unseen.start)?
        {
            self.library.skip_next_page()?;
            return Ok(Some(Slices::new(content.take(header.size), header.levels, values, &self.column)?));
        }
        Ok(None)
    }

    /// Decompresses a page as it is read, if its codec allows that.
    fn content(&self, page: Range<u64>) -> Result<Option<Box<dyn Read + Send>>> {
        let raw = self.chunk.reader(page.start).take(page.end - page.start);
        Ok(Some(match self.compression {
            Compression::UNCOMPRESSED => Box::new(raw),
            Compression::SNAPPY => Box::new(Snappy::new(self.chunk.clone(), page)),
            Compression::GZIP(_) => Box::new(flate2::read::MultiGzDecoder::new(raw)),
            Compression::ZSTD(_) => Box::new(zstd::Decoder::new(raw)?),
            _ => return Ok(None),
        }))
    }
}

impl PageReader for ColumnPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        if self.peeked.is_some() {
            return Ok(self.peeked.take());
        }
        if self.slices.is_none() {
            self.slices = self.open_huge_page()?;
        }
        let Some(slices) = &mut self.slices else { return self.library.get_next_page() };
        let slice = slices.cut()?;
        self.slices.take_if(|slices| slices.is_finished());
        Ok(Some(slice))
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.peeked = self.get_next_page()?;
        Ok(self.peeked.as_ref().map(|page| PageMetadata {
            num_rows: None,
            num_levels: Some(page.num_values() as usize),
            is_dict: page.is_dictionary_page(),
        }))
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.get_next_page().map(drop)
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        Ok(self.peeked.is_none() && self.slices.is_none() && self.library.at_record_boundary()?)
    }
}

impl Iterator for ColumnPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.get_next_page().transpose()
    }
}

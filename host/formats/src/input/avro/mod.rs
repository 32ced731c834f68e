//! Reads Avro's container files with `arrow-avro`, split at their sync markers.

mod block;

use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_avro::compression::CompressionCodec;
use arrow_avro::reader::{ReaderBuilder, read_header_info};
use arrow_schema::{DataType, Field, FieldRef, Schema};
use block::{Block, invalid};
use mrhost_base::error::{ErrorKind, OrError, Result, excerpt, fail};
use mrhost_base::memory::{COPIES, Claim, LARGE_RECORD};
use mrhost_base::types::arrow::{UUID, children, fixed_size, with_children};
use mrhost_storage::Source;
use mrhost_wire::batch;

use super::batch::Reader;
use super::file::FileFormat;
use super::table::{Decoded, Table, TableReader, held_type};
use super::{Input, InputFile, cut};
use crate::columns::{conform, guarded};

const LONGEST_HEADER: u64 = 16 << 20;
/// A null item of a list takes one byte in the file, and up to so many in memory.
const WIDEST_ITEM: usize = 4 << 10;

struct Header {
    /// Where the first block starts.
    end: u64,
    sync: [u8; 16],
    codec: Option<CompressionCodec>,
    /// The header of a file with the same schema and no codec.
    uncompressed: Vec<u8>,
    columns: Vec<FieldRef>,
}

struct Avro {
    header: Header,
    table: Table,
}

/// Runs the library on a file that may be damaged.
fn library<T, E: std::fmt::Display>(source: &Source, work: impl FnOnce() -> Result<T, E>) -> Result<T> {
    let outcome = guarded(work).ok_or_else(|| source.unreadable(invalid()))?;
    outcome.or_error(ErrorKind::Input, || format!("cannot read {} as Avro", source.name))
}

impl Header {
    fn read(source: &Source) -> Result<Self> {
        let start = BufReader::new(source.read(0..source.size.min(LONGEST_HEADER))?);
        let info = library(source, || read_header_info(start))?;
        let uncompressed = block::header(&library(source, || info.writer_schema())?.json_string, info.sync());
        let schema = library(source, || ReaderBuilder::new().build(&uncompressed[..]))?.schema();
        if let Some(column) = schema.fields().iter().find(|column| !has_bounded_items(column.data_type())) {
            let name = excerpt(column.name());
            fail!(Input, "{}: the items of `{name}` hold nothing, or are wider than 4 KiB", source.name);
        }
        Ok(Self {
            end: info.header_len(),
            sync: info.sync(),
            codec: library(source, || info.compression())?,
            uncompressed,
            columns: schema.fields().iter().map(plain).collect(),
        })
    }

    /// The library reads on past the end of a block whose count of rows is right, and never ends one whose count is
    /// too small. So it gets one block at a time, with no end to its count, and must find nothing after the last row.
    fn decode(&self, block: &Block, source: &Source) -> Result<RecordBatch> {
        let start = block::start(i64::MAX, block.data.len());
        let file = self.uncompressed.chain(&start[..]).chain(&block.data[..]).chain(&self.sync[..]);
        let batch = library(source, || {
            let mut reader = ReaderBuilder::new().with_batch_size(block.rows).build(file)?;
            let batch = reader.next().transpose()?;
            Ok::<_, arrow_schema::ArrowError>(batch.filter(|_| reader.next().is_none()))
        })?;
        batch.filter(|batch| batch.num_rows() == block.rows).ok_or_else(|| source.unreadable(invalid()))
    }
}

/// Whether the memory of its lists is bound by their bytes in the file.
fn has_bounded_items(of: &DataType) -> bool {
    fn takes_bytes(column: &FieldRef) -> bool {
        match column.data_type() {
            DataType::Null | DataType::FixedSizeBinary(0) => false,
            DataType::Struct(members) => column.is_nullable() || members.iter().any(takes_bytes),
            _ => true,
        }
    }
    let is_bounded = match of {
        DataType::List(item) | DataType::Map(item, _) => {
            takes_bytes(item) && fixed_size(item.data_type()) <= WIDEST_ITEM
        }
        _ => true,
    };
    is_bounded && children(of).iter().all(|part| has_bounded_items(part.data_type()))
}

/// A column as Parquet would state it, without the library's notes on its Avro type.
fn plain(column: &FieldRef) -> FieldRef {
    let of = match column.data_type() {
        DataType::Timestamp(unit, Some(_)) => DataType::Timestamp(*unit, Some("UTC".into())),
        other => with_children(other, children(other).iter().map(plain).collect()),
    };
    let mut plain = Field::new(column.name(), of, column.is_nullable());
    if column.metadata().get("logicalType").is_some_and(|name| name == "uuid") {
        plain.metadata_mut().insert("ARROW:extension:name", UUID);
    }
    plain.into()
}

pub fn schema(source: &Source) -> Result<Schema> {
    Ok(Schema::new(Header::read(source)?.columns))
}

pub fn open(source: &Source, input: &Input) -> Result<Arc<dyn FileFormat>> {
    let header = Header::read(source)?;
    Ok(Arc::new(Avro { table: Table::new(header.columns.clone(), input, &source.name)?, header }))
}

impl Avro {
    /// The columns that the mapper's fields need, in the types that they are held in.
    fn wanted(&self, batch: &RecordBatch, base: u64, source: &Source) -> Result<Decoded> {
        let passed_on = self.table.rest.iter().flat_map(|rest| rest.columns());
        let mut arrays = vec![None; batch.num_columns()];
        for column in self.table.matched.iter().flatten().copied().chain(passed_on) {
            let held = held_type(self.table.columns[column].data_type());
            arrays[column] = Some(library(source, || conform(batch.column(column), &held))?);
        }
        Ok(Decoded { base, rows: batch.num_rows(), arrays })
    }
}

impl FileFormat for Avro {
    fn reader<'f>(&'f self, file: &'f InputFile, range: Range<u64>) -> Result<Box<dyn Reader + 'f>> {
        let (source, limits) = (&file.source, &file.input.limits);
        let mut bytes = BufReader::with_capacity(batch::SIZE, source.read(range.clone())?);
        let mut claim = file.input.pool.as_ref().map(Claim::new);
        let row_size: usize = self.header.columns.iter().map(|column| fixed_size(column.data_type())).sum();
        // Rows have no offset of their own, so they are numbered on from the split's start.
        let mut base = range.start;
        let decode = move |_| {
            while !bytes.fill_buf().map_err(|cause| source.unreadable(cause))?.is_empty() {
                let block =
                    Block::read(&mut bytes, self.header.codec, self.header.sync, limits.record_size());
                let block = block.map_err(|cause| source.unreadable(cause))?;
                let size = block.data.len().saturating_add(block.rows.saturating_mul(row_size));
                if size > limits.expanded_size() {
                    fail!(
                        Limit,
                        "a block of {} is too large; --max-record-size raises the limit",
                        source.name
                    );
                }
                if let Some(claim) = claim.as_mut().filter(|_| size > LARGE_RECORD) {
                    claim.raise(COPIES * size)?;
                }
                if block.rows > 0 {
                    let decoded = self.wanted(&self.header.decode(&block, source)?, base, source)?;
                    base += block.rows as u64;
                    return Ok(Some(decoded));
                }
            }
            Ok(None)
        };
        Ok(Box::new(TableReader::new(file, &self.table, false, Box::new(decode))))
    }

    fn bounds(&self, file: &InputFile, split_size: Option<u64>) -> Result<Vec<u64>> {
        let sync = self.header.sync;
        let after_marker = |window: &[u8], part: Range<usize>| {
            let at = part.start + memchr::memmem::find(&window[part.start..], &sync)?;
            part.contains(&at).then_some(at + sync.len())
        };
        let cuts = cut::search(file, split_size, |stretch| {
            cut::first_in(file, stretch, sync.len() as u64, after_marker)
        })?;
        Ok(cut::within(self.header.end..file.source.size, cuts))
    }
}

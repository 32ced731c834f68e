//! Rows as they travel through the shuffle, in Arrow's row format, in which byte order is the order of the values.
//!
//! The value of each pair starts with the length of its key's group. Keys are never cut apart inside a group.

use arrow::array::ArrayRef;
use arrow::compute::SortOptions;
use arrow::row::{RowConverter, Rows, SortField};
use mrhost_base::error::Result;
use mrhost_wire::batch::SIZE;
use mrhost_wire::{Buffer, Decoded, Malformed, take_varint};

use crate::column::Column;
use crate::floats::comparable;
use crate::frame::Frame;
use crate::refused;

/// Takes batch after batch of pairs.
pub type Pairs<'p> = dyn FnMut(&[u8]) -> Result<()> + 'p;

/// Nulls come last, as in DuckDB.
pub const ASCENDING: SortOptions = SortOptions { descending: false, nulls_first: false };

/// Encodes and decodes some columns.
pub struct RowCodec {
    columns: Vec<Column>,
    converter: RowConverter,
    /// The rows that wait to be decoded, and where each ends.
    waiting: Vec<u8>,
    ends: Vec<usize>,
}

/// The encoded rows of a frame. With no columns, each is empty.
pub struct Encoded(Option<Rows>);

impl Encoded {
    #[inline]
    pub fn row(&self, row: usize) -> &[u8] {
        self.0.as_ref().map_or(&[], |rows| rows.row(row).data())
    }
}

impl RowCodec {
    pub fn new(columns: &[Column]) -> Result<Self> {
        Self::ordered(columns.iter().map(|column| (column.clone(), ASCENDING)))
    }

    pub(crate) fn ordered(columns: impl Iterator<Item = (Column, SortOptions)>) -> Result<Self> {
        let (columns, fields) = columns
            .map(|(column, options)| (column.clone(), SortField::new_with_options(column.held(), options)))
            .unzip();
        Ok(Self {
            columns,
            converter: RowConverter::new(fields).map_err(refused)?,
            waiting: Vec::new(),
            ends: Vec::new(),
        })
    }

    pub(crate) fn encode(&self, frame: &Frame) -> Result<Encoded> {
        self.encode_arrays(&frame.select(&self.columns))
    }

    /// Values that are equal get equal bytes, as `0.0` and `-0.0` otherwise would not.
    pub(crate) fn encode_keys(&self, frame: &Frame) -> Result<Encoded> {
        self.encode_arrays(&frame.select(&self.columns).iter().map(comparable).collect::<Vec<_>>())
    }

    pub(crate) fn encode_arrays(&self, arrays: &[ArrayRef]) -> Result<Encoded> {
        let rows = (!arrays.is_empty()).then(|| self.converter.convert_columns(arrays));
        Ok(Encoded(rows.transpose().map_err(refused)?))
    }

    /// Adds a row for [`Self::decode`].
    #[inline]
    pub fn push(&mut self, row: &[u8]) {
        self.waiting.extend_from_slice(row);
        self.ends.push(self.waiting.len());
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether its rows make a frame.
    pub fn is_full(&self) -> bool {
        self.len() >= Frame::ROWS || self.waiting.len() >= Frame::BYTES
    }

    /// The rows that were pushed since the last call.
    pub fn decode(&mut self) -> Result<Frame> {
        let parser = self.converter.parser();
        let mut start = 0;
        let rows =
            self.ends.iter().map(|&end| parser.parse(&self.waiting[std::mem::replace(&mut start, end)..end]));
        let frame =
            Frame::new(&self.columns, self.converter.convert_rows(rows).map_err(refused)?, self.len());
        self.waiting.clear();
        self.ends.clear();
        Ok(frame)
    }
}

/// Gathers pairs into batches.
#[derive(Default)]
pub struct PairWriter(Buffer);

impl PairWriter {
    /// The key is `group` and then `order`.
    #[inline]
    pub fn write(&mut self, group: &[u8], order: &[&[u8]], value: &[&[u8]], out: &mut Pairs) -> Result<()> {
        let length = |parts: &[&[u8]]| parts.iter().map(|part| part.len()).sum::<usize>();
        let varint_length = (group.len() | 1).ilog2() as usize / 7 + 1;
        self.0.put_varint((group.len() + length(order)) as u64);
        self.0.put_varint((varint_length + length(value)) as u64);
        self.0.put(group);
        order.iter().for_each(|part| self.0.put(part));
        self.0.put_varint(group.len() as u64);
        value.iter().for_each(|part| self.0.put(part));
        if self.0.len() >= SIZE { self.flush(out) } else { Ok(()) }
    }

    pub fn flush(&mut self, out: &mut Pairs) -> Result<()> {
        if !self.0.is_empty() {
            out(&self.0)?;
            self.0.clear();
        }
        Ok(())
    }
}

/// The group of a shuffled pair, and the rest of its value.
#[inline]
pub fn group_of<'p>(key: &'p [u8], mut value: &'p [u8]) -> Decoded<(&'p [u8], &'p [u8])> {
    let length = take_varint(&mut value)? as usize;
    Ok((key.get(..length).ok_or(Malformed("a group is longer than its key"))?, value))
}

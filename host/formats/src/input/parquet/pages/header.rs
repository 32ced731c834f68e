//! What the header of a page says. The library keeps that to itself until it has read the whole page.

use crate::input::parquet::thrift;

const DATA_PAGE: u64 = 0;
const INDEX_PAGE: u64 = 1;
const PLAIN: u64 = 0;
const PLAIN_DICTIONARY: u64 = 2;
const RLE: u64 = 3;
const RLE_DICTIONARY: u64 = 8;

#[derive(Default)]
pub struct Header {
    /// Of the header itself.
    pub length: u64,
    pub compressed_size: u64,
    pub size: u64,
    /// The number of values, nulls among them.
    pub levels: u64,
    pub has_checksum: bool,
    kind: u64,
    encoding: u64,
    definition_encoding: u64,
    repetition_encoding: u64,
}

impl Header {
    /// Reads the `PageHeader` of parquet.thrift, with its `DataPageHeader`.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let mut header = Self::default();
        let mut input = bytes;
        thrift::each_field(&mut input, |id, kind, input| {
            header.has_checksum |= id == 4;
            match id {
                1 => header.kind = thrift::natural(input)?,
                2 => header.size = thrift::natural(input)?,
                3 => header.compressed_size = thrift::natural(input)?,
                5 => header.parse_data(input)?,
                _ => thrift::skip(kind, input)?,
            }
            Some(())
        })?;
        header.length = (bytes.len() - input.len()) as u64;
        let sizes = [header.size, header.compressed_size, header.levels];
        sizes.iter().all(|&size| size <= i32::MAX as u64).then_some(header)
    }

    fn parse_data(&mut self, input: &mut &[u8]) -> Option<()> {
        thrift::each_field(input, |id, kind, input| {
            match id {
                1 => self.levels = thrift::natural(input)?,
                2 => self.encoding = thrift::natural(input)?,
                3 => self.definition_encoding = thrift::natural(input)?,
                4 => self.repetition_encoding = thrift::natural(input)?,
                _ => thrift::skip(kind, input)?,
            }
            Some(())
        })
    }

    pub fn is_index(&self) -> bool {
        self.kind == INDEX_PAGE
    }

    pub fn has_plain_values(&self) -> bool {
        self.kind == DATA_PAGE && self.encoding == PLAIN
    }

    pub fn has_indices(&self) -> bool {
        self.kind == DATA_PAGE && matches!(self.encoding, PLAIN_DICTIONARY | RLE_DICTIONARY)
    }

    /// Whether the levels that a column has are in runs, and not in the packing of the first writers.
    pub fn has_runs(&self, defined: bool, repeated: bool) -> bool {
        (!defined || self.definition_encoding == RLE) && (!repeated || self.repetition_encoding == RLE)
    }
}

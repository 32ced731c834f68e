//! Cuts a huge page into small ones as it is decompressed.
//!
//! A page is its repetition levels, its definition levels and its values. The levels take a few bits each and are
//! held whole.

use std::io::{BufRead, BufReader, Cursor, ErrorKind, Read, Result, Take};

use mrhost_wire::Buffer;
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::Page;
use parquet::schema::types::ColumnDescriptor;

use super::header::Header;
use super::runs::{RunDecoder, write_indices, write_levels};

/// A slice ends at about this many bytes of values, or else at this many levels.
const SLICE: usize = 128 << 10;
const MOST_LEVELS: usize = 8 << 10;

type Content = BufReader<Take<Box<dyn Read + Send>>>;

/// How the values of a page are spelled.
#[derive(Clone, Copy)]
pub enum Values {
    Fixed(usize),
    /// Each after its length in four bytes.
    Sized,
    Indices,
}

impl Values {
    /// None if the page cannot be cut.
    pub fn of(header: &Header, column: &ColumnDescriptor) -> Option<Self> {
        if !header.has_runs(column.max_def_level() > 0, column.max_rep_level() > 0) {
            return None;
        }
        match column.physical_type() {
            _ if header.has_indices() => Some(Self::Indices),
            _ if !header.has_plain_values() => None,
            Physical::BOOLEAN => None,
            Physical::INT32 | Physical::FLOAT => Some(Self::Fixed(4)),
            Physical::INT64 | Physical::DOUBLE => Some(Self::Fixed(8)),
            Physical::INT96 => Some(Self::Fixed(12)),
            Physical::FIXED_LEN_BYTE_ARRAY => Some(Self::Fixed(column.type_length().max(1) as usize)),
            Physical::BYTE_ARRAY => Some(Self::Sized),
        }
    }
}

struct Levels {
    greatest: u32,
    width: u8,
    runs: Cursor<Vec<u8>>,
    decoder: RunDecoder,
    /// Those that are decoded and in no slice yet.
    ready: Vec<u32>,
}

impl Levels {
    fn new(greatest: i16, content: &mut Content) -> Result<Self> {
        let width = (16 - greatest.leading_zeros()) as u8;
        let mut runs = Vec::new();
        if width > 0 {
            let length = read_length(content)?;
            append(content, length, &mut runs)?;
        }
        let decoder = RunDecoder::new(width)?;
        Ok(Self { greatest: greatest as u32, width, runs: Cursor::new(runs), decoder, ready: Vec::new() })
    }

    fn decode(&mut self, count: usize) -> Result<()> {
        if self.width == 0 {
            self.ready.resize(count, 0);
        }
        self.decoder.read(&mut self.runs, count - self.ready.len(), &mut self.ready)
    }

    fn write(&mut self, count: usize, out: &mut Buffer) {
        if self.width > 0 {
            write_levels(&self.ready[..count], self.width, out);
        }
        self.ready.drain(..count);
    }
}

pub struct Slices {
    content: Content,
    /// How many levels are in no slice yet.
    left: u64,
    repetition: Levels,
    definition: Levels,
    values: Values,
    indices: Option<RunDecoder>,
}

impl Slices {
    pub fn new(
        content: Take<Box<dyn Read + Send>>,
        levels: u64,
        values: Values,
        column: &ColumnDescriptor,
    ) -> Result<Self> {
        let mut content = BufReader::with_capacity(64 << 10, content);
        let repetition = Levels::new(column.max_rep_level(), &mut content)?;
        let definition = Levels::new(column.max_def_level(), &mut content)?;
        let mut indices = None;
        if let Values::Indices = values {
            let mut width = [0];
            content.read_exact(&mut width)?;
            indices = Some(RunDecoder::new(width[0])?);
        }
        Ok(Self { content, left: levels, repetition, definition, values, indices })
    }

    pub fn is_finished(&self) -> bool {
        self.left == 0
    }

    pub fn cut(&mut self) -> Result<Page> {
        let most = match self.values {
            Values::Fixed(width) => (SLICE / width).clamp(1, MOST_LEVELS),
            Values::Sized | Values::Indices => MOST_LEVELS,
        };
        let most = self.left.min(most as u64) as usize;
        self.repetition.decode(most)?;
        self.definition.decode(most)?;
        let mut values = Vec::new();
        let count = self.take_values(&mut values)?;
        self.left -= count as u64;
        if self.is_finished() {
            // Gzip and zstd check what they gave only at their end.
            std::io::copy(&mut self.content, &mut std::io::sink())?;
        }
        let mut levels = Buffer::new();
        self.repetition.write(count, &mut levels);
        self.definition.write(count, &mut levels);
        Ok(Page::DataPage {
            buf: [&levels[..], &values].concat().into(),
            num_values: count as u32,
            encoding: if self.indices.is_some() { Encoding::RLE_DICTIONARY } else { Encoding::PLAIN },
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        })
    }

    /// Appends the values of the first levels that are ready, and returns how many levels those are.
    fn take_values(&mut self, out: &mut Vec<u8>) -> Result<usize> {
        let Levels { ready, greatest, .. } = &self.definition;
        let present = ready.iter().filter(|&level| level == greatest).count();
        if let Some(decoder) = &mut self.indices {
            let mut indices = Vec::with_capacity(present);
            decoder.read(&mut self.content, present, &mut indices)?;
            write_indices(&indices, out);
        } else if let Values::Fixed(width) = self.values {
            append(&mut self.content, present * width, out)?;
        } else {
            for (index, _) in ready.iter().enumerate().filter(|(_, level)| *level == greatest) {
                if out.len() >= SLICE {
                    return Ok(index);
                }
                let length = read_length(&mut self.content)?;
                out.extend_from_slice(&(length as u32).to_le_bytes());
                append(&mut self.content, length, out)?;
            }
        }
        Ok(ready.len())
    }
}

fn read_length(content: &mut Content) -> Result<usize> {
    let mut length = [0; 4];
    content.read_exact(&mut length)?;
    Ok(u32::from_le_bytes(length) as usize)
}

/// Moves `length` bytes to `out`, which grows only by what is really there.
fn append(content: &mut Content, mut length: usize, out: &mut Vec<u8>) -> Result<()> {
    while length > 0 {
        let known = content.fill_buf()?;
        if known.is_empty() {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        let taken = length.min(known.len());
        out.extend_from_slice(&known[..taken]);
        content.consume(taken);
        length -= taken;
    }
    Ok(())
}

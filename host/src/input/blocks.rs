//! Cuts a stream of text into blocks of whole records.

use std::io::Read;
use std::ops::Range;

use mrhost_wire::{Buffer, batch};

use super::csv::quotes;
use crate::error::Error;
use crate::limits::oversized;

pub const BOM: &[u8] = b"\xef\xbb\xbf";

/// Where records end.
#[derive(Clone, Copy)]
pub enum Framing {
    /// At every line break.
    Lines,
    /// At line breaks outside quotes, in CSV with this delimiter.
    Quoted(u8),
    /// After so many bytes.
    Fixed(usize),
    /// At the end of the stream.
    Whole,
}

impl Framing {
    /// The end of the last whole record in `bytes`, which start with a record.
    fn last_end(self, bytes: &[u8]) -> Option<usize> {
        // A carriage return at the very end may be half of a line break.
        let text = bytes.strip_suffix(b"\r").unwrap_or(bytes);
        let last_break =
            |range: Range<usize>| Some(range.start + memchr::memrchr2(b'\n', b'\r', &text[range])? + 1);
        match self {
            Self::Lines => last_break(0..text.len()),
            Self::Quoted(delimiter) => {
                let skipped = if text.starts_with(BOM) { BOM.len() } else { 0 };
                let outside = quotes::outside(&text[skipped..], delimiter, false);
                outside.filter_map(|range| last_break(range.start + skipped..range.end + skipped)).last()
            }
            Self::Fixed(size) => Some(bytes.len() / size * size).filter(|&end| end > 0),
            Self::Whole => None,
        }
    }
}

/// Why no block could be read.
pub enum Stop {
    Io(std::io::Error),
    /// The record at this offset is too large.
    Oversized(u64, Error),
}

pub struct Blocks<'r> {
    input: Box<dyn Read + Send + 'r>,
    framing: Framing,
    most: usize,
    /// What was read past the end of the last block, and its offset.
    carry: Vec<u8>,
    pub offset: u64,
}

impl<'r> Blocks<'r> {
    /// `input` starts with a record, at `offset`. None may be larger than `most`.
    pub fn new(input: Box<dyn Read + Send + 'r>, offset: u64, framing: Framing, most: usize) -> Self {
        Self { input, framing, most, carry: Vec::new(), offset }
    }

    /// Reads about `size` bytes of records into `block`, and returns their offset; none at the end.
    pub fn next_of(&mut self, size: usize, block: &mut Buffer) -> Result<Option<u64>, Stop> {
        block.clear();
        block.put(&self.carry);
        let mut step = size;
        let end = loop {
            // Two more for a line break, so that a record of just the limit passes.
            let wanted = step.min((self.most + 2).saturating_sub(block.len())).max(1);
            let read = fill(&mut self.input, block.room(wanted)).map_err(Stop::Io)?;
            block.advance(read);
            match self.framing.last_end(block) {
                _ if read < wanted => break block.len(),
                Some(end) => break end,
                None if block.len() > self.most + 2 => {
                    return Err(Stop::Oversized(self.offset, self.oversized()));
                }
                None => step = block.len().min(self.most / 4).max(size),
            }
        };
        self.carry.clear();
        self.carry.extend(&block[end..]);
        block.truncate(end);
        self.offset += end as u64;
        Ok((end > 0).then_some(self.offset - end as u64))
    }

    /// Reads a batch's worth of records.
    pub fn next(&mut self, block: &mut Buffer) -> Result<Option<u64>, Stop> {
        self.next_of(batch::SIZE, block)
    }

    fn oversized(&self) -> Error {
        match self.framing {
            Framing::Quoted(_) => {
                oversized(self.most).note("a quote that is never closed has this effect too")
            }
            _ => oversized(self.most),
        }
    }
}

/// Reads until `buffer` is full or the input ends, so that nothing depends on the size of one read.
pub fn fill(input: &mut impl Read, buffer: &mut [u8]) -> std::io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match input.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(read) => filled += read,
            Err(cause) if cause.kind() == std::io::ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
    Ok(filled)
}

/// Where the first record of a block at `offset` starts: a file's byte order mark is no part of it.
pub fn first_byte(block: &[u8], offset: u64) -> usize {
    if offset == 0 && block.starts_with(BOM) { BOM.len() } else { 0 }
}

/// Calls `each` with the place of each of `bytes` in `block`, in order.
#[inline(always)]
pub fn each_of<const N: usize>(bytes: [u8; N], block: &[u8], mut each: impl FnMut(usize)) {
    let (chunks, rest) = block.as_chunks::<64>();
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    let splats = bytes.map(wide::u8x16::splat);
    for (index, chunk) in chunks.iter().chain([&last]).enumerate() {
        let mut mask = 0;
        for (quarter, bytes) in chunk.as_chunks::<16>().0.iter().enumerate() {
            let bytes = wide::u8x16::from_array(*bytes);
            let found =
                splats.iter().fold(wide::u8x16::splat(0), |found, &splat| found | bytes.simd_eq(splat));
            mask |= u64::from(found.to_bitmask()) << (16 * quarter);
        }
        while mask != 0 {
            each(64 * index + mask.trailing_zeros() as usize);
            mask &= mask - 1;
        }
    }
}

/// Calls `each` with every line of a block from `start` on, less its line break: LF, CRLF or CR.
#[inline(always)]
pub fn each_line(block: &[u8], mut start: usize, mut each: impl FnMut(Range<usize>)) {
    each_of(
        [b'\n', b'\r'],
        block,
        #[inline(always)]
        |at| {
            if at >= start {
                each(start..at);
                start = at + 1 + usize::from(block[at] == b'\r' && block.get(at + 1) == Some(&b'\n'));
            }
        },
    );
    if start < block.len() {
        each(start..block.len());
    }
}

/// The number of lines in a block.
pub fn count_lines(block: &[u8]) -> u64 {
    let mut count = 0;
    each_line(block, 0, |_| count += 1);
    count
}

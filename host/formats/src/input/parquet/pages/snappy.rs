//! Decompresses a page of raw Snappy a block at a time.
//!
//! The format is one stream, and the library wants it whole. But Google's compressor and its ports work on 64 KiB at a
//! time and never refer to an earlier block, so each can be found by its tags and decompressed alone.

use std::io::{Cursor, Read, Result};
use std::ops::Range;

use mrhost_wire::{Buffer, take_varint};
use snap::raw::Decoder;

use super::chunk::Chunk;

const BLOCK: usize = 64 << 10;
/// Above the most that a block is compressed to.
const COMPRESSED_BLOCK: usize = 80 << 10;

pub struct Snappy {
    chunk: Chunk,
    page: Range<u64>,
    /// Where the next block starts.
    next: u64,
    /// The size of the blocks before it.
    produced: usize,
    block: Cursor<Vec<u8>>,
}

impl Snappy {
    pub fn new(chunk: Chunk, page: Range<u64>) -> Self {
        Self { chunk, next: page.start, page, produced: 0, block: Cursor::default() }
    }

    fn compressed(&self, start: u64, most: usize) -> Result<bytes::Bytes> {
        let length = (self.page.end - start).min(most as u64) as usize;
        let mut bytes = self.chunk.at_least(start, length)?;
        bytes.truncate(length);
        Ok(bytes)
    }

    fn refill(&mut self) -> Result<()> {
        let bytes = self.compressed(self.next, COMPRESSED_BLOCK)?;
        let mut tags = &bytes[..];
        if self.next == self.page.start {
            _ = take_varint(&mut tags);
        }
        if let Some((length, block)) = first_block(tags) {
            self.next += (bytes.len() - tags.len() + length) as u64;
            self.produced += block.len();
            self.block = Cursor::new(block);
        } else {
            // Another compressor made it, or it is damaged.
            let whole = Decoder::new().decompress_vec(&self.compressed(self.page.start, usize::MAX)?)?;
            self.next = self.page.end;
            self.block = Cursor::new(whole);
            self.block.set_position(self.produced as u64);
        }
        Ok(())
    }
}

/// How many bytes of `tags` the first block takes, and its content.
fn first_block(tags: &[u8]) -> Option<(usize, Vec<u8>)> {
    let mut length = 0;
    let mut size = 0;
    while size < BLOCK
        && let Some(&tag) = tags.get(length)
    {
        let upper = usize::from(tag >> 2);
        let (taken, given) = match tag & 3 {
            0 if upper < 60 => (2 + upper, 1 + upper),
            0 => {
                let digits = tags.get(length + 1..length + upper - 58)?;
                let literal = 1 + digits.iter().rfold(0, |number, &digit| number << 8 | usize::from(digit));
                (1 + digits.len() + literal, literal)
            }
            1 => (2, 4 + upper % 8),
            2 => (3, 1 + upper),
            _ => (5, 1 + upper),
        };
        length += taken;
        size += given;
    }
    let mut alone = Buffer::new();
    alone.put_varint(size as u64);
    alone.put(tags.get(..length).filter(|block| !block.is_empty())?);
    Some((length, Decoder::new().decompress_vec(&alone).ok()?))
}

impl Read for Snappy {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        if self.block.position() >= self.block.get_ref().len() as u64 && self.next < self.page.end {
            self.refill()?;
        }
        self.block.read(buffer)
    }
}

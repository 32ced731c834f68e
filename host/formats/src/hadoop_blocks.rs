//! The framing of Hadoop's Snappy and LZ4 codecs, which is not that of the `snzip` and `lz4` commands.
//!
//! A block is its plain length, then chunks until that length is made up, each after its stored length. Lengths are
//! big-endian and 32 bits. There is no checksum and no mark at the end.

use std::io::{BufRead, Cursor, Error, ErrorKind, Read, Result, Write};

/// Hadoop cuts chunks to the size of its buffer, which is 256 KiB unless it is set otherwise.
const LARGEST_CHUNK: usize = 64 << 20;
/// Neither codec can expand a byte to more than this many.
const LARGEST_RATIO: usize = 255;

/// Decompresses a chunk into a buffer, and returns its plain length.
type Expand = fn(&[u8], &mut [u8]) -> Option<usize>;

pub struct Decoder<R> {
    input: R,
    expand: Expand,
    /// The plain bytes of the current block that are still to be decompressed.
    left: usize,
    stored: Vec<u8>,
    plain: Cursor<Vec<u8>>,
}

/// Whether `head` has the two lengths with which such a file starts.
pub fn is_start(head: &[u8]) -> bool {
    let ([plain, stored, ..], _) = head.as_chunks() else { return false };
    let plain = u32::from_be_bytes(*plain) as usize;
    let stored = u32::from_be_bytes(*stored) as usize;
    (1..=LARGEST_CHUNK).contains(&plain) && (2..=(plain + plain / 6 + 32).min(1 << 20)).contains(&stored)
}

fn damaged() -> Error {
    Error::new(ErrorKind::InvalidData, "it is damaged, or not compressed as its name says")
}

impl<R: BufRead> Decoder<R> {
    pub fn snappy(input: R) -> Self {
        Self::new(input, |stored, plain| snap::raw::Decoder::new().decompress(stored, plain).ok())
    }

    pub fn lz4(input: R) -> Self {
        Self::new(input, |stored, plain| lz4_flex::block::decompress_into(stored, plain).ok())
    }

    fn new(input: R, expand: Expand) -> Self {
        Self { input, expand, left: 0, stored: Vec::new(), plain: Cursor::default() }
    }

    fn length(&mut self) -> Result<usize> {
        let mut bytes = [0; 4];
        self.input.read_exact(&mut bytes)?;
        Ok(u32::from_be_bytes(bytes) as usize)
    }

    fn read_chunk(&mut self) -> Result<()> {
        let length = self.length()?;
        if length > LARGEST_CHUNK {
            return Err(damaged());
        }
        self.stored.resize(length, 0);
        self.input.read_exact(&mut self.stored)?;
        self.plain.set_position(0);
        let plain = self.plain.get_mut();
        plain.resize(self.left.min(length.saturating_mul(LARGEST_RATIO)).min(LARGEST_CHUNK), 0);
        let length = (self.expand)(&self.stored, plain).ok_or_else(damaged)?;
        plain.truncate(length);
        self.left -= length;
        Ok(())
    }
}

impl<R: BufRead> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        while self.plain.fill_buf()?.is_empty() {
            if self.left > 0 {
                self.read_chunk()?;
            } else if self.input.fill_buf()?.is_empty() {
                return Ok(0);
            } else {
                self.left = self.length()?;
            }
        }
        self.plain.read(buffer)
    }
}

/// Makes a block of one chunk of each write, which must fit the buffer of Hadoop's decoder.
pub struct Encoder<W> {
    out: W,
    compress: fn(&[u8]) -> Result<Vec<u8>>,
    is_empty: bool,
}

impl<W: Write> Encoder<W> {
    pub fn snappy(out: W) -> Self {
        Self { out, compress: |plain| Ok(snap::raw::Encoder::new().compress_vec(plain)?), is_empty: true }
    }

    pub fn lz4(out: W) -> Self {
        Self { out, compress: |plain| Ok(lz4_flex::block::compress(plain)), is_empty: true }
    }

    /// Hadoop writes an empty stream as one block with no chunk.
    pub fn finish(mut self) -> Result<W> {
        if self.is_empty {
            self.out.write_all(&[0; 4])?;
        }
        Ok(self.out)
    }
}

impl<W: Write> Write for Encoder<W> {
    fn write(&mut self, plain: &[u8]) -> Result<usize> {
        let stored = (self.compress)(plain)?;
        self.out.write_all(
            [plain.len(), stored.len()].map(|length| (length as u32).to_be_bytes()).as_flattened(),
        )?;
        self.out.write_all(&stored)?;
        self.is_empty = false;
        Ok(plain.len())
    }

    fn flush(&mut self) -> Result<()> {
        self.out.flush()
    }
}

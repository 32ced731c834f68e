//! Cuts a stream of text into blocks of whole records.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use mrhost_wire::{Buffer, batch};

use mrhost_base::error::Error;
use mrhost_base::limits::oversized;

pub const BOM: &[u8] = b"\xef\xbb\xbf";

/// Where records end.
pub trait Framing: Send + Sync {
    /// The end of the last record that is known to be whole in `bytes`, which start with a record.
    fn last_end(&self, bytes: &[u8]) -> Option<usize>;

    /// How many bytes past a record of up to `most` it can take to see that the record has ended.
    fn lookahead(&self, _most: usize) -> usize {
        "\r\n".len()
    }

    /// What else can be the cause, when a record seems too large.
    fn hint(&self) -> Option<&'static str> {
        None
    }
}

/// A record ends at every line break.
pub struct Lines;

impl Framing for Lines {
    fn last_end(&self, bytes: &[u8]) -> Option<usize> {
        // A carriage return at the very end may be half of a line break.
        let text = bytes.strip_suffix(b"\r").unwrap_or(bytes);
        memchr::memrchr2(b'\n', b'\r', text).map(|at| at + 1)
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
    framing: Arc<dyn Framing>,
    most: usize,
    /// What was read past the end of the last block, and its offset.
    carry: Vec<u8>,
    pub offset: u64,
    /// Whether the last block reached the end of the input.
    pub is_drained: bool,
}

impl<'r> Blocks<'r> {
    /// `input` starts with a record, at `offset`. None may be larger than `most`.
    pub fn new(
        input: Box<dyn Read + Send + 'r>,
        offset: u64,
        framing: Arc<dyn Framing>,
        most: usize,
    ) -> Self {
        Self { input, framing, most, carry: Vec::new(), offset, is_drained: false }
    }

    /// Reads about `size` bytes of records into `block`, and returns their offset; none at the end.
    pub fn next_of(&mut self, size: usize, block: &mut Buffer) -> Result<Option<u64>, Stop> {
        block.clear();
        block.put(&self.carry);
        // So that a record of just the limit passes.
        let room = self.most + self.framing.lookahead(self.most);
        let mut step = size;
        let end = loop {
            let wanted = step.min(room.saturating_sub(block.len())).max(1);
            let read = fill(&mut self.input, block.room(wanted)).map_err(Stop::Io)?;
            block.advance(read);
            self.is_drained = read < wanted;
            match self.framing.last_end(block) {
                _ if self.is_drained => break block.len(),
                Some(end) => break end,
                None if block.len() > room => {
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
        let error = oversized(self.most);
        match self.framing.hint() {
            Some(hint) => error.note(hint),
            None => error,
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

/// Where the line break that starts at `at` ends. At the end of `text` there is none.
#[inline(always)]
pub fn after_break(text: &[u8], at: usize) -> usize {
    match text[at..] {
        [] => at,
        [b'\r', b'\n', ..] => at + 2,
        _ => at + 1,
    }
}

/// The number of line breaks in `text`.
pub fn count_breaks(text: &[u8]) -> u64 {
    let lone_returns = memchr::memchr_iter(b'\r', text).filter(|at| text.get(at + 1) != Some(&b'\n'));
    (memchr::memchr_iter(b'\n', text).count() + lone_returns.count()) as u64
}

/// Counts the line breaks of a stream, a stretch at a time.
pub struct LineCounter<R> {
    input: R,
    chunk: Vec<u8>,
}

impl<R: Read> LineCounter<R> {
    pub fn new(input: R) -> Self {
        Self { input, chunk: Vec::new() }
    }

    /// The number of line breaks that start in the next `size` bytes.
    pub fn breaks_in(&mut self, size: usize) -> std::io::Result<u64> {
        let after_return = self.chunk.ends_with(b"\r");
        self.chunk.resize(size, 0);
        let read = fill(&mut self.input, &mut self.chunk)?;
        self.chunk.truncate(read);
        Ok(count_breaks(&self.chunk) - u64::from(after_return && self.chunk.starts_with(b"\n")))
    }
}

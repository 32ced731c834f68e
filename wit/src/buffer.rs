//! A byte buffer tuned for many tiny writes, and the varints that frame them.

use std::num::NonZeroU64;

use crate::{Decoded, Malformed};

/// The varints of the numbers below this have at most eight bytes.
const WORD_VARINTS: u64 = 1 << 56;

/// A growing run of bytes.
///
/// It keeps initialised room past its end, so that a short write is one fixed-width store. A copy of
/// variable length is a call, and in WebAssembly a call into the runtime.
#[derive(Clone, Default)]
pub struct Buffer {
    bytes: Vec<u8>,
    length: usize,
}

impl Buffer {
    /// An empty buffer.
    pub const fn new() -> Self {
        Self { bytes: Vec::new(), length: 0 }
    }

    /// Drops all but the first `length` bytes.
    #[inline]
    pub fn truncate(&mut self, length: usize) {
        self.length = self.length.min(length);
    }

    /// Drops everything, and keeps the memory.
    #[inline]
    pub fn clear(&mut self) {
        self.length = 0;
    }

    /// How many bytes were written.
    #[inline]
    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether nothing was written.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// `size` bytes of room past the end; [`Self::advance`] makes them part of the buffer.
    #[inline(always)]
    pub fn room(&mut self, size: usize) -> &mut [u8] {
        if self.bytes.get(self.length..).is_none_or(|spare| spare.len() < size) {
            return &mut self.grow(size)[..size];
        }
        &mut self.bytes[self.length..][..size]
    }

    /// Takes in `size` bytes that were written to [`Self::room`].
    #[inline(always)]
    pub fn advance(&mut self, size: usize) {
        self.length += size;
    }

    #[cold]
    #[inline(never)]
    fn grow(&mut self, size: usize) -> &mut [u8] {
        // Zeroing makes memory resident, so run only a little ahead; the vector itself still doubles.
        let needed = self.length + size;
        self.bytes.resize(needed + needed.clamp(64, 1 << 16), 0);
        &mut self.bytes[self.length..needed]
    }

    /// The first `N` bytes. Those past the end are of no meaning.
    #[inline(always)]
    pub fn padded_head<const N: usize>(&mut self) -> [u8; N] {
        if self.bytes.len() < N {
            self.grow(N);
        }
        self.bytes.first_chunk().copied().unwrap_or([0; N])
    }

    /// Appends one byte.
    #[inline(always)]
    pub fn push(&mut self, byte: u8) {
        self.put_first([byte], 1);
    }

    /// Appends the first `length` bytes of `array`.
    #[inline(always)]
    pub fn put_first<const N: usize>(&mut self, array: [u8; N], length: usize) {
        let end = self.length + length.min(N);
        self.room(N).copy_from_slice(&array);
        self.length = end;
    }

    /// Appends `bytes`.
    #[inline(always)]
    pub fn put(&mut self, bytes: &[u8]) {
        copy(bytes, self.room(bytes.len()));
        self.length += bytes.len();
    }

    /// Appends the first `length` bytes of `source`: faster than [`Self::put`] where `source` runs on.
    #[inline(always)]
    pub fn put_prefix(&mut self, source: &[u8], length: usize) {
        match source.first_chunk::<16>() {
            Some(chunk) if length <= 16 => self.put_first(*chunk, length),
            _ => self.put(&source[..length]),
        }
    }

    /// Appends an unsigned LEB128 number.
    #[inline(always)]
    pub fn put_varint(&mut self, number: u64) {
        match number {
            ..0x80 => self.push(number as u8),
            0x80..WORD_VARINTS => {
                // No branch depends on the length, which differs from one number of a column to the next.
                let last = number.ilog2() / 7;
                let goes_on = 0x8080_8080_8080_8080 & ((1 << (8 * last)) - 1);
                self.put_first((spread(number) | goes_on).to_le_bytes(), last as usize + 1);
            }
            _ => self.put_long_varint(number),
        }
    }

    #[inline(never)]
    fn put_long_varint(&mut self, number: u64) {
        self.put_first((spread(number % WORD_VARINTS) | 0x8080_8080_8080_8080).to_le_bytes(), 8);
        self.put_varint(number / WORD_VARINTS);
    }

    /// Replaces the `width` placeholder bytes at `at` with one or two varints, moving what follows.
    #[cold]
    #[inline(never)]
    pub fn splice_varints(&mut self, at: usize, width: usize, numbers: &[u64]) {
        // A varint spoils the bytes after it, so they are first written at the end.
        let end = self.length;
        numbers.iter().for_each(|&number| self.put_varint(number));
        let size = self.length - end;
        let varints = &mut [0; 20][..size];
        copy(&self[end..], varints);
        self.bytes.copy_within(at + width..end, at + size);
        copy(varints, &mut self.bytes[at..at + size]);
        self.length = end - width + size;
    }
}

impl std::ops::Deref for Buffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}

impl std::ops::DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[..self.length]
    }
}

impl std::io::Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.put(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// Each seven bits of a number below [`WORD_VARINTS`] in a byte of their own.
#[inline(always)]
fn spread(number: u64) -> u64 {
    let halves = (number & 0x0fff_ffff) | number >> 28 << 32;
    let quarters = (halves & 0x0000_3fff_0000_3fff) | (halves & 0x0fff_c000_0fff_c000) << 2;
    (quarters & 0x007f_007f_007f_007f) | (quarters & 0x3f80_3f80_3f80_3f80) << 1
}

/// As `to.copy_from_slice(from)`, but with no call for up to 32 bytes.
#[inline(always)]
pub fn copy(from: &[u8], to: &mut [u8]) {
    #[inline(always)]
    fn both_ends<const N: usize>(from: &[u8], to: &mut [u8]) {
        let last = from.len() - N;
        to[..N].copy_from_slice(&from[..N]);
        to[last..].copy_from_slice(&from[last..]);
    }
    let length = from.len();
    match length {
        0 => {}
        1..4 => {
            to[0] = from[0];
            to[length / 2] = from[length / 2];
            to[length - 1] = from[length - 1];
        }
        4..8 => both_ends::<4>(from, to),
        8..=16 => both_ends::<8>(from, to),
        17..=32 => both_ends::<16>(from, to),
        _ => to.copy_from_slice(from),
    }
}

/// Whether `mark`, given the bytes eight at a time, sets the top bit of any. It may see a byte more than once.
#[inline(always)]
pub fn any_byte(bytes: &[u8], mark: impl Fn(u64) -> u64) -> bool {
    let marks = if let Some(last) = bytes.last_chunk() {
        let words = bytes.as_chunks().0.iter();
        words.fold(mark(u64::from_le_bytes(*last)), |marks, word| marks | mark(u64::from_le_bytes(*word)))
    } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        mark(u64::from(u32::from_le_bytes(*first)) | u64::from(u32::from_le_bytes(*last)) << 32)
    } else if let (Some(&first), Some(&last)) = (bytes.first(), bytes.last()) {
        mark(u64::from_le_bytes([first, bytes[bytes.len() / 2], last, b'.', b'.', b'.', b'.', b'.']))
    } else {
        0
    };
    marks & 0x8080_8080_8080_8080 != 0
}

/// Takes an unsigned LEB128 number off the front of `bytes`. It is faster where they run on past the number.
#[inline(always)]
pub fn take_varint(bytes: &mut &[u8]) -> Decoded<u64> {
    let (number, rest) = match **bytes {
        [only @ ..0x80, ref rest @ ..] => (only.into(), rest),
        [low, high @ ..0x80, ref rest @ ..] => (u64::from(low & 0x7f) | u64::from(high) << 7, rest),
        _ => match split_word_varint(bytes) {
            Some(split) => split,
            None => split_any_varint(bytes)?,
        },
    };
    *bytes = rest;
    Ok(number)
}

/// A number that ends within the next eight bytes, and what follows it. It has no loop, because in a guest each turn
/// of one also looks at the clock.
#[inline(always)]
fn split_word_varint(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let word = u64::from_le_bytes(*bytes.first_chunk()?);
    let ends = NonZeroU64::new(!word & 0x8080_8080_8080_8080)?;
    let own = word & (ends.get() ^ (ends.get() - 1));
    let quarters = (own & 0x007f_007f_007f_007f) | (own & 0x7f00_7f00_7f00_7f00) >> 1;
    let halves = (quarters & 0x0000_3fff_0000_3fff) | (quarters & 0x3fff_0000_3fff_0000) >> 2;
    let number = (halves & 0x0fff_ffff) | halves >> 32 << 28;
    Some((number, &bytes[ends.trailing_zeros() as usize / 8 + 1..]))
}

#[inline(never)]
fn split_any_varint(mut bytes: &[u8]) -> Decoded<(u64, &[u8])> {
    let mut number = 0;
    for shift in (0..63).step_by(7) {
        let [byte] = take_array(&mut bytes)?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok((number, bytes));
        }
    }
    match take_array(&mut bytes)? {
        [last @ ..=1] => Ok((number | u64::from(last) << 63, bytes)),
        _ => Err(Malformed::RANGE),
    }
}

/// Takes `length` bytes off the front of `bytes`.
#[inline(always)]
pub(crate) fn take<'a>(bytes: &mut &'a [u8], length: u64) -> Decoded<&'a [u8]> {
    let length = usize::try_from(length).map_err(|_| Malformed::SHORT)?;
    let (front, rest) = bytes.split_at_checked(length).ok_or(Malformed::SHORT)?;
    *bytes = rest;
    Ok(front)
}

/// Takes `N` bytes off the front of `bytes`.
#[inline(always)]
pub(crate) fn take_array<const N: usize>(bytes: &mut &[u8]) -> Decoded<[u8; N]> {
    let (front, rest) = bytes.split_first_chunk().ok_or(Malformed::SHORT)?;
    *bytes = rest;
    Ok(*front)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_varint_of_any_length_reads_back_unless_it_is_cut_or_too_large() {
        for number in (0..64).flat_map(|bits| [1u64 << bits, u64::MAX >> bits, 0x9e37_79b9_7f4a_7c15 >> bits])
        {
            let mut out = Buffer::new();
            out.put_varint(number);
            assert_eq!(out.len() as u32, number.ilog2() / 7 + 1);
            let mut input = &out[..];
            assert_eq!(take_varint(&mut input).ok(), Some(number));
            assert!(input.is_empty());
            assert!(take_varint(&mut &out[..out.len() - 1]).is_err());
            out.put(&[0xff; 9]);
            let mut input = &out[..];
            assert_eq!(take_varint(&mut input).ok(), Some(number));
            assert_eq!(input, [0xff; 9]);
        }
        assert!(take_varint(&mut &[0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 2][..]).is_err());
    }
}

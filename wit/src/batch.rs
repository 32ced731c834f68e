//! How records are framed in the batches that cross between host and plugin.

use std::ops::Range;

use crate::buffer::{take, take_array};
use crate::{Buffer, Decoded, Malformed, take_varint};

/// The size at which a batch is sent: large enough to hide a call, small enough to stay in the cache.
pub const SIZE: usize = 64 << 10;

/// Appends a pair whose sides are written by two functions.
#[inline(always)]
pub fn write_pair(out: &mut Buffer, key: impl FnOnce(&mut Buffer), value: impl FnOnce(&mut Buffer)) {
    let start = out.len();
    out.put_first([0, 0], 2);
    key(out);
    let middle = out.len();
    value(out);
    let (key_length, value_length) = (middle - start - 2, out.len() - middle);
    if (key_length | value_length) < 0x80 {
        out[start..start + 2].copy_from_slice(&[key_length as u8, value_length as u8]);
    } else {
        out.splice_varints(start, 2, &[key_length as u64, value_length as u64]);
    }
}

/// Appends a pair.
#[inline]
pub fn put_pair(out: &mut Buffer, key: &[u8], value: &[u8]) {
    out.put_varint(key.len() as u64);
    out.put_varint(value.len() as u64);
    out.put(key);
    out.put(value);
}

/// Takes a key and a value off the front of a batch of pairs.
#[inline(always)]
pub fn take_pair<'a>(batch: &mut &'a [u8]) -> Decoded<(&'a [u8], &'a [u8])> {
    if let [key_length @ ..0x80, value_length @ ..0x80, ref rest @ ..] = **batch {
        let (pair, rest) =
            rest.split_at_checked(usize::from(key_length + value_length)).ok_or(Malformed::SHORT)?;
        *batch = rest;
        return Ok(pair.split_at(key_length.into()));
    }
    let key_length = take_varint(batch)?;
    let value_length = take_varint(batch)?;
    Ok((take(batch, key_length)?, take(batch, value_length)?))
}

/// Calls `each` with the key and value of every pair of a batch.
#[inline]
pub fn each_pair<'a, E: From<Malformed>>(
    mut batch: &'a [u8],
    mut each: impl FnMut(&'a [u8], &'a [u8]) -> Result<(), E>,
) -> Result<(), E> {
    while !batch.is_empty() {
        let (key, value) = take_pair(&mut batch)?;
        each(key, value)?;
    }
    Ok(())
}

/// Appends what `write` writes, after its length.
#[inline(always)]
pub fn write_sized(out: &mut Buffer, write: impl FnOnce(&mut Buffer)) {
    let start = out.len();
    out.push(0);
    write(out);
    match out.len() - start - 1 {
        length @ ..0x80 => out[start] = length as u8,
        length => out.splice_varints(start, 1, &[length as u64]),
    }
}

/// Takes a length, and as many bytes, off the front of a batch.
#[inline(always)]
pub fn take_sized<'a>(batch: &mut &'a [u8]) -> Decoded<&'a [u8]> {
    let length = take_varint(batch)?;
    take(batch, length)
}

/// Appends a key, which opens a group, or a value of the open group to a reducer's batch.
#[inline(always)]
pub fn put_group_entry(out: &mut Buffer, bytes: &[u8]) {
    out.put_varint(bytes.len() as u64 + 1);
    out.put(bytes);
}

/// Closes the open group of a reducer's batch.
#[inline(always)]
pub fn put_group_end(out: &mut Buffer) {
    out.push(0);
}

/// Takes a key or value off the front of a reducer's batch, or none at the end of a group.
#[inline(always)]
pub fn take_group_entry<'a>(batch: &mut &'a [u8]) -> Decoded<Option<&'a [u8]>> {
    take_varint(batch)?.checked_sub(1).map(|length| take(batch, length)).transpose()
}

/// Where a record lies in a mapper's batch, and where it came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The record's first byte in the data.
    pub start: u32,
    /// One past its last byte.
    pub end: u32,
    /// Its offset in the input, less the base of the batch.
    pub offset: u32,
}

impl Entry {
    /// The record's place in the data.
    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Writes a mapper's batch.
pub fn put_records(out: &mut Buffer, base: u64, data: &[u8], entries: &[Entry]) {
    out.put(&base.to_le_bytes());
    out.put(&(data.len() as u32).to_le_bytes());
    out.put(&(entries.len() as u32).to_le_bytes());
    out.put(data);
    for (room, entry) in out.room(12 * entries.len()).as_chunks_mut::<12>().0.iter_mut().zip(entries) {
        room[..4].copy_from_slice(&entry.start.to_le_bytes());
        room[4..8].copy_from_slice(&entry.end.to_le_bytes());
        room[8..].copy_from_slice(&entry.offset.to_le_bytes());
    }
    out.advance(12 * entries.len());
}

/// Reads a mapper's batch: its base, its data and its entries.
pub fn take_records(mut batch: &[u8]) -> Decoded<(u64, &[u8], impl ExactSizeIterator<Item = Entry>)> {
    let base = u64::from_le_bytes(take_array(&mut batch)?);
    let length = u32::from_le_bytes(take_array(&mut batch)?);
    let count = u32::from_le_bytes(take_array(&mut batch)?);
    let data = take(&mut batch, length.into())?;
    let entries = take(&mut batch, 12 * u64::from(count))?.as_chunks::<12>().0.iter().map(|entry| {
        let field = |at: usize| u32::from_le_bytes([entry[at], entry[at + 1], entry[at + 2], entry[at + 3]]);
        Entry { start: field(0), end: field(4), offset: field(8) }
    });
    Ok((base, data, entries))
}

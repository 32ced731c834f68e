//! mrhost's own record files: typed, versioned and checksummed. `docs/stored-files.md` gives the layout.

use std::io::{Read, Write};

use bytes::Bytes;
use mrhost_wire::batch::take_sized;
use mrhost_wire::{Buffer, Decoded, Encoder, ValueEncoder};
use serde::{Deserialize, Serialize};

use super::{Codec, old_rests};
use mrhost_base::error::{Error, Result, error, fail};
use mrhost_base::limits::oversized;
use mrhost_base::types::Pair;
use mrhost_storage::Source;

pub const MAGIC: &[u8; 8] = b"\x89MRR\r\n\x1a\n";
/// The versions differ only in the form of a rest, so a file with none has the first.
const VERSION: u32 = 2;
/// A block closes with the first row that takes it past this size.
const BLOCK: usize = 256 << 10;
/// The magic number and the version, before the first frame.
const PREAMBLE: u64 = 12;
/// A frame's length and checksum.
const FRAME: u64 = 8;
/// Where the index starts, and the magic number again.
const TRAILER: u64 = 16;

#[derive(Serialize, Deserialize)]
pub struct Header {
    #[serde(flatten)]
    pub pair: Pair,
    codec: Codec,
    #[serde(skip)]
    has_old_rests: bool,
}

/// It covers the frame's place too, so that one which has moved is found out.
fn checksum(offset: u64, payload: &[&[u8]]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&offset.to_le_bytes());
    payload.iter().for_each(|piece| hasher.update(piece));
    hasher.finalize()
}

pub struct Writer<W> {
    out: W,
    codec: Codec,
    offset: u64,
    /// The open block, and the number of its first row and of the next.
    rows: Vec<u8>,
    first_row: u64,
    next_row: u64,
    index: Vec<u8>,
}

impl<W: Write> Writer<W> {
    pub fn new(mut out: W, pair: &Pair, codec: Codec) -> std::io::Result<Self> {
        let version = if pair.row().holds_rest() { VERSION } else { 1 };
        out.write_all(&[&MAGIC[..], &version.to_le_bytes()].concat())?;
        let mut writer = Self {
            out,
            codec,
            offset: PREAMBLE,
            rows: Vec::new(),
            first_row: 0,
            next_row: 0,
            index: Vec::new(),
        };
        writer.frame(&[&serde_json::to_vec(&Header { pair: pair.clone(), codec, has_old_rests: false })?])?;
        Ok(writer)
    }

    fn frame(&mut self, payload: &[&[u8]]) -> std::io::Result<()> {
        let length: usize = payload.iter().map(|piece| piece.len()).sum();
        let length = u32::try_from(length).map_err(std::io::Error::other)?;
        self.out.write_all([length, checksum(self.offset, payload)].map(u32::to_le_bytes).as_flattened())?;
        self.offset += FRAME + u64::from(length);
        payload.iter().try_for_each(|piece| self.out.write_all(piece))
    }

    /// Appends rows, each after its length.
    pub fn write(&mut self, mut rows: &[u8]) -> std::io::Result<()> {
        while !rows.is_empty() {
            let row = rows;
            take_sized(&mut rows).map_err(std::io::Error::other)?;
            self.rows.extend(&row[..row.len() - rows.len()]);
            self.next_row += 1;
            if self.rows.len() >= BLOCK {
                self.close_block()?;
            }
        }
        Ok(())
    }

    fn close_block(&mut self) -> std::io::Result<()> {
        self.index.extend(self.offset.to_le_bytes());
        let rows = std::mem::take(&mut self.rows);
        let first_row = self.first_row.to_le_bytes();
        match self.codec {
            Codec::None => self.frame(&[&first_row, &rows])?,
            codec => self.frame(&[&first_row, &codec.compress(&rows)?])?,
        }
        self.rows = rows;
        self.rows.clear();
        self.first_row = self.next_row;
        Ok(())
    }

    pub fn finish(mut self) -> std::io::Result<()> {
        if !self.rows.is_empty() {
            self.close_block()?;
        }
        let (start, index) = (self.offset, std::mem::take(&mut self.index));
        self.frame(&[&index])?;
        self.out.write_all([start.to_le_bytes(), *MAGIC].as_flattened())
    }
}

pub fn damaged(source: &Source) -> Error {
    error!(Input, "the record file {} is damaged or truncated", source.name)
}

/// Reads the frames in a stretch of a file.
pub struct Frames<'s> {
    source: &'s Source,
    input: Box<dyn Read + Send>,
    range: std::ops::Range<u64>,
}

impl<'s> Frames<'s> {
    pub fn new(source: &'s Source, range: std::ops::Range<u64>) -> Result<Self> {
        Ok(Self { source, input: source.read(range.clone())?, range })
    }

    fn next(&mut self) -> Result<Vec<u8>> {
        let (source, offset, mut frame) = (self.source, self.range.start, [0; FRAME as usize]);
        let room = self.range.end.checked_sub(offset.saturating_add(FRAME)).ok_or_else(|| damaged(source))?;
        self.input.read_exact(&mut frame).map_err(|cause| source.unreadable(cause))?;
        let [length, expected] = bytemuck::cast::<_, [u32; 2]>(frame).map(u32::from_le);
        if u64::from(length) > room {
            return Err(damaged(source));
        }
        let mut payload = vec![0; length as usize];
        self.input.read_exact(&mut payload).map_err(|cause| source.unreadable(cause))?;
        self.range.start += FRAME + u64::from(length);
        if checksum(offset, &[&payload]) == expected { Ok(payload) } else { Err(damaged(source)) }
    }

    /// The number of the next block's first row, and its rows, each after its length and at most `most` bytes.
    pub fn block(&mut self, header: &Header, most: usize) -> Result<Option<(u64, Bytes)>> {
        if self.range.is_empty() {
            return Ok(None);
        }
        let payload = Bytes::from(self.next()?);
        let (first_row, stored) = payload.split_first_chunk().ok_or_else(|| damaged(self.source))?;
        let room = most + 2 * BLOCK;
        let rows = if header.codec == Codec::None {
            payload.slice_ref(stored)
        } else {
            let mut rows = Vec::new();
            let input = header.codec.reader(stored);
            let read = input.and_then(|input| input.take(room as u64 + 1).read_to_end(&mut rows));
            read.map_err(|_| damaged(self.source))?;
            rows.into()
        };
        if rows.len() > room {
            return Err(oversized(most).within(&self.source.name));
        }
        let rows = if header.has_old_rests {
            migrated(&header.pair, &rows).map_err(|_| damaged(self.source))?
        } else {
            rows
        };
        Ok(Some((u64::from_le_bytes(*first_row), rows)))
    }
}

fn migrated(pair: &Pair, mut rows: &[u8]) -> Decoded<Bytes> {
    let (of, mut all, mut row) = (pair.row(), Buffer::new(), Buffer::new());
    while !rows.is_empty() {
        row.clear();
        old_rests::migrate(&of, take_sized(&mut rows)?, 0, &mut row)?;
        ValueEncoder(&mut all).bytes(&row);
    }
    Ok(all.to_vec().into())
}

/// Reads a file's header, and where each block starts and the last ends.
pub fn open(source: &Source) -> Result<(Header, Vec<u64>)> {
    let (name, preamble) = (&source.name, source.read_bytes(0..PREAMBLE)?);
    let version = match preamble.strip_prefix(MAGIC).map(|version| version.try_into().map(u32::from_le_bytes))
    {
        None => fail!(Input, "{name} is not a record file"),
        Some(Ok(version)) if version > VERSION => {
            fail!(Input, "{name} is a record file of version {version}; upgrade mrhost to read it")
        }
        Some(Ok(version @ 1..)) if source.size >= PREAMBLE + TRAILER => version,
        Some(_) => return Err(damaged(source)),
    };
    let trailer = source.read_bytes(source.size - TRAILER..source.size)?;
    let end = trailer
        .strip_suffix(MAGIC)
        .and_then(|start| start.try_into().ok())
        .map(u64::from_le_bytes)
        .ok_or_else(|| damaged(source))?;
    let index = Frames::new(source, end..source.size - TRAILER)?.next()?;
    let bounds: Vec<u64> = index.as_chunks().0.iter().copied().map(u64::from_le_bytes).chain([end]).collect();

    let mut frames = Frames::new(source, PREAMBLE..end)?;
    let mut header: Header = serde_json::from_slice(&frames.next()?).map_err(|_| damaged(source))?;
    let sound = bounds.is_sorted()
        && bounds[0] == frames.range.start
        && [&header.pair.key, &header.pair.value].iter().all(|of| of.validate(64).is_ok());
    header.has_old_rests = version == 1 && header.pair.row().holds_rest();
    if sound { Ok((header, bounds)) } else { Err(damaged(source)) }
}

//! A run: pairs in order, in checksummed blocks, with a sparse index.
//!
//! A block is a [`Header`], then a batch of pairs, which may be compressed with LZ4. Runs last only for their job.

use std::sync::Arc;

use mrhost_wire::{Buffer, batch};

use super::head::common_prefix;
use super::index::{Index, IndexWriter};
use super::store::{Body, Store};
use mrhost_base::error::Result;

/// A merge holds one block of each run, and starts each key range at a block.
pub(super) const BLOCK: usize = 32 << 10;
const HEADER: usize = 12;
/// Blocks are written this many bytes at a time.
const WRITE: usize = 256 << 10;
/// After a block that did not shrink by a quarter, so many are not tried.
const UNTRIED_BLOCKS: u32 = 64;
/// A run remembers at most so much of what its keys share.
const MOST_SHARED: usize = 128;

pub struct Run {
    body: Body,
    /// The bytes of its blocks, as they are stored.
    pub(super) length: u64,
    /// The bytes of its pairs.
    pub size: u64,
    pub records: u64,
    pub(super) largest_block: usize,
    pub(super) index: Index,
    /// What all its keys start with, unless it has none.
    pub(super) shared: Option<Vec<u8>>,
}

#[derive(Clone, Copy)]
struct Header {
    size: usize,
    /// Less than `size` if the pairs are compressed.
    stored: usize,
    /// The CRC-32 of the pairs.
    checksum: u32,
}

impl Header {
    fn encode(self) -> [u8; HEADER] {
        bytemuck::cast([self.size as u32, self.stored as u32, self.checksum])
    }

    fn decode(bytes: [u8; HEADER]) -> Self {
        let [size, stored, checksum]: [u32; 3] = bytemuck::cast(bytes);
        Self { size: size as usize, stored: stored as usize, checksum }
    }
}

impl Run {
    /// Whether it was spilled as it was written.
    pub fn on_disk(&self) -> bool {
        self.body.began_on_disk()
    }

    /// Whether it was written to memory, and has since had to make room.
    pub(super) fn was_evicted(&self) -> bool {
        !self.on_disk() && self.body.on_disk()
    }

    pub(super) fn blocks(&self, offset: u64) -> Blocks<'_> {
        Blocks { run: self, offset, header: None }
    }

    /// Calls `each` with every block's batch of pairs.
    pub fn each_batch(&self, mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut blocks = self.blocks(0);
        let mut block = Buffer::new();
        while blocks.next(&mut block)? {
            each(&block)?;
        }
        Ok(())
    }
}

pub(super) struct Blocks<'r> {
    run: &'r Run,
    /// Where the next block starts.
    pub offset: u64,
    /// The header at `offset`, if it came with the block before.
    header: Option<Header>,
}

impl Blocks<'_> {
    /// Reads the pairs of the next block into `block`, if there is one.
    pub fn next(&mut self, block: &mut Buffer) -> Result<bool> {
        let body = &self.run.body;
        block.clear();
        if self.offset >= self.run.length {
            return Ok(false);
        }
        let header = self.read_header()?;
        if header.stored == header.size {
            self.read_stored(header.stored, block)?;
        } else {
            let mut packed = Buffer::new();
            self.read_stored(header.stored, &mut packed)?;
            let size = lz4_flex::block::decompress_into(&packed, block.room(header.size));
            block.advance(size.map_err(|_| body.corrupt())?);
        }
        if body.on_disk() && crc32fast::hash(block) != header.checksum {
            return Err(body.corrupt());
        }
        Ok(true)
    }

    fn read_header(&mut self) -> Result<Header> {
        let run = self.run;
        let header = match self.header.take() {
            Some(header) => header,
            None => {
                let mut bytes = [0; HEADER];
                run.body.read(self.offset, &mut bytes)?;
                Header::decode(bytes)
            }
        };
        self.offset += HEADER as u64;
        let possible = (1..=header.size).contains(&header.stored)
            && header.size <= run.largest_block
            && self.offset + header.stored as u64 <= run.length;
        if possible { Ok(header) } else { Err(run.body.corrupt()) }
    }

    /// Reads `length` bytes, and in the same call the next header.
    fn read_stored(&mut self, length: usize, into: &mut Buffer) -> Result<()> {
        let end = self.offset + length as u64;
        let room = into.room(length + if end < self.run.length { HEADER } else { 0 });
        self.run.body.read(self.offset, room)?;
        self.header = room[length..].try_into().ok().map(Header::decode);
        self.offset = end;
        into.advance(length);
        Ok(())
    }
}

pub struct RunWriter {
    run: Run,
    /// Finished blocks not yet written, then the open one.
    pending: Buffer,
    /// Where the header of the open block is, and its last pair.
    open: usize,
    last: usize,
    index: IndexWriter,
    /// How many blocks to pass before the next is compressed, if any is.
    untried: Option<u32>,
    packed: Vec<u8>,
}

impl RunWriter {
    /// Starts a run of `size` bytes of pairs.
    pub fn new(store: &Arc<Store>, size: u64) -> Result<Self> {
        // A block is short only at the end, or before a pair that is larger than a block.
        let most_blocks = size / BLOCK as u64 + size / WRITE as u64 + 1;
        let body = store.allocate(size + most_blocks * HEADER as u64)?;
        let compresses = body.began_on_disk() && store.is_crowded();
        let mut pending = Buffer::new();
        pending.put(&[0; HEADER]);
        Ok(Self {
            run: Run {
                body,
                length: 0,
                size,
                records: 0,
                largest_block: 0,
                index: Index::default(),
                shared: None,
            },
            pending,
            open: 0,
            last: 0,
            index: IndexWriter::new(store),
            untried: compresses.then_some(0),
            packed: Vec::new(),
        })
    }

    /// Appends the first `length` bytes of `source`, which are one framed pair.
    #[inline(always)]
    pub fn push(&mut self, source: &[u8], length: usize) -> Result<()> {
        self.run.records += 1;
        if length >= WRITE {
            return self.write_alone(&source[..length]);
        }
        self.last = self.pending.len();
        self.pending.put_prefix(source, length);
        if self.pending.len() - self.open >= HEADER + BLOCK { self.close_block(WRITE) } else { Ok(()) }
    }

    /// Appends a batch of pairs.
    pub fn push_batch(&mut self, mut batch: &[u8]) -> Result<()> {
        while !batch.is_empty() {
            let pair = batch;
            batch::take_pair(&mut batch)?;
            self.push(pair, pair.len() - batch.len())?;
        }
        Ok(())
    }

    /// Writes a large pair as a block of its own, without a copy.
    #[cold]
    fn write_alone(&mut self, pair: &[u8]) -> Result<()> {
        self.close_block(0)?;
        let run = &mut self.run;
        let header = enter_block(run, &mut self.index, run.length, pair, pair)?;
        run.body.write(run.length, &header.encode())?;
        run.body.write(run.length + HEADER as u64, pair)?;
        run.length += (HEADER + pair.len()) as u64;
        Ok(())
    }

    /// Ends the open block, and writes what is pending if that is `least` bytes or more.
    #[inline(never)]
    fn close_block(&mut self, least: usize) -> Result<()> {
        let start = self.open + HEADER;
        if self.pending.len() == start {
            self.pending.truncate(self.open);
        } else {
            let offset = self.run.length + self.open as u64;
            let (pairs, last) = (&self.pending[start..], &self.pending[self.last..]);
            let header = enter_block(&mut self.run, &mut self.index, offset, pairs, last)?;
            self.compress(start);
            let header = Header { stored: self.pending.len() - start, ..header };
            self.pending[self.open..start].copy_from_slice(&header.encode());
        }
        if self.pending.len() >= least {
            self.run.body.write(self.run.length, &self.pending)?;
            self.run.length += self.pending.len() as u64;
            self.pending.clear();
        }
        self.open = self.pending.len();
        self.pending.put(&[0; HEADER]);
        Ok(())
    }

    /// Compresses what is pending from `start` on, where that pays.
    fn compress(&mut self, start: usize) {
        let Some(untried) = &mut self.untried else { return };
        if *untried > 0 {
            *untried -= 1;
            return;
        }
        let pairs = &self.pending[start..];
        self.packed.resize(lz4_flex::block::get_maximum_output_size(pairs.len()), 0);
        match lz4_flex::block::compress_into(pairs, &mut self.packed) {
            Ok(length) if length <= pairs.len() / 4 * 3 => {
                self.pending.truncate(start);
                self.pending.put(&self.packed[..length]);
            }
            _ => *untried = UNTRIED_BLOCKS,
        }
    }

    pub fn finish(mut self) -> Result<Run> {
        self.close_block(0)?;
        self.run.index = self.index.finish(&self.run.body.store)?;
        Ok(self.run)
    }
}

/// Notes that a block of `pairs`, which end with `last`, starts at `offset`. Returns its header.
fn enter_block(
    run: &mut Run,
    index: &mut IndexWriter,
    offset: u64,
    pairs: &[u8],
    mut last: &[u8],
) -> Result<Header> {
    let (key, _) = batch::take_pair(&mut &pairs[..])?;
    index.add_block(offset, key);
    let shared = run.shared.get_or_insert_with(|| key[..key.len().min(MOST_SHARED)].into());
    shared.truncate(common_prefix(shared, batch::take_pair(&mut last)?.0));
    run.largest_block = run.largest_block.max(pairs.len());
    Ok(Header { size: pairs.len(), stored: pairs.len(), checksum: crc32fast::hash(pairs) })
}

//! A run: pairs in order, in checksummed blocks, with a sparse index.
//!
//! A block is its length and the CRC-32 of its pairs, each a little-endian `u32`, then a batch of pairs.

use std::sync::Arc;

use mrhost_wire::{Buffer, batch};

use super::index::{IndexWriter, Mark, StoredIndex};
use super::store::{Body, Store};
use crate::error::Result;

/// A merge holds one block of each run, and starts each key range at a block.
pub(super) const BLOCK: usize = 32 << 10;
const HEADER: usize = 8;
/// Blocks are written this many bytes at a time.
const WRITE: usize = 256 << 10;

pub struct Run {
    body: Body,
    length: u64,
    /// The bytes of its pairs.
    pub size: u64,
    pub records: u64,
    pub(super) largest_block: usize,
    /// The index is stored, until it is loaded into `marks`.
    pub(super) index: Option<StoredIndex>,
    pub(super) marks: Vec<Mark>,
}

impl Run {
    pub fn on_disk(&self) -> bool {
        self.body.on_disk()
    }

    /// Where to start reading so as to miss no key from `key` on.
    pub(super) fn seek(&self, key: &[u8]) -> u64 {
        let before = self.marks.partition_point(|mark| *mark.key < *key);
        before.checked_sub(1).map_or(0, |last| self.marks[last].offset)
    }

    pub(super) fn blocks(&self, offset: u64) -> Blocks<'_> {
        Blocks { run: self, offset, header: None }
    }

    /// Calls `each` with every block's batch of pairs.
    pub fn each_batch(&self, mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let (mut blocks, mut block) = (self.blocks(0), Buffer::new());
        while blocks.next(&mut block)? {
            each(&block)?;
        }
        Ok(())
    }
}

pub(super) struct Blocks<'r> {
    run: &'r Run,
    offset: u64,
    /// The header at `offset`, if it came with the block before.
    header: Option<[u8; HEADER]>,
}

impl Blocks<'_> {
    /// Reads the pairs of the next block into `block`, if there is one.
    pub fn next(&mut self, block: &mut Buffer) -> Result<bool> {
        let Run { body, length, largest_block, .. } = self.run;
        block.clear();
        if self.offset >= *length {
            return Ok(false);
        }
        let mut header = self.header.unwrap_or_default();
        if self.header.is_none() {
            body.read(self.offset, &mut header)?;
        }
        let [size, checksum] = bytemuck::cast::<_, [u32; 2]>(header).map(u32::from_le);
        let (start, size) = (self.offset + HEADER as u64, size as usize);
        self.offset = start + size as u64;
        if size == 0 || size > *largest_block || self.offset > *length {
            return Err(body.corrupt());
        }
        let room = block.room(size + if self.offset < *length { HEADER } else { 0 });
        body.read(start, room)?;
        self.header = room[size..].try_into().ok();
        block.advance(size);
        if body.on_disk() && crc32fast::hash(block) != checksum { Err(body.corrupt()) } else { Ok(true) }
    }
}

pub struct RunWriter {
    run: Run,
    /// Finished blocks not yet written, then the open one.
    pending: Buffer,
    open: usize,
    index: IndexWriter,
}

impl RunWriter {
    /// Starts a run of `size` bytes of pairs.
    pub fn new(store: &Arc<Store>, size: u64) -> Result<Self> {
        let body = store.allocate(size + (size / BLOCK as u64 + 1) * HEADER as u64)?;
        let run = Run { body, length: 0, size, records: 0, largest_block: 0, index: None, marks: Vec::new() };
        let mut pending = Buffer::new();
        pending.put(&[0; HEADER]);
        Ok(Self { run, pending, open: 0, index: IndexWriter::new(store) })
    }

    /// Appends the first `length` bytes of `source`, which are one framed pair.
    #[inline(always)]
    pub fn push(&mut self, source: &[u8], length: usize) -> Result<()> {
        self.pending.put_prefix(source, length);
        self.run.records += 1;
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

    /// Ends the open block, and writes what is pending if that is `least` bytes or more.
    #[inline(never)]
    fn close_block(&mut self, least: usize) -> Result<()> {
        let (header, pairs) = self.pending[self.open..].split_at_mut(HEADER);
        if pairs.is_empty() {
            self.pending.truncate(self.open);
        } else {
            let checksum = if self.run.on_disk() { crc32fast::hash(pairs) } else { 0 };
            header.copy_from_slice(bytemuck::bytes_of(&[pairs.len() as u32, checksum].map(u32::to_le)));
            self.run.largest_block = self.run.largest_block.max(pairs.len());
            let (key, _) = batch::take_pair(&mut &pairs[..])?;
            self.index.add_block(self.run.length + self.open as u64, key);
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

    pub fn finish(mut self) -> Result<Run> {
        self.close_block(0)?;
        debug_assert!(self.run.length <= self.run.body.size());
        self.run.index = self.index.finish(&self.run.body.store)?;
        Ok(self.run)
    }
}

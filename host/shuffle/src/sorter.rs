//! Gathers pairs in an arena, and writes them as sorted runs.

use std::sync::Arc;

use mrhost_wire::Decoded;
use mrhost_wire::batch::take_pair;

use super::arena::{Arena, HUGE_PAGE};
use super::code::Spans;
use super::radix::OFFSET_BITS;
use super::sort::{each_sorted, entry};
use super::{Run, RunWriter, Store};
use mrhost_base::error::Result;
use mrhost_base::memory::LARGE_RECORD;

const ENTRY: usize = size_of::<u128>();
/// An arena keeps this much even where the pool is overdrawn, since shorter runs would take more to merge.
const LEAST: usize = 2 * HUGE_PAGE;

pub struct Sorter {
    store: Arc<Store>,
    /// Pairs from the front, and their entries from the back.
    arena: Option<Arena>,
    capacity: usize,
    used: usize,
    count: usize,
    spans: Spans,
    sorts: bool,
    runs: Vec<Run>,
}

impl Sorter {
    /// Enough memory where more runs cost little. Each page of an arena costs time when it is first touched.
    pub const SMALL: usize = 16 << 20;

    /// A sorter that takes at most `memory` bytes. Unless it `sorts`, its runs keep the order of arrival.
    pub fn new(store: Arc<Store>, memory: usize, sorts: bool) -> Self {
        Self {
            store,
            arena: None,
            capacity: memory.min(1 << OFFSET_BITS) / ENTRY * ENTRY,
            used: 0,
            count: 0,
            spans: Spans::default(),
            sorts,
            runs: Vec::new(),
        }
    }

    /// Adds a batch of pairs, and returns their number.
    pub fn add(&mut self, mut batch: &[u8]) -> Result<u64> {
        let mut added = 0;
        while !batch.is_empty() {
            added += self.add_piece(take_piece(&mut batch)?)?;
        }
        Ok(added)
    }

    fn add_piece(&mut self, mut piece: &[u8]) -> Result<u64> {
        let mut added = 0;
        while !piece.is_empty() {
            if !self.reserve(piece.len())? {
                self.release()?;
                if piece.len() > LARGE_RECORD {
                    return self.write_one(&mut piece).map(|()| 1);
                }
                self.reserve(piece.len())?;
            }
            added += self.fill(&mut piece)?;
            if !piece.is_empty() && self.count > 0 {
                self.write_run()?;
            } else if !piece.is_empty() {
                self.write_one(&mut piece)?;
                added += 1;
            }
        }
        Ok(added)
    }

    /// Reserves the pages that `more` bytes of pairs will touch, and says whether it may keep them.
    fn reserve(&mut self, more: usize) -> Result<bool> {
        let arena = match &mut self.arena {
            Some(arena) => arena,
            None => self.arena.insert(self.store.arena(self.capacity)?),
        };
        Ok(arena.reserve([self.used + more, self.count * ENTRY + 1])? || arena.resident() <= LEAST)
    }

    /// Writes what it holds, and gives its memory back.
    pub fn release(&mut self) -> Result<()> {
        self.write_run()?;
        self.arena = None;
        Ok(())
    }

    /// Takes as many pairs off `batch` as fit, and returns their number.
    fn fill(&mut self, batch: &mut &[u8]) -> Decoded<u64> {
        let Some(arena) = &mut self.arena else { return Ok(0) };
        let arena = arena.pages.bytes_mut();
        let whole = *batch;
        let mut rest = whole;
        let mut taken = 0;
        let mut count = self.count;
        let mut spans = self.spans;
        while !rest.is_empty() {
            let (key, _) = take_pair(&mut rest)?;
            let end = whole.len() - rest.len();
            if self.used + end + (count + 1) * ENTRY > self.capacity {
                break;
            }
            count += 1;
            spans.add(whole, key);
            let entry = entry(whole, key, (self.used + taken) as u32);
            arena[self.capacity - count * ENTRY..][..ENTRY].copy_from_slice(&entry.to_ne_bytes());
            taken = end;
        }
        arena[self.used..self.used + taken].copy_from_slice(&whole[..taken]);
        *batch = &whole[taken..];
        let added = count - self.count;
        self.used += taken;
        self.count += added;
        self.spans = spans;
        Ok(added as u64)
    }

    /// Takes a pair for which the arena has no room off `batch`, as a run by itself.
    fn write_one(&mut self, batch: &mut &[u8]) -> Result<()> {
        let pair = *batch;
        take_pair(batch)?;
        let length = pair.len() - batch.len();
        let mut writer = RunWriter::new(&self.store, length as u64)?;
        writer.push(pair, length)?;
        self.runs.push(writer.finish()?);
        Ok(())
    }

    fn write_run(&mut self) -> Result<()> {
        let Some(arena) = self.arena.as_mut().filter(|_| self.count > 0) else { return Ok(()) };
        let arena = arena.pages.bytes_mut();
        let (pairs, index) = arena.split_at_mut(self.capacity - self.count * ENTRY);
        let pairs = &pairs[..self.used];
        let mut writer = RunWriter::new(&self.store, self.used as u64)?;
        if self.sorts {
            let index = bytemuck::cast_slice_mut(index);
            each_sorted(pairs, index, &self.spans, |pair, length| writer.push(pair, length))?;
        } else {
            writer.push_batch(pairs)?;
        }
        self.runs.push(writer.finish()?);
        self.clear();
        Ok(())
    }

    fn clear(&mut self) {
        self.used = 0;
        self.count = 0;
        self.spans = Spans::default();
    }

    /// The runs of all that was added, oldest first. The sorter can then be used again.
    pub fn finish(&mut self) -> Result<Vec<Run>> {
        self.write_run()?;
        Ok(std::mem::take(&mut self.runs))
    }

    /// Forgets all that was added.
    pub fn discard(&mut self) {
        self.clear();
        self.runs.clear();
    }
}

impl Drop for Sorter {
    fn drop(&mut self) {
        if let Some(arena) = self.arena.take() {
            self.store.keep_arena(arena);
        }
    }
}

/// Takes one large pair off a batch, or else small ones that together are not large.
fn take_piece<'b>(batch: &mut &'b [u8]) -> Decoded<&'b [u8]> {
    let whole = *batch;
    if whole.len() <= LARGE_RECORD {
        return Ok(std::mem::take(batch));
    }
    take_pair(batch)?;
    let mut rest = *batch;
    while !rest.is_empty() {
        take_pair(&mut rest)?;
        if whole.len() - rest.len() > LARGE_RECORD {
            break;
        }
        *batch = rest;
    }
    Ok(&whole[..whole.len() - batch.len()])
}

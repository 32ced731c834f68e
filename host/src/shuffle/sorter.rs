//! Gathers pairs in an arena, sorts an index of them, and writes runs.

use std::ops::Range;
use std::sync::Arc;

use mrhost_wire::Decoded;
use mrhost_wire::batch::take_pair;

use super::head::{head, prefetch};
use super::pages::Pages;
use super::{Run, RunWriter, Store};
use crate::error::Result;

/// An entry of the index is one number. From the top: this many bytes of the key, one byte for how many of
/// them there are (one more if the key goes on), and the pair's 32-bit offset, which keeps the sort stable.
const PREFIX: usize = 11;
const ENTRY: usize = size_of::<u128>();

#[inline(always)]
fn entry(around: &[u8], key: &[u8], offset: usize) -> u128 {
    head(around, key, PREFIX).swap_bytes() | (key.len().min(PREFIX + 1) as u128) << 32 | offset as u128
}

/// The pair of an entry, and all that follows it.
#[inline(always)]
fn pair_of(pairs: &[u8], entry: u128) -> &[u8] {
    &pairs[entry as u32 as usize..]
}

pub struct Sorter {
    store: Arc<Store>,
    /// Pairs from the front, and their entries from the back.
    arena: Pages,
    capacity: usize,
    used: usize,
    count: usize,
    sorts: bool,
    runs: Vec<Run>,
}

impl Sorter {
    /// A sorter that takes at most `memory` bytes. Unless it `sorts`, its runs keep the order of arrival.
    pub fn new(store: Arc<Store>, memory: usize, sorts: bool) -> Self {
        let capacity = memory.min(u32::MAX as usize) / ENTRY * ENTRY;
        Self { store, arena: Pages::default(), capacity, used: 0, count: 0, sorts, runs: Vec::new() }
    }

    /// Adds a batch of pairs, and returns their number.
    pub fn add(&mut self, batch: &[u8]) -> Result<u64> {
        if self.arena.bytes().is_empty() {
            self.arena = Pages::new(self.capacity)?;
        }
        let (mut rest, mut added) = (batch, 0);
        while !rest.is_empty() {
            let before = self.count;
            let taken = self.fill(rest)?;
            added += (self.count - before) as u64;
            rest = &rest[taken..];
            if !rest.is_empty() && self.count > 0 {
                self.write_run()?;
            } else if !rest.is_empty() {
                // A pair that is larger than the arena is a run by itself.
                let pair = rest;
                take_pair(&mut rest)?;
                let length = pair.len() - rest.len();
                let mut writer = RunWriter::new(&self.store, length as u64)?;
                writer.push(pair, length)?;
                self.runs.push(writer.finish()?);
                added += 1;
            }
        }
        Ok(added)
    }

    /// Takes as many pairs as fit, and returns their bytes.
    fn fill(&mut self, batch: &[u8]) -> Decoded<usize> {
        let arena = self.arena.bytes_mut();
        let (mut rest, mut taken, mut index) = (batch, 0, self.capacity - self.count * ENTRY);
        while !rest.is_empty() {
            let (key, _) = take_pair(&mut rest)?;
            let end = batch.len() - rest.len();
            if self.used + end + ENTRY > index {
                break;
            }
            index -= ENTRY;
            arena[index..index + ENTRY].copy_from_slice(&entry(batch, key, self.used + taken).to_ne_bytes());
            taken = end;
        }
        arena[self.used..self.used + taken].copy_from_slice(&batch[..taken]);
        self.used += taken;
        self.count = (self.capacity - index) / ENTRY;
        Ok(taken)
    }

    fn write_run(&mut self) -> Result<()> {
        let (pairs, index) =
            self.arena.bytes_mut()[..self.capacity].split_at_mut(self.capacity - self.count * ENTRY);
        let index: &mut [u128] = bytemuck::cast_slice_mut(index);
        let mut writer = RunWriter::new(&self.store, self.used as u64)?;
        if self.sorts {
            sort(pairs, index)?;
            let reach = (self.used / self.count).min(128);
            for (position, &entry) in index.iter().enumerate() {
                if let Some(&later) = index.get(position + 12) {
                    let pair = pair_of(pairs, later);
                    [0, reach / 2, reach].into_iter().filter_map(|at| pair.get(at)).for_each(prefetch);
                }
                let (pair, mut rest) = (pair_of(pairs, entry), pair_of(pairs, entry));
                take_pair(&mut rest)?;
                writer.push(pair, pair.len() - rest.len())?;
            }
        } else {
            writer.push_batch(&pairs[..self.used])?;
        }
        self.runs.push(writer.finish()?);
        (self.used, self.count) = (0, 0);
        Ok(())
    }

    /// The runs of all that was added, oldest first. The sorter can then be used again.
    pub fn finish(&mut self) -> Result<Vec<Run>> {
        if self.count > 0 {
            self.write_run()?;
        }
        Ok(std::mem::take(&mut self.runs))
    }

    /// Forgets all that was added.
    pub fn discard(&mut self) {
        (self.used, self.count) = (0, 0);
        self.runs.clear();
    }
}

/// Sorts by prefix, then each stretch of equal prefixes by the next bytes in which its keys differ.
fn sort(pairs: &[u8], index: &mut [u128]) -> Decoded<()> {
    let key_from =
        |entry: u128, depth: usize| take_pair(&mut pair_of(pairs, entry)).map(|(key, _)| &key[depth..]);
    // Stretches that are sorted by their entries, each with how many bytes of key those entries are past.
    let mut stretches: Vec<(Range<usize>, usize)> = vec![(0..index.len(), 0)];
    index.sort_unstable();
    while let Some((stretch, depth)) = stretches.pop() {
        let mut start = stretch.start;
        let Some(ties) =
            index[stretch.clone()].chunk_by_mut(|one, next| one >> 32 == next >> 32).find(|ties| {
                start += ties.len();
                ties.len() > 1 && (ties[0] >> 32) as u8 as usize > PREFIX
            })
        else {
            continue;
        };
        stretches.push((start..stretch.end, depth));

        let mut shared = key_from(ties[0], depth + PREFIX)?;
        for &entry in &ties[1..] {
            let key = key_from(entry, depth + PREFIX)?;
            if !key.starts_with(shared) {
                shared = &shared[..shared.iter().zip(key).take_while(|(one, other)| one == other).count()];
            }
            if shared.is_empty() {
                break;
            }
        }
        let depth = depth + PREFIX + shared.len();
        for tie in ties.iter_mut() {
            *tie = entry(pairs, key_from(*tie, depth)?, *tie as u32 as usize);
        }
        ties.sort_unstable();
        stretches.push((start - ties.len()..start, depth));
    }
    Ok(())
}

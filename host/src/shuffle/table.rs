//! Numbers the distinct keys of a stream of pairs, for a combiner.

use std::hash::BuildHasher;

use mrhost_wire::Buffer;
use mrhost_wire::batch::take_pair;

use super::head::{head, prefetch};
use super::pages::Pages;
use crate::error::Result;

/// A cell is one number, zero if free. From the bottom: 12 bytes of tag, then the key's slot. The tag of a key
/// of up to this many bytes is the key, then one more than its length. That of a longer key is its hash, then `LONG`.
const INLINE: usize = 11;
const LONG: u128 = 0xff << 88;
const TAG: u128 = (1 << 96) - 1;
/// So many keys are hashed and their cells fetched before any is looked up, to overlap the cache misses.
const AHEAD: usize = 32;
const LEAST_CELLS: usize = 1 << 10;

#[derive(Default)]
pub struct Table {
    cells: Pages,
    keys: Keys,
    hashing: Hashing,
}

#[derive(Default)]
struct Keys {
    bytes: Buffer,
    ends: Vec<u32>,
}

/// Seeded at random, so that no input can be made to collide. Slots follow from the order of arrival alone.
struct Hashing {
    long: foldhash::fast::RandomState,
    seeds: [u64; 2],
}

impl Default for Hashing {
    fn default() -> Self {
        let random = std::hash::RandomState::new();
        Self { long: Default::default(), seeds: [0, 1].map(|index| random.hash_one(index)) }
    }
}

impl Hashing {
    #[inline(always)]
    fn tag(&self, around: &[u8], key: &[u8]) -> u128 {
        if key.len() <= INLINE {
            head(around, key, INLINE) | (key.len() as u128 + 1) << 88
        } else {
            u128::from(self.long.hash_one(key)) | LONG
        }
    }

    /// The first cell to try, among `count`, a power of two.
    #[inline(always)]
    fn home(&self, tag: u128, count: usize) -> usize {
        let product = u128::from(tag as u64 ^ self.seeds[0]) * u128::from((tag >> 64) as u64 ^ self.seeds[1]);
        let mixed = (product as u64 ^ (product >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed >> 32) as usize & (count - 1)
    }
}

impl Keys {
    #[inline]
    fn get(&self, slot: usize) -> &[u8] {
        let start = slot.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.bytes[start as usize..self.ends[slot] as usize]
    }

    /// Finds the slot of a key that is long, new or not in its home cell.
    #[inline(never)]
    fn find(&mut self, cells: &mut [u128], mut at: usize, tag: u128, key: &[u8]) -> u32 {
        loop {
            let (cell, slot) = (cells[at], (cells[at] >> 96) as u32);
            if cell == 0 {
                let slot = self.ends.len() as u32;
                self.bytes.put(key);
                self.ends.push(self.bytes.len() as u32);
                cells[at] = tag | u128::from(slot) << 96;
                return slot;
            } else if cell & TAG == tag && (key.len() <= INLINE || self.get(slot as usize) == key) {
                return slot;
            }
            at = (at + 1) & (cells.len() - 1);
        }
    }
}

impl Table {
    pub fn len(&self) -> usize {
        self.keys.ends.len()
    }

    pub fn key(&self, slot: usize) -> &[u8] {
        self.keys.get(slot)
    }

    /// The bytes that the table takes once `more` keys have been added, not counting theirs.
    pub fn memory(&self, more: usize) -> usize {
        self.cells.bytes().len().max(16 * cells_for(self.len() + more))
            + self.keys.bytes.len()
            + 4 * self.len()
    }

    /// Forgets all keys, and expects about as many again.
    pub fn clear(&mut self) -> Result<()> {
        let count = cells_for(self.len());
        self.keys.bytes.clear();
        self.keys.ends.clear();
        self.rebuild(count)
    }

    /// Adds a batch of pairs. For each, appends its slot and value to `slots`. Returns their number.
    pub fn add(&mut self, batch: &[u8], slots: &mut Buffer) -> Result<u64> {
        #[derive(Clone, Copy, Default)]
        struct Pending<'b> {
            tag: u128,
            home: usize,
            key: &'b [u8],
            value: &'b [u8],
        }
        let (mut rest, mut added, mut pending) = (batch, 0, [Pending::default(); AHEAD]);
        while !rest.is_empty() {
            if 16 * cells_for(self.len() + AHEAD) > self.cells.bytes().len() {
                self.rebuild(cells_for(self.len() + AHEAD))?;
            }
            let cells: &mut [u128] = bytemuck::cast_slice_mut(self.cells.bytes_mut());
            let mut count = 0;
            while count < AHEAD && !rest.is_empty() {
                let (key, value) = take_pair(&mut rest)?;
                let tag = self.hashing.tag(batch, key);
                let home = self.hashing.home(tag, cells.len());
                prefetch(&cells[home]);
                pending[count] = Pending { tag, home, key, value };
                count += 1;
            }
            for &Pending { tag, home, key, value } in &pending[..count] {
                let cell = cells[home];
                let slot = match cell & TAG == tag && tag < LONG {
                    true => (cell >> 96) as u32,
                    false => self.keys.find(cells, home, tag, key),
                };
                if let [byte] = *value {
                    slots.put_first((u64::from(slot) | 1 << 32 | u64::from(byte) << 40).to_le_bytes(), 6);
                } else {
                    slots.put_first(slot.to_le_bytes(), 4);
                    slots.put_varint(value.len() as u64);
                    slots.put_prefix(&batch[value.as_ptr().addr() - batch.as_ptr().addr()..], value.len());
                }
            }
            added += count as u64;
        }
        Ok(added)
    }

    /// Enters the keys again in order of arrival, so that the frequent ones, which come early, get their home cells.
    fn rebuild(&mut self, count: usize) -> Result<()> {
        self.cells = Pages::default();
        self.cells = Pages::new(16 * count)?;
        let cells: &mut [u128] = bytemuck::cast_slice_mut(self.cells.bytes_mut());
        for slot in 0..self.keys.ends.len() {
            let tag = self.hashing.tag(&self.keys.bytes, self.keys.get(slot));
            let mut at = self.hashing.home(tag, count);
            while cells[at] != 0 {
                at = (at + 1) & (count - 1);
            }
            cells[at] = tag | (slot as u128) << 96;
        }
        Ok(())
    }
}

/// A small table is kept sparse, which is nearly free; a large one is filled up to two thirds.
fn cells_for(keys: usize) -> usize {
    (8 * keys).min(1 << 16).max(keys + keys / 2).max(LEAST_CELLS).next_power_of_two()
}

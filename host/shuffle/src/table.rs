//! Numbers the distinct keys of a stream of pairs, for a combiner.

use std::hash::BuildHasher;

use mrhost_wire::Buffer;
use mrhost_wire::batch::{take_pair, take_sized};

use super::head::{head, prefetch, same_key};
use super::pages::Pages;
use mrhost_base::error::Result;

/// A cell is one number, zero if free. From the bottom: 12 bytes of tag, then the key's slot. The tag of a key
/// of up to this many bytes is the key, then one more than its length. That of a longer key is four bytes for
/// its place among the keys, seven of its hash, then `LONG`.
const INLINE: usize = 11;
const LONG: u128 = 0xff << 88;
const TAG: u128 = (1 << 96) - 1;
/// So many keys are hashed and their cells fetched before any is looked up, to overlap the cache misses.
const AHEAD: usize = 128;
const LEAST_CELLS: usize = 1 << 10;

#[derive(Default)]
pub struct Table {
    cells: Pages,
    keys: Keys,
    hashing: Hashing,
    /// The most that `keys` took before it was cleared.
    most_keys: usize,
}

/// For each pair, the number of its key, and its value after a length.
#[derive(Default)]
pub struct Slotted {
    pub slots: Vec<u32>,
    pub values: Buffer,
}

impl Slotted {
    pub fn clear(&mut self) {
        self.slots.clear();
        self.values.clear();
    }
}

/// Each key after its length, and where each starts.
#[derive(Default)]
struct Keys {
    bytes: Buffer,
    starts: Vec<u32>,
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

/// A key on its way into the table.
#[derive(Clone, Copy, Default)]
struct Probe<'k> {
    /// With no place, if the key is long.
    tag: u128,
    /// The first cell to try.
    home: usize,
    key: &'k [u8],
}

impl Hashing {
    /// Hashes `key`, which lies in `around`, and starts to fetch its cell.
    #[inline(always)]
    fn probe<'k>(&self, around: &[u8], key: &'k [u8], cells: &[u128]) -> Probe<'k> {
        let tag = if key.len() <= INLINE {
            head(around, key, INLINE) | (key.len() as u128 + 1) << 88
        } else {
            u128::from(self.long.hash_one(key)) << 32 | LONG
        };
        let product = u128::from(tag as u64 ^ self.seeds[0]) * u128::from((tag >> 64) as u64 ^ self.seeds[1]);
        let mixed = (product as u64 ^ (product >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let home = (mixed >> 32) as usize & (cells.len() - 1);
        prefetch(&cells[home]);
        Probe { tag, home, key }
    }
}

impl Probe<'_> {
    #[inline(always)]
    fn cell(&self, slot: usize, start: u32) -> u128 {
        self.tag | u128::from(if self.tag < LONG { 0 } else { start }) | (slot as u128) << 96
    }
}

impl Keys {
    fn memory(&self) -> usize {
        self.bytes.len() + 4 * self.starts.len()
    }

    #[inline]
    fn at(&self, start: u32) -> &[u8] {
        take_sized(&mut &self.bytes[start as usize..]).unwrap_or_default()
    }

    /// Finds the slot of a key that is long, new or not in its home cell.
    #[inline(always)]
    fn find(&mut self, cells: &mut [u128], probe: &Probe) -> u32 {
        let mut at = probe.home;
        loop {
            let (cell, slot) = (cells[at], self.starts.len());
            if cell == 0 {
                cells[at] = probe.cell(slot, self.bytes.len() as u32);
                self.starts.push(self.bytes.len() as u32);
                self.bytes.put_varint(probe.key.len() as u64);
                self.bytes.put(probe.key);
                return slot as u32;
            }
            let difference = (cell ^ probe.tag) & TAG;
            if difference >> 32 == 0
                && if probe.tag < LONG { difference == 0 } else { same_key(self.at(cell as u32), probe.key) }
            {
                return (cell >> 96) as u32;
            }
            at = (at + 1) & (cells.len() - 1);
        }
    }
}

impl Table {
    pub fn len(&self) -> usize {
        self.keys.starts.len()
    }

    #[inline]
    pub fn key(&self, slot: usize) -> &[u8] {
        self.keys.at(self.keys.starts[slot])
    }

    /// The bytes that the table takes once `more` keys have been added, not counting theirs.
    pub fn memory(&self, more: usize) -> usize {
        self.cells.bytes().len().max(16 * cells_for(self.len() + more)) + self.keys.memory()
    }

    /// The bytes that it has touched, which it keeps when it is cleared.
    pub fn resident(&self) -> usize {
        self.cells.bytes().len() + self.most_keys.max(self.keys.memory())
    }

    /// Forgets all keys, and expects about as many again.
    pub fn clear(&mut self) {
        if self.len() == 0 {
            return;
        } else if 16 * cells_for(self.len() + AHEAD) >= self.cells.bytes().len() {
            self.cells.bytes_mut().fill(0);
        } else {
            self.cells = Pages::default();
        }
        self.most_keys = self.most_keys.max(self.keys.memory());
        self.keys.bytes.clear();
        self.keys.starts.clear();
    }

    /// Adds a batch of pairs, and appends their slots and values to `out`. Returns their number.
    pub fn add(&mut self, batch: &[u8], out: &mut Slotted) -> Result<u64> {
        let (mut rest, before) = (batch, out.slots.len());
        let (mut probes, mut slots, mut missed) = ([Probe::default(); AHEAD], [0; AHEAD], [0; AHEAD]);
        while !rest.is_empty() {
            if 16 * cells_for(self.len() + AHEAD) > self.cells.bytes().len() {
                self.rebuild(cells_for(self.len() + AHEAD))?;
            }
            let cells: &mut [u128] = bytemuck::cast_slice_mut(self.cells.bytes_mut());
            let (mut count, mut misses) = (0, 0);
            while count < AHEAD && !rest.is_empty() {
                let (key, value) = take_pair(&mut rest)?;
                probes[count] = self.hashing.probe(batch, key, cells);
                count += 1;
                if let [byte] = *value {
                    out.values.put_first([1, byte], 2);
                } else {
                    out.values.put_varint(value.len() as u64);
                    out.values.put_prefix(&batch[batch.len() - rest.len() - value.len()..], value.len());
                }
            }
            // Most keys are in their home cells. This loop finds those with no branch that could be mispredicted.
            for (index, probe) in probes[..count].iter().enumerate() {
                let cell = cells[probe.home];
                slots[index] = (cell >> 96) as u32;
                missed[misses % AHEAD] = index;
                misses += usize::from((cell & TAG != probe.tag) | (probe.tag >= LONG));
            }
            for probe in missed[..misses].iter().map(|&index| &probes[index]) {
                let start = if probe.tag < LONG { 0 } else { cells[probe.home] as u32 as usize };
                self.keys.bytes.get(start).into_iter().for_each(|place| prefetch(place));
                cells.get(probe.home + 2).into_iter().for_each(|place| prefetch(place));
            }
            for &index in &missed[..misses] {
                slots[index] = self.keys.find(cells, &probes[index]);
            }
            out.slots.extend_from_slice(&slots[..count]);
        }
        Ok((out.slots.len() - before) as u64)
    }

    /// Enters the keys again in order of arrival, so that the frequent ones, which come early, get their home cells.
    fn rebuild(&mut self, count: usize) -> Result<()> {
        self.cells = Pages::default();
        self.cells = Pages::scattered(16 * count)?;
        let cells: &mut [u128] = bytemuck::cast_slice_mut(self.cells.bytes_mut());
        let (keys, mut probes) = (&self.keys, [Probe::default(); AHEAD]);
        for (first, starts) in (0..).step_by(AHEAD).zip(keys.starts.chunks(AHEAD)) {
            for (probe, &start) in probes.iter_mut().zip(starts) {
                *probe = self.hashing.probe(&keys.bytes, keys.at(start), cells);
            }
            for (slot, (probe, &start)) in (first..).zip(probes.iter().zip(starts)) {
                let mut at = probe.home;
                while cells[at] != 0 {
                    at = (at + 1) & (count - 1);
                }
                cells[at] = probe.cell(slot, start);
            }
        }
        Ok(())
    }
}

/// A small table is kept sparse, which is nearly free; a large one is filled up to two thirds.
fn cells_for(keys: usize) -> usize {
    (8 * keys).min(1 << 16).max(keys + keys / 2).max(LEAST_CELLS).next_power_of_two()
}

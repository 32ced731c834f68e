//! The hash table of [`crate::keys::Keys`]. Unlike a library's, it lets a whole frame's cache misses overlap.

use mrhost_shuffle::prefetch;

/// How many rows ahead a slot, or a group's state, is fetched.
pub const AHEAD: usize = 16;

/// Each slot has a hash, and below that a key's number plus one. Collisions go to the next slot.
pub struct Slots {
    slots: Vec<u64>,
    used: usize,
}

impl Slots {
    pub fn new() -> Self {
        Self { slots: vec![0; 256], used: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.used == 0
    }

    pub fn memory(&self) -> usize {
        8 * self.slots.len()
    }

    #[inline(always)]
    fn home(&self, hash: u32) -> usize {
        hash as usize & (self.slots.len() - 1)
    }

    /// For each hash, the number that most likely is its key's: that of the first slot with that hash, or any other.
    pub fn guess(&self, hashes: &[u32]) -> Vec<u32> {
        let guess = |(row, &hash): (usize, &u32)| {
            if let Some(&later) = hashes.get(row + AHEAD) {
                prefetch(&self.slots[self.home(later)]);
            }
            let [first, second] = [hash, hash.wrapping_add(1)].map(|place| self.slots[self.home(place)]);
            let slot = std::hint::select_unpredictable((first >> 32) as u32 == hash, first, second);
            std::hint::select_unpredictable((slot >> 32) as u32 == hash, (slot as u32).saturating_sub(1), 0)
        };
        hashes.iter().enumerate().map(guess).collect()
    }

    #[inline(always)]
    pub fn find(&self, hash: u32, is_it: impl Fn(u32) -> bool) -> Option<u32> {
        let mut place = hash;
        loop {
            let slot = self.slots[self.home(place)];
            let number = (slot as u32).checked_sub(1)?;
            if (slot >> 32) as u32 == hash && is_it(number) {
                return Some(number);
            }
            place = place.wrapping_add(1);
        }
    }

    /// For a key that it does not have.
    pub fn insert(&mut self, hash: u32, number: u32) {
        self.used += 1;
        // While it fits in the cache, room is cheaper than collisions.
        let spare = if self.used < 1 << 14 { 4 } else { 2 };
        if self.used * spare > self.slots.len() {
            let larger = vec![0; 2 * self.slots.len()];
            let old = std::mem::replace(&mut self.slots, larger);
            old.into_iter().filter(|&slot| slot != 0).for_each(|slot| self.put(slot));
        }
        self.put(u64::from(hash) << 32 | u64::from(number + 1));
    }

    fn put(&mut self, slot: u64) {
        let mut place = self.home((slot >> 32) as u32);
        while self.slots[place] != 0 {
            place = (place + 1) & (self.slots.len() - 1);
        }
        self.slots[place] = slot;
    }
}

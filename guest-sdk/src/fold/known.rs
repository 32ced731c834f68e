//! The slots of the keys that are text of a batch's dictionaries, so that each is looked up once.

#[derive(Default)]
pub(crate) struct Known {
    /// The address of the dictionaries.
    start: usize,
    /// For each of their bytes, the length and the slot of the last key that started there.
    slots: Vec<(u32, u32)>,
}

const UNKNOWN: (u32, u32) = (u32::MAX, 0);

impl Known {
    pub fn reset(&mut self, dictionaries: &[u8]) {
        self.start = dictionaries.as_ptr().addr();
        self.slots.clear();
        self.slots.resize(dictionaries.len(), UNKNOWN);
    }

    /// Where `key` starts in the dictionaries, if it is there.
    #[inline(always)]
    pub fn place(&self, key: &[u8]) -> Option<usize> {
        Some(key.as_ptr().addr().wrapping_sub(self.start)).filter(|&place| place < self.slots.len())
    }

    #[inline(always)]
    pub fn get(&self, place: usize, key: &[u8]) -> Option<u32> {
        let (length, slot) = self.slots[place];
        (length as usize == key.len()).then_some(slot)
    }

    pub fn set(&mut self, place: usize, key: &[u8], slot: u32) {
        self.slots[place] = (key.len() as u32, slot);
    }
}

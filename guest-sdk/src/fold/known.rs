//! The slots of the keys that are made of a batch's dictionaries, so that each is looked up once.

use mrhost_wire::Encoder;

use crate::Record;

const BITS: u32 = 10;
const UNKNOWN: (u64, u32) = (u64::MAX, 0);

pub(crate) struct Known {
    /// The address and the size of the dictionaries, which is below 64 KiB.
    start: usize,
    size: usize,
    /// A code and its slot, at the place that the code's hash gives.
    slots: [(u64, u32); 1 << BITS],
}

impl Default for Known {
    fn default() -> Self {
        Self { start: 0, size: 0, slots: [UNKNOWN; _] }
    }
}

#[inline(always)]
fn place(code: u64) -> usize {
    (code.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - BITS)) as usize
}

impl Known {
    pub fn reset(&mut self, dictionaries: &[u8]) {
        self.start = dictionaries.as_ptr().addr();
        self.size = dictionaries.len().min(u16::MAX.into());
        if self.size > 0 {
            self.slots.fill(UNKNOWN);
        }
    }

    /// What stands for `key` in this batch, if that is one or two texts of the dictionaries.
    #[inline(always)]
    pub fn code<'k>(&self, key: &impl Record<'k>) -> Option<u64> {
        if self.size == 0 {
            return None;
        }
        let mut coder = Coder { known: self, code: 0, texts: 0, fits: true };
        key.encode(&mut coder);
        (coder.fits && (1..=2).contains(&coder.texts)).then_some(coder.code)
    }

    #[inline(always)]
    pub fn get(&self, code: u64) -> Option<u32> {
        let (known, slot) = self.slots[place(code)];
        (known == code).then_some(slot)
    }

    #[inline(always)]
    pub fn set(&mut self, code: u64, slot: u32) {
        self.slots[place(code)] = (code, slot);
    }
}

/// Packs where each text starts, and its length.
struct Coder<'k> {
    known: &'k Known,
    code: u64,
    texts: u32,
    fits: bool,
}

/// Declares the methods for what is not text.
macro_rules! misfits {
    ($($method:ident($($argument:ty),*);)*) => {$(
        #[inline(always)]
        fn $method(&mut self $(, _: $argument)*) {
            self.fits = false;
        }
    )*};
}

impl Encoder for Coder<'_> {
    misfits! {
        unsigned(u64, usize);
        signed(i64, usize);
        decimal(i128);
        f32(f32);
        f64(f64);
        list(usize);
        item();
        end_list();
    }

    #[inline(always)]
    fn bytes(&mut self, bytes: &[u8]) {
        let start = bytes.as_ptr().addr().wrapping_sub(self.known.start);
        self.fits &= start < self.known.size;
        self.code = self.code << 32 | (start << 16 | bytes.len()) as u32 as u64;
        self.texts += 1;
    }

    #[inline(always)]
    fn descending<T>(&mut self, field: impl FnOnce(&mut Self) -> T) -> T {
        field(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_equal_keys_of_one_batch_share_a_code() {
        let (text, mut known) = ("abcabc outside", Known::default());
        known.reset(&text.as_bytes()[..6]);
        let pieces: Vec<&str> =
            (0..6).flat_map(|start| (start..=6).map(move |end| &text[start..end])).collect();
        let keys: Vec<(&str, &str)> =
            pieces.iter().flat_map(|&one| pieces.iter().map(move |&other| (one, other))).collect();
        for (slot, key) in (0..).zip(&keys) {
            known.set(known.code(key).unwrap(), slot);
        }
        let found: Vec<_> = keys.iter().filter_map(|key| Some((key, known.get(known.code(key)?)?))).collect();
        assert!(found.len() > keys.len() / 2);
        assert!(found.iter().all(|(key, slot)| keys[*slot as usize] == **key));

        assert_eq!(known.code(&(pieces[1], &text[7..])), None);
        assert_eq!(known.code(&(pieces[1], pieces[1], pieces[1])), None);
        assert_eq!(known.code(&(pieces[1], 1u8)), None);
        known.reset(&text.as_bytes()[..6]);
        assert_eq!(known.get(known.code(found[0].0).unwrap()), None);
    }
}

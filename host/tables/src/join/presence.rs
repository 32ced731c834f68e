//! A bit for each integer that a join's right side has as a key. It fits in the cache where the keys' table does not, so
//! most rows that match nothing are dropped with one look.

use arrow::array::{ArrayRef, BooleanArray};
use arrow::buffer::BooleanBuffer;
use mrhost_base::error::Result;

use crate::keys::integers;

/// It may have so many bits, or else so many for each key.
const MOST_BITS: u64 = 16 << 20;
const BITS_FOR_KEY: u64 = 128;

pub struct Presence {
    /// The first bit is that of this key.
    least: i64,
    words: Vec<u64>,
}

impl Presence {
    /// None where the `keys` lie too far apart, or so close that it would drop few rows.
    pub fn new(keys: &[i64]) -> Option<Self> {
        let (&least, &greatest) = (keys.iter().min()?, keys.iter().max()?);
        let (span, count) = (greatest.abs_diff(least), keys.len() as u64);
        if span < 2 * count || span > MOST_BITS.max(BITS_FOR_KEY * count) {
            return None;
        }
        let mut words = vec![0; span as usize / 64 + 1];
        for place in keys.iter().map(|key| key.abs_diff(least)) {
            words[place as usize / 64] |= 1 << (place % 64);
        }
        Some(Self { least, words })
    }

    pub fn memory(&self) -> usize {
        8 * self.words.len()
    }

    /// The rows whose key it has. For a null it may say either.
    pub fn has(&self, keys: &ArrayRef) -> Result<BooleanArray> {
        let keys = &integers(keys)?[..];
        let has = |row: usize| {
            let place = keys[row].wrapping_sub(self.least) as u64;
            self.words.get((place / 64) as usize).is_some_and(|word| word >> (place % 64) & 1 == 1)
        };
        Ok(BooleanArray::new(BooleanBuffer::collect_bool(keys.len(), has), None))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::Int64Array;

    use super::*;

    #[test]
    fn it_has_just_its_keys_wherever_they_lie() -> Result<()> {
        let mut random = fastrand::Rng::with_seed(1);
        for least in [i64::MIN, -500, 0, 1 << 40, i64::MAX - 1000] {
            let keys: Vec<i64> = (0..100).map(|_| least + random.i64(0..=1000)).collect();
            let near = (-100..1100).map(|step| least.wrapping_add(step));
            let asked: Vec<i64> = near.chain([i64::MIN, -1, 0, i64::MAX]).collect();
            let expected: Vec<bool> = asked.iter().map(|key| keys.contains(key)).collect();
            let presence = Presence::new(&keys).unwrap();
            assert_eq!(presence.has(&(Arc::new(Int64Array::from(asked)) as ArrayRef))?, expected.into());
        }
        assert!(Presence::new(&[i64::MIN, i64::MAX]).is_none());
        Ok(())
    }
}

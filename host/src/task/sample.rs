//! A uniform sample of the mappers' keys that follows from the data alone.
//!
//! Each pair draws a number from its split and its place in that, and the sample is the keys with the lowest
//! numbers. So samples merge, in any order, to the same result.

use serde::{Deserialize, Serialize};

/// Of a longer key only so much is kept, which still cuts the keys into ranges.
const MOST_KEY: usize = 512;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sample {
    size: usize,
    /// No key that draws more than this can be in the sample.
    threshold: u64,
    keys: Vec<(u64, Vec<u8>)>,
}

impl Sample {
    pub fn new(size: usize) -> Self {
        Self { size, threshold: u64::MAX, keys: Vec::new() }
    }

    #[inline]
    pub fn wants(&self, number: u64) -> bool {
        number <= self.threshold
    }

    pub fn add(&mut self, number: u64, key: &[u8]) {
        self.keys.push((number, key[..key.len().min(MOST_KEY)].into()));
        if self.keys.len() > self.size + self.size / 2 {
            self.trim();
        }
    }

    pub fn trim(&mut self) {
        if self.keys.len() > self.size {
            self.threshold = self.keys.select_nth_unstable(self.size).1.0;
            self.keys.truncate(self.size);
        }
    }

    pub fn merge(&mut self, mut other: Sample) {
        self.size = self.size.max(other.size);
        self.keys.append(&mut other.keys);
        self.trim();
    }

    /// Each distinct key, in order, with its share of the sample.
    pub fn shares(&self) -> Vec<(&[u8], f64)> {
        let mut keys: Vec<&[u8]> = self.keys.iter().map(|(_, key)| &key[..]).collect();
        keys.sort_unstable();
        keys.chunk_by(|one, next| one == next)
            .map(|equal| (equal[0], equal.len() as f64 / keys.len() as f64))
            .collect()
    }

    /// Up to `parts - 1` rising keys that cut the sample as evenly as its equal keys allow.
    pub fn cuts(&self, parts: u32) -> Vec<Vec<u8>> {
        let shares = self.shares();
        let mut largest: Vec<f64> = shares.iter().map(|(_, share)| *share).collect();
        largest.sort_by(|one, other| other.total_cmp(one));
        // A heavy key cannot be cut. So it counts as just one part, and the other keys share the other parts.
        let (mut light, mut light_parts) = (1.0, f64::from(parts));
        for share in largest {
            if light_parts > 1.0 && share > light / light_parts && light - share > 1e-9 {
                (light, light_parts) = (light - share, light_parts - 1.0);
            }
        }
        let fair = light / light_parts;
        let (mut cuts, mut filled) = (Vec::new(), 0.0);
        let mut left: f64 = shares.iter().map(|(_, share)| share.min(fair)).sum();
        for (key, share) in shares.into_iter().map(|(key, share)| (key, share.min(fair))) {
            let open = parts as usize - cuts.len();
            if open > 1 && filled > 0.0 && filled + share / 2.0 > left / open as f64 {
                cuts.push(key.into());
                (left, filled) = (left - filled, 0.0);
            }
            filled += share;
        }
        cuts
    }
}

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

/// How much of its sample a task sends away, where whole samples of all tasks would be too much to gather.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Portion {
    keys: usize,
    threshold: u64,
}

impl Portion {
    /// Enough for a sample of `size` keys, unless a task emits twice as many pairs as the mean of `tasks`.
    pub fn of(size: usize, tasks: usize) -> Self {
        Self { keys: 2 * size / tasks.max(1) + 16, threshold: u64::MAX }
    }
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
        self.thin(Portion { keys: self.size, threshold: u64::MAX });
    }

    /// Leaves a smaller sample that is still uniform.
    pub fn thin(&mut self, portion: Portion) {
        self.threshold = self.threshold.min(portion.threshold);
        self.keys.retain(|&(number, _)| number <= self.threshold);
        // The groups of a table draw their hashes, and so the same number again and again.
        self.keys.sort_unstable();
        self.keys.dedup();
        if self.keys.len() > portion.keys {
            self.threshold = self.keys[portion.keys].0;
            self.keys.truncate(portion.keys);
        }
    }

    pub fn merge(&mut self, mut other: Sample) {
        if self.size == 0 {
            *self = other;
        } else if other.size > 0 {
            self.size = self.size.max(other.size);
            self.keys.append(&mut other.keys);
            self.thin(Portion { keys: self.size, threshold: other.threshold });
        }
    }

    /// If this was merged from portions that were too small, one that will very likely do.
    pub fn shortfall(&self) -> Option<Portion> {
        (self.count() < self.size && self.threshold < u64::MAX).then(|| {
            let factor = 2 * self.size / self.count().max(1);
            Portion { keys: self.size, threshold: (self.threshold + 1).saturating_mul(factor as u64) }
        })
    }

    pub fn count(&self) -> usize {
        self.keys.len()
    }

    /// In order.
    pub fn keys(&self) -> Vec<&[u8]> {
        let mut keys: Vec<&[u8]> = self.keys.iter().map(|(_, key)| &key[..]).collect();
        keys.sort_unstable();
        keys
    }

    /// The keys that drew the `count` lowest numbers, in order.
    pub fn lowest(&self, count: usize) -> Vec<Vec<u8>> {
        let mut sample = self.clone();
        sample.thin(Portion { keys: count, threshold: u64::MAX });
        sample.keys().into_iter().map(Vec::from).collect()
    }

    /// About how many numbers were drawn that differ.
    pub fn drawn(&self) -> u64 {
        match self.keys.iter().map(|(number, _)| *number).max() {
            Some(highest) if self.count() >= self.size => {
                (u64::MAX / highest.max(1)).saturating_mul(self.size as u64)
            }
            _ => self.count() as u64,
        }
    }

    /// Each distinct key, in order, with its share of the sample.
    pub fn shares(&self) -> Vec<(&[u8], f64)> {
        let keys = self.keys();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn portions_merge_to_the_sample_that_whole_ones_give() {
        let (mut random, size, mut repeated) = (fastrand::Rng::with_seed(1), 200, 0);
        for _ in 0..200 {
            let mut task = |_| {
                let mut sample = Sample::new(size);
                let pairs = if random.u8(..10) == 0 { random.usize(..3000) } else { random.usize(..60) };
                (0..pairs).for_each(|_| sample.add(random.u64(..), &random.u32(..).to_be_bytes()));
                sample.trim();
                sample
            };
            let tasks: Vec<Sample> = (0..20).map(&mut task).collect();
            let gather = |portion: Portion| {
                let (mut merged, mut sent) = (Sample::default(), 0);
                for mut sample in tasks.clone() {
                    sample.thin(portion);
                    sent += sample.count();
                    merged.merge(sample);
                }
                (merged, sent)
            };
            let (whole, _) = gather(Portion { keys: size, threshold: u64::MAX });
            let (mut merged, mut sent) = gather(Portion::of(size, tasks.len()));
            while let Some(portion) = merged.shortfall() {
                assert!(sent <= 4 * size);
                (merged, sent) = gather(portion);
                repeated += 1;
            }
            assert!(sent <= 4 * size);
            assert_eq!(merged.shares(), whole.shares());
        }
        assert!((1..200).contains(&repeated));
    }
}

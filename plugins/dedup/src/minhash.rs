//! MinHash. Two texts agree in a place of their signatures with a chance that is their likeness: the share of all
//! their shingles that both have.

use mrhost_sdk::prelude::*;

use crate::shingles::{mix, shingles};

const HASHES: usize = 128;
/// The places that are worked out together. With 16 or all of them, a signature takes about half as long again.
const AT_ONCE: usize = 32;
/// How often texts that are just as alike as the threshold share a band, at least.
const CHANCE_AT_THRESHOLD: f64 = 0.9;

/// For each hash function, its least value over the shingles.
pub type Signature = [u32; HASHES];
/// Four bits for each place of a signature. It goes through the shuffle with each band, so it must be small.
pub type Sketch = [u8; HASHES / 2];
/// A hash of some places of a signature.
pub type Band = u64;

/// When two texts are near-duplicates.
pub struct Likeness {
    shingle: usize,
    /// The places in a band.
    rows: usize,
    /// The places in which two sketches may differ.
    most_differing: u32,
}

impl Setup for Likeness {
    const PARAMETERS: &[Parameter] = &[
        Parameter::float("threshold", "the share of their shingles that near-duplicates have in common")
            .default("0.8"),
        Parameter::integer("shingle", "the words in a shingle").default("5"),
    ];

    fn setup() -> Result<Self> {
        let threshold: f64 = task::parameter("threshold")?;
        let shingle = task::parameter("shingle")?;
        ensure!((0.3..=1.0).contains(&threshold), "-D threshold={threshold}: it must be from 0.3 to 1");
        ensure!(shingle > 0, "-D shingle=0: it must be at least 1");
        let chance = |rows: usize| 1.0 - (1.0 - threshold.powi(rows as i32)).powi((HASHES / rows) as i32);
        let rows = (1..=HASHES).rfind(|&rows| chance(rows) >= CHANCE_AT_THRESHOLD).unwrap_or(1);
        // Of the places that differ, one in sixteen has the same four bits.
        let most_differing = ((1.0 - threshold) * HASHES as f64 * 15.0 / 16.0).round() as u32;
        Ok(Self { shingle, rows, most_differing })
    }
}

impl Likeness {
    /// A text that is shorter than a shingle is one shingle.
    pub fn signature(&self, words: &[u64]) -> Signature {
        let hashes: Vec<u64> = shingles(words, words.len().clamp(1, self.shingle)).collect();
        let mut signature = [0; HASHES];
        for (places, factors) in signature.as_chunks_mut().0.iter_mut().zip(FACTORS.as_chunks().0) {
            *places = least_values(&hashes, factors);
        }
        signature
    }

    pub fn bands(&self, signature: &Signature) -> impl Iterator<Item = Band> {
        let hash = |(rows, number): (&[u32], u64)| {
            rows.iter().fold(mix(number), |hash, &row| mix(hash ^ u64::from(row)))
        };
        signature.chunks_exact(self.rows).zip(0..).map(hash)
    }

    pub fn is_reached(&self, one: &Sketch, other: &Sketch) -> bool {
        let differing = one.as_chunks().0.iter().zip(other.as_chunks().0).map(|(one, other)| {
            let bits = u64::from_le_bytes(*one) ^ u64::from_le_bytes(*other);
            ((bits | bits >> 1 | bits >> 2 | bits >> 3) & 0x1111_1111_1111_1111).count_ones()
        });
        differing.sum::<u32>() <= self.most_differing
    }
}

/// Some places of a signature, which the compiler does four at a time and keeps out of memory.
fn least_values(hashes: &[u64], factors: &[u32; AT_ONCE]) -> [u32; AT_ONCE] {
    let mut values = [u32::MAX; AT_ONCE];
    for &hash in hashes {
        // Each function takes both halves, since among many short texts 32 bits would collide.
        let (low, high) = (hash as u32, (hash >> 32) as u32);
        for (least, factor) in values.iter_mut().zip(factors) {
            *least = low.wrapping_mul(*factor).wrapping_add(high).min(*least);
        }
    }
    values
}

pub fn sketch(signature: &Signature) -> Sketch {
    let four_bits = |place: usize| (mix(signature[place].into()) & 15) as u8;
    std::array::from_fn(|index| four_bits(2 * index) << 4 | four_bits(2 * index + 1))
}

/// An odd number for each hash function.
static FACTORS: [u32; HASHES] = {
    let mut factors = [0; HASHES];
    let mut index = 0;
    while index < factors.len() {
        factors[index] = mix(index as u64) as u32 | 1;
        index += 1;
    }
    factors
};

//! Where one instance of a stateless reducer ends and the next begins.
//!
//! Even a reducer that keeps nothing shows where its instance began, in the order of a hash map and in its random
//! numbers. So those keys follow from the mappers' output alone, whatever the threads and the memory.

use mrhost_wire::Buffer;
use mrhost_wire::batch::take_pair;

use super::{Round, Sample};
use mrhost_base::error::Result;
use mrhost_base::types::Pair;

/// The bytes of map output for which an instance is worth its start.
pub const INSTANCE_SIZE: u64 = 2 << 20;
/// Several marks to an instance make their sizes more even.
const MARK_DISTANCE: u64 = INSTANCE_SIZE / 4;
/// Past so many, the marks are a sample, and instances get more each.
pub const MOST_MARKS: usize = 16_384;

/// Notes the key at every [`MARK_DISTANCE`] bytes of one split's output.
pub struct Marker {
    until_next: u64,
    random: fastrand::Rng,
}

impl Marker {
    pub fn new(seed: u64) -> Self {
        // Small splits get their share of marks too.
        Self { until_next: seed % MARK_DISTANCE, random: fastrand::Rng::with_seed(seed) }
    }

    pub fn mark(&mut self, mut batch: &[u8], types: &Pair, marks: &mut Sample) -> Result<()> {
        while self.until_next < batch.len() as u64 {
            let before = batch.len();
            let (key, _) = take_pair(&mut batch)?;
            let size = (before - batch.len()) as u64;
            while self.until_next < size {
                marks.add(self.random.u64(..), types.group(key, &mut Buffer::new())?);
                self.until_next += MARK_DISTANCE;
            }
            self.until_next -= size;
        }
        self.until_next -= batch.len() as u64;
        Ok(())
    }
}

/// The rising keys at which each partition gets a new instance, from the `marks` of all mappers.
pub fn instance_starts(round: &Round, marks: &Sample) -> Vec<Vec<u8>> {
    let stage = round.stage;
    if !stage.reducer.as_ref().is_some_and(|reducer| reducer.description.stateless) {
        return Vec::new();
    }
    // Each instance may load all side files.
    let side_bytes: u64 = round.surroundings.files.values().map(|file| file.0.size).sum();
    // A partition has only its share of the keys between two marks, unless it is a range of them.
    let sharers = if stage.total_order { 1 } else { stage.reducers };
    let stride = (INSTANCE_SIZE.max(4 * side_bytes) / MARK_DISTANCE) as usize * sharers as usize;
    let mut starts: Vec<Vec<u8>> =
        marks.keys().into_iter().skip(stride).step_by(stride).map(Vec::from).collect();
    starts.dedup();
    starts
}

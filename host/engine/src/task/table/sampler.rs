//! Where the shuffled pairs of a table may be cut: into partitions, and into shares for threads.
//!
//! How often a task sends a group depends on its memory. So each group draws its hash, and a sample is the distinct
//! groups with the lowest.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use mrhost_base::error::Result;
use mrhost_tables::group_of;
use mrhost_wire::batch::each_pair;

use crate::plan::table::{Merged, TableStage};
use crate::task::Tally;

/// A share is worth its start for so many rows, and for so many groups.
const SHARE_ROWS: u64 = 1 << 16;
const SHARE_GROUPS: u64 = 64;

pub struct GroupSampler {
    /// Some of the hashes that the samples have been given, so that a hot group is not copied for each of its rows.
    recent: Vec<u64>,
}

impl GroupSampler {
    pub const MARKS: usize = 1024;

    pub fn new() -> Self {
        Self { recent: vec![u64::MAX; 4096] }
    }

    pub fn add(&mut self, pairs: &[u8], tally: &mut Tally) -> Result<()> {
        each_pair(pairs, |key, value| {
            let (group, _) = group_of(key, value)?;
            let hash = FixedState::with_seed(0).hash_one(group);
            let samples = [&mut tally.marks, &mut tally.sample]
                .map(|sample| Some(sample).filter(|sample| sample.wants(hash)));
            if samples.iter().any(Option::is_some)
                && std::mem::replace(&mut self.recent[hash as usize % 4096], hash) != hash
            {
                samples.into_iter().flatten().for_each(|sample| sample.add(hash, group));
            }
            Ok(())
        })
    }
}

/// The rising keys at which a share starts, from the tally of all map tasks.
pub fn instance_starts(stage: &TableStage, tally: &Tally) -> Vec<Vec<u8>> {
    // A plugin's instance is slower to start.
    let has_guest =
        stage.merging.as_ref().is_some_and(|merging| matches!(merging.merged, Merged::Groups(..)));
    let by_rows = tally.counters.map_output_records / SHARE_ROWS / if has_guest { 4 } else { 1 };
    let mut starts = tally.marks.lowest(by_rows.min(tally.marks.drawn() / SHARE_GROUPS) as usize);
    starts.dedup();
    starts
}

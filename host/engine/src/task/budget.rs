//! How many tasks the pool of memory admits at once, and how much of it each may aim for.

use crate::plan::Stage;
use mrhost_base::memory::COPIES;
use mrhost_shuffle::{Run, largest_pair, merge_memory};

const MEGABYTE: usize = 1 << 20;
/// With less than this, a thread's runs are so short that merging them costs more than the thread gains.
const WORTHWHILE: usize = 24 * MEGABYTE;
/// The least with which a thread can work at all.
const LEAST: usize = 8 * MEGABYTE;
/// Sorting larger runs gains nothing.
const MOST: usize = 256 * MEGABYTE;
/// A thread's stack, and its batches on their way.
const SMALL_BUFFERS: usize = 2 * MEGABYTE;

#[derive(Clone, Copy)]
pub struct Budget {
    /// How many tasks run at once.
    pub threads: usize,
    /// What each may use to sort, combine and merge. It reserves that from the pool only as it needs it.
    pub task: usize,
    /// What each takes in any case: its guests as they start, and small buffers.
    pub fixed: usize,
    memory: usize,
}

impl Budget {
    pub fn new(memory: u64, threads: usize, stage: &Stage) -> Self {
        let guests = stage.roles().map(|role| role.memory).sum::<u64>().min(memory) as usize;
        let memory = memory as usize;
        // The rest is for readers, writers, indexes and the newest runs.
        let working = memory / 4 * 3;
        let admitted = (working / (WORTHWHILE + guests)).max((working / (LEAST + guests)).min(2));
        let threads = admitted.clamp(1, threads);
        let task = (working / threads).saturating_sub(guests).clamp(LEAST, MOST);
        Self { threads, task, fixed: guests + SMALL_BUFFERS, memory }
    }

    /// What a thread takes to merge and reduce `runs`, apart from output that waits for its turn.
    pub fn reducing_memory(&self, runs: &[Run]) -> usize {
        // One copy of each record is in the merge.
        self.fixed + merge_memory(runs) + (COPIES - 1) * largest_pair(runs)
    }

    /// How many threads can reduce `runs` at once. Large records leave room for fewer.
    pub fn reducing_threads(&self, runs: &[Run]) -> usize {
        (self.memory / self.reducing_memory(runs)).clamp(1, self.threads)
    }
}

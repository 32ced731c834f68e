//! Shares `--memory` among threads, their guests and the store of runs.

use super::Stage;

const MEGABYTE: u64 = 1 << 20;
/// With less than this, a thread's runs are so short that merging them costs more than the thread gains.
const WORTHWHILE: u64 = 24 * MEGABYTE;
/// The least with which a thread can work at all.
const LEAST: u64 = 8 * MEGABYTE;
/// Sorting larger runs gains nothing.
const MOST: u64 = 256 * MEGABYTE;

#[derive(Clone, Copy)]
pub struct Budget {
    /// How many tasks run at once.
    pub threads: usize,
    /// What each may use to sort, combine and merge.
    pub task: usize,
    /// What finished runs may keep in memory.
    pub store: u64,
}

impl Budget {
    pub fn new(memory: u64, threads: usize, stage: &Stage) -> Self {
        let (guests, working) =
            (stage.roles().map(|role| role.memory).sum::<u64>().min(memory), memory / 4 * 3);
        let admitted = (working / (WORTHWHILE + guests)).max((working / (LEAST + guests)).min(2));
        let threads = admitted.clamp(1, threads as u64);
        let task = (working / threads).saturating_sub(guests).clamp(LEAST, MOST);
        let store = memory.saturating_sub(threads * (task + guests)).max(memory / 4);
        Self { threads: threads as usize, task: task as usize, store }
    }
}

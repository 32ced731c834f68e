//! Keeps of a loop only what a later job can use: its first round, its latest, and the counters of those between.
//!
//! The first round reads all that comes from outside the loop. So the entries of later rounds are named after the
//! first round's, and a job can find the latest without the data of those before it.

use super::{StageEntry, WorkDir};
use crate::plan::Loop;

#[derive(Default)]
pub(super) struct History {
    /// Of all that has decided the first round of the running loop.
    pub hasher: blake3::Hasher,
    /// The latest round that is kept whole. Those before it are taken without their data.
    resumes_at: u32,
}

impl WorkDir {
    pub fn begin_loop(&self, around: &Loop) {
        let mut history = History::default();
        // With another counter, the loop could end in a round whose data has gone.
        history.hasher.update(format!("{:?}", around.until_zero).as_bytes());
        *self.history.lock() = history;
    }

    pub fn end_round(&self, around: &Loop, number: u32) {
        let keys = |number| around.stages.clone().map(move |stage| self.keys_of_round(stage, number));
        if number == 1 {
            // The last of a fixed number of rounds may write the job's output, and so needs the data before it.
            let most = around.rounds - u32::from(around.until_zero.is_none());
            let is_whole = |key: &str| StageEntry::is_whole(&self.folders, key);
            let has_summary = |number: &u32| keys(*number).all(|(_, summary)| is_whole(&summary));
            let summarised: Vec<u32> = (2..=most).take_while(has_summary).collect();
            let latest =
                summarised.into_iter().rfind(|number| keys(*number).all(|(whole, _)| is_whole(&whole)));
            self.history.lock().resumes_at = latest.unwrap_or(0);
        } else if keys(number).all(|(whole, _)| self.folders.path(&whole).exists()) {
            for (whole, _) in keys(number - 1) {
                _ = std::fs::remove_file(self.folders.path(&whole));
            }
        }
    }

    /// The names of a later round's whole entry, and of its summary.
    fn keys_of_round(&self, stage: usize, number: u32) -> (String, String) {
        let key = format!("{}-{stage}-{number}", self.history.lock().hasher.finalize());
        (key.clone(), key + "-summary")
    }

    pub(super) fn entry_of_later_round(&self, stage: usize, number: u32, map_tasks: u64) -> StageEntry {
        let (whole, summary) = self.keys_of_round(stage, number);
        let resumes_at = self.history.lock().resumes_at;
        StageEntry {
            folders: self.folders.clone(),
            key: if number < resumes_at { summary.clone() } else { whole },
            summary_key: Some(summary),
            is_required: number <= resumes_at,
            map_tasks,
        }
    }
}

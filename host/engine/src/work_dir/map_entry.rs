//! The kept output of one map task.

use serde::{Deserialize, Serialize};

use super::Folders;
use super::frames::{FrameReader, FrameWriter};
use super::keys::MapKeys;
use crate::task::{Mapped, Round, Tally};
use mrhost_base::error::Result;
use mrhost_shuffle::RunWriter;

const MAGIC: &[u8] = b"MRWORK\0\x01";

#[derive(Clone, Serialize, Deserialize)]
pub struct MapEntry {
    pub(super) folders: Folders,
    pub(super) keys: MapKeys,
}

impl MapEntry {
    /// Opens it if it exists, and keeps it for the next jobs.
    pub(super) fn open(&self) -> Option<FrameReader> {
        self.folders.open(&self.keys.unnumbered).or_else(|| self.folders.open(&self.keys.numbered))
    }

    /// The kept output, unless there is none or it is damaged.
    pub fn load(&self, round: &Round) -> Result<Option<Mapped>> {
        let Some(mut input) = self.open() else { return Ok(None) };
        let Some((tally, sizes)) = input.header::<(Tally, Vec<u64>)>(MAGIC) else {
            return super::damaged(round);
        };
        let mut runs = Vec::new();
        for mut left in sizes {
            let mut writer = RunWriter::new(&round.store, left.min(input.size))?;
            while left > 0 {
                round.control().stop.check()?;
                let Some(batch) = input.frame(left) else { return super::damaged(round) };
                left -= batch.len() as u64;
                writer.push_batch(&batch)?;
            }
            runs.push(writer.finish()?);
        }
        let mut tally = tally.reused(1);
        tally.note_spills(&runs);
        tally.admit(round.control())?;
        Ok(Some(Mapped { run_counts: vec![runs.len()], runs, tally }))
    }

    pub fn save(&self, round: &Round, mapped: &Mapped) -> Result<()> {
        super::check_worth_keeping(round)?;
        let key = if mapped.tally.asked_file_number { &self.keys.numbered } else { &self.keys.unnumbered };
        let sizes: Vec<u64> = mapped.runs.iter().map(|run| run.size).collect();
        let mut out = FrameWriter::create(self.folders.path(key), MAGIC, &(&mapped.tally, sizes))?;
        for run in &mapped.runs {
            run.each_batch(|batch| out.frame(batch))?;
        }
        out.finish()
    }
}

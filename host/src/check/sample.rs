//! Takes the records that a check runs on.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::engine::local::Allowance;
use crate::error::Result;
use crate::input::{Batch, InputFile, Split};
use crate::job::{Files, Plan};
use crate::task::{MapWorker, Work};

/// The sample is the first records of up to so many splits, spread over each input.
const PLACES: usize = 16;
/// Large records make for a sample of fewer.
const MOST_BYTES: usize = 16 << 20;

#[derive(Clone)]
pub struct Record {
    pub file: Arc<InputFile>,
    pub offset: u64,
    pub bytes: Arc<[u8]>,
}

impl Record {
    pub fn shown(&self) -> String {
        format!(
            "{}: {}",
            self.file.place(self.offset),
            crate::types::show(&self.file.input.of, &self.bytes, false)
        )
    }
}

pub fn take(plan: &Plan, work: &Work, files: Files) -> Result<Vec<Record>> {
    let (unlimited, count) = (Allowance::new(None), files.len());
    let (splits, size) = plan.splits(files, &unlimited)?;
    let mut inputs = BTreeMap::<usize, Vec<Split>>::new();
    // A stream may have no end.
    for split in splits.take(if size.is_some() { usize::MAX } else { count + PLACES }) {
        let split = split?;
        inputs.entry(split.file.input.mapper).or_default().push(split);
    }
    let mut records = Vec::new();
    for splits in inputs.values() {
        let places = splits.iter().step_by(splits.len().div_ceil(PLACES));
        let share =
            (plan.options.limit.unwrap_or(u64::MAX).div_ceil(places.len() as u64), MOST_BYTES / places.len());
        for split in places {
            read(work, split, share, &mut records)?;
        }
    }
    Ok(records)
}

/// Adds up to `count` records and about `room` bytes of a split, less the bad ones.
fn read(
    work: &Work,
    split: &Split,
    (count, mut room): (u64, usize),
    records: &mut Vec<Record>,
) -> Result<()> {
    let (mut reader, mut batch, mut taken) = (split.reader()?, Batch::default(), Vec::new());
    while (taken.len() as u64) < count && room > 0 && reader.read(&mut batch)? {
        for entry in batch.entries.iter().take((count - taken.len() as u64).try_into().unwrap_or(usize::MAX))
        {
            taken.push(Record {
                file: split.file.clone(),
                offset: batch.offset(entry),
                bytes: batch.data[entry.range()].into(),
            });
        }
        room = room.saturating_sub(batch.data.len());
        batch.clear();
    }
    // A real task reports a failure best, and finds the records that `--max-bad-records` skips.
    let bad =
        MapWorker::default().run(work, std::slice::from_ref(split), (taken.len() as u64).max(1))?.tally.bad;
    records.extend(
        taken
            .into_iter()
            .filter(|record| bad.binary_search_by_key(&record.offset, |bad| bad.offset).is_err()),
    );
    Ok(())
}

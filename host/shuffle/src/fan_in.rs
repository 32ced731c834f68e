//! Merges runs into fewer, until one merge of them all fits its memory.

use std::sync::Arc;

use super::run::BLOCK;
use super::{KeyRange, Merge, Run, RunWriter, Store};
use mrhost_base::control::{Control, Event};
use mrhost_base::error::Result;
use mrhost_base::memory::Claim;
use mrhost_base::parallel;

/// More would make the tree of losers deep, and each key range costly to enter.
const MOST_RUNS: usize = 1 << 12;

/// What a merge holds of a run.
fn memory_of(run: &Run) -> usize {
    // Small runs count as whole blocks, which also bounds the cost of entering a range.
    run.largest_block.max(BLOCK) + BLOCK / 2
}

/// What one merge of `runs` holds.
pub fn merge_memory(runs: &[Run]) -> usize {
    runs.iter().map(memory_of).sum()
}

/// No pair of `runs` is larger than this.
pub fn largest_pair(runs: &[Run]) -> usize {
    runs.iter().map(|run| run.largest_block).max().unwrap_or(0)
}

/// Merges neighbouring runs until one merge of all that are left takes at most `memory`.
/// Returns those, and how many more records went to disk.
pub fn reduce_fan_in(
    mut runs: Vec<Run>,
    store: &Arc<Store>,
    (threads, memory): (usize, usize),
    control: &Control,
) -> Result<(Vec<Run>, u64)> {
    let memory = memory.min(MOST_RUNS * BLOCK);
    let mut spilled = runs.iter().filter(|run| run.was_evicted()).map(|run| run.records).sum();
    while merge_memory(&runs) > memory && runs.len() > 2 {
        control.events.tell(Event::Phase("merging", None));
        let excess = merge_memory(&runs) - memory;
        // Runs of large records are merged a few at a time, for as many passes as that takes.
        let group_memory = (memory / threads.min(2)).max((4 * largest_pair(&runs)).min(2 * memory));
        let groups = groups(runs, excess, group_memory).into_iter().map(Ok);
        let merged = parallel::map(&control.stop, threads, groups, |(): &mut (), _, group| {
            merge_group(group, store, control)
        })?;
        spilled += merged.iter().map(|merged| merged.spilled).sum::<u64>();
        runs = merged.into_iter().map(|merged| merged.run).collect();
    }
    Ok((runs, spilled))
}

/// Cuts runs into groups that each take at most `memory` to merge. Once `excess` is saved, the rest stay alone.
fn groups(mut runs: Vec<Run>, mut excess: usize, memory: usize) -> Vec<Vec<Run>> {
    let mut groups = Vec::new();
    while let Some(last) = runs.pop() {
        let mut used = memory_of(&last);
        let mut group = vec![last];
        while excess > 0
            && let Some(run) = runs.pop_if(|run| group.len() < 2 || used + memory_of(run) <= memory)
        {
            used += memory_of(&run);
            excess = excess.saturating_sub(memory_of(&run));
            group.push(run);
        }
        group.reverse();
        groups.push(group);
    }
    groups.reverse();
    groups
}

struct Merged {
    run: Run,
    /// The records that this merge wrote to disk.
    spilled: u64,
}

fn merge_group(group: Vec<Run>, store: &Arc<Store>, control: &Control) -> Result<Merged> {
    let runs = match <[Run; 1]>::try_from(group) {
        Ok([run]) => return Ok(Merged { run, spilled: 0 }),
        Err(runs) => runs,
    };
    let mut claim = Claim::new(store.pool());
    claim.raise(merge_memory(&runs))?;
    let mut writer = RunWriter::new(store, runs.iter().map(|run| run.size).sum())?;
    let mut merge = Merge::new(&runs);
    merge.enter(&KeyRange::default())?;
    let mut count = 0u64;
    while merge.peek().is_some() {
        if count.is_multiple_of(4096) {
            control.stop.check()?;
        }
        merge.copy_to(&mut writer)?;
        merge.pop()?;
        count += 1;
    }
    let run = writer.finish()?;
    Ok(Merged { spilled: if run.on_disk() { run.records } else { 0 }, run })
}

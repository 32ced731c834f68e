//! The report of one round of one stage.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use crate::engine::{TaskTime, Totals};
use crate::task::{Counters, Work};

#[derive(Clone, Debug, Serialize)]
pub struct StageReport {
    pub stage: usize,
    pub round: u32,
    pub plugin: String,
    pub reducers: u32,
    pub has_combiner: bool,
    pub seconds: f64,
    pub counters: Counters,
    pub plugin_counters: BTreeMap<String, i64>,
    pub(super) task_seconds: TaskSeconds,
    pub(super) spills: u64,
    pub(super) spilled_bytes: u64,
    pub(super) partitions: Vec<Partition>,
    pub(super) heaviest_keys: Vec<HeavyKey>,
    pub(super) tasks: Vec<TaskTime>,
}

/// Where the time of all tasks together went.
#[derive(Clone, Debug, Serialize)]
pub struct TaskSeconds {
    pub mapper: f64,
    pub combiner: f64,
    pub partitioner: f64,
    pub reducer: f64,
    pub host: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Partition {
    pub records: u64,
    pub bytes: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct HeavyKey {
    pub key: String,
    /// Of the mappers' output, as a sample shows it.
    pub share: f64,
}

impl StageReport {
    pub fn new(work: &Work, (index, round): (usize, u32), totals: Totals, time: Duration) -> Self {
        let (stage, Totals { tally, mut tasks, task_seconds, partitions }) = (work.stage, totals);
        let [mapper, combiner, partitioner, reducer] = tally.role_seconds;
        let host = (task_seconds - tally.role_seconds.iter().sum::<f64>()).max(0.0);
        tasks.sort_by(|one, other| one.start.total_cmp(&other.start));

        let (mut shares, group) = (tally.sample.shares(), stage.shuffled.group_type());
        shares.sort_by(|(_, one), (_, other)| other.total_cmp(one));
        // A key that a sample holds once or twice may be as rare as any.
        let sampled = tally.sample.count() as u64;
        let least = if tally.counters.map_output_records > sampled { 2.5 / sampled as f64 } else { 0.0 };
        let heavy = shares.into_iter().take(10).filter(|(_, share)| *share > least);
        Self {
            stage: index + 1,
            round,
            plugin: stage.name.clone(),
            reducers: stage.reducers,
            has_combiner: stage.combiner.is_some(),
            seconds: time.as_secs_f64(),
            task_seconds: TaskSeconds { mapper, combiner, partitioner, reducer, host },
            heaviest_keys: heavy
                .map(|(key, share)| HeavyKey { key: crate::types::show(&group, key, true), share })
                .collect(),
            partitions: partitions.into_iter().map(|(records, bytes)| Partition { records, bytes }).collect(),
            counters: tally.counters,
            plugin_counters: tally.plugin_counters,
            spills: tally.spills,
            spilled_bytes: tally.spilled_bytes,
            tasks,
        }
    }

    pub fn counter(&self, name: &str) -> Option<i64> {
        counter(&self.counters, &self.plugin_counters, name)
    }

    /// Hadoop's counters, any of ours that are not zero, then the plugins'.
    pub fn counter_lines(&self) -> Vec<(String, String)> {
        let shown = |(name, count): &(String, u64)| {
            *count > 0 || ["MAP", "COMBINE", "REDUCE", "SPILLED"].iter().any(|group| name.starts_with(group))
        };
        let built_in = self
            .counters
            .named()
            .into_iter()
            .filter(shown)
            .map(|(name, count)| (name, super::grouped(count)));
        built_in
            .chain(self.plugin_counters.iter().map(|(name, count)| (name.clone(), super::grouped(*count))))
            .collect()
    }

    /// What to call it among `count` reports.
    pub fn title(&self, count: usize) -> String {
        match self.round {
            _ if count == 1 => self.plugin.clone(),
            1 => format!("stage {}: {}", self.stage, self.plugin),
            round => format!("stage {}, round {round}: {}", self.stage, self.plugin),
        }
    }
}

pub(super) fn counter(counters: &Counters, plugins: &BTreeMap<String, i64>, name: &str) -> Option<i64> {
    let built_in = counters.named().into_iter().find(|(known, _)| known == name);
    built_in.map(|(_, count)| count as i64).or_else(|| plugins.get(name).copied())
}

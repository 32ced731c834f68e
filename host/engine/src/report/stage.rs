//! The report of one round of one stage.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::Serialize;

use crate::plan::{Edge, Plan, Side, Stage};
use crate::task::{Counters, RoundId, StepTally, Tally, TaskTime, Totals};
use mrhost_base::types::{Pair, show};

/// What one round of one stage did.
#[derive(Clone, Debug, Serialize)]
pub struct StageReport {
    /// Which stage it is, counted from 1.
    pub stage: usize,
    /// Which round of it, counted from 1.
    pub round: u32,
    /// Its name in its pipeline, or else its plugin.
    pub name: String,
    /// Its main plugin, as the job named it.
    pub plugin: String,
    /// The stages whose records it maps; 0 stands for the job's input.
    pub reads: Vec<usize>,
    /// The stages whose records or counters it gets as side data.
    pub side_reads: Vec<usize>,
    /// The number of its reducers; 0 if it is map-only.
    pub reducers: u32,
    /// Whether it has a combiner.
    pub has_combiner: bool,
    /// Its time by the clock.
    pub seconds: f64,
    /// Hadoop's counters.
    pub counters: Counters,
    /// The counters of its plugins.
    pub plugin_counters: BTreeMap<String, i64>,
    /// For a stage of a table, what each of its steps has made.
    #[doc(hidden)]
    pub steps: Vec<StepTally>,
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
    pub(crate) fn new(plan: &Plan, stage: &Stage, id: &RoundId, totals: Totals, time: Duration) -> Self {
        let Totals { tally, mut tasks, task_seconds, partitions } = totals;
        let [mapper, combiner, partitioner, reducer] = tally.role_seconds;
        let host = (task_seconds - tally.role_seconds.iter().sum::<f64>()).max(0.0);
        tasks.sort_by(|one, other| one.start.total_cmp(&other.start));
        let side_reads = stage.side.iter().map(|(_, side)| match side {
            Side::Dataset(edge) | Side::Parts(edge) => stage_numbers(plan, edge),
            Side::Counter { stage, .. } => vec![stage + 1],
        });
        Self {
            stage: id.stage + 1,
            round: id.number,
            name: stage.name.clone(),
            plugin: stage.plugin.clone(),
            reads: distinct(stage.reads.iter().flat_map(|read| stage_numbers(plan, &read.edge))),
            side_reads: distinct(side_reads.flatten()),
            reducers: stage.reducers,
            has_combiner: stage.combiner.is_some(),
            seconds: time.as_secs_f64(),
            task_seconds: TaskSeconds { mapper, combiner, partitioner, reducer, host },
            heaviest_keys: heaviest_keys(&tally, &stage.shuffled),
            partitions: partitions.into_iter().map(|(records, bytes)| Partition { records, bytes }).collect(),
            steps: tally.steps.into_values().collect(),
            counters: tally.counters,
            plugin_counters: tally.plugin_counters,
            spills: tally.spills,
            spilled_bytes: tally.spilled_bytes,
            tasks,
        }
    }

    /// The pairs that it made.
    pub fn output_records(&self) -> u64 {
        if self.reducers == 0 {
            self.counters.map_output_records
        } else {
            self.counters.reduce_output_records
        }
    }

    /// One of Hadoop's counters, such as `MAP_INPUT_RECORDS`, or else one of the plugins'.
    pub fn counter(&self, name: &str) -> Option<i64> {
        counter(&self.counters, &self.plugin_counters, name)
    }

    /// Hadoop's counters, any of ours that are not zero, then the plugins'.
    #[doc(hidden)]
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
    #[doc(hidden)]
    pub fn title(&self, count: usize) -> String {
        match self.round {
            _ if count == 1 => self.plugin.clone(),
            1 => format!("stage {}: {}", self.stage, self.name),
            round => format!("stage {}, round {round}: {}", self.stage, self.name),
        }
    }
}

/// The stages that `edge` comes from, counted from 1, or 0 for an input.
fn stage_numbers(plan: &Plan, edge: &Edge) -> Vec<usize> {
    plan.makers(edge).into_iter().map(|maker| maker.map_or(0, |stage| stage + 1)).collect()
}

fn distinct(numbers: impl Iterator<Item = usize>) -> Vec<usize> {
    numbers.collect::<BTreeSet<_>>().into_iter().collect()
}

fn heaviest_keys(tally: &Tally, shuffled: &Pair) -> Vec<HeavyKey> {
    // The sample has not seen the pairs that a mapper folded itself.
    if tally.has_folded {
        return Vec::new();
    }
    let mut shares = tally.sample.shares();
    shares.sort_by(|(_, one), (_, other)| other.total_cmp(one));
    // A key that a sample holds once or twice may be as rare as any.
    let sampled = tally.sample.count() as u64;
    let least = if tally.counters.map_output_records > sampled { 2.5 / sampled as f64 } else { 0.0 };
    let group = shuffled.group_type();
    let heavy = shares.into_iter().take(10).filter(|(_, share)| *share > least);
    heavy.map(|(key, share)| HeavyKey { key: show(&group, key, true), share }).collect()
}

pub(super) fn counter(counters: &Counters, plugins: &BTreeMap<String, i64>, name: &str) -> Option<i64> {
    let built_in = counters.named().into_iter().find(|(known, _)| known == name);
    built_in.map(|(_, count)| count as i64).or_else(|| plugins.get(name).copied())
}

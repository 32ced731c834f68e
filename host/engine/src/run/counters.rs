//! The counters that decide what a job does next: whether a loop goes on, and side data.

use std::ops::RangeInclusive;

use crate::plan::Loop;
use crate::report::StageReport;
use mrhost_base::error::{Result, excerpt, fail, is_misspelling, nearest};

/// The latest round of each of `stages`.
fn latest(reports: &[StageReport], stages: RangeInclusive<usize>) -> Vec<&StageReport> {
    stages.filter_map(|stage| reports.iter().rfind(|report| report.stage == stage + 1)).collect()
}

fn total(rounds: &[&StageReport], name: &str) -> Option<i64> {
    rounds.iter().filter_map(|round| round.counter(name)).reduce(i64::saturating_add)
}

/// A counter that was never counted is zero, unless one named much alike was: then that is too likely a mistake.
pub fn value(reports: &[StageReport], stages: RangeInclusive<usize>, name: &str) -> Result<i64> {
    let rounds = latest(reports, stages.clone());
    if let Some(count) = total(&rounds, name) {
        return Ok(count);
    }
    let mut all_rounds = reports.iter().filter(|report| stages.contains(&(report.stage - 1)));
    if all_rounds.any(|round| round.counter(name).is_some()) {
        return Ok(0);
    }
    for round in rounds {
        if let Some(other) = round.plugin_counters.keys().find(|other| is_misspelling(name, other)) {
            let (name, other, stage) = (excerpt(name), excerpt(other), &round.name);
            fail!(
                Plugin,
                "the pipeline asks for the counter `{name}`, but stage `{stage}` counted only `{other}`; \
                 correct the name, or if both are meant, add 0 to `{name}`"
            );
        }
    }
    Ok(0)
}

/// Whether the loop's counter was zero in round `number`, which has just run. It must be, by the last round.
pub fn has_settled(reports: &[StageReport], around: &Loop, number: u32) -> Result<bool> {
    let Some(counter) = &around.until_zero else { return Ok(false) };
    let rounds = latest(reports, around.stages.clone());
    let (plugin, name) = (&rounds[0].plugin, excerpt(counter));
    let has_records = rounds.iter().any(|round| round.counters.map_input_records > 0);
    if around.is_from_flags && number == 1 && has_records && total(&rounds, counter).is_none() {
        let counted = rounds.iter().flat_map(|round| round.plugin_counters.keys()).map(String::as_str);
        fail!(
            Call,
            "--until-zero: {plugin} did not count `{name}`, not even by adding 0; of its counters, {}",
            nearest(counter, counted)
        );
    }
    let count = value(reports, around.stages.clone(), counter)?;
    if count != 0 && number == around.rounds {
        let bound = if around.is_from_flags { "; --repeat allows more" } else { ", which is its bound" };
        fail!(
            Plugin,
            "a loop of {plugin} has not settled: `{name}` is still {count} after {number} rounds{bound}"
        );
    }
    Ok(count == 0)
}

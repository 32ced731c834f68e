//! Plain advice, where a stage's figures call for it.

use super::StageReport;
use mrhost_base::size;

/// Below so many records nothing is slow enough to matter.
const MANY: u64 = 1000;

pub fn about(stage: &StageReport) -> Vec<String> {
    let StageReport { name, counters, .. } = stage;
    let mut hints = Vec::new();
    if !stage.steps.is_empty() {
        return hints;
    }
    let total = counters.reduce_input_records;
    if let Some((number, largest)) =
        stage.partitions.iter().enumerate().max_by_key(|(_, partition)| partition.records)
        && total >= MANY
        && stage.reducers > 1
        && largest.records as f64 / total as f64 > (3.0 / f64::from(stage.reducers)).min(0.75)
    {
        let key = stage.heaviest_keys.first().map(|heavy| {
            format!(" The heaviest key, {}, is {:.0}% of the map output.", heavy.key, 100.0 * heavy.share)
        });
        hints.push(format!(
            "Skew: partition {number} of {name} has {}% of the records, so one reducer does most of the work.{} \
             A combiner, a finer key or another partitioner would spread it.",
            100 * largest.records / total,
            key.unwrap_or_default()
        ));
    }
    if counters.combine_input_records >= MANY
        && counters.combine_output_records > counters.combine_input_records / 10 * 9
    {
        hints.push(format!("The combiner of {name} saves almost nothing, because few keys repeat. --no-combiner spares its work."));
    }
    if counters.spilled_records > counters.map_output_records.max(MANY) {
        hints.push(format!(
            "{name} spilled {} and had to merge it more than once. More --memory would spare that.",
            size::show(stage.spilled_bytes)
        ));
    }
    hints
}

//! Counts the rows of each step, and gives each the time that is spent in it.

use std::collections::BTreeMap;
use std::time::Instant;

use crate::plan::table::Step;
use crate::task::StepTally;

/// In the place of the number of a branch, for the steps of a reduce task.
pub const AFTER_SHUFFLE: u32 = 1000;

pub struct Clock {
    /// For each step, and then for the sink.
    rows: Vec<u64>,
    seconds: Vec<f64>,
    current: usize,
    since: Instant,
}

impl Clock {
    /// The time before the first step is that step's.
    pub fn new(steps: usize) -> Self {
        Self { rows: vec![0; steps + 1], seconds: vec![0.0; steps + 1], current: 0, since: Instant::now() }
    }

    pub fn enter(&mut self, step: usize) {
        let now = Instant::now();
        self.seconds[self.current] += (now - self.since).as_secs_f64();
        self.current = step;
        self.since = now;
    }

    pub fn count(&mut self, step: usize, rows: usize) {
        self.rows[step] += rows as u64;
    }

    /// The time of a step with no label goes to the next that has one. `last` names the sink.
    pub fn finish(mut self, steps: &[Step], last: &str, branch: u32) -> BTreeMap<u32, StepTally> {
        self.enter(0);
        let labels = steps.iter().map(|step| step.label.as_deref()).chain([Some(last)]);
        let mut seconds = 0.0;
        let mut tallies = BTreeMap::new();
        for (place, label) in labels.enumerate() {
            seconds += self.seconds[place];
            if let Some(name) = label {
                let tally = StepTally {
                    name: name.into(),
                    rows: self.rows[place],
                    seconds: std::mem::take(&mut seconds),
                };
                tallies.insert(branch << 20 | place as u32, tally);
            }
        }
        tallies
    }
}

//! What a task counted and measured.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{BadRecord, Sample};
use mrhost_base::control::Control;
use mrhost_base::error::Result;
use mrhost_guests::guest::{Notes, RoleKind};
use mrhost_shuffle::Run;

macro_rules! counters {
    ($($(#[$doc:meta])* $name:ident),*) => {
        /// Hadoop's counters, and a few of our own.
        #[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
        #[serde(default, rename_all = "SCREAMING_SNAKE_CASE")]
        #[non_exhaustive]
        pub struct Counters {
            $($(#[$doc])* pub $name: u64,)*
        }

        impl Counters {
            #[doc(hidden)]
            pub fn add(&mut self, other: &Self) {
                $(self.$name += other.$name;)*
            }

            #[doc(hidden)]
            pub fn named(&self) -> Vec<(String, u64)> {
                vec![$((stringify!($name).to_uppercase(), self.$name)),*]
            }
        }
    };
}

counters!(
    /// The records that mappers took.
    map_input_records,
    /// The pairs that mappers emitted.
    map_output_records,
    /// The bytes that mappers emitted.
    map_output_bytes,
    /// The pairs that combiners took.
    combine_input_records,
    /// The pairs that combiners made of them.
    combine_output_records,
    /// The bytes that reducers took.
    reduce_shuffle_bytes,
    /// The keys that reducers took.
    reduce_input_groups,
    /// The values that reducers took.
    reduce_input_records,
    /// The pairs that reducers emitted.
    reduce_output_records,
    /// The pairs written to disk in the shuffle, each as often as it was.
    spilled_records,
    /// The records that `--max-bad-records` skipped.
    bad_records,
    /// The records in which `--replace-invalid` replaced something.
    replaced_records,
    /// The map tasks whose work was taken from the work folder.
    reused_map_tasks
);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tally {
    pub counters: Counters,
    pub plugin_counters: BTreeMap<String, i64>,
    pub log: Vec<String>,
    pub bad: Vec<BadRecord>,
    pub sample: Sample,
    /// Keys at even distances in the mappers' output, and the sum of the mappers' seeds.
    pub marks: Sample,
    pub seed: u64,
    /// Whether a mapper has folded pairs itself.
    pub has_folded: bool,
    /// The seconds spent in each role, in the order of [`RoleKind`].
    pub role_seconds: [f64; 4],
    /// The seconds of all its threads together, where it had several.
    pub busy_seconds: f64,
    pub spills: u64,
    pub spilled_bytes: u64,
    /// What it added to the quota of output, and what it used of it.
    pub consumed: u64,
    pub emitted: u64,
    /// Whether a mapper asked for the number of its file, so that its output may depend on it.
    pub asked_file_number: bool,
    /// By their order in a stage of a table.
    pub steps: BTreeMap<u32, StepTally>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StepTally {
    pub name: String,
    /// The rows that it has made or kept.
    pub rows: u64,
    /// Of all tasks together.
    pub seconds: f64,
}

impl Tally {
    /// Takes in what an instance noted.
    pub fn note(&mut self, plays: RoleKind, notes: Notes, control: &Control) -> Result<()> {
        self.role_seconds[plays as usize] += notes.time.as_secs_f64();
        self.emitted += notes.emitted;
        self.asked_file_number |= notes.asked_file_number;
        self.has_folded |= notes.has_folded;
        self.log.extend(String::from_utf8_lossy(&notes.log).lines().map(String::from));
        // A task can have many instances. The job's log has no room for more than this.
        self.cut_log(control.limits.max_log);
        self.count(&notes.counters, control)
    }

    /// Drops the lines that start past `room` bytes, and tells whether there were any.
    pub fn cut_log(&mut self, mut room: u64) -> bool {
        let lines = self.log.len();
        self.log.retain(|line| {
            let kept = room > 0;
            room = room.saturating_sub(line.len() as u64 + 1);
            kept
        });
        self.log.len() < lines
    }

    fn count(&mut self, counters: &BTreeMap<String, i64>, control: &Control) -> Result<()> {
        counters.iter().try_for_each(|(name, amount)| {
            Notes::add(&mut self.plugin_counters, name, *amount, control.limits.max_counters)
        })
    }

    pub fn note_spills(&mut self, runs: &[Run]) {
        for run in runs.iter().filter(|run| run.on_disk()) {
            self.counters.spilled_records += run.records;
            self.spills += 1;
            self.spilled_bytes += run.size;
        }
    }

    /// What remains of it for a later job, which takes the output of so many map tasks from the work folder.
    pub fn reused(self, map_tasks: u64) -> Self {
        let counters = Counters { reused_map_tasks: map_tasks, spilled_records: 0, ..self.counters };
        Self { counters, role_seconds: [0.0; 4], spills: 0, spilled_bytes: 0, ..self }
    }

    /// Hands the log to the job.
    pub fn flush_log(&mut self, control: &Control) {
        self.log.drain(..).for_each(|line| control.events.log(&line));
    }

    /// Holds the job's limits against a task that ran at another time or on another machine.
    pub fn admit(&self, control: &Control) -> Result<()> {
        control.quotas.consume(self.consumed);
        control.quotas.emit(self.emitted)?;
        self.bad.iter().try_for_each(|bad| control.quotas.skip_bad_record(|| bad.error(&bad.place())))
    }

    pub fn add(&mut self, mut other: Tally, control: &Control) -> Result<()> {
        other.flush_log(control);
        self.counters.add(&other.counters);
        self.bad.append(&mut other.bad);
        self.sample.merge(other.sample);
        self.marks.merge(other.marks);
        self.seed = self.seed.wrapping_add(other.seed);
        self.role_seconds.iter_mut().zip(other.role_seconds).for_each(|(total, more)| *total += more);
        for (place, step) in other.steps {
            let total = self.steps.entry(place).or_default();
            *total =
                StepTally { rows: total.rows + step.rows, seconds: total.seconds + step.seconds, ..step };
        }
        self.has_folded |= other.has_folded;
        self.spills += other.spills;
        self.spilled_bytes += other.spilled_bytes;
        self.consumed += other.consumed;
        self.emitted += other.emitted;
        self.count(&other.plugin_counters, control)
    }
}

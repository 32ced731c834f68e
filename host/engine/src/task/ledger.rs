//! Adds up the tasks of a stage as they finish.

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::Tally;
use mrhost_base::control::{Control, Event, Stop};
use mrhost_base::error::Result;

/// A report's timeline has at most so many tasks of each phase.
const MOST_TASKS: usize = 2000;

/// When a task ran, in seconds from the start of the job.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskTime {
    pub phase: String,
    pub number: usize,
    pub name: String,
    pub start: f64,
    pub end: f64,
}

impl TaskTime {
    pub fn start(phase: &str, number: usize, name: String, stop: &Stop) -> Self {
        let now = stop.elapsed().as_secs_f64();
        Self { phase: phase.into(), number, name, start: now, end: now }
    }

    pub fn end(self, stop: &Stop) -> Self {
        Self { end: stop.elapsed().as_secs_f64(), ..self }
    }
}

#[derive(Default)]
pub struct Ledger(pub Mutex<Totals>);

#[derive(Default)]
pub struct Totals {
    pub tally: Tally,
    pub tasks: Vec<TaskTime>,
    pub task_seconds: f64,
    /// The records and bytes that each reducer took.
    pub partitions: Vec<(u64, u64)>,
}

impl Ledger {
    pub fn take(&self) -> Totals {
        std::mem::take(&mut self.0.lock())
    }

    pub fn add(&self, time: TaskTime, mut tally: Tally, control: &Control) -> Result<()> {
        let TaskTime { phase, number, name, start, end } = &time;
        control
            .events
            .tell(Event::Detail(&format!("{phase} task {number} ({name}) took {:.3} s", end - start)));
        tally.bad.iter_mut().for_each(|bad| bad.task = *number);
        let mut totals = self.0.lock();
        totals.task_seconds += (end - start).max(tally.busy_seconds);
        if phase == "reduce" {
            let length = totals.partitions.len().max(number + 1);
            totals.partitions.resize(length, (0, 0));
            totals.partitions[*number] =
                (tally.counters.reduce_input_records, tally.counters.reduce_shuffle_bytes);
        }
        if *number < MOST_TASKS {
            totals.tasks.push(time);
        }
        totals.tally.add(tally, control)
    }

    /// Enters work that was no task of this job.
    pub fn add_untimed(&self, tally: Tally, control: &Control) -> Result<()> {
        self.0.lock().tally.add(tally, control)
    }

    /// Enters all the tasks of another ledger, which has the round's reduce tasks.
    pub fn append(&self, mut other: Totals, control: &Control) -> Result<()> {
        let mut totals = self.0.lock();
        totals.tasks.append(&mut other.tasks);
        totals.task_seconds += other.task_seconds;
        totals.partitions = other.partitions;
        totals.tally.add(other.tally, control)
    }
}

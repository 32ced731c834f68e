//! `mrhost check`: runs each stage on a sample in the ways that a real run may, and compares the results.

mod answer;
mod phases;
mod sample;
mod shrink;
mod trials;

use crate::LoadedPlan;
use crate::dataset::{FileSink, Part, TempFiles, WrittenFile};
use crate::engine::Engine;
use crate::local::Local;
use crate::plan::Settings;
use crate::report::grouped;
use crate::task::{MapSplit, MapTask, Round, TaskOutput, Tasks};
use mrhost_base::control::Event;
use mrhost_base::error::{Result, fail};

/// The records taken from each input, unless `--limit` says otherwise.
const SAMPLE: u64 = 10_000;

/// Settles the flags that size the sample.
pub fn sampling(mut settings: Settings) -> Settings {
    settings.limit.get_or_insert(SAMPLE);
    settings.split_size = None;
    // Nothing is written there, but only a job with a folder may have named outputs.
    settings.output.get_or_insert_default();
    settings
}

/// Returns what was tried, or fails with the smallest example of a result that differs.
pub fn check(loaded: &LoadedPlan) -> Result<String> {
    let limit = loaded.plan.settings.limit.unwrap_or(SAMPLE);
    let mut checker = Checker { local: Local { store: loaded.store.clone() }, limit, passed: Vec::new() };
    crate::run::rehearse(loaded, &mut checker)?;
    Ok(checker.passed.join("\n"))
}

/// The local engine, which after running a stage runs it again in other ways.
struct Checker {
    local: Local,
    limit: u64,
    passed: Vec<String>,
}

impl Engine for Checker {
    fn new_temp_files(&self) -> Result<TempFiles> {
        self.local.new_temp_files()
    }

    fn parse(&mut self, round: &Round, splits: &[MapSplit], home: &FileSink) -> Result<Vec<WrittenFile>> {
        self.local.parse(round, splits, home)
    }

    fn run(&mut self, round: &Round, tasks: Tasks, destination: TaskOutput) -> Result<Vec<Part>> {
        let list: Vec<MapTask> = tasks.list.collect::<Result<_>>()?;
        let splits: Vec<MapSplit> = list.iter().flat_map(|task| task.splits.clone()).collect();
        // A plain run reports a failure best, and finds the records that `--max-bad-records` skips.
        let parts = self.local.run(round, Tasks::of_list(list), destination)?;
        if round.stage.table.is_some() {
            self.passed.push(format!("ok: {} runs", round.stage.title()));
            return Ok(parts);
        }
        let bad = round.ledger.0.lock().tally.bad.clone();
        let records = sample::take(&splits, self.limit, &bad)?;

        let title = round.stage.title();
        let events = &round.control().events;
        if records.is_empty() && round.id.stage == 0 {
            fail!(Call, "the input has no records to check the job on");
        } else if records.is_empty() {
            events.warn(&format!("{title} got no records, so its check shows little"));
        }
        events.tell(Event::Phase("checking", None));
        let tried = trials::run_all(round, &records)?.join(" or ");
        let count = grouped(records.len() as u64);
        self.passed.push(format!("ok: {title}, on {count} records: the result does not depend on {tried}"));
        Ok(parts)
    }
}

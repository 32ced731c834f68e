//! Runs a stage on Spark.
//!
//! This process plans the tasks, checks their results and commits. `driver.py` has Spark schedule them and carry
//! their blocks. On an executor each is an `mrhost task` process, which runs the same task code as the local engine.

mod blocks;
mod driver;
mod executor;
mod messages;

use std::path::Path;

use driver::Driver;
pub use executor::run_task;
use messages::{Answer, Command, Job, Outcome, Task, seconds_since_1970};

use crate::LoadedPlan;
use crate::dataset::{FileSink, Lease, Part, SplitStream, TempFiles, WrittenFile};
use crate::engine::Engine;
use crate::task::{
    MapSplit, MapTask, Portion, Round, RoundId, Sample, Shuffled, TaskOutput, TaskTime, Tasks,
};
use mrhost_base::control::Event;
use mrhost_base::error::{Result, fail};
use mrhost_formats::FormatName;
use mrhost_formats::input::{Scan, Split};
use mrhost_formats::output::convert;
use mrhost_storage::{Found, SideFile, Source};

pub(crate) struct Spark<'s> {
    loaded: &'s LoadedPlan,
    driver: Driver,
    /// Keeps the copies of what only this process could read.
    copies: Vec<Lease>,
}

impl<'s> Spark<'s> {
    /// Submits the application, with the job's code and side files.
    pub fn submit(loaded: &'s LoadedPlan, master: &str) -> Result<Self> {
        let settings = &loaded.plan.settings;
        let mut files = Vec::new();
        for (path, here) in loaded.code_files() {
            let source = SideFile::open(&here, &loaded.temp_dir)?.0;
            files.push((path, source));
        }
        for (name, path) in &settings.files {
            files.push((path.clone(), loaded.files[name].0.clone()));
        }
        let configuration: Vec<String> =
            settings.spark_conf.iter().map(|(key, value)| format!("{key}={value}")).collect();
        Ok(Self { loaded, driver: Driver::submit(master, &configuration, files)?, copies: Vec::new() })
    }

    fn job(&self, round: &Round, home: &FileSink, format: FormatName, tasks: usize) -> Job {
        Job {
            plan: self.loaded.plan.clone(),
            shipped: self.driver.shipped.clone(),
            id: RoundId::clone(&round.id),
            home: home.clone(),
            format,
            is_partitioned: false,
            has_local_times: false,
            cuts: Vec::new(),
            shuffled: Shuffled::default(),
            portion: Portion::of(round.sample_size, tasks),
            log_share: log_share(round, tasks),
            consumed: round.control().quotas.consumed(),
        }
    }

    /// Spark must know a block's partition when it is made, so a total order samples its keys in a pass of its own.
    fn find_cuts(&mut self, round: &Round, job: &mut Job, tasks: &[Task]) -> Result<()> {
        round.control().events.tell(Event::Phase("sampling on Spark", None));
        loop {
            let mut sample = Sample::default();
            for outcome in self.ask(round, &Command::Survey { job, tasks })? {
                sample.merge(outcome.written.tally.sample);
            }
            let Some(portion) = sample.shortfall() else {
                job.cuts = sample.cuts(round.stage.reducers);
                return Ok(());
            };
            job.portion = portion;
        }
    }

    /// Has Spark run some tasks, enters them in the ledger, and returns what they wrote to `home`.
    fn complete(&mut self, round: &Round, command: &Command, home: &FileSink) -> Result<Vec<Part>> {
        let control = round.control();
        let outcomes = self.ask(round, command)?;
        let parts: Vec<Part> = outcomes.iter().flat_map(|outcome| outcome.written.parts.clone()).collect();
        home.adopt(parts.iter().filter_map(|part| part.file.staged()));
        for _ in parts.iter().filter(|part| !part.id.output.is_empty()) {
            control.quotas.add_output_file()?;
        }
        let job_started = seconds_since_1970() - control.stop.elapsed().as_secs_f64();
        for Outcome { written, time, .. } in outcomes {
            written.tally.admit(control)?;
            let start = (time.start - job_started).max(0.0);
            round.ledger.add(
                TaskTime { start, end: start + time.end - time.start, ..time },
                written.tally,
                control,
            )?;
        }
        Ok(parts)
    }

    /// Has Spark run some tasks, and returns one outcome for each, in order.
    fn ask(&mut self, round: &Round, command: &Command) -> Result<Vec<Outcome>> {
        let control = round.control();
        let mut outcomes = Vec::new();
        self.driver.send(command, control)?;
        loop {
            match self.driver.receive(control)? {
                Answer::Done => break,
                Answer::Failed(why) => fail!(System, "Spark could not run the job: {why}"),
                Answer::Outcome(mut outcome) => {
                    outcome.warnings.iter().for_each(|warning| control.events.warn(warning));
                    if let Some(error) = outcome.error {
                        outcome.written.tally.flush_log(control);
                        return Err(error);
                    }
                    outcomes.push(*outcome);
                }
            }
        }
        outcomes.sort_by_key(|outcome| outcome.time.number);
        Ok(outcomes)
    }
}

impl Engine for Spark<'_> {
    fn new_temp_files(&self) -> Result<TempFiles> {
        TempFiles::shared(self.loaded.plan.settings.output.as_deref(), &self.loaded.temp_dir)
    }

    fn task_memory(&self) -> Option<u64> {
        Some(self.loaded.plan.settings.memory.unwrap_or(executor::TASK_MEMORY))
    }

    fn share_stream(&mut self, path: &Path) -> Result<Found> {
        let (copy, lease) = self.new_temp_files()?.copy_stream(path, &self.loaded.control.stop)?;
        self.copies.push(lease);
        Ok(Found::File(copy))
    }

    fn share_file(&mut self, file: &Source) -> Result<Source> {
        let (copy, lease) =
            self.new_temp_files()?.keep(&file.name, &self.loaded.control.stop, |out| file.copy_to(out))?;
        self.copies.push(lease);
        Ok(copy)
    }

    fn share_splits(&mut self, splits: SplitStream) -> Result<SplitStream> {
        let (splits, lease) = self.new_temp_files()?.copy_splits(splits, &self.loaded.control.stop)?;
        self.copies.push(lease);
        Ok(splits)
    }

    fn scan(&mut self, round: &Round, stretches: &[Split]) -> Result<Vec<Scan>> {
        let tasks = task_for_each(stretches.iter().map(|stretch| MapSplit::new(stretch.clone(), 0)));
        let unused = self.new_temp_files()?;
        let job = self.job(round, &unused.home(), FormatName::default(), tasks.len());
        round.control().events.tell(Event::Phase("scanning on Spark", None));
        let outcomes = self.ask(round, &Command::Scan { job: &job, tasks: &tasks })?;
        Ok(outcomes.into_iter().map(|outcome| outcome.scan).collect())
    }

    fn parse(&mut self, round: &Round, splits: &[MapSplit], home: &FileSink) -> Result<Vec<WrittenFile>> {
        let tasks = task_for_each(splits.iter().cloned());
        let job = self.job(round, home, FormatName::default(), tasks.len());
        round.control().events.tell(Event::Phase("parsing on Spark", None));
        let parts = self.complete(round, &Command::Parse { job: &job, tasks: &tasks }, home)?;
        Ok(parts.into_iter().map(|part| part.file).collect())
    }

    fn run(&mut self, round: &Round, tasks: Tasks, destination: TaskOutput) -> Result<Vec<Part>> {
        let (layout, home) = match destination {
            TaskOutput::Files(layout, home) => (layout, home),
            TaskOutput::Stream(layout, writer) => {
                let dataset = self.make_dataset(round, tasks)?;
                for part in &dataset.parts {
                    convert(&part.file, layout, round.control(), &mut writer.lock())?;
                }
                return Ok(Vec::new());
            }
        };
        let reducers = round.stage.reducers;
        let tasks = tasks.list.enumerate().map(|(number, task)| Ok(Task::new(number, task?)));
        let tasks: Vec<Task> = tasks.collect::<Result<_>>()?;
        let mut job = self.job(round, home, layout.name(), tasks.len());
        job.is_partitioned = layout.is_partitioned();
        job.has_local_times = layout.has_local_times;
        if round.stage.cuts_by_sample() {
            self.find_cuts(round, &mut job, &tasks)?;
        }
        round.control().events.tell(Event::Phase("mapping on Spark", None));
        let mapped = self.complete(round, &Command::Map { job: &job, tasks: &tasks, reducers }, home)?;
        if reducers == 0 {
            return Ok(mapped);
        }
        round.control().events.tell(Event::Phase("reducing on Spark", None));
        job.shuffled = Shuffled::of(round);
        job.consumed = round.control().quotas.consumed();
        job.log_share = log_share(round, reducers as usize);
        self.complete(round, &Command::Reduce { job: &job }, home)
    }
}

fn task_for_each(splits: impl Iterator<Item = MapSplit>) -> Vec<Task> {
    splits.enumerate().map(|(number, split)| Task::new(number, MapTask::new(vec![split]))).collect()
}

/// The driver holds the logs of all tasks at once. Sixteen times the job's limit leaves room for a few loud ones.
fn log_share(round: &Round, tasks: usize) -> u64 {
    round.control().limits.max_log.saturating_mul(16) / tasks.max(1) as u64
}

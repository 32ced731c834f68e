//! Runs a stage on Spark.
//!
//! This process plans the tasks, checks their results and commits. `driver.py` has Spark schedule them and carry
//! their blocks. On an executor each is an `mrhost task` process, which runs the same task code as the local engine.

mod blocks;
mod driver;
mod executor;
mod messages;

use driver::Driver;
pub use executor::run_task;
use messages::{Answer, Command, Job, Outcome, Task, seconds_since_1970};

use super::{Engine, LoadedPlan, Step, TaskTime, Tasks};
use crate::dataset::{Area, Home, Part, Stored};
use crate::task::{Destination, Piece, Portion, Sample, Work};
use mrhost_base::control::Event;
use mrhost_base::error::{Result, fail};
use mrhost_formats::FormatName;
use mrhost_formats::input::{Scan, Split};
use mrhost_storage::SideFile;

pub struct Spark<'s> {
    loaded: &'s LoadedPlan,
    driver: Driver,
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
        Ok(Self { loaded, driver: Driver::submit(master, &configuration, files)? })
    }

    fn job(&self, step: &Step, home: &Home, format: FormatName, tasks: usize) -> Job {
        Job {
            plan: self.loaded.plan.clone(),
            shipped: self.driver.shipped.clone(),
            round: step.round.clone(),
            home: home.clone(),
            format,
            is_partitioned: false,
            cuts: Vec::new(),
            portion: Portion::of(step.work.sample_size, tasks),
            log_share: log_share(step.work, tasks),
            consumed: step.work.control().quotas.consumed(),
        }
    }

    /// Spark must know a block's partition when it is made, so a total order samples its keys in a pass of its own.
    fn find_cuts(&mut self, work: &Work, job: &mut Job, tasks: &[Task]) -> Result<()> {
        work.control().events.tell(Event::Phase("sampling on Spark", None));
        loop {
            let mut sample = Sample::default();
            for outcome in self.ask(work, &Command::Survey { job, tasks })? {
                sample.merge(outcome.written.tally.sample);
            }
            let Some(portion) = sample.shortfall() else {
                job.cuts = sample.cuts(work.stage.reducers);
                return Ok(());
            };
            job.portion = portion;
        }
    }

    /// Has Spark run some tasks, enters them in the ledger, and returns what they wrote to `home`.
    fn complete(&mut self, step: &Step, command: &Command, home: &Home) -> Result<Vec<Part>> {
        let control = step.work.control();
        let outcomes = self.ask(step.work, command)?;
        let parts: Vec<Part> = outcomes.iter().flat_map(|outcome| outcome.written.parts.clone()).collect();
        home.adopt(parts.iter().filter_map(|part| part.file.staged()));
        for _ in parts.iter().filter(|part| !part.id.output.is_empty()) {
            control.quotas.add_output_file()?;
        }
        let job_started = seconds_since_1970() - control.stop.elapsed().as_secs_f64();
        for Outcome { written, time, .. } in outcomes {
            written.tally.admit(control)?;
            let start = (time.start - job_started).max(0.0);
            step.ledger.add(
                TaskTime { start, end: start + time.end - time.start, ..time },
                written.tally,
                control,
            )?;
        }
        Ok(parts)
    }

    /// Has Spark run some tasks, and returns one outcome for each, in order.
    fn ask(&mut self, work: &Work, command: &Command) -> Result<Vec<Outcome>> {
        let control = work.control();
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
    fn is_local(&self) -> bool {
        false
    }

    fn new_area(&self) -> Result<Area> {
        Area::shared(self.loaded.plan.settings.output.as_deref(), &self.loaded.temp_dir)
    }

    fn scan(&mut self, step: &Step, stretches: &[Split]) -> Result<Vec<Scan>> {
        let task =
            |(number, stretch): (usize, &Split)| Task::new(number, &[Piece::new(stretch.clone(), 0)], None);
        let tasks: Vec<Task> = stretches.iter().enumerate().map(task).collect();
        let unused = self.new_area()?;
        let job = self.job(step, &unused.home(), FormatName::default(), tasks.len());
        step.work.control().events.tell(Event::Phase("scanning on Spark", None));
        let outcomes = self.ask(step.work, &Command::Scan { job: &job, tasks: &tasks })?;
        Ok(outcomes.into_iter().map(|outcome| outcome.scan).collect())
    }

    fn parse(&mut self, step: &Step, pieces: &[Piece], home: &Home) -> Result<Vec<Stored>> {
        let tasks = pieces.chunks(1).enumerate().map(|(number, piece)| Task::new(number, piece, None));
        let tasks: Vec<Task> = tasks.collect();
        let job = self.job(step, home, FormatName::default(), tasks.len());
        step.work.control().events.tell(Event::Phase("parsing on Spark", None));
        let parts = self.complete(step, &Command::Parse { job: &job, tasks: &tasks }, home)?;
        Ok(parts.into_iter().map(|part| part.file).collect())
    }

    fn run(&mut self, step: &Step, tasks: Tasks, destination: Destination) -> Result<Vec<Part>> {
        let Destination::Files(layout, home) = destination else {
            fail!(System, "Spark cannot write to a stream")
        };
        let work = step.work;
        let reducers = work.stage.reducers;
        let tasks = tasks
            .list
            .enumerate()
            .map(|(number, task)| task.map(|task| Task::new(number, &task.pieces, task.entry)));
        let tasks: Vec<Task> = tasks.collect::<Result<_>>()?;
        let mut job = self.job(step, home, layout.name(), tasks.len());
        job.is_partitioned = layout.is_partitioned();
        if work.stage.total_order && reducers > 1 {
            self.find_cuts(work, &mut job, &tasks)?;
        }
        work.control().events.tell(Event::Phase("mapping on Spark", None));
        let mapped = self.complete(step, &Command::Map { job: &job, tasks: &tasks, reducers }, home)?;
        if reducers == 0 {
            return Ok(mapped);
        }
        work.control().events.tell(Event::Phase("reducing on Spark", None));
        job.consumed = work.control().quotas.consumed();
        job.log_share = log_share(work, reducers as usize);
        self.complete(step, &Command::Reduce { job: &job }, home)
    }
}

/// The driver holds the logs of all tasks at once. Sixteen times the job's limit leaves room for a few loud ones.
fn log_share(work: &Work, tasks: usize) -> u64 {
    work.control().limits.max_log.saturating_mul(16) / tasks.max(1) as u64
}

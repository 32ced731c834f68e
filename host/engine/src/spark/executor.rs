//! One task on an executor: its order comes on standard input, and its blocks and outcome go to standard output.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::blocks;
use super::messages::{Job, Order, Outcome, Task, What, seconds_since_1970};
use crate::LoadedPlan;
use crate::dataset::{Part, PartId, Phase};
use crate::plan::Resources;
use crate::task::{
    self, MapTask, MapWorker, Mapped, Partitions, Reducing, Round, Tally, TaskOutput, TaskTime, Written,
    map_and_write,
};
use mrhost_base::control::{Canceller, Control};
use mrhost_base::error::{ErrorKind, OrError, Result};
use mrhost_formats::input::Scan;
use mrhost_guests::plugin::Loader;
use mrhost_shuffle::{Merge, reduce_fan_in};
use mrhost_storage::{Stream, open_stream, standard_output};

/// A task shares its machine with Spark's own processes and with other tasks.
pub const TASK_MEMORY: u64 = 512 << 20;

struct Executor {
    input: BufReader<Stream>,
    out: BufWriter<File>,
    time: TaskTime,
    scan: Scan,
}

/// `mrhost task`.
pub fn run_task() -> Result<()> {
    let mut input = BufReader::new(open_stream(Path::new("-"))?);
    let mut line = String::new();
    let order = input.read_line(&mut line).and_then(|_| Ok(serde_json::from_str(&line)?));
    let Order { job, what } = order.or_error(ErrorKind::Call, || "`mrhost task` is for Spark's executors")?;
    let control = Control::new(job.plan.settings.limits.clone(), Canceller::default(), None);
    control.quotas.consume(job.consumed);
    let mut executor = Executor {
        input,
        out: BufWriter::new(standard_output()?),
        time: start_time(&what),
        scan: Scan::default(),
    };
    let result = load(&job, &control).and_then(|loaded| executor.run(&loaded, &job, &what));
    executor.finish(result, &job, &control)
}

fn start_time(what: &What) -> TaskTime {
    let (phase, number) = match what {
        What::Scan(task) => ("scan", task.number),
        What::Parse(task) => ("parse", task.number),
        What::Survey(task) | What::Map(task) => ("map", task.number),
        What::Reduce(partition) => ("reduce", *partition as usize),
    };
    TaskTime {
        phase: phase.into(),
        number,
        name: format!("partition {number}"),
        start: seconds_since_1970(),
        end: 0.0,
    }
}

fn load(job: &Job, control: &Control) -> Result<LoadedPlan> {
    let mut plan = job.plan.clone();
    plan.settings.temp_dir = plan.settings.temp_dir.filter(|folder| folder.is_dir()).or_else(local_folder);
    let resources = Resources { threads: 1, memory: plan.settings.memory.unwrap_or(TASK_MEMORY) };
    let mut loader = Loader::new(control);
    loader.moved = job.shipped.clone();
    loader.unsandboxed = plan.settings.unsandboxed;
    LoadedPlan::new(plan, loader, resources)
}

/// One of the folders that Spark keeps its own spills in, which it names to its Python workers. Each may be a disk.
fn local_folder() -> Option<PathBuf> {
    let folders = std::env::var("SPARK_LOCAL_DIRS").ok()?;
    let usable: Vec<&Path> = folders.split(',').map(Path::new).filter(|folder| folder.is_dir()).collect();
    fastrand::choice(usable).map(Path::to_owned)
}

impl Executor {
    fn run(&mut self, loaded: &LoadedPlan, job: &Job, what: &What) -> Result<Written> {
        let stage = loaded.stage(&job.id.span)?;
        let round = loaded.round(&stage, job.id.clone());
        let partition_by = if job.is_partitioned { &job.plan.settings.partition_by[..] } else { &[] };
        let mut layout = stage.layout(job.format, partition_by)?;
        layout.has_local_times = job.has_local_times;
        let destination = TaskOutput::Files(&layout, &job.home);
        let partitions = Partitions::new(&stage, job.cuts.clone());
        match what {
            What::Scan(task) => {
                self.scan = task.open(&loaded.inputs)?.splits[0].split.scan()?;
                Ok(Written::default())
            }
            What::Parse(task) => self.parse(loaded, job, task),
            What::Survey(task) => {
                let mapped = self.map(&round, &task.open(&loaded.inputs)?)?;
                Ok(Written { parts: Vec::new(), tally: mapped.tally })
            }
            What::Map(task) => {
                let opened = task.open(&loaded.inputs)?;
                if stage.reducers == 0 {
                    self.time.name = opened.name();
                    return map_and_write(&round, &mut MapWorker::default(), &opened, destination);
                }
                let mapped = self.map(&round, &opened)?;
                blocks::send(&round, task.number, mapped.runs, &partitions, &mut self.out)?;
                Ok(Written { parts: Vec::new(), tally: mapped.tally })
            }
            What::Reduce(partition) => self.reduce(&round, job, *partition, &partitions, destination),
        }
    }

    fn parse(&mut self, loaded: &LoadedPlan, job: &Job, task: &Task) -> Result<Written> {
        let opened = task.open(&loaded.inputs)?;
        self.time.name = opened.name();
        let (file, tally) = task::parse(&opened.splits[0], task.number, None, &job.home, &loaded.control)?;
        let id = PartId { output: String::new(), phase: Phase::Map, task: task.number };
        Ok(Written { parts: vec![Part { id, file }], tally })
    }

    fn map(&mut self, round: &Round, task: &MapTask) -> Result<Mapped> {
        self.time.name = task.name();
        task.run(round, &mut MapWorker::default())
    }

    fn reduce(
        &mut self,
        round: &Round,
        job: &Job,
        partition: u32,
        partitions: &Partitions,
        destination: TaskOutput,
    ) -> Result<Written> {
        let runs = blocks::receive(round, &mut self.input)?;
        let mut spills = Tally::default();
        spills.note_spills(&runs);
        let (runs, spilled) = reduce_fan_in(runs, &round.store, (1, round.budget.task / 2), round.control())?;
        spills.counters.spilled_records += spilled;
        let reducing = Reducing::new(round, &job.shuffled, &runs, destination);
        let mut written =
            reducing.reduce(partition, &partitions.range(partition), 1, &mut Merge::new(&runs))?;
        written.tally.add(spills, round.control())?;
        Ok(written)
    }

    /// Reports how the task went. A failure of the system is returned instead, so that Spark tries again.
    fn finish(mut self, result: Result<Written>, job: &Job, control: &Control) -> Result<()> {
        // Under --strict, a warning stops the job.
        let (mut written, error) = match result.and_then(|written| control.stop.check().map(|()| written)) {
            Err(error) if error.kind() == ErrorKind::System => return Err(error),
            Err(error) => (Written::default(), Some(error)),
            Ok(written) => (written, None),
        };
        let messages = control.events.take_messages();
        let mut warnings = messages.warnings;
        written.tally.log.extend(messages.log);
        if error.is_none() && written.tally.cut_log(job.log_share) {
            warnings.push("a task's log is cut at its share of the job's; --max-log raises that".into());
        }
        written.tally.sample.thin(job.portion);
        let outcome = Outcome {
            error,
            written,
            scan: self.scan,
            warnings,
            time: TaskTime { end: seconds_since_1970(), ..self.time },
        };
        let failed = || "cannot write to Spark";
        let json = serde_json::to_vec(&outcome).or_error(ErrorKind::System, failed)?;
        blocks::write_frame(&mut self.out, blocks::OUTCOME, &json)?;
        self.out.flush().or_error(ErrorKind::System, failed)
    }
}

//! Runs a stage on this machine's threads.

use std::sync::Arc;

use crate::dataset::{Dataset, FileSink, Part, TempFiles, WrittenFile, records_layout};
use crate::engine::Engine;
use crate::task::{
    self, Feeder, MapSplit, MapTask, MapWorker, Mapped, Partitions, Reducing, Round, Shuffled, Tally,
    TaskOutput, TaskTime, Tasks, Written, map_and_write, write_mapped,
};
use mrhost_base::control::Event;
use mrhost_base::error::Result;
use mrhost_base::parallel::{self, Turns};
use mrhost_shuffle::{Merge, Run, Store, load_indexes, reduce_fan_in};

pub struct Local {
    pub store: Arc<Store>,
}

impl Engine for Local {
    fn new_temp_files(&self) -> Result<TempFiles> {
        Ok(TempFiles::Store(self.store.clone()))
    }

    fn parse(&mut self, round: &Round, splits: &[MapSplit], home: &FileSink) -> Result<Vec<WrittenFile>> {
        let control = round.control();
        parallel::map(
            &control.stop,
            round.budget.threads,
            splits.iter().map(Ok),
            |(): &mut (), number, piece| {
                let time =
                    TaskTime::start("parse", number, piece.split.file.source.name.clone(), &control.stop);
                let (file, tally) = task::parse(piece, number, None, home, control)?;
                round.ledger.add(time.end(&control.stop), tally, control)?;
                Ok(file)
            },
        )
    }

    fn run(&mut self, round: &Round, tasks: Tasks, destination: TaskOutput) -> Result<Vec<Part>> {
        let control = round.control();
        control.events.tell(Event::Phase("mapping", tasks.size));
        if round.stage.reducers == 0 {
            return map_only(round, tasks, destination);
        }
        let runs = each_task(round, tasks, |worker, number, task| {
            map(round, worker, number, &task).map(|mapped| mapped.runs)
        })?;
        reduce(round, runs.into_iter().flatten().collect(), destination)
    }

    fn defer<'t>(&self, round: &'t Round<'t>, tasks: &mut Tasks<'t>) -> Option<Feeder<'t>> {
        let run = move |number, task: MapTask| {
            let mapped = map(round, &mut MapWorker::default(), number, &task)?;
            let temp = TempFiles::Store(round.store.clone());
            let layout = records_layout(&round.stage.output)?;
            let parts = write_mapped(round, TaskOutput::Files(&layout, &temp.home()), &task.splits, &mapped)?;
            let dataset = Dataset::seal(temp, parts, &round.control().stop)?;
            Ok(dataset.parts.into_iter().map(|part| part.file).collect())
        };
        let tasks = std::mem::replace(tasks, Tasks::of_list(Vec::new()));
        Some(Feeder::new(tasks, round.budget.threads, round.control().stop.clone(), Box::new(run)))
    }
}

fn each_task<Output: Send>(
    round: &Round,
    tasks: Tasks,
    run: impl Fn(&mut MapWorker, usize, MapTask) -> Result<Output> + Sync,
) -> Result<Vec<Output>> {
    let help = || tasks.help.as_ref().is_some_and(|help| help());
    parallel::map_or_help(&round.control().stop, round.budget.threads, tasks.list, help, run)
}

/// Does the `work` of a map task, and enters it in the ledger.
fn entered<T>(
    round: &Round,
    number: usize,
    task: &MapTask,
    work: impl FnOnce() -> Result<(Tally, T)>,
) -> Result<T> {
    let control = round.control();
    let time = TaskTime::start("map", number, task.name(), &control.stop);
    let (tally, made) = work()?;
    // The spills will be read again, and the input will not.
    if round.store.is_crowded() {
        task.splits.iter().for_each(|piece| piece.split.uncache());
    }
    round.ledger.add(time.end(&control.stop), tally, control)?;
    Ok(made)
}

fn map(round: &Round, worker: &mut MapWorker, number: usize, task: &MapTask) -> Result<Mapped> {
    entered(round, number, task, || {
        task.run(round, worker).map(|mut mapped| (std::mem::take(&mut mapped.tally), mapped))
    })
}

fn map_only(round: &Round, tasks: Tasks, destination: TaskOutput) -> Result<Vec<Part>> {
    let stop = &round.control().stop;
    let turns = Turns::new();
    let parts = each_task(round, tasks, |worker, number, task| {
        if !destination.is_stream() {
            return entered(round, number, &task, || {
                map_and_write(round, worker, &task, destination).map(|written| (written.tally, written.parts))
            });
        }
        let mut map_and_write_in_turn = || {
            let mapped = map(round, worker, number, &task)?;
            turns.wait(number)?;
            write_mapped(round, destination, &task.splits, &mapped)
        };
        // The job stops first, so that those who wait for their turn do not take that for the cause.
        turns.take(|| map_and_write_in_turn().map_err(|error| stop.halt(error)))
    })?;
    Ok(parts.concat())
}

fn reduce(round: &Round, runs: Vec<Run>, destination: TaskOutput) -> Result<Vec<Part>> {
    let control = round.control();
    let stage = round.stage;
    let threads = round.budget.threads;
    let (mut runs, spilled) = reduce_fan_in(runs, &round.store, (threads, round.budget.task / 2), control)?;
    load_indexes(&mut runs, &round.store)?;
    let threads = round.budget.reducing_threads(&runs);
    round.ledger.0.lock().tally.counters.spilled_records += spilled;
    let cuts =
        if stage.total_order { round.ledger.0.lock().tally.sample.cuts(stage.reducers) } else { Vec::new() };
    let partitions = Partitions::new(stage, cuts);
    let shuffled = Shuffled::of(round);
    let reducing = Reducing::new(round, &shuffled, &runs, destination);
    control.events.tell(Event::Phase("reducing", Some(runs.iter().map(|run| run.size).sum())));

    // Each lane takes spans of neighbouring partitions, with the threads that the other lanes leave.
    let lanes = if destination.is_stream() { 1 } else { threads.min(stage.reducers as usize) };
    let span = (stage.reducers as usize / (4 * lanes)).max(1);
    let spans =
        (0..stage.reducers).step_by(span).map(|first| Ok(first..stage.reducers.min(first + span as u32)));
    let parts = parallel::map(&control.stop, lanes, spans, |(): &mut (), _, span| {
        let mut merge = Merge::new(&runs);
        let mut all_parts = Vec::new();
        for partition in span {
            let time = TaskTime::start(
                "reduce",
                partition as usize,
                format!("partition {partition}"),
                &control.stop,
            );
            let Written { parts, tally } =
                reducing.reduce(partition, &partitions.range(partition), threads / lanes, &mut merge)?;
            round.ledger.add(time.end(&control.stop), tally, control)?;
            all_parts.extend(parts);
        }
        Ok(all_parts)
    })?;
    Ok(parts.concat())
}

//! Runs a stage on this machine's threads.

use std::sync::Arc;

use crate::dataset::{Dataset, Home, Part, Stored, TempFiles, records_layout};
use crate::engine::Engine;
use crate::task::{
    self, Feeder, MapTask, MapWorker, Mapped, Partitions, Piece, Reducing, Shuffled, TaskOutput, TaskTime,
    Tasks, Work, Written, write_mapped,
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

    fn parse(&mut self, work: &Work, splits: &[Piece], home: &Home) -> Result<Vec<Stored>> {
        let control = work.control();
        parallel::map(
            &control.stop,
            work.budget.threads,
            splits.iter().map(Ok),
            |(): &mut (), number, piece| {
                let time =
                    TaskTime::start("parse", number, piece.split.file.source.name.clone(), &control.stop);
                let (file, tally) = task::parse(piece, number, None, home, control)?;
                work.ledger.add(time.end(&control.stop), tally, control)?;
                Ok(file)
            },
        )
    }

    fn run(&mut self, work: &Work, tasks: Tasks, destination: TaskOutput) -> Result<Vec<Part>> {
        let control = work.control();
        control.events.tell(Event::Phase("mapping", tasks.size));
        if work.stage.reducers == 0 {
            return map_only(work, tasks, destination);
        }
        let runs = each_task(work, tasks, |worker, number, task| {
            map(work, worker, number, &task).map(|mapped| mapped.runs)
        })?;
        reduce(work, runs.into_iter().flatten().collect(), destination)
    }

    fn defer<'t>(&self, work: &'t Work<'t>, tasks: &mut Tasks<'t>) -> Option<Feeder<'t>> {
        let run = move |number, task: MapTask| {
            let mapped = map(work, &mut MapWorker::default(), number, &task)?;
            let temp = TempFiles::Store(work.store.clone());
            let layout = records_layout(&work.stage.output)?;
            let parts = write_mapped(work, TaskOutput::Files(&layout, &temp.home()), &task.splits, &mapped)?;
            let dataset = Dataset::seal(temp, parts, &work.control().stop)?;
            Ok(dataset.parts.into_iter().map(|part| part.file).collect())
        };
        let tasks = std::mem::replace(tasks, Tasks::of_list(Vec::new()));
        Some(Feeder::new(tasks, work.budget.threads, work.control().stop.clone(), Box::new(run)))
    }
}

fn each_task<Output: Send>(
    work: &Work,
    tasks: Tasks,
    run: impl Fn(&mut MapWorker, usize, MapTask) -> Result<Output> + Sync,
) -> Result<Vec<Output>> {
    let help = || tasks.help.as_ref().is_some_and(|help| help());
    parallel::map_or_help(&work.control().stop, work.budget.threads, tasks.list, help, run)
}

fn map(work: &Work, worker: &mut MapWorker, number: usize, task: &MapTask) -> Result<Mapped> {
    let control = work.control();
    let time = TaskTime::start("map", number, task.name(), &control.stop);
    let mut mapped = task.run(work, worker)?;
    // The spills will be read again, and the input will not.
    if work.store.is_crowded() {
        task.splits.iter().for_each(|piece| piece.split.uncache());
    }
    work.ledger.add(time.end(&control.stop), std::mem::take(&mut mapped.tally), control)?;
    Ok(mapped)
}

fn map_only(work: &Work, tasks: Tasks, destination: TaskOutput) -> Result<Vec<Part>> {
    let stop = &work.control().stop;
    let turns = Turns::new();
    let parts = each_task(work, tasks, |worker, number, task| {
        if !destination.is_stream() {
            return write_mapped(work, destination, &task.splits, &map(work, worker, number, &task)?);
        }
        let mut map_and_write_in_turn = || {
            let mapped = map(work, worker, number, &task)?;
            turns.wait(number)?;
            write_mapped(work, destination, &task.splits, &mapped)
        };
        // The job stops first, so that those who wait for their turn do not take that for the cause.
        turns.take(|| map_and_write_in_turn().map_err(|error| stop.halt(error)))
    })?;
    Ok(parts.concat())
}

fn reduce(work: &Work, runs: Vec<Run>, destination: TaskOutput) -> Result<Vec<Part>> {
    let control = work.control();
    let stage = work.stage;
    let threads = work.budget.threads;
    let (mut runs, spilled) = reduce_fan_in(runs, &work.store, (threads, work.budget.task / 2), control)?;
    load_indexes(&mut runs, &work.store)?;
    let threads = work.budget.reducing_threads(&runs);
    work.ledger.0.lock().tally.counters.spilled_records += spilled;
    let cuts =
        if stage.total_order { work.ledger.0.lock().tally.sample.cuts(stage.reducers) } else { Vec::new() };
    let partitions = Partitions::new(stage, cuts);
    let shuffled = Shuffled::of(work);
    let reducing = Reducing::new(work, &shuffled, &runs, destination);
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
            work.ledger.add(time.end(&control.stop), tally, control)?;
            all_parts.extend(parts);
        }
        Ok(all_parts)
    })?;
    Ok(parts.concat())
}

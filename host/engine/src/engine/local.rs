//! Runs a stage on this machine's threads.

use std::sync::Arc;

use super::ledger::{Ledger, TaskTime};
use super::tasks::{MapTask, Tasks};
use super::{Engine, Step};
use crate::dataset::{Area, Home, Part, Stored};
use crate::task::{
    self, Destination, MapWorker, Mapped, Partitions, Piece, Reducing, Work, Written, write_mapped,
};
use mrhost_base::control::Event;
use mrhost_base::error::Result;
use mrhost_base::parallel::{self, Turns};
use mrhost_shuffle::{Merge, Run, Store, load_indexes, reduce_fan_in};

pub struct Local {
    pub store: Arc<Store>,
}

impl Engine for Local {
    fn is_local(&self) -> bool {
        true
    }

    fn new_area(&self) -> Result<Area> {
        Ok(Area::Store(self.store.clone()))
    }

    fn parse(&mut self, step: &Step, pieces: &[Piece], home: &Home) -> Result<Vec<Stored>> {
        let control = step.work.control();
        parallel::map(
            &control.stop,
            step.work.budget.threads,
            pieces.iter().map(Ok),
            |(): &mut (), number, piece| {
                let time =
                    TaskTime::start("parse", number, piece.split.file.source.name.clone(), &control.stop);
                let (file, tally) = task::parse(piece, number, None, home, control)?;
                step.ledger.add(time.end(&control.stop), tally, control)?;
                Ok(file)
            },
        )
    }

    fn run(&mut self, step: &Step, tasks: Tasks, destination: Destination) -> Result<Vec<Part>> {
        let Step { work, ledger, .. } = *step;
        let control = work.control();
        control.events.tell(Event::Phase("mapping", tasks.size));
        if work.stage.reducers == 0 {
            return map_only(work, tasks, destination, ledger);
        }
        let runs = parallel::map(&control.stop, work.budget.threads, tasks.list, |worker, number, task| {
            map(work, worker, number, &task, ledger).map(|mapped| mapped.runs)
        })?;
        reduce(work, runs.into_iter().flatten().collect(), destination, ledger)
    }
}

fn map(
    work: &Work,
    worker: &mut MapWorker,
    number: usize,
    task: &MapTask,
    ledger: &Ledger,
) -> Result<Mapped> {
    let control = work.control();
    let time = TaskTime::start("map", number, task.name(), &control.stop);
    let mut mapped = task.run(work, worker)?;
    // The spills will be read again, and the input will not.
    if work.store.is_crowded() {
        task.pieces.iter().for_each(|piece| piece.split.uncache());
    }
    ledger.add(time.end(&control.stop), std::mem::take(&mut mapped.tally), control)?;
    Ok(mapped)
}

fn map_only(work: &Work, tasks: Tasks, destination: Destination, ledger: &Ledger) -> Result<Vec<Part>> {
    let stop = &work.control().stop;
    let turns = Turns::new();
    let parts = parallel::map(stop, work.budget.threads, tasks.list, |worker, number, task| {
        if !destination.is_stream() {
            return write_mapped(work, destination, &task.pieces, &map(work, worker, number, &task, ledger)?);
        }
        let mut map_and_write_in_turn = || {
            let mapped = map(work, worker, number, &task, ledger)?;
            turns.wait(number)?;
            write_mapped(work, destination, &task.pieces, &mapped)
        };
        // The job stops first, so that those who wait for their turn do not take that for the cause.
        turns.take(|| map_and_write_in_turn().map_err(|error| stop.halt(error)))
    })?;
    Ok(parts.concat())
}

fn reduce(work: &Work, runs: Vec<Run>, destination: Destination, ledger: &Ledger) -> Result<Vec<Part>> {
    let control = work.control();
    let stage = work.stage;
    let threads = work.budget.threads;
    let (mut runs, spilled) = reduce_fan_in(runs, &work.store, (threads, work.budget.task / 2), control)?;
    load_indexes(&mut runs, &work.store)?;
    let threads = work.budget.reducing_threads(&runs);
    ledger.0.lock().tally.counters.spilled_records += spilled;
    let cuts = if stage.total_order { ledger.0.lock().tally.sample.cuts(stage.reducers) } else { Vec::new() };
    let partitions = Partitions::new(stage, cuts);
    let reducing = Reducing::new(work, &runs, destination);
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
            ledger.add(time.end(&control.stop), tally, control)?;
            all_parts.extend(parts);
        }
        Ok(all_parts)
    })?;
    Ok(parts.concat())
}

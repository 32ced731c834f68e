//! Where tasks run: on this machine's threads, or on Spark.

use std::path::Path;

use rayon::prelude::*;

use crate::LoadedPlan;
use crate::dataset::{Dataset, FileSink, Part, SplitStream, TempFiles, WrittenFile, records_layout};
use crate::local::Local;
use crate::spark::Spark;
use crate::task::{Feeder, MapSplit, Round, TaskOutput, Tasks};
use mrhost_base::error::Result;
use mrhost_formats::input::{Scan, Split};
use mrhost_storage::{Found, Source};

/// Every engine runs the same task code on the same splits, so all give the same bytes. It enters each task that
/// has finished in the ledger of its round.
pub trait Engine: Send {
    /// Makes room for files that its tasks can write and read.
    fn new_temp_files(&self) -> Result<TempFiles>;

    /// The memory of each task, where they do not share the job's.
    fn task_memory(&self) -> Option<u64> {
        None
    }

    /// Makes standard input or a pipe readable for its tasks.
    fn share_stream(&mut self, path: &Path) -> Result<Found> {
        Ok(Found::Stream(path.into()))
    }

    /// Makes a file that this process holds readable for its tasks.
    fn share_file(&mut self, file: &Source) -> Result<Source> {
        Ok(file.clone())
    }

    /// Makes the splits of a file that this process decompresses readable for its tasks.
    fn share_splits(&mut self, splits: SplitStream) -> Result<SplitStream> {
        Ok(splits)
    }

    /// Scans each stretch of a file whose splits depend on all of it, and returns the scans in the same order.
    fn scan(&mut self, _: &Round, stretches: &[Split]) -> Result<Vec<Scan>> {
        // The first stretch's error is reported, not the fastest thread's.
        stretches.par_iter().map(Split::scan).collect::<Vec<_>>().into_iter().collect()
    }

    /// Writes the parsed records of each split to `home`, and returns the files in the same order.
    fn parse(&mut self, round: &Round, splits: &[MapSplit], home: &FileSink) -> Result<Vec<WrittenFile>>;

    /// Maps, shuffles and reduces, and returns the files that the tasks wrote, in the order of the tasks.
    fn run(&mut self, round: &Round, tasks: Tasks, destination: TaskOutput) -> Result<Vec<Part>>;

    /// Takes the tasks of a map-only stage, if it can run each just before the next stage needs its part.
    fn defer<'t>(&self, _: &'t Round<'t>, _: &mut Tasks<'t>) -> Option<Feeder<'t>> {
        None
    }

    /// Runs a round, and keeps its pairs.
    fn make_dataset(&mut self, round: &Round, tasks: Tasks) -> Result<Dataset> {
        let temp = self.new_temp_files()?;
        let layout = records_layout(&round.stage.output)?;
        let parts = self.run(round, tasks, TaskOutput::Files(&layout, &temp.home()))?;
        Dataset::seal(temp, parts, &round.control().stop)
    }
}

/// Starts the engine that the job's settings name.
pub fn start(loaded: &LoadedPlan) -> Result<Box<dyn Engine + '_>> {
    Ok(match &loaded.plan.settings.spark {
        Some(master) => Box::new(Spark::submit(loaded, master)?),
        None => Box::new(Local { store: loaded.store.clone() }),
    })
}

//! Runs the tasks of a stage: on this machine's threads, or on Spark.

mod ledger;
mod loaded;
mod local;
mod resources;
pub mod spark;
mod tasks;
mod work_dir;

pub use ledger::{Ledger, TaskTime, Totals};
pub use loaded::{LoadedPlan, Round};
pub use local::Local;
pub use resources::Resources;
pub use tasks::{MapTask, Tasks, bundle, bundle_size};
pub use work_dir::{MapEntry, StageEntry, WorkDir};

use rayon::prelude::*;

use crate::dataset::{Area, Home, Part, Stored};
use crate::task::{Destination, Piece, Work};
use mrhost_base::error::Result;
use mrhost_formats::input::{Scan, Split};

/// One round of one stage, as an engine gets it.
#[derive(Clone, Copy)]
pub struct Step<'s> {
    pub round: &'s Round,
    pub work: &'s Work<'s>,
    /// Where the engine enters each task that has finished.
    pub ledger: &'s Ledger,
}

/// Where tasks run. Both engines run the same task code on the same splits, so they give the same bytes.
pub trait Engine: Send {
    /// Whether its tasks run in this process, and so can use the job's streams.
    fn is_local(&self) -> bool;

    /// Makes room for files that its tasks can write and read.
    fn new_area(&self) -> Result<Area>;

    /// Scans each stretch of a file whose splits depend on all of it, and returns the scans in the same order.
    fn scan(&mut self, _: &Step, stretches: &[Split]) -> Result<Vec<Scan>> {
        // The first stretch's error is reported, not the fastest thread's.
        stretches.par_iter().map(Split::scan).collect::<Vec<_>>().into_iter().collect()
    }

    /// Writes the parsed records of each piece to `home`, and returns the files in the same order.
    fn parse(&mut self, step: &Step, pieces: &[Piece], home: &Home) -> Result<Vec<Stored>>;

    /// Maps, shuffles and reduces, and returns the files that the tasks wrote, in the order of the tasks.
    fn run(&mut self, step: &Step, tasks: Tasks, destination: Destination) -> Result<Vec<Part>>;
}

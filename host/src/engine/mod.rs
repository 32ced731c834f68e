//! Runs the tasks of a stage: on this machine's threads, or on Spark.

mod ledger;
pub mod local;
pub mod spark;
mod tasks;
mod work_dir;

pub use ledger::{Ledger, TaskTime, Totals};
pub use tasks::{MapTask, bundle};
pub use work_dir::{Entry, WorkDir};

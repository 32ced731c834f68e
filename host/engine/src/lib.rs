//! Plans an mrhost job and runs its tasks, on threads or on Spark.

pub mod check;
mod dataset;
mod engine;
mod loaded;
mod local;
pub mod plan;
pub mod report;
pub mod run;
pub mod spark;
pub mod task;
mod work_dir;

pub use loaded::LoadedPlan;

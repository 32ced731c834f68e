//! Plans an mrhost job and runs its tasks, on threads or on Spark.

pub mod check;
pub mod dataset;
pub mod engine;
pub mod plan;
pub mod report;
pub mod run;
pub mod task;

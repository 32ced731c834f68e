//! Hadoop's MapReduce in one process, with jobs as sandboxed WebAssembly components.
//!
//! This is the library behind the `mrhost` command. A [`Job`] takes the same flags as `mrhost run`, and ends in a
//! [`Report`] or in an [`Error`] whose [`kind`](Error::kind) says whose fault it was.
#![warn(missing_docs)]

mod author;
mod cli;
#[cfg(any(fuzzing, test))]
pub mod fuzz;
mod job;

#[doc(hidden)]
pub use cli::main as __main;
pub use job::Job;
pub use mrhost_base::control::{Canceller, Event};
pub use mrhost_base::error::{Error, ErrorKind};
pub use mrhost_engine::report::{Report, StageReport};
pub use mrhost_engine::task::Counters;

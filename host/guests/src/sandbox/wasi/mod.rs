//! A WASI that does not reach the machine.
//!
//! The clock moves only by the guest's own sleeps, which end at once, and random numbers follow from the task's
//! seed. A command has arguments, variables and standard streams; a plugin's output goes to the log. Files are
//! those of a [`Files`](crate::guest::Files), read-only but for a command's scratch folder. Every other function
//! is denied.

mod descriptors;
mod memory;
pub mod preview1;
pub mod preview2;
mod scratch;
mod streams;
mod system;

pub use system::{LentStreams, MOST_HANDLES, System};

//! Runs the code of an mrhost job: WebAssembly, Python and Streaming commands.

pub mod guest;
mod lifeline;
pub mod plugin;
pub mod python;
pub mod sandbox;
pub mod streaming;

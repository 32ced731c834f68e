//! What a job is to do, as plain data: a graph of stages. It is checked once, before any data is read.

mod build;
mod builder;
mod expand;
mod flags;
mod graph;
mod inputs;
mod parameters;
mod resources;
mod roles;
mod settings;
mod shape;
mod span;
mod stage;
pub(crate) mod table;
mod tables;
#[cfg(test)]
pub(crate) mod tests;

pub use build::build;
pub use graph::{Edge, Loop, Origin, Output, Plan, Read, Side};
pub use resources::Resources;
pub use settings::{Settings, StageSettings};
pub use shape::{Partitioning, Shape};
pub use span::Span;
pub use stage::Stage;

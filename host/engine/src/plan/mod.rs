//! What a job is to do, as plain data: stages as nodes, datasets as edges. It is checked once, before any data is read.

mod build;
mod graph;
mod inputs;
mod parameters;
mod pipeline;
mod roles;
mod settings;
mod stage;

pub use build::build;
pub use graph::{Data, Loop, Origin, Output, Plan, Side};
pub use settings::{LEAST_MEMORY, Settings, StageSettings};
pub use stage::Stage;

//! One role's code behind the contract. Tasks know only this of it, whether it is a component or a process.

mod command;
pub mod description;
mod fault;
mod files;
pub mod graph;
mod program;
mod role;
mod session;
pub mod steps;
mod watchdog;

pub use command::{Captured, Command, DATE_VARIABLE, Exit, Invocation, Streams};
pub use description::{Batches, Description, MapperInput, RoleKind};
pub use fault::{Blame, Fault};
pub use files::{Content, Entry, EntryId, Files, NotFound};
pub use program::{Call, Export, Instance, Program};
pub use role::{Guest, Role};
pub use session::{Assignment, Io, Notes, Session, Surroundings};

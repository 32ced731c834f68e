//! Runs Python source with no build step: in the sandbox, or on request in the user's interpreter.

mod command;
mod environment;
mod runtime;
mod sandboxed;
mod script;
mod sdk;
mod sources;
mod worker;

pub use command::ScriptCommand;
pub use environment::{COMPONENTIZE_PY, clock_variables, componentize_py, interpreter, stamp};
pub use runtime::runtime;
pub use sandboxed::in_sandbox;
pub use script::{Script, Surveyed};
pub use sdk::{SDK, fingerprint, write_files};
pub use sources::{Search, Selection, Sources, imported_by};
pub use worker::in_workers;

//! Runs Python source with no build step: in the sandbox, or on request in the user's interpreter.

mod environment;
mod runtime;
mod sandboxed;
mod script;
mod sdk;
mod sources;
mod worker;

pub use environment::{COMPONENTIZE_PY, componentize_py, interpreter, stamp};
pub use runtime::runtime;
pub use sandboxed::in_sandbox;
pub use script::{Script, Surveyed};
pub use sdk::{SDK, fingerprint, write_files};
pub use sources::Sources;
pub use worker::in_workers;

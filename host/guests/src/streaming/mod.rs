//! Hadoop Streaming: roles played by commands that read and print lines, and by the classes that go with them.

mod aggregate;
mod cat;
mod classes;
mod code;
mod configuration;
mod fields;
mod folder;
mod lines;
mod order;
mod pairs;
mod pipes;
mod process;
mod program;
mod protocol;
mod reporter;
mod watched;

pub use cat::Cat;
pub use code::{Imports, Player, Runner, Step, StreamingCode};
pub use configuration::{Configuration, as_variables};
pub use process::Process;
pub use program::StreamingProgram;
pub use protocol::{Classes, InputFormat, OutputFormat, Protocol, simple_name};
pub use watched::Watched;

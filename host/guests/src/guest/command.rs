//! A program that knows nothing of the contract: it reads standard input, prints, and exits.

use std::collections::BTreeMap;

use super::fault::Fault;
use super::session::Session;

/// How a command is called.
#[derive(Default)]
pub struct Invocation {
    /// Its own name comes first.
    pub arguments: Vec<String>,
    pub variables: BTreeMap<String, String>,
}

/// The other ends of a command's standard streams.
pub trait Streams {
    /// Input that the command has not yet taken; empty at the end.
    fn input(&mut self, session: &mut Session) -> Result<&[u8], Fault>;

    /// The command has taken so many bytes of [`Self::input`].
    fn consume(&mut self, session: &mut Session, count: usize);

    fn output(&mut self, session: &mut Session, bytes: &[u8]) -> Result<(), Fault>;

    fn error_output(&mut self, session: &mut Session, bytes: &[u8]) -> Result<(), Fault>;
}

/// How a command ended, unless the host ended it.
pub struct Exit {
    /// None for success.
    pub failure: Option<String>,
    /// Whether input that it was sent is still in a pipe.
    pub left_input: bool,
}

impl Exit {
    pub fn with_status(status: i32) -> Self {
        Self { failure: (status != 0).then(|| format!("it exited with status {status}")), left_input: false }
    }
}

pub trait Command: Send + Sync {
    /// Runs it once, in a folder that holds the side files.
    fn run(
        &self,
        invocation: Invocation,
        session: &mut Session,
        streams: &mut dyn Streams,
    ) -> Result<Exit, Fault>;

    /// The bytes of memory that it starts with.
    fn memory(&self) -> u64;
}

//! A program that knows nothing of the contract: it reads standard input, prints, and exits.

use std::collections::BTreeMap;

use super::fault::Fault;
use super::session::Session;

/// The variable that gives a sandboxed guest its date, in seconds since 1970.
pub const DATE_VARIABLE: &str = "SOURCE_DATE_EPOCH";

/// How a command is called.
#[derive(Clone, Default)]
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

/// The streams of a command that has no input, and whose output the host itself reads.
#[derive(Default)]
pub struct Captured {
    pub output: Vec<u8>,
    pub error_output: Vec<u8>,
}

impl Captured {
    const MOST_BYTES: usize = 32 << 20;

    fn keep(kept: &mut Vec<u8>, bytes: &[u8]) -> Result<(), Fault> {
        kept.extend(bytes);
        if kept.len() > Self::MOST_BYTES { Err(Fault::rule("it printed more than 32M")) } else { Ok(()) }
    }
}

impl Streams for Captured {
    fn input(&mut self, _: &mut Session) -> Result<&[u8], Fault> {
        Ok(&[])
    }

    fn consume(&mut self, _: &mut Session, _: usize) {}

    fn output(&mut self, _: &mut Session, bytes: &[u8]) -> Result<(), Fault> {
        Self::keep(&mut self.output, bytes)
    }

    fn error_output(&mut self, _: &mut Session, bytes: &[u8]) -> Result<(), Fault> {
        Self::keep(&mut self.error_output, bytes)
    }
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

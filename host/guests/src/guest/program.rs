//! What each kind of code must offer, for tasks to run it.

use super::description::RoleKind;
use super::fault::Fault;
use super::session::{Io, Session};

/// An interface of the contract that code can export.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Export {
    Role(RoleKind),
    Pipeline,
}

impl Export {
    pub const ALL: [Self; 5] = [
        Self::Role(RoleKind::Mapper),
        Self::Role(RoleKind::Combiner),
        Self::Role(RoleKind::Partitioner),
        Self::Role(RoleKind::Reducer),
        Self::Pipeline,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Role(kind) => kind.name(),
            Self::Pipeline => "pipeline",
        }
    }
}

/// The functions of the four roles.
#[derive(Clone, Copy)]
pub enum Call<'a> {
    Run,
    Fold(&'a [u32], &'a [u8]),
    Drain,
    Partition(&'a [u8]),
    Finish,
}

/// Code that is ready to run.
pub trait Program: Send + Sync {
    /// Starts an instance that shares no state with any other. It serves its imports through `session`.
    fn start(&self, export: Export, session: Session) -> Result<Box<dyn Instance>, Fault>;

    /// Whether, as a combiner, it follows the rules of Hadoop Streaming: it gets every pair, sorted, and may change
    /// their keys.
    fn is_streaming_command(&self) -> bool {
        false
    }
}

/// One export of a running program. Its faults need not name the role; [`Guest`](super::Guest) adds that.
pub trait Instance: Send {
    fn describe(&mut self) -> Result<String, Fault>;

    /// Calls a function, which reads from and emits to `io`.
    fn call(&mut self, call: Call, io: &mut dyn Io) -> Result<(), Fault>;

    /// The bytes of memory that it holds.
    fn memory(&self) -> u64;

    fn session(&mut self) -> &mut Session;
}

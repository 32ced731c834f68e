//! Why a call into a guest failed.

use mrhost_base::error::{Error, ErrorKind};

pub struct Fault {
    pub error: Error,
    pub blame: Blame,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Blame {
    /// The guest failed, panicked or trapped. Another record might not make it.
    Trap,
    /// It used up `--timeout`. It might not with fewer records at a time.
    Timeout,
    /// It broke a rule or reached another limit.
    Rule,
    /// Something else failed while it ran.
    Elsewhere,
}

impl Fault {
    pub fn rule(message: &str) -> Self {
        Self::broke(Error::new(ErrorKind::Plugin, message))
    }

    /// The guest reached a limit or broke a rule, as `error` says.
    pub fn broke(error: Error) -> Self {
        Self { error, blame: Blame::Rule }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { blame: if error.is_malformed() { Blame::Rule } else { Blame::Elsewhere }, error }
    }
}

impl From<mrhost_wire::Malformed> for Fault {
    fn from(malformed: mrhost_wire::Malformed) -> Self {
        Error::from(malformed).into()
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        fault.error
    }
}

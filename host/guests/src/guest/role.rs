//! A role of a plugin, and one running instance of it.

use std::fmt::{Display, Formatter};
use std::path::PathBuf;
use std::sync::Arc;

use super::description::{Description, RoleKind};
use super::fault::{Blame, Fault};
use super::program::{Call, Export, Instance, Program};
use super::session::{Assignment, Io, Notes, Session, Surroundings};
use mrhost_base::error::Result;

#[derive(Clone)]
pub struct Role {
    pub kind: RoleKind,
    /// What the job calls its code.
    pub path: PathBuf,
    /// Its stage, if the plugin is a pipeline.
    pub stage: Option<String>,
    /// A hash of its code.
    pub digest: blake3::Hash,
    pub description: Description,
    /// The memory of an instance that has just started.
    pub memory: u64,
    /// Whether it is able to ask for random bytes.
    pub draws_random: bool,
    pub program: Arc<dyn Program>,
}

impl Display for Role {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        if self.stage.as_deref() == Some(Self::FUNCTIONS) {
            return write!(f, "a function of {}", self.path.display());
        }
        write!(f, "the {} of ", self.kind.name())?;
        if let Some(stage) = &self.stage {
            write!(f, "stage `{stage}` of ")?;
        }
        write!(f, "{}", self.path.display())
    }
}

impl Role {
    /// The stage of the mapper that runs the functions of a pipeline's tables. No other has an empty name.
    pub const FUNCTIONS: &str = "";

    fn with_stage(&self, assignment: Assignment) -> Assignment {
        match &self.stage {
            Some(stage) => assignment.with("stage", stage),
            None => assignment,
        }
    }

    fn named_in(&self, fault: Fault) -> Fault {
        match fault.blame {
            Blame::Elsewhere => fault,
            blame => Fault { error: fault.error.within(format_args!("{self} failed")), blame },
        }
    }
}

pub struct Guest<'r> {
    role: &'r Role,
    instance: Box<dyn Instance>,
}

impl<'r> Guest<'r> {
    pub fn start(role: &'r Role, surroundings: &Arc<Surroundings>, assignment: Assignment) -> Result<Self> {
        let session = Session::new(surroundings.clone(), role.with_stage(assignment));
        match role.program.start(Export::Role(role.kind), session) {
            Ok(instance) => Ok(Self { role, instance }),
            Err(fault) => Err(role.named_in(fault).error.note("while it started")),
        }
    }

    /// The same instance, for the next split of a reusable mapper.
    pub fn reassigned(mut self, assignment: Assignment) -> Self {
        self.instance.session().reassign(self.role.with_stage(assignment));
        self
    }

    pub fn describe(&mut self) -> Result<String> {
        let json = self.instance.describe();
        json.map_err(|fault| self.role.named_in(fault).error.note("while it described itself"))
    }

    /// Calls a function of the role, which reads from and emits to `io`.
    pub fn call(&mut self, call: Call, io: &mut dyn Io) -> Result<(), Fault> {
        self.instance.session().begin_call();
        let outcome = self.instance.call(call, io);
        let is_drained = self.instance.session().end_call();
        outcome.map_err(|fault| self.role.named_in(fault))?;
        if matches!(call, Call::Run) && !is_drained {
            return Err(self.broke("it returned before the end of its input"));
        }
        Ok(())
    }

    /// The fault for a rule that this instance broke.
    pub fn broke(&self, message: &str) -> Fault {
        self.role.named_in(Fault::rule(message))
    }

    pub fn memory(&self) -> u64 {
        self.instance.memory()
    }

    pub fn take_notes(&mut self) -> Notes {
        self.instance.session().take_notes()
    }

    pub fn into_notes(mut self) -> Notes {
        self.take_notes()
    }
}

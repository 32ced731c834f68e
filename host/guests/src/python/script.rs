//! A job's script, as a program of the contract.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::guest::{Assignment, Call, Export, Fault, Io, Program, RoleKind, Session, Surroundings};
use mrhost_base::control::{Control, Quotas};
use mrhost_base::error::{ErrorKind, OrError, Result, fail};

/// Past this, each instance compiles its modules itself.
const MOST_COMPILED: usize = 32 << 20;

/// Where a script is on this machine.
pub struct Script {
    pub folder: PathBuf,
    pub file_name: String,
}

impl Script {
    /// Whether a job means Python source by this path.
    pub fn is_named_by(path: &Path) -> bool {
        if path.is_dir() {
            path.join("job.py").exists() && !path.join("Cargo.toml").exists()
        } else {
            path.extension().is_some_and(|suffix| suffix == "py")
        }
    }

    /// Finds the script that `path` names: itself, or the `job.py` of a project's folder.
    pub fn find(path: &Path) -> Result<Self> {
        let failed = || format!("cannot read the job {}", path.display());
        let is_project = path.is_dir();
        let found = path.canonicalize().or_error(ErrorKind::Call, failed)?;
        let script = if is_project { found.join("job.py") } else { found };
        match (script.parent(), script.file_name().and_then(|name| name.to_str())) {
            (Some(folder), Some(name)) => Ok(Self { folder: folder.into(), file_name: name.into() }),
            _ => fail!(Call, "{}: its name is not UTF-8", failed()),
        }
    }
}

/// Tells a new instance which script to load, and how to seed Python's random numbers.
pub(super) fn brief(session: &mut Session, script: &str) {
    let seed = session.random.u64(..);
    session.set_property("script", script);
    session.set_property("seed", seed);
}

/// A script whose top level has run once.
pub struct Surveyed {
    pub program: Arc<dyn Program>,
    pub exports: Vec<Export>,
}

/// What an instance emits when the property `survey` is set.
#[derive(Default)]
pub(super) struct Survey {
    pub exports: Vec<Export>,
    /// The bytecode of the modules that it imported. Only other instances of the same script ever read it.
    pub compiled: Vec<u8>,
}

impl Survey {
    pub fn of(program: &dyn Program, control: &Control) -> Result<Self> {
        let control = Control { quotas: Quotas::new(&control.limits), ..control.clone() };
        let session = Session::new(Surroundings::bare(control), Assignment::default().with("survey", true));
        let mut survey = Self::default();
        program.start(Export::Role(RoleKind::Mapper), session)?.call(Call::Run, &mut survey)?;
        if survey.compiled.len() >= MOST_COMPILED {
            survey.compiled = Vec::new();
        }
        Ok(survey)
    }
}

impl Io for Survey {
    fn emit(&mut self, output: &str, batch: &[u8]) -> Result<(), Fault> {
        if output == "exports" {
            let is_named = |export: &Export| {
                batch.split(|&byte| byte == b' ').any(|name| name == export.name().as_bytes())
            };
            self.exports = Export::ALL.into_iter().filter(is_named).collect();
        } else if self.compiled.len() < MOST_COMPILED {
            self.compiled.extend(batch);
        }
        Ok(())
    }

    fn stores(&self) -> bool {
        false
    }
}

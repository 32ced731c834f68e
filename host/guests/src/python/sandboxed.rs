//! Runs a script in the Python runtime, which sees the job's sources as its only files.

use std::sync::Arc;

use super::script::{Survey, Surveyed, brief};
use super::sources::Sources;
use crate::guest::{Content, Export, Fault, Files, Instance, Program, Session};
use crate::sandbox::Component;
use mrhost_base::control::Control;
use mrhost_base::error::Result;

struct Sandboxed {
    runtime: Component,
    script: String,
}

impl Program for Sandboxed {
    fn start(&self, export: Export, mut session: Session) -> Result<Box<dyn Instance>, Fault> {
        brief(&mut session, &self.script);
        self.runtime.start(export, session)
    }
}

pub fn in_sandbox(runtime: &Component, sources: &Sources, control: &Control) -> Result<Surveyed> {
    let showing = |files: Files| Sandboxed {
        runtime: runtime.showing(Arc::new(files)),
        script: format!("/{}", sources.script),
    };
    let mut files = sources.tree();
    let Survey { exports, compiled } = Survey::of(&showing(files.clone()), control)?;
    if !compiled.is_empty() {
        files.add("compiled", Content::Bytes(compiled.into()));
    }
    Ok(Surveyed { program: Arc::new(showing(files)), exports })
}

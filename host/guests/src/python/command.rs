//! Runs the script of a Streaming command in the Python runtime, with the installed packages that it imports.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use super::sandboxed::{RUNTIME_FOLDER, add_compiled, runtime_files};
use super::sources::Sources;
use crate::guest::{
    Assignment, Captured, Command, Exit, Fault, Files, Invocation, Session, Streams, Surroundings,
};
use crate::sandbox::{Component, WasiCommand};
use mrhost_base::error::Result;

/// In the place of a script, it has the runtime import the modules that follow and print their bytecode.
const COMPILE: &str = "--compile";

pub struct ScriptCommand {
    runtime: Component,
    files: Files,
    plain: WasiCommand,
    /// The modules to compile once for all tasks, if the script has packages.
    names: Vec<String>,
    compiled: OnceLock<Option<WasiCommand>>,
}

impl ScriptCommand {
    pub fn new(runtime: &Component, packages: &Sources, names: &BTreeSet<String>) -> Result<Self> {
        let mut files = runtime_files();
        packages.add_to(&mut files, RUNTIME_FOLDER);
        Ok(Self {
            runtime: runtime.clone(),
            plain: WasiCommand::of_component(runtime.showing(files.clone(), BTreeMap::new()))?,
            files,
            names: names.iter().filter(|_| !packages.is_empty()).cloned().collect(),
            compiled: OnceLock::new(),
        })
    }

    /// The command with the bytecode of its imports. If that fails, each task compiles them, and meets the cause.
    fn compile(&self, session: &Session, variables: &BTreeMap<String, String>) -> Option<WasiCommand> {
        let mut session = Session::new(Surroundings::bare(session.control().clone()), Assignment::default());
        let arguments = [COMPILE.into()].into_iter().chain(self.names.iter().cloned()).collect();
        let mut streams = Captured::default();
        let exit = self.plain.run(
            Invocation { arguments, variables: variables.clone() },
            &mut session,
            &mut streams,
        );
        exit.ok().filter(|exit| exit.failure.is_none())?;
        let mut files = self.files.clone();
        add_compiled(&mut files, streams.output);
        WasiCommand::of_component(self.runtime.showing(files, BTreeMap::new())).ok()
    }
}

impl Command for ScriptCommand {
    fn run(
        &self,
        invocation: Invocation,
        session: &mut Session,
        streams: &mut dyn Streams,
    ) -> Result<Exit, Fault> {
        // Only a task has a role. What runs once gains nothing from bytecode.
        if self.names.is_empty() || session.property("role").is_none() {
            return self.plain.run(invocation, session, streams);
        }
        let compiled = self.compiled.get_or_init(|| self.compile(session, &invocation.variables));
        session.note_progress();
        compiled.as_ref().unwrap_or(&self.plain).run(invocation, session, streams)
    }

    fn memory(&self) -> u64 {
        self.plain.memory()
    }
}

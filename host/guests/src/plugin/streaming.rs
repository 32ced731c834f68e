//! Loads one role of a Streaming job.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::describe::Loaded;
use super::loader::{Loader, read_wasm};
use super::python::bundle_name;
use crate::guest::{Assignment, Captured, Command, Export, Invocation, Session, Surroundings};
use crate::python::{self, ScriptCommand, Sources};
use crate::sandbox::WasiCommand;
use crate::streaming::{Cat, Imports, Player, Process, Runner, StreamingCode, StreamingProgram, Watched};
use mrhost_base::control::Event;
use mrhost_base::error::{ErrorKind, OrError, Result, fail};
use mrhost_storage::SideFile;

#[derive(Clone)]
pub(super) struct LoadedCommand {
    command: Arc<dyn Command>,
    /// A hash of all that it runs, apart from the shipped files.
    digest: blake3::Hash,
    /// What another machine needs to load it.
    files: Vec<PathBuf>,
}

impl Loader {
    pub(super) fn streaming(&mut self, code: &StreamingCode) -> Result<Loaded> {
        let json = serde_json::to_vec(code).or_error(ErrorKind::Call, || code.name.clone())?;
        let mut digest = blake3::Hasher::new();
        digest.update(&json);
        let mut program = StreamingProgram { code: Arc::new(code.clone()), command: None };
        let mut files = Vec::new();
        if let Player::Command(runner, words) = &code.player {
            let loaded = self.command(runner, words, &code.imports, code.is_kept.then_some(code))?;
            program.command = Some(loaded.command);
            digest.update(loaded.digest.as_bytes());
            files = loaded.files;
        }
        Ok(Loaded {
            program: Arc::new(program),
            exports: vec![Export::Role(code.step.role())],
            digest: digest.finalize(),
            imports: Vec::new(),
            contract: String::new(),
            files,
        })
    }

    /// Runs a command once, with no input and with `files` in its folder. Gives what it printed.
    pub fn run_once(
        &mut self,
        runner: &Runner,
        arguments: Vec<String>,
        imports: &Imports,
        files: BTreeMap<String, Arc<SideFile>>,
    ) -> Result<Vec<u8>> {
        let command = self.command(runner, &arguments, imports, None)?.command;
        let surroundings =
            Surroundings { files, ..Surroundings::clone(&Surroundings::bare(self.control.clone())) };
        let mut session = Session::new(Arc::new(surroundings), Assignment::default());
        let mut streams = Captured::default();
        let invocation = Invocation { arguments, variables: python::clock_variables() };
        match command.run(invocation, &mut session, &mut streams)?.failure {
            Some(failure) => {
                fail!(Plugin, "{failure}\n{}", String::from_utf8_lossy(&streams.error_output).trim())
            }
            None => Ok(streams.output),
        }
    }

    /// `kept` is the command's code, if a work folder keeps its results.
    fn command(
        &mut self,
        runner: &Runner,
        words: &[String],
        imports: &Imports,
        kept: Option<&StreamingCode>,
    ) -> Result<LoadedCommand> {
        let process = |interpreter: Option<PathBuf>| -> Result<LoadedCommand> {
            let watched = kept.map(|code| Watched::new(interpreter.as_deref(), words, code)).transpose()?;
            let digest = watched.as_ref().map_or(blake3::hash(&[]), Watched::digest);
            let command = Arc::new(Process::new(interpreter, &imports.python_path, watched));
            Ok(LoadedCommand { command, digest, files: Vec::new() })
        };
        match runner {
            Runner::Cat => {
                Ok(LoadedCommand { command: Arc::new(Cat), digest: blake3::hash(&[]), files: Vec::new() })
            }
            Runner::Wasi(path) => {
                let bytes = read_wasm(self.locate(path), self.control.limits.max_plugin_size)?;
                self.control.events.tell(Event::Phase(&format!("compiling {}", path.display()), None));
                let command = WasiCommand::compile(&bytes).map_err(|error| error.within(path.display()))?;
                Ok(LoadedCommand {
                    command: Arc::new(command),
                    digest: blake3::hash(&bytes),
                    files: vec![path.clone()],
                })
            }
            Runner::SandboxedPython => self.script_command(imports),
            Runner::UnsandboxedPython => process(Some(python::interpreter())),
            Runner::UnsandboxedProgram => process(None),
        }
    }

    fn script_command(&mut self, imports: &Imports) -> Result<LoadedCommand> {
        if let Some(known) = self.script_commands.get(imports) {
            return Ok(known.clone());
        }
        let runtime = self.python_runtime()?;
        let most = self.control.limits.max_plugin_size;
        // All roles of a job have the same imports.
        let bundle = bundle_name(Path::new("streaming"));
        let packages =
            self.sources(&bundle, || Sources::of_packages(&imports.names, &imports.python_path, most))?;
        let loaded = LoadedCommand {
            command: Arc::new(ScriptCommand::new(&runtime.component, &packages, &imports.names)?),
            digest: packages.digest().update(runtime.digest.as_bytes()).finalize(),
            files: vec![runtime.file.clone(), bundle],
        };
        self.script_commands.insert(imports.clone(), loaded.clone());
        Ok(loaded)
    }
}

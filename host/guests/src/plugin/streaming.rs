//! Loads one role of a Streaming job.

use std::path::PathBuf;
use std::sync::Arc;

use super::describe::Loaded;
use super::loader::{Loader, read_wasm};
use crate::guest::{Command, Export};
use crate::sandbox::WasiCommand;
use crate::streaming::{Player, Process, Runner, StreamingCode, StreamingProgram};
use mrhost_base::control::Event;
use mrhost_base::error::{ErrorKind, OrError, Result};

struct LoadedCommand {
    command: Arc<dyn Command>,
    /// Its WebAssembly, if it has any.
    file: Option<(PathBuf, blake3::Hash)>,
}

impl Loader {
    pub(super) fn streaming(&mut self, code: &StreamingCode) -> Result<Loaded> {
        let json = serde_json::to_vec(code).or_error(ErrorKind::Call, || code.name.clone())?;
        let mut digest = blake3::Hasher::new();
        digest.update(&json);
        let mut program = StreamingProgram { code: Arc::new(code.clone()), command: None };
        let mut files = Vec::new();
        if let Player::Command(runner, _) = &code.player {
            let LoadedCommand { command, file } = self.command(runner)?;
            program.command = Some(command);
            if let Some((path, hash)) = file {
                digest.update(hash.as_bytes());
                files.push(path);
            }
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

    fn command(&mut self, runner: &Runner) -> Result<LoadedCommand> {
        let process =
            |interpreter| LoadedCommand { command: Arc::new(Process::new(interpreter)), file: None };
        Ok(match runner {
            Runner::Wasi(path) => {
                let bytes = read_wasm(self.locate(path), self.control.limits.max_plugin_size)?;
                self.control.events.tell(Event::Phase(&format!("compiling {}", path.display()), None));
                let command = WasiCommand::compile(&bytes).map_err(|error| error.within(path.display()))?;
                LoadedCommand { command: Arc::new(command), file: Some((path.clone(), blake3::hash(&bytes))) }
            }
            Runner::SandboxedPython => {
                let runtime = self.python_runtime()?;
                let command = WasiCommand::of_component(runtime.component.clone())?;
                LoadedCommand {
                    command: Arc::new(command),
                    file: Some((runtime.file.clone(), runtime.digest)),
                }
            }
            Runner::UnsandboxedPython => process(Some(crate::python::interpreter())),
            Runner::UnsandboxedProgram => process(None),
        })
    }
}

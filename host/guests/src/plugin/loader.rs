//! Names a piece of code, and makes it ready to run.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::describe::{Loaded, Plugin};
use super::python::PythonRuntime;
use super::streaming::LoadedCommand;
use crate::sandbox::Component;
use crate::streaming::{Imports, StreamingCode};
use mrhost_base::control::{Control, Event};
use mrhost_base::error::{ErrorKind, OrError, Result, fail};
use mrhost_base::size;

/// Code as a job names it. It travels in the plan, so that tasks on other machines load the same.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Code {
    File(PathBuf),
    /// The same with the folders of `--python-path`, which count if it is a script.
    WithPythonPath(PathBuf, Vec<PathBuf>),
    /// One that a table applies. It stays in the sandbox, wherever the job's own code runs.
    Sandboxed(PathBuf),
    Streaming(Box<StreamingCode>),
    /// The description of a pipeline that has only steps, as `cat` writes one.
    Steps(String),
}

impl Code {
    /// Lets it see a folder and import from there, if it is Python.
    pub fn add_python_path(&mut self, folder: &Path) {
        match self {
            Self::File(path) => *self = Self::WithPythonPath(path.clone(), vec![folder.into()]),
            Self::WithPythonPath(_, folders) => folders.push(folder.into()),
            Self::Streaming(code) => code.imports.python_path.push(folder.into()),
            Self::Sandboxed(_) | Self::Steps(_) => {}
        }
    }

    /// What messages call it.
    pub fn name(&self) -> String {
        match self {
            Self::File(path) | Self::WithPythonPath(path, _) | Self::Sandboxed(path) => {
                path.display().to_string()
            }
            Self::Steps(_) => "cat".into(),
            Self::Streaming(code) => code.name.clone(),
        }
    }
}

/// Loads each piece of code once.
pub struct Loader {
    pub control: Control,
    /// Where a file is, on a machine that was sent it.
    pub moved: BTreeMap<PathBuf, PathBuf>,
    /// Whether the operator has asked for Python jobs to run outside the sandbox.
    pub unsandboxed: bool,
    /// Whether the code will be sent to other machines. A script is then packed with its modules.
    pub is_shipping: bool,
    pub(super) bundles: Vec<tempfile::TempPath>,
    pub(super) runtime: Option<Arc<PythonRuntime>>,
    /// The roles of a Streaming job share these.
    pub(super) script_commands: BTreeMap<Imports, LoadedCommand>,
    loaded: BTreeMap<Code, Arc<Plugin>>,
}

impl Loader {
    pub fn new(control: &Control) -> Self {
        Self {
            control: control.clone(),
            moved: BTreeMap::new(),
            unsandboxed: false,
            is_shipping: false,
            bundles: Vec::new(),
            runtime: None,
            script_commands: BTreeMap::new(),
            loaded: BTreeMap::new(),
        }
    }

    /// A loader for a job within this one, which has all that this has loaded.
    pub fn share(&self, control: &Control) -> Self {
        Self { unsandboxed: self.unsandboxed, loaded: self.loaded.clone(), ..Self::new(control) }
    }

    pub fn load(&mut self, code: &Code) -> Result<Arc<Plugin>> {
        if let Some(known) = self.loaded.get(code) {
            return Ok(known.clone());
        }
        let loaded = match code {
            Code::File(path) if self.is_script(path) => self.script(path, &[], self.unsandboxed)?,
            Code::WithPythonPath(path, folders) if self.is_script(path) => {
                self.script(path, folders, self.unsandboxed)?
            }
            Code::Sandboxed(path) if self.is_script(path) => self.script(path, &[], false)?,
            Code::File(path) | Code::WithPythonPath(path, _) | Code::Sandboxed(path) => {
                self.component(path)?
            }
            Code::Steps(json) => return Plugin::of_steps(json).map(Arc::new),
            Code::Streaming(code) => self.streaming(code)?,
        };
        let plugin = Arc::new(Plugin::describe(&code.name(), loaded, &self.control)?);
        self.loaded.insert(code.clone(), plugin.clone());
        Ok(plugin)
    }

    /// Where the file that the job calls `path` is on this machine.
    pub fn locate<'p>(&'p self, path: &'p Path) -> &'p Path {
        self.moved.get(path).map_or(path, |moved| moved)
    }

    /// The files of all code that was loaded, which another machine needs to load it too.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.loaded.values().flat_map(|plugin| &plugin.files)
    }

    fn component(&self, path: &Path) -> Result<Loaded> {
        let bytes = read_component(self.locate(path), self.control.limits.max_plugin_size)?;
        self.control.events.tell(Event::Phase(&format!("compiling {}", path.display()), None));
        let component = Component::compile(&bytes).map_err(|error| error.within(path.display()))?;
        Ok(Loaded {
            exports: component.exports(),
            imports: component.imports.clone(),
            contract: component.contract.clone(),
            digest: blake3::hash(&bytes),
            files: vec![path.into()],
            program: Arc::new(component),
        })
    }
}

fn read_component(path: &Path, most: u64) -> Result<Vec<u8>> {
    let name = path.display();
    if path.is_dir() || path.extension().is_some_and(|suffix| suffix == "rs") {
        fail!(
            Call,
            "{name} is not a plugin; that is a Python script, a folder with a job.py, or the NAME.wasm which \
             `mrhost build` makes in a project's folder"
        );
    }
    let bytes = read_wasm(path, most)?;
    if wasmparser::Parser::is_core_wasm(&bytes) {
        fail!(
            Plugin,
            "{name} is a core module, not a component; build it with `mrhost build` or `cargo component build`"
        );
    }
    Ok(bytes)
}

pub(super) fn read_wasm(path: &Path, most: u64) -> Result<Vec<u8>> {
    let name = path.display();
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(most.saturating_add(1)).read_to_end(&mut bytes))
        .or_error(ErrorKind::Call, || format!("cannot read the plugin {name}"))?;
    if !bytes.starts_with(&b"\0asm"[..bytes.len().min(4)]) {
        fail!(
            Call,
            "{name} is not WebAssembly; the plugin comes first, as in `mrhost run job.wasm input.txt`"
        );
    } else if bytes.len() as u64 > most {
        fail!(Limit, "{name} is larger than {}; --max-plugin-size raises that", size::show(most));
    }
    Ok(bytes)
}

//! Loads a Python script or project.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::describe::Loaded;
use super::loader::Loader;
use crate::python::{self, SDK, Script, Search, Sources, Surveyed};
use crate::sandbox::{CONTRACT, Component};
use mrhost_base::control::Event;
use mrhost_base::error::{ErrorKind, OrError, Result};

/// What a job calls the runtime among its files.
const RUNTIME: &str = "mrhost:python";

/// What a job calls the packed sources of a script among its files.
pub(super) fn bundle_name(script: &Path) -> PathBuf {
    format!("mrhost:sources:{}", script.display()).into()
}

/// The component that runs Python in the sandbox.
pub struct PythonRuntime {
    pub component: Component,
    /// Its name among the files of the job.
    pub file: PathBuf,
    pub digest: blake3::Hash,
}

impl Loader {
    pub(super) fn is_script(&self, path: &Path) -> bool {
        self.moved.contains_key(&bundle_name(path)) || Script::is_named_by(self.locate(path))
    }

    pub(super) fn script(
        &mut self,
        path: &Path,
        python_path: &[PathBuf],
        unsandboxed: bool,
    ) -> Result<Loaded> {
        let bundle = bundle_name(path);
        let is_shipped = self.moved.contains_key(&bundle);
        let search = Search { python_path, unsandboxed };
        let most = self.control.limits.max_plugin_size;
        let sources = self.sources(&bundle, || Sources::of_job(&Script::find(path)?, search, most))?;
        let mut digest = sources.digest();
        let mut files = vec![bundle];
        let mut imports = Vec::new();
        let surveyed = if unsandboxed {
            digest.update(python::fingerprint(SDK).as_bytes());
            digest.update(python::interpreter().as_os_str().as_encoded_bytes());
            if is_shipped {
                let scratch =
                    tempfile::tempdir().or_error(ErrorKind::System, || "cannot make a temporary folder")?;
                let folders = sources.unpack(scratch.path())?;
                python::in_workers(sources, folders, Some(scratch), &self.control)
            } else {
                let folders = [&[Script::find(path)?.folder], python_path].concat();
                python::in_workers(sources, folders, None, &self.control)
            }
        } else {
            let runtime = self.python_runtime()?;
            digest.update(runtime.digest.as_bytes());
            files.push(runtime.file.clone());
            imports = sources.visible().to_vec();
            python::in_sandbox(&runtime.component, &sources, &self.control)
        };
        let Surveyed { program, exports } =
            surveyed.map_err(|error| error.within(format_args!("cannot load {}", path.display())))?;
        let contract = CONTRACT.to_string();
        Ok(Loaded { program, exports, digest: digest.finalize(), imports, contract, files })
    }

    /// The sources that were shipped to this machine as `bundle`, or else those that `find` gives.
    pub(super) fn sources(
        &mut self,
        bundle: &Path,
        find: impl FnOnce() -> Result<Sources>,
    ) -> Result<Sources> {
        if let Some(shipped) = self.moved.get(bundle) {
            return Sources::from_bundle(shipped);
        }
        let sources = find()?;
        if self.is_shipping {
            let file = sources.bundle()?.into_temp_path();
            self.moved.insert(bundle.into(), file.to_path_buf());
            self.bundles.push(file);
        }
        Ok(sources)
    }

    /// The runtime that was shipped to this machine, or else that of the user's cache.
    pub fn python_runtime(&mut self) -> Result<Arc<PythonRuntime>> {
        if let Some(known) = &self.runtime {
            return Ok(known.clone());
        }
        let file = PathBuf::from(RUNTIME);
        if !self.moved.contains_key(&file) {
            self.moved.insert(file.clone(), python::runtime(&self.control)?);
        }
        let path = self.locate(&file);
        let bytes =
            std::fs::read(path).or_error(ErrorKind::System, || format!("cannot read {}", path.display()))?;
        self.control.events.tell(Event::Phase("compiling the Python runtime", None));
        let component = Component::compile(&bytes)
            .map_err(|error| error.within(path.display()).note("remove that file, and it is built again"))?;
        let runtime = PythonRuntime { component, file, digest: blake3::hash(&bytes) };
        Ok(self.runtime.insert(Arc::new(runtime)).clone())
    }
}

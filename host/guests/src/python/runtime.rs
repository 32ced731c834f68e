//! Builds the component that runs Python in the sandbox. It is the same for every job, so once is enough.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use super::environment::{COMPONENTIZE_PY, componentize_py};
use super::sdk::{SDK, cache_folder, fingerprint, write_files};
use crate::sandbox::CONTRACT;
use mrhost_base::control::{Control, Event};
use mrhost_base::error::{ErrorKind, OrError, Result, fail};

/// How often a wait looks whether the job should stop.
const POLL: Duration = Duration::from_millis(50);

/// The file of the runtime, which is built if the user's cache lacks it.
pub fn runtime(control: &Control) -> Result<PathBuf> {
    let world = include_str!("runtime.wit").replace("CONTRACT", &CONTRACT.to_string());
    let settings = [
        ("wit/deps/plugin/plugin.wit", mrhost_wire::WIT),
        ("wit/runtime.wit", &world),
        ("requirements.txt", COMPONENTIZE_PY),
    ];
    let sources = [SDK, &settings].concat();
    let cache = cache_folder()?;
    let component = cache.join(format!("runtime-{}.wasm", fingerprint(&sources)));
    if component.exists() {
        return Ok(component);
    }
    control.events.tell(Event::Phase("building the Python runtime, which is needed only once", None));
    let failed = || format!("cannot build the Python runtime in {}", cache.display());
    // Of several jobs that start together, one builds and the others wait.
    let lock = File::create(cache.join("lock")).or_error(ErrorKind::System, failed)?;
    while matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) {
        control.stop.check()?;
        sleep(POLL);
    }
    if !component.exists() {
        let scratch = tempfile::tempdir_in(&cache).or_error(ErrorKind::System, failed)?;
        write_files(scratch.path(), &sources).or_error(ErrorKind::System, failed)?;
        build(scratch.path(), control).map_err(|error| error.within(failed()))?;
        fs::rename(scratch.path().join("runtime.wasm"), &component).or_error(ErrorKind::System, failed)?;
    }
    Ok(component)
}

fn build(folder: &Path, control: &Control) -> Result<()> {
    let failed = || "cannot run componentize-py";
    // An empty environment keeps the user's packages out of the build.
    let environment = folder.join("environment");
    fs::create_dir_all(environment.join("lib/site-packages")).or_error(ErrorKind::System, failed)?;
    let errors = File::create(folder.join("errors")).or_error(ErrorKind::System, failed)?;

    let mut command = componentize_py()?;
    command.args(["--wit-path", "wit", "--world", "runtime", "componentize", "mrhost._sandboxed"]);
    command.args(["--python-path", ".", "--output", "runtime.wasm"]);
    command.current_dir(folder).env("VIRTUAL_ENV", environment);
    // The tool is a Python script, which must not import the job's modules.
    command.env_remove("PYTHONPATH");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(errors);
    let mut child = command.spawn().or_error(ErrorKind::System, failed)?;
    let status = loop {
        if let Err(stop) = control.stop.check() {
            _ = child.kill().and_then(|()| child.wait());
            return Err(stop);
        }
        match child.try_wait().or_error(ErrorKind::System, failed)? {
            Some(status) => break status,
            None => sleep(POLL),
        }
    };
    if !status.success() {
        let errors = fs::read_to_string(folder.join("errors")).unwrap_or_default();
        fail!(System, "componentize-py failed (mrhost needs {COMPONENTIZE_PY}):\n{}", errors.trim());
    }
    Ok(())
}

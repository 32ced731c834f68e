//! The user's Python: its interpreter, its packages and its tools.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::guest::DATE_VARIABLE;
use mrhost_base::error::{Result, error};

/// The version that the SDK and the runtime are tested with.
pub const COMPONENTIZE_PY: &str = "componentize-py==0.25.1";

/// Prints the folders of `sys.path` that hold packages, as opposed to the standard library.
const PRINT_PACKAGE_FOLDERS: &str = "
import os, sys
standard = os.path.dirname(os.__file__)
for folder in filter(os.path.isdir, sys.path):
    if folder not in (standard, os.path.join(standard, 'lib-dynload')):
        sys.stdout.buffer.write(os.fsencode(folder) + b'\\0')
";

/// The interpreter that `MRHOST_PYTHON` names; or that of the active virtual environment, or of the one that
/// mrhost is installed in; or `python3` on `PATH`.
pub fn interpreter() -> PathBuf {
    let named = env::var_os("MRHOST_PYTHON").map(PathBuf::from);
    let active = env::var_os("VIRTUAL_ENV").map(|folder| Path::new(&folder).join("bin/python3"));
    let own = beside_mrhost("../pyvenv.cfg").and(beside_mrhost("python3"));
    named.or(active).or(own).unwrap_or_else(|| "python3".into())
}

pub struct PackageFolder {
    pub path: PathBuf,
    /// Otherwise it is on `PYTHONPATH`, and may hold a job that nobody trusts.
    pub is_installed: bool,
}

/// Where the interpreter looks for packages. Without an interpreter there are none.
pub fn package_folders() -> Vec<PackageFolder> {
    let mut command = Command::new(interpreter());
    // It must import nothing from PYTHONPATH (-E) or from the current folder (-P), where the job may lie.
    command.args(["-E", "-P", "-c", PRINT_PACKAGE_FOLDERS]).stdin(Stdio::null());
    let printed = command.output().map(|output| output.stdout).unwrap_or_default();
    let installed = printed.split(|&byte| byte == 0).map(|folder| PathBuf::from(OsStr::from_bytes(folder)));
    let added = env::var_os("PYTHONPATH").unwrap_or_default();
    let folder = |path: PathBuf, is_installed| {
        Some(PackageFolder { path: std::path::absolute(path).ok()?, is_installed })
    };
    let added = env::split_paths(&added)
        .filter(|_| !added.is_empty())
        .filter_map(|path| folder(Path::new(".").join(path), false));
    added.chain(installed.filter_map(|path| folder(path, true))).collect()
}

/// The only variables of the operator's that sandboxed Python gets: its time zone and its date.
pub fn clock_variables() -> BTreeMap<String, String> {
    ["TZ", DATE_VARIABLE].into_iter().filter_map(|name| Some((name.into(), env::var(name).ok()?))).collect()
}

/// Stands for a file's content where that is too large to read each time. No edit can keep its `ctime`.
pub fn stamp(path: &Path) -> Vec<u8> {
    let facts =
        path.metadata().map(|file| [file.size() as i64, file.ino() as i64, file.ctime(), file.ctime_nsec()]);
    facts.unwrap_or_default().map(i64::to_le_bytes).concat()
}

/// The tool that puts CPython in a component. `pip install mrhost` installs it beside mrhost.
pub fn componentize_py() -> Result<Command> {
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&path).map(|folder| folder.join("componentize-py"));
    let program = beside_mrhost("componentize-py").into_iter().chain(on_path).find(|file| file.is_file());
    let program = program.ok_or_else(|| {
        error!(
            System,
            "Python in the sandbox needs componentize-py, which is not on PATH; install it with \
             `pip install {COMPONENTIZE_PY}` in an active virtual environment, or `pipx install {COMPONENTIZE_PY}`"
        )
    })?;
    let mut command = Command::new(program);
    command.env("RUST_BACKTRACE", "0").arg("--quiet");
    Ok(command)
}

fn beside_mrhost(name: &str) -> Option<PathBuf> {
    Some(env::current_exe().ok()?.with_file_name(name)).filter(|file| file.exists())
}

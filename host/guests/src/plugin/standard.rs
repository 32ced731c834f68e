//! The standard plugins: whatever was installed in `share/mrhost/plugins`, beside the command or one folder up.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::python::Script;

/// Their files, by name.
pub fn all() -> BTreeMap<String, PathBuf> {
    let command = std::env::current_exe().and_then(std::fs::canonicalize).unwrap_or_default();
    let mut folders = command.ancestors().skip(1).take(2).map(|near| near.join("share/mrhost/plugins"));
    let entries = folders.find_map(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let with_name =
        |file: PathBuf| Some((file.file_name()?.to_str()?.strip_suffix(".wasm")?.to_owned(), file));
    entries.filter_map(|entry| with_name(entry.path())).collect()
}

/// The standard plugin called `name`, unless that also names a job of the user's. A plain folder is none: it may well
/// be that plugin's last output.
pub fn locate(name: &Path) -> Option<PathBuf> {
    if name.is_file() || Script::is_named_by(name) {
        return None;
    }
    all().remove(name.to_str()?)
}

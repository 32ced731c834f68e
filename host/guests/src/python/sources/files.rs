//! Looks at the files of a folder that may be a stranger's.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

/// Whether `relative` names a file of `folder`, which is canonical. A link must lead to a module of the same folder.
pub fn is_inside(folder: &Path, relative: &Path) -> bool {
    let path = folder.join(relative);
    let is_allowed = |real: PathBuf| real == path || (real.starts_with(folder) && has_suffix(&real, "py"));
    path.is_file() && path.canonicalize().is_ok_and(is_allowed)
}

/// The files below `folder` that are not hidden. It follows no link to a folder, so none is met twice.
pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let is_wanted = |entry: &DirEntry| {
        entry.file_name().to_str().is_some_and(|name| !name.starts_with('.') && name != "__pycache__")
    };
    let entries = WalkDir::new(folder).min_depth(1).into_iter().filter_entry(is_wanted).flatten();
    entries.map(DirEntry::into_path).filter(|path| path.is_file()).collect()
}

pub fn has_suffix(path: &Path, suffix: &str) -> bool {
    path.extension().is_some_and(|found| found == suffix)
}

//! Finds the files of a path, folder or glob.

use std::fs::Metadata;
use std::io::ErrorKind as IoKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::pattern::{alternatives, is_hidden};
use crate::tables;
use mrhost_base::error::{ErrorKind, OrError, Result, fail};

pub fn is_stream(path: &Path) -> bool {
    path == "-" || path.metadata().is_ok_and(|found| !found.is_dir() && !found.is_file())
}

/// The files in the order of their paths' bytes.
pub fn find(argument: &Path) -> Result<Vec<(PathBuf, Metadata)>> {
    let name = argument.display();
    let pattern = argument.to_str().filter(|text| text.contains(['*', '?', '[', '{']));
    let roots = match (argument.metadata(), pattern) {
        (Ok(metadata), _) if metadata.is_file() => return Ok(vec![(argument.into(), metadata)]),
        (Ok(_), _) => vec![argument.to_owned()],
        (Err(_), Some(pattern)) => matches(pattern)?,
        (Err(cause), None) if cause.kind() == IoKind::NotFound => {
            fail!(Call, "the input {name} does not exist")
        }
        (Err(cause), None) => fail!(Input, "cannot read {name}: {cause}"),
    };
    let is_visible = |entry: &DirEntry| entry.depth() == 0 || !is_hidden(entry.file_name().as_bytes());
    let mut files = Vec::new();
    for root in roots {
        for entry in WalkDir::new(root).follow_links(true).into_iter().filter_entry(is_visible) {
            let path = entry.or_error(ErrorKind::Input, || format!("cannot read {name}"))?.into_path();
            let metadata =
                path.metadata().or_error(ErrorKind::Input, || format!("cannot read {}", path.display()))?;
            if metadata.is_file() {
                files.push((path, metadata));
            }
        }
    }
    files.sort_by(|(one, _), (other, _)| one.as_os_str().cmp(other.as_os_str()));
    files.dedup_by(|(one, _), (other, _)| one == other);
    let paths = files.iter().map(|(path, _)| std::path::absolute(path).unwrap_or_else(|_| path.clone()));
    tables::refuse(paths.map(|path| path.display().to_string()), names_in)?;
    Ok(files)
}

/// The names in a folder, if it can be read.
pub fn names_in(folder: &str) -> Result<Vec<String>> {
    let entries = Path::new(folder).read_dir().into_iter().flatten().flatten();
    Ok(entries.map(|entry| entry.file_name().display().to_string()).collect())
}

fn matches(whole: &str) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for pattern in alternatives(whole)? {
        // A hidden name counts only where the pattern spells it out.
        let is_spelled = |name: &std::ffi::OsStr| Path::new(&pattern).iter().any(|part| part == name);
        for path in
            glob::glob(&pattern).or_error(ErrorKind::Call, || format!("{pattern} is not a valid glob"))?
        {
            let path = path.or_error(ErrorKind::Input, || format!("cannot search for {pattern}"))?;
            if path.iter().all(|name| !is_hidden(name.as_bytes()) || is_spelled(name)) {
                paths.push(path);
            }
        }
    }
    if paths.is_empty() {
        fail!(Call, "no file matches {whole}");
    }
    Ok(paths)
}

//! Where a report may be written.

use std::fs::File;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::plan::Settings;
use mrhost_base::error::{ErrorKind, OrError, Result, fail};
use mrhost_guests::plugin::Code;
use mrhost_storage as storage;

/// Refuses a path that a report could not or must not be written to, before the job is run for nothing.
pub fn check_path(path: &Path, settings: &Settings) -> Result<()> {
    let name = path.display();
    if is_html(path).is_none() {
        fail!(Call, "--report {name}: the name must end in .json or .html");
    }
    if path.parent().is_some_and(|folder| folder != "" && !folder.is_dir()) {
        fail!(Call, "--report {name}: its folder does not exist");
    }
    // An earlier report stays until this one replaces it.
    let tried = match path.metadata() {
        Err(_) => File::create(path).and_then(|_| std::fs::remove_file(path.canonicalize()?)),
        // Opening a pipe would end its reader's wait.
        Ok(found) if found.file_type().is_fifo() => Ok(()),
        Ok(found) => {
            let is_same = |other: std::fs::Metadata| (other.dev(), other.ino()) == (found.dev(), found.ino());
            if let Some(file) = files_read(settings).iter().find(|file| file.metadata().is_ok_and(is_same)) {
                fail!(Call, "--report {name} would overwrite {}, which the job reads", file.display());
            }
            File::options().append(true).open(path).map(drop)
        }
    };
    tried.or_error(ErrorKind::Call, || format!("--report {name} cannot be written"))
}

/// The local inputs, side files and plugins. A job that fails gets a report too, so this cannot wait for the plan.
fn files_read(settings: &Settings) -> Vec<PathBuf> {
    let mut files = vec![PathBuf::from("/dev/stdin")];
    let inputs = settings.paths.iter().map(|given| &given.path);
    for path in inputs.chain(settings.files.iter().map(|(_, path)| path)) {
        if !path.to_str().is_some_and(storage::is_url) {
            files.push(path.clone());
            files.extend(storage::find(path).unwrap_or_default().iter().map(|found| found.name().into()));
        }
    }
    for stage in &settings.stages {
        for code in stage.roles.iter().map(|(_, code)| code).chain([&stage.plugin]) {
            if let Code::File(path) = code {
                files.push(path.clone());
            }
        }
    }
    files
}

pub(super) fn is_html(path: &Path) -> Option<bool> {
    match path.extension()?.to_ascii_lowercase().to_str()? {
        "html" | "htm" => Some(true),
        "json" => Some(false),
        _ => None,
    }
}

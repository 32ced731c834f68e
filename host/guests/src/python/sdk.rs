//! The Python SDK, which this binary carries so that the two always agree.

use std::path::{Path, PathBuf};
use std::{fs, io};

use mrhost_base::error::{ErrorKind, OrError, Result, error};

/// Its number is the version of the folder's layout.
const CACHE_FOLDER: &str = "python-1";

// Named one by one, since Python leaves its caches in that folder.
macro_rules! files {
    ($($name:literal)*) => {
        &[$((concat!("mrhost/", $name), include_str!(concat!("../../python-sdk/", $name)))),*]
    };
}

/// The path and text of each file of the package `mrhost`.
pub const SDK: &[(&str, &str)] = files! {
    "__init__.py" "_answers.py" "_batches.py" "_bzip2.py" "_calls.py" "_channel.py" "_client.py" "_clock.py"
    "_codec.py" "_columns.py" "_component.py" "_compounds.py" "_decorators.py" "_describe.py" "_described.py"
    "_ending.py" "_errors.py" "_exports.py" "_fold.py" "_function.py" "_graph.py" "_hints.py" "_host.py"
    "_imports.py" "_instance.py" "_job.py" "_maxsize.py" "_native.py" "_objects.py" "_output.py"
    "_parameters.py" "_pickled.py" "_pipeline.py" "_program.py" "_results.py" "_role.py" "_run.py"
    "_sandboxed.py" "_scalars.py" "_script.py" "_sides.py" "_stage.py" "_table.py" "_task.py" "_types.py"
    "_values.py" "_worker.py" "py.typed" "testing.py"
};

/// A folder from which the user's interpreter can import the SDK.
pub(super) fn unpacked() -> Result<PathBuf> {
    let cache = cache_folder()?;
    let folder = cache.join(format!("sdk-{}", fingerprint(SDK)));
    let unpack = || {
        let scratch = tempfile::tempdir_in(&cache)?;
        write_files(scratch.path(), SDK)?;
        // Another job may have been quicker.
        fs::rename(scratch.path(), &folder).or_else(|cause| if folder.exists() { Ok(()) } else { Err(cause) })
    };
    if !folder.exists() {
        unpack().or_error(ErrorKind::System, || format!("cannot write {}", folder.display()))?;
    }
    Ok(folder)
}

pub(super) fn cache_folder() -> Result<PathBuf> {
    mrhost_base::cache::private_folder(CACHE_FOLDER).ok_or_else(|| {
        error!(System, "Python jobs need a cache folder that only you can write to; XDG_CACHE_HOME names one")
    })
}

/// A short name that changes with any of the files.
pub fn fingerprint(files: &[(&str, &str)]) -> String {
    let mut hasher = blake3::Hasher::new();
    for (name, text) in files {
        hasher.update(name.as_bytes()).update(blake3::hash(text.as_bytes()).as_bytes());
    }
    hasher.finalize().to_hex()[..24].into()
}

pub fn write_files(folder: &Path, files: &[(&str, impl AsRef<[u8]>)]) -> io::Result<()> {
    for (name, content) in files {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, content)?;
    }
    Ok(())
}

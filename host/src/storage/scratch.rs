//! Temporary folders that do not outlive their job for long, however it ends.

use std::fs::File;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use crate::error::{ErrorKind, OrError, Result};

const PREFIX: &str = ".mrhost-tmp-";

/// A folder that is removed when dropped. It is locked while its job lives, so a later job can tell that one
/// which is not locked was left by a killed job.
pub struct Scratch {
    folder: tempfile::TempDir,
    _lock: File,
}

impl Scratch {
    /// Makes a folder in `parent` with the permissions `mode`, less the umask.
    pub fn new(parent: &Path, mode: u32) -> Result<Self> {
        let make = || loop {
            let permissions = std::fs::Permissions::from_mode(mode);
            let folder = tempfile::Builder::new()
                .prefix(PREFIX)
                .permissions(permissions)
                .tempdir_in(std::path::absolute(parent)?)?;
            // Until it is locked, another job may take it for a leftover.
            match File::open(folder.path()) {
                Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {}
                Err(cause) => return Err(cause),
                Ok(lock) => {
                    // Where folders cannot be locked, no job removes another's.
                    _ = lock.lock();
                    if folder.path().exists() {
                        return Ok(Self { folder, _lock: lock });
                    }
                }
            }
        };
        make().or_error(ErrorKind::System, || format!("cannot make a folder in {}", parent.display()))
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Removes what this user's killed jobs left in `parent`.
    pub fn sweep(parent: &Path) {
        for entry in parent.read_dir().into_iter().flatten().flatten() {
            if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
                && entry
                    .metadata()
                    .is_ok_and(|found| found.is_dir() && found.uid() == rustix::process::geteuid().as_raw())
                && let Ok(lock) = File::open(entry.path())
                && lock.try_lock().is_ok()
            {
                _ = std::fs::remove_dir_all(entry.path());
            }
        }
    }
}

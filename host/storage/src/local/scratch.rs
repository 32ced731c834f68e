//! Temporary folders that do not outlive their job for long, however it ends.

use std::fs::{DirEntry, File};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use super::access::copy_access;
use crate::output::TEMPORARY;
use mrhost_base::error::{ErrorKind, OrError, Result};

/// No job is taken to run for this long without making a file.
const ABANDONED: Duration = Duration::from_hours(30 * 24);

/// How the folders of this running kernel start. On NFS, a folder's lock cannot be seen from any other.
static OWN_PREFIX: LazyLock<String> = LazyLock::new(|| {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id");
    let kernel = boot.or_else(|_| sysinfo::System::host_name()).unwrap_or_default();
    format!("{TEMPORARY}{:.10}-", blake3::hash(kernel.as_bytes()).to_hex())
});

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
                .prefix(&*OWN_PREFIX)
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

    /// Makes a folder in `parent` for files of the folder `output`. If that exists, it keeps out whom that does.
    /// Tasks on other machines may run as other users, so otherwise only the umask limits it.
    pub(crate) fn for_output(parent: &Path, output: &Path) -> Result<Self> {
        if !output.is_dir() {
            return Self::new(parent, 0o777);
        }
        let scratch = Self::new(parent, 0o700)?;
        // A partition may be more private than its table, so nobody else can list the files' random names.
        copy_access(output, scratch.path(), |mode| mode & !0o044 | 0o700)
            .or_error(ErrorKind::System, || format!("cannot copy the permissions of {}", output.display()))?;
        Ok(scratch)
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Removes what this user's killed jobs left in `parent`.
    pub fn sweep(parent: &Path) {
        for entry in parent.read_dir().into_iter().flatten().flatten() {
            if may_sweep(&entry)
                && let Ok(lock) = File::open(entry.path())
                && lock.try_lock().is_ok()
            {
                _ = std::fs::remove_dir_all(entry.path());
            }
        }
    }
}

/// Whether `entry` is a temporary folder of this user's, which is a leftover if it is not locked.
fn may_sweep(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    let name = name.to_string_lossy();
    name.starts_with(TEMPORARY)
        && entry.metadata().is_ok_and(|found| {
            let age = found.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default();
            let is_own = found.is_dir() && found.uid() == rustix::process::geteuid().as_raw();
            is_own && (name.starts_with(&*OWN_PREFIX) || age > ABANDONED)
        })
}

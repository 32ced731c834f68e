//! Writes one file into a staging folder.

use std::fs::{File, Permissions};
use std::io::Write;
use std::os::fd::IntoRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::output::Staged;
use mrhost_base::error::{ErrorKind, OrError, Result};

pub fn write(
    staging: &Path,
    name: &str,
    content: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
) -> Result<Staged> {
    let failed = || format!("cannot write {name} in {}", staging.parent().unwrap_or(staging).display());
    let file = tempfile::Builder::new()
        .prefix("attempt-")
        .rand_bytes(12)
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(staging);
    let (file, path) = file.and_then(|file| Ok(file.keep()?)).or_error(ErrorKind::System, failed)?;
    let mut out = Eager { file, written: 0, started: 0 };
    content(&mut out)?;
    close(out.file).or_error(ErrorKind::System, failed)?;
    let ticket = path.file_name().unwrap_or_default().display().to_string();
    Ok(Staged::new(name, ticket))
}

/// NFS may report a failed write only when the file is closed, and dropping a [`File`] ignores that.
#[expect(unsafe_code)]
fn close(file: File) -> std::io::Result<()> {
    // SAFETY: `into_raw_fd` gives up the descriptor, so nothing else uses or closes it.
    match unsafe { libc::close(file.into_raw_fd()) } {
        0 => Ok(()),
        _ => Err(std::io::Error::last_os_error()),
    }
}

/// Has the disk start on what is written, so that little is left for the sync at the end.
struct Eager {
    file: File,
    written: u64,
    started: u64,
}

impl Write for Eager {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let length = self.file.write(bytes)?;
        self.written += length as u64;
        if self.written - self.started >= 4 << 20 {
            // On Linux this starts writing the dirty pages of the range, and drops those that are written. Past
            // its first gigabyte, a file thus makes room in the cache for the spills that are still to be read.
            #[cfg(target_os = "linux")]
            {
                let from = self.started.saturating_sub(128 << 20).max(1 << 30).min(self.started);
                let length = std::num::NonZero::new(self.written - from);
                _ = rustix::fs::fadvise(&self.file, from, length, rustix::fs::Advice::DontNeed);
            }
            self.started = self.written;
        }
        Ok(length)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

//! The folder that an unsandboxed command runs in.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::PathBuf;
use std::sync::Arc;

use tempfile::TempDir;

use mrhost_base::error::{ErrorKind, OrError, Result};
use mrhost_storage::{Scratch, SideFile};

const COPIES: &str = "files";

/// Copies of the shipped files, all of which can be run, as in Hadoop's cache.
pub struct ShippedCopies(Scratch);

impl ShippedCopies {
    pub fn new(files: &BTreeMap<String, Arc<SideFile>>) -> Result<Self> {
        let scratch = Scratch::new(&std::env::temp_dir(), 0o700)?;
        let root = scratch.path().join(COPIES);
        std::fs::create_dir(&root).or_error(ErrorKind::System, || "cannot copy the shipped files")?;
        for (name, file) in files {
            let mut content = file.0.read(0..file.0.size)?;
            let path = root.join(name);
            let mut copy = || {
                std::fs::create_dir_all(path.parent().unwrap_or(&root))?;
                std::io::copy(
                    &mut content,
                    &mut File::options().write(true).create_new(true).mode(0o500).open(&path)?,
                )
            };
            copy().or_error(ErrorKind::System, || format!("cannot copy {name} to {}", root.display()))?;
            // A work folder knows a shipped file by what it held when the job began.
            file.0.verify()?;
        }
        Ok(Self(scratch))
    }

    /// A folder that only this job uses, for Python's bytecode.
    pub fn bytecode_folder(&self) -> PathBuf {
        self.0.path().join("bytecode")
    }

    /// A new folder with a link to each copy, so that what one task writes is no other's concern.
    pub fn working_folder(&self) -> Result<TempDir> {
        let make = || -> std::io::Result<TempDir> {
            let folder = tempfile::tempdir_in(self.0.path())?;
            for copy in self.0.path().join(COPIES).read_dir()? {
                let copy = copy?;
                symlink(copy.path(), folder.path().join(copy.file_name()))?;
            }
            Ok(folder)
        };
        make().or_error(ErrorKind::System, || "cannot make a folder for a command")
    }
}

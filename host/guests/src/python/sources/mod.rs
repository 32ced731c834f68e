//! The files that a script can import. They are settled before it runs, so that every task on every machine sees
//! the same.

mod bundle;
mod finder;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use super::script::Script;
use crate::guest::{Content, Files};
use mrhost_base::error::Result;

/// Where the sandbox has the script's folder, and the installed packages. `mrhost/_imports.py` names them too.
const PROJECT: &str = "job";
const PACKAGES: &str = "packages";

pub struct Sources {
    /// The script's path among `files`.
    pub script: String,
    files: BTreeMap<String, SourceFile>,
}

enum SourceFile {
    /// The job's own modules are read at once, so that an edit does not reach a job that is running.
    Read(Vec<u8>),
    Installed(PathBuf),
}

impl Sources {
    /// The script and the modules beside it, of at most `most_bytes` together.
    pub fn of_project(script: &Script, most_bytes: u64) -> Result<Self> {
        finder::find(script, &[], most_bytes)
    }

    /// Those, and the installed packages that they name.
    pub fn with_packages(script: &Script, most_bytes: u64) -> Result<Self> {
        finder::find(script, &super::environment::package_folders(), most_bytes)
    }

    /// A hash that changes with any of the files. An installed one counts by its size and time of change.
    pub fn digest(&self) -> blake3::Hasher {
        let mut hasher = blake3::Hasher::new();
        hasher.update(self.script.as_bytes());
        for (path, file) in &self.files {
            let state = match file {
                SourceFile::Read(bytes) => blake3::hash(bytes),
                SourceFile::Installed(path) => blake3::hash(&super::environment::stamp(path)),
            };
            hasher.update(path.as_bytes()).update(state.as_bytes());
        }
        hasher
    }

    pub(super) fn tree(&self) -> Files {
        let mut tree = Files::default();
        for (path, file) in &self.files {
            let content = match file {
                SourceFile::Read(bytes) => Content::Bytes(bytes.clone().into()),
                SourceFile::Installed(path) => Content::Local(path.clone()),
            };
            tree.add(path, content);
        }
        tree
    }
}

impl SourceFile {
    fn bytes(&self) -> io::Result<Vec<u8>> {
        match self {
            Self::Read(bytes) => Ok(bytes.clone()),
            Self::Installed(path) => std::fs::read(path),
        }
    }
}

//! The files that an unsandboxed command runs from where they are, and not from a shipped copy.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::{Path, PathBuf};

use super::code::StreamingCode;
use crate::python::{Script, Search, Selection, stamp};
use mrhost_base::error::{Result, fail};

/// Each file with its stamp as the job began.
pub struct Watched(BTreeMap<PathBuf, Vec<u8>>);

impl Watched {
    /// The program, each argument that is a file's absolute path, and all that Python imports for the job.
    pub fn new(interpreter: Option<&Path>, words: &[String], code: &StreamingCode) -> Result<Self> {
        let program = interpreter.unwrap_or(Path::new(&words[0]));
        let search_path = env::var_os("PATH").unwrap_or_default();
        let found =
            env::split_paths(&search_path).map(|folder| folder.join(program)).find(|path| path.is_file());
        let mut paths = Vec::from_iter(found);
        let imports = &code.imports;
        let given = code.protocol.variables.get("PYTHONPATH").into_iter().flat_map(env::split_paths);
        let mut python_path: Vec<PathBuf> =
            given.filter(|folder| folder.is_absolute() && folder.is_dir()).collect();
        python_path.extend(imports.python_path.iter().cloned());
        let search = Search { python_path: &python_path, unsandboxed: true };
        for word in words.iter().map(Path::new) {
            if word.is_absolute() && word.is_file() && !word.starts_with("/dev") {
                paths.push(word.into());
                if Script::is_named_by(word) {
                    let script = Script::find(word)?;
                    paths.extend(Selection::find(Some(&script), &BTreeSet::new(), search, u64::MAX)?.paths());
                }
            }
        }
        if !imports.names.is_empty() {
            paths.extend(Selection::find(None, &imports.names, search, u64::MAX)?.paths());
        }
        Ok(Self(paths.into_iter().map(|path| (path.clone(), stamp(&path))).collect()))
    }

    pub fn digest(&self) -> blake3::Hash {
        blake3::hash(format!("{:?}", self.0).as_bytes())
    }

    /// Fails if a command may have run other code than the digest is of.
    pub fn verify(&self) -> Result<()> {
        match self.0.iter().find(|(path, before)| stamp(path) != **before) {
            Some((path, _)) => fail!(Input, "{} changed while the job was running it", path.display()),
            None => Ok(()),
        }
    }
}

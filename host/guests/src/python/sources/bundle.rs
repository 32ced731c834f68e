//! A job's sources in one file, for Spark's executors: a line with the version, then a pair batch of paths and
//! contents. The first pair has no path, and names the script.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use mrhost_wire::Buffer;
use mrhost_wire::batch::{put_pair, take_pair};
use tempfile::NamedTempFile;

use super::{PROJECT, SourceFile, Sources};
use crate::python::script::Script;
use crate::python::sdk::write_files;
use mrhost_base::error::{ErrorKind, OrError, Result};

const HEADER: &[u8] = b"mrhost python sources 1\n";

impl Sources {
    pub fn bundle(&self) -> Result<NamedTempFile> {
        let write = || {
            let mut file = NamedTempFile::new()?;
            file.write_all(HEADER)?;
            write_pair(&mut file, "", self.script.as_bytes())?;
            for (path, source) in &self.files {
                write_pair(&mut file, path, &source.bytes()?)?;
            }
            io::Result::Ok(file)
        };
        write().or_error(ErrorKind::System, || "cannot pack the job's modules for Spark")
    }

    pub fn from_bundle(path: &Path) -> Result<Self> {
        let read = || {
            let bytes = std::fs::read(path)?;
            let mut pairs = bytes.strip_prefix(HEADER).ok_or(io::ErrorKind::InvalidData)?;
            let (_, script) = take_pair(&mut pairs).map_err(io::Error::other)?;
            let mut files = BTreeMap::new();
            while !pairs.is_empty() {
                let (path, content) = take_pair(&mut pairs).map_err(io::Error::other)?;
                files.insert(String::from_utf8_lossy(path).into(), SourceFile::Read(content.into()));
            }
            io::Result::Ok(Self { script: String::from_utf8_lossy(script).into(), files })
        };
        read().or_error(ErrorKind::System, || "cannot read the job's modules, which Spark shipped")
    }

    /// Writes the files below `folder`, for an interpreter outside the sandbox.
    pub fn unpack(&self, folder: &Path) -> Result<Script> {
        for (path, source) in &self.files {
            let written = source.bytes().and_then(|bytes| write_files(folder, &[(path.as_str(), bytes)]));
            written.or_error(ErrorKind::System, || "cannot unpack the job's modules")?;
        }
        Ok(Script { folder: folder.join(PROJECT), file_name: self.script[PROJECT.len() + 1..].into() })
    }
}

fn write_pair(out: &mut impl Write, path: &str, content: &[u8]) -> io::Result<()> {
    let mut pair = Buffer::new();
    put_pair(&mut pair, path.as_bytes(), content);
    out.write_all(&pair)
}

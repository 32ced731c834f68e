//! A job's sources in one file, for Spark's executors: their contents, the index as JSON, and the offset of that.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::NamedTempFile;

use super::{PACKAGES, PROJECT, Sources};
use crate::python::sdk::write_files;
use mrhost_base::error::{ErrorKind, OrError, Result};

impl Sources {
    pub fn bundle(&self) -> Result<NamedTempFile> {
        let write = || {
            let mut file = NamedTempFile::new()?;
            let mut contents = &*self.contents;
            contents.rewind()?;
            let offset = io::copy(&mut contents, &mut file)?;
            file.write_all(&serde_json::to_vec(&self.index)?)?;
            file.write_all(&offset.to_le_bytes())?;
            io::Result::Ok(file)
        };
        write().or_error(ErrorKind::System, || "cannot pack the job's modules for Spark")
    }

    pub fn from_bundle(path: &Path) -> Result<Self> {
        let read = || {
            let mut file = File::open(path)?;
            let end = file.seek(SeekFrom::End(-8))?;
            let mut offset = [0; 8];
            file.read_exact(&mut offset)?;
            let start = file.seek(SeekFrom::Start(u64::from_le_bytes(offset)))?;
            let index = serde_json::from_reader(BufReader::new((&file).take(end.saturating_sub(start))))?;
            io::Result::Ok(Self { index, contents: Arc::new(file), origins: BTreeMap::new() })
        };
        read().or_error(ErrorKind::System, || "cannot read the job's modules, which Spark shipped")
    }

    /// Writes the files below `folder`, for an interpreter outside the sandbox. Gives the folders to import from.
    pub fn unpack(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        for (place, range) in &self.index.files {
            let written = write_files(folder, &[(place.as_str(), self.read(range)?)]);
            written.or_error(ErrorKind::System, || "cannot unpack the job's modules")?;
        }
        Ok(vec![folder.join(PROJECT), folder.join(PACKAGES)])
    }
}

//! An output folder, which appears whole or not at all.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::address::Address;
use super::source::Source;
use super::staged::Staged;
use super::{local, s3};
use mrhost_base::control::Stop;
use mrhost_base::error::{Result, fail};

/// Where the tasks of a job write files that nobody can see yet. It can be sent to another machine.
#[derive(Clone, Serialize, Deserialize)]
pub enum Staging {
    Local(PathBuf),
    S3(s3::Uploads),
}

impl Staging {
    /// Writes the file `name`. Any number of attempts may do so at once; the commit chooses one.
    pub fn write(
        &self,
        name: &str,
        content: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
    ) -> Result<Staged> {
        match self {
            Self::Local(folder) => local::write(folder, name, content),
            Self::S3(uploads) => uploads.write(name, content),
        }
    }

    /// Has the folder abandon `files` too, should it not be committed. Another process wrote them.
    pub fn adopt(&self, files: &[Staged]) {
        if let Self::S3(uploads) = self {
            uploads.adopt(files);
        }
    }
}

pub enum Folder {
    Local(local::Folder),
    S3(s3::Folder),
}

impl Folder {
    /// Checks that the job may write `path`, and makes room for its files out of sight.
    pub fn prepare(path: &Path, overwrite: bool, inputs: &[Source]) -> Result<Self> {
        let address = output_address(path)?;
        if overwrite && let Some(input) = inputs.iter().find(|input| input.is_inside(&address)) {
            fail!(
                Call,
                "--overwrite will not replace {}, which holds the input {}",
                path.display(),
                input.name
            );
        }
        match address {
            Address::Local(path) => local::Folder::prepare(path, overwrite).map(Self::Local),
            Address::S3(prefix) => s3::Folder::prepare(prefix, overwrite).map(Self::S3),
            Address::Http(resource) => {
                fail!(Call, "{resource} can only be read; the output must be a path or an s3:// address")
            }
        }
    }

    pub fn staging(&self) -> Staging {
        match self {
            Self::Local(folder) => Staging::Local(folder.staging().into()),
            Self::S3(folder) => Staging::S3(folder.uploads.clone()),
        }
    }

    /// Publishes `files` and `_SUCCESS`.
    pub fn commit(self, files: &[Staged], stop: &Stop) -> Result<()> {
        match self {
            Self::Local(folder) => folder.commit(files, || stop.check()),
            Self::S3(folder) => stop.check().and_then(|()| folder.commit(files)),
        }
    }
}

/// An output's key gets no `//`, which Hadoop and Spark could not read.
fn output_address(path: &Path) -> Result<Address<'_>> {
    Ok(match Address::parse(path)? {
        Address::S3(prefix) => Address::S3(prefix.with_single_slashes()),
        other => other,
    })
}

/// Deletes every object below an address in S3.
pub fn remove_all(url: &str) -> Result<()> {
    let Address::S3(prefix) = output_address(Path::new(url))? else { return Ok(()) };
    let objects: Vec<_> = prefix.list()?.into_iter().map(|listed| listed.object).collect();
    prefix.delete(&objects)
}

//! Where the tasks of a job write files that nobody can see yet.

use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::mode::Mode;
use super::names::tagged;
use crate::remote::Object;
use crate::{cloud, hdfs, local};
use mrhost_base::error::Result;

/// It can be sent to another machine.
#[derive(Clone, Serialize, Deserialize)]
pub struct Staging {
    pub(super) location: Location,
    pub(super) mode: Mode,
    /// Tells this job's files from those of any other.
    pub(super) tag: String,
    /// The size at which a part is to go on in another file.
    pub max_file_size: Option<u64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Location {
    Local(PathBuf),
    Cloud(cloud::Uploads),
    Hdfs(Object),
}

/// A file that is written but not published.
#[derive(Clone, Serialize, Deserialize)]
pub struct Staged {
    /// Its path in the output folder.
    pub name: String,
    /// The name that it has until then, or the number of its upload.
    pub(crate) ticket: String,
    /// The entity tags of an upload's pieces.
    pub(crate) pieces: Vec<String>,
}

impl Staged {
    pub(crate) fn new(name: &str, ticket: String) -> Self {
        Self { name: name.into(), ticket, pieces: Vec::new() }
    }
}

impl Staging {
    /// Writes the file `name`. Any number of attempts may do so at once; the commit chooses one.
    pub fn write(
        &self,
        name: &str,
        content: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
    ) -> Result<Staged> {
        let name = &if self.mode.adds(name) { tagged(name, &self.tag) } else { name.into() };
        match &self.location {
            Location::Local(folder) => local::write(folder, name, content),
            Location::Cloud(uploads) => uploads.write(name, content),
            Location::Hdfs(folder) => hdfs::write(folder, name, content),
        }
    }

    /// Has the folder abandon `files` too, should it not be committed. Another process wrote them.
    pub fn adopt(&self, files: &[Staged]) {
        if let Location::Cloud(uploads) = &self.location {
            uploads.adopt(files);
        }
    }
}

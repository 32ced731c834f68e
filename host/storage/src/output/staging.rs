//! Where the tasks of a job write files that nobody can see yet.

use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use serde::{Deserialize, Serialize};

use super::mode::Mode;
use super::names::{numbered, tagged};
use crate::remote::Object;
use crate::{cloud, hdfs, local};
use mrhost_base::error::{ErrorKind, OrError, Result};

/// It can be sent to another machine.
#[derive(Clone, Serialize, Deserialize)]
pub struct Staging {
    pub(super) location: Location,
    pub(super) mode: Mode,
    /// Tells this job's files from those of any other.
    pub(super) tag: String,
    /// The size at which a part is to go on in another file.
    pub max_file_size: Option<u64>,
    /// The number of the file among those of its part, and what measures it.
    #[serde(skip)]
    pub(super) file: Option<(usize, Meter)>,
}

/// Tells how far a file has been written.
#[derive(Clone, Default)]
pub struct Meter(Arc<AtomicU64>);

impl Meter {
    pub fn size(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

struct Metered<'m, W>(W, &'m Meter);

impl<W: Write> Write for Metered<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.write(bytes).inspect(|length| _ = self.1.0.fetch_add(*length as u64, Relaxed))
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.0.flush()
    }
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

/// Boxed, so that the clients of the stores are not compiled again for each caller.
type Content<'c> = Box<dyn FnOnce(&mut (dyn Write + Send)) -> Result<()> + 'c>;

impl Staging {
    /// Writes the file `name`. Any number of attempts may do so at once; the commit chooses one.
    pub fn write(
        &self,
        name: &str,
        content: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
    ) -> Result<Staged> {
        let Some((number, meter)) = &self.file else { return self.stage(name, Box::new(content)) };
        self.stage(
            &numbered(name, *number)?,
            Box::new(|out| {
                // Such a file is written row by row.
                let mut out = Metered(BufWriter::with_capacity(256 << 10, out), meter);
                content(&mut out)?;
                out.flush().or_error(ErrorKind::System, || format!("cannot write {name}"))
            }),
        )
    }

    /// The same, for the file `number` among those that a part is cut into.
    pub fn for_file(&self, number: usize) -> (Self, Meter) {
        let meter = Meter::default();
        (Self { file: Some((number, meter.clone())), ..self.clone() }, meter)
    }

    fn stage(&self, name: &str, content: Content) -> Result<Staged> {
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

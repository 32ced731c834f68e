//! The files that a script can import. They are copied before it runs, so that every task on every machine sees the
//! same, and their digest is that of the code that runs.

mod bundle;
mod distributions;
mod files;
mod finder;
mod imports;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::finder::{Search, Selection};
pub use self::imports::imported_by;
use super::environment::{clock_variables, stamp};
use super::script::Script;
use crate::guest::{Content, Files};
use mrhost_base::error::{ErrorKind, OrError, Result};

/// Where the sandbox has the script's folder, and the installed packages. `mrhost/_imports.py` names them too.
pub(super) const PROJECT: &str = "job";
const PACKAGES: &str = "packages";

pub struct Sources {
    index: Index,
    /// The contents of all files, one after another.
    contents: Arc<File>,
    /// Where this machine has the job's own files. It is empty on a machine that was sent them.
    origins: BTreeMap<String, PathBuf>,
}

#[derive(Default, Serialize, Deserialize)]
struct Index {
    /// The script's file name, unless these are only packages.
    script: String,
    files: BTreeMap<String, Range<u64>>,
    variables: BTreeMap<String, String>,
    /// All that the job gets, in words for its operator.
    visible: Vec<String>,
    digest: [u8; blake3::OUT_LEN],
}

impl Sources {
    /// A script with all that it imports. What is not installed may have `most_bytes` together.
    pub fn of_job(script: &Script, search: Search, most_bytes: u64) -> Result<Self> {
        let selection = Selection::find(Some(script), &BTreeSet::new(), search, most_bytes)?;
        let index =
            Index { script: script.file_name.clone(), variables: clock_variables(), ..Index::default() };
        Self::copy(selection, index, search.unsandboxed)
    }

    /// What the sandbox needs to import the modules called `names`.
    pub fn of_packages(names: &BTreeSet<String>, python_path: &[PathBuf], most_bytes: u64) -> Result<Self> {
        let search = Search { python_path, unsandboxed: false };
        Self::copy(Selection::find(None, names, search, most_bytes)?, Index::default(), false)
    }

    fn copy(selection: Selection, mut index: Index, unsandboxed: bool) -> Result<Self> {
        let failed = || "cannot copy the job's modules to a temporary file";
        let mut digest = blake3::Hasher::new();
        digest.update(format!("{:?}", (&index.script, &index.variables)).as_bytes());
        let mut paths = selection.own.clone();
        index.visible.extend(paths.values().map(|path| path.display().to_string()));
        for distribution in &selection.distributions {
            index.visible.push(format!("the distribution {} {}", distribution.name, distribution.version));
            for (name, path) in distribution.usable_files().filter(|_| !unsandboxed) {
                paths.entry(format!("{PACKAGES}/{name}")).or_insert(path);
            }
        }
        index
            .visible
            .extend(index.variables.iter().map(|(name, value)| format!("the variable {name}={value}")));
        // The user's interpreter reads these where they are.
        for path in selection.installed_paths().filter(|_| unsandboxed) {
            digest.update(&stamp(&path));
        }

        let contents = tempfile::tempfile().or_error(ErrorKind::System, failed)?;
        let mut out = BufWriter::new(&contents);
        let mut end = 0;
        for (place, path) in paths {
            let mut copy = Hashing { out: &mut out, hasher: blake3::Hasher::new() };
            let copied = File::open(&path).and_then(|mut file| io::copy(&mut file, &mut copy));
            let size = copied.or_error(ErrorKind::System, || format!("cannot copy {}", path.display()))?;
            digest.update(place.as_bytes()).update(copy.hasher.finalize().as_bytes());
            index.files.insert(place, end..end + size);
            end += size;
        }
        out.flush().or_error(ErrorKind::System, failed)?;
        drop(out);
        index.digest = digest.finalize().into();
        Ok(Self { index, contents: Arc::new(contents), origins: selection.own })
    }

    pub fn digest(&self) -> blake3::Hasher {
        let mut hasher = blake3::Hasher::new();
        hasher.update(&self.index.digest);
        hasher
    }

    pub fn visible(&self) -> &[String] {
        &self.index.visible
    }

    pub(super) fn script(&self) -> &str {
        &self.index.script
    }

    pub(super) fn variables(&self) -> &BTreeMap<String, String> {
        &self.index.variables
    }

    pub(super) fn is_empty(&self) -> bool {
        self.index.files.is_empty()
    }

    /// Adds all files to a sandbox's, below `folder`.
    pub(super) fn add_to(&self, files: &mut Files, folder: &str) {
        for (place, range) in &self.index.files {
            files.add(&format!("{folder}/{place}"), Content::Stored(self.contents.clone(), range.clone()));
        }
    }

    /// Where each of the job's own modules is on this machine, and what it held when the job began.
    pub(super) fn own_modules(&self) -> impl Iterator<Item = Result<(&Path, Vec<u8>)>> {
        let modules = self.origins.iter().filter(|(_, path)| files::has_suffix(path, "py"));
        modules.map(|(place, path)| Ok((path.as_path(), self.read(&self.index.files[place])?)))
    }

    fn read(&self, range: &Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        let read = self.contents.read_exact_at(&mut bytes, range.start);
        read.or_error(ErrorKind::System, || "cannot read the job's modules")?;
        Ok(bytes)
    }
}

/// Hashes what it passes on.
struct Hashing<W> {
    out: W,
    hasher: blake3::Hasher,
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.hasher.update(bytes);
        self.out.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

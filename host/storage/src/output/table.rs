//! What a commit needs of a folder that it changes file by file.

use std::collections::BTreeMap;

use super::staging::Staged;
use super::temporary::TEMPORARY;
use crate::remote::Object;
use crate::source::Source;
use mrhost_base::error::{Result, error};

/// The file of the job that is committing.
pub const CLAIM: &str = "_COMMITTING";

/// Files by their paths in the folder.
pub type Listing = BTreeMap<String, Source>;

/// Every name is a path in the folder. Each single file changes in one step.
pub trait Table: Send + Sync {
    /// Its path or address.
    fn name(&self) -> String;

    /// All files, but for those in temporary folders. The folder need not exist.
    fn list(&self) -> Result<Listing>;

    /// Keeps other jobs from committing, unless one is.
    fn try_claim(&self) -> Result<Option<Claim<'_>>>;

    fn put(&self, name: &str, content: &[u8]) -> Result<()>;

    /// Whether a file can be read before it is published.
    fn can_read_staged(&self) -> bool {
        true
    }

    /// A new file: where it is staged if it can be read there, and otherwise as it was published.
    fn open(&self, file: &Staged) -> Result<Source>;

    /// Makes `files` appear, in place of any with their names.
    fn publish(&self, files: &[Staged]) -> Result<()>;

    /// Gives the first of each pair, which is among `files`, the name of the second. An object store keeps both.
    fn transfer(&self, files: &Listing, pairs: &[(String, String)]) -> Result<()>;

    /// Removes those of `names` that exist, and the folders that this leaves empty.
    fn remove(&self, names: &[&str]) -> Result<()>;
}

/// Released when it is dropped.
pub struct Claim<'t>(Option<Box<dyn FnOnce() + 't>>);

impl<'t> Claim<'t> {
    pub fn new(release: impl FnOnce() + 't) -> Self {
        Self(Some(Box::new(release)))
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        if let Some(release) = self.0.take() {
            release();
        }
    }
}

/// [`Table::list`] for any store.
pub fn listing(folder: &Object) -> Result<Listing> {
    let is_wanted = |path: &str| !path.split('/').any(|name| name.starts_with(TEMPORARY));
    let mut files = Listing::new();
    for file in folder.list(is_wanted)?.into_iter().flatten() {
        if let Some(name) = file.object.name_in(folder).filter(|name| is_wanted(name)) {
            files.insert(name.into(), Source::object(file.clone()));
        }
    }
    Ok(files)
}

/// [`Table::open`] for any store.
pub fn open(object: &Object) -> Result<Source> {
    object.head()?.map(Source::object).ok_or_else(|| error!(System, "{object} has gone"))
}

//! Finds the files of a key, folder or glob in a store.

use super::object::{Listed, Object, Service};
use crate::hub;
use crate::pattern::{Glob, alternatives};
use crate::tables::{self, Logs};
use mrhost_base::error::{Result, fail};

/// The files in the order of their keys.
pub fn find(address: Object) -> Result<Vec<Listed>> {
    let address = if address.store.service == Service::Hub { hub::pin(&address)? } else { address };
    let mut search = Search::default();
    let mut has_match = false;
    for key in alternatives(&address.key)? {
        let pattern = address.with_key(key);
        let mut is_found = search.add(&pattern)?;
        // A script that joins `dir/` and `/file` means one slash, as it does on a disk.
        if !is_found && pattern.key.contains("//") {
            is_found = search.add(&pattern.with_single_slashes())?;
        }
        has_match |= is_found;
    }
    if !has_match {
        fail!(Call, "no object matches {address}");
    }
    search.refuse_tables(&address)?;
    let mut files: Vec<Listed> = search.named.into_iter().chain(search.chosen).collect();
    files.sort_by(|one, other| one.object.key.cmp(&other.object.key));
    files.dedup_by(|one, other| one.object.key == other.object.key);
    Ok(files)
}

/// The names of some of the first files in the folder with the address `folder`, in the store of `beside`.
pub fn names_in(beside: &Object, folder: &str) -> Result<Vec<String>> {
    let Some(key) = folder.strip_prefix(&format!("{}/", beside.store)) else { return Ok(Vec::new()) };
    let folder = beside.with_key(key);
    let files = folder.peek()?;
    Ok(files.iter().filter_map(|file| file.object.name_in(&folder)).map(str::to_owned).collect())
}

#[derive(Default)]
struct Search {
    /// The files that were named outright, which may be read wherever they are.
    named: Vec<Listed>,
    chosen: Vec<Listed>,
    /// The address of each folder that was listed, with a slash at its end.
    listed: Vec<String>,
    logs: Logs,
}

impl Search {
    /// Returns whether anything matches. An empty folder does.
    fn add(&mut self, pattern: &Object) -> Result<bool> {
        let names: Vec<&str> = pattern.key.split('/').collect();
        let first_wild = names.iter().position(|name| name.contains(['*', '?', '[']));
        let (fixed, wild) = names.split_at(first_wild.unwrap_or(names.len()));
        let folder = pattern.with_key(fixed.join("/"));
        let itself = if wild.is_empty() && !folder.key.is_empty() { folder.head()? } else { None };
        // An empty object may only mark a folder.
        if let Some(file) = itself.as_ref().filter(|file| file.size > 0) {
            self.named.push(file.clone());
            return Ok(true);
        }
        let glob = Glob::new(&wild.join("/"))?;
        let is_wanted =
            |path: &str| glob.reaches_into(path) || path.rsplit('/').next().is_some_and(tables::is_log);
        let Some(files) = folder.list(is_wanted)? else { return Ok(itself.is_some()) };
        self.listed.push(folder.child("").to_string());
        let before = self.chosen.len();
        for file in files {
            self.logs.note(&file.object.to_string());
            if file.object.name_in(&folder).is_some_and(|path| glob.chooses(path)) {
                self.chosen.push(file);
            }
        }
        Ok(wild.is_empty() || self.chosen.len() > before)
    }

    /// A table's log may lie above all that was listed.
    fn refuse_tables(&self, address: &Object) -> Result<()> {
        tables::refuse(self.chosen.iter().map(|file| file.object.to_string()), |log| {
            match self.listed.iter().any(|folder| log.starts_with(folder)) {
                true => Ok(self.logs.names_in(log)),
                false => names_in(address, log),
            }
        })
    }
}

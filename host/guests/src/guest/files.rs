//! The files that a sandboxed guest sees.
//!
//! They are a tree that the host has made. A guest's path is only ever looked up in it and never reaches the
//! operating system, so there is nothing for `..` or a link to lead to.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

#[derive(Clone)]
pub enum Content {
    Bytes(Bytes),
    /// A part of a temporary file of the host's.
    Stored(Arc<File>, Range<u64>),
    /// The job's side file of this name.
    Side(String),
    /// What the guest has written to a file of its scratch folder.
    Written(Vec<u8>),
}

/// A file or folder of a [`Files`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct EntryId(usize);

#[derive(Clone)]
pub enum Entry {
    File(Content),
    Folder(BTreeMap<String, EntryId>),
}

/// Why a path names nothing.
#[derive(Debug, PartialEq)]
pub enum NotFound {
    Missing,
    NotAFolder,
    /// It is absolute, or climbs above the root.
    Outside,
}

#[derive(Clone)]
pub struct Files {
    /// The root is first.
    nodes: Vec<Node>,
    /// The places in `nodes` that can be used again.
    free: Vec<EntryId>,
    /// The names in the root that a listing leaves out, so that it shows only what the user gave.
    unlisted: BTreeSet<String>,
}

#[derive(Clone)]
struct Node {
    entry: Entry,
    /// None for the root, and for what has been removed.
    folder: Option<EntryId>,
    is_writable: bool,
}

impl Default for Files {
    fn default() -> Self {
        let root = Node { entry: Entry::Folder(BTreeMap::new()), folder: None, is_writable: false };
        Self { nodes: vec![root], free: Vec::new(), unlisted: BTreeSet::new() }
    }
}

impl EntryId {
    /// A number that no other entry has.
    pub fn inode(self) -> u64 {
        self.0 as u64 + 1
    }
}

impl Files {
    pub const ROOT: EntryId = EntryId(0);

    /// Adds a file and the folders above it, in place of whatever is in their way.
    pub fn add(&mut self, path: &str, content: Content) {
        let mut id = Self::ROOT;
        for name in path.split('/').filter(|name| !name.is_empty()) {
            if let file @ Entry::File(_) = self.entry_mut(id) {
                *file = Entry::Folder(BTreeMap::new());
            }
            id =
                self.child(id, name).unwrap_or_else(|| self.create(id, name, Entry::Folder(BTreeMap::new())));
        }
        if id != Self::ROOT {
            *self.entry_mut(id) = Entry::File(content);
        }
    }

    /// Adds the one folder in which the guest may write, and gives its path.
    pub fn add_scratch_folder(&mut self) -> String {
        let mut name = String::from("tmp");
        while self.child(Self::ROOT, &name).is_some() {
            name.push('_');
        }
        let id = self.create(Self::ROOT, &name, Entry::Folder(BTreeMap::new()));
        self.nodes[id.0].is_writable = true;
        self.unlist(&name);
        format!("/{name}")
    }

    pub fn unlist(&mut self, name: &str) {
        self.unlisted.insert(name.into());
    }

    pub fn entry(&self, id: EntryId) -> &Entry {
        &self.nodes[id.0].entry
    }

    pub fn entry_mut(&mut self, id: EntryId) -> &mut Entry {
        &mut self.nodes[id.0].entry
    }

    pub fn is_writable(&self, id: EntryId) -> bool {
        self.nodes[id.0].is_writable
    }

    pub fn folder_of(&self, id: EntryId) -> Option<EntryId> {
        self.nodes[id.0].folder
    }

    pub fn child(&self, folder: EntryId, name: &str) -> Option<EntryId> {
        match self.entry(folder) {
            Entry::Folder(children) => children.get(name).copied(),
            Entry::File(_) => None,
        }
    }

    /// None for a file.
    pub fn list(&self, folder: EntryId) -> Option<impl Iterator<Item = (&String, &EntryId)>> {
        let Entry::Folder(children) = self.entry(folder) else { return None };
        Some(children.iter().filter(move |(name, _)| folder != Self::ROOT || !self.unlisted.contains(*name)))
    }

    pub fn find(&self, folder: EntryId, path: &str) -> Result<EntryId, NotFound> {
        if path.starts_with('/') {
            return Err(NotFound::Outside);
        }
        path.split('/').try_fold(folder, |id, name| match (self.entry(id), name) {
            (Entry::File(_), _) => Err(NotFound::NotAFolder),
            (_, "" | ".") => Ok(id),
            (_, "..") => self.folder_of(id).ok_or(NotFound::Outside),
            _ => self.child(id, name).ok_or(NotFound::Missing),
        })
    }

    /// Makes an entry, which is writable if its folder is.
    pub fn create(&mut self, folder: EntryId, name: &str, entry: Entry) -> EntryId {
        let node = Node { entry, folder: None, is_writable: self.is_writable(folder) };
        let id = self.free.pop().unwrap_or(EntryId(self.nodes.len()));
        match self.nodes.get_mut(id.0) {
            Some(unused) => *unused = node,
            None => self.nodes.push(node),
        }
        self.attach(folder, name, id);
        id
    }

    pub fn attach(&mut self, folder: EntryId, name: &str, id: EntryId) {
        if let Entry::Folder(children) = self.entry_mut(folder) {
            children.insert(name.into(), id);
        }
        self.nodes[id.0].folder = Some(folder);
    }

    /// Takes an entry out of its folder. It keeps its content until it is freed.
    pub fn detach(&mut self, folder: EntryId, name: &str) {
        if let Entry::Folder(children) = self.entry_mut(folder)
            && let Some(id) = children.remove(name)
        {
            self.nodes[id.0].folder = None;
        }
    }

    /// Drops an entry that has no name and no handle.
    pub fn free(&mut self, id: EntryId) {
        *self.entry_mut(id) = Entry::Folder(BTreeMap::new());
        self.free.push(id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_inside_the_tree() {
        let mut files = Files::default();
        files.add("lib/words.txt", Content::Bytes("a".into()));
        let find = |path| files.find(Files::ROOT, path).map(EntryId::inode);
        assert_eq!(find("lib/words.txt"), Ok(3));
        assert_eq!(find("./lib/..//lib/words.txt"), Ok(3));
        assert_eq!(find("lib/other"), Err(NotFound::Missing));
        assert_eq!(find("lib/words.txt/"), Err(NotFound::NotAFolder));
        assert_eq!(find("lib/../../lib"), Err(NotFound::Outside));
        assert_eq!(find("/lib"), Err(NotFound::Outside));
    }
}

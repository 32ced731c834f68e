//! The files that a sandboxed guest sees.
//!
//! They are a tree that the host has made. A guest's path is only ever looked up in it and never reaches the
//! operating system, so there is nothing for `..` or a link to lead to.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Clone)]
pub enum Content {
    Bytes(Cow<'static, [u8]>),
    /// A file of this machine, which is opened when it is read.
    Local(PathBuf),
    /// The job's side file of this name.
    Side(String),
}

/// A file or folder of a [`Files`].
#[derive(Clone, Copy, PartialEq)]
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
    /// Each with its folder. The root is first.
    entries: Vec<(Entry, Option<EntryId>)>,
}

impl Default for Files {
    fn default() -> Self {
        Self { entries: vec![(Entry::Folder(BTreeMap::new()), None)] }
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
        let mut entry = Self::ROOT;
        for name in path.split('/').filter(|name| !name.is_empty()) {
            entry = self.child(entry, name);
        }
        if entry != Self::ROOT {
            self.entries[entry.0].0 = Entry::File(content);
        }
    }

    /// Finds or makes the entry `name` in `folder`.
    fn child(&mut self, folder: EntryId, name: &str) -> EntryId {
        let new = EntryId(self.entries.len());
        let child = match &mut self.entries[folder.0].0 {
            Entry::Folder(children) => *children.entry(name.into()).or_insert(new),
            file => {
                *file = Entry::Folder(BTreeMap::from([(name.into(), new)]));
                new
            }
        };
        if child == new {
            self.entries.push((Entry::Folder(BTreeMap::new()), Some(folder)));
        }
        child
    }

    pub fn entry(&self, id: EntryId) -> &Entry {
        &self.entries[id.0].0
    }

    pub fn find(&self, folder: EntryId, path: &str) -> Result<EntryId, NotFound> {
        if path.starts_with('/') {
            return Err(NotFound::Outside);
        }
        path.split('/').try_fold(folder, |id, name| match (&self.entries[id.0], name) {
            ((Entry::File(_), _), _) => Err(NotFound::NotAFolder),
            (_, "" | ".") => Ok(id),
            ((_, parent), "..") => parent.ok_or(NotFound::Outside),
            ((Entry::Folder(children), _), _) => children.get(name).copied().ok_or(NotFound::Missing),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_inside_the_tree() {
        let mut files = Files::default();
        files.add("lib/words.txt", Content::Bytes(b"a".into()));
        let find = |path| files.find(Files::ROOT, path).map(EntryId::inode);
        assert_eq!(find("lib/words.txt"), Ok(3));
        assert_eq!(find("./lib/..//lib/words.txt"), Ok(3));
        assert_eq!(find("lib/other"), Err(NotFound::Missing));
        assert_eq!(find("lib/words.txt/"), Err(NotFound::NotAFolder));
        assert_eq!(find("lib/../../lib"), Err(NotFound::Outside));
        assert_eq!(find("/lib"), Err(NotFound::Outside));
    }
}

//! Opens paths, and changes the files of a command's scratch folder.
//!
//! That folder is part of the instance's own tree of files, in the host's memory. It counts for `--plugin-memory`,
//! and ends with the instance.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::system::{Failure, LONGEST_PATH, Open, Refusal};
use crate::guest::{Content, Entry, EntryId, Files};
use crate::sandbox::state::State;

const LONGEST_NAME: usize = 255;
/// What a file or folder counts for, beyond its content: its name, and its places in the tree.
const ENTRY_BYTES: u64 = 1024;
const PURPOSE: &str = "for its memory and its scratch folder";

/// How a path is to be opened.
#[derive(Clone, Copy)]
pub struct Opening {
    pub creates: bool,
    pub must_be_new: bool,
    pub truncates: bool,
    pub writes: bool,
    pub appends: bool,
    pub must_be_folder: bool,
}

impl State {
    pub fn open_path(&mut self, folder: u32, path: &str, opening: Opening) -> Result<u32, Failure> {
        let id = match self.system.find(folder, path) {
            Ok(_) if opening.creates && opening.must_be_new => return Err(Refusal::Exists.into()),
            Err(Refusal::Missing) if opening.creates => {
                self.create(folder, path, Entry::File(Content::Written(Vec::new())))?
            }
            found => found?,
        };
        let is_folder = self.system.is_folder(id);
        if opening.must_be_folder && !is_folder {
            return Err(Refusal::NotAFolder.into());
        }
        if opening.writes || opening.truncates {
            self.written(id)?;
        }
        if opening.truncates {
            self.resize(id, 0)?;
        }
        Ok(self.system.open(if opening.appends { Open::Appending(id, 0) } else { Open::Entry(id, 0) })?)
    }

    pub fn create_folder(&mut self, folder: u32, path: &str) -> Result<(), Failure> {
        if self.system.find(folder, path).is_ok() {
            return Err(Refusal::Exists.into());
        }
        self.create(folder, path, Entry::Folder(BTreeMap::new())).map(drop)
    }

    fn create(&mut self, folder: u32, path: &str, entry: Entry) -> Result<EntryId, Failure> {
        let (folder, name) = self.writable_name(folder, path)?;
        self.take_memory(ENTRY_BYTES, PURPOSE)?;
        Ok(self.files_mut()?.create(folder, name, entry))
    }

    pub fn remove(&mut self, folder: u32, path: &str, is_folder: bool) -> Result<(), Failure> {
        let (folder, name) = self.writable_name(folder, path)?;
        Ok(self.remove_name(folder, name, is_folder)?)
    }

    fn remove_name(&mut self, folder: EntryId, name: &str, is_folder: bool) -> Result<(), Refusal> {
        let files = self.files_mut()?;
        let id = files.child(folder, name).ok_or(Refusal::Missing)?;
        match files.entry(id) {
            Entry::File(_) if is_folder => return Err(Refusal::NotAFolder),
            Entry::Folder(_) if !is_folder => return Err(Refusal::IsAFolder),
            Entry::Folder(children) if !children.is_empty() => return Err(Refusal::NotEmpty),
            _ => files.detach(folder, name),
        }
        self.system.removed.insert(id);
        self.free_if_unused(id)
    }

    /// A removed file lives until its last handle is closed, as a temporary file relies on.
    pub(super) fn free_if_unused(&mut self, id: EntryId) -> Result<(), Refusal> {
        let is_its = |open: &mut Open| open.cursor().is_some_and(|(opened, _)| opened == id);
        if !self.system.removed.contains(&id) || self.system.handles.iter_mut().flatten().any(is_its) {
            return Ok(());
        }
        self.system.removed.remove(&id);
        self.memory -= ENTRY_BYTES + self.size(id)?;
        self.files_mut()?.free(id);
        Ok(())
    }

    /// Each of the two is a folder's handle, and a path from there.
    pub fn rename(&mut self, old: (u32, &str), new: (u32, &str)) -> Result<(), Failure> {
        let (old_folder, old_name) = self.writable_name(old.0, old.1)?;
        let (new_folder, new_name) = self.writable_name(new.0, new.1)?;
        let files = self.system.files()?;
        let id = files.child(old_folder, old_name).ok_or(Refusal::Missing)?;
        if std::iter::successors(Some(new_folder), |&above| files.folder_of(above)).any(|above| above == id) {
            return Err(Refusal::Invalid.into());
        }
        if files.child(new_folder, new_name).is_some_and(|replaced| replaced != id) {
            self.remove_name(new_folder, new_name, self.system.is_folder(id))?;
        }
        let files = self.files_mut()?;
        files.detach(old_folder, old_name);
        files.attach(new_folder, new_name, id);
        Ok(())
    }

    pub fn write_at(&mut self, id: EntryId, offset: u64, bytes: &[u8]) -> Result<(), Failure> {
        let end = offset.saturating_add(bytes.len() as u64);
        if end > self.written(id)?.len() as u64 {
            self.resize(id, end)?;
        }
        self.written(id)?[offset as usize..end as usize].copy_from_slice(bytes);
        Ok(())
    }

    pub fn resize(&mut self, id: EntryId, size: u64) -> Result<(), Failure> {
        let before = self.written(id)?.len() as u64;
        self.take_memory(size.saturating_sub(before), PURPOSE)?;
        self.memory -= before.saturating_sub(size);
        let content = self.written(id)?;
        content.resize(size as usize, 0);
        if size < before {
            content.shrink_to_fit();
        }
        Ok(())
    }

    pub fn check_writable(&self, id: EntryId) -> Result<(), Refusal> {
        if self.system.files()?.is_writable(id) { Ok(()) } else { Err(Refusal::ReadOnly) }
    }

    fn written(&mut self, id: EntryId) -> Result<&mut Vec<u8>, Refusal> {
        self.check_writable(id)?;
        match self.files_mut()?.entry_mut(id) {
            Entry::File(Content::Written(bytes)) => Ok(bytes),
            _ => Err(Refusal::IsAFolder),
        }
    }

    /// The last name of a path, and the folder that it is in, if the guest may change that.
    fn writable_name<'p>(&mut self, folder: u32, path: &'p str) -> Result<(EntryId, &'p str), Refusal> {
        if path.len() > LONGEST_PATH {
            return Err(Refusal::Invalid);
        }
        let path = path.trim_end_matches('/');
        let (above, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        let folder = self.system.find(folder, above)?;
        self.check_writable(folder)?;
        if self.system.removed.contains(&folder) {
            return Err(Refusal::Missing);
        }
        if matches!(name, "" | "." | "..") || name.len() > LONGEST_NAME {
            return Err(Refusal::Invalid);
        }
        Ok((folder, name))
    }

    /// Only a command has a writable folder, and no other instance shares its tree.
    fn files_mut(&mut self) -> Result<&mut Files, Refusal> {
        self.system.files.as_mut().and_then(Arc::get_mut).ok_or(Refusal::ReadOnly)
    }
}

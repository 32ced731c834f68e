//! A folder on a file system that is changed file by file.

use std::collections::BTreeSet;
use std::fs::{File, TryLockError, create_dir_all, remove_dir, remove_file, rename};
use std::io::ErrorKind as IoKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::folder::{beside, parent, sync};
use super::scratch::Scratch;
use crate::output::{CLAIM, Claim, Listing, Staged, TEMPORARY, Table};
use crate::source::Source;
use mrhost_base::error::{ErrorKind, OrError, Result, fail};

pub struct Directory {
    path: PathBuf,
    scratch: Scratch,
}

impl Directory {
    /// New files wait inside the table, if it exists, since it may be a mount point.
    pub fn prepare(path: &Path) -> Result<Self> {
        let path: PathBuf = path.components().collect();
        Scratch::sweep(parent(&path));
        Scratch::sweep(&path);
        let scratch = match path.metadata() {
            Ok(found) if found.is_dir() => Scratch::for_output(&path, &path)?,
            Ok(_) => fail!(Call, "cannot add to {}, which is not a folder", path.display()),
            Err(_) => beside(&path)?,
        };
        Ok(Self { path, scratch })
    }

    pub fn staging(&self) -> &Path {
        self.scratch.path()
    }

    fn change<T>(&self, change: impl FnOnce() -> std::io::Result<T>) -> Result<T> {
        change().or_error(ErrorKind::System, || format!("cannot write {}", self.path.display()))
    }

    /// Moves files to names in the table, and waits until that is on the disk.
    fn move_all<'n>(&self, moves: impl Iterator<Item = (PathBuf, &'n str)>) -> std::io::Result<()> {
        let mut changed = BTreeSet::new();
        for (from, name) in moves {
            let to = self.path.join(name);
            create_dir_all(parent(&to))?;
            rename(&from, &to)?;
            changed.extend(Path::new(name).ancestors().skip(1));
        }
        changed.into_par_iter().try_for_each(|folder| sync(&self.path.join(folder)))
    }
}

impl Table for Directory {
    fn name(&self) -> String {
        self.path.display().to_string()
    }

    fn list(&self) -> Result<Listing> {
        let is_wanted = |entry: &DirEntry| {
            entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with(TEMPORARY)
        };
        let mut files = Listing::new();
        for entry in WalkDir::new(&self.path).follow_links(true).into_iter().filter_entry(is_wanted) {
            let path = entry.map(DirEntry::into_path).map_err(std::io::Error::from);
            match path.and_then(|path| Ok((path.metadata()?, path))) {
                Ok((metadata, path)) if metadata.is_file() => {
                    let name = path.strip_prefix(&self.path).unwrap_or(&path).display().to_string();
                    files.insert(name, Source::file(&path, &metadata));
                }
                Ok(_) => {}
                // The table is new, or another job is committing.
                Err(cause) if cause.kind() == IoKind::NotFound => {}
                Err(cause) => fail!(System, "cannot read {}: {cause}", self.name()),
            }
        }
        Ok(files)
    }

    /// A lock ends with its process. It is on a file, since NFS does not share the locks of folders.
    fn try_claim(&self) -> Result<Option<Claim<'_>>> {
        let path = self.path.join(CLAIM);
        self.change(|| {
            create_dir_all(&self.path)?;
            sync(parent(&self.path))?;
            let file = File::options().create(true).append(true).open(&path)?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => return Ok(None),
                locked => locked?,
            }
            // The last holder removes the file, perhaps after it was opened here.
            if path.metadata().ok().map(|now| now.ino()) != Some(file.metadata()?.ino()) {
                return Ok(None);
            }
            Ok(Some(Claim::new(move || {
                _ = remove_file(path);
                drop(file);
            })))
        })
    }

    fn put(&self, name: &str, content: &[u8]) -> Result<()> {
        let write = |out: &mut (dyn std::io::Write + Send)| self.change(|| out.write_all(content));
        self.publish(&[super::write(self.staging(), name, write)?])
    }

    fn open(&self, file: &Staged) -> Result<Source> {
        let path = self.staging().join(&file.ticket);
        self.change(|| Ok(Source::file(&path, &path.metadata()?)))
    }

    fn publish(&self, files: &[Staged]) -> Result<()> {
        let staged = |file: &Staged| self.staging().join(&file.ticket);
        self.change(|| {
            files.par_iter().try_for_each(|file| sync(&staged(file)))?;
            self.move_all(files.iter().map(|file| (staged(file), file.name.as_str())))
        })
    }

    fn transfer(&self, _: &Listing, pairs: &[(String, String)]) -> Result<()> {
        self.change(|| self.move_all(pairs.iter().map(|(from, to)| (self.path.join(from), to.as_str()))))
    }

    fn remove(&self, names: &[&str]) -> Result<()> {
        self.change(|| {
            let mut changed = BTreeSet::new();
            for name in names {
                match remove_file(self.path.join(name)) {
                    Err(cause) if cause.kind() == IoKind::NotFound => {}
                    removed => removed?,
                }
                let mut folders = Path::new(name).ancestors().skip(1);
                let stays = |folder: &&Path| *folder == "" || remove_dir(self.path.join(folder)).is_err();
                changed.extend(folders.find(stays));
            }
            let folders = changed.into_iter().map(|folder| self.path.join(folder));
            folders.filter(|folder| folder.exists()).try_for_each(|folder| sync(&folder))
        })
    }
}

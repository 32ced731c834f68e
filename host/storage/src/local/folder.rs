//! Commits a whole output folder on a file system: files are written beside it, synced, and renamed into place.

use std::collections::BTreeSet;
use std::fs::{File, rename};
use std::io::ErrorKind as IoKind;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use walkdir::WalkDir;

use super::access::copy_access;
use super::scratch::Scratch;
use crate::output::{SUCCESS, Staged, already_exists, check_replaceable, is_bookkeeping, is_output_folder};
use mrhost_base::error::{ErrorKind, OrError, Result, fail};

pub struct Folder {
    path: PathBuf,
    overwrite: bool,
    scratch: Scratch,
}

impl Folder {
    pub fn prepare(path: &Path, overwrite: bool) -> Result<Self> {
        let path: PathBuf = path.components().collect();
        let name = path.display();
        Scratch::sweep(parent(&path));
        if is_mount_point(&path) {
            fail!(
                Call,
                "{name} is a mount point, which cannot be replaced whole; name a new folder in it, such as {}",
                path.join("result").display()
            );
        }
        must_replace(&path, overwrite)?;
        if path.file_name().is_none() {
            fail!(Call, "name a new folder as the output, not `{name}`");
        }
        Ok(Self { scratch: beside(&path)?, path, overwrite })
    }

    pub fn staging(&self) -> &Path {
        self.scratch.path()
    }

    /// Publishes `files`, unless `last_check` fails when all else is ready.
    pub fn commit(&self, files: &[Staged], last_check: impl FnOnce() -> Result<()>) -> Result<()> {
        let ready = self.staging().join("ready");
        let failed = || format!("cannot write {}", self.path.display());
        self.gather(files, &ready).or_error(ErrorKind::System, failed)?;
        last_check()?;

        // A plain rename fails on a folder that holds anything, so of two jobs only one succeeds.
        let replaces = match rename(&ready, &self.path) {
            Ok(()) => false,
            Err(_) if must_replace(&self.path, self.overwrite)? => {
                self.exchange(&ready).or_error(ErrorKind::System, failed)?;
                true
            }
            Err(cause) => return Err(cause).or_error(ErrorKind::System, failed),
        };
        let synced = sync(parent(&self.path));
        if synced.is_err() {
            // A job that fails must leave things as they were.
            _ = if replaces { self.exchange(&ready) } else { rename(&self.path, &ready) };
        }
        synced.or_error(ErrorKind::System, failed)
    }

    /// Moves `files` to their names in the new folder `ready`, and waits until all of that is on the disk.
    fn gather(&self, files: &[Staged], ready: &Path) -> std::io::Result<()> {
        let partitions = files.iter().flat_map(|file| Path::new(&file.name).ancestors().skip(1));
        // In this order a folder comes before those in it.
        let folders: BTreeSet<&Path> = partitions.chain([Path::new("")]).collect();
        for folder in &folders {
            std::fs::create_dir(ready.join(folder))?;
            if self.path.join(folder).is_dir() {
                copy_access(&self.path.join(folder), &ready.join(folder), |mode| mode | 0o700)?;
            }
        }
        for file in files {
            rename(self.staging().join(&file.ticket), ready.join(&file.name))?;
        }
        File::create(ready.join(SUCCESS))?;
        let names = files.par_iter().map(|file| Path::new(&file.name)).chain([Path::new(SUCCESS)]);
        names.chain(folders).try_for_each(|name| sync(&ready.join(name)))
    }

    /// Has the output and `other` trade places. NFS cannot do that in one step, so there the output is absent
    /// for a moment.
    fn exchange(&self, other: &Path) -> std::io::Result<()> {
        match renameat_with(CWD, other, CWD, &self.path, RenameFlags::EXCHANGE).map_err(Into::into) {
            Err(cause) if is_unsupported(&cause) => {}
            exchanged => return exchanged,
        }
        let aside = self.staging().join("aside");
        rename(&self.path, &aside)?;
        if let Err(cause) = rename(other, &self.path) {
            _ = rename(&aside, &self.path);
            return Err(cause);
        }
        // The new output stands. This only lets the exchange be undone.
        _ = rename(&aside, other);
        Ok(())
    }
}

/// Makes a temporary folder beside `output`.
pub fn beside(output: &Path) -> Result<Scratch> {
    let parent = parent(output);
    std::fs::create_dir_all(parent)
        .or_error(ErrorKind::System, || format!("cannot make {}", parent.display()))?;
    Scratch::for_output(parent, output)
}

pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| *parent != "").unwrap_or(Path::new("."))
}

/// How a file system says that it lacks an operation.
fn is_unsupported(cause: &std::io::Error) -> bool {
    matches!(cause.kind(), IoKind::InvalidInput | IoKind::Unsupported)
}

pub fn sync(path: &Path) -> std::io::Result<()> {
    match File::open(path)?.sync_all() {
        Err(cause) if is_unsupported(&cause) => Ok(()),
        synced => synced,
    }
}

/// A rename between two mounts fails before its file is looked for. Unlike a comparison of devices, that also
/// shows a bind mount.
fn is_mount_point(path: &Path) -> bool {
    let absent = format!(".mrhost-probe-{:x}", fastrand::u64(..));
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
        && rename(path.join(&absent), parent(path).join(&absent))
            .is_err_and(|cause| cause.kind() == IoKind::CrossesDevices)
}

/// Whether there is something at `path` to replace; an error if that is not allowed.
fn must_replace(path: &Path, overwrite: bool) -> Result<bool> {
    let name = path.display();
    match path.symlink_metadata() {
        Err(cause) if cause.kind() == IoKind::NotFound => return Ok(false),
        Err(cause) => fail!(Call, "cannot use {name} as the output: {cause}"),
        Ok(_) if !overwrite => return Err(already_exists(name)),
        Ok(found) if !found.is_dir() => {
            fail!(Call, "--overwrite will not replace {name}, which is not a folder")
        }
        Ok(_) => {}
    }
    let names = contents(path).or_error(ErrorKind::System, || format!("cannot read {name}"))?;
    check_replaceable(&name, &names)?;
    if !names.is_empty() && !names.iter().any(|name| name == SUCCESS) {
        fail!(Call, "--overwrite will not replace {name}: it has no {SUCCESS}, so no job wrote it");
    }
    Ok(true)
}

/// The files in `folder` and its partitions. The list ends at anything else, whose name is given a slash.
fn contents(folder: &Path) -> Result<Vec<String>, walkdir::Error> {
    let mut names = Vec::new();
    let entries = WalkDir::new(folder).min_depth(1).into_iter();
    for entry in entries.filter_entry(|entry| !is_bookkeeping(&entry.file_name().to_string_lossy())) {
        let entry = entry?;
        let name = entry.path().strip_prefix(folder).unwrap_or(entry.path()).display().to_string();
        if entry.file_type().is_file() {
            names.push(name);
        } else if !entry.file_type().is_dir() || !is_output_folder(&entry.file_name().to_string_lossy()) {
            return Ok(vec![name + "/"]);
        }
    }
    Ok(names)
}

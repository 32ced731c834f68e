//! The members of a zip archive.

use std::cell::Cell;
use std::io::{Error, Result};

use zip::ZipArchive;

use super::members::{Members, normalised, refusal};
use super::reader::{Rationed, Seekable};

/// The library's list of members takes up to this many times the bytes of the archive's own.
const LIST_COST: u64 = 8;

pub fn read(members: &mut Members) -> Result<()> {
    let allowance = &Cell::new(members.room.memory / LIST_COST);
    let mut archive = match ZipArchive::new(Rationed { inner: Seekable::new(members.archive), allowance }) {
        Ok(archive) => archive,
        Err(_) if allowance.get() == 0 => {
            return Err(Error::other("it is damaged, or its list of members needs more --memory"));
        }
        Err(cause) => return Err(cause.into()),
    };
    allowance.set(u64::MAX);
    if archive.has_duplicate_names() {
        return Err(Error::other("two of its members have one name"));
    }
    for index in 0..archive.len() {
        let entry = archive.by_index_data(index)?;
        // Some Windows programs part folders by backslashes.
        let name = normalised(entry.name()?.replace('\\', "/").as_bytes());
        if entry.is_dir() || !members.wants(&name)? {
            continue;
        }
        if entry.is_symlink() {
            return Err(refusal(&name, "is a link; name the members to read, as in ARCHIVE/*.csv"));
        }
        if entry.encrypted() {
            return Err(refusal(&name, "is encrypted; unpack the archive first"));
        }
        if members.get(&name).is_some() {
            return Err(refusal(&name, "is there twice"));
        }
        let size = entry.size();
        let content = members.unpack(&name, size, archive.by_index(index)?)?;
        members.insert(name, content);
    }
    Ok(())
}

//! The members of a tar archive. As in unpacking, a later member replaces an earlier one of its name.

use std::cell::Cell;
use std::io::{BufReader, Error, Read, Result};

use tar::{Archive, Entries, EntryType};

use super::members::{Content, Members, normalised, refusal};
use super::reader::{Rationed, Seekable};

/// The most bytes between two members: their headers, or the zeros that end an archive.
const LONGEST_GAP: u64 = 16 << 20;
const BLOCK: u64 = 512;

pub fn read_plain(members: &mut Members) -> Result<()> {
    let allowance = &Cell::new(LONGEST_GAP);
    let mut archive = open(Seekable::new(members.archive), allowance);
    read(members, archive.entries_with_seek()?, allowance, false)
}

pub fn read_compressed(members: &mut Members, content: impl Read) -> Result<()> {
    let allowance = &Cell::new(LONGEST_GAP);
    let mut archive = open(BufReader::new(content), allowance);
    read(members, archive.entries()?, allowance, true)
}

fn open<R: Read>(inner: R, allowance: &Cell<u64>) -> Archive<Rationed<'_, R>> {
    let mut archive = Archive::new(Rationed { inner, allowance });
    // That reads archives that were joined by `cat`, and a compressed one as far as its checksum.
    archive.set_ignore_zeros(true);
    archive
}

fn read(
    members: &mut Members,
    entries: Entries<impl Read>,
    allowance: &Cell<u64>,
    is_compressed: bool,
) -> Result<()> {
    for entry in entries {
        let mut entry = entry?;
        if is_compressed {
            members.expand(LONGEST_GAP - allowance.get())?;
        }
        allowance.set(u64::MAX);
        let (name, size) = (normalised(&entry.path_bytes()), entry.size());
        let kind = entry.header().entry_type();
        let has_content = matches!(kind, EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse);
        let is_file = has_content || matches!(kind, EntryType::Link | EntryType::Symlink);
        if is_file && !entry.path_bytes().ends_with(b"/") && members.wants(&name)? {
            // The library does not know this newer form of sparse files.
            let mut extensions = entry.pax_extensions()?.into_iter().flatten().flatten();
            if extensions.any(|extension| extension.key_bytes().starts_with(b"GNU.sparse.")) {
                return Err(refusal(&name, "is sparse; unpack the archive first"));
            }
            let content = match kind {
                EntryType::Symlink => None,
                EntryType::Link => {
                    entry.link_name_bytes().and_then(|target| members.get(&normalised(&target)))
                }
                _ if is_compressed || kind == EntryType::GNUSparse => {
                    Some(members.unpack(&name, size, &mut entry)?)
                }
                _ => Some(Content { is_unpacked: false, start: entry.raw_file_position(), size }),
            };
            let content = content
                .ok_or_else(|| refusal(&name, "is a link; name the members to read, as in ARCHIVE/*.csv"))?;
            if kind == EntryType::Link {
                members.expand(content.size)?;
            }
            members.insert(name, content);
        } else if is_compressed {
            members.expand(size)?;
            std::io::copy(&mut entry, &mut std::io::sink())?;
        }
        allowance.set(LONGEST_GAP);
    }
    // An archive ends in blocks of zeros. Without one it may have been cut between two members.
    if LONGEST_GAP - allowance.get() < BLOCK {
        return Err(Error::other("it is truncated"));
    }
    Ok(())
}

//! Collects the members of an archive, within the limits on disk and memory.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Error as IoError, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::Unpacker;
use crate::find::Found;
use crate::pattern::Glob;
use crate::source::Source;
use crate::tables::{self, Logs};
use mrhost_base::control::Stop;
use mrhost_base::error::{ErrorKind, OrError, Result, error, excerpt};
use mrhost_base::size;

/// The memory that a member takes, beside two copies of its name.
const MEMBER_COST: u64 = 300;

/// What all archives of an argument share.
pub struct Room<'r> {
    file: Arc<File>,
    /// How much of `file` is given out.
    filled: AtomicU64,
    expanded: AtomicU64,
    most_bytes: u64,
    listed: AtomicU64,
    pub memory: u64,
    stop: &'r Stop,
}

impl<'r> Room<'r> {
    pub fn new(unpacker: &Unpacker<'r>, most_bytes: u64) -> Result<Self> {
        let Unpacker { temp_dir, memory, stop, .. } = *unpacker;
        let file = tempfile::tempfile_in(temp_dir)
            .or_error(ErrorKind::System, || format!("cannot make a file in {}", temp_dir.display()))?;
        Ok(Self {
            file: file.into(),
            filled: 0.into(),
            expanded: 0.into(),
            most_bytes,
            listed: 0.into(),
            memory,
            stop,
        })
    }

    /// All that has been unpacked.
    pub fn unpacked(&self) -> Source {
        Source::held("the unpacked archives", self.filled.load(Relaxed), self.file.clone())
    }
}

/// Adds `amount` to `total`, and returns what that was before, unless it would pass `most`.
fn take(total: &AtomicU64, amount: u64, most: u64) -> Option<u64> {
    total.fetch_update(Relaxed, Relaxed, |before| before.checked_add(amount).filter(|sum| *sum <= most)).ok()
}

/// Where a member's bytes are.
#[derive(Clone, Copy)]
pub struct Content {
    pub is_unpacked: bool,
    pub start: u64,
    pub size: u64,
}

pub struct Members<'m> {
    pub archive: &'m Source,
    pub room: &'m Room<'m>,
    globs: &'m [Glob],
    /// By their names' bytes, which need not be UTF-8.
    chosen: BTreeMap<Vec<u8>, Content>,
    logs: Logs,
}

/// A member's name as a path below the archive. Like `unzip`, this drops `..` and a slash at the start.
pub fn normalised(name: &[u8]) -> Vec<u8> {
    let parts = name.split(|byte| *byte == b'/').filter(|part| !matches!(*part, b"" | b"." | b".."));
    parts.collect::<Vec<_>>().join(&b'/')
}

pub fn refusal(name: &[u8], why: &str) -> IoError {
    IoError::other(format!("its member `{}` {why}", excerpt(name)))
}

impl<'m> Members<'m> {
    pub fn new(archive: &'m Source, globs: &'m [Glob], room: &'m Room) -> Self {
        Self { archive, room, globs, chosen: BTreeMap::new(), logs: Logs::default() }
    }

    fn address(&self, name: &[u8]) -> String {
        format!("{}/{}", self.archive.name, String::from_utf8_lossy(name))
    }

    /// Counts a member, and tells whether it is to be read.
    pub fn wants(&mut self, name: &[u8]) -> std::io::Result<bool> {
        self.room.stop.check().map_err(IoError::other)?;
        let address = self.address(name);
        if take(&self.room.listed, MEMBER_COST + 2 * address.len() as u64, self.room.memory).is_none() {
            return Err(self.too_many());
        }
        self.logs.note(&address);
        Ok(self.globs.iter().any(|glob| glob.chooses(&String::from_utf8_lossy(name))))
    }

    pub fn too_many(&self) -> IoError {
        IoError::other(error!(
            Limit,
            "{} has too many members to list; --memory raises that", self.archive.name
        ))
    }

    /// Counts bytes that are about to be decompressed.
    pub fn expand(&self, size: u64) -> std::io::Result<()> {
        let most = self.room.most_bytes;
        take(&self.room.expanded, size, most).map(drop).ok_or_else(|| {
            let (name, most) = (&self.archive.name, size::show(most));
            IoError::other(error!(
                Limit,
                "with {name}, archives expand to over {most}; --max-unpacked raises that"
            ))
        })
    }

    /// Keeps `content`, which must have exactly `size` bytes.
    pub fn unpack(&self, name: &[u8], size: u64, mut content: impl Read) -> std::io::Result<Content> {
        self.expand(size)?;
        let start = self.room.filled.fetch_add(size, Relaxed);
        let mut buffer = vec![0; size.clamp(1, 256 << 10) as usize];
        let mut done = 0;
        loop {
            self.room.stop.check().map_err(IoError::other)?;
            let length = content.read(&mut buffer)?;
            if length == 0 && done == size {
                return Ok(Content { is_unpacked: true, start, size });
            }
            if length == 0 || length as u64 > size - done {
                return Err(refusal(name, "is truncated or damaged"));
            }
            self.room.file.write_all_at(&buffer[..length], start + done).map_err(|cause| {
                IoError::other(error!(System, "cannot unpack {}: {cause}", self.archive.name))
            })?;
            done += length as u64;
        }
    }

    pub fn get(&self, name: &[u8]) -> Option<Content> {
        self.chosen.get(name).copied()
    }

    /// Adds a member, in place of any earlier one of that name.
    pub fn insert(&mut self, name: Vec<u8>, content: Content) {
        self.chosen.insert(name, content);
    }

    /// The members, in the order of their names.
    pub fn finish(self, unpacked: &Source) -> Result<Vec<Found>> {
        tables::refuse(self.chosen.keys().map(|name| self.address(name)), |log| Ok(self.logs.names_in(log)))?;
        let member = |(name, content): (&Vec<u8>, &Content)| {
            let whole = if content.is_unpacked { unpacked } else { self.archive };
            Found::File(whole.slice(&self.address(name), content.start, content.size))
        };
        Ok(self.chosen.iter().map(member).collect())
    }
}

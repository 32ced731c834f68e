//! Reads zip and tar archives as folders of their members.
//!
//! A member of a plain tar archive is a slice of it. Any other is unpacked into one temporary file with no name, so a
//! member's own name never reaches the operating system.

mod members;
mod reader;
mod tar;
mod zip;

use std::io::Read;
use std::path::Path;

use rayon::prelude::*;

use crate::address::Address;
use crate::find::{Found, find};
use crate::pattern::{Glob, alternatives};
use crate::side_file::spool;
use crate::source::Source;
use crate::stream::open_stream;
use members::{Members, Room};
use mrhost_base::control::Stop;
use mrhost_base::error::{Result, fail};

/// What archives may expand to by default: so many bytes, and so many times their size.
const FREE_BYTES: u64 = 1 << 30;
const EXPANSION: u64 = 100;

type Bytes = Box<dyn Read + Send>;

pub struct Unpacker<'u> {
    pub temp_dir: &'u Path,
    /// The most bytes that the archives of one argument may expand to, if not the default.
    pub most_bytes: Option<u64>,
    /// The most memory for their lists of members.
    pub memory: u64,
    /// Whether an archive is left as a file, unless the argument names members of it.
    pub keeps_whole: bool,
    pub stop: &'u Stop,
    /// Undoes the compression that a suffix such as `gz` stands for.
    pub decompress: fn(&str, Bytes) -> std::io::Result<Bytes>,
}

#[derive(Clone, Copy)]
enum Kind {
    Zip,
    /// With the suffix of its compression, if it has one.
    Tar(Option<&'static str>),
}

impl Kind {
    fn of(name: &str) -> Option<Self> {
        let name = name.rsplit('/').next()?.to_lowercase();
        let (stem, suffix) = name.rsplit_once('.')?;
        Some(match suffix {
            "zip" => Self::Zip,
            "tar" => Self::Tar(None),
            "tgz" => Self::Tar(Some("gz")),
            "tbz" | "tbz2" => Self::Tar(Some("bz2")),
            "txz" => Self::Tar(Some("xz")),
            "tzst" => Self::Tar(Some("zst")),
            _ if stem.ends_with(".tar") => {
                Self::Tar(Some(["gz", "bz2", "xz", "zst", "lz4"].into_iter().find(|known| *known == suffix)?))
            }
            _ => return None,
        })
    }
}

impl Unpacker<'_> {
    /// As [`find`], with each archive replaced by its members. A path or glob may go on inside archives.
    pub fn find(&self, argument: &Path) -> Result<Vec<Found>> {
        if let Some((outer, inner)) = split(argument) {
            let found = find(Path::new(outer))?;
            // A real folder can have such a name too.
            let is_itself = |name: &str| Kind::of(name).is_some() && depth(name) == depth(outer);
            if !found.is_empty() && found.iter().all(|file| is_itself(&file.name())) {
                let members = self.unpack(found, inner)?;
                if members.is_empty() {
                    fail!(Call, "no member of {} matches {inner}", crate::stream_name(Path::new(outer)));
                }
                return Ok(members);
            }
        }
        let found = find(argument)?;
        if self.keeps_whole { Ok(found) } else { self.unpack(found, "") }
    }

    /// Replaces each archive among `found` by those of its members that the glob `inner` chooses.
    pub fn unpack(&self, found: Vec<Found>, inner: &str) -> Result<Vec<Found>> {
        let mut files = Vec::new();
        let mut size = 0;
        for file in found {
            let name = file.name();
            let kind = Kind::of(&name);
            let file = match file {
                Found::Stream(path) if kind.is_some() => {
                    Found::File(spool(&name, open_stream(&path)?, self.temp_dir)?)
                }
                other => other,
            };
            if let (Found::File(archive), Some(_)) = (&file, kind) {
                size += archive.size;
            }
            files.push((file, kind));
        }
        if files.iter().all(|(_, kind)| kind.is_none()) {
            return Ok(files.into_iter().map(|(file, _)| file).collect());
        }
        let globs: Vec<Glob> =
            alternatives(inner)?.iter().map(|text| Glob::new(text)).collect::<Result<_>>()?;
        let most_bytes = self.most_bytes.unwrap_or(FREE_BYTES.saturating_add(size.saturating_mul(EXPANSION)));
        let room = Room::new(self, most_bytes)?;
        // The first archive's error is reported, not the fastest thread's.
        let lists: Vec<Result<Option<Members>>> = files
            .par_iter()
            .map(|file| match file {
                (Found::File(archive), Some(kind)) => {
                    self.read(Members::new(archive, &globs, &room), *kind).map(Some)
                }
                _ => Ok(None),
            })
            .collect();
        let unpacked = room.unpacked();
        let mut found = Vec::new();
        for ((file, _), members) in files.iter().zip(lists) {
            match members? {
                Some(members) => found.extend(members.finish(&unpacked)?),
                None => found.push(file.clone()),
            }
        }
        Ok(found)
    }

    fn read<'m>(&self, mut members: Members<'m>, kind: Kind) -> Result<Members<'m>> {
        let archive = members.archive;
        let read = match kind {
            Kind::Zip => zip::read(&mut members),
            Kind::Tar(None) => tar::read_plain(&mut members),
            Kind::Tar(Some(suffix)) => (self.decompress)(suffix, archive.read(0..archive.size)?)
                .and_then(|content| tar::read_compressed(&mut members, content)),
        };
        read.map_err(|cause| archive.unreadable(cause))?;
        archive.verify()?;
        Ok(members)
    }
}

/// Parts an argument after the last of its folders that is named as an archive.
fn split(argument: &Path) -> Option<(&str, &str)> {
    let text = argument.to_str()?;
    let (at, _) = text.rmatch_indices('/').find(|(at, _)| Kind::of(&text[..*at]).is_some())?;
    let (outer, inner) = (&text[..at], &text[at + 1..]);
    let is_inside = match Address::parse(argument).ok()? {
        Address::Local(_) => !Path::new(outer).is_dir(),
        // Neither a host nor a bucket is an archive.
        _ if outer.matches('/').count() < 3 => false,
        // A web server may mean anything by `data.zip/content`.
        Address::Web(_) => inner.contains('*') && !inner.contains('?'),
        Address::Remote(_) => true,
    };
    is_inside.then_some((outer, inner))
}

/// How many names in a path are those of archives.
fn depth(path: &str) -> usize {
    path.split('/').filter_map(Kind::of).count()
}

/// Makes unpacked members readable by other processes. `keep` copies a file to where those can reach it.
pub fn share_unpacked<'f>(
    files: impl Iterator<Item = &'f mut Found>,
    mut keep: impl FnMut(&Source) -> Result<Source>,
) -> Result<()> {
    let mut copies: Vec<(Source, Source)> = Vec::new();
    for file in files {
        let Found::File(member) = file else { continue };
        let Some(whole) = member.held_whole() else { continue };
        match copies.iter().find(|(held, _)| held.is_same(whole)) {
            Some((_, copy)) => *whole = copy.clone(),
            None => {
                let copy = keep(whole)?;
                copies.push((std::mem::replace(whole, copy.clone()), copy));
            }
        }
    }
    Ok(())
}

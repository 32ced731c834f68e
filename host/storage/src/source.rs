//! A file of known size that can be read at any offset, and that must not change under the job.

use std::fs::{File, Metadata};
use std::io::{Read, Write};
use std::ops::{Deref, DerefMut, Range};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::address::Address;
use super::network::RangeReader;
use super::remote::{Listed, Service};
use super::{hub, web};
use mrhost_base::error::{Error, ErrorKind, OrError, Result, error, fail};

/// Its clones share their memory, since a job can have several lists of very many files.
#[derive(Clone, Serialize, Deserialize)]
pub struct Source(Arc<SourceInfo>);

impl Deref for Source {
    type Target = SourceInfo;

    fn deref(&self) -> &SourceInfo {
        &self.0
    }
}

impl DerefMut for Source {
    fn deref_mut(&mut self) -> &mut SourceInfo {
        Arc::make_mut(&mut self.0)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SourceInfo {
    /// As the job named it.
    pub name: String,
    pub size: u64,
    location: Location,
    #[serde(skip)]
    digest: OnceLock<Result<blake3::Hash>>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Location {
    /// An absolute path, and when it was last written.
    File(PathBuf, (i64, i64)),
    Object(Listed),
    Web(web::File),
    /// A stretch of another file, from this offset on.
    Within(Source, u64),
    #[serde(skip)]
    Memory(Bytes),
    #[serde(skip)]
    Held(Arc<dyn ReadAt>),
    Nowhere,
}

/// Bytes that this process keeps somewhere.
pub trait ReadAt: Send + Sync {
    /// Fills all of `buffer`.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> std::io::Result<()>;
}

impl ReadAt for File {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> std::io::Result<()> {
        self.read_exact_at(buffer, offset)
    }
}

fn modified(metadata: &Metadata) -> (i64, i64) {
    (metadata.mtime(), metadata.mtime_nsec())
}

impl Source {
    fn new(name: impl ToString, size: u64, location: Location) -> Self {
        Self(Arc::new(SourceInfo { name: name.to_string(), size, location, digest: OnceLock::new() }))
    }

    pub(super) fn file(path: &Path, metadata: &Metadata) -> Self {
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
        Self::new(path.display(), metadata.len(), Location::File(absolute, modified(metadata)))
    }

    pub(super) fn object(listed: Listed) -> Self {
        let (name, size) = (listed.object.to_string(), listed.size);
        match listed.object.store.service {
            Service::Hub => Self::new(name, size, Location::Web(hub::file(&listed))),
            _ => Self::new(name, size, Location::Object(listed)),
        }
    }

    /// The `size` bytes from `start` on, as a file of their own.
    pub(super) fn slice(&self, name: &str, start: u64, size: u64) -> Self {
        Self::new(name, size, Location::Within(self.clone(), start))
    }

    /// The file of this process of which it is a slice, if it is one.
    pub(super) fn held_whole(&mut self) -> Option<&mut Self> {
        match &mut self.location {
            Location::Within(whole, _) if matches!(whole.location, Location::Held(_)) => Some(whole),
            _ => None,
        }
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(super) fn web(file: web::File) -> Self {
        Self::new(file.resource.to_string(), file.size, Location::Web(file))
    }

    pub fn spool(name: &str, file: File, size: u64) -> Self {
        Self::held(name, size, Arc::new(file))
    }

    pub fn held(name: &str, size: u64, bytes: Arc<dyn ReadAt>) -> Self {
        Self::new(name, size, Location::Held(bytes))
    }

    pub fn memory(name: &str, bytes: Bytes) -> Self {
        Self::new(name, bytes.len() as u64, Location::Memory(bytes))
    }

    /// Stands for `size` things that are made and not read.
    pub fn generated(name: &str, size: u64) -> Self {
        Self::new(name, size, Location::Nowhere)
    }

    /// Whether only this process can read it.
    pub fn is_held(&self) -> bool {
        matches!(self.location, Location::Held(_))
    }

    pub fn is_generated(&self) -> bool {
        matches!(self.location, Location::Nowhere)
    }

    /// Whether each read costs a request.
    pub fn is_remote(&self) -> bool {
        match &self.location {
            Location::Within(whole, _) => whole.is_remote(),
            other => matches!(other, Location::Object(_) | Location::Web(_)),
        }
    }

    pub(super) fn is_inside(&self, folder: &Address) -> bool {
        match (&self.location, folder) {
            (Location::File(path, _), Address::Local(folder)) => folder
                .canonicalize()
                .is_ok_and(|folder| path.canonicalize().is_ok_and(|path| path.starts_with(folder))),
            (Location::Object(listed), Address::Remote(prefix)) => listed.object.name_in(prefix).is_some(),
            _ => false,
        }
    }

    /// Reads `range`, as far as the file goes.
    pub fn read(&self, range: Range<u64>) -> Result<Box<dyn Read + Send>> {
        let end = range.end.min(self.size);
        let range = range.start.min(end)..end;
        Ok(match &self.location {
            Location::File(path, _) => Box::new(Stretch {
                file: Arc::new(File::open(path).map_err(|cause| self.unreadable(cause))?),
                range,
            }),
            Location::Held(file) => Box::new(Stretch { file: file.clone(), range }),
            Location::Memory(bytes) => {
                Box::new(std::io::Cursor::new(bytes.slice(range.start as usize..range.end as usize)))
            }
            Location::Object(_) | Location::Web(_) => {
                let source = self.clone();
                Box::new(RangeReader::new(range, move |range| source.read_bytes(range)))
            }
            Location::Within(whole, start) => whole.read(start + range.start..start + range.end)?,
            Location::Nowhere => Box::new(std::io::empty()),
        })
    }

    pub fn read_bytes(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let range = range.start..range.end.min(self.size);
        match &self.location {
            _ if range.is_empty() => Ok(Vec::new()),
            Location::Object(listed) => listed.fetch(range),
            Location::Web(file) => file.fetch(range),
            Location::Within(whole, start) => whole.read_bytes(start + range.start..start + range.end),
            _ => {
                let mut bytes = vec![0; (range.end - range.start) as usize];
                self.read(range)?.read_exact(&mut bytes).map_err(|cause| self.unreadable(cause))?;
                Ok(bytes)
            }
        }
    }

    /// Writes all of it to `out`.
    pub fn copy_to(&self, out: &mut dyn Write) -> Result<()> {
        let copied = std::io::copy(&mut self.read(0..self.size)?, out);
        copied.map(drop).or_error(ErrorKind::System, || format!("cannot copy {}", self.name))
    }

    /// Tells the system that a range of a local file need not stay in its cache.
    pub fn uncache(&self, range: Range<u64>) {
        #[cfg(target_os = "linux")]
        if let Location::File(path, _) = &self.location
            && let Ok(length) = range.end.saturating_sub(range.start).try_into()
            && let Ok(file) = File::open(path)
        {
            _ = rustix::fs::fadvise(file, range.start, Some(length), rustix::fs::Advice::DontNeed);
        }
    }

    /// The error for a failed read.
    pub fn unreadable(&self, cause: std::io::Error) -> Error {
        match (self.verify(), cause.downcast::<Error>()) {
            (Err(changed), _) => changed,
            (_, Ok(error)) => error,
            (_, Err(cause)) => error!(Input, "cannot read {}: {cause}", self.name),
        }
    }

    /// Fails if the file is no longer as it was found. A remote one is checked with every read.
    pub fn verify(&self) -> Result<()> {
        match &self.location {
            Location::File(path, stamp)
                if !path.metadata().is_ok_and(|now| (now.len(), modified(&now)) == (self.size, *stamp)) =>
            {
                fail!(Input, "{} changed while the job was reading it", self.name)
            }
            Location::Within(whole, _) => whole.verify(),
            _ => Ok(()),
        }
    }

    /// Stands for the content: its hash, or for an object its entity tag.
    pub fn digest(&self) -> Result<blake3::Hash> {
        // What HDFS has for a tag is only a time.
        if let Location::Object(Listed { object, tag: Some(tag), .. }) = &self.location
            && object.store.service != Service::Hdfs
        {
            return Ok(blake3::hash(tag.as_bytes()));
        }
        // A web server's tags tell apart only the versions at one address.
        if let Location::Web(file) = &self.location
            && let Some(identity) = file.identity()
        {
            return Ok(blake3::hash(identity.as_bytes()));
        }
        let hash = || {
            Ok(blake3::Hasher::new()
                .update_reader(self.read(0..self.size)?)
                .map_err(|cause| self.unreadable(cause))?
                .finalize())
        };
        self.digest.get_or_init(hash).clone()
    }
}

struct Stretch {
    file: Arc<dyn ReadAt>,
    range: Range<u64>,
}

impl Read for Stretch {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let length = (buffer.len() as u64).min(self.range.end.saturating_sub(self.range.start)) as usize;
        self.file.read_at(self.range.start, &mut buffer[..length])?;
        self.range.start += length as u64;
        Ok(length)
    }
}

//! A file of known size that can be read at any offset, and that must not change under the job.

use std::fs::{File, Metadata};
use std::io::Read;
use std::ops::{Deref, DerefMut, Range};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::address::Address;
use super::network::RangeReader;
use super::{http, s3};
use mrhost_base::error::{Error, Result, error, fail};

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
    place: Place,
    #[serde(skip)]
    digest: OnceLock<Result<blake3::Hash>>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Place {
    /// An absolute path, and when it was last written.
    File(PathBuf, (i64, i64)),
    Object(s3::Listed),
    Web(http::File),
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
    fn new(name: impl ToString, size: u64, place: Place) -> Self {
        Self(Arc::new(SourceInfo { name: name.to_string(), size, place, digest: OnceLock::new() }))
    }

    pub(super) fn file(path: &Path, metadata: &Metadata) -> Self {
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
        Self::new(path.display(), metadata.len(), Place::File(absolute, modified(metadata)))
    }

    pub(super) fn object(listed: s3::Listed) -> Self {
        Self::new(listed.object.to_string(), listed.size, Place::Object(listed))
    }

    pub(super) fn web(file: http::File) -> Self {
        Self::new(file.resource.to_string(), file.size, Place::Web(file))
    }

    pub fn spool(name: &str, file: File, size: u64) -> Self {
        Self::held(name, size, Arc::new(file))
    }

    pub fn held(name: &str, size: u64, bytes: Arc<dyn ReadAt>) -> Self {
        Self::new(name, size, Place::Held(bytes))
    }

    pub fn memory(name: &str, bytes: Bytes) -> Self {
        Self::new(name, bytes.len() as u64, Place::Memory(bytes))
    }

    /// Stands for `size` things that are made and not read.
    pub fn imagined(name: &str, size: u64) -> Self {
        Self::new(name, size, Place::Nowhere)
    }

    pub fn is_imagined(&self) -> bool {
        matches!(self.place, Place::Nowhere)
    }

    /// Whether each read costs a request.
    pub fn is_remote(&self) -> bool {
        matches!(self.place, Place::Object(_) | Place::Web(_))
    }

    pub(super) fn is_inside(&self, folder: &Address) -> bool {
        match (&self.place, folder) {
            (Place::File(path, _), Address::Local(folder)) => folder
                .canonicalize()
                .is_ok_and(|folder| path.canonicalize().is_ok_and(|path| path.starts_with(folder))),
            (Place::Object(listed), Address::S3(prefix)) => listed.object.name_in(prefix).is_some(),
            _ => false,
        }
    }

    /// Reads `range`, as far as the file goes.
    pub fn read(&self, range: Range<u64>) -> Result<Box<dyn Read + Send>> {
        let end = range.end.min(self.size);
        let range = range.start.min(end)..end;
        Ok(match &self.place {
            Place::File(path, _) => Box::new(Stretch {
                file: Arc::new(File::open(path).map_err(|cause| self.unreadable(cause))?),
                range,
            }),
            Place::Held(file) => Box::new(Stretch { file: file.clone(), range }),
            Place::Memory(bytes) => {
                Box::new(std::io::Cursor::new(bytes.slice(range.start as usize..range.end as usize)))
            }
            Place::Object(_) | Place::Web(_) => {
                let source = self.clone();
                Box::new(RangeReader::new(range, move |range| source.read_bytes(range)))
            }
            Place::Nowhere => Box::new(std::io::empty()),
        })
    }

    pub fn read_bytes(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let range = range.start..range.end.min(self.size);
        match &self.place {
            _ if range.is_empty() => Ok(Vec::new()),
            Place::Object(listed) => listed.fetch(range),
            Place::Web(file) => file.fetch(range),
            _ => {
                let mut bytes = vec![0; (range.end - range.start) as usize];
                self.read(range)?.read_exact(&mut bytes).map_err(|cause| self.unreadable(cause))?;
                Ok(bytes)
            }
        }
    }

    /// Tells the system that a range of a local file need not stay in its cache.
    pub fn uncache(&self, range: Range<u64>) {
        #[cfg(target_os = "linux")]
        if let Place::File(path, _) = &self.place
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
        match &self.place {
            Place::File(path, stamp)
                if !path.metadata().is_ok_and(|now| (now.len(), modified(&now)) == (self.size, *stamp)) =>
            {
                fail!(Input, "{} changed while the job was reading it", self.name)
            }
            _ => Ok(()),
        }
    }

    /// Stands for the content: its hash, or for an object its entity tag.
    pub fn digest(&self) -> Result<blake3::Hash> {
        if let Place::Object(s3::Listed { tag: Some(tag), .. }) = &self.place {
            return Ok(blake3::hash(tag.as_bytes()));
        }
        // A web server's tags tell apart only the versions at one address.
        if let Place::Web(file) = &self.place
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

//! The bytes of one column of one row group, which are read from front to back.

use std::io::Read;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use super::Failure;
use mrhost_storage::Source;

/// Bytes of the file that are at hand.
#[derive(Clone, Default)]
pub struct Window {
    pub start: u64,
    pub bytes: Bytes,
}

impl Window {
    fn from(&self, offset: u64) -> Bytes {
        let skipped = offset.checked_sub(self.start).filter(|&skipped| skipped < self.bytes.len() as u64);
        skipped.map_or_else(Bytes::new, |skipped| self.bytes.slice(skipped as usize..))
    }
}

#[derive(Clone)]
pub struct Chunk(Arc<Shared>);

struct Shared {
    source: Source,
    end: u64,
    ahead: u64,
    window: Mutex<Window>,
    failure: Failure,
}

impl Chunk {
    pub fn new(source: &Source, end: u64, ahead: u64, window: &Window, failure: &Failure) -> Self {
        Self(Arc::new(Shared {
            source: source.clone(),
            end: end.min(source.size),
            ahead,
            window: Mutex::new(window.clone()),
            failure: failure.clone(),
        }))
    }

    /// The bytes from `offset` on: at least `least`, as far as the chunk goes.
    pub fn at_least(&self, offset: u64, least: usize) -> std::io::Result<Bytes> {
        let Shared { source, end, ahead, window, failure } = &*self.0;
        let mut window = window.lock();
        let mut known = window.from(offset);
        let wanted = offset.saturating_add(least as u64).min(*end);
        if offset + known.len() as u64 >= wanted {
            return Ok(known);
        }
        // On a disk it is cheaper to read those few again than to join them to the rest.
        if !source.is_remote() {
            known.clear();
        }
        *window = Window::default();
        let more = source.read_bytes(offset + known.len() as u64..(wanted + ahead).min(*end));
        let more = more.map_err(|error| std::io::Error::other(failure.get_or_init(|| error).clone()))?;
        let bytes = if known.is_empty() { more } else { [&known[..], &more].concat() };
        *window = Window { start: offset, bytes: bytes.into() };
        Ok(window.bytes.clone())
    }

    pub fn reader(&self, offset: u64) -> ChunkTail {
        ChunkTail { chunk: self.clone(), offset, known: Bytes::new() }
    }
}

/// Reads a chunk from some offset to its end.
pub struct ChunkTail {
    chunk: Chunk,
    offset: u64,
    known: Bytes,
}

impl Read for ChunkTail {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        if self.known.is_empty() {
            self.known = self.chunk.at_least(self.offset, buffer.len())?;
        }
        let length = buffer.len().min(self.known.len());
        bytes::Buf::copy_to_slice(&mut self.known, &mut buffer[..length]);
        self.offset += length as u64;
        Ok(length)
    }
}

impl Length for Chunk {
    fn len(&self) -> u64 {
        self.0.source.size
    }
}

impl ChunkReader for Chunk {
    type T = ChunkTail;

    fn get_read(&self, start: u64) -> parquet::errors::Result<ChunkTail> {
        Ok(self.reader(start))
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        match self.at_least(start, length)? {
            bytes if bytes.len() >= length => Ok(bytes.slice(..length)),
            _ => Err(ParquetError::EOF("the file is truncated".into())),
        }
    }
}

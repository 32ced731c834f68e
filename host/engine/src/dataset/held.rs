//! A file in the job's store: in memory while the budget holds, and spilled after that.

use std::io::Write;
use std::sync::Arc;

use mrhost_base::error::Result;
use mrhost_shuffle::{Blob, Store};
use mrhost_storage::{ReadAt, Source};

/// A file grows by blobs of this size, since its length is not known beforehand.
const CHUNK: usize = Blob::BEST_SIZE;

pub struct HeldWriter {
    store: Arc<Store>,
    chunks: Vec<Blob>,
    open: Vec<u8>,
}

impl HeldWriter {
    pub fn new(store: &Arc<Store>) -> Self {
        Self { store: store.clone(), chunks: Vec::new(), open: Vec::new() }
    }

    fn close_chunk(&mut self) -> Result<()> {
        self.chunks.push(Blob::new(&self.store, &self.open)?);
        self.open.clear();
        Ok(())
    }

    pub fn finish(mut self, name: &str) -> Result<Source> {
        let size = self.chunks.len() * CHUNK + self.open.len();
        if !self.open.is_empty() {
            self.close_chunk()?;
        }
        Ok(Source::held(name, size as u64, Arc::new(Chunks(self.chunks))))
    }
}

impl Write for HeldWriter {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let length = bytes.len().min(CHUNK - self.open.len());
        self.open.extend_from_slice(&bytes[..length]);
        if self.open.len() == CHUNK {
            self.close_chunk().map_err(std::io::Error::other)?;
        }
        Ok(length)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

struct Chunks(Vec<Blob>);

impl ReadAt for Chunks {
    fn read_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> std::io::Result<()> {
        while !buffer.is_empty() {
            let within = offset as usize % CHUNK;
            let (now, later) = buffer.split_at_mut(buffer.len().min(CHUNK - within));
            self.0[offset as usize / CHUNK].read(within as u64, now).map_err(std::io::Error::other)?;
            offset += now.len() as u64;
            buffer = later;
        }
        Ok(())
    }
}

//! What the archive libraries read from.

use std::cell::Cell;
use std::io::{BufReader, Error, ErrorKind, Read, Result, Seek, SeekFrom};

use crate::source::Source;

/// To reach a place this near, a remote file is read on and not asked again.
const NEAR: u64 = 1 << 20;

/// Reads a source, and can seek in it.
pub struct Seekable<'s> {
    source: &'s Source,
    position: u64,
    /// A reader, and how far it has come.
    open: Option<(BufReader<Box<dyn Read + Send>>, u64)>,
}

impl<'s> Seekable<'s> {
    pub fn new(source: &'s Source) -> Self {
        Self { source, position: 0, open: None }
    }
}

impl Read for Seekable<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let Self { source, position, .. } = *self;
        let near = if source.is_remote() { NEAR } else { 8 << 10 };
        let (mut reader, reached) = match self.open.take() {
            Some((reader, reached)) if (reached..=reached.saturating_add(near)).contains(&position) => {
                (reader, reached)
            }
            _ => (BufReader::new(source.read(position..source.size).map_err(Error::other)?), position),
        };
        std::io::copy(&mut reader.by_ref().take(position - reached), &mut std::io::sink())?;
        let length = reader.read(buffer)?;
        self.position += length as u64;
        self.open = Some((reader, self.position));
        Ok(length)
    }
}

impl Seek for Seekable<'_> {
    fn seek(&mut self, to: SeekFrom) -> Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(step) => self.source.size.checked_add_signed(step),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
        };
        self.position = position.ok_or(ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// Reads only as much as is allowed. The libraries hold names and lists in memory, however long those are.
pub struct Rationed<'a, R> {
    pub inner: R,
    pub allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let length = self.inner.read(buffer)?;
        self.allowance.set(self.allowance.get().saturating_sub(length as u64));
        if self.allowance.get() == 0 {
            return Err(Error::other("a header is too long"));
        }
        Ok(length)
    }
}

impl<R: Seek> Seek for Rationed<'_, R> {
    fn seek(&mut self, to: SeekFrom) -> Result<u64> {
        self.inner.seek(to)
    }
}

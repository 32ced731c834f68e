//! The frames of an entry. Each one's checksum covers the entry's name and all frames so far.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use mrhost_base::error::{ErrorKind, OrError, Result};

fn hasher_for(path: &Path) -> blake3::Hasher {
    let mut hasher = blake3::Hasher::new();
    hasher.update(path.file_name().unwrap_or_default().as_encoded_bytes());
    hasher
}

/// Its methods return none for whatever is damaged.
pub struct FrameReader {
    input: BufReader<File>,
    hasher: blake3::Hasher,
    pub size: u64,
}

impl FrameReader {
    pub fn open(path: &Path) -> Option<Self> {
        let file = File::open(path).ok()?;
        Some(Self {
            size: file.metadata().ok()?.len(),
            input: BufReader::new(file),
            hasher: hasher_for(path),
        })
    }

    pub fn header<T: DeserializeOwned>(&mut self, magic: &[u8]) -> Option<T> {
        self.frame(self.size).filter(|found| found == magic)?;
        serde_json::from_slice(&self.frame(self.size)?).ok()
    }

    /// The next frame, which has at most `most` bytes.
    pub fn frame(&mut self, most: u64) -> Option<Vec<u8>> {
        let mut length = [0; 8];
        self.input.read_exact(&mut length).ok()?;
        let length = Some(u64::from_le_bytes(length)).filter(|&length| length <= most.min(self.size))?;
        let mut bytes = vec![0; length as usize];
        self.input.read_exact(&mut bytes).ok()?;
        let mut checksum = [0; 32];
        self.input.read_exact(&mut checksum).ok()?;
        (self.hasher.update(&bytes).finalize() == checksum).then_some(bytes)
    }
}

/// An entry is not synced: one that a crash leaves incomplete fails its checksums.
pub struct FrameWriter {
    path: PathBuf,
    out: BufWriter<NamedTempFile>,
    hasher: blake3::Hasher,
}

impl FrameWriter {
    pub fn create(path: PathBuf, magic: &[u8], header: &impl Serialize) -> Result<Self> {
        let file = NamedTempFile::new_in(path.parent().unwrap_or(&path));
        let out =
            BufWriter::with_capacity(256 << 10, file.or_error(ErrorKind::System, || unwritable(&path))?);
        let header = serde_json::to_vec(header).or_error(ErrorKind::System, || unwritable(&path))?;
        let mut writer = Self { hasher: hasher_for(&path), path, out };
        writer.frame(magic)?;
        writer.frame(&header)?;
        Ok(writer)
    }

    pub fn frame(&mut self, bytes: &[u8]) -> Result<()> {
        let checksum = self.hasher.update(bytes).finalize();
        for part in [&(bytes.len() as u64).to_le_bytes(), bytes, checksum.as_bytes()] {
            self.out.write_all(part).or_error(ErrorKind::System, || unwritable(&self.path))?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        let failed = || unwritable(&self.path);
        let file = self.out.into_inner().or_error(ErrorKind::System, failed)?;
        file.persist(&self.path).map(drop).or_error(ErrorKind::System, failed)
    }
}

fn unwritable(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

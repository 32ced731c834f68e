//! The files that runs are spilled to.

use std::fmt::Display;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use mrhost_base::error::{Error, Result, error};

/// Spills share a few files: few enough for any limit on open files, and enough for writers not to queue.
const FILES: usize = 8;
/// Spills start on a page, so that freeing one frees whole pages.
const PAGE: u64 = 4096;
/// Spills are fetched from the disk in pieces of this size, one piece ahead.
#[cfg(target_os = "linux")]
const PIECE: u64 = 1 << 20;

pub(super) struct SpillFiles {
    pub folder: PathBuf,
    files: Mutex<Files>,
    /// The bytes of all spills that exist.
    size: AtomicU64,
    /// Past this size, spills are taken not to fit the system's file cache.
    crowded_from: u64,
}

#[derive(Default)]
struct Files {
    open: Vec<SharedFile>,
    spills: usize,
}

struct SharedFile {
    /// It has no name, so not even `kill -9` leaves it behind.
    file: Arc<File>,
    /// How far it is given out.
    end: u64,
}

/// A stretch of one of the files.
pub(super) struct Spill {
    files: Arc<SpillFiles>,
    file: Arc<File>,
    start: u64,
    size: u64,
}

impl SpillFiles {
    pub fn new(folder: PathBuf, crowded_from: u64) -> Arc<Self> {
        Arc::new(Self { folder, files: Mutex::default(), size: AtomicU64::new(0), crowded_from })
    }

    pub fn are_crowded(&self) -> bool {
        self.size.load(Relaxed) >= self.crowded_from
    }

    pub fn allocate(self: &Arc<Self>, size: u64) -> Result<Spill> {
        let mut files = self.files.lock();
        let turn = files.spills % FILES;
        if turn == files.open.len() {
            let file = tempfile::tempfile_in(&self.folder).map_err(|cause| self.error("create", cause))?;
            files.open.push(SharedFile { file: Arc::new(file), end: 0 });
        }
        files.spills += 1;
        let shared = &mut files.open[turn];
        let start = shared.end;
        shared.end += size.next_multiple_of(PAGE);
        self.size.fetch_add(size, Relaxed);
        Ok(Spill { files: self.clone(), file: shared.file.clone(), start, size })
    }

    pub fn error(&self, verb: &str, cause: impl Display) -> Error {
        let folder = self.folder.display();
        error!(System, "cannot {verb} a spill file in {folder}: {cause}; --temp-dir chooses another folder")
    }
}

impl Spill {
    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.file.write_all_at(bytes, self.start + offset).map_err(|cause| self.files.error("write", cause))
    }

    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        #[cfg(target_os = "linux")]
        self.advise(offset, offset + bytes.len() as u64);
        self.file.read_exact_at(bytes, self.start + offset).map_err(|cause| self.files.error("read", cause))
    }

    /// A merge jumps between many runs of one file, so the system cannot see what will be read next, or what is done.
    #[cfg(target_os = "linux")]
    fn advise(&self, from: u64, to: u64) {
        use rustix::fs::{Advice, fadvise};
        let advise = |piece: u64, advice| {
            if let Ok(length) = self.size.saturating_sub(piece * PIECE).min(PIECE).try_into() {
                _ = fadvise(&self.file, self.start + piece * PIECE, Some(length), advice);
            }
        };
        let piece = to / PIECE;
        if piece > from / PIECE {
            advise(piece + 1, Advice::WillNeed);
            // Another thread may still be in the piece just before.
            if piece >= 2 && self.files.are_crowded() {
                advise(piece - 2, Advice::DontNeed);
            }
        }
    }
}

impl Drop for Spill {
    fn drop(&mut self) {
        self.files.size.fetch_sub(self.size, Relaxed);
        // Where a file system cannot do this, the space comes back with the store.
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{FallocateFlags, fallocate};
            let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
            _ = fallocate(&self.file, hole, self.start, self.size.next_multiple_of(PAGE));
        }
    }
}

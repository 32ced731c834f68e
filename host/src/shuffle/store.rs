//! Where runs are kept: in memory while the budget lasts, then on disk. It knows nothing of their order.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::pages::Pages;
use crate::error::{Error, Result, error};

/// Spills share a few files: few enough for any limit on open files, and enough for writers not to queue.
const FILES: usize = 8;
/// Spills start on a page, so that freeing one frees whole pages.
const PAGE: u64 = 4096;
/// Spills are fetched from the disk in pieces of this size, one piece ahead.
const READ_AHEAD: u64 = 1 << 20;

pub struct Store {
    folder: PathBuf,
    memory_left: AtomicU64,
    /// What is set aside for the indexes of runs.
    pub(super) index_memory: usize,
    spills: Mutex<Spills>,
}

#[derive(Default)]
struct Spills {
    /// Each file, and how far it is given out. They have no names, so not even `kill -9` leaves them behind.
    files: Vec<(Arc<File>, u64)>,
    count: usize,
}

/// The bytes of one run, or of its index.
pub(super) struct Body {
    pub store: Arc<Store>,
    size: u64,
    place: Place,
}

enum Place {
    Memory(Pages),
    Disk(Arc<File>, u64),
}

impl Store {
    /// A store that keeps `memory` bytes of runs and their indexes in memory, and spills to `folder`.
    pub fn new(folder: PathBuf, memory: u64) -> Arc<Self> {
        let index = memory / 4;
        Arc::new(Self {
            folder,
            memory_left: (memory - index).into(),
            index_memory: index as usize,
            spills: Mutex::default(),
        })
    }

    pub(super) fn allocate(self: &Arc<Self>, size: u64) -> Result<Body> {
        let reserved = self.memory_left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(size));
        let place = if reserved.is_ok() {
            Place::Memory(Pages::new(size as usize)?)
        } else {
            let mut spills = self.spills.lock();
            let turn = spills.count % FILES;
            if turn == spills.files.len() {
                let file =
                    tempfile::tempfile_in(&self.folder).map_err(|cause| self.error("create", &cause))?;
                spills.files.push((Arc::new(file), 0));
            }
            spills.count += 1;
            let (file, end) = &mut spills.files[turn];
            Place::Disk(file.clone(), std::mem::replace(end, *end + size.next_multiple_of(PAGE)))
        };
        Ok(Body { store: self.clone(), size, place })
    }

    fn error(&self, verb: &str, cause: &dyn std::fmt::Display) -> Error {
        error!(
            System,
            "cannot {verb} a spill file in {}: {cause}; --temp-dir chooses another folder",
            self.folder.display()
        )
    }
}

impl Body {
    pub fn on_disk(&self) -> bool {
        matches!(self.place, Place::Disk(..))
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        if offset + bytes.len() as u64 > self.size {
            return Err(error!(System, "a sorted run is longer than it was said to be"));
        }
        match &mut self.place {
            Place::Memory(pages) => {
                pages.bytes_mut()[offset as usize..][..bytes.len()].copy_from_slice(bytes)
            }
            Place::Disk(file, start) => file
                .write_all_at(bytes, *start + offset)
                .map_err(|cause| self.store.error("write", &cause))?,
        }
        Ok(())
    }

    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        match &self.place {
            Place::Memory(pages) => bytes.copy_from_slice(&pages.bytes()[offset as usize..][..bytes.len()]),
            Place::Disk(file, start) => {
                // A merge jumps between many runs of one file, so the system cannot see what will be read next.
                #[cfg(target_os = "linux")]
                if let next = (offset + bytes.len() as u64) / READ_AHEAD
                    && next > offset / READ_AHEAD
                {
                    let (from, advice) = ((next + 1) * READ_AHEAD, rustix::fs::Advice::WillNeed);
                    if let length @ Some(_) = self.size.saturating_sub(from).min(READ_AHEAD).try_into().ok() {
                        _ = rustix::fs::fadvise(file, start + from, length, advice);
                    }
                }
                file.read_exact_at(bytes, start + offset).map_err(|cause| self.store.error("read", &cause))?
            }
        }
        Ok(())
    }

    pub fn corrupt(&self) -> Error {
        self.store.error("read", &"it is corrupt")
    }
}

impl Drop for Body {
    fn drop(&mut self) {
        match &self.place {
            Place::Memory(_) => _ = self.store.memory_left.fetch_add(self.size, Relaxed),
            // Where a file system cannot do this, the space comes back at the end of the stage.
            #[cfg(target_os = "linux")]
            Place::Disk(file, start) => {
                use rustix::fs::{FallocateFlags, fallocate};
                let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
                _ = fallocate(file, hole, *start, self.size.next_multiple_of(PAGE));
            }
            #[cfg(not(target_os = "linux"))]
            Place::Disk(..) => {}
        }
    }
}

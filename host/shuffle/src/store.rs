//! Where runs are kept: in memory while nothing else needs it, otherwise on disk. It knows nothing of their order.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, RwLock};

use super::arena::{Arena, HUGE_PAGE};
use super::pages::Pages;
use super::spill::{Spill, SpillFiles};
use mrhost_base::error::{Error, Result, error};
use mrhost_base::memory::{Cache, Pool, Reservation};

/// Memory is held in chunks of one huge page, so that a new run can use those of any old one.
pub(super) const CHUNK: usize = HUGE_PAGE;
/// With fewer bytes of spills than this, the system's file cache holds them and they hardly touch the disk.
const CROWDED_FROM: u64 = 2 << 30;

pub struct Store {
    pool: Arc<Pool>,
    files: Arc<SpillFiles>,
    resident: Mutex<Resident>,
    /// Chunks of runs that are gone. New pages would have to be faulted in and zeroed.
    spare: Mutex<Vec<Chunk>>,
    /// Likewise the arenas of earlier stages and rounds.
    arenas: Mutex<Vec<Arena>>,
}

/// The bodies that are in memory, by age.
#[derive(Default)]
struct Resident {
    backings: BTreeMap<u64, Weak<RwLock<Backing>>>,
    count: u64,
}

struct Chunk {
    pages: Pages,
    _reserved: Reservation,
}

/// The bytes of one run, or of its index.
pub(super) struct Body {
    pub store: Arc<Store>,
    size: u64,
    /// Its number among the resident bodies, if it began in memory.
    number: Option<u64>,
    backing: Arc<RwLock<Backing>>,
}

enum Backing {
    Memory(Vec<Chunk>),
    Disk(Spill),
}

impl Store {
    /// A store with a pool of `memory` bytes, which spills to `folder`.
    pub fn new(folder: PathBuf, memory: u64) -> Arc<Self> {
        Self::crowded_from(folder, memory, CROWDED_FROM)
    }

    pub(super) fn crowded_from(folder: PathBuf, memory: u64, spilled: u64) -> Arc<Self> {
        Arc::new_cyclic(|store: &Weak<Self>| Self {
            pool: Pool::new(memory as usize, store.clone()),
            files: SpillFiles::new(folder, spilled),
            resident: Mutex::default(),
            spare: Mutex::default(),
            arenas: Mutex::default(),
        })
    }

    pub fn folder(&self) -> &Path {
        &self.files.folder
    }

    pub fn pool(&self) -> &Arc<Pool> {
        &self.pool
    }

    /// Whether so much is spilled that the file cache and the disk are worth sparing.
    pub fn is_crowded(&self) -> bool {
        self.files.are_crowded()
    }

    /// The most that the loaded indexes of one merge may take.
    pub(super) fn index_memory(&self) -> usize {
        self.pool.size() / 16
    }

    pub(super) fn arena(&self, capacity: usize) -> Result<Arena> {
        let spare = self.arenas.lock().pop().filter(|arena| arena.capacity() == capacity);
        spare.map_or_else(|| Arena::new(&self.pool, capacity), Ok)
    }

    pub(super) fn keep_arena(&self, arena: Arena) {
        self.arenas.lock().push(arena);
    }

    pub(super) fn allocate(self: &Arc<Self>, size: u64) -> Result<Body> {
        let Some(chunks) = self.chunks(size as usize)? else {
            let backing = Arc::new(RwLock::new(Backing::Disk(self.files.allocate(size)?)));
            return Ok(Body { store: self.clone(), size, number: None, backing });
        };
        let backing = Arc::new(RwLock::new(Backing::Memory(chunks)));
        let mut resident = self.resident.lock();
        let number = resident.count;
        resident.count += 1;
        resident.backings.insert(number, Arc::downgrade(&backing));
        Ok(Body { store: self.clone(), size, number: Some(number), backing })
    }

    /// Memory for `size` bytes, if that much is spare or free. Only the last chunk may be short.
    fn chunks(&self, size: usize) -> Result<Option<Vec<Chunk>>> {
        let mut spare = self.spare.lock();
        let reused = spare.len().min(size / CHUNK);
        let mut missing = size - reused * CHUNK;
        let mut reserved = loop {
            match self.pool.reserve_free(missing) {
                Some(reserved) => break reserved,
                None if spare.len() > reused => drop(spare.pop()),
                None if self.arenas.lock().pop().is_some() => {}
                None => return Ok(None),
            }
        };
        let unused = spare.len() - reused;
        let mut chunks = spare.split_off(unused);
        drop(spare);
        while missing > 0 {
            let size = missing.min(CHUNK);
            chunks.push(Chunk { pages: Pages::populated(size)?, _reserved: reserved.split_off(size) });
            missing -= size;
        }
        Ok(Some(chunks))
    }
}

impl Cache for Store {
    /// The newest body goes first, since the oldest may be what a loop reads in every round.
    fn evict(&self) -> Result<bool> {
        if self.arenas.lock().pop().is_some() {
            return Ok(true);
        }
        if self.spare.lock().pop().is_some() {
            return Ok(true);
        }
        let Some((_, newest)) = self.resident.lock().backings.pop_last() else { return Ok(false) };
        let Some(backing) = newest.upgrade() else { return Ok(true) };
        let mut backing = backing.write();
        if let Backing::Memory(chunks) = &*backing {
            let size = chunks.iter().map(|chunk| chunk.pages.bytes().len() as u64).sum();
            let spill = self.files.allocate(size)?;
            for (chunk, offset) in chunks.iter().zip((0..).step_by(CHUNK)) {
                spill.write(offset, chunk.pages.bytes())?;
            }
            *backing = Backing::Disk(spill);
        }
        Ok(true)
    }
}

impl Body {
    /// Whether there was no memory for it from the start.
    pub fn began_on_disk(&self) -> bool {
        self.number.is_none()
    }

    pub fn on_disk(&self) -> bool {
        matches!(*self.backing.read(), Backing::Disk(_))
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn write(&mut self, offset: u64, mut bytes: &[u8]) -> Result<()> {
        if offset + bytes.len() as u64 > self.size {
            return Err(error!(System, "a sorted run is longer than it was said to be"));
        }
        let mut backing = self.backing.write();
        let chunks = match &mut *backing {
            Backing::Memory(chunks) => chunks,
            Backing::Disk(spill) => return spill.write(offset, bytes),
        };
        let mut offset = offset as usize;
        while !bytes.is_empty() {
            let room = &mut chunks[offset / CHUNK].pages.bytes_mut()[offset % CHUNK..];
            let length = room.len().min(bytes.len());
            room[..length].copy_from_slice(&bytes[..length]);
            bytes = &bytes[length..];
            offset += length;
        }
        Ok(())
    }

    pub fn read(&self, offset: u64, mut bytes: &mut [u8]) -> Result<()> {
        let backing = self.backing.read();
        let chunks = match &*backing {
            Backing::Memory(chunks) => chunks,
            Backing::Disk(spill) => return spill.read(offset, bytes),
        };
        let mut offset = offset as usize;
        while !bytes.is_empty() {
            let held = &chunks[offset / CHUNK].pages.bytes()[offset % CHUNK..];
            let length = held.len().min(bytes.len());
            bytes[..length].copy_from_slice(&held[..length]);
            bytes = &mut bytes[length..];
            offset += length;
        }
        Ok(())
    }

    pub fn corrupt(&self) -> Error {
        self.store.files.error("read", "it is corrupt")
    }
}

impl Drop for Body {
    fn drop(&mut self) {
        let Some(number) = self.number else { return };
        self.store.resident.lock().backings.remove(&number);
        if let Backing::Memory(chunks) = &mut *self.backing.write() {
            chunks.truncate(self.size as usize / CHUNK);
            self.store.spare.lock().append(chunks);
        }
    }
}

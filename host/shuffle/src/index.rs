//! The sparse index of a run, by which a merge enters it in the middle.
//!
//! An index waits in the store until the last merge, since only then is its share of memory known.

use std::sync::Arc;

use mrhost_wire::batch::take_sized;
use mrhost_wire::{Buffer, take_varint};

use super::Run;
use super::store::{Body, Store};
use mrhost_base::error::Result;
use mrhost_base::memory::Reservation;

/// A block other than the first, and its first key.
pub(super) struct Mark {
    pub offset: u64,
    pub key: Box<[u8]>,
}

impl Mark {
    fn memory(&self) -> usize {
        size_of::<Self>() + 16 + self.key.len()
    }
}

#[derive(Default)]
pub(super) struct Index {
    /// It is stored, until it is loaded into `marks`.
    stored: Option<StoredIndex>,
    pub marks: Vec<Mark>,
    _reserved: Option<Reservation>,
}

impl Index {
    /// Where to start reading so as to miss no key from `key` on.
    pub fn offset_before(&self, key: &[u8]) -> u64 {
        let before = self.marks.partition_point(|mark| *mark.key < *key);
        before.checked_sub(1).map_or(0, |last| self.marks[last].offset)
    }
}

pub(super) struct IndexWriter {
    marks: Vec<Mark>,
    blocks: u64,
    /// Every so many blocks get a mark. It doubles whenever the marks outgrow their room.
    stride: u64,
    room: usize,
    memory: usize,
}

/// Each mark as its offset, then its key after a length.
struct StoredIndex {
    body: Body,
    checksum: u32,
    /// What all its marks take once loaded.
    memory: usize,
}

impl IndexWriter {
    pub fn new(store: &Store) -> Self {
        // Every thread writes a run at the same time.
        Self { marks: Vec::new(), blocks: 0, stride: 1, room: store.index_memory() / 16, memory: 0 }
    }

    pub fn add_block(&mut self, offset: u64, key: &[u8]) {
        if self.blocks > 0 && self.blocks.is_multiple_of(self.stride) && key.len() <= self.room / 4 {
            let mark = Mark { offset, key: key.into() };
            self.memory += mark.memory();
            self.marks.push(mark);
        }
        self.blocks += 1;
        if self.memory > self.room {
            self.stride = self.stride.saturating_mul(2);
            self.marks = std::mem::take(&mut self.marks).into_iter().skip(1).step_by(2).collect();
            self.memory = self.marks.iter().map(Mark::memory).sum();
        }
    }

    pub fn finish(self, store: &Arc<Store>) -> Result<Index> {
        if self.marks.is_empty() {
            return Ok(Index::default());
        }
        let mut bytes = Buffer::new();
        for mark in &self.marks {
            bytes.put_varint(mark.offset);
            bytes.put_varint(mark.key.len() as u64);
            bytes.put(&mark.key);
        }
        let mut body = store.allocate(bytes.len() as u64)?;
        body.write(0, &bytes)?;
        let stored = StoredIndex { body, checksum: crc32fast::hash(&bytes), memory: self.memory };
        Ok(Index { stored: Some(stored), ..Index::default() })
    }
}

impl StoredIndex {
    /// One mark in every `thinning`, from about number `phase` on.
    fn load(self, thinning: usize, phase: usize) -> Result<Vec<Mark>> {
        let mut bytes = vec![0; self.body.size() as usize];
        self.body.read(0, &mut bytes)?;
        if crc32fast::hash(&bytes) != self.checksum {
            return Err(self.body.corrupt());
        }
        let mut rest = &bytes[..];
        let mut marks = Vec::new();
        let mut passed = None;
        while !rest.is_empty() {
            let mark = Mark { offset: take_varint(&mut rest)?, key: take_sized(&mut rest)?.into() };
            let passed = passed.get_or_insert(phase * mark.memory());
            *passed += mark.memory();
            if *passed >= thinning * mark.memory() {
                *passed -= thinning * mark.memory();
                marks.push(mark);
            }
        }
        marks.shrink_to_fit();
        Ok(marks)
    }
}

/// Loads the indexes of the runs of a last merge, all thinned alike so that they fit. Without its index a run is
/// slower to enter, and still right.
pub fn load_indexes(runs: &mut [Run], store: &Store) -> Result<()> {
    let whole: usize = runs.iter().flat_map(|run| &run.index.stored).map(|index| index.memory).sum();
    let thinning = whole.div_ceil(store.index_memory().max(1));
    for (number, run) in runs.iter_mut().enumerate() {
        if let Some(stored) = run.index.stored.take() {
            let reserved = store.pool().reserve(stored.memory / thinning)?;
            // Runs are often alike. Marks at the same places in each would leave wide gaps with no place to cut.
            let marks = stored.load(thinning, number % thinning)?;
            run.index = Index { stored: None, marks, _reserved: Some(reserved) };
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use mrhost_wire::batch::put_pair;

    use super::*;
    use crate::{KeyRange, Merge, RunWriter};

    #[test]
    fn late_runs_get_as_much_index_as_early_ones() -> Result<()> {
        const RUNS: usize = 200;
        let (store, key) = (Store::new(std::env::temp_dir(), 1 << 20), |n: u32| format!("{n:060}"));
        let mut batch = Buffer::new();
        (0..1000).for_each(|n| put_pair(&mut batch, key(n).as_bytes(), &[0; 240]));
        let write = |_| {
            let mut writer = RunWriter::new(&store, batch.len() as u64)?;
            writer.push_batch(&batch)?;
            writer.finish()
        };
        let mut runs = (0..RUNS).map(write).collect::<Result<Vec<_>>>()?;
        load_indexes(&mut runs, &store)?;

        // Of nine marks at 100 bytes in each run, every third fits 64 KiB.
        assert_eq!(runs.iter().map(|run| run.index.marks.len()).collect::<Vec<_>>(), [3; RUNS]);
        let mut merge = Merge::new(&runs);
        merge.enter(&KeyRange { start: key(700).into(), end: Some(key(702).into()) })?;
        let mut found = Vec::new();
        while let Some((key, _)) = merge.peek() {
            found.push(key.to_vec());
            merge.pop()?;
        }
        assert_eq!(found, [700, 701].map(|n| vec![key(n).into_bytes(); RUNS]).concat());
        Ok(())
    }
}

//! The records that a check runs on, and how they become splits again.

use std::collections::BTreeMap;
use std::sync::Arc;

use mrhost_wire::Buffer;
use mrhost_wire::batch::Entry;

use crate::task::{BadRecord, MapSplit, write_parsed};
use mrhost_base::error::Result;
use mrhost_formats::input::Batch;
use mrhost_storage::Source;

/// Large records make for a sample of fewer: each input gives about so many bytes at most.
const MOST_BYTES: usize = 16 << 20;

#[derive(Clone)]
pub struct Record {
    /// Where it was read.
    pub piece: Arc<MapSplit>,
    pub offset: u64,
    pub bytes: Arc<[u8]>,
}

impl Record {
    pub fn shown(&self) -> String {
        let file = &self.piece.split.file;
        format!(
            "{}: {}",
            file.place(self.offset),
            mrhost_base::types::show(&file.input.of, &self.bytes, false)
        )
    }

    pub fn is_of_same_file(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.piece.split.file, &other.piece.split.file)
            && self.piece.mapper == other.piece.mapper
    }
}

/// What is left of an input's part in the sample.
#[derive(Clone, Copy)]
struct Room {
    records: u64,
    bytes: usize,
}

/// Up to `limit` records for each input of the mapper, less the `bad` ones.
pub fn take(splits: &[MapSplit], limit: u64, bad: &[BadRecord]) -> Result<Vec<Record>> {
    let mut rooms: BTreeMap<usize, Room> = BTreeMap::new();
    let mut records = Vec::new();
    for piece in splits {
        let room = rooms.entry(piece.mapper).or_insert(Room { records: limit, bytes: MOST_BYTES });
        read(piece, room, &mut records)?;
    }
    let is_bad = |record: &Record| {
        bad.iter().any(|bad| bad.offset == record.offset && bad.file == record.piece.split.file.source.name)
    };
    records.retain(|record| !is_bad(record));
    Ok(records)
}

fn read(piece: &MapSplit, room: &mut Room, records: &mut Vec<Record>) -> Result<()> {
    let shared = Arc::new(piece.clone());
    let mut reader = piece.reader()?;
    let mut batch = Batch::default();
    while room.records > 0 && room.bytes > 0 && reader.read(&mut batch)? {
        for entry in batch.entries.iter().take(room.records.try_into().unwrap_or(usize::MAX)) {
            records.push(Record {
                piece: shared.clone(),
                offset: batch.offset(entry),
                bytes: batch.data[entry.range()].into(),
            });
            room.records -= 1;
        }
        room.bytes = room.bytes.saturating_sub(batch.data.len());
        batch.clear();
    }
    Ok(())
}

/// A piece of the same file as `like`, whose records are these offsets and bytes.
pub fn piece_of<'r>(like: &MapSplit, records: impl Iterator<Item = (u64, &'r [u8])>) -> Result<MapSplit> {
    let mut parsed = Vec::new();
    let mut batch = Batch::default();
    let mut scratch = Buffer::new();
    for (offset, bytes) in records {
        batch.clear();
        batch.base = offset;
        batch.data.put(bytes);
        batch.entries.push(Entry { start: 0, end: bytes.len() as u32, offset: 0 });
        write_parsed(&batch, &[], &mut scratch, &mut parsed)?;
    }
    Ok(MapSplit { parsed: Some(Source::memory("the sample", parsed.into())), ..like.clone() })
}

//! Hands the library the bytes of one row group, in few requests, and reserves room for its pages.

use std::io::{Cursor, Read};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use mrhost_base::error::{Error, Result, excerpt, fail};
use mrhost_base::memory::{Claim, LARGE_RECORD, Pool};
use mrhost_base::size;
use mrhost_storage::Source;
use mrhost_wire::take_varint;
use parking_lot::Mutex;
use parquet::errors::ParquetError;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::{ChunkReader, Length};

/// What the columns of a remote file may read ahead, all together.
const REMOTE_AHEAD: u64 = 8 << 20;
/// Enough for the next page's header to come with each page.
const LEAST_AHEAD: u64 = 8 << 10;
/// The start of a page's header, which has its sizes.
const SIZES: u64 = 16;

#[derive(Clone)]
pub struct Chunks(Arc<Mutex<State>>);

struct State {
    source: Source,
    ahead: u64,
    /// In the order of the file.
    chunks: Vec<Chunk>,
    budget: Option<(Claim, usize)>,
    /// Why a read failed. The library turns errors into text, which would blame an outage on the file.
    failure: Option<Error>,
}

struct Chunk {
    name: String,
    extent: Range<u64>,
    /// What was read last, and where that starts.
    window: (u64, Bytes),
    /// The memory of its dictionary, which stays, and of its largest other page.
    pages: [u64; 2],
    has_dictionary: bool,
    /// The sizes in the header that was read last: compressed, and not.
    announced: Option<(u64, u64)>,
}

impl Chunks {
    /// For reading the columns `leaves` of a row group.
    pub fn new(
        source: &Source,
        group: &RowGroupMetaData,
        leaves: &[usize],
        pool: Option<&Arc<Pool>>,
    ) -> Result<Self> {
        let chunk = |column: &parquet::file::metadata::ColumnChunkMetaData| {
            let (start, length) = column.byte_range();
            let (name, has_dictionary) =
                (column.column_path().string(), column.dictionary_page_offset().is_some());
            Chunk {
                name,
                extent: start..start + length,
                window: Default::default(),
                pages: [0; 2],
                has_dictionary,
                announced: None,
            }
        };
        let mut chunks: Vec<Chunk> =
            leaves.iter().filter_map(|&leaf| group.columns().get(leaf)).map(chunk).collect();
        chunks.sort_by_key(|chunk| chunk.extent.start);
        let mut ahead = LEAST_AHEAD;
        if source.is_remote()
            && let (Some(first), Some(last)) = (chunks.first(), chunks.last())
        {
            ahead = ahead.max(REMOTE_AHEAD / chunks.len() as u64);
            let all = first.extent.start..last.extent.end;
            if all.end - all.start <= REMOTE_AHEAD {
                let window = (all.start, Bytes::from(source.read_bytes(all)?));
                chunks.iter_mut().for_each(|chunk| chunk.window = window.clone());
            }
        }
        let budget = pool.map(|pool| (Claim::new(pool), pool.size()));
        let state = State { source: source.clone(), ahead, chunks, budget, failure: None };
        Ok(Self(Arc::new(Mutex::new(state))))
    }

    /// Runs the library on them.
    pub fn guarded<T, E: std::fmt::Display>(&self, work: impl FnOnce() -> Result<T, E>) -> Result<T> {
        let source = self.0.lock().source.clone();
        super::guarded(&source, work).map_err(|error| self.0.lock().failure.take().unwrap_or(error))
    }

    fn with_chunk<T>(
        &self,
        offset: u64,
        work: impl FnOnce(&mut State, usize) -> Result<T>,
    ) -> Result<T, ParquetError> {
        let state = &mut *self.0.lock();
        let index = state.chunks.partition_point(|chunk| chunk.extent.start <= offset).checked_sub(1);
        let outcome = index.ok_or_else(|| super::damaged(&state.source)).and_then(|index| work(state, index));
        outcome.map_err(|error| ParquetError::General(state.failure.insert(error).to_string()))
    }
}

impl State {
    /// A chunk's bytes from `start` on: `least` of them if it has so many, and perhaps more.
    fn onward(&mut self, index: usize, start: u64, least: u64) -> Result<Bytes> {
        let Chunk { extent, window: (first, bytes), .. } = &mut self.chunks[index];
        let end = extent.end.min(start + least);
        let held = *first..*first + bytes.len() as u64;
        if start < held.start || end.max(start) > held.end {
            let until = extent.end.min(end + self.ahead);
            *bytes = match held.contains(&start) && self.source.is_remote() {
                true => [&bytes[(start - held.start) as usize..], &self.source.read_bytes(held.end..until)?]
                    .concat()
                    .into(),
                false => self.source.read_bytes(start..until)?.into(),
            };
            *first = start;
        }
        Ok(bytes.slice((start - *first) as usize..))
    }

    /// Makes room for a page that has `length` bytes in the file.
    fn reserve(&mut self, index: usize, length: u64) -> Result<()> {
        let Some((claim, budget)) = &mut self.budget else { return Ok(()) };
        let chunk = &mut self.chunks[index];
        let plain = chunk
            .announced
            .take()
            .filter(|(compressed, _)| *compressed == length)
            .map_or(length, |(_, plain)| plain);
        let is_dictionary = chunk.has_dictionary && chunk.pages == [0; 2];
        // The page before is held until this one has been decompressed.
        let has_others = !is_dictionary && chunk.pages[1] > 0;
        let needed = length + plain + if has_others { plain } else { 0 };
        let noted = &mut chunk.pages[usize::from(!is_dictionary)];
        if needed <= std::mem::replace(noted, needed.max(*noted)) || plain <= LARGE_RECORD as u64 {
            return Ok(());
        }
        let total: u64 = self.chunks.iter().flat_map(|chunk| chunk.pages).sum();
        if total > *budget as u64 {
            fail!(
                Limit,
                "{}: the column `{}` has a page of {}, and the pages that are read together need {}; --memory raises the budget",
                self.source.name,
                excerpt(&self.chunks[index].name),
                size::show(plain),
                size::show(total)
            );
        }
        claim.raise(total as usize)
    }
}

/// The library decompresses a page before it tells its size. A header starts with three numbers: kind, plain size and
/// compressed size.
fn announced_sizes(mut header: &[u8]) -> Option<(u64, u64)> {
    let mut number = || {
        header = header.strip_prefix(&[0x15])?;
        take_varint(&mut header).ok().map(|zigzag| u64::from(zigzag as u32 >> 1))
    };
    let [_, plain, compressed] = [number()?, number()?, number()?];
    Some((compressed, plain))
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.0.lock().source.size
    }
}

impl ChunkReader for Chunks {
    type T = Onward;

    fn get_read(&self, start: u64) -> Result<Onward, ParquetError> {
        let bytes = self.with_chunk(start, |state, index| {
            let bytes = state.onward(index, start, SIZES)?;
            // After a look ahead, the library asks once more at the page's data, and reads nothing there.
            let announced = &mut state.chunks[index].announced;
            *announced = announced_sizes(&bytes).or(*announced);
            Ok(bytes)
        })?;
        Ok(Onward { chunks: self.clone(), end: start + bytes.len() as u64, bytes: Cursor::new(bytes) })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        self.with_chunk(start, |state, index| {
            state.reserve(index, length as u64)?;
            let bytes = state.onward(index, start, length as u64)?;
            if bytes.len() < length { Err(super::damaged(&state.source)) } else { Ok(bytes.slice(..length)) }
        })
    }
}

/// Reads a page's header, whose length is not known beforehand.
pub struct Onward {
    chunks: Chunks,
    bytes: Cursor<Bytes>,
    /// Where those end in the file.
    end: u64,
}

impl Read for Onward {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        if self.bytes.position() == self.bytes.get_ref().len() as u64 {
            let more = self.chunks.with_chunk(self.end, |state, index| state.onward(index, self.end, 1))?;
            self.end += more.len() as u64;
            self.bytes = Cursor::new(more);
        }
        self.bytes.read(buffer)
    }
}

//! A mapper's batch as columns: a plain buffer for each field of a flat struct.

use crate::buffer::{take, take_array};
use crate::{Buffer, Decoded};

/// Stands where a batch of records has the size of its data.
const MARK: u32 = u32::MAX;
/// Where the header says where the dictionaries end, and where it lists the columns.
const DICTIONARIES_END: usize = 20;
const STARTS: usize = 24;
/// The dictionaries of a batch hold at most so many bytes together.
pub const MOST_DICTIONARY: usize = 48 << 10;

/// Writes the header, then the dictionaries, and then each column after its text.
pub struct ColumnsWriter<'o> {
    out: &'o mut Buffer,
    /// Where the start of the next column is noted.
    next_start: usize,
}

impl<'o> ColumnsWriter<'o> {
    /// Starts a batch in the empty buffer `out`.
    pub fn new(out: &'o mut Buffer, base: u64, rows: usize, columns: usize) -> Self {
        out.put(&base.to_le_bytes());
        out.put([MARK, rows as u32, columns as u32, 0].map(u32::to_le_bytes).as_flattened());
        (0..columns).for_each(|_| out.put(&[0; 4]));
        Self { out, next_start: STARTS }
    }

    /// Adds text or bytes, and returns their start and length.
    #[inline(always)]
    pub fn text(&mut self, bytes: &[u8]) -> [u32; 2] {
        let span = [self.out.len() as u32, bytes.len() as u32];
        self.out.put(bytes);
        span
    }

    /// The same, with a zero after them, at which an interpreter can split a whole column.
    #[inline(always)]
    pub fn ended_text(&mut self, bytes: &[u8]) -> [u32; 2] {
        let span = self.text(bytes);
        self.out.push(0);
        span
    }

    /// Says that all text so far is of dictionaries.
    pub fn end_dictionaries(&mut self) {
        self.note_end(DICTIONARIES_END);
    }

    /// Adds the next column.
    pub fn column(&mut self, values: &[u8]) {
        self.note_end(self.next_start);
        self.next_start += 4;
        self.out.put(values);
    }

    fn note_end(&mut self, at: usize) {
        let end = self.out.len() as u32;
        self.out[at..at + 4].copy_from_slice(&end.to_le_bytes());
    }
}

/// The header of a column batch.
pub struct Columns {
    /// The number of its first row in the file.
    pub base: u64,
    /// How many rows it has.
    pub rows: usize,
    /// Text that starts before this place is a dictionary's, so many rows share it.
    pub dictionaries_end: usize,
    /// Where each column starts in the batch.
    pub starts: Vec<usize>,
}

/// Reads the header of a mapper's batch, if that is of columns.
pub fn take_columns(mut batch: &[u8]) -> Decoded<Option<Columns>> {
    let base = u64::from_le_bytes(take_array(&mut batch)?);
    let mut number = || take_array(&mut batch).map(u32::from_le_bytes);
    if number()? != MARK {
        return Ok(None);
    }
    let (rows, count, dictionaries_end) = (number()? as usize, number()?, number()? as usize);
    let starts = take(&mut batch, 4 * u64::from(count))?.as_chunks().0.iter();
    let starts = starts.map(|start| u32::from_le_bytes(*start) as usize).collect();
    Ok(Some(Columns { base, rows, dictionaries_end, starts }))
}

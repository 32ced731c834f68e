//! Records on their way to a mapper.

use std::ops::Range;

use arrow_array::RecordBatch;
use memchr::memmem::Finder;
use mrhost_wire::batch::Entry;
use mrhost_wire::{Buffer, ValueDecoder, take_varint};

use mrhost_base::error::Result;
use mrhost_base::types::{Type, write_cell};

/// Reads one split.
pub trait Reader {
    /// Fills an empty batch, unless the split has ended. Where batches end follows from the data alone.
    fn read(&mut self, batch: &mut Batch) -> Result<bool>;
}

/// Gives the rests of a split's rows after those were read, so that only the rows that a mapper keeps are decoded.
pub trait Rests {
    /// Says that the next rows to be asked for are the rising `rows`, and then any from `onward` on.
    fn select(&mut self, rows: Vec<u64>, onward: u64);

    /// Appends the rest of `row`. No row before `floor` will be asked for any more.
    fn write(&mut self, row: u64, floor: u64, out: &mut Buffer) -> Result<()>;
}

/// What stands for a rest that has stayed in the host. No rest starts with its first byte.
pub fn reference(row: u64) -> [u8; 9] {
    let mut bytes = [u8::MAX; 9];
    bytes[1..].copy_from_slice(&row.to_le_bytes());
    bytes
}

/// The row that `rest` refers to, if it is a reference.
pub fn referred_row(rest: &[u8]) -> Option<u64> {
    rest.strip_prefix(&[u8::MAX])?.try_into().ok().map(u64::from_le_bytes)
}

/// What a batch's taker can use besides whole rows. They stay the same through a split, and a reader may ignore them.
#[derive(Clone, Copy, Default)]
pub struct Wishes {
    pub columns: bool,
    /// A [`reference`] in the place of each rest.
    pub references: bool,
}

/// Some records of a split: as rows in the value encoding, or as columns.
pub struct Batch {
    pub wishes: Wishes,
    pub(crate) sought: Option<Finder<'static>>,
    /// How many records were left out, as in [`Self::seek`].
    pub unsought: usize,
    /// One for each field, in the place of `data` and `entries`. Offsets then count rows from `base`.
    pub columns: Option<RecordBatch>,
    pub has_references: bool,
    /// What the offsets of the entries count from. Offsets rise through a split, so one names a record.
    pub base: u64,
    pub data: Buffer,
    pub entries: Vec<Entry>,
    /// The offset of each record that could not be parsed, and why.
    pub unparsed: Vec<(u64, String)>,
    /// The text from `base` on, if the records were parsed from text.
    pub text: Buffer,
    /// In how many records invalid text was replaced.
    pub replaced: u64,
    /// The most memory that it may take. Past that it takes no more records, and [`Self::overflows`].
    pub most: usize,
    messages: usize,
}

impl Default for Batch {
    fn default() -> Self {
        let (data, text, most) = (Buffer::new(), Buffer::new(), i32::MAX as usize);
        Self {
            wishes: Wishes::default(),
            sought: None,
            unsought: 0,
            columns: None,
            has_references: false,
            base: 0,
            data,
            entries: Vec::new(),
            unparsed: Vec::new(),
            text,
            replaced: 0,
            most,
            messages: 0,
        }
    }
}

impl Batch {
    /// From now on, a reader may leave out the records that lack `text`.
    pub fn seek(&mut self, text: Option<&str>) {
        self.sought = text.map(|text| Finder::new(text).into_owned());
    }

    pub fn clear(&mut self) {
        self.unsought = 0;
        self.columns = None;
        self.has_references = false;
        self.data.clear();
        self.text.clear();
        self.entries.clear();
        self.unparsed.clear();
        (self.replaced, self.messages) = (0, 0);
    }

    #[inline(always)]
    pub fn overflows(&self) -> bool {
        self.data.len() + size_of::<Entry>() * self.entries.len() + self.messages > self.most
    }

    /// Adds the record that `write` encodes as a value, or else notes why it could not.
    #[inline(always)]
    pub fn push(
        &mut self,
        offset: u32,
        bare: bool,
        write: impl FnOnce(&[u8], &mut Buffer) -> Result<(), String>,
    ) {
        if self.overflows() {
            return;
        }
        let start = self.data.len();
        if let Err(message) = write(&self.text, &mut self.data) {
            // One that gave up at the limit stays, and is no bad record.
            if self.overflows() {
                return;
            }
            self.messages += 64 + message.len();
            self.data.truncate(start);
            return self.unparsed.push((self.base + u64::from(offset), message));
        }
        let mut record = &self.data[start..];
        if bare {
            _ = take_varint(&mut record);
        }
        self.entries.push(Entry {
            start: (self.data.len() - record.len()) as u32,
            end: self.data.len() as u32,
            offset,
        });
    }

    /// How many records it has.
    pub fn len(&self) -> usize {
        self.columns.as_ref().map_or(self.entries.len(), RecordBatch::num_rows)
    }

    /// About how many bytes its records are.
    pub fn size(&self) -> usize {
        let of_columns = |columns: &RecordBatch| {
            let sizes = columns.columns().iter().map(|array| array.to_data().get_slice_memory_size());
            sizes.map(Result::unwrap_or_default).sum()
        };
        self.columns.as_ref().map_or(self.text.len().max(self.data.len()), of_columns)
    }

    /// The offset of its record number `index`.
    pub fn offset_of(&self, index: usize) -> u64 {
        self.entries.get(index).map_or(self.base + index as u64, |entry| self.offset(entry))
    }

    /// From the offset of its first record to past that of its last.
    pub fn offsets(&self) -> Range<u64> {
        self.base..self.len().checked_sub(1).map_or(self.base, |last| self.offset_of(last) + 1)
    }

    pub fn offset(&self, entry: &Entry) -> u64 {
        self.base + u64::from(entry.offset)
    }

    /// The record at `offset` as the user knows it: its text, or else its fields as JSON.
    pub fn original(&self, offset: u64, of: &Type) -> Vec<u8> {
        let index = self.entries.partition_point(|entry| self.offset(entry) <= offset);
        if !self.text.is_empty() {
            let next_unparsed =
                self.unparsed.get(self.unparsed.partition_point(|(other, _)| *other <= offset));
            let next = self
                .entries
                .get(index)
                .map(|entry| self.offset(entry))
                .into_iter()
                .chain(next_unparsed.map(|(next, _)| *next));
            let end = next.min().map_or(self.text.len(), |next| (next - self.base) as usize);
            let text = &self.text[(offset - self.base) as usize..end];
            return text[..text.iter().rposition(|byte| !b"\r\n".contains(byte)).map_or(0, |last| last + 1)]
                .into();
        }
        let Some(entry) = self.entries[..index].last().filter(|entry| self.offset(entry) == offset) else {
            return Vec::new();
        };
        let (record, mut shown) = (&self.data[entry.range()], Buffer::new());
        if of.is_bare()
            || of.outweighs(record, false, self.most)
            || write_cell(of, &mut ValueDecoder(record), &mut shown).is_err()
        {
            record.into()
        } else {
            shown.to_vec()
        }
    }
}

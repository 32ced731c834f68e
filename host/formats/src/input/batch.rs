//! Records on their way to a mapper.

use mrhost_wire::batch::Entry;
use mrhost_wire::{Buffer, ValueDecoder, take_varint};

use mrhost_base::error::Result;
use mrhost_base::types::{Type, write_cell};

/// Reads one split.
pub trait Reader {
    /// Fills an empty batch, unless the split has ended. Where batches end follows from the data alone.
    fn read(&mut self, batch: &mut Batch) -> Result<bool>;
}

pub struct Batch {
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
    pub fn clear(&mut self) {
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

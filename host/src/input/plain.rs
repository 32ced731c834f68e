//! Reads records that need no parsing: lines, whole files, fixed lengths and a generator's numbers.

use std::ops::Range;

use mrhost_wire::batch::Entry;

use super::blocks::{Blocks, each_line, first_byte};
use super::file::Layout;
use super::{Batch, InputFile, Reader};
use crate::error::{Result, fail};
use crate::types::Type;

pub struct Plain<'f> {
    file: &'f InputFile,
    blocks: Blocks<'static>,
    /// An empty file is still one record, if files are records.
    owes_record: bool,
}

impl<'f> Plain<'f> {
    pub fn new(file: &'f InputFile, blocks: Blocks<'static>) -> Self {
        Self { file, blocks, owes_record: matches!(*file.layout, Layout::Whole) }
    }

    /// Sorts out the records of a batch that is not all text.
    fn check_each(&self, batch: &mut Batch) {
        std::mem::swap(&mut batch.data, &mut batch.text);
        for entry in std::mem::take(&mut batch.entries) {
            let valid = self.file.is_text(&batch.text[entry.range()]);
            batch.replaced += u64::from(!valid && self.file.input.options.replace_invalid);
            batch.push(entry.offset, false, |text, out| {
                let record = &text[entry.range()];
                if valid {
                    out.put(record)
                } else {
                    out.put(self.file.repair(record)?.as_bytes())
                }
                Ok(())
            });
        }
    }
}

impl Reader for Plain<'_> {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let Batch { base, data, entries, .. } = batch;
        let offset = self.blocks.next(data).map_err(|stop| self.file.stopped(stop))?;
        let Some(offset) = offset.or(self.owes_record.then_some(0)) else { return Ok(false) };
        (*base, self.owes_record) = (offset, false);
        let is_text = self.file.input.of == Type::Text;
        let mut push = |range: Range<usize>| {
            entries.push(Entry {
                start: range.start as u32,
                end: range.end as u32,
                offset: range.start as u32,
            })
        };
        match *self.file.layout {
            Layout::Fixed(size) if data.len() % size != 0 => {
                fail!(Input, "{} ends in the middle of a record of {size} bytes", self.file.source.name)
            }
            Layout::Fixed(size) => (0..data.len()).step_by(size).for_each(|start| push(start..start + size)),
            Layout::Whole => push(if is_text { first_byte(data, offset) } else { 0 }..data.len()),
            _ => each_line(data, first_byte(data, offset), push),
        }
        // As in Hadoop, the first line's offset is 0 with a byte order mark too.
        if let Some(first) = entries.first_mut() {
            first.offset = 0;
        }
        // Records of fixed length can cut a character in two.
        if is_text && (matches!(*self.file.layout, Layout::Fixed(_)) || !self.file.is_text(data)) {
            self.check_each(batch);
        }
        Ok(true)
    }
}

pub struct Numbers(pub Range<u64>);

impl Reader for Numbers {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        batch.base = self.0.start;
        for (offset, number) in (0..4096).zip(&mut self.0) {
            batch.push(offset, false, |_, out| {
                out.put_varint(number);
                Ok(())
            });
        }
        Ok(!batch.entries.is_empty())
    }
}

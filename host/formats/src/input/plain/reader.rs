//! Hands a mapper the records of any [`Shape`], where it can without copying them.

use std::ops::Range;
use std::sync::Arc;

use mrhost_wire::Buffer;

use super::shape::{Ending, Shape};
use crate::input::batch::{Batch, Reader};
use crate::input::blocks::{Blocks, Framing, after_break, first_byte};
use crate::input::file::{FileFormat, InputFile, Numbering, Scanner};
use mrhost_base::error::{Result, fail};
use mrhost_base::types::Type;

pub struct Plain(Arc<dyn Shape>);

impl Plain {
    pub fn of(shape: impl Shape + 'static) -> Arc<dyn FileFormat> {
        Arc::new(Self(Arc::new(shape)))
    }
}

impl FileFormat for Plain {
    fn reader<'f>(&'f self, file: &'f InputFile, range: Range<u64>) -> Result<Box<dyn Reader + 'f>> {
        Ok(Box::new(Records {
            file,
            shape: &*self.0,
            is_whole_file: file.is_all_in(&range),
            doubt: None,
            blocks: file.blocks(range, self.0.clone())?,
            owes_record: self.numbering() == Numbering::None,
        }))
    }

    fn bounds(&self, file: &InputFile, split_size: Option<u64>) -> Result<Vec<u64>> {
        self.0.bounds(file, split_size)
    }

    fn scanner(&self) -> Option<&dyn Scanner> {
        self.0.scanner()
    }

    fn framing(&self) -> Option<Arc<dyn Framing>> {
        Some(self.0.clone())
    }

    fn numbering(&self) -> Numbering {
        self.0.numbering()
    }
}

struct Records<'f> {
    file: &'f InputFile,
    shape: &'f dyn Shape,
    blocks: Blocks<'static>,
    is_whole_file: bool,
    /// What is wrong if no other block follows.
    doubt: Option<&'static str>,
    /// An empty file is still one record, if files are records.
    owes_record: bool,
}

impl Reader for Records<'_> {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let offset = self.blocks.next(&mut batch.data).map_err(|stop| self.file.stopped(stop))?;
        let Some(offset) = offset.or(self.owes_record.then_some(0)) else {
            if let Some(doubt) = self.doubt.take() {
                fail!(Input, "{}: {doubt}", self.file.source.name);
            }
            return Ok(false);
        };
        self.owes_record = false;
        batch.base = offset;

        // The first block may have a byte order mark, or be in doubt.
        if let Some(sought) = batch.sought.as_ref().filter(|_| offset > 0 && self.is_ready(&batch.data))
            && let Some(count) = self.shape.search(&batch.data, sought, &mut batch.entries)
        {
            self.doubt = None;
            batch.unsought = count.saturating_sub(batch.entries.len());
            return Ok(true);
        }
        let keeps_mark = self.file.input.of == Type::Bytes && self.shape.numbering() == Numbering::None;
        let start = if keeps_mark { 0 } else { first_byte(&batch.data, offset) };
        let ending = self.shape.records(&batch.data, start, &mut batch.entries);
        let may_be_all = self.is_whole_file && offset == 0 && batch.entries.len() == 1;
        self.doubt = if may_be_all { self.shape.doubt(&batch.data[start..]) } else { None };
        // As in Hadoop, the first record's offset is 0 with a byte order mark too.
        if let Some(first) = batch.entries.first_mut() {
            first.offset = 0;
        }
        match ending {
            Ending::Whole if self.is_ready(&batch.data) => {}
            Ending::Whole => self.copy_each(batch),
            Ending::BadRecord(why) => {
                let last = batch.entries.pop().map_or(offset, |last| batch.offset(&last));
                self.copy_each(batch);
                batch.unparsed.push((last, why));
            }
            Ending::Truncated(how) => fail!(Input, "{} {how}", self.file.source.name),
        }
        Ok(true)
    }
}

impl Records<'_> {
    /// Bytes must be valid text too, if they were decoded from another encoding.
    fn needs_text(&self) -> bool {
        self.file.input.of == Type::Text || self.file.encoding.is_some()
    }

    /// Whether the mapper can have all records of `block` as they are.
    fn is_ready(&self, block: &[u8]) -> bool {
        let is_valid =
            !self.needs_text() || (self.shape.cuts_between_characters() && self.file.is_text(block));
        is_valid && !(self.shape.joins_lines() && memchr::memchr(b'\r', block).is_some())
    }

    /// Checks and mends the records one by one.
    fn copy_each(&self, batch: &mut Batch) {
        std::mem::swap(&mut batch.data, &mut batch.text);
        let put = if self.shape.joins_lines() { put_with_line_feeds } else { Buffer::put };
        for entry in std::mem::take(&mut batch.entries) {
            let is_valid = !self.needs_text() || self.file.is_text(&batch.text[entry.range()]);
            batch.replaced += u64::from(!is_valid && self.file.input.options.replace_invalid);
            batch.push(entry.offset, false, |text, out| {
                let record = &text[entry.range()];
                match is_valid {
                    true => put(out, record),
                    false => put(out, self.file.repair(record)?.as_bytes()),
                }
                Ok(())
            });
        }
    }
}

fn put_with_line_feeds(out: &mut Buffer, mut record: &[u8]) {
    while let Some(at) = memchr::memchr(b'\r', record) {
        out.put(&record[..at]);
        out.push(b'\n');
        record = &record[after_break(record, at)..];
    }
    out.put(record);
}

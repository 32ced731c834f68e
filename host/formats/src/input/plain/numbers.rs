//! The input of a generator, which is no file but the numbers below its size.

use std::ops::Range;

use crate::input::batch::{Batch, Reader};
use crate::input::cut;
use crate::input::file::{FileFormat, InputFile};
use mrhost_base::error::Result;

/// A number is taken to stand for a row of this many bytes.
const WEIGHT: u64 = 100;
const MOST_SPLITS: u64 = 1 << 20;
const BATCH: u32 = 4096;

pub struct Numbers;

impl FileFormat for Numbers {
    fn reader<'f>(&'f self, _: &'f InputFile, range: Range<u64>) -> Result<Box<dyn Reader + 'f>> {
        Ok(Box::new(Counting(range)))
    }

    fn bounds(&self, file: &InputFile, split_size: Option<u64>) -> Result<Vec<u64>> {
        let count = cut::split_count(self.weight(0..file.source.size), split_size);
        Ok(cut::equal_parts(file.source.size, count.min(MOST_SPLITS)))
    }

    fn weight(&self, range: Range<u64>) -> u64 {
        (range.end - range.start).saturating_mul(WEIGHT)
    }
}

struct Counting(Range<u64>);

impl Reader for Counting {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        batch.base = self.0.start;
        for (offset, number) in (0..BATCH).zip(&mut self.0) {
            batch.push(offset, false, |_, out| {
                out.put_varint(number);
                Ok(())
            });
        }
        Ok(!batch.entries.is_empty())
    }
}

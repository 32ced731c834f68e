//! What sets one kind of plain record apart from another.

use std::ops::Range;

use memchr::memmem::Finder;
use mrhost_wire::batch::Entry;

use crate::input::blocks::Framing;
use crate::input::file::{InputFile, Numbering, Scanner};
use mrhost_base::error::Result;

pub trait Shape: Framing {
    /// Adds the records of a block, the first of which begins at `start`.
    fn records(&self, block: &[u8], start: usize, entries: &mut Vec<Entry>) -> Ending;

    /// Adds only the records that may have what is `sought`, and returns how many the block has; or else does nothing.
    fn search(&self, _block: &[u8], _sought: &Finder, _entries: &mut Vec<Entry>) -> Option<usize> {
        None
    }

    /// What is wrong if `block`, less a byte order mark, is all of a file and has just one record.
    fn doubt(&self, _block: &[u8]) -> Option<&'static str> {
        None
    }

    /// As [`crate::input::file::FileFormat::bounds`].
    fn bounds(&self, file: &InputFile, split_size: Option<u64>) -> Result<Vec<u64>>;

    fn scanner(&self) -> Option<&dyn Scanner> {
        None
    }

    fn numbering(&self) -> Numbering {
        Numbering::Lines
    }

    /// Whether the records of a block that is valid text are valid text too.
    fn cuts_between_characters(&self) -> bool {
        self.numbering() == Numbering::Lines
    }

    /// Whether a record can hold line breaks, which the mapper then gets as LF.
    fn joins_lines(&self) -> bool {
        false
    }
}

/// How a block ends.
pub enum Ending {
    Whole,
    /// Its last record is a bad one, for this reason.
    BadRecord(String),
    /// The file is cut short, as this says.
    Truncated(String),
}

#[inline(always)]
pub fn entry(range: Range<usize>) -> Entry {
    Entry { start: range.start as u32, end: range.end as u32, offset: range.start as u32 }
}

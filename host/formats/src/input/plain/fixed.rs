//! Records that their length alone decides: a fixed one, or that of the file.

use mrhost_wire::batch::Entry;

use super::shape::{Ending, Shape, entry};
use crate::input::blocks::Framing;
use crate::input::cut;
use crate::input::file::{InputFile, Numbering};
use mrhost_base::error::Result;

/// Records of so many bytes.
pub struct Fixed(pub usize);

impl Framing for Fixed {
    fn last_end(&self, bytes: &[u8]) -> Option<usize> {
        Some(bytes.len() / self.0 * self.0).filter(|&end| end > 0)
    }
}

impl Shape for Fixed {
    /// A byte order mark counts towards the first record's length, so it stays in it.
    fn records(&self, block: &[u8], _: usize, entries: &mut Vec<Entry>) -> Ending {
        let size = self.0;
        if !block.len().is_multiple_of(size) {
            return Ending::Truncated(format!("ends in the middle of a record of {size} bytes"));
        }
        entries.extend((0..block.len()).step_by(size).map(|start| entry(start..start + size)));
        Ending::Whole
    }

    fn bounds(&self, file: &InputFile, split_size: Option<u64>) -> Result<Vec<u64>> {
        let cuts = cut::even(file, split_size).into_iter().map(|cut| cut.next_multiple_of(self.0 as u64));
        Ok(cut::within(0..file.source.size, cuts))
    }

    fn numbering(&self) -> Numbering {
        Numbering::Offsets
    }
}

/// Each file is one record.
pub struct Whole;

impl Framing for Whole {
    fn last_end(&self, _: &[u8]) -> Option<usize> {
        None
    }
}

impl Shape for Whole {
    fn records(&self, block: &[u8], start: usize, entries: &mut Vec<Entry>) -> Ending {
        entries.push(entry(start..block.len()));
        Ending::Whole
    }

    fn bounds(&self, file: &InputFile, _: Option<u64>) -> Result<Vec<u64>> {
        Ok(vec![0, file.source.size])
    }

    fn numbering(&self) -> Numbering {
        Numbering::None
    }
}

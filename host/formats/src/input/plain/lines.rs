//! A record for each line.

use mrhost_wire::batch::Entry;

use super::shape::{Ending, Shape, entry};
pub use crate::input::blocks::Lines;
use crate::input::blocks::each_line;
use crate::input::cut;
use crate::input::file::InputFile;
use mrhost_base::error::Result;

impl Shape for Lines {
    fn records(&self, block: &[u8], start: usize, entries: &mut Vec<Entry>) -> Ending {
        each_line(block, start, |line| entries.push(entry(line)));
        Ending::Whole
    }

    fn bounds(&self, file: &InputFile, split_size: Option<u64>) -> Result<Vec<u64>> {
        cut::at_lines(file, split_size)
    }
}

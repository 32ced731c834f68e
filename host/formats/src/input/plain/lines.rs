//! A record for each line.

use memchr::memmem::Finder;
use memchr::{memchr2, memrchr2};
use mrhost_wire::batch::Entry;

use super::shape::{Ending, Shape, entry};
pub use crate::input::blocks::Lines;
use crate::input::blocks::{after_break, count_breaks, each_line};
use crate::input::cut;
use crate::input::file::InputFile;
use mrhost_base::error::Result;

impl Shape for Lines {
    fn records(&self, block: &[u8], start: usize, entries: &mut Vec<Entry>) -> Ending {
        each_line(block, start, |line| entries.push(entry(line)));
        Ending::Whole
    }

    fn search(&self, block: &[u8], sought: &Finder, entries: &mut Vec<Entry>) -> Option<usize> {
        let mut from = 0;
        while let Some(found) = sought.find(&block[from..]).map(|at| from + at) {
            let start = memrchr2(b'\n', b'\r', &block[from..found]).map_or(from, |at| from + at + 1);
            let end = memchr2(b'\n', b'\r', &block[found..]).map_or(block.len(), |at| found + at);
            entries.push(entry(start..end));
            from = after_break(block, end);
        }
        Some(count_breaks(block) as usize + usize::from(!matches!(block.last(), None | Some(b'\n' | b'\r'))))
    }

    fn bounds(&self, file: &InputFile, split_size: Option<u64>) -> Result<Vec<u64>> {
        cut::at_lines(file, split_size)
    }
}

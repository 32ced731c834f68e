//! A record for each so many lines, as in FASTQ.

use std::ops::Range;
use std::sync::Arc;

use mrhost_wire::Buffer;
use mrhost_wire::batch::Entry;

use super::shape::{Ending, Shape, entry};
use crate::input::blocks::{Framing, Lines, after_break, count_breaks, each_line};
use crate::input::cut;
use crate::input::file::{InputFile, Scan, Scanner};
use mrhost_base::error::Result;

/// Records of so many lines.
pub struct Groups(pub u64);

/// Where `text` goes on after `count` of its lines.
fn after_lines(text: &[u8], count: u64) -> usize {
    let mut lines = 0;
    let mut end = 0;
    each_line(text, 0, |line| {
        lines += 1;
        if lines == count {
            end = line.end;
        }
    });
    after_break(text, end)
}

impl Framing for Groups {
    fn last_end(&self, bytes: &[u8]) -> Option<usize> {
        let lines = &bytes[..Lines.last_end(bytes)?];
        let whole = count_breaks(lines) / self.0 * self.0;
        (whole > 0).then(|| after_lines(lines, whole))
    }
}

impl Shape for Groups {
    fn records(&self, block: &[u8], start: usize, entries: &mut Vec<Entry>) -> Ending {
        let mut record = start..start;
        let mut lines = 0;
        each_line(block, start, |line| {
            record = if lines == 0 { line } else { record.start..line.end };
            lines += 1;
            if lines == self.0 {
                entries.push(entry(record.clone()));
                lines = 0;
            }
        });
        // Editors leave blank lines at the end of a file.
        if lines == 0 || block[record.clone()].trim_ascii().is_empty() {
            return Ending::Whole;
        }
        entries.push(entry(record));
        Ending::BadRecord(format!("the last record has only {lines} of its {} lines", self.0))
    }

    fn bounds(&self, file: &InputFile, split_size: Option<u64>) -> Result<Vec<u64>> {
        cut::at_lines(file, split_size)
    }

    fn scanner(&self) -> Option<&dyn Scanner> {
        Some(self)
    }

    fn joins_lines(&self) -> bool {
        true
    }
}

/// Only the number of all lines before it tells whether a line starts a record.
impl Scanner for Groups {
    fn scan(&self, file: &InputFile, stretch: Range<u64>) -> Result<Scan> {
        let mut blocks = file.blocks(stretch, Arc::new(Lines))?;
        let mut block = Buffer::new();
        let mut scan = Scan::default();
        while blocks.next(&mut block).map_err(|stop| file.stopped(stop))?.is_some() {
            file.input.stop.check()?;
            scan.lines += count_breaks(&block);
        }
        Ok(scan)
    }

    fn settle(&self, file: &InputFile, bounds: &[u64], scans: &[Scan]) -> Result<Vec<u64>> {
        let mut before: u64 = 0;
        let mut cuts = Vec::new();
        for (ends, scan) in bounds.windows(2).zip(scans) {
            let lacking = before.next_multiple_of(self.0) - before;
            if lacking <= scan.lines {
                cuts.push(skip_lines(file, ends[0]..ends[1], lacking)?);
            }
            before += scan.lines;
        }
        Ok(cut::within(0..file.source.size, cuts))
    }
}

/// The offset after the first `count` lines of `stretch`.
fn skip_lines(file: &InputFile, stretch: Range<u64>, mut count: u64) -> Result<u64> {
    let mut blocks = file.blocks(stretch, Arc::new(Lines))?;
    let mut block = Buffer::new();
    while count > 0
        && let Some(offset) =
            blocks.next_of(cut::FIRST_WINDOW, &mut block).map_err(|stop| file.stopped(stop))?
    {
        match count.checked_sub(count_breaks(&block)) {
            Some(left) => count = left,
            None => return Ok(offset + after_lines(&block, count) as u64),
        }
    }
    Ok(blocks.offset)
}

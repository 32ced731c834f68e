//! Finds where rows start: at line breaks outside quotes.

use std::ops::Range;
use std::sync::Arc;

use mrhost_wire::Buffer;

use super::dialect::CsvDialect;
use crate::input::blocks::{Framing, Lines, after_break};
use crate::input::cut;
use crate::input::file::{InputFile, Scan, Scanner};
use mrhost_base::error::Result;

impl Framing for CsvDialect {
    fn last_end(&self, bytes: &[u8]) -> Option<usize> {
        let lines = &bytes[..Lines.last_end(bytes)?];
        if !self.ends_inside(lines, false) {
            return Some(lines.len());
        }
        let mut end = None;
        self.each_outside(lines, false, |stretch| {
            if let Some(at) = memchr::memrchr2(b'\n', b'\r', &lines[stretch.clone()]) {
                end = Some(stretch.start + at + 1);
            }
        });
        end
    }

    fn hint(&self) -> Option<&'static str> {
        self.quote.map(
            |_| "a quote that is never closed has this effect too; if quotes are just text, use --quote none",
        )
    }
}

/// Whether a line begins inside quotes depends on all that precedes it. So each stretch is scanned for both cases,
/// and then the answers are chained. What a scan finds is the stretch's first row, if it starts inside quotes.
impl Scanner for CsvDialect {
    fn scan(&self, file: &InputFile, stretch: Range<u64>) -> Result<Scan> {
        let mut blocks = file.blocks(stretch, Arc::new(Lines))?;
        let mut block = Buffer::new();
        let mut scan = Scan { ends_inside: [false, true], ..Scan::default() };
        while let Some(offset) = blocks.next(&mut block).map_err(|stop| file.stopped(stop))? {
            file.input.stop.check()?;
            let text = &block[..];
            let [from_outside, from_inside] = scan.ends_inside;
            if scan.found.is_none() {
                scan.found = self.first_row(text, from_inside).map(|at| offset + at as u64);
            }
            scan.ends_inside = [self.ends_inside(text, from_outside); 2];
            if from_inside != from_outside {
                scan.ends_inside[1] = self.ends_inside(text, from_inside);
            }
        }
        Ok(scan)
    }

    fn settle(&self, file: &InputFile, bounds: &[u64], scans: &[Scan]) -> Result<Vec<u64>> {
        let mut inside = false;
        let mut rows = Vec::new();
        for (&start, scan) in bounds.iter().zip(scans) {
            rows.extend(if inside { scan.found } else { Some(start) });
            inside = scan.ends_inside[usize::from(inside)];
        }
        Ok(cut::within(0..file.source.size, rows))
    }
}

impl CsvDialect {
    /// Where the row after the first line break outside quotes starts.
    fn first_row(&self, text: &[u8], inside: bool) -> Option<usize> {
        let mut first_break = None;
        self.each_outside(text, inside, |stretch| {
            let in_stretch = || Some(stretch.start + memchr::memchr2(b'\n', b'\r', &text[stretch.clone()])?);
            first_break = first_break.or_else(in_stretch);
        });
        first_break.map(|at| after_break(text, at))
    }
}

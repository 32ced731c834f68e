//! A record begins at each line that matches a pattern, as in FASTA or a log with stack traces.

use std::ops::Range;
use std::sync::Arc;

use mrhost_wire::Buffer;
use mrhost_wire::batch::Entry;

use super::shape::{Ending, Shape, entry};
use crate::input::blocks::{Framing, Lines, each_line};
use crate::input::boundary::Pattern;
use crate::input::cut;
use crate::input::file::InputFile;
use mrhost_base::error::Result;

pub struct Starts(pub Pattern);

impl Framing for Starts {
    fn last_end(&self, bytes: &[u8]) -> Option<usize> {
        let mut lines = &bytes[..Lines.last_end(bytes)?];
        loop {
            let text = lines.strip_suffix(b"\r\n").unwrap_or(&lines[..lines.len() - 1]);
            let start = memchr::memrchr2(b'\n', b'\r', text)? + 1;
            if self.0.is_match(&text[start..]) {
                return Some(start);
            }
            lines = &text[..start];
        }
    }

    /// All of the next line.
    fn lookahead(&self, most: usize) -> usize {
        most + 2 * "\r\n".len()
    }

    fn hint(&self) -> Option<&'static str> {
        Some("a --record-start that matches no line has this effect too")
    }
}

impl Shape for Starts {
    /// The lines before a file's first match are a record too, so that nothing is lost.
    fn records(&self, block: &[u8], start: usize, entries: &mut Vec<Entry>) -> Ending {
        each_line(block, start, |line| match entries.last_mut() {
            Some(record) if !self.0.is_match(&block[line.clone()]) => record.end = line.end as u32,
            _ => entries.push(entry(line)),
        });
        Ending::Whole
    }

    fn doubt(&self, block: &[u8]) -> Option<&'static str> {
        let first_line = &block[..memchr::memchr2(b'\n', b'\r', block).unwrap_or(block.len())];
        let is_unmatched = !self.0.is_match(first_line) && !block.trim_ascii().is_empty();
        is_unmatched.then_some("no line matches --record-start; if all are one record, use --format whole")
    }

    fn bounds(&self, file: &InputFile, split_size: Option<u64>) -> Result<Vec<u64>> {
        cut::search(file, split_size, |stretch| self.first_start(file, stretch))
    }

    fn joins_lines(&self) -> bool {
        true
    }
}

impl Starts {
    /// The first matching line that follows a line break in `stretch`.
    fn first_start(&self, file: &InputFile, stretch: Range<u64>) -> Result<Option<u64>> {
        let Some(first_line) = cut::line_start(file, stretch.clone())? else { return Ok(None) };
        let mut blocks = file.blocks(first_line..file.source.size, Arc::new(Lines))?;
        let mut block = Buffer::new();
        let mut found = None;
        while found.is_none()
            && blocks.offset <= stretch.end
            && let Some(offset) =
                blocks.next_of(cut::FIRST_WINDOW, &mut block).map_err(|stop| file.stopped(stop))?
        {
            file.input.stop.check()?;
            each_line(&block, 0, |line| {
                if found.is_none() && self.0.is_match(&block[line.clone()]) {
                    found = Some(offset + line.start as u64);
                }
            });
        }
        Ok(found.filter(|&start| start <= stretch.end))
    }
}

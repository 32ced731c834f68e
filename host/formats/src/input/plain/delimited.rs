//! Records that some bytes part, as with Hadoop's `textinputformat.record.delimiter`.
//!
//! The delimiters that count are those that a search from the file's start finds: `aaa` has one `aa`, at its start.

use std::ops::Range;

use memchr::memmem;
use mrhost_wire::batch::Entry;

use super::shape::{Ending, Shape, entry};
use crate::input::blocks::Framing;
use crate::input::boundary::Delimiter;
use crate::input::cut;
use crate::input::file::InputFile;
use mrhost_base::error::Result;

pub struct Delimited(pub Delimiter);

impl Framing for Delimited {
    fn last_end(&self, bytes: &[u8]) -> Option<usize> {
        let delimiter = self.0.bytes();
        let last = memmem::rfind(bytes, delimiter)?;
        match self.is_overlapped(bytes, last) {
            false => Some(last + delimiter.len()),
            true => memmem::find_iter(bytes, delimiter).last().map(|at| at + delimiter.len()),
        }
    }

    fn lookahead(&self, _: usize) -> usize {
        self.0.bytes().len()
    }

    fn hint(&self) -> Option<&'static str> {
        Some("a --record-delimiter that does not occur has this effect too")
    }
}

impl Shape for Delimited {
    fn records(&self, block: &[u8], mut start: usize, entries: &mut Vec<Entry>) -> Ending {
        let delimiter = self.0.bytes();
        for end in memmem::find_iter(block, delimiter) {
            // What has a delimiter in it is no byte order mark.
            entries.push(entry(if start <= end { start..end } else { 0..end }));
            start = end + delimiter.len();
        }
        if start < block.len() {
            entries.push(entry(start..block.len()));
        }
        Ending::Whole
    }

    /// Cuts after a delimiter that no earlier one overlaps, since that one counts whatever precedes it.
    fn bounds(&self, file: &InputFile, split_size: Option<u64>) -> Result<Vec<u64>> {
        let length = self.0.bytes().len();
        let find = |window: &[u8], part: Range<usize>| {
            let mut from = part.start;
            loop {
                let at = from + memmem::find(&window[from..], self.0.bytes())?;
                if at >= part.end || !self.is_overlapped(window, at) {
                    return (at < part.end).then_some(at + length);
                }
                from = at + 1;
            }
        };
        cut::search(file, split_size, |stretch| cut::first_in(file, stretch, length as u64 - 1, find))
    }

    fn cuts_between_characters(&self) -> bool {
        str::from_utf8(self.0.bytes()).is_ok()
    }
}

impl Delimited {
    /// Whether an earlier occurrence of the delimiter reaches into the one at `at`.
    fn is_overlapped(&self, bytes: &[u8], at: usize) -> bool {
        let reach = self.0.bytes().len() - 1;
        memmem::find(&bytes[at.saturating_sub(reach)..at + reach], self.0.bytes()).is_some()
    }

    /// A warning, if the file that starts with `head` has the delimiter only with other line breaks.
    pub fn check_line_breaks(&self, head: &[u8]) -> Option<String> {
        let delimiter = self.0.bytes();
        let lines: Vec<&[u8]> = delimiter.split(|&byte| byte == b'\n').collect();
        let is_found = |bytes: &[u8]| memmem::find(head, bytes).is_some();
        let other = [&b"\r\n"[..], b"\r"].map(|line_break| lines.join(line_break));
        let found = other.iter().find(|other| !is_found(delimiter) && is_found(other))?;
        let flag = format!("--record-delimiter '{}'", found.escape_ascii());
        Some(format!("the record delimiter does not match the line breaks of the file; use {flag}"))
    }
}

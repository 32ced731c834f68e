//! The layout of a WARC record (ISO 28500): a version, headers, an empty line, the content, and two line breaks.

use std::ops::Range;

use crate::input::blocks::Framing;

/// Common Crawl's headers are under 1 KiB, but for the odd long address.
const LARGEST_HEAD: usize = 1 << 20;
const VERSION: &[u8] = b"WARC/";

/// Where the parts of a record lie in a block.
pub struct Record {
    /// The version and the headers.
    pub head: Range<usize>,
    pub content: Range<usize>,
    pub end: usize,
}

pub struct Header<'b> {
    pub name: &'b [u8],
    pub value: &'b [u8],
}

/// Why no record could be taken.
pub enum Missing {
    /// Only empty lines are left.
    End,
    Unfinished,
    Damaged(&'static str),
}

impl Record {
    /// The record at `from`, or after the empty lines there.
    pub fn parse(block: &[u8], from: usize) -> Result<Self, Missing> {
        let start =
            from + block[from..].iter().position(|byte| !b"\r\n".contains(byte)).ok_or(Missing::End)?;
        if !block[start..].iter().zip(VERSION).all(|(byte, expected)| byte == expected) {
            return Err(Missing::Damaged("it does not start with `WARC/`"));
        }
        let head = start..start + head_length(&block[start..])?;
        let length = header(&block[head.clone()], "Content-Length")
            .and_then(|digits| str::from_utf8(digits).ok()?.parse::<usize>().ok())
            .ok_or(Missing::Damaged("it has no valid Content-Length"))?;
        let content = head.end..head.end.saturating_add(length);
        // Some writers leave out the second line break.
        let after_first = after_line_break(block, content.end)?;
        let end = after_line_break(block, after_first).unwrap_or(after_first);
        Ok(Self { head, content, end })
    }
}

/// The length of the lines up to and with the first empty one.
pub fn head_length(record: &[u8]) -> Result<usize, Missing> {
    let searched = &record[..record.len().min(LARGEST_HEAD)];
    let end = memchr::memchr_iter(b'\n', searched).find_map(|at| after_line_break(searched, at + 1).ok());
    match end {
        Some(end) => Ok(end),
        None if record.len() < LARGEST_HEAD => Err(Missing::Unfinished),
        None => Err(Missing::Damaged("its headers are larger than 1M")),
    }
}

fn after_line_break(block: &[u8], at: usize) -> Result<usize, Missing> {
    match block.get(at..) {
        Some([b'\r', b'\n', ..]) => Ok(at + 2),
        Some([b'\n', ..]) => Ok(at + 1),
        None | Some([] | [b'\r']) => Err(Missing::Unfinished),
        Some(_) => Err(Missing::Damaged("it does not end where its Content-Length says")),
    }
}

/// The headers of a record's head. A line that starts with a space or a tab continues the value before it.
pub fn headers(head: &[u8]) -> impl Iterator<Item = Header<'_>> {
    let ends = memchr::memchr_iter(b'\n', head).filter(|at| !matches!(head.get(at + 1), Some(b' ' | b'\t')));
    let mut start = 0;
    ends.filter_map(move |end| {
        let line = &head[std::mem::replace(&mut start, end + 1)..end];
        let colon = memchr::memchr(b':', line)?;
        Some(Header { name: line[..colon].trim_ascii(), value: line[colon + 1..].trim_ascii() })
    })
}

pub fn header<'b>(head: &'b [u8], name: &str) -> Option<&'b [u8]> {
    headers(head).find(|header| header.name.eq_ignore_ascii_case(name.as_bytes())).map(|header| header.value)
}

pub struct Lengths;

impl Framing for Lengths {
    fn last_end(&self, bytes: &[u8]) -> Option<usize> {
        let mut end = 0;
        loop {
            match Record::parse(bytes, end) {
                Ok(record) => end = record.end,
                // The reader is to see the damage, and report it.
                Err(Missing::Damaged(_)) if end == 0 => return Some(bytes.len()),
                Err(_) => return (end > 0).then_some(end),
            }
        }
    }

    fn lookahead(&self, _: usize) -> usize {
        LARGEST_HEAD + "\r\n\r\n".len()
    }
}

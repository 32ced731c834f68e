//! Finds where JSON values end, by their brackets and quotes alone. Whether they are valid is left to the parser.

use std::ops::Range;

use crate::input::blocks::{Framing, first_byte};
use crate::input::marks::Marks;

/// Where the value at `start` ends, unless it runs to the end of `text`.
pub fn value_end(text: &[u8], start: usize) -> Option<usize> {
    if !matches!(text.get(start)?, b'{' | b'[' | b'"') {
        let ends_it = |byte: &u8| byte.is_ascii_whitespace() || br#",[]{}""#.contains(byte);
        return text[start + 1..].iter().position(ends_it).map(|length| start + 1 + length);
    }
    let mut marks = Marks::new(text, start, *br#""\{}[]"#);
    let mut depth = 0usize;
    let mut is_in_string = false;
    loop {
        let at = marks.next()?;
        match (text[at], is_in_string) {
            (b'"', _) => is_in_string = !is_in_string,
            (b'\\', true) => marks.skip_to(at + 2),
            (b'{' | b'[', false) => depth += 1,
            (b'}' | b']', false) => depth -= 1,
            _ => {}
        }
        if depth == 0 && !is_in_string {
            return Some(at + 1);
        }
    }
}

/// The first place from `start` on that is not white space.
pub fn after_space(text: &[u8], start: usize) -> usize {
    text.len() - text[start..].trim_ascii_start().len()
}

/// Walks over values that follow each other, or over the items of arrays that do.
#[derive(Clone, Copy)]
pub struct Walk {
    opens_arrays: bool,
    pub is_in_array: bool,
}

/// Where a value lies.
pub struct Found {
    pub range: Range<usize>,
    /// If not, it runs to the end of the text.
    pub has_end: bool,
}

impl Walk {
    pub const VALUES: Self = Self { opens_arrays: false, is_in_array: false };
    pub const ITEMS: Self = Self { opens_arrays: true, is_in_array: false };

    /// The next value from `start` on.
    pub fn next(&mut self, text: &[u8], mut start: usize) -> Option<Found> {
        loop {
            start = after_space(text, start);
            match (text.get(start)?, self.is_in_array) {
                (b'[', false) if self.opens_arrays => self.is_in_array = true,
                (b']', true) => self.is_in_array = false,
                (b',', true) => {}
                _ => break,
            }
            start += 1;
        }
        let end = value_end(text, start);
        Some(Found { range: start..end.unwrap_or(text.len()), has_end: end.is_some() })
    }
}

/// A block ends just after a value, so one that starts inside an array starts with a comma or its closing bracket.
impl Framing for Walk {
    fn last_end(&self, bytes: &[u8]) -> Option<usize> {
        let start = after_space(bytes, first_byte(bytes, 0));
        let is_in_array = self.opens_arrays && matches!(bytes.get(start), Some(b',' | b']'));
        let mut walk = Self { is_in_array, ..*self };
        let mut end = None;
        while let Some(Found { range, has_end: true }) = walk.next(bytes, end.unwrap_or(start)) {
            end = Some(range.end);
        }
        end
    }

    /// The comma and indentation before a value are in its block.
    fn lookahead(&self, _most: usize) -> usize {
        1 << 10
    }

    fn hint(&self) -> Option<&'static str> {
        Some("a bracket or quote that is never closed has this effect too")
    }
}

/// The values of a line that has several objects, arrays or strings, and nothing else.
pub fn glued(line: &[u8]) -> Option<Vec<Range<usize>>> {
    let mut values = Vec::new();
    let mut start = after_space(line, 0);
    while start < line.len() {
        let end = value_end(line, start).filter(|_| matches!(line[start], b'{' | b'[' | b'"'));
        values.push(start..end.or((line[start] == b'{' && !values.is_empty()).then_some(line.len()))?);
        start = after_space(line, end.unwrap_or(line.len()));
    }
    (values.len() > 1).then_some(values)
}

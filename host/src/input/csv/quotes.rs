//! Tells which parts of CSV are inside quotes, which is all that cutting it needs.
//!
//! A quote opens only at the start of a cell, after any padding. Inside, two quotes stand for one.

use std::ops::Range;

pub fn is_padding(byte: u8, delimiter: u8) -> bool {
    matches!(byte, b' ' | b'\t') && byte != delimiter
}

/// Where the quote that is open at `at` closes.
#[inline]
pub fn closing(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr::memchr(b'"', &text[at..])?;
        if text.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

/// Whether the quote at `at`, which is outside quotes, opens one.
#[inline]
pub fn opens(text: &[u8], at: usize, delimiter: u8) -> bool {
    text[..at]
        .iter()
        .rfind(|&&byte| !is_padding(byte, delimiter))
        .is_none_or(|&byte| matches!(byte, b'\n' | b'\r') || byte == delimiter)
}

/// The stretches of `text` outside quotes. It starts a line, `inside` quotes or not.
pub fn outside(text: &[u8], delimiter: u8, inside: bool) -> impl Iterator<Item = Range<usize>> {
    let mut next = if inside { closing(text, 0).map(|at| at + 1) } else { Some(0) };
    std::iter::from_fn(move || {
        let start = next?;
        let opening = memchr::memchr_iter(b'"', &text[start..])
            .map(|at| start + at)
            .find(|&at| opens(text, at, delimiter));
        next = opening.and_then(|at| closing(text, at + 1)).map(|at| at + 1);
        Some(start..opening.unwrap_or(text.len()))
    })
}

pub fn ends_inside(text: &[u8], delimiter: u8, inside: bool) -> bool {
    outside(text, delimiter, inside).last().is_none_or(|last| last.end < text.len())
}

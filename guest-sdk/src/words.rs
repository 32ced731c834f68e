//! Splits text into words, 64 bytes at a time.
#![allow(unsafe_code)]

use crate::window;

/// The words of `text`: what lies between spaces, tabs, line feeds, carriage returns and form feeds.
///
/// It gives what `str::split_ascii_whitespace` gives, about twice as fast in a plugin.
///
/// ```
/// assert!(mrhost_sdk::words(" to be\tor ").eq(["to", "be", "or"]));
/// ```
#[inline(always)]
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut words = Words { text, base: 0, starts: 0, ends: 0, open: false };
    words.load();
    words
}

struct Words<'a> {
    text: &'a str,
    /// Where the 64 bytes lie that the masks cover.
    base: usize,
    /// A bit for the first byte of each word not yet returned.
    starts: u64,
    /// A bit for the byte after each word not yet returned.
    ends: u64,
    /// Whether the last of the 64 bytes is inside a word.
    open: bool,
}

impl Words<'_> {
    #[inline(always)]
    #[allow(clippy::redundant_closure, reason = "a function with a target feature is no `FnOnce`")]
    fn load(&mut self) {
        let rest = &self.text.as_bytes()[self.base..];
        let spaces = window::peek(rest, |chunk| spaces(chunk)).unwrap_or_else(|| spaces_of_copy(rest));
        let inside = !spaces & if rest.len() < 64 { (1 << rest.len()) - 1 } else { u64::MAX };
        let after_inside = inside << 1 | u64::from(self.open);
        (self.starts, self.ends) = (inside & !after_inside, !inside & after_inside);
        self.open = inside >> 63 == 1;
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a str> {
        while self.starts == 0 {
            if self.base + 64 >= self.text.len() {
                return None;
            }
            self.base += 64;
            self.load();
        }
        let start = self.base + self.starts.trailing_zeros() as usize;
        self.starts &= self.starts - 1;
        // A word that is open at the 64th byte ends in a later stretch, at the text's end at the latest.
        while self.ends == 0 {
            self.base += 64;
            self.load();
        }
        let end = self.base + self.ends.trailing_zeros() as usize;
        self.ends &= self.ends - 1;
        // SAFETY: both lie in the text, at its edge or beside an ASCII byte, so between characters.
        Some(unsafe { self.text.get_unchecked(start..end) })
    }
}

#[inline(never)]
fn spaces_of_copy(bytes: &[u8]) -> u64 {
    let (mut chunk, length) = ([0; 64], bytes.len().min(64));
    chunk[..length].copy_from_slice(&bytes[..length]);
    spaces(&chunk)
}

/// A bit for each byte that parts words.
#[cfg(target_arch = "wasm32")]
#[target_feature(enable = "simd128")]
#[inline]
fn spaces(chunk: &[u8; 64]) -> u64 {
    use std::arch::wasm32::{
        u8x16, u8x16_bitmask, u8x16_eq, u8x16_splat, u8x16_swizzle, v128_and, v128_load,
    };
    // The five separators differ in their low four bits, so one look-up finds each byte's only candidate.
    let candidates = u8x16(b' ', 0, 0, 0, 0, 0, 0, 0, 0, b'\t', b'\n', 0, 0x0c, b'\r', 0, 0);
    let quarter = |index: usize| {
        // SAFETY: these 16 bytes lie in the chunk, and the load needs no alignment.
        let bytes = unsafe { v128_load(chunk[16 * index..][..16].as_ptr().cast()) };
        let found = u8x16_eq(u8x16_swizzle(candidates, v128_and(bytes, u8x16_splat(15))), bytes);
        u64::from(u8x16_bitmask(found)) << (16 * index)
    };
    quarter(0) | quarter(1) | quarter(2) | quarter(3)
}

#[cfg(not(target_arch = "wasm32"))]
fn spaces(chunk: &[u8; 64]) -> u64 {
    chunk.iter().rev().fold(0, |mask, byte| mask << 1 | u64::from(byte.is_ascii_whitespace()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn words_are_those_of_the_standard_library() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet =
            [" ", "\t", "\n", "\r", "\x0c", "\x0b", "\0", "é", "a", &"b".repeat(31), &"c".repeat(64)];
        for _ in 0..5000 {
            let text: String = (0..random.usize(..24)).map(|_| random.choice(alphabet).unwrap()).collect();
            assert!(super::words(&text).eq(text.split_ascii_whitespace()), "{text:?}");
            let batch = format!("{text}{}", "x".repeat(random.usize(..99)));
            let piece = &batch[..text.len()];
            let equal = crate::window::with(batch.as_bytes(), || {
                super::words(piece).eq(text.split_ascii_whitespace())
            });
            assert!(equal, "{text:?} in a batch");
        }
    }
}

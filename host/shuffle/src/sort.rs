//! Sorts an index of the pairs in an arena.
//!
//! An entry of the index is one number. From the top: eleven bytes of the key, one byte for the key's length, and
//! the pair's 32-bit offset, which keeps the sort stable. Entries that tie on keys that go on are made again from
//! later bytes. Where a short [`Code`] can stand for the whole key, those are sorted by their digits instead.

use std::ops::Range;

use mrhost_wire::Decoded;
use mrhost_wire::batch::take_pair;

use super::code::{Code, Spans};
use super::head::{common_prefix, head, prefetch};
use super::radix::{CODE_BITS, OFFSET_BITS, radix_sort};
use mrhost_base::error::Result;

const PREFIX: usize = 11;
/// In place of a length: the key has more bytes than the entry stands for.
const GOES_ON: u8 = u8::MAX;
/// For fewer entries it does not pay to make a code.
const WORTH_A_CODE: usize = 1024;
/// Pairs are fetched this many entries before they are needed.
const AHEAD: usize = 16;

/// The entry for `key`, which lies in `around`.
#[inline(always)]
pub fn entry(around: &[u8], key: &[u8], offset: u32) -> u128 {
    head(around, key, PREFIX).swap_bytes() | tail(key, PREFIX, offset)
}

#[inline(always)]
fn tail(key: &[u8], covered: usize, offset: u32) -> u128 {
    let length = if key.len() > covered { GOES_ON } else { key.len() as u8 };
    u128::from(length) << 32 | u128::from(offset)
}

#[inline(always)]
fn goes_on(entry: u128) -> bool {
    (entry >> 32) as u8 == GOES_ON
}

/// How many entries at the front of a sorted index are still to be put in order among themselves.
#[inline(always)]
fn leading_ties(index: &[u128]) -> usize {
    match index {
        &[first, second, ..] if first >> 32 == second >> 32 && goes_on(first) => {
            index.iter().take_while(|&&entry| entry >> 32 == first >> 32).count()
        }
        _ => 0,
    }
}

/// Calls `each` with every pair in order: with the arena from the pair's start on, and the pair's length.
///
/// `spans` are those of all keys.
#[inline(always)]
pub fn each_sorted(
    pairs: &[u8],
    index: &mut [u128],
    spans: &Spans,
    mut each: impl FnMut(&[u8], usize) -> Result<()>,
) -> Result<()> {
    let code = Code::new(spans, CODE_BITS);
    let reach = (pairs.len() / index.len().max(1)).min(128);
    if code.is_whole && index.len() >= WORTH_A_CODE {
        let index = sort_by_whole_code(pairs, index, &code)?;
        let pair = |entry: u64| &pairs[entry as usize % (1 << OFFSET_BITS)..];
        for (position, &entry) in index.iter().enumerate() {
            fetch(index.get(position + AHEAD).map(|&later| pair(later)), reach);
            each(pair(entry), length(pair(entry))?)?;
        }
        return Ok(());
    }

    let mut sort = Sort { pairs, stretches: Vec::new() };
    let depth = sort.encode(index, spans, 0)?.unwrap_or(PREFIX);
    index.sort_unstable();
    // Ties are settled only as they come up, so that each pair is fetched from memory once.
    let mut settled = 0;
    for position in 0..index.len() {
        fetch(index.get(position + AHEAD).map(|&later| sort.pair(later)), reach);
        if position >= settled
            && let ties @ 2.. = leading_ties(&index[position..])
        {
            settled = position + ties;
            sort.settle(&mut index[position..settled], depth)?;
        }
        let pair = sort.pair(index[position]);
        each(pair, length(pair)?)?;
    }
    Ok(())
}

/// Starts to fetch a pair, up to `reach` bytes into it.
#[inline(always)]
fn fetch(pair: Option<&[u8]>, reach: usize) {
    if let Some(pair) = pair.and_then(|pair| pair.get(..=reach)) {
        prefetch(&pair[0]);
        prefetch(&pair[reach / 2]);
        prefetch(&pair[reach]);
    }
}

#[inline(always)]
fn length(pair: &[u8]) -> Decoded<usize> {
    let mut rest = pair;
    take_pair(&mut rest)?;
    Ok(pair.len() - rest.len())
}

/// Returns narrow entries in order, in half the room of the index.
#[inline(never)]
fn sort_by_whole_code<'i>(pairs: &[u8], index: &'i mut [u128], code: &Code) -> Decoded<&'i [u64]> {
    let count = index.len();
    let (narrow, scratch) = bytemuck::cast_slice_mut::<u128, u64>(index).split_at_mut(count);
    let mut rest = pairs;
    for entry in &mut *narrow {
        let offset = pairs.len() - rest.len();
        *entry = code.of(pairs, take_pair(&mut rest)?.0) << OFFSET_BITS | offset as u64;
    }
    if !narrow.is_sorted() {
        radix_sort(narrow, scratch, code.bits);
    }
    Ok(narrow)
}

struct Sort<'p> {
    pairs: &'p [u8],
    stretches: Vec<Stretch>,
}

/// Entries that are sorted, and may have ties.
struct Stretch {
    entries: Range<usize>,
    /// The bytes of key that tied entries share.
    depth: usize,
}

impl<'p> Sort<'p> {
    /// The pair of an entry, and all that follows it.
    #[inline(always)]
    fn pair(&self, entry: u128) -> &'p [u8] {
        &self.pairs[entry as u32 as usize..]
    }

    #[inline(always)]
    fn key(&self, entry: u128, depth: usize) -> Decoded<&'p [u8]> {
        take_pair(&mut self.pair(entry)).map(|(key, _)| &key[depth..])
    }

    /// Sorts entries whose keys share `depth` bytes.
    #[inline(never)]
    fn settle(&mut self, ties: &mut [u128], depth: usize) -> Decoded<()> {
        self.stretches.push(Stretch { entries: 0..ties.len(), depth });
        while let Some(Stretch { entries, depth }) = self.stretches.pop() {
            let next_ties = |start| Some(start..start + leading_ties(&ties[start..entries.end]));
            let Some(found) = entries.clone().filter_map(next_ties).find(|found| !found.is_empty()) else {
                continue;
            };
            if found.end < entries.end {
                self.stretches.push(Stretch { entries: found.end..entries.end, depth });
            }
            let depth = self.reenter(&mut ties[found.clone()], depth)?;
            ties[found.clone()].sort_unstable();
            self.stretches.push(Stretch { entries: found, depth });
        }
        Ok(())
    }

    /// Makes entries again, of the bytes from `depth` on in which their keys differ. Returns the depth after those.
    fn reenter(&self, index: &mut [u128], depth: usize) -> Decoded<usize> {
        let depth = depth + self.shared(index, depth)?;
        if index.len() >= WORTH_A_CODE {
            let mut spans = Spans::default();
            for &tie in &*index {
                spans.add(self.pairs, self.key(tie, depth)?);
            }
            if let Some(depth) = self.encode(index, &spans, depth)? {
                return Ok(depth);
            }
        }
        for tie in index {
            *tie = entry(self.pairs, self.key(*tie, depth)?, *tie as u32);
        }
        Ok(depth + PREFIX)
    }

    /// Makes entries of codes, if those stand for more bytes than plain entries. Returns the depth after them.
    #[inline(never)]
    fn encode(&self, index: &mut [u128], spans: &Spans, depth: usize) -> Decoded<Option<usize>> {
        let code = Code::new(spans, 63);
        if code.covered <= PREFIX || code.bits == 0 && !code.is_whole {
            return Ok(None);
        }
        for entry in index {
            let key = self.key(*entry, depth)?;
            *entry = u128::from(code.of(self.pairs, key)) << 64 | tail(key, code.covered, *entry as u32);
        }
        Ok(Some(depth + code.covered))
    }

    /// How many bytes from `depth` on all keys share.
    fn shared(&self, index: &[u128], depth: usize) -> Decoded<usize> {
        let mut shared = self.key(index[0], depth)?;
        for &entry in &index[1..] {
            let key = self.key(entry, depth)?;
            shared = &shared[..common_prefix(shared, key)];
            if shared.is_empty() {
                break;
            }
        }
        Ok(shared.len())
    }
}

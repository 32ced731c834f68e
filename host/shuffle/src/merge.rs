//! Merges runs with a tree of losers. Equal keys keep the order of their runs.

use std::ops::Range;

use mrhost_wire::Buffer;
use mrhost_wire::batch::take_pair;

use super::head::{common_prefix, head};
use super::run::Blocks;
use super::{KeyRange, Run, RunWriter};
use mrhost_base::error::Result;

/// A rank is one number. From the top: this many bytes of a key, one byte for how many of them there are (one
/// more if the key goes on), and 16 bits for the run. It leaves out the bytes that all keys start with.
const PREFIX: usize = 13;
/// The rank of a run that has ended.
const ENDED: u128 = u128::MAX;

struct Cursor<'r> {
    blocks: Blocks<'r>,
    block: Buffer,
    /// The current pair with its frame, and the key in that.
    pair: Range<usize>,
    key: Range<usize>,
    /// The rank of what follows the prefix of the key.
    rest: u128,
}

impl<'r> Cursor<'r> {
    fn new(run: &'r Run) -> Self {
        Self { blocks: run.blocks(0), block: Buffer::new(), pair: 0..0, key: 0..0, rest: 0 }
    }

    /// Moves on to the first pair from `start` on, if there is one. It reads on from where it is, unless the
    /// index knows a later block.
    fn skip_to(&mut self, run: &'r Run, start: &[u8]) -> Result<bool> {
        let marked = run.index.offset_before(start);
        if marked >= self.blocks.offset {
            self.blocks = run.blocks(marked);
            self.block.clear();
            self.pair = 0..0;
        }
        while self.pair.is_empty() || self.key() < start {
            if !self.step()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline(always)]
    fn key(&self) -> &[u8] {
        &self.block[self.key.clone()]
    }

    #[inline(always)]
    fn value(&self) -> &[u8] {
        &self.block[self.key.end..self.pair.end]
    }

    #[inline(always)]
    fn rank(&mut self, run: usize, shared: usize) -> u128 {
        let key = self.block.get(self.key.start + shared..self.key.end).unwrap_or_default();
        self.rest = rank(&self.block, &key[key.len().min(PREFIX)..], run);
        rank(&self.block, key, run)
    }

    /// Moves to the next pair, if there is one.
    #[inline(always)]
    fn step(&mut self) -> Result<bool> {
        let mut start = self.pair.end;
        if start == self.block.len() {
            start = 0;
            self.pair = 0..0;
            if !self.blocks.next(&mut self.block)? {
                return Ok(false);
            }
        }
        let mut rest = &self.block[start..];
        let (key, value) = take_pair(&mut rest)?;
        let end = self.block.len() - rest.len();
        self.key = end - value.len() - key.len()..end - value.len();
        self.pair = start..end;
        Ok(true)
    }
}

#[inline(always)]
fn rank(around: &[u8], key: &[u8], run: usize) -> u128 {
    head(around, key, PREFIX).swap_bytes() | (key.len().min(PREFIX + 1) as u128) << 16 | run as u128
}

/// Whether two ranks say nothing about the order of their keys.
#[inline(always)]
fn undecided(one: u128, other: u128) -> bool {
    (one ^ other) >> 16 == 0 && (one >> 16) as u8 as usize == PREFIX + 1
}

pub struct Merge<'r> {
    runs: &'r [Run],
    /// What all their keys start with.
    shared: &'r [u8],
    cursors: Vec<Cursor<'r>>,
    /// The winner, then for each inner node the rank that lost there.
    tree: Vec<u128>,
    /// The end of the range, and the rank of that.
    end: Option<Vec<u8>>,
    end_rank: u128,
}

impl<'r> Merge<'r> {
    pub fn new(runs: &'r [Run]) -> Self {
        let of_each = runs.iter().filter_map(|run| run.shared.as_deref());
        let shared = of_each.reduce(|one, other| &one[..common_prefix(one, other)]).unwrap_or_default();
        Self { runs, shared, cursors: Vec::new(), tree: vec![ENDED], end: None, end_rank: ENDED }
    }

    /// Moves to a range of keys. Over ranges in rising order, no block is read twice.
    pub fn enter(&mut self, range: &KeyRange) -> Result<()> {
        if self.end.as_ref() != Some(&range.start) || self.peek().is_some() {
            self.seek(&range.start)?;
        }
        self.end.clone_from(&range.end);
        self.end_rank = range.end.as_ref().map_or(ENDED, |end| self.rank_of_end(end));
        Ok(())
    }

    fn rank_of_end(&self, end: &[u8]) -> u128 {
        match end.strip_prefix(self.shared) {
            Some(own) => rank(end, own, 0),
            None if end < self.shared => 0,
            None => ENDED,
        }
    }

    fn seek(&mut self, start: &[u8]) -> Result<()> {
        let count = self.runs.len();
        if self.end.as_deref().is_none_or(|end| start < end) {
            self.cursors = self.runs.iter().map(Cursor::new).collect();
        }
        let mut winners = vec![ENDED; 2 * count.max(1)];
        for (index, (cursor, run)) in self.cursors.iter_mut().zip(self.runs).enumerate() {
            if cursor.skip_to(run, start)? {
                winners[count + index] = cursor.rank(index, self.shared.len());
            }
        }
        self.tree = vec![ENDED; count.max(1)];
        for node in (1..count).rev() {
            let (left, right) = (winners[2 * node], winners[2 * node + 1]);
            (winners[node], self.tree[node]) =
                if self.precedes(left, right) { (left, right) } else { (right, left) };
        }
        self.tree[0] = winners[1];
        Ok(())
    }

    #[inline(always)]
    fn cursor(&self, rank: u128) -> &Cursor<'r> {
        &self.cursors[rank as u16 as usize]
    }

    #[inline(always)]
    fn precedes(&self, one: u128, other: u128) -> bool {
        if !undecided(one, other) {
            return one < other;
        }
        // Most keys end within the bytes of a second rank.
        let (one_rest, other_rest) = (self.cursor(one).rest, self.cursor(other).rest);
        if undecided(one_rest, other_rest) { self.precedes_by_key(one, other) } else { one_rest < other_rest }
    }

    #[inline(never)]
    fn precedes_by_key(&self, one: u128, other: u128) -> bool {
        (self.cursor(one).key(), one) < (self.cursor(other).key(), other)
    }

    /// The key and value of the first pair that is left in the range.
    #[inline(always)]
    pub fn peek(&self) -> Option<(&[u8], &[u8])> {
        let winner = self.tree[0];
        let tied = undecided(winner, self.end_rank);
        if winner >= self.end_rank && !tied {
            return None;
        }
        let cursor = self.cursor(winner);
        if tied && self.end.as_deref().is_some_and(|end| cursor.key() >= end) {
            return None;
        }
        Some((cursor.key(), cursor.value()))
    }

    /// Appends the pair that [`Self::peek`] returned to a run.
    #[inline(always)]
    pub(super) fn copy_to(&self, writer: &mut RunWriter) -> Result<()> {
        let cursor = self.cursor(self.tree[0]);
        writer.push(&cursor.block[cursor.pair.start..], cursor.pair.len())
    }

    /// Drops the pair that [`Self::peek`] returned.
    #[inline(always)]
    pub fn pop(&mut self) -> Result<()> {
        self.pop_for_same_key().map(drop)
    }

    /// As [`Self::pop`]. Where it is plain that the next pair has the same key, it returns the value of that.
    #[inline(always)]
    pub fn pop_for_same_key(&mut self) -> Result<Option<&[u8]>> {
        let last = self.tree[0];
        let run = last as u16 as usize;
        let cursor = &mut self.cursors[run];
        let last_rest = cursor.rest;
        let mut winner = if cursor.step()? { cursor.rank(run, self.shared.len()) } else { ENDED };
        // The same key again in the same run still wins.
        if winner == last && cursor.rest == last_rest && !undecided(last_rest, last_rest) {
            return Ok(Some(self.cursors[run].value()));
        }
        let mut node = (self.cursors.len() + run) / 2;
        while node > 0 {
            let other = self.tree[node];
            let lost = self.precedes(other, winner);
            self.tree[node] = std::hint::select_unpredictable(lost, winner, other);
            winner = std::hint::select_unpredictable(lost, other, winner);
            node /= 2;
        }
        self.tree[0] = winner;
        Ok(None)
    }
}

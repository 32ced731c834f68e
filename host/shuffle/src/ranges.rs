//! Cuts a range of keys into smaller ones of about equal bytes, so that several threads can merge it.

use super::Run;
use super::run::BLOCK;

/// The keys from `start` up to but not including `end`. The default is all keys.
#[derive(Clone, Debug, Default)]
pub struct KeyRange {
    pub start: Vec<u8>,
    pub end: Option<Vec<u8>>,
}

/// How the bytes of some runs are spread over their keys, as far as their indexes tell.
pub struct Outline<'r> {
    /// In order: a key, and the bytes of its run since that run's previous mark.
    marks: Vec<(&'r [u8], u64)>,
    /// About how many bytes are read in vain for each range.
    pub overhead: u64,
}

impl<'r> Outline<'r> {
    pub fn new(runs: &'r [Run]) -> Self {
        let mut marks = Vec::new();
        for run in runs {
            let compression = run.size as f64 / run.length as f64;
            let mut before = 0;
            for mark in &run.index.marks {
                marks.push((&*mark.key, ((mark.offset - before) as f64 * compression) as u64));
                before = mark.offset;
            }
        }
        marks.sort_by_key(|&(key, _)| key);
        let overhead =
            runs.iter().map(|run| (run.size / (run.index.marks.len() as u64 + 1) + BLOCK as u64) / 2).sum();
        Self { marks, overhead }
    }

    /// Cuts `range` about every `size` bytes. `group` gives the part of a key at which a cut may be made.
    pub fn cut(
        &self,
        range: &KeyRange,
        size: u64,
        mut group: impl FnMut(&'r [u8]) -> Option<&'r [u8]>,
    ) -> Vec<KeyRange> {
        let first = self.marks.partition_point(|(key, _)| **key < *range.start);
        let inside = self.marks[first..]
            .iter()
            .take_while(|(key, _)| range.end.as_deref().is_none_or(|end| *key < end));
        let mut ranges = Vec::new();
        let mut start = &range.start[..];
        let mut filled = 0;
        for &(key, bytes) in inside {
            filled += bytes;
            if filled >= size
                && let Some(cut) = group(key).filter(|cut| *cut > start)
            {
                ranges.push(KeyRange { start: start.into(), end: Some(cut.into()) });
                start = cut;
                filled = 0;
            }
        }
        ranges.push(KeyRange { start: start.into(), end: range.end.clone() });
        ranges
    }
}

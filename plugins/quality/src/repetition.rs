//! Measures how much of a text repeats. The first occurrence of anything is no repeat.

use std::cell::Cell;
use std::cmp::Reverse;
use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;

use crate::rules::share;

type Set<T> = std::collections::HashSet<T, foldhash::fast::FixedState>;
type Map<K, V> = std::collections::HashMap<K, V, foldhash::fast::FixedState>;

/// Of lines or paragraphs.
#[derive(Default)]
pub struct Repeats {
    pub all: usize,
    repeated: usize,
    /// The characters of those that are repeats.
    pub characters: usize,
}

impl Repeats {
    fn among<T: Hash + Eq + Copy>(pieces: impl Iterator<Item = T>, length: impl Fn(T) -> usize) -> Self {
        let mut seen = Set::default();
        let mut repeats = Self::default();
        for piece in pieces {
            repeats.all += 1;
            if !seen.insert(piece) {
                repeats.repeated += 1;
                repeats.characters += length(piece);
            }
        }
        repeats
    }

    pub fn share(&self) -> f64 {
        share(self.repeated, self.all)
    }
}

/// Paragraphs lie between blank lines.
pub fn lines_and_paragraphs(text: &str) -> (Repeats, Repeats) {
    let lines: Vec<&str> = text.lines().collect();
    let paragraphs = lines.split(|line| line.trim().is_empty()).filter(|lines| !lines.is_empty());
    let length = |lines: &[&str]| lines.iter().map(|line| line.chars().count() + 1).sum::<usize>() - 1;
    (
        Repeats::among(paragraphs.clone().flatten(), |line| line.chars().count()),
        Repeats::among(paragraphs, length),
    )
}

/// The runs of words in a text, by their hashes.
pub struct Runs {
    /// For each word, and for the end: a hash of the words before it, and their characters.
    before: Vec<(u64, usize)>,
    /// A length at which no run repeats, so that no longer one can.
    unique_from: Cell<usize>,
}

const FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;

impl Runs {
    pub fn new(words: &[&str]) -> Self {
        let mut before = Vec::with_capacity(words.len() + 1);
        let (mut hash, mut characters) = (0u64, 0);
        before.push((hash, characters));
        for word in words {
            hash = hash.wrapping_mul(FACTOR).wrapping_add(FixedState::default().hash_one(word));
            characters += word.chars().count();
            before.push((hash, characters));
        }
        Self { before, unique_from: Cell::new(usize::MAX) }
    }

    /// The hash and the characters of each run of `length` words.
    fn of(&self, length: usize) -> impl Iterator<Item = (u64, usize)> {
        let weight = FACTOR.wrapping_pow(length as u32);
        let ends = self.before.iter().zip(self.before.iter().skip(length));
        ends.map(move |(start, end)| (end.0.wrapping_sub(start.0.wrapping_mul(weight)), end.1 - start.1))
    }

    /// The characters in all occurrences of the commonest run, with its spaces. Of equals, the first counts.
    pub fn in_commonest(&self, length: usize) -> usize {
        let mut counts = Map::with_capacity_and_hasher(self.before.len(), Default::default());
        for (index, (hash, characters)) in self.of(length).enumerate() {
            counts.entry(hash).or_insert((0, Reverse(index), characters)).0 += 1;
        }
        counts.into_values().max().map_or(0, |(count, _, characters)| count * (characters + length - 1))
    }

    /// The characters of the words in runs that are repeats, each counted once.
    pub fn in_repeats(&self, length: usize) -> usize {
        if length >= self.unique_from.get() {
            return 0;
        }
        let mut seen = Set::with_capacity_and_hasher(self.before.len(), Default::default());
        let (mut total, mut next_uncounted) = (0, 0);
        for (index, (hash, characters)) in self.of(length).enumerate() {
            if index >= next_uncounted && !seen.insert(hash) {
                total += characters;
                next_uncounted = index + length;
            }
        }
        if total == 0 {
            self.unique_from.set(length);
        }
        total
    }
}

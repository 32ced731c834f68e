//! Hashes the runs of words in a text, so that case, Unicode forms and spaces make no difference. In a script that
//! has no spaces, each character counts as a word.

use mrhost_sdk::words;
use unicode_normalization::char::{canonical_combining_class, is_combining_mark};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};

/// Turns texts into the hashes of their words. With `PUNCTUATION` that is part of a word; without, it is a space.
#[derive(Default)]
pub struct Hasher<const PUNCTUATION: bool> {
    words: Vec<u64>,
    /// For each character of the basic plane that was met, what it folds to, or `NOT_PLAIN`. Unicode's own tables
    /// take ten times as long.
    folded: Vec<char>,
}

const UNKNOWN: char = '\0';
const NOT_PLAIN: char = char::MAX;
const EMPTY: u64 = 0xcbf2_9ce4_8422_2325;

impl<const PUNCTUATION: bool> Hasher<PUNCTUATION> {
    pub fn words(&mut self, text: &str) -> &[u64] {
        self.words.clear();
        for word in words(text) {
            match Self::hash_ascii(word) {
                Some(hash) => self.words.push(mix(hash)),
                None => self.add_any(word),
            }
        }
        &self.words
    }

    /// The hash of `word`, if it is one word of ASCII.
    #[inline(always)]
    fn hash_ascii(word: &str) -> Option<u64> {
        let mut hash = EMPTY;
        for byte in word.bytes() {
            let is_in_word = if PUNCTUATION { byte.is_ascii_graphic() } else { byte.is_ascii_alphanumeric() };
            if !is_in_word {
                return None;
            }
            hash = extend(hash, byte.to_ascii_lowercase().into());
        }
        Some(hash)
    }

    fn add_any(&mut self, text: &str) {
        self.folded.resize(1 << 16, UNKNOWN);
        if text.chars().all(|character| learn(&mut self.folded, character)) {
            Self::split(text.chars().map(|character| self.folded[character as usize]), &mut self.words);
        } else {
            Self::split(fold(text.chars()), &mut self.words);
        }
    }

    fn split(folded: impl Iterator<Item = char>, words: &mut Vec<u64>) {
        let mut open = None;
        for character in folded {
            let is_space = character.is_whitespace()
                || !(PUNCTUATION || character.is_alphanumeric() || is_combining_mark(character));
            if is_space {
                words.extend(open.take().map(mix));
            } else if is_unspaced(character) {
                words.extend(open.take().map(mix));
                words.push(mix(extend(EMPTY, character)));
            } else {
                open = Some(extend(open.unwrap_or(EMPTY), character));
            }
        }
        words.extend(open.map(mix));
    }
}

/// Notes in `table` what `character` folds to. Returns whether that is one character, whatever stands beside it.
fn learn(table: &mut [char], character: char) -> bool {
    let Some(known) = table.get_mut(character as usize) else { return false };
    if *known == UNKNOWN {
        let stands_alone = |one| {
            canonical_combining_class(one) == 0 && is_nfkc_quick([one].into_iter()) == IsNormalized::Yes
        };
        *known = match fold([character].into_iter()).collect::<Vec<_>>()[..] {
            [folded] if stands_alone(folded) => folded,
            _ => NOT_PLAIN,
        };
    }
    *known != NOT_PLAIN
}

/// NFKC, in one case, less what does not show. The way through upper case brings `ß` to `ss` and `ς` to `σ`.
fn fold(text: impl Iterator<Item = char>) -> impl Iterator<Item = char> {
    let visible = text.filter(|character| {
        !matches!(character, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
    });
    visible
        .nfkd()
        .flat_map(char::to_lowercase)
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase)
        .nfc()
}

/// Thai, Lao, Tibetan, Myanmar, Khmer, and the scripts of Chinese and Japanese.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{2e80}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

/// A hash for each run of `length` words.
pub fn shingles(words: &[u64], length: usize) -> impl Iterator<Item = u64> {
    const FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;
    let add = |hash: u64, word: &u64| hash.wrapping_mul(FACTOR).wrapping_add(*word);
    let weight_of_first = FACTOR.wrapping_pow(length as u32 - 1);
    let mut hash = words.iter().take(length - 1).fold(0, add);
    words.windows(length).map(move |run| {
        let whole = add(hash, &run[length - 1]);
        hash = whole.wrapping_sub(run[0].wrapping_mul(weight_of_first));
        mix(whole)
    })
}

/// A step of FNV-1a.
#[inline(always)]
fn extend(hash: u64, character: char) -> u64 {
    (hash ^ u64::from(character)).wrapping_mul(0x100_0000_01b3)
}

/// SplitMix64: each bit of the result depends on all bits of `number`.
pub const fn mix(mut number: u64) -> u64 {
    number = number.wrapping_add(0x9e37_79b9_7f4a_7c15);
    number = (number ^ (number >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    number = (number ^ (number >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    number ^ (number >> 31)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_ways_agree_with_the_general_one() {
        fn check<const PUNCTUATION: bool>(hasher: &mut Hasher<PUNCTUATION>, text: &str) {
            let mut expected = Vec::new();
            Hasher::<PUNCTUATION>::split(fold(text.chars()), &mut expected);
            assert_eq!(hasher.words(text), expected, "{text:?}");
        }
        let alphabet: Vec<char> = "aZ9 .\n\x0b\0éEe\u{301}\u{323}ßẞΣςİıﬁＡ，\u{a0}\u{ad}中がか\u{3099}ｶﾞ한\u{1112}\u{1161}\u{11ab}กำ😀".chars().collect();
        let mut random = fastrand::Rng::with_seed(1);
        let (mut with, mut without) = (Hasher::<true>::default(), Hasher::<false>::default());
        for _ in 0..5000 {
            let text: String = (0..random.usize(..8)).map(|_| random.choice(&alphabet).unwrap()).collect();
            check(&mut with, &text);
            check(&mut without, &text);
        }
    }

    #[test]
    fn equal_runs_of_words_have_equal_hashes() {
        let words = [1, 2, 3, 1, 2, 3, 2, 1].map(mix);
        let hashes: Vec<u64> = shingles(&words, 3).collect();
        let first_equal: Vec<_> =
            hashes.iter().map(|hash| hashes.iter().position(|other| other == hash)).collect();
        assert_eq!(first_equal, [0, 1, 2, 0, 4, 5].map(Some));
    }
}

//! Packs the bytes in which some keys differ into a small number of the same order.
//!
//! Each place of a key is a digit whose base is the span of the bytes that occur there. So a place that is the same in
//! all keys, as the high bytes of integers are, takes no bits, and one of decimal digits takes under four.

use super::head::first_bytes;

/// Digits are chosen among so many bytes of a key.
const WINDOW: usize = 32;

/// The first bytes of `key`, which lies in `around`, padded with zeros and with ones.
#[inline(always)]
fn windows(around: &[u8], key: &[u8]) -> [[u8; WINDOW]; 2] {
    static MASKS: [[u8; WINDOW]; 2] = [[u8::MAX; WINDOW], [0; WINDOW]];
    let mask = &MASKS.as_flattened()[WINDOW.saturating_sub(key.len())..][..WINDOW];
    let mut windows = [first_bytes(around, key); 2];
    for place in 0..WINDOW {
        windows[0][place] &= mask[place];
        windows[1][place] |= !mask[place];
    }
    windows
}

/// The least and the greatest byte at each place of some keys.
#[derive(Clone, Copy)]
pub struct Spans {
    least: [u8; WINDOW],
    greatest: [u8; WINDOW],
    shortest: usize,
    longest: usize,
}

impl Default for Spans {
    fn default() -> Self {
        Self { least: [u8::MAX; WINDOW], greatest: [0; WINDOW], shortest: usize::MAX, longest: 0 }
    }
}

impl Spans {
    #[inline(always)]
    pub fn add(&mut self, around: &[u8], key: &[u8]) {
        let [with_zeros, with_ones] = windows(around, key);
        for place in 0..WINDOW {
            self.least[place] = self.least[place].min(with_ones[place]);
            self.greatest[place] = self.greatest[place].max(with_zeros[place]);
        }
        self.shortest = self.shortest.min(key.len());
        self.longest = self.longest.max(key.len());
    }

    /// Whether some key has ended before a place. That is then the digit 0.
    fn has_end(&self, place: usize) -> bool {
        place >= self.shortest
    }

    fn base(&self, place: usize) -> u64 {
        u64::from(self.greatest[place] - self.least[place]) + 1 + u64::from(self.has_end(place))
    }
}

pub struct Code {
    digits: Vec<Digit>,
    /// By the key's length, what makes each digit count from its least byte.
    corrections: [u64; WINDOW + 1],
    /// All codes are below two to this power.
    pub bits: u32,
    /// How many bytes of a key its code stands for.
    pub covered: usize,
    /// Whether that is all bytes of all keys.
    pub is_whole: bool,
}

struct Digit {
    place: usize,
    weight: u64,
}

impl Code {
    /// The code of as many places as fit `most_bits`.
    pub fn new(spans: &Spans, most_bits: u32) -> Self {
        let mut covered = 0;
        let mut codes = 1u64;
        while covered < spans.longest.min(WINDOW)
            && codes.saturating_mul(spans.base(covered)) <= 1 << most_bits
        {
            codes *= spans.base(covered);
            covered += 1;
        }
        let mut digits = Vec::new();
        let mut corrections = [0u64; WINDOW + 1];
        let mut weight = codes;
        for place in (0..covered).filter(|&place| spans.base(place) > 1) {
            weight /= spans.base(place);
            digits.push(Digit { place, weight });
            let correction = u64::from(spans.has_end(place)).wrapping_sub(spans.least[place].into());
            for total in &mut corrections[place + 1..] {
                *total = total.wrapping_add(correction.wrapping_mul(weight));
            }
        }
        let bits = codes.next_power_of_two().ilog2();
        Self { digits, corrections, bits, covered, is_whole: covered == spans.longest }
    }

    #[inline(always)]
    pub fn of(&self, around: &[u8], key: &[u8]) -> u64 {
        let [window, _] = windows(around, key);
        let mut code = self.corrections[key.len().min(WINDOW)];
        for Digit { place, weight } in &self.digits {
            code = code.wrapping_add(u64::from(window[place % WINDOW]).wrapping_mul(*weight));
        }
        code
    }
}

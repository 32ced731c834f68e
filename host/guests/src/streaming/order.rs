//! The order of `KeyFieldBasedComparator`, as bytes that the shuffle can sort.
//!
//! A shuffled key is its rank, escaped and ended by a zero byte, and then the key itself. So keys that the
//! comparator finds equal, whose order Hadoop leaves open, sort by their bytes, and equal keys stay together.

use mrhost_wire::{Buffer, Encoder, KeyEncoder};

use super::fields::{KeyFields, Picked};

// The first byte of the rank of one part of a key. None needs an escape.
const MISSING: u8 = 2;
const BACKWARDS: u8 = 3;
const TEXT: u8 = 4;
const NEGATIVE: u8 = 5;
const ZERO: u8 = 6;
const POSITIVE: u8 = 7;

/// Appends the shuffled form of `key`.
pub fn put_ranked(comparator: &KeyFields, key: &[u8], rank: &mut Buffer, out: &mut Buffer) {
    rank.clear();
    for spec in &comparator.specs {
        let start = rank.len();
        match comparator.pick(spec, key) {
            Picked::Missing => rank.push(MISSING),
            Picked::Backwards(_) if spec.numeric => put_number(b"", rank),
            Picked::Backwards(gap) => {
                rank.push(BACKWARDS);
                rank.put(&(!(gap as u32)).to_be_bytes());
            }
            Picked::Bytes(number) if spec.numeric => put_number(number, rank),
            Picked::Bytes(text) => {
                rank.push(TEXT);
                KeyEncoder(rank).bytes(text);
            }
        }
        if spec.reverse {
            invert(&mut rank[start..]);
        }
    }
    KeyEncoder(out).bytes(rank);
    out.put(key);
}

/// The key that [`put_ranked`] was given.
pub fn unranked(shuffled: &[u8]) -> &[u8] {
    memchr::memchr(0, shuffled).map_or(shuffled, |end| &shuffled[end + 1..])
}

/// Ranks the decimal number that `text` starts with, of any length. Text with no number is next to zero, where
/// Hadoop orders it by its first byte, signed.
fn put_number(text: &[u8], rank: &mut Buffer) {
    let unsigned = text.strip_prefix(b"-");
    let (mut whole, rest) = split_digits(unsigned.unwrap_or(text));
    let mut fraction = rest.strip_prefix(b".").map_or(&[][..], |rest| split_digits(rest).0);
    while let [b'0', rest @ ..] = whole {
        whole = rest;
    }
    while let [rest @ .., b'0'] = fraction {
        fraction = rest;
    }
    if whole.is_empty() && fraction.is_empty() {
        let first = match text.first() {
            Some(b'-' | b'.') => b'0',
            first => first.copied().unwrap_or(0),
        };
        return rank.put(&[ZERO, first ^ 0x80]);
    }
    rank.push(if unsigned.is_some() { NEGATIVE } else { POSITIVE });
    let start = rank.len();
    rank.push(whole.len().min(255) as u8);
    if whole.len() >= 255 {
        rank.put(&(whole.len() as u32).to_be_bytes());
    }
    rank.put(whole);
    rank.put(fraction);
    // Below every digit.
    rank.push(b'.');
    if unsigned.is_some() {
        invert(&mut rank[start..]);
    }
}

fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

fn invert(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
}

#[cfg(test)]
mod tests {
    use super::super::fields::KeySpec;
    use super::*;

    #[track_caller]
    fn rises(options: &str, keys: &[&str]) {
        let comparator = KeyFields { specs: KeySpec::parse_all(options).unwrap(), separator: " ".into() };
        let ranked = |key: &&str| {
            let mut out = Buffer::new();
            put_ranked(&comparator, key.as_bytes(), &mut Buffer::new(), &mut out);
            assert_eq!(unranked(&out), key.as_bytes());
            out.to_vec()
        };
        assert!(keys.iter().map(ranked).is_sorted_by(|one, next| one < next), "{options}");
    }

    #[test]
    fn numbers_of_any_length_sort_by_value() {
        let (long, longer) = ("9".repeat(255), "1".repeat(256));
        rises(
            "-n",
            &["", "-10", "-9.5", "-9.25", "-9", "-.5", "-0", "0", "x", ".05", "1", "010", &long, &longer],
        );
    }

    #[test]
    fn later_specs_and_then_the_bytes_break_ties() {
        rises("-k2,2nr -k1,1r", &["a 10", "b\0 9", "b 9 x", "b 9 y", "a 9", "z"]);
    }
}

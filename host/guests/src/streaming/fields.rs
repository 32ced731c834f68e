//! Parts of a key as `-k` names them, for `KeyFieldBasedPartitioner` and `KeyFieldBasedComparator`.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

use mrhost_base::error::excerpt;

/// One `-k FIELD[.CHARACTER][nr][,FIELD[.CHARACTER][nr]]`. Both count from 1, and 0 is the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct KeySpec {
    first_field: u32,
    first_character: u32,
    last_field: u32,
    last_character: u32,
    pub numeric: bool,
    pub reverse: bool,
}

/// The bytes of a key that a [`KeySpec`] picks.
#[derive(Debug, PartialEq)]
pub enum Picked<'k> {
    /// The key ends before they would start.
    Missing,
    /// They end so many bytes before they start.
    Backwards(usize),
    Bytes(&'k [u8]),
}

/// A list of [`KeySpec`]s, and what parts the fields that they count.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct KeyFields {
    pub specs: Vec<KeySpec>,
    pub separator: String,
}

impl KeySpec {
    const WHOLE: Self = Self::first_fields(0);

    pub const fn first_fields(count: u32) -> Self {
        Self {
            first_field: 1,
            first_character: 1,
            last_field: count,
            last_character: 0,
            numeric: false,
            reverse: false,
        }
    }

    /// Parses options such as `-k1,1 -k2,2nr` or `-n`.
    pub fn parse_all(options: &str) -> Result<Vec<Self>, String> {
        let mut words = options.split_whitespace();
        let mut specs = Vec::new();
        let mut whole = Self::WHOLE;
        while let Some(word) = words.next() {
            match word {
                "-n" | "-r" | "-nr" => whole.set_order(word),
                "-k" => specs.push(Self::parse(words.next().unwrap_or_default())?),
                _ if let Some(position) = word.strip_prefix("-k") => specs.push(Self::parse(position)?),
                // Hadoop skips such a word, and then sorts in a way that nobody asked for.
                _ => return Err(format!("`{}` is none of -k, -n, -r and -nr", excerpt(word))),
            }
        }
        for spec in specs.iter_mut().filter(|spec| !spec.numeric && !spec.reverse) {
            spec.numeric = whole.numeric;
            spec.reverse = whole.reverse;
        }
        if specs.is_empty() && !options.is_empty() {
            specs.push(whole);
        }
        Ok(specs)
    }

    fn parse(text: &str) -> Result<Self, String> {
        static FORM: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^([0-9]+)(?:\.([0-9]+))?[nr]*(?:,([0-9]+)(?:\.([0-9]+))?[nr]*)?$")
                .expect("it is valid")
        });
        let from_numbers = |found: Captures| {
            let number = |at, default| found.get(at).map_or(Some(default), |n| n.as_str().parse().ok());
            Some(Self {
                first_field: number(1, 1).filter(|&field| field > 0)?,
                first_character: number(2, 1).filter(|&character| character > 0)?,
                last_field: number(3, 0)?,
                last_character: number(4, 0)?,
                ..Self::WHOLE
            })
        };
        let mut spec = FORM.captures(text).and_then(from_numbers).ok_or_else(|| {
            format!("`-k{}` is not like -k2, -k2,3nr or -k1.3,1.5, which count from 1", excerpt(text))
        })?;
        spec.set_order(text);
        Ok(spec)
    }

    fn set_order(&mut self, letters: &str) {
        self.numeric |= letters.contains('n');
        self.reverse |= letters.contains('r');
    }
}

impl KeyFields {
    pub fn pick<'k>(&self, spec: &KeySpec, key: &'k [u8]) -> Picked<'k> {
        let start =
            self.field(key, spec.first_field).map(|field| field.start + spec.first_character as usize - 1);
        let Some(start) = start.filter(|&start| start < key.len()) else { return Picked::Missing };
        let end = match self.field(key, spec.last_field) {
            None => key.len(),
            Some(field) if spec.last_character == 0 => field.end.min(key.len()),
            Some(field) => (field.start + spec.last_character as usize).min(key.len()),
        };
        key.get(start..end).map_or_else(|| Picked::Backwards(start - end), Picked::Bytes)
    }

    /// Where Hadoop finds field `number`. It measures a field from the second byte of the separator before it, and
    /// places it after the whole separator, so fields drift if the separator is longer than one byte.
    fn field(&self, key: &[u8], number: u32) -> Option<std::ops::Range<usize>> {
        let separator = self.separator.as_bytes();
        let mut rest = key;
        let mut start = 0;
        for _ in 0..number.checked_sub(1)? {
            let length = find(rest, separator)?;
            start += length + separator.len();
            rest = &rest[length + 1..];
        }
        Some(start..start + find(rest, separator).unwrap_or(rest.len()))
    }

    /// The hash by which `KeyFieldBasedPartitioner` places a key.
    pub fn hash(&self, key: &[u8]) -> u32 {
        // Hadoop makes a Java string of the key first.
        let text = String::from_utf8_lossy(key);
        if self.specs.is_empty() {
            return text
                .encode_utf16()
                .fold(0, |hash: u32, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
        }
        self.specs.iter().fold(0, |hash, spec| match self.pick(spec, text.as_bytes()) {
            Picked::Bytes(bytes) => hash_on(hash, bytes),
            Picked::Missing | Picked::Backwards(_) => hash,
        })
    }
}

/// Continues one of Hadoop's hashes over `bytes`.
pub fn hash_on(hash: u32, bytes: &[u8]) -> u32 {
    bytes.iter().fold(hash, |hash, &byte| hash.wrapping_mul(31).wrapping_add(byte as i8 as u32))
}

/// The first place of a separator, which is nearly always one byte.
#[inline]
pub fn find(text: &[u8], separator: &[u8]) -> Option<usize> {
    match separator {
        &[byte] => memchr::memchr(byte, text),
        _ => memchr::memmem::find(text, separator),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picked(options: &str, key: &'static str) -> Picked<'static> {
        let fields = KeyFields { specs: KeySpec::parse_all(options).unwrap(), separator: ".".into() };
        fields.pick(&fields.specs[0], key.as_bytes())
    }

    #[test]
    fn a_spec_picks_fields_and_characters() {
        for (options, bytes) in [
            ("-k2", "cde.f"),
            ("-k 2,2", "cde"),
            ("-k1,2nr", "ab.cde"),
            ("-k2.2,2", "de"),
            ("-k1.2,2.1", "b.c"),
            ("-k3,9", "f"),
            ("-n", "ab.cde.f"),
        ] {
            assert_eq!(picked(options, "ab.cde.f"), Picked::Bytes(bytes.as_bytes()), "{options}");
        }
        assert_eq!(picked("-k3", "a.b."), Picked::Missing);
        assert_eq!(picked("-k2,1", "a.b"), Picked::Backwards(1));
    }

    #[test]
    fn a_wrong_spec_is_refused() {
        for options in ["-k", "-k0", "-k1.0", "-k1,", "-k1g", "-k1,2,3", "-k99999999999", "-rn", "k1"] {
            assert!(KeySpec::parse_all(options).unwrap_err().contains(options), "{options}");
        }
    }
}

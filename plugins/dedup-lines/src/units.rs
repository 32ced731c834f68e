//! The pieces of a text that are compared.

use std::str::FromStr;

use mrhost_sdk::prelude::*;
use xxhash_rust::xxh3::Xxh3Default;

/// 128 bits, since a corpus can have more than 2³² lines.
pub type Hash = (u64, u64);

#[derive(PartialEq)]
pub enum Unit {
    Lines,
    /// What lies between blank lines.
    Paragraphs,
}

impl FromStr for Unit {
    type Err = mrhost_sdk::Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "lines" => Ok(Self::Lines),
            "paragraphs" => Ok(Self::Paragraphs),
            _ => bail!("it must be `lines` or `paragraphs`"),
        }
    }
}

impl Unit {
    /// The pieces, each with the line break or blank line that ends it, so that joined they are the text.
    pub fn split<'t>(&self, mut text: &'t str) -> impl Iterator<Item = &'t str> {
        std::iter::from_fn(move || {
            let mut length = 0;
            for line in text.split_inclusive('\n') {
                length += line.len();
                if *self == Self::Lines || line.trim().is_empty() {
                    break;
                }
            }
            let (piece, rest) = text.split_at(length);
            text = rest;
            (length > 0).then_some(piece)
        })
    }
}

/// A hash that ignores the spaces around each line. A piece with no letter or digit, such as a blank line or a
/// closing brace, has none: it is part of a text's layout.
pub fn hash(piece: &str) -> Option<Hash> {
    if !piece.contains(char::is_alphanumeric) {
        return None;
    }
    let mut hasher = Xxh3Default::new();
    for line in piece.trim().lines() {
        hasher.update(line.trim().as_bytes());
        hasher.update(b"\n");
    }
    let hash = hasher.digest128();
    Some(((hash >> 64) as u64, hash as u64))
}

//! What can part records of text, in place of line breaks. Each is checked when it is made.

use std::str::FromStr;
use std::sync::Arc;

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

/// A plugin can declare either, so each has a limit.
const LONGEST: usize = 1024;
const LARGEST_AUTOMATON: usize = 4 << 20;

/// A record begins at each line in which it is found.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern(Arc<Regex>);

impl Pattern {
    pub fn is_match(&self, line: &[u8]) -> bool {
        self.0.is_match(line)
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.len() > LONGEST {
            return Err(format!("a pattern can have up to {LONGEST} bytes"));
        }
        let regex = RegexBuilder::new(text).size_limit(LARGEST_AUTOMATON).build();
        regex.map(|regex| Self(Arc::new(regex))).map_err(|cause| cause.to_string())
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0.as_str().into()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delimiter(Arc<[u8]>);

impl Delimiter {
    pub fn new(bytes: &[u8]) -> Result<Self, String> {
        match bytes.len() {
            1..=LONGEST => Ok(Self(bytes.into())),
            _ => Err(format!("a record delimiter has from 1 to {LONGEST} bytes")),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

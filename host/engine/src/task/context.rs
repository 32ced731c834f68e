//! The records that a mapper with state is given again, before it goes on after a bad one.

use std::collections::VecDeque;

/// So many of a split's first records are kept, as a header would be among them, and as many of the latest.
const RECORDS: usize = 16;
/// A larger record is not kept.
const MOST_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub struct Saved {
    pub offset: u64,
    pub bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Context {
    first: Vec<Saved>,
    latest: VecDeque<Saved>,
}

impl Context {
    pub fn remember(&mut self, offset: u64, bytes: &[u8]) {
        if bytes.len() > MOST_BYTES {
            return;
        }
        let saved = Saved { offset, bytes: bytes.into() };
        if self.first.len() < RECORDS && self.latest.is_empty() {
            return self.first.push(saved);
        }
        if self.latest.len() == RECORDS {
            self.latest.pop_front();
        }
        self.latest.push_back(saved);
    }

    /// Drops the record that is likeliest to make no sense without those before it. Tells whether there was any.
    pub fn shorten(&mut self) -> bool {
        self.latest.pop_front().or_else(|| self.first.pop()).is_some()
    }

    pub fn records(&self) -> VecDeque<Saved> {
        self.first.iter().chain(&self.latest).cloned().collect()
    }
}

//! Cuts a merged range of pairs into groups, and those into a reducer's batches.

use mrhost_wire::Buffer;
use mrhost_wire::batch::{put_group_end, put_group_entry};

use super::{Counters, Round};
use mrhost_base::control::Event;
use mrhost_base::error::Result;
use mrhost_base::memory::LARGE_RECORD;
use mrhost_base::types::{Pair, show};
use mrhost_shuffle::{KeyRange, Merge, same_key};

/// Gives a reducer's batches.
pub trait Source {
    /// The key that the next batch starts in, and that batch, which is empty at the end.
    fn next(&mut self) -> Result<(String, &[u8])>;

    /// Frees the last batch, at least if it is large. The reducer has its own copy.
    fn release_batch(&mut self);
}

pub struct Groups<'g, 'r> {
    round: &'g Round<'g>,
    merge: &'g mut Merge<'r>,
    prefix: usize,
    current: Current<'g>,
    batch: Buffer,
    /// Whether each batch ends with its group, so that a failure shows which key caused it.
    pub singly: bool,
    pub counters: Counters,
}

/// The group that was opened last.
struct Current<'p> {
    pair: &'p Pair,
    has_secondary: bool,
    /// Its first key, and how much of that all its keys share.
    key: Buffer,
    shared: usize,
    open: bool,
    scratch: Buffer,
}

impl Current<'_> {
    #[inline(always)]
    fn holds(&self, key: &[u8]) -> bool {
        self.open
            && if self.has_secondary {
                key.starts_with(&self.key[..self.shared])
            } else {
                same_key(key, &self.key)
            }
    }

    #[inline(always)]
    fn open(&mut self, key: &[u8]) -> Result<()> {
        self.key.clear();
        self.key.put(key);
        if self.has_secondary {
            self.shared = self.pair.group(key, &mut self.scratch)?.len();
        }
        self.open = true;
        Ok(())
    }
}

impl<'g, 'r> Groups<'g, 'r> {
    pub fn new(round: &'g Round<'g>, merge: &'g mut Merge<'r>) -> Self {
        let pair = &round.stage.shuffled;
        let current = Current {
            pair,
            has_secondary: pair.has_secondary(),
            key: Buffer::new(),
            shared: 0,
            open: false,
            scratch: Buffer::new(),
        };
        Self {
            round,
            merge,
            prefix: round.stage.prefix(),
            current,
            batch: Buffer::new(),
            singly: false,
            counters: Counters::default(),
        }
    }

    /// Goes on with another range, after the end of one.
    pub fn enter(&mut self, range: &KeyRange) -> Result<()> {
        self.merge.enter(range)
    }

    /// The key of the group that was opened last.
    pub fn last_key(&self) -> String {
        show(&self.current.pair.key, &self.current.key, true)
    }

    /// The key that the next batch starts in.
    fn next_key(&self) -> String {
        self.merge.peek().map_or_else(
            || self.last_key(),
            |(key, _)| show(&self.current.pair.key, &key[self.prefix..], true),
        )
    }

    /// The next batch; empty at the end.
    fn next_batch(&mut self) -> Result<&[u8]> {
        let Self { merge, current, batch, counters, .. } = self;
        let before = counters.reduce_shuffle_bytes;
        let size = self.round.batch_size();
        batch.clear();
        while batch.len() < size {
            let pair = merge.peek().map(|(key, value)| (&key[self.prefix..], value));
            if !pair.is_some_and(|(key, _)| current.holds(key)) && std::mem::take(&mut current.open) {
                put_group_end(batch);
                if self.singly {
                    break;
                }
            }
            let Some((key, value)) = pair else { break };
            if !current.open {
                current.open(key)?;
                put_group_entry(batch, key);
                counters.reduce_input_groups += 1;
            }
            let key_size = key.len();
            let mut next = Some(value);
            while let Some(value) = next {
                put_group_entry(batch, value);
                counters.reduce_input_records += 1;
                counters.reduce_shuffle_bytes += (key_size + value.len() + 2) as u64;
                next = merge.pop_for_same_key()?.filter(|_| batch.len() < size);
            }
        }
        self.round.control().events.tell(Event::Progress(counters.reduce_shuffle_bytes - before));
        Ok(batch)
    }

    /// Hands every pair to `each`, for a stage with no reducer.
    #[inline(always)]
    pub fn each_pair(&mut self, mut each: impl FnMut(&[u8], &[u8]) -> Result<()>) -> Result<()> {
        let Self { merge, current, counters, .. } = self;
        let mut shown = 0;
        while let Some((key, value)) = merge.peek() {
            let key = &key[self.prefix..];
            if !current.holds(key) {
                current.open(key)?;
                counters.reduce_input_groups += 1;
            }
            counters.reduce_input_records += 1;
            counters.reduce_shuffle_bytes += (key.len() + value.len() + 2) as u64;
            each(key, value)?;
            merge.pop()?;
            if counters.reduce_shuffle_bytes - shown >= 256 << 10 {
                self.round.control().events.tell(Event::Progress(counters.reduce_shuffle_bytes - shown));
                shown = counters.reduce_shuffle_bytes;
            }
        }
        Ok(())
    }
}

impl Source for Groups<'_, '_> {
    fn next(&mut self) -> Result<(String, &[u8])> {
        Ok((self.next_key(), self.next_batch()?))
    }

    fn release_batch(&mut self) {
        if self.batch.len() > LARGE_RECORD {
            self.batch = Buffer::new();
        }
    }
}

//! Keeps a mapper's pairs until the rests that they refer to have been decoded.
//!
//! The library must know beforehand which rows of a row group are wanted. So pairs wait, which costs little without
//! their rests, and a filter that keeps few rows has only those decoded.

use std::ops::Range;

use super::feed::Attempt;
use mrhost_base::error::Result;
use mrhost_base::types::{Type, replace_rests};
use mrhost_formats::input::{Rests, referred_row};
use mrhost_guests::guest::Fault;
use mrhost_wire::batch::{self, each_pair, put_pair};
use mrhost_wire::{Buffer, Decoder, ValueDecoder};

/// So many bytes of pairs wait at most.
const MOST_WAITING: usize = 1 << 20;

pub struct References<'r> {
    rests: Box<dyn Rests + 'r>,
    /// The type of the pairs' values.
    value: &'r Type,
    waiting: Vec<Emitted>,
    bytes: usize,
    /// The rows that the waiting pairs refer to, in no order.
    rows: Vec<u64>,
    /// No rest from this row on has been decoded yet.
    unread_from: u64,
}

struct Emitted {
    output: String,
    pairs: Vec<u8>,
    /// The first row of the batch that they were made of.
    first_row: u64,
}

impl<'r> References<'r> {
    pub fn new(rests: Box<dyn Rests + 'r>, value: &'r Type) -> Self {
        Self { rests, value, waiting: Vec::new(), bytes: 0, rows: Vec::new(), unread_from: 0 }
    }

    /// Takes what the mapper has made of the rows `batch`.
    pub fn add(
        &mut self,
        output: &str,
        pairs: &[u8],
        batch: Range<u64>,
        attempt: &mut Attempt,
    ) -> Result<(), Fault> {
        let mut scratch = Buffer::new();
        each_pair(pairs, |_, value| {
            scratch.clear();
            replace_rests(self.value, &mut ValueDecoder(value), &mut scratch, &mut |rest, _| {
                match referred_row(rest) {
                    Some(row) if !batch.contains(&row) => Err(Fault::rule(
                        "it emitted the rest of a row of an earlier batch, which a reusable mapper cannot keep",
                    )),
                    row => {
                        self.rows.extend(row);
                        Ok(())
                    }
                }
            })
        })?;
        self.bytes += size_of::<Emitted>() + output.len() + pairs.len();
        self.waiting.push(Emitted { output: output.into(), pairs: pairs.into(), first_row: batch.start });
        if self.bytes < MOST_WAITING { Ok(()) } else { self.resolve(batch.start, attempt) }
    }

    /// Passes on all that waits. Any row from `onward` on may still be referred to later.
    pub fn resolve(&mut self, onward: u64, attempt: &mut Attempt) -> Result<(), Fault> {
        let mut rows = std::mem::take(&mut self.rows);
        rows.retain(|&row| row < onward);
        rows.sort_unstable();
        rows.dedup();
        self.rests.select(rows, onward);
        self.bytes = 0;
        let (mut whole, mut value) = (Buffer::new(), Buffer::new());
        for Emitted { output, pairs, first_row } in std::mem::take(&mut self.waiting) {
            let mut growth = Growth::default();
            each_pair(&pairs, |key, referring| {
                let mut input = ValueDecoder(referring);
                value.clear();
                replace_rests(self.value, &mut input, &mut value, &mut |rest, out| -> Result<()> {
                    let Some(row) = referred_row(rest) else {
                        out.put(rest);
                        return Ok(());
                    };
                    let before = out.len();
                    self.rests.write(row, first_row, out)?;
                    let size = (out.len() - before) as u64;
                    growth.emitted += size;
                    if row >= self.unread_from {
                        growth.read += size;
                        self.unread_from = row + 1;
                    }
                    Ok(())
                })?;
                input.finish()?;
                put_pair(&mut whole, key, &value);
                if whole.len() >= batch::SIZE {
                    std::mem::take(&mut growth).charge(attempt)?;
                    attempt.collect(&output, &whole)?;
                    whole.clear();
                }
                Ok::<_, Fault>(())
            })?;
            growth.charge(attempt)?;
            attempt.collect(&output, &whole)?;
            whole.clear();
        }
        Ok(())
    }
}

/// The bytes of rests, which count as input and output though the mapper never saw them.
#[derive(Default)]
struct Growth {
    read: u64,
    emitted: u64,
}

impl Growth {
    fn charge(self, attempt: &mut Attempt) -> Result<(), Fault> {
        let quotas = &attempt.round.control().quotas;
        let tally = &mut attempt.collector.tally;
        quotas.consume(self.read);
        tally.consumed += self.read;
        tally.emitted += self.emitted;
        quotas.emit(self.emitted).map_err(Fault::broke)
    }
}

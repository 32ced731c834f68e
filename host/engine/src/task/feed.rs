//! Feeds a piece to its mapper, less the records that are known to be bad, and takes what the mapper emits.

use std::collections::VecDeque;
use std::ops::Range;

use mrhost_wire::Buffer;
use mrhost_wire::batch::{Entry, put_records, take_pair};

use super::Work;
use super::collect::Collector;
use super::context::{Context, Saved};
use super::records::Records;
use mrhost_base::error::{Error, ErrorKind, Result};
use mrhost_guests::guest::{Fault, Io};

/// One attempt at a task.
pub struct Attempt<'t, 'w> {
    pub work: &'w Work<'w>,
    pub collector: Collector<'t, 'w>,
    /// Whether its mappers may fold pairs themselves.
    pub folds: bool,
    /// Whether a mapper with state goes on after a bad record, from its [`Context`].
    pub searches: bool,
    /// A mapper has failed. The output is thrown away, and all that follows serves only to find bad records.
    pub is_spoiled: bool,
}

/// What the mapper has been given last.
#[derive(Clone, PartialEq)]
pub enum Place {
    Start,
    /// A record of its context.
    Context,
    /// These entries of the batch.
    Entries(Range<usize>),
    End,
}

pub struct Feed<'f, 't, 'w> {
    pub attempt: &'f mut Attempt<'t, 'w>,
    pub records: Records<'f>,
    pub place: Place,
    /// Whether the present instance has rejected a record, and so may hold something of it.
    pub has_rejected: bool,
    pub context: Context,
    /// What a new instance gets before the piece goes on.
    replay: VecDeque<Saved>,
    next_entry: usize,
    /// The batch that the mapper reads.
    bytes: &'f mut Buffer,
}

impl<'f, 't, 'w> Feed<'f, 't, 'w> {
    pub fn new(attempt: &'f mut Attempt<'t, 'w>, records: Records<'f>, bytes: &'f mut Buffer) -> Self {
        Self {
            attempt,
            records,
            place: Place::Start,
            has_rejected: false,
            context: Context::default(),
            replay: VecDeque::new(),
            next_entry: 0,
            bytes,
        }
    }

    /// The offset of an entry of the batch.
    pub fn offset(&self, entry: usize) -> u64 {
        self.records.batch.offset(&self.records.batch.entries[entry])
    }

    /// Gets ready for a new instance, which goes on with the entry at which the last one failed, unless that is bad.
    pub fn restart(&mut self) {
        if let Place::Entries(entries) = &self.place {
            self.next_entry = entries.start;
        }
        self.place = Place::Start;
        self.has_rejected = false;
        self.replay = self.context.records();
    }

    /// Chooses the next entries for the mapper, if any are left.
    fn advance(&mut self) -> Result<Option<Range<usize>>> {
        let is_bad = |feed: &Self| feed.records.findings.bad.contains_key(&feed.offset(feed.next_entry));
        loop {
            if self.next_entry == self.records.batch.entries.len() {
                self.next_entry = 0;
                if !self.records.refill(&mut self.attempt.collector.tally)? {
                    self.place = Place::End;
                    return Ok(None);
                }
            } else if is_bad(self) {
                self.next_entry += 1;
            } else {
                break;
            }
        }
        let entries = self.next_entry..self.next_entry + self.stretch_length();
        self.next_entry = entries.end;
        self.attempt.collector.tally.counters.map_input_records += entries.len() as u64;
        self.place = Place::Entries(entries.clone());
        Ok(Some(entries))
    }

    /// How many entries from the next on can go to the mapper together.
    fn stretch_length(&self) -> usize {
        if self.attempt.searches || self.attempt.work.is_slow() {
            return 1;
        }
        let Records { batch, findings, .. } = &self.records;
        let next_bad = findings.bad.range(self.offset(self.next_entry)..).next().map(|(&offset, _)| offset);
        let end = next_bad.into_iter().chain(findings.singly_from).min().unwrap_or(u64::MAX);
        batch.entries[self.next_entry..].partition_point(|entry| batch.offset(entry) < end).max(1)
    }

    /// Adds the record that the mapper has just finished to its context.
    fn remember(&mut self) {
        let Place::Entries(entries) = &self.place else { return };
        let offset = self.offset(entries.start);
        if !self.records.findings.bad.contains_key(&offset) {
            let batch = &self.records.batch;
            self.context.remember(offset, &batch.data[batch.entries[entries.start].range()]);
        }
    }

    /// Passes rows on as pairs, for a stage with no mapper.
    pub fn pass_on(&mut self) -> Result<()> {
        let mut scratch = Buffer::new();
        while let Some(entries) = self.advance()? {
            let batch = &self.records.batch;
            self.bytes.clear();
            for entry in &batch.entries[entries] {
                self.attempt.work.stage.shuffled.write_pair(
                    &batch.data[entry.range()],
                    &mut scratch,
                    self.bytes,
                )?;
            }
            self.attempt.collector.add(self.bytes)?;
        }
        Ok(())
    }
}

impl Io for Feed<'_, '_, '_> {
    fn read(&mut self) -> Result<&[u8], Fault> {
        if self.attempt.searches {
            self.remember();
        }
        self.bytes.clear();
        if let Some(Saved { offset, bytes }) = self.replay.pop_front() {
            self.place = Place::Context;
            put_records(
                self.bytes,
                offset,
                &bytes,
                &[Entry { start: 0, end: bytes.len() as u32, offset: 0 }],
            );
            return Ok(self.bytes);
        }
        let Some(entries) = self.advance()? else { return Ok(&[]) };
        let batch = &self.records.batch;
        self.attempt.collector.expect(batch.data.len())?;
        let entries = &batch.entries[entries];
        if entries.len() == batch.entries.len() {
            put_records(self.bytes, batch.base, &batch.data, entries);
        } else {
            let start = entries[0].start;
            let end = entries[entries.len() - 1].end;
            let moved =
                |entry: &Entry| Entry { start: entry.start - start, end: entry.end - start, ..*entry };
            let moved: Vec<Entry> = entries.iter().map(moved).collect();
            put_records(self.bytes, batch.base, &batch.data[start as usize..end as usize], &moved);
        }
        Ok(self.bytes)
    }

    fn emit(&mut self, output: &str, mut batch: &[u8]) -> Result<(), Fault> {
        let Attempt { work, collector, is_spoiled, .. } = &mut *self.attempt;
        if *is_spoiled {
            return Ok(());
        }
        work.check_sizes(batch)?;
        if !output.is_empty() {
            if work.stage.reducers > 0 {
                return Err(Fault::rule("it wrote to a named output, which a mapper can do only with -r 0"));
            }
            work.check_output(output)?;
            return Ok(collector.keep(output, batch)?);
        }
        if !work.is_slow() {
            return Ok(collector.add(batch)?);
        }
        // It may be the combiner or the partitioner that is slow.
        while !batch.is_empty() {
            let pair = batch;
            take_pair(&mut batch)?;
            collector.add(&pair[..pair.len() - batch.len()])?;
        }
        Ok(())
    }

    fn stores(&self) -> bool {
        !self.attempt.is_spoiled && !self.attempt.collector.is_combining()
    }

    fn reject(&mut self, index: u32, message: String) -> Result<(), Fault> {
        let entry = match &self.place {
            Place::Context => return Ok(()),
            Place::Entries(entries) => entries.clone().nth(index as usize),
            Place::Start | Place::End => None,
        };
        let entry = entry.ok_or_else(|| Fault::rule("it rejected a record that is not in its batch"))?;
        let mut cause = Error::new(ErrorKind::Plugin, &message);
        if let Some(mapper) = &self.attempt.work.stage.mapper {
            cause = cause.within(format_args!("{mapper} failed"));
        }
        self.attempt.is_spoiled = true;
        self.has_rejected = true;
        Ok(self.records.skip(self.offset(entry), cause)?)
    }

    fn folded(&mut self, pairs: u64) -> Result<(), Fault> {
        if !self.attempt.folds {
            return ().folded(pairs);
        }
        let counters = &mut self.attempt.collector.tally.counters;
        counters.map_output_records = counters.map_output_records.saturating_add(pairs);
        counters.combine_input_records = counters.combine_input_records.saturating_add(pairs);
        Ok(())
    }
}

//! Feeds a piece to its mapper, less the records that are known to be bad, and takes what the mapper emits.

use std::collections::VecDeque;
use std::ops::Range;

use mrhost_wire::Buffer;
use mrhost_wire::batch::{Entry, take_pair};

use super::collect::Collector;
use super::context::{Context, Saved};
use super::records::{Findings, Records};
use super::references::References;
use super::split::MapSplit;
use super::{Round, deliver};
use mrhost_base::error::{Error, ErrorKind, Result};
use mrhost_base::types::Pair;
use mrhost_formats::input::{Batch, Wishes};
use mrhost_guests::guest::{Batches, Fault, Io, MapperInput};

/// One attempt at a task.
pub struct Attempt<'t, 'w> {
    pub round: &'w Round<'w>,
    pub collector: Collector<'t, 'w>,
    /// Whether no record is suspected yet. Only then do mappers get columns, and references for rests.
    pub is_first: bool,
    /// Whether its mappers may fold pairs themselves.
    pub folds: bool,
    /// Whether a mapper with state goes on after a bad record, from its [`Context`].
    pub searches: bool,
    /// A mapper has failed. The output is thrown away, and all that follows serves only to find bad records.
    pub is_spoiled: bool,
}

/// What the mapper has been given last.
#[derive(Clone, PartialEq)]
pub enum Reached {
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
    pub place: Reached,
    /// Whether the present instance has rejected a record, and so may hold something of it.
    pub has_rejected: bool,
    pub context: Context,
    /// What a new instance gets before the piece goes on.
    replay: VecDeque<Saved>,
    next_entry: usize,
    /// The input of the stage's mapper that this is, if there is a mapper.
    input: Option<&'w MapperInput>,
    references: Option<References<'f>>,
    /// The batch that the mapper reads.
    bytes: &'f mut Buffer,
}

impl<'f, 't, 'w: 'f> Feed<'f, 't, 'w> {
    pub fn new(
        attempt: &'f mut Attempt<'t, 'w>,
        piece: &'f MapSplit,
        batch: &'f mut Batch,
        findings: &'f mut Findings,
        bytes: &'f mut Buffer,
    ) -> Result<Self> {
        let round = attempt.round;
        let input = round.stage.mapper.as_ref().map(|mapper| &mapper.description.inputs[piece.mapper]);
        let Pair { key, value } = &round.stage.shuffled;
        let mut wishes = Wishes::default();
        let mut references = None;
        if let Some(input) = input.filter(|_| attempt.is_first && piece.parsed.is_none()) {
            wishes.columns = input.batches.is_some();
            if input.batches == Some(Batches::Columns) && input.reusable && !key.holds_rest() {
                references = piece.split.rests()?.map(|rests| References::new(rests, value));
            }
            wishes.references = references.is_some();
        }
        Ok(Self {
            attempt,
            records: Records::new(piece, round.control(), batch, findings, wishes)?,
            input,
            references: references.filter(|_| value.holds_rest()),
            place: Reached::Start,
            has_rejected: false,
            context: Context::default(),
            replay: VecDeque::new(),
            next_entry: 0,
            bytes,
        })
    }

    /// The offset of an entry of the batch.
    pub fn offset(&self, entry: usize) -> u64 {
        self.records.batch.offset_of(entry)
    }

    /// Whether the batch holds its records as a message or the file of bad records would show them.
    pub fn has_whole_rows(&self) -> bool {
        self.records.batch.columns.is_none() && !self.records.batch.has_references
    }

    /// Passes on the pairs that wait for their rests, once the mapper has ended.
    pub fn finish(&mut self) -> Result<()> {
        let Some(references) = &mut self.references else { return Ok(()) };
        references.resolve(u64::MAX, self.attempt).map_err(|fault| fault.error)
    }

    /// Gets ready for a new instance, which goes on with the entry at which the last one failed, unless that is bad.
    pub fn restart(&mut self) {
        if let Reached::Entries(entries) = &self.place {
            self.next_entry = entries.start;
        }
        self.place = Reached::Start;
        self.has_rejected = false;
        self.replay = self.context.records();
    }

    /// Chooses the next entries for the mapper, if any are left.
    fn advance(&mut self) -> Result<Option<Range<usize>>> {
        let is_bad = |feed: &Self| feed.records.findings.bad.contains_key(&feed.offset(feed.next_entry));
        loop {
            if self.next_entry == self.records.batch.len() {
                self.next_entry = 0;
                if !self.records.refill(&mut self.attempt.collector.tally)? {
                    self.place = Reached::End;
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
        self.place = Reached::Entries(entries.clone());
        Ok(Some(entries))
    }

    /// How many entries from the next on can go to the mapper together.
    fn stretch_length(&self) -> usize {
        if self.attempt.searches || self.attempt.round.is_slow() {
            return 1;
        }
        let Records { batch, findings, .. } = &self.records;
        if batch.columns.is_some() {
            return batch.len();
        }
        let next_bad = findings.bad.range(self.offset(self.next_entry)..).next().map(|(&offset, _)| offset);
        let end = next_bad.into_iter().chain(findings.singly_from).min().unwrap_or(u64::MAX);
        batch.entries[self.next_entry..].partition_point(|entry| batch.offset(entry) < end).max(1)
    }

    /// Adds the record that the mapper has just finished to its context.
    fn remember(&mut self) {
        let Reached::Entries(entries) = &self.place else { return };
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
                self.attempt.round.stage.shuffled.write_pair(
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

impl Attempt<'_, '_> {
    /// Takes pairs that hold no references.
    pub fn collect(&mut self, output: &str, mut batch: &[u8]) -> Result<(), Fault> {
        let Self { round, collector, is_spoiled, .. } = self;
        if *is_spoiled {
            return Ok(());
        }
        round.check_sizes(batch)?;
        if !output.is_empty() {
            if round.stage.reducers > 0 {
                return Err(Fault::rule("it wrote to a named output, which a mapper can do only with -r 0"));
            }
            round.check_output(output)?;
            return Ok(collector.keep(output, batch)?);
        }
        if !round.is_slow() {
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
}

impl Io for Feed<'_, '_, '_> {
    fn read(&mut self) -> Result<&[u8], Fault> {
        if self.attempt.searches {
            self.remember();
        }
        self.bytes.clear();
        if let Some(Saved { offset, bytes }) = self.replay.pop_front() {
            self.place = Reached::Context;
            let entry = Entry { start: 0, end: bytes.len() as u32, offset: 0 };
            deliver::rows(self.input, offset, &bytes, &[entry], self.bytes)?;
            return Ok(self.bytes);
        }
        let Some(entries) = self.advance()? else { return Ok(&[]) };
        let batch = &self.records.batch;
        self.attempt.collector.expect(if batch.columns.is_some() {
            batch.size()
        } else {
            batch.data.len()
        })?;
        deliver::batch(self.input, batch, entries, self.bytes)?;
        Ok(self.bytes)
    }

    fn emit(&mut self, output: &str, batch: &[u8]) -> Result<(), Fault> {
        match &mut self.references {
            Some(references) if !self.attempt.is_spoiled => {
                references.add(output, batch, self.records.batch.offsets(), self.attempt)
            }
            _ => self.attempt.collect(output, batch),
        }
    }

    fn stores(&self) -> bool {
        !self.attempt.is_spoiled && !self.attempt.collector.is_combining()
    }

    fn reject(&mut self, index: u32, message: String) -> Result<(), Fault> {
        let entry = match &self.place {
            Reached::Context => return Ok(()),
            Reached::Entries(entries) => entries.clone().nth(index as usize),
            Reached::Start | Reached::End => None,
        };
        let entry = entry.ok_or_else(|| Fault::rule("it rejected a record that is not in its batch"))?;
        if !self.has_whole_rows() {
            // The next attempt meets it again, as a row that can be shown.
            self.attempt.is_spoiled = true;
            return Ok(());
        }
        let mut cause = Error::new(ErrorKind::Plugin, &message);
        if let Some(mapper) = &self.attempt.round.stage.mapper {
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

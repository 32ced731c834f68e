//! Reads the records of a piece within the job's limits, and notes the bad ones.

use std::collections::BTreeMap;

use mrhost_wire::Buffer;

use super::bad::BadRecord;
use super::split::{MapSplit, write_parsed};
use super::tally::Tally;
use crate::dataset::{FileSink, WrittenFile};
use mrhost_base::control::{Control, Event};
use mrhost_base::error::{Error, ErrorKind, Result, fail};
use mrhost_base::size;
use mrhost_formats::input::{Batch, InputFile, Reader, Wishes};

/// What one of a generator's numbers adds to the quota of output, in bytes of input.
const NUMBER_WORTH: u64 = 100;

/// What the attempts at a task have found out about one of its pieces.
#[derive(Default)]
pub struct Findings {
    pub bad: BTreeMap<u64, BadRecord>,
    /// From this offset on, records go one at a time, so that a trap shows which one caused it.
    pub singly_from: Option<u64>,
    /// The bytes for which progress was shown.
    shown: u64,
}

impl Findings {
    /// Moves the bad records to `tally`, with their line numbers.
    pub fn report(self, file: &InputFile, tally: &mut Tally) -> Result<()> {
        let offsets: Vec<u64> = self.bad.keys().copied().collect();
        let mut lines = file.line_numbers(&offsets)?.into_iter();
        tally.counters.bad_records += offsets.len() as u64;
        tally.bad.extend(self.bad.into_values().map(|bad| BadRecord { line: lines.next(), ..bad }));
        Ok(())
    }
}

pub struct Records<'r> {
    piece: &'r MapSplit,
    control: &'r Control,
    reader: Box<dyn Reader + 'r>,
    pub batch: &'r mut Batch,
    pub findings: &'r mut Findings,
    /// How many more records may be read.
    allowance: u64,
    bytes_read: u64,
}

impl<'r> Records<'r> {
    pub fn new(
        piece: &'r MapSplit,
        control: &'r Control,
        batch: &'r mut Batch,
        findings: &'r mut Findings,
        wishes: Wishes,
    ) -> Result<Self> {
        batch.clear();
        batch.wishes = wishes;
        batch.most = control.limits.expanded_size();
        Ok(Self {
            piece,
            control,
            reader: piece.reader()?,
            batch,
            findings,
            allowance: u64::MAX,
            bytes_read: 0,
        })
    }

    fn file(&self) -> &'r InputFile {
        &self.piece.split.file
    }

    /// Reads the next batch, if there is one.
    pub fn refill(&mut self, tally: &mut Tally) -> Result<bool> {
        self.control.stop.check()?;
        self.batch.clear();
        let has_more = self.allowance > 0 && self.reader.read(self.batch)?;
        let size = self.batch.size() as u64;
        self.earn_quota(size, tally);
        self.show_progress(if has_more { size } else { u64::MAX });
        self.cut_to_allowance();
        tally.counters.replaced_records += self.batch.replaced;
        self.check_record_sizes(size)?;
        for index in 0..self.batch.unparsed.len() {
            let (offset, why) = &self.batch.unparsed[index];
            self.skip(*offset, Error::new(ErrorKind::Input, why))?;
        }
        if self.batch.overflows() {
            let place = self.file().place(self.batch.base);
            let most = size::show(self.control.limits.expanded_size() as u64);
            fail!(
                Limit,
                "the block of records from {place} on grows past {most}; --max-record-size raises that"
            );
        }
        Ok(has_more)
    }

    fn earn_quota(&self, size: u64, tally: &mut Tally) {
        let file = self.file();
        if file.input.earns_quota && self.piece.parsed.is_none() {
            let earned = if file.source.is_generated() {
                NUMBER_WORTH * self.batch.entries.len() as u64
            } else {
                size
            };
            self.control.quotas.consume(earned);
            tally.consumed += earned;
        }
    }

    fn show_progress(&mut self, bytes: u64) {
        self.bytes_read = self.bytes_read.saturating_add(bytes).min(self.piece.split.weight());
        self.control.events.tell(Event::Progress(self.bytes_read.saturating_sub(self.findings.shown)));
        self.findings.shown = self.findings.shown.max(self.bytes_read);
    }

    fn cut_to_allowance(&mut self) {
        let batch = &mut *self.batch;
        if batch.entries.len() as u64 >= self.allowance {
            batch.entries.truncate(self.allowance as usize);
            let last = batch.entries.last().map_or(0, |last| batch.offset(last));
            batch.unparsed.retain(|(offset, _)| *offset < last);
        }
        self.allowance -= batch.entries.len() as u64;
    }

    fn check_record_sizes(&self, batch_size: u64) -> Result<()> {
        let most = self.control.limits.record_size();
        if batch_size > most as u64
            && let Some(entry) = self.batch.entries.iter().find(|entry| entry.range().len() > most)
        {
            return Err(
                mrhost_base::limits::oversized(most).within(self.file().place(self.batch.offset(entry)))
            );
        }
        Ok(())
    }

    /// Notes a bad record of the batch, or fails if the job may not skip it.
    pub fn skip(&mut self, offset: u64, cause: Error) -> Result<()> {
        let file = self.file();
        if !self.findings.bad.contains_key(&offset) {
            let record = self.batch.original(offset, &file.input.of);
            let bad =
                BadRecord { task: 0, file: file.source.name.clone(), line: None, offset, cause, record };
            self.control.quotas.skip_bad_record(|| bad.error(&file.place(offset)))?;
            self.findings.bad.insert(offset, bad);
        }
        Ok(())
    }
}

/// Keeps the records of a piece in their parsed form, as file `number` of `home`. With an `allowance` it takes
/// only so many, counts that down, and keeps their text for messages.
pub fn parse(
    piece: &MapSplit,
    number: usize,
    allowance: Option<&mut u64>,
    home: &FileSink,
    control: &Control,
) -> Result<(WrittenFile, Tally)> {
    let mut batch = Batch::default();
    let mut findings = Findings::default();
    let mut records = Records::new(piece, control, &mut batch, &mut findings, Wishes::default())?;
    records.allowance = allowance.as_deref().copied().unwrap_or(u64::MAX);
    let mut tally = Tally::default();
    let mut scratch = Buffer::new();
    let file = home.write(&format!("parsed-{number}"), |out| {
        while records.refill(&mut tally)? {
            let text = if allowance.is_some() { &records.batch.text[..] } else { &[] };
            write_parsed(records.batch, text, &mut scratch, out)?;
        }
        Ok(())
    })?;
    if let Some(allowance) = allowance {
        *allowance = records.allowance;
    }
    drop(records);
    findings.report(&piece.split.file, &mut tally)?;
    Ok((file, tally))
}

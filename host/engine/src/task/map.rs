//! A map task: some splits, each through a new mapper, into sorted runs.
//!
//! An attempt in which a mapper meets a bad record is thrown away, and the task runs again without that record.
//! So the result is that of an input which never had it, whatever state the mapper keeps.

use mrhost_wire::Buffer;

use super::collect::{Collector, MapBuffers};
use super::feed::{Attempt, Feed, Reached};
use super::records::Findings;
use super::split::MapSplit;
use super::{MapTask, Round, Tally, random};
use mrhost_base::error::{Error, Result, excerpt};
use mrhost_formats::input::{Batch, Split};
use mrhost_guests::guest::{Assignment, Blame, Call, Fault, Guest, Role, RoleKind};
use mrhost_shuffle::Run;
use mrhost_tables::Frames;

/// A trap costs a mapper its state, and only reading the split again from its start brings back the very same.
/// After so many attempts that is too slow, and a new instance is given only a context of earlier records.
const EXACT_ATTEMPTS: usize = 8;

pub struct Mapped {
    /// Sorted; in a map-only stage, pairs of an output's name and a batch, in order of arrival.
    pub runs: Vec<Run>,
    /// In a map-only stage, how many of the runs each piece has made.
    pub run_counts: Vec<usize>,
    pub tally: Tally,
}

/// The memory that one thread uses for task after task.
#[derive(Default)]
pub struct MapWorker {
    buffers: Option<MapBuffers>,
    batch: Batch,
    bytes: Buffer,
}

/// How an attempt at a task ends.
enum Ending {
    Finished(Box<Mapped>),
    /// It found bad records, or where to look for one.
    Spoiled,
    TimedOut,
}

/// What follows a mapper's trap.
enum Recovery {
    /// A new instance goes on with the piece.
    NewInstance,
    /// The rest of the piece waits for the next attempt.
    NextAttempt,
}

impl MapWorker {
    /// A `writer` takes the rows of a table, which then make no runs.
    pub fn run(&mut self, round: &Round, task: &MapTask, writer: Option<&mut Frames>) -> Result<Mapped> {
        let outcome = match &round.stage.table {
            Some(table) => {
                let buffers = self.buffers.get_or_insert_with(|| MapBuffers::new(round));
                super::table::map(round, table, task, buffers, &mut self.batch, writer)
            }
            None => self.attempts(round, task),
        };
        if self.buffers.as_ref().is_some_and(MapBuffers::has_met_large) {
            *self = Self::default();
        }
        // A file that changed explains whatever else went wrong.
        task.splits.iter().try_for_each(|piece| piece.split.file.source.verify())?;
        outcome.map_err(|error| round.stage.blame_malformed(error))
    }

    fn attempts(&mut self, round: &Round, task: &MapTask) -> Result<Mapped> {
        let splits = &task.splits;
        let seeds = splits.iter().map(|piece| random::mapper_seed(round.stage, task, &piece.split));
        let seeds: Vec<u64> = seeds.collect::<Result<_>>()?;
        let mut findings: Vec<Findings> = splits.iter().map(|_| Findings::default()).collect();
        let mut round = round.clone();
        let mut number = 0;
        let mut mapped = loop {
            match self.attempt(&round, number, splits, &seeds, &mut findings)? {
                Ending::Finished(mapped) => break *mapped,
                Ending::Spoiled => number += 1,
                Ending::TimedOut => round = round.slowed(),
            }
        };
        mapped.tally.note_spills(&mapped.runs);
        mapped.tally.seed = seeds.into_iter().fold(0, u64::wrapping_add);
        for (piece, findings) in splits.iter().zip(findings) {
            findings.report(&piece.split.file, &mut mapped.tally)?;
        }
        Ok(mapped)
    }

    fn attempt(
        &mut self,
        round: &Round,
        number: usize,
        splits: &[MapSplit],
        seeds: &[u64],
        findings: &mut [Findings],
    ) -> Result<Ending> {
        let control = round.control();
        let buffers = self.buffers.get_or_insert_with(|| MapBuffers::new(round));
        let mut attempt = Attempt {
            round,
            collector: Collector::new(round, buffers, seeds[0])?,
            folds: number == 0 && round.may_fold(),
            is_first: number == 0 && !round.is_slow(),
            searches: number >= EXACT_ATTEMPTS,
            is_spoiled: false,
        };
        let mut run_counts = Vec::new();
        let mut map_all = || {
            let mut spare = None;
            let mut runs = Vec::new();
            for ((piece, seed), findings) in splits.iter().zip(seeds).zip(&mut *findings) {
                attempt.collector.begin_split(random::position_seed(&piece.split));
                let mut feed = Feed::new(&mut attempt, piece, &mut self.batch, findings, &mut self.bytes)?;
                match &round.stage.mapper {
                    Some(mapper) => map_piece(mapper, piece, *seed, &mut feed, &mut spare)?,
                    None => feed.pass_on()?,
                }
                drop(feed);
                if round.stage.reducers == 0 {
                    let own = attempt.collector.take_runs()?;
                    run_counts.push(own.len());
                    runs.extend(own);
                }
            }
            if attempt.is_spoiled {
                return Ok(None);
            }
            runs.extend(attempt.collector.finish()?);
            Ok::<_, Error>(Some(runs))
        };
        let runs = map_all();
        let mut tally = attempt.collector.into_tally();
        let ending = match runs {
            Ok(Some(runs)) => return Ok(Ending::Finished(Box::new(Mapped { runs, run_counts, tally }))),
            Ok(None) => Ending::Spoiled,
            Err(error) if error.is_timeout() && !round.is_slow() => Ending::TimedOut,
            Err(error) => {
                tally.flush_log(control);
                return Err(error);
            }
        };
        control.quotas.refund(tally.consumed, tally.emitted);
        Ok(ending)
    }
}

/// `spare` is the instance that mapped the piece before, if its mapper is reusable. A task's splits are of one input.
fn map_piece<'w>(
    mapper: &'w Role,
    piece: &MapSplit,
    seed: u64,
    feed: &mut Feed,
    spare: &mut Option<Guest<'w>>,
) -> Result<()> {
    let round = feed.attempt.round;
    let input = &mapper.description.inputs[piece.mapper];
    let mut assignment = Assignment::new(RoleKind::Mapper, seed)
        .with("input", &input.name)
        .with("read", piece.mapper)
        .with("file", &piece.split.file.source.name)
        .with("file-number", piece.file_number)
        .with("split", piece.number);
    if feed.attempt.folds {
        assignment = assignment.with("fold", true);
    }
    if feed.records.batch.wishes.references {
        assignment = assignment.with("references", true);
    }
    loop {
        let mut guest = match spare.take() {
            Some(guest) => guest.reassigned(assignment.clone()),
            None => Guest::start(mapper, &round.surroundings, assignment.clone())?,
        };
        let outcome = guest.call(Call::Run, feed);
        feed.attempt.collector.tally.note(RoleKind::Mapper, guest.take_notes(), round.control())?;
        let Err(Fault { error, blame }) = outcome else {
            *spare = input.reusable.then_some(guest);
            return feed.finish();
        };
        match blame {
            Blame::Trap => {}
            Blame::Elsewhere => return Err(error),
            Blame::Timeout | Blame::Rule => return Err(locate(error, feed, &piece.split)),
        }
        match recover(error, feed, &piece.split, input.stateless || input.reusable)? {
            Recovery::NewInstance => feed.restart(),
            Recovery::NextAttempt => return Ok(()),
        }
    }
}

/// Finds the record to blame for a trap, or fails if there is none. An `independent` mapper carries nothing from
/// one record to the next.
fn recover(error: Error, feed: &mut Feed, split: &Split, independent: bool) -> Result<Recovery> {
    let has_met_bad = std::mem::replace(&mut feed.attempt.is_spoiled, true);
    let goes_on = independent || feed.attempt.searches;
    let go_on = if goes_on { Recovery::NewInstance } else { Recovery::NextAttempt };
    match feed.place.clone() {
        // The combiner inside a folding mapper may be what failed.
        Reached::Entries(entries) if entries.len() > 1 || feed.attempt.folds || !feed.has_whole_rows() => {
            feed.records.findings.singly_from = Some(feed.offset(entries.start));
            Ok(Recovery::NextAttempt)
        }
        // What it kept of a rejected record may be the cause, so see whether it happens without.
        Reached::Entries(_) if feed.has_rejected && !independent => Ok(go_on),
        Reached::Entries(entries) => {
            feed.records.skip(feed.offset(entries.start), error)?;
            Ok(go_on)
        }
        Reached::Context if feed.context.shorten() => Ok(Recovery::NewInstance),
        Reached::End if has_met_bad || feed.attempt.folds => Ok(Recovery::NextAttempt),
        _ => Err(locate(error, feed, split)),
    }
}

/// Adds to an error where in the split the mapper was.
fn locate(error: Error, feed: &Feed, split: &Split) -> Error {
    let file = &split.file;
    let entries = match &feed.place {
        Reached::Entries(entries) => entries,
        Reached::End => {
            return error.note(format_args!("after the last record of a split of {}", file.source.name));
        }
        _ => return error.note(format_args!("before the first record of a split of {}", file.source.name)),
    };
    let offset = feed.offset(entries.start);
    let place = file.place(offset);
    if !feed.has_whole_rows() {
        return error.note(format_args!("at one of the {} records from {place} on", entries.len()));
    }
    let record = excerpt(feed.records.batch.original(offset, &file.input.of));
    match entries.len() {
        1 => error.note(format_args!("at {place}: {record}")),
        count => error.note(format_args!("at one of the {count} records from {place} on: {record}")),
    }
}

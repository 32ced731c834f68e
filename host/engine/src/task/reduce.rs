//! A reduce task: merges one partition, reduces it and writes its files, on one thread or several.

use std::time::Instant;

use mrhost_wire::Buffer;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::ahead::Ahead;
use super::direct::Direct;
use super::groups::{Groups, Source};
use super::instances::{INSTANCE_SIZE, instance_starts};
use super::part::{Emitted, PACKED};
use super::resumable::Resumable;
use super::{Round, Tally, TaskOutput, Written, random, table};
use crate::dataset::Phase;
use crate::plan::table::{Merged, Merging};
use mrhost_base::error::{Error, Result};
use mrhost_base::parallel::{self, Chunks};
use mrhost_guests::guest::{Assignment, Blame, Call, Fault, Guest, Io, Role, RoleKind};
use mrhost_shuffle::{KeyRange, Merge, Outline, Run};

/// Smaller ranges would not repay the hand-over between threads.
const LEAST_RANGE: u64 = 1 << 20;
/// While a writer encodes a row group, the other threads must have as much to do.
const BATCHED_RANGE: u64 = 12 << 20;

/// What the reducers need to know of all map tasks.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Shuffled {
    seed: u64,
    instance_starts: Vec<Vec<u8>>,
}

impl Shuffled {
    /// From the ledger of a round whose map tasks have all finished.
    pub fn of(round: &Round) -> Self {
        let tally = &round.ledger.0.lock().tally;
        let instance_starts = match &round.stage.table {
            Some(stage) => table::instance_starts(stage, tally),
            None => instance_starts(round, &tally.marks),
        };
        Self { seed: tally.seed, instance_starts }
    }
}

/// What the reduce tasks of a stage share.
pub struct Reducing<'r, 'w> {
    round: &'r Round<'r>,
    /// For the second attempt at a partition whose reducer has timed out.
    slow_round: Round<'r>,
    shuffled: &'r Shuffled,
    runs: &'r [Run],
    outline: Outline<'r>,
    /// The bytes of pairs that a thread takes at a time.
    range_size: u64,
    destination: TaskOutput<'r, 'w>,
}

/// One attempt at a partition.
struct Task<'t, 'r, 'w> {
    shared: &'t Reducing<'r, 'w>,
    round: &'t Round<'r>,
    partition: u32,
    /// The rising keys, inside its range, at which a new instance of the reducer takes over.
    starts: &'t [Vec<u8>],
    tally: Mutex<Tally>,
    /// Those that no thread is using. Each reads on from its last range, where an index would set it further back.
    merges: Mutex<Vec<Merge<'r>>>,
}

impl<'r, 'w> Reducing<'r, 'w> {
    /// `runs` are few enough for one merge.
    pub fn new(
        round: &'r Round<'r>,
        shuffled: &'r Shuffled,
        runs: &'r [Run],
        destination: TaskOutput<'r, 'w>,
    ) -> Self {
        let outline = Outline::new(runs);
        let total: u64 = runs.iter().map(|run| run.size).sum();
        let is_batched = destination.layout().format.takes_batches();
        let least = if is_batched { (total / 32).clamp(LEAST_RANGE, BATCHED_RANGE) } else { LEAST_RANGE };
        let range_size = (16 * outline.overhead).max(least).min(round.budget.task as u64 / 3);
        Self { round, slow_round: round.slowed(), shuffled, runs, outline, range_size, destination }
    }

    /// Reduces `partition`, whose keys are `range`. `merge` serves partition after partition, and saves finding
    /// each one's start.
    pub fn reduce(
        &self,
        partition: u32,
        range: &KeyRange,
        threads: usize,
        merge: &mut Merge<'r>,
    ) -> Result<Written> {
        let prefix = &partition.to_be_bytes()[4 - self.round.stage.prefix()..];
        let starts = self.shuffled.instance_starts.iter().map(|key| [prefix, key].concat());
        let starts = &starts.filter(|key| is_inside(key, range)).collect::<Vec<_>>();
        let mut tally = Tally::default();
        let parts = self.destination.write(self.round, Phase::Reduce, partition as usize, |sink| {
            let mut sink = Resumable::new(sink);
            let attempt = |round, merge: &mut Merge<'r>, sink: &mut Resumable| {
                let task = Task {
                    shared: self,
                    round,
                    partition,
                    starts,
                    tally: Mutex::default(),
                    merges: Mutex::default(),
                };
                let outcome = task.reduce(range, threads, merge, &mut |name, chunk| sink.write(name, chunk));
                (outcome, task.tally.into_inner())
            };
            let mut outcome;
            (outcome, tally) = attempt(self.round, merge, &mut sink);
            if outcome.as_ref().is_err_and(Error::is_timeout) {
                self.round.control().quotas.refund(0, tally.emitted);
                sink.start_again();
                *merge = Merge::new(self.runs);
                (outcome, tally) = attempt(&self.slow_round, merge, &mut sink);
            }
            outcome
        });
        Ok(Written { parts: parts.map_err(|error| self.round.stage.blame_malformed(error))?, tally })
    }
}

/// Whether `key` is in `range`, and not its first.
fn is_inside(key: &[u8], range: &KeyRange) -> bool {
    *key > *range.start && range.end.as_deref().is_none_or(|end| key < end)
}

impl<'r> Task<'_, 'r, '_> {
    /// Cuts `range` into a share for each turn of a thread.
    fn cut(&self, range: &KeyRange, threads: usize) -> Vec<KeyRange> {
        if threads == 1 || (self.round.stage.table.is_some() && self.starts.is_empty()) {
            return vec![range.clone()];
        }
        let Reducing { outline, round, .. } = self.shared;
        let size = self.shared.range_size;
        if !self.starts.is_empty() {
            let start_before =
                |key: &[u8]| self.starts[..self.starts.partition_point(|start| **start <= *key)].last();
            return outline.cut(range, size, |key| start_before(key).map(Vec::as_slice));
        }
        let mut scratch = Buffer::new();
        outline.cut(range, size, |key| {
            let group = round.stage.shuffled.group(&key[round.stage.prefix()..], &mut scratch).ok()?;
            Some(&key[..round.stage.prefix() + group.len()])
        })
    }

    fn with_merge(&self, round: impl FnOnce(&mut Merge<'r>) -> Result<()>) -> Result<()> {
        let mut merge = self.merges.lock().pop().unwrap_or_else(|| Merge::new(self.shared.runs));
        round(&mut merge)?;
        self.merges.lock().push(merge);
        Ok(())
    }

    fn reduce(
        &self,
        range: &KeyRange,
        threads: usize,
        merge: &mut Merge<'r>,
        sink: &mut Chunks,
    ) -> Result<()> {
        let ranges = self.cut(range, threads);
        let budget = self.round.budget;
        // A thread that is ahead must be able to hold what a range turns into.
        let range_size = self.shared.range_size.max(if self.starts.is_empty() { 0 } else { INSTANCE_SIZE });
        let room = if ranges.len() == 1 { 0 } else { (4 * range_size as usize).min(budget.task / 2) };
        let each = budget.reducing_memory(self.shared.runs) + room;
        let threads = threads.min(ranges.len());
        let _reserved = self.round.store.pool().reserve(threads * each)?;
        match &self.round.stage.reducer {
            _ if ranges.len() == 1 => self.reduce_share(range, merge, sink),
            Some(reducer) if self.starts.is_empty() => {
                let ahead = Ahead::new(&ranges, (threads - 1) * room);
                self.reduce_behind_merges(reducer, range, (&ahead, threads - 1), merge, sink)
            }
            _ => parallel::in_order((threads, room), ranges.len(), sink, |index, sink| {
                self.with_merge(|merge| self.reduce_share(&ranges[index], merge, sink))
            }),
        }
    }

    /// Reduces `share`, with a new instance wherever one starts in it.
    fn reduce_share(&self, share: &KeyRange, merge: &mut Merge<'r>, sink: &mut Chunks) -> Result<()> {
        let mut start = share.start.clone();
        for next in self.starts.iter().filter(|key| is_inside(key, share)) {
            self.reduce_range(&KeyRange { start, end: Some(next.clone()) }, merge, sink)?;
            start = next.clone();
        }
        self.reduce_range(&KeyRange { start, end: share.end.clone() }, merge, sink)
    }

    fn reduce_range(&self, range: &KeyRange, merge: &mut Merge<'r>, sink: &mut Chunks) -> Result<()> {
        let round = self.round;
        let started = Instant::now();
        merge.enter(range)?;
        if let Some(merging) = round.stage.table.as_ref().and_then(|table| table.merging.as_ref()) {
            let tally = self.reduce_table(merging, merge, sink)?;
            let mut total = self.tally.lock();
            total.busy_seconds += started.elapsed().as_secs_f64();
            return total.add(tally, round.control());
        }
        let mut groups = Groups::new(round, merge);
        match &round.stage.reducer {
            Some(reducer) => self.run(reducer, range, &mut groups, sink)?,
            None => {
                let mut emitted = Emitted::new(round.control(), self.shared.destination.layout(), sink);
                groups.each_pair(|key, value| emitted.pair(key, value))?;
                groups.counters.reduce_output_records = emitted.finish()?;
            }
        }
        let mut tally = self.tally.lock();
        tally.counters.add(&groups.counters);
        tally.busy_seconds += started.elapsed().as_secs_f64();
        Ok(())
    }

    fn reduce_table(&self, merging: &Merging, merge: &mut Merge<'r>, sink: &mut Chunks) -> Result<Tally> {
        let (round, destination) = (self.round, self.shared.destination);
        // A function that times out runs again, and its frames may then be cut in other places.
        let has_function = matches!(merging.merged, Merged::Groups(..));
        if let Some(direct) = Direct::of(round, destination).filter(|_| !has_function) {
            let mut write = |frame| sink(PACKED, &direct.pack(&frame)?);
            return table::reduce(round, merging, merge, Some(&mut write), &mut |_| Ok(()));
        }
        let mut emitted = Emitted::new(round.control(), destination.layout(), sink);
        let tally = table::reduce(round, merging, merge, None, &mut |pairs| emitted.batch("", pairs))?;
        emitted.finish().map(|_| tally)
    }

    /// Runs one reducer on this thread, while `helpers` others merge its ranges too.
    fn reduce_behind_merges(
        &self,
        reducer: &Role,
        whole: &KeyRange,
        (ahead, helpers): (&Ahead, usize),
        merge: &mut Merge<'r>,
        sink: &mut Chunks,
    ) -> Result<()> {
        let help = || {
            let mut merge = Merge::new(self.shared.runs);
            let mut groups = Groups::new(self.round, &mut merge);
            ahead.help(&mut groups);
            self.tally.lock().counters.add(&groups.counters);
        };
        rayon::in_place_scope(|scope| {
            (0..helpers).for_each(|_| scope.spawn(|_| help()));
            let mut groups = Groups::new(self.round, merge);
            self.run(reducer, whole, &mut ahead.reader(&mut groups), sink)?;
            self.tally.lock().counters.add(&groups.counters);
            Ok(())
        })
    }

    fn start<'g>(&self, reducer: &'g Role, range: &KeyRange) -> Result<Guest<'g>> {
        let instance = self.starts.partition_point(|start| *start <= range.start);
        let seed = random::mix(&[self.shared.shuffled.seed, self.partition.into(), instance as u64]);
        let assignment = Assignment::new(RoleKind::Reducer, seed).with("partition", self.partition);
        Guest::start(reducer, &self.round.surroundings, assignment)
    }

    /// Runs a new instance over `source`, the groups of `range`.
    fn run(
        &self,
        reducer: &Role,
        range: &KeyRange,
        source: &mut dyn Source,
        sink: &mut Chunks,
    ) -> Result<()> {
        let round = self.round;
        let mut guest = self.start(reducer, range)?;
        let mut emitted = Emitted::new(round.control(), self.shared.destination.layout(), sink);
        let mut io = ReducerIo { round, source, emitted: Some(&mut emitted), progress: Progress::Before };
        let outcome = guest.call(Call::Run, &mut io);
        let progress = io.progress;
        let mut tally = Tally::default();
        tally.note(RoleKind::Reducer, guest.into_notes(), round.control())?;
        let Err(Fault { error, blame }) = outcome else {
            tally.counters.reduce_output_records = emitted.finish()?;
            return self.tally.lock().add(tally, round.control());
        };
        round.control().quotas.refund(0, tally.emitted);
        if blame != Blame::Timeout || round.is_slow() {
            tally.flush_log(round.control());
        }
        let partition = self.partition;
        Err(match progress {
            _ if blame == Blame::Elsewhere => error,
            Progress::Before => error.note(format_args!("before the first key of partition {partition}")),
            Progress::After => error.note(format_args!("after the last key of partition {partition}")),
            Progress::From(_)
                if let Some(key) =
                    (blame == Blame::Trap).then(|| self.find_key(reducer, range)).flatten() =>
            {
                error.note(format_args!("key: {key}"))
            }
            Progress::From(key) => error.note(format_args!("at or soon after the key: {key}")),
        })
    }

    /// The key at which a reducer traps, found by giving a new instance one group at a time.
    fn find_key(&self, reducer: &Role, range: &KeyRange) -> Option<String> {
        let round = self.round;
        let mut merge = Merge::new(self.shared.runs);
        merge.enter(range).ok()?;
        let mut groups = Groups::new(round, &mut merge);
        groups.singly = true;
        let mut io = ReducerIo { round, source: &mut groups, emitted: None, progress: Progress::Before };
        let fault = self.start(reducer, range).ok()?.call(Call::Run, &mut io).err()?;
        (fault.blame == Blame::Trap && matches!(io.progress, Progress::From(_))).then(|| groups.last_key())
    }
}

/// How far a reducer has read.
enum Progress {
    Before,
    From(String),
    After,
}

struct ReducerIo<'i, 'e, 's> {
    round: &'i Round<'i>,
    source: &'i mut dyn Source,
    emitted: Option<&'i mut Emitted<'e, 's>>,
    progress: Progress,
}

impl Io for ReducerIo<'_, '_, '_> {
    fn read(&mut self) -> Result<&[u8], Fault> {
        let (key, batch) = self.source.next().map_err(|error| self.round.stage.blame_malformed(error))?;
        self.progress = if batch.is_empty() { Progress::After } else { Progress::From(key) };
        Ok(batch)
    }

    fn emit(&mut self, output: &str, batch: &[u8]) -> Result<(), Fault> {
        self.round.check_output(output)?;
        self.round.check_sizes(batch)?;
        self.source.release_batch();
        Ok(self.emitted.as_mut().map_or(Ok(()), |emitted| emitted.batch(output, batch))?)
    }
}

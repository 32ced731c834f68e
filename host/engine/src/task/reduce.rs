//! A reduce task: merges one partition, reduces it and writes its files, on one thread or several.

use std::sync::mpsc::{Receiver, sync_channel};
use std::time::Instant;

use mrhost_wire::Buffer;
use parking_lot::Mutex;

use super::groups::Groups;
use super::part::Emitted;
use super::resumable::Resumable;
use super::{Destination, Tally, Work, Written};
use crate::dataset::Phase;
use mrhost_base::error::{Error, Result};
use mrhost_base::parallel::{self, Chunks};
use mrhost_guests::guest::{Assignment, Blame, Call, Fault, Guest, Io, Role, RoleKind};
use mrhost_shuffle::{KeyRange, Merge, Outline, Run};

/// Smaller ranges would not repay a new instance and the hand-over between threads.
const LEAST_RANGE: u64 = 1 << 20;

/// What the reduce tasks of a stage share.
pub struct Reducing<'r, 'w> {
    work: &'r Work<'r>,
    /// For the second attempt at a partition whose reducer has timed out.
    slow_work: Work<'r>,
    runs: &'r [Run],
    outline: Outline<'r>,
    destination: Destination<'r, 'w>,
}

/// One attempt at a partition.
struct Task<'t, 'r, 'w> {
    shared: &'t Reducing<'r, 'w>,
    work: &'t Work<'r>,
    partition: u32,
    tally: Mutex<Tally>,
    /// Those that no thread is using. Each reads on from its last range, where an index would set it further back.
    merges: Mutex<Vec<Merge<'r>>>,
}

impl<'r, 'w> Reducing<'r, 'w> {
    /// `runs` are few enough for one merge.
    pub fn new(work: &'r Work<'r>, runs: &'r [Run], destination: Destination<'r, 'w>) -> Self {
        Self { work, slow_work: work.slowed(), runs, outline: Outline::new(runs), destination }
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
        let mut tally = Tally::default();
        let parts = self.destination.write(self.work, Phase::Reduce, partition as usize, |sink| {
            let mut sink = Resumable::new(sink);
            let attempt = |work, merge: &mut Merge<'r>, sink: &mut Resumable| {
                let task =
                    Task { shared: self, work, partition, tally: Mutex::default(), merges: Mutex::default() };
                let outcome = task.reduce(range, threads, merge, &mut |name, chunk| sink.write(name, chunk));
                (outcome, task.tally.into_inner())
            };
            let mut outcome;
            (outcome, tally) = attempt(self.work, merge, &mut sink);
            if outcome.as_ref().is_err_and(Error::is_timeout) {
                self.work.control().quotas.refund(0, tally.emitted);
                sink.start_again();
                *merge = Merge::new(self.runs);
                (outcome, tally) = attempt(&self.slow_work, merge, &mut sink);
            }
            outcome
        });
        Ok(Written { parts: parts.map_err(|error| self.work.stage.blame_malformed(error))?, tally })
    }

    fn range_size(&self) -> u64 {
        (16 * self.outline.overhead).max(LEAST_RANGE).min(self.work.budget.task as u64 / 3)
    }

    fn cut(&self, range: &KeyRange, threads: usize) -> Vec<KeyRange> {
        if threads == 1 {
            return vec![range.clone()];
        }
        let (stage, mut scratch) = (self.work.stage, Buffer::new());
        self.outline.cut(range, self.range_size(), |key| {
            let group = stage.shuffled.group(&key[stage.prefix()..], &mut scratch).ok()?;
            Some(&key[..stage.prefix() + group.len()])
        })
    }
}

impl<'r> Task<'_, 'r, '_> {
    fn with_merge(&self, work: impl FnOnce(&mut Merge<'r>) -> Result<()>) -> Result<()> {
        let mut merge = self.merges.lock().pop().unwrap_or_else(|| Merge::new(self.shared.runs));
        work(&mut merge)?;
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
        let ranges = self.shared.cut(range, threads);
        let budget = self.work.budget;
        // A thread that is ahead must be able to hold what a range turns into.
        let room =
            if ranges.len() == 1 { 0 } else { (4 * self.shared.range_size() as usize).min(budget.task / 2) };
        let each = budget.reducing_memory(self.shared.runs) + room;
        let _reserved = self.work.store.pool().reserve(threads.min(ranges.len()) * each)?;
        match &self.work.stage.reducer {
            _ if ranges.len() == 1 => self.reduce_range(range, merge, sink),
            Some(reducer) if !reducer.description.stateless => {
                self.reduce_behind_merges(reducer, range, &ranges, (threads - 1, room), sink)
            }
            _ => parallel::in_order((threads, room), ranges.len(), sink, |index, sink| {
                self.with_merge(|merge| self.reduce_range(&ranges[index], merge, sink))
            }),
        }
    }

    fn reduce_range(&self, range: &KeyRange, merge: &mut Merge<'r>, sink: &mut Chunks) -> Result<()> {
        let work = self.work;
        let started = Instant::now();
        merge.enter(range)?;
        let mut groups = Groups::new(work, merge);
        match &work.stage.reducer {
            Some(reducer) => self.run(reducer, range, &mut groups, sink)?,
            None => {
                let mut emitted = Emitted::new(work.control(), self.shared.destination.layout(), sink);
                groups.each_pair(|key, value| emitted.pair(key, value))?;
                groups.counters.reduce_output_records = emitted.finish()?;
            }
        }
        let mut tally = self.tally.lock();
        tally.counters.add(&groups.counters);
        tally.busy_seconds += started.elapsed().as_secs_f64();
        Ok(())
    }

    /// Runs one reducer on this thread, while others merge `ranges` for it.
    fn reduce_behind_merges(
        &self,
        reducer: &Role,
        whole: &KeyRange,
        ranges: &[KeyRange],
        helpers: (usize, usize),
        sink: &mut Chunks,
    ) -> Result<()> {
        let (sender, batches) = sync_channel(8);
        let merge_range = |index: usize, sink: &mut Chunks| {
            self.with_merge(|merge| {
                merge.enter(&ranges[index])?;
                let mut groups = Groups::new(self.work, merge);
                while let (first_key, batch @ [_, ..]) = (groups.next_key(), groups.next_batch()?) {
                    sink(&first_key, batch)?;
                }
                self.tally.lock().counters.add(&groups.counters);
                Ok(())
            })
        };
        rayon::in_place_scope(|scope| {
            scope.spawn(move |_| {
                let mut send = |key: &str, batch: &[u8]| {
                    sender.send(Ok((key.to_owned(), batch.to_vec()))).map_err(|_| Error::given_up())
                };
                let last = parallel::in_order(helpers, ranges.len(), &mut send, merge_range)
                    .map(|()| Default::default());
                _ = sender.send(last);
            });
            self.run(reducer, whole, &mut Received { batches, batch: Vec::new() }, sink)
        })
    }

    fn start<'g>(&self, reducer: &'g Role) -> Result<Guest<'g>> {
        let setting =
            Assignment::new(RoleKind::Reducer, self.partition.into()).with("partition", self.partition);
        Guest::start(reducer, &self.work.surroundings, setting)
    }

    /// Runs a new instance over `source`, the groups of `range`.
    fn run(
        &self,
        reducer: &Role,
        range: &KeyRange,
        source: &mut dyn Source,
        sink: &mut Chunks,
    ) -> Result<()> {
        let work = self.work;
        let mut guest = self.start(reducer)?;
        let mut emitted = Emitted::new(work.control(), self.shared.destination.layout(), sink);
        let mut io = ReducerIo { work, source, emitted: Some(&mut emitted), place: Place::Before };
        let outcome = guest.call(Call::Run, &mut io);
        let place = io.place;
        let mut tally = Tally::default();
        tally.note(RoleKind::Reducer, guest.into_notes(), work.control())?;
        let Err(Fault { error, blame }) = outcome else {
            tally.counters.reduce_output_records = emitted.finish()?;
            return self.tally.lock().add(tally, work.control());
        };
        work.control().quotas.refund(0, tally.emitted);
        if blame != Blame::Timeout || work.is_slow() {
            tally.flush_log(work.control());
        }
        let partition = self.partition;
        Err(match place {
            _ if blame == Blame::Elsewhere => error,
            Place::Before => error.note(format_args!("before the first key of partition {partition}")),
            Place::After => error.note(format_args!("after the last key of partition {partition}")),
            Place::From(_)
                if let Some(key) =
                    (blame == Blame::Trap).then(|| self.find_key(reducer, range)).flatten() =>
            {
                error.note(format_args!("key: {key}"))
            }
            Place::From(key) => error.note(format_args!("at or soon after the key: {key}")),
        })
    }

    /// The key at which a reducer traps, found by giving a new instance one group at a time.
    fn find_key(&self, reducer: &Role, range: &KeyRange) -> Option<String> {
        let work = self.work;
        let mut merge = Merge::new(self.shared.runs);
        merge.enter(range).ok()?;
        let mut groups = Groups::new(work, &mut merge);
        groups.singly = true;
        let mut io = ReducerIo { work, source: &mut groups, emitted: None, place: Place::Before };
        let fault = self.start(reducer).ok()?.call(Call::Run, &mut io).err()?;
        (fault.blame == Blame::Trap && matches!(io.place, Place::From(_))).then(|| groups.last_key())
    }
}

/// Gives a reducer's batches, each with the key that it starts in.
trait Source {
    fn next(&mut self) -> Result<(String, &[u8])>;

    fn release_batch(&mut self) {}
}

impl Source for Groups<'_, '_> {
    fn next(&mut self) -> Result<(String, &[u8])> {
        Ok((self.next_key(), self.next_batch()?))
    }

    fn release_batch(&mut self) {
        Groups::release_batch(self);
    }
}

/// Batches from other threads, of which the last is empty.
struct Received {
    batches: Receiver<Result<(String, Vec<u8>)>>,
    batch: Vec<u8>,
}

impl Source for Received {
    fn next(&mut self) -> Result<(String, &[u8])> {
        let key;
        (key, self.batch) =
            self.batches.recv().map_err(|_| mrhost_base::error::error!(System, "a merge ended early"))??;
        Ok((key, &self.batch))
    }
}

/// How far a reducer has read.
enum Place {
    Before,
    From(String),
    After,
}

struct ReducerIo<'i, 'e, 's> {
    work: &'i Work<'i>,
    source: &'i mut dyn Source,
    emitted: Option<&'i mut Emitted<'e, 's>>,
    place: Place,
}

impl Io for ReducerIo<'_, '_, '_> {
    fn read(&mut self) -> Result<&[u8], Fault> {
        let (key, batch) = self.source.next().map_err(|error| self.work.stage.blame_malformed(error))?;
        self.place = if batch.is_empty() { Place::After } else { Place::From(key) };
        Ok(batch)
    }

    fn emit(&mut self, output: &str, batch: &[u8]) -> Result<(), Fault> {
        self.work.check_output(output)?;
        self.work.check_sizes(batch)?;
        self.source.release_batch();
        Ok(self.emitted.as_mut().map_or(Ok(()), |emitted| emitted.batch(output, batch))?)
    }
}

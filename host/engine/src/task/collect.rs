//! Takes a mapper's pairs through partitioner and combiner into the sorter.

use std::collections::HashSet;

use mrhost_wire::batch::{each_pair, put_pair, take_pair};
use mrhost_wire::{Buffer, Malformed};

use super::combine::Combining;
use super::instances::{MOST_MARKS, Marker};
use super::table::GroupSampler;
use super::{Round, Sample, Tally};
use mrhost_base::error::{Error, Result};
use mrhost_base::memory::{COPIES, Claim, LARGE_RECORD, Reservation};
use mrhost_base::types::show;
use mrhost_guests::guest::{Blame, Call, Fault, Guest, Io, Role, RoleKind};
use mrhost_shuffle::{Run, Sorter, Table};

/// The large allocations of a collector, which outlive it.
pub struct MapBuffers {
    sorter: Sorter,
    table: Table,
    /// The table, the combiner's totals and the task's fixed costs.
    reserved: Reservation,
    /// The copies of large records.
    claim: Claim,
}

impl MapBuffers {
    pub fn new(round: &Round) -> Self {
        let folds = round.stage.table.as_ref().is_some_and(|table| table.branches[0].sink.holds_groups());
        let share = if round.stage.combiner.is_some() || folds { 3 } else { 1 };
        let sorts = round.stage.reducers > 0;
        let most = round.budget.task / share;
        let room = if sorts { most } else { most.min(Sorter::SMALL) };
        Self {
            sorter: Sorter::new(round.store.clone(), room, sorts),
            table: Table::default(),
            reserved: Reservation::empty(round.store.pool()),
            claim: Claim::new(round.store.pool()),
        }
    }

    /// Whether large records have grown the thread's buffers. Other tasks may wait until those and this are dropped.
    pub fn has_met_large(&self) -> bool {
        self.claim.bytes() > 0
    }
}

pub struct Collector<'t, 'w> {
    round: &'w Round<'w>,
    pub tally: Tally,
    seed: u64,
    /// Draws the numbers of the sample.
    random: fastrand::Rng,
    marker: Marker,
    /// Takes the place of both in a stage of a table.
    group_sampler: Option<GroupSampler>,
    partitioner: Option<Guest<'w>>,
    combining: Option<Combining<'t, 'w>>,
    shuffle: Shuffle<'t, 'w>,
    claim: &'t mut Claim,
    prefixed: Buffer,
    /// The named outputs of a map-only task.
    outputs: HashSet<String>,
}

/// The way into the sorter, by Hadoop's hash if nothing else has chosen a partition.
struct Shuffle<'t, 'w> {
    round: &'w Round<'w>,
    sorter: &'t mut Sorter,
    prefixed: Buffer,
    scratch: Buffer,
}

/// Appends a pair with its partition before its key.
#[inline(always)]
fn put_prefixed(out: &mut Buffer, width: usize, partition: u32, key: &[u8], value: &[u8]) {
    out.put_varint((width + key.len()) as u64);
    out.put_varint(value.len() as u64);
    out.put_first((partition << (32 - 8 * width)).to_be_bytes(), width);
    out.put(key);
    out.put(value);
}

impl Shuffle<'_, '_> {
    fn add(&mut self, batch: &[u8]) -> Result<u64> {
        let (stage, width) = (self.round.stage, self.round.stage.prefix());
        if width == 0 || stage.partitioner.is_some() {
            return self.sorter.add(batch);
        }
        self.prefixed.clear();
        each_pair(batch, |key, value| -> Result<()> {
            let partition = (stage.shuffled.hash(key, &mut self.scratch)? & 0x7fff_ffff) % stage.reducers;
            put_prefixed(&mut self.prefixed, width, partition, key, value);
            Ok(())
        })?;
        self.sorter.add(&self.prefixed)
    }
}

impl<'t, 'w> Collector<'t, 'w> {
    pub fn new(round: &'w Round<'w>, buffers: &'t mut MapBuffers, seed: u64) -> Result<Self> {
        let MapBuffers { sorter, table, reserved, claim } = buffers;
        sorter.discard();
        reserved.resize(round.budget.fixed + table.resident())?;
        Ok(Self {
            round,
            tally: Tally {
                sample: Sample::new(round.sample_size),
                marks: Sample::new(if round.stage.table.is_some() {
                    GroupSampler::MARKS
                } else {
                    MOST_MARKS
                }),
                ..Tally::default()
            },
            seed,
            random: fastrand::Rng::with_seed(seed),
            marker: Marker::new(seed),
            group_sampler: round.stage.table.as_ref().map(|_| GroupSampler::new()),
            partitioner: round
                .stage
                .partitioner
                .as_ref()
                .map(|role| round.start(role, RoleKind::Partitioner, seed))
                .transpose()?,
            combining: round
                .stage
                .combiner
                .as_ref()
                .map(|role| Combining::new(round, role, table, reserved, seed)),
            claim,
            shuffle: Shuffle { round, sorter, prefixed: Buffer::new(), scratch: Buffer::new() },
            prefixed: Buffer::new(),
            outputs: HashSet::new(),
        })
    }

    pub fn begin_split(&mut self, seed: u64) {
        self.random.seed(seed);
        self.marker = Marker::new(seed);
    }

    /// Makes room for the copies of a batch of so many bytes. If that is large, it may wait for other tasks.
    pub fn expect(&mut self, bytes: usize) -> Result<()> {
        if bytes <= LARGE_RECORD || COPIES * bytes <= self.claim.bytes() {
            return Ok(());
        }
        if !self.claim.has_room(COPIES * bytes)? {
            if let Some(combining) = &mut self.combining {
                combining.release(&mut self.tally, &mut |batch| self.shuffle.add(batch))?;
            }
            self.shuffle.sorter.release()?;
        }
        self.claim.raise(COPIES * bytes)
    }

    /// Whether pairs now go to a combiner, and not straight to the sorter.
    pub fn is_combining(&self) -> bool {
        self.combining.as_ref().is_some_and(|combining| combining.reduces)
    }

    /// Takes a batch for the main output.
    pub fn add(&mut self, emitted: &[u8]) -> Result<()> {
        self.expect(emitted.len())?;
        if self.round.stage.reducers == 0 {
            return self.keep("", emitted);
        } else if let Some(sampler) = &mut self.group_sampler {
            sampler.add(emitted, &mut self.tally)?;
        } else if self.round.sample_size > 0 {
            self.draw_sample(emitted)?;
        }
        if self.round.stage.reducer.is_some() {
            self.marker.mark(emitted, &self.round.stage.shuffled, &mut self.tally.marks)?;
        }
        let batch = if self.partitioner.is_some() {
            self.partition(emitted).map(|()| &self.prefixed[..])?
        } else {
            emitted
        };
        self.tally.counters.map_output_bytes += emitted.len() as u64;
        self.tally.counters.map_output_records += match &mut self.combining {
            Some(combining) if combining.reduces => {
                combining.add(batch, &mut self.tally, &mut |batch| self.shuffle.add(batch))?
            }
            _ => self.shuffle.add(batch)?,
        };
        Ok(())
    }

    /// Keeps a batch of a map-only stage as it is.
    pub fn keep(&mut self, output: &str, batch: &[u8]) -> Result<()> {
        self.expect(batch.len())?;
        if !output.is_empty() && !self.outputs.contains(output) {
            self.round.control().quotas.allow_output_file(self.outputs.len() as u64)?;
            self.outputs.insert(output.into());
        }
        let counters = &mut self.tally.counters;
        counters.map_output_bytes += batch.len() as u64;
        each_pair(batch, |_, _| {
            counters.map_output_records += 1;
            Ok::<_, Malformed>(())
        })?;
        self.prefixed.clear();
        put_pair(&mut self.prefixed, output.as_bytes(), batch);
        self.shuffle.sorter.add(&self.prefixed).map(drop)
    }

    fn draw_sample(&mut self, batch: &[u8]) -> Result<()> {
        each_pair(batch, |key, _| {
            let number = self.random.u64(..);
            if self.tally.sample.wants(number) {
                self.tally
                    .sample
                    .add(number, self.round.stage.shuffled.group(key, &mut self.shuffle.scratch)?);
            }
            Ok(())
        })
    }

    /// Fills `prefixed` with a batch's pairs and the partitions that the plugin chooses for them.
    fn partition(&mut self, batch: &[u8]) -> Result<()> {
        let (round, stage) = (self.round, self.round.stage);
        let (Some(guest), Some(role)) = (&mut self.partitioner, &stage.partitioner) else { return Ok(()) };
        each_pair(batch, |_, _| Ok::<_, Malformed>(()))?;
        let mut numbers = Numbers { bytes: Vec::new(), most: 2 * batch.len() };
        if let Err(Fault { error, blame }) = guest.call(Call::Partition(batch), &mut numbers) {
            return Err(if blame == Blame::Trap {
                find_key(round, role, self.seed, batch, error)
            } else {
                error
            });
        }
        let (mut numbers, width) = (numbers.bytes.chunks(4), stage.prefix());
        let miscounted = || Error::from(guest.broke("it did not emit one partition for each pair"));
        self.prefixed.clear();
        each_pair(batch, |key, value| {
            let partition = numbers
                .next()
                .and_then(|bytes| bytes.try_into().ok())
                .map(u32::from_le_bytes)
                .ok_or_else(miscounted)?;
            if partition >= stage.reducers {
                let complaint =
                    format!("it chose partition {partition}, but there are {} reducers", stage.reducers);
                return Err(guest
                    .broke(&complaint)
                    .error
                    .note(format_args!("key: {}", show(&stage.shuffled.key, key, true))));
            }
            put_prefixed(&mut self.prefixed, width, partition, key, value);
            Ok(())
        })?;
        numbers.next().map_or(Ok(()), |_| Err(miscounted()))
    }

    pub fn finish(&mut self) -> Result<Vec<Run>> {
        if let Some(combining) = &mut self.combining {
            combining.drain(&mut self.tally, &mut |batch| self.shuffle.add(batch))?;
        }
        if let Some(guest) = &mut self.partitioner {
            guest.call(Call::Finish, &mut ())?;
        }
        if let Some(guest) = self.partitioner.take() {
            self.tally.note(RoleKind::Partitioner, guest.into_notes(), self.round.control())?;
        }
        self.tally.sample.trim();
        self.tally.marks.trim();
        self.take_runs()
    }

    /// The runs of all that has reached the sorter.
    pub fn take_runs(&mut self) -> Result<Vec<Run>> {
        self.shuffle.sorter.finish()
    }

    /// What was counted, with the logs of any guests that did not get to finish.
    pub fn into_tally(mut self) -> Tally {
        let combiner = self.combining.and_then(|combining| combining.guest);
        for (plays, guest) in [(RoleKind::Partitioner, self.partitioner), (RoleKind::Combiner, combiner)] {
            // The attempt has failed or is spoiled, so a further error adds nothing.
            _ = guest.map(|guest| self.tally.note(plays, guest.into_notes(), self.round.control()));
        }
        self.tally
    }
}

/// What a partitioner emits.
struct Numbers {
    bytes: Vec<u8>,
    most: usize,
}

impl Io for Numbers {
    fn emit(&mut self, output: &str, batch: &[u8]) -> Result<(), Fault> {
        if !output.is_empty() || self.bytes.len() + batch.len() > self.most {
            return Err(Fault::rule("it did not emit one partition for each pair"));
        }
        self.bytes.extend(batch);
        Ok(())
    }

    fn stores(&self) -> bool {
        false
    }
}

/// Adds to a partitioner's error the key that causes it, by trying the pairs of its batch one by one.
fn find_key(round: &Round, role: &Role, seed: u64, mut batch: &[u8], error: Error) -> Error {
    let Ok(mut guest) = round.start(role, RoleKind::Partitioner, seed) else { return error };
    let mut pair = batch;
    while let Ok((key, _)) = take_pair(&mut batch) {
        let alone = Call::Partition(&pair[..pair.len() - batch.len()]);
        if guest.call(alone, &mut Numbers { bytes: Vec::new(), most: 4 }).is_err() {
            return error.note(format_args!("key: {}", show(&round.stage.shuffled.key, key, true)));
        }
        pair = batch;
    }
    error
}

//! Combines pairs by hash, for as long as that makes them fewer.
//!
//! A Streaming command gets every pair, as in Hadoop, since its reducer may read only what it prints.

use mrhost_wire::batch::{self, each_pair, put_group_end, put_group_entry, put_pair, take_sized};
use mrhost_wire::{Buffer, Decoded, take_varint};

use super::answers::Answers;
use super::{Round, Tally};
use mrhost_base::error::Result;
use mrhost_base::memory::Reservation;
use mrhost_base::types::show;
use mrhost_guests::guest::{Call, Fault, Guest, Io, Role, RoleKind};
use mrhost_shuffle::{Slotted, Table};

/// Takes combined pairs, and returns their number.
type Out<'o> = dyn FnMut(&[u8]) -> Result<u64> + 'o;

/// After so many pairs it shows whether keys repeat.
const TRIAL: u64 = 1 << 18;
/// It keeps this much even where the pool is overdrawn, since every drain costs a new instance.
const LEAST: usize = 4 << 20;
/// A total that may have grown to this is passed on. A merge holds one of each run, and a reducer several copies.
const LARGE_TOTAL: usize = 2 << 20;

pub struct Combining<'t, 'w> {
    round: &'w Round<'w>,
    role: &'w Role,
    seed: u64,
    table: &'t mut Table,
    reserved: &'t mut Reservation,
    /// For each slot the bytes of its values, and the most of those. It is kept only where totals can grow.
    fed: Option<Fed>,
    /// Each drain ends the instance, since its memory could not otherwise shrink.
    pub guest: Option<Guest<'w>>,
    /// For a reducer all pairs since the last drain, for a combiner only the last batch.
    slotted: Slotted,
    records: u64,
    /// Whether combining has been worth it so far.
    pub reduces: bool,
}

#[derive(Default)]
struct Fed {
    slots: Vec<u32>,
    most: usize,
}

impl Fed {
    fn add(&mut self, keys: usize, slots: &[u32], mut values: &[u8]) -> Decoded<()> {
        self.slots.resize(keys, 0);
        for &slot in slots {
            let bytes = &mut self.slots[slot as usize];
            *bytes = bytes.saturating_add(take_sized(&mut values)?.len() as u32);
            self.most = self.most.max(*bytes as usize);
        }
        Ok(())
    }
}

impl<'t, 'w> Combining<'t, 'w> {
    pub fn new(
        round: &'w Round<'w>,
        role: &'w Role,
        table: &'t mut Table,
        reserved: &'t mut Reservation,
        seed: u64,
    ) -> Self {
        table.clear();
        Self {
            round,
            role,
            seed,
            table,
            reserved,
            fed: round.stage.shuffled.value.can_grow().then(Fed::default),
            guest: None,
            slotted: Slotted::default(),
            records: 0,
            reduces: true,
        }
    }

    fn folds(&self) -> bool {
        self.role.kind == RoleKind::Combiner
    }

    fn is_command(&self) -> bool {
        self.role.program.is_streaming_command()
    }

    fn guest<'g>(
        slot: &'g mut Option<Guest<'w>>,
        round: &Round,
        role: &'w Role,
        seed: u64,
    ) -> Result<&'g mut Guest<'w>> {
        match slot {
            Some(guest) => Ok(guest),
            None => Ok(slot.insert(round.start(role, RoleKind::Combiner, seed)?)),
        }
    }

    pub fn add(&mut self, batch: &[u8], tally: &mut Tally, out: &mut Out) -> Result<u64> {
        let share = self.round.budget.task / 3 * 2;
        if batch.len() > share / 8 {
            self.release(tally, out)?;
            if !self.is_command() {
                return out(batch);
            }
            let added = self.take_in(batch)?;
            return self.release(tally, out).map(|()| added);
        }
        // Whether a job succeeds must not depend on how much was combined, so no total may outgrow a record.
        if self.largest_total() + batch.len() > self.round.control().limits.record_size() {
            self.drain(tally, out)?;
        }
        let added = self.take_in(batch)?;
        let (records, keys) = (self.records, self.table.len() as u64);
        let held = self.held();
        let has_room = self.reserved.resize(self.round.budget.fixed + self.table.resident() + held)?;
        if !has_room && held + self.table.resident() > LEAST {
            return self.release(tally, out).map(|()| added);
        }
        let full = held + self.table.memory(batch.len() / 2) > share;
        let futile = records >= TRIAL && keys > records - records / 10;
        // A reducer's values wait in the host. Once they shrink well, draining them keeps them in the cache.
        let ripe = !self.folds() && records >= TRIAL.max(64 * keys);
        if full || futile || ripe {
            self.reduces = self.is_command() || keys <= records - records / 5;
            self.drain(tally, out)?;
        } else if self.largest_total() > LARGE_TOTAL.max(4 * batch.len()) {
            self.drain(tally, out)?;
        }
        Ok(added)
    }

    /// Numbers the keys of a batch, and has a combiner fold its values. Returns their number.
    fn take_in(&mut self, batch: &[u8]) -> Result<u64> {
        let (first_slot, first_value) = (self.slotted.slots.len(), self.slotted.values.len());
        let added = self.table.add(batch, &mut self.slotted)?;
        self.records += added;
        if let Some(fed) = &mut self.fed {
            fed.add(
                self.table.len(),
                &self.slotted.slots[first_slot..],
                &self.slotted.values[first_value..],
            )?;
        }
        if self.folds() {
            let guest = Self::guest(&mut self.guest, self.round, self.role, self.seed)?;
            guest.call(Call::Fold(&self.slotted.slots, &self.slotted.values), &mut ())?;
            self.slotted.clear();
        }
        Ok(added)
    }

    /// The memory of the totals, or of the values that wait for a reducer.
    fn held(&self) -> usize {
        let counts = self.fed.as_ref().map_or(0, |fed| 4 * fed.slots.len());
        counts
            + match &self.guest {
                Some(guest) => guest.memory().saturating_sub(self.role.memory) as usize,
                None => self.slotted.values.len() + 8 * (self.records as usize + self.table.len()),
            }
    }

    /// A total is hardly ever larger than the values that went into it, or than the memory that holds it.
    fn largest_total(&self) -> usize {
        self.fed.as_ref().map_or(0, |fed| fed.most.min(self.held()))
    }

    /// Drains, and gives the memory back to the pool.
    pub fn release(&mut self, tally: &mut Tally, out: &mut Out) -> Result<()> {
        self.drain(tally, out)?;
        *self.table = Table::default();
        self.slotted = Slotted::default();
        self.reserved.resize(self.round.budget.fixed).map(drop)
    }

    /// Passes on all that is held.
    pub fn drain(&mut self, tally: &mut Tally, out: &mut Out) -> Result<()> {
        if self.records == 0 {
            return Ok(());
        }
        let (folds, is_command, stage) = (self.folds(), self.is_command(), self.round.stage);
        let guest = Self::guest(&mut self.guest, self.round, self.role, self.seed)?;
        let mut combined =
            Combined { round: self.round, table: self.table, out, pairs: Buffer::new(), records: 0 };
        if folds {
            let mut totals = Totals { combined: &mut combined, next: 0 };
            guest.call(Call::Drain, &mut totals)?;
            if totals.next != self.table.len() {
                return Err(guest.broke(MISCOUNTED).into());
            }
            guest.call(Call::Finish, &mut ())?;
        } else {
            // With a partitioner, one key can be in several partitions, and each must be combined apart.
            let prefix = if stage.partitioner.is_some() { stage.prefix() } else { 0 };
            let (places, ends) = by_slot(&self.slotted, self.table.len())?;
            let mut order: Vec<u32> = (0..self.table.len() as u32).collect();
            let partition = |slot: &u32| &self.table.key(*slot as usize)[..prefix];
            if is_command {
                order.sort_unstable_by_key(|&slot| self.table.key(slot as usize));
            } else {
                order.sort_by_key(partition);
            }
            for groups in order.chunk_by(|one, next| partition(one) == partition(next)) {
                let mut io = Grouped {
                    combined: &mut combined,
                    values: &self.slotted.values,
                    places: &places,
                    ends: &ends,
                    groups,
                    prefix,
                    fed: 0,
                    value: None,
                    answers: (!is_command).then(|| Answers::new(groups, prefix)),
                    batch: Buffer::new(),
                };
                guest.call(Call::Run, &mut io)?;
            }
        }
        tally.counters.combine_input_records += std::mem::take(&mut self.records);
        tally.counters.combine_output_records += combined.records;
        self.slotted.clear();
        self.table.clear();
        self.fed = self.fed.take().map(|_| Fed::default());
        self.guest
            .take()
            .map_or(Ok(()), |guest| tally.note(RoleKind::Combiner, guest.into_notes(), self.round.control()))
    }
}

const MISCOUNTED: &str = "it did not emit one total for each slot";

/// A counting sort: where each value lies, grouped by slot, and where each slot's group ends.
fn by_slot(Slotted { slots, values }: &Slotted, count: usize) -> Decoded<(Vec<u32>, Vec<u32>)> {
    let (mut next, mut total) = (vec![0u32; count], 0);
    slots.iter().for_each(|&slot| next[slot as usize] += 1);
    for size in &mut next {
        total += std::mem::replace(size, total);
    }
    let (mut places, mut rest) = (vec![0; slots.len()], &values[..]);
    for &slot in slots {
        let next = &mut next[slot as usize];
        places[*next as usize] = (values.len() - rest.len()) as u32;
        *next += 1;
        take_sized(&mut rest)?;
    }
    Ok((places, next))
}

/// Where a combiner's output goes.
struct Combined<'c, 'o> {
    round: &'c Round<'c>,
    table: &'c Table,
    out: &'c mut Out<'o>,
    pairs: Buffer,
    records: u64,
}

impl Combined<'_, '_> {
    /// Passes on the pairs that `fill` makes of a batch.
    fn pass(
        &mut self,
        output: &str,
        fill: impl FnOnce(&Table, &mut Buffer) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        if !output.is_empty() {
            return Err(Fault::rule("it wrote to a named output, which a combiner cannot"));
        }
        self.pairs.clear();
        fill(self.table, &mut self.pairs)?;
        self.records += (self.out)(&self.pairs)?;
        Ok(())
    }
}

/// Takes the totals of a combiner.
struct Totals<'t, 'c, 'o> {
    combined: &'t mut Combined<'c, 'o>,
    next: usize,
}

impl Io for Totals<'_, '_, '_> {
    fn emit(&mut self, output: &str, mut totals: &[u8]) -> Result<(), Fault> {
        while !totals.is_empty() {
            self.combined.pass(output, |table, pairs| {
                while !totals.is_empty() && pairs.len() < batch::SIZE {
                    if self.next == table.len() {
                        return Err(Fault::rule(MISCOUNTED));
                    }
                    put_pair(pairs, table.key(self.next), take_sized(&mut totals)?);
                    self.next += 1;
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}

/// Feeds groups to a reducer that serves as the combiner, and takes what it emits.
struct Grouped<'g, 'c, 'o> {
    combined: &'g mut Combined<'c, 'o>,
    values: &'g [u8],
    places: &'g [u32],
    ends: &'g [u32],
    groups: &'g [u32],
    prefix: usize,
    /// The group that is being fed, and its next value if it is open.
    fed: usize,
    value: Option<u32>,
    /// None for a Streaming command, which may change the keys.
    answers: Option<Answers<'g>>,
    batch: Buffer,
}

impl Io for Grouped<'_, '_, '_> {
    fn read(&mut self) -> Result<&[u8], Fault> {
        let size = self.combined.round.batch_size();
        self.batch.clear();
        while let Some(&slot) = self.groups.get(self.fed).filter(|_| self.batch.len() < size) {
            let slot = slot as usize;
            let mut next = self.value.unwrap_or_else(|| {
                put_group_entry(&mut self.batch, &self.combined.table.key(slot)[self.prefix..]);
                slot.checked_sub(1).map_or(0, |before| self.ends[before])
            });
            while next < self.ends[slot] && self.batch.len() < size {
                let mut onward = &self.values[self.places[next as usize] as usize..];
                let length = take_varint(&mut onward)?;
                self.batch.put_varint(length + 1);
                self.batch.put_prefix(onward, length as usize);
                next += 1;
            }
            self.value = (next < self.ends[slot]).then_some(next);
            if self.value.is_none() {
                put_group_end(&mut self.batch);
                self.fed += 1;
            }
        }
        Ok(&self.batch)
    }

    fn emit(&mut self, output: &str, batch: &[u8]) -> Result<(), Fault> {
        let of = &self.combined.round.stage.shuffled.key;
        self.combined.pass(output, |table, pairs| {
            let Some(answers) = &mut self.answers else {
                // The pairs stay in the partition of those that it was given.
                let mut prefixed = table.key(self.groups[0] as usize)[..self.prefix].to_vec();
                return each_pair(batch, |key, value| {
                    prefixed.truncate(self.prefix);
                    prefixed.extend(key);
                    put_pair(pairs, &prefixed, value);
                    Ok(())
                });
            };
            each_pair(batch, |key, value| {
                let Some(given) = answers.find(table, key) else {
                    return Err(Fault::rule(&format!(
                        "a combiner cannot change the key, but it emitted {}",
                        show(of, key, true)
                    )));
                };
                put_pair(pairs, given, value);
                Ok(())
            })
        })
    }
}

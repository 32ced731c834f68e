//! Folds the values of hot keys inside the mapper, so that they are never encoded or handed to the host.
//!
//! The first keys to arrive get a slot, until the table is full; with most data, those include the commonest. Other
//! keys pass through. A key keeps its slot until all totals are emitted, so its values stay in order. Only values of
//! a fixed size are folded, so memory is bounded.
#![allow(unsafe_code)]

mod head;
mod known;
mod table;
#[cfg(test)]
mod tests;

use std::any::TypeId;
use std::mem::MaybeUninit;

use head::Head;
use known::Known;
use mrhost_wire::{Buffer, batch};
use table::Table;

use crate::output::Batch;
use crate::record::{write_key, write_value};
use crate::{Combiner, Record, Result, host, window};

/// So many values wait for each call of the combiner, whose type the mapper does not know.
const PENDING: usize = 256;
/// The largest value that is folded, in bytes.
const LARGEST_VALUE: usize = 256;
/// After so many keys have passed through, it shows whether the table is worth its time.
const TRIAL: u32 = 1 << 12;
/// It is if so many values are folded for each that passes. With more misses, as among the words of a text, the
/// host's table is faster, since it prefetches.
const LEAST_HITS: u64 = 16;

/// A combiner that a mapper may run, with its type erased.
#[derive(Clone, Copy)]
pub struct Folder {
    start: fn(TypeId) -> Result<Option<HotKeys>>,
}

impl Folder {
    /// The combiner `C`.
    pub const fn of<C: Combiner>() -> Self {
        Self { start: HotKeys::start::<C> }
    }

    /// Starts to fold values of type `value`, if the host allows it and the combiner takes that very type.
    pub(crate) fn start(self, value: TypeId) -> Result<Option<HotKeys>> {
        (self.start)(value)
    }
}

/// The values that wait, and the totals of all slots.
trait Totals {
    /// Room for [`PENDING`] values.
    fn room(&mut self) -> *mut ();
    /// Folds each value in the room into the total of its slot.
    ///
    /// # Safety
    /// The room holds a value for each of `slots`.
    unsafe fn fold(&mut self, slots: &[u32]) -> Result<()>;
    fn write(&self, slot: usize, out: &mut Buffer);
    fn finish(&mut self) -> Result<()>;
}

struct TotalsOf<C: Combiner> {
    combiner: C,
    pending: Vec<MaybeUninit<C::Value>>,
    totals: Vec<C::Value>,
}

impl<C: Combiner> Totals for TotalsOf<C> {
    fn room(&mut self) -> *mut () {
        self.pending.as_mut_ptr().cast()
    }

    unsafe fn fold(&mut self, slots: &[u32]) -> Result<()> {
        for (&slot, value) in slots.iter().zip(&self.pending) {
            // SAFETY: the caller wrote this value, and it has nothing to drop.
            let value = unsafe { value.assume_init_read() };
            match self.totals.get_mut(slot as usize) {
                Some(total) => self.combiner.combine(total, value)?,
                None => self.totals.push(value),
            }
        }
        Ok(())
    }

    fn write(&self, slot: usize, out: &mut Buffer) {
        write_value(&self.totals[slot], out);
    }

    fn finish(&mut self) -> Result<()> {
        self.combiner.finish()
    }
}

pub(crate) struct HotKeys {
    table: Table,
    pub known: Known,
    /// Room to encode a key.
    key: Buffer,
    totals: Box<dyn Totals>,
    /// The room of `totals`.
    values: *mut (),
    /// The slot of each value in the room.
    slots: [u32; PENDING],
    pending: usize,
    /// The values that went into slots.
    taken: u64,
    /// `taken`, when the trial began.
    taken_before: u64,
    /// The keys that passed through in this trial.
    passed: u32,
}

impl HotKeys {
    fn start<C: Combiner>(value: TypeId) -> Result<Option<Self>> {
        let is_small = !std::mem::needs_drop::<C::Value>() && size_of::<C::Value>() <= LARGEST_VALUE;
        if !is_small || value != TypeId::of::<C::Value>() || host::property("fold").is_none() {
            return Ok(None);
        }
        let pending = std::iter::repeat_with(MaybeUninit::uninit).take(PENDING).collect();
        let mut totals = Box::new(TotalsOf { combiner: C::setup()?, pending, totals: Vec::new() });
        Ok(Some(Self {
            table: Table::new(),
            known: Known::default(),
            key: Buffer::new(),
            values: totals.room(),
            totals,
            slots: [0; PENDING],
            pending: 0,
            taken: 0,
            taken_before: 0,
            passed: 0,
        }))
    }

    /// The slot of `key`, if it has or can get one.
    #[inline(always)]
    pub fn slot<'k, K: Record<'k>>(&mut self, key: &K) -> Option<u32> {
        let code = self.known.code(key);
        if let Some(slot) = code.and_then(|code| self.known.get(code)) {
            return Some(slot);
        }
        let slot = self.look_up(key)?;
        if let Some(code) = code {
            self.known.set(code, slot);
        }
        Some(slot)
    }

    #[inline(always)]
    fn look_up<'k, K: Record<'k>>(&mut self, key: &K) -> Option<u32> {
        if !K::BARE
            && let Some(head) = Head::packed(key)
        {
            return self.table.slot_of_short(head);
        }
        let in_batch = key.bare().and_then(|bytes| Some((bytes, window::peek(bytes, |head| *head)?)));
        let (bytes, head) = match in_batch {
            Some(found) => found,
            None => {
                self.key.clear();
                write_key(key, &mut self.key);
                let head = self.key.padded_head();
                (&self.key[..], head)
            }
        };
        self.table.slot(bytes, head)
    }

    /// Adds `value` to the total of `slot`.
    ///
    /// # Safety
    /// `V` is the type that this was started for. That type borrows nothing, so lifetimes play no part.
    #[inline(always)]
    pub unsafe fn fold<V>(&mut self, slot: u32, value: V) {
        let index = self.pending % PENDING;
        self.slots[index] = slot;
        // SAFETY: the room is for `PENDING` values of this type.
        unsafe { self.values.cast::<V>().add(index).write(value) };
        self.pending = index + 1;
        if self.pending == PENDING {
            // The host then maps the split again with no folding, so the error comes from the combiner itself.
            self.fold_pending().unwrap_or_else(|error| panic!("{error:#}"));
        }
    }

    #[inline(never)]
    fn fold_pending(&mut self) -> Result<()> {
        let pending = std::mem::take(&mut self.pending);
        self.taken += pending as u64;
        // SAFETY: `fold` wrote a value with each of these slots.
        unsafe { self.totals.fold(&self.slots[..pending]) }?;
        self.values = self.totals.room();
        Ok(())
    }

    /// Notes that a key passed through, and says whether folding should stop.
    #[inline(always)]
    pub fn is_spent(&mut self) -> bool {
        self.passed += 1;
        if self.passed < TRIAL {
            return false;
        }
        self.passed = 0;
        let taken = self.taken - std::mem::replace(&mut self.taken_before, self.taken);
        taken < LEAST_HITS * u64::from(TRIAL)
    }

    /// Emits each key with its total.
    pub fn drain(mut self, out: &mut Batch) -> Result<()> {
        self.fold_pending()?;
        for slot in 0..self.table.len() {
            batch::write_pair(
                &mut out.pairs,
                |out| out.put(self.table.key(slot)),
                |out| self.totals.write(slot, out),
            );
            out.send_if_full();
        }
        host::folded(self.taken - self.table.len() as u64);
        self.totals.finish()
    }
}

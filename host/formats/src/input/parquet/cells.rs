//! A stretch of one column in the value encoding.

use std::ops::Range;

use arrow_array::Array;
use mrhost_wire::Buffer;

use super::plan::Conversion;
use super::slot::Slot;

/// More faults than a batch of several rows can have. Past that, those of one huge row keep no message.
const MOST_MESSAGES: usize = 1 << 18;

#[derive(Default)]
pub struct Cells {
    pub slots: Vec<Slot>,
    /// The cells that are not in their slots.
    pub long: Buffer,
    /// The cells that have no value, in order.
    pub faults: Vec<(usize, Fault)>,
}

pub enum Fault {
    /// It has no message yet, as it is harmless below a struct that is null too.
    Null,
    Other(String),
}

impl Cells {
    /// Encodes `rows` of `array`, for each of which `slots` has the value or [`Slot::OPEN`]. `write` is called for
    /// the open ones that are not null.
    #[inline(always)]
    pub fn fill(
        &mut self,
        conversion: &Conversion,
        array: &dyn Array,
        rows: Range<usize>,
        slots: impl Iterator<Item = Slot>,
        mut write: impl FnMut(usize, &mut Buffer) -> Result<(), String>,
    ) {
        self.start(slots);
        let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
        let nulls = nulls.map(|nulls| nulls.slice(rows.start, rows.len()));
        if conversion.options > 0 || nulls.is_some() {
            self.apply_options(conversion, nulls.as_ref());
        }
        self.close(|index, out| {
            if nulls.as_ref().is_some_and(|nulls| nulls.is_null(index)) {
                return conversion.null.as_ref().map(|null| out.put(null)).ok_or(Fault::Null);
            }
            for _ in 0..conversion.options {
                out.push(1);
            }
            write(rows.start + index, out).map_err(Fault::Other)
        });
    }

    /// Replaces the cells with `count` that `write` encodes.
    pub fn fill_with(&mut self, count: usize, write: impl FnMut(usize, &mut Buffer) -> Result<(), Fault>) {
        self.start(std::iter::repeat_n(Slot::OPEN, count));
        self.close(write);
    }

    #[inline(always)]
    pub fn start(&mut self, slots: impl Iterator<Item = Slot>) {
        self.long.clear();
        self.faults.clear();
        self.slots.clear();
        self.slots.extend(slots);
    }

    /// Marks the values as present and replaces the nulls.
    fn apply_options(&mut self, conversion: &Conversion, nulls: Option<&arrow_buffer::NullBuffer>) {
        for _ in 0..conversion.options {
            for slot in &mut self.slots {
                *slot = slot.present();
            }
        }
        if let Some(nulls) = nulls {
            let null = conversion.null.as_deref().map_or(Slot::OPEN, Slot::of);
            (!nulls.inner()).set_indices().for_each(|index| self.slots[index] = null);
        }
    }

    #[inline(always)]
    fn close(&mut self, mut write: impl FnMut(usize, &mut Buffer) -> Result<(), Fault>) {
        if !self.slots.iter().fold(false, |found, slot| found | slot.is_open()) {
            return;
        }
        for (index, slot) in self.slots.iter_mut().enumerate().filter(|(_, slot)| slot.is_open()) {
            let start = self.long.len();
            if let Err(fault) = write(index, &mut self.long) {
                note(&mut self.faults, index, fault);
            }
            *slot = Slot::long(start..self.long.len());
        }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> &[u8] {
        self.slots[index].bytes(&self.long)
    }

    /// Appends some cells, one after the other.
    #[inline(always)]
    pub fn copy(&self, cells: Range<usize>, out: &mut Buffer) {
        for slot in &self.slots[cells] {
            match slot.short_length() {
                Some(length) => out.put_first(slot.0, length),
                None => out.put(slot.bytes(&self.long)),
            }
        }
    }

    /// The first fault among some cells.
    #[inline]
    pub fn fault(&self, cells: Range<usize>) -> Option<&Fault> {
        let first = self.faults.partition_point(|(index, _)| *index < cells.start);
        self.faults.get(first).filter(|(index, _)| *index < cells.end).map(|(_, fault)| fault)
    }
}

#[cold]
fn note(faults: &mut Vec<(usize, Fault)>, index: usize, fault: Fault) {
    faults.push((index, if faults.len() < MOST_MESSAGES { fault } else { Fault::Null }));
}

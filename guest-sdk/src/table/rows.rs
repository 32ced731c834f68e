//! Gathers what a function gives into batches.

use std::marker::PhantomData;

use mrhost_wire::{Buffer, ValueEncoder, batch};

use crate::Record;
use crate::data::Data;
use crate::output::send;

/// Takes the rows that a function makes, which are structs of type `T`.
pub struct Rows<T> {
    pub(super) values: Values,
    row: PhantomData<fn(T)>,
}

impl<T: Data> Rows<T> {
    pub(super) fn new() -> Self {
        Self { values: Values::default(), row: PhantomData }
    }

    /// Adds a row. It is copied at once, so its text may be of any lifetime.
    #[inline(always)]
    pub fn emit(&mut self, row: T::At<'_>) {
        self.values.push(&row);
        // So far as it can, what one row gives waits, to be taken back if the function then fails.
        if self.values.batch.len() >= 8 * batch::SIZE {
            self.values.send();
        }
    }
}

#[derive(Default)]
pub struct Values {
    pub(super) batch: Buffer,
    pub(super) sent: u64,
}

impl Values {
    #[inline(always)]
    pub(super) fn push<'a>(&mut self, value: &impl Record<'a>) {
        batch::write_sized(
            &mut self.batch,
            #[inline(always)]
            |out| value.encode(&mut ValueEncoder(out)),
        );
    }

    #[inline(always)]
    pub(super) fn send_if_full(&mut self) {
        if self.batch.len() >= batch::SIZE {
            self.send();
        }
    }

    #[inline(never)]
    pub(super) fn send(&mut self) {
        self.sent += 1;
        send("", &mut self.batch);
    }
}

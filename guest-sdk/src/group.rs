//! The values of one key, as they stream from the host.

use std::marker::PhantomData;

use mrhost_wire::batch;

use crate::data::Data;
use crate::record::read_front;
use crate::{Record, host};

/// The values of one key, in input order. They stream from the host, so they need not fit in memory.
///
/// This is an [`Iterator`] if the value borrows nothing. Otherwise use [`Self::next_borrowed`].
pub struct Group<'g, V> {
    pub(crate) groups: &'g mut Groups,
    value: PhantomData<V>,
}

impl<'g, V> Group<'g, V> {
    #[inline(always)]
    pub(crate) fn new(groups: &'g mut Groups) -> Self {
        Self { groups, value: PhantomData }
    }
}

impl<V: Data> Group<'_, V> {
    /// The next value, whose text lasts until the next call: `while let Some(value) = values.next_borrowed()`.
    #[inline(always)]
    pub fn next_borrowed(&mut self) -> Option<V::At<'_>> {
        self.groups.decoded_value()
    }
}

impl<V: for<'a> Record<'a>> Iterator for Group<'_, V> {
    type Item = V;

    #[inline(always)]
    fn next(&mut self) -> Option<V> {
        self.groups.decoded_value()
    }
}

/// The stream of keys and values.
#[derive(Default)]
pub(crate) struct Groups {
    batch: Vec<u8>,
    position: usize,
    open: bool,
}

impl Groups {
    /// Opens the next group, and returns its key.
    #[inline(always)]
    pub fn key(&mut self) -> Option<&[u8]> {
        self.open = true;
        self.value()
    }

    /// The next value of the open group.
    #[inline(always)]
    pub fn value(&mut self) -> Option<&[u8]> {
        let length = self.step()?;
        Some(&self.batch[self.position - length..self.position])
    }

    #[inline(always)]
    pub fn decoded_value<'a, V: Record<'a>>(&'a mut self) -> Option<V> {
        let length = self.step()?;
        let value = read_front(&self.batch[self.position - length..], length);
        Some(value.expect("a value does not fit the reducer's type"))
    }

    /// Moves past the next value of the open group, and returns its length.
    #[inline(always)]
    fn step(&mut self) -> Option<usize> {
        if !self.open {
            return None;
        }
        if self.position == self.batch.len() {
            self.refill();
        }
        let mut rest = &self.batch[self.position..];
        let entry = batch::take_group_entry(&mut rest).ok().flatten();
        self.position = self.batch.len() - rest.len();
        self.open = entry.is_some();
        entry.map(<[u8]>::len)
    }

    #[inline(never)]
    fn refill(&mut self) {
        self.batch = Vec::new();
        (self.batch, self.position) = (host::read(), 0);
    }
}

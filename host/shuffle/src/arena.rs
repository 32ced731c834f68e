//! A sorter's memory, which is filled from both ends.

use std::sync::Arc;

use super::pages::Pages;
use mrhost_base::error::Result;
use mrhost_base::memory::{Pool, Reservation};

pub const HUGE_PAGE: usize = 2 << 20;

/// It is reserved from the pool only as it becomes resident.
pub(super) struct Arena {
    pub pages: Pages,
    /// How far it has ever been filled, from the front and from the back.
    touched: [usize; 2],
    reserved: Reservation,
}

impl Arena {
    pub fn new(pool: &Arc<Pool>, capacity: usize) -> Result<Self> {
        Ok(Self { pages: Pages::scattered(capacity)?, touched: [0; 2], reserved: Reservation::empty(pool) })
    }

    pub fn capacity(&self) -> usize {
        self.pages.bytes().len()
    }

    pub fn resident(&self) -> usize {
        self.touched.iter().sum::<usize>().min(self.capacity())
    }

    /// Reserves so many bytes at the front and at the back, and says whether the pool has them.
    pub fn reserve(&mut self, ends: [usize; 2]) -> Result<bool> {
        for (touched, end) in self.touched.iter_mut().zip(ends) {
            *touched = end.next_multiple_of(HUGE_PAGE).max(*touched);
        }
        self.reserved.resize(self.resident())
    }
}

//! Merges ranges ahead of one reducer that must get them all, in order.
//!
//! Other threads do that, and so does the reducer's own whenever it would otherwise wait for them.

use std::collections::VecDeque;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::groups::{Groups, Source};
use mrhost_base::error::{Error, Result};
use mrhost_shuffle::KeyRange;

/// The range that is being read may hold so many bytes, even if later ones have taken all the room.
const LEAD: usize = 512 << 10;

pub struct Ahead<'a> {
    ranges: &'a [KeyRange],
    /// The bytes of batches that may wait for the reducer.
    room: usize,
    queue: Mutex<Queue>,
    changed: Condvar,
}

/// The ranges that some thread has taken, and the reducer has not finished.
#[derive(Default)]
struct Queue {
    ranges: VecDeque<Merged>,
    /// The index of the first.
    first: usize,
    failure: Option<Error>,
    is_closed: bool,
}

/// What waits of one range. An empty batch ends it.
#[derive(Default)]
struct Merged {
    batches: VecDeque<Batch>,
    size: usize,
}

#[derive(Default)]
struct Batch {
    first_key: String,
    groups: Vec<u8>,
}

impl Batch {
    fn size(&self) -> usize {
        size_of::<Self>() + self.first_key.len() + self.groups.len()
    }
}

impl Queue {
    /// The index of the first range that no thread has taken.
    fn untaken(&self) -> usize {
        self.first + self.ranges.len()
    }

    fn has_room(&self, index: usize, room: usize) -> bool {
        let is_needed = index == self.first && self.ranges.front().is_none_or(|range| range.size < LEAD);
        is_needed || self.ranges.iter().map(|range| range.size).sum::<usize>() < room
    }

    fn push(&mut self, index: usize, batch: Batch) {
        let range = &mut self.ranges[index - self.first];
        range.size += batch.size();
        range.batches.push_back(batch);
    }

    fn pop(&mut self) -> Option<Batch> {
        let range = self.ranges.front_mut()?;
        let batch = range.batches.pop_front()?;
        range.size -= batch.size();
        if batch.groups.is_empty() {
            self.ranges.pop_front();
            self.first += 1;
        }
        Some(batch)
    }
}

impl<'a> Ahead<'a> {
    pub fn new(ranges: &'a [KeyRange], room: usize) -> Self {
        Self { ranges, room, queue: Mutex::default(), changed: Condvar::new() }
    }

    /// Merges ranges until none is left. The reader gets any error.
    pub fn help(&self, groups: &mut Groups) {
        let mut merger = Merger { ahead: self, groups, index: None };
        let mut queue = self.queue.lock();
        while !queue.is_closed && (merger.index.is_some() || queue.untaken() < self.ranges.len()) {
            merger.step_or_wait(&mut queue);
        }
    }

    /// The batches of all ranges. Dropping it stops the helpers.
    pub fn reader<'m, 'g, 'r>(&'m self, groups: &'m mut Groups<'g, 'r>) -> Reader<'m, 'g, 'r> {
        Reader { merger: Merger { ahead: self, groups, index: None }, batch: Vec::new() }
    }

    fn close(&self) {
        self.queue.lock().is_closed = true;
        self.changed.notify_all();
    }
}

/// One thread's part in the merging.
struct Merger<'m, 'g, 'r> {
    ahead: &'m Ahead<'m>,
    groups: &'m mut Groups<'g, 'r>,
    /// The range that it has taken and not finished.
    index: Option<usize>,
}

impl Merger<'_, '_, '_> {
    /// Merges one batch or, if there is no range or no room, waits for a change.
    fn step_or_wait(&mut self, queue: &mut MutexGuard<Queue>) {
        let Ahead { ranges, room, changed, .. } = self.ahead;
        let index = self.index.unwrap_or(queue.untaken());
        if index == ranges.len() || !queue.has_room(index, *room) {
            return changed.wait(queue);
        }
        let new_range = self.index.replace(index).is_none().then(|| &ranges[index]);
        if new_range.is_some() {
            queue.ranges.push_back(Merged::default());
        }
        match MutexGuard::unlocked(queue, || self.next_batch(new_range)) {
            Ok(batch) => {
                self.index = (!batch.groups.is_empty()).then_some(index);
                queue.push(index, batch);
            }
            Err(error) => {
                queue.failure.get_or_insert(error);
                queue.is_closed = true;
            }
        }
        changed.notify_all();
    }

    fn next_batch(&mut self, new_range: Option<&KeyRange>) -> Result<Batch> {
        if let Some(range) = new_range {
            self.groups.enter(range)?;
        }
        let (first_key, groups) = self.groups.next()?;
        let batch = Batch { first_key, groups: groups.to_vec() };
        self.groups.release_batch();
        Ok(batch)
    }
}

impl Drop for Merger<'_, '_, '_> {
    /// After a panic, no thread may wait for the rest of the range.
    fn drop(&mut self) {
        if self.index.is_some() {
            self.ahead.close();
        }
    }
}

pub struct Reader<'m, 'g, 'r> {
    merger: Merger<'m, 'g, 'r>,
    batch: Vec<u8>,
}

impl Reader<'_, '_, '_> {
    fn next_batch(&mut self) -> Result<Batch> {
        let ahead = self.merger.ahead;
        let mut queue = ahead.queue.lock();
        while queue.first < ahead.ranges.len() {
            if queue.is_closed {
                return Err(queue.failure.take().unwrap_or_else(Error::given_up));
            }
            let Some(batch) = queue.pop() else {
                self.merger.step_or_wait(&mut queue);
                continue;
            };
            ahead.changed.notify_all();
            if !batch.groups.is_empty() {
                return Ok(batch);
            }
        }
        Ok(Batch::default())
    }
}

impl Source for Reader<'_, '_, '_> {
    fn next(&mut self) -> Result<(String, &[u8])> {
        let Batch { first_key, groups } = self.next_batch()?;
        self.batch = groups;
        Ok((first_key, &self.batch))
    }

    fn release_batch(&mut self) {
        self.batch = Vec::new();
    }
}

impl Drop for Reader<'_, '_, '_> {
    fn drop(&mut self) {
        self.merger.ahead.close();
    }
}

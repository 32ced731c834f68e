//! The half of an aggregation after the shuffle.

use std::path::Path;

use mrhost_base::error::Result;
use mrhost_shuffle::Merge;
use mrhost_wire::{Malformed, ValueDecoder};

use super::entries::Receiver;
use super::states::{self, States};
use super::{Aggregate, Aggregation};
use crate::frame::Frame;
use crate::rows::{RowCodec, group_of};

pub struct Merger<'a> {
    keys: RowCodec,
    states: Vec<(&'a Aggregate, Box<dyn States>)>,
    receivers: Vec<(&'a Aggregate, Receiver<'a>)>,
    /// With no keys there is one group, even of no rows.
    owes_group: bool,
    group: Vec<u8>,
}

impl<'a> Merger<'a> {
    /// A list may have `most_bytes`.
    pub fn new(aggregation: &'a Aggregation, temp_dir: &Path, most_bytes: usize) -> Result<Self> {
        let mut merger = Self {
            keys: RowCodec::new(&aggregation.keys)?,
            states: Vec::new(),
            receivers: Vec::new(),
            owes_group: aggregation.keys.is_empty(),
            group: Vec::new(),
        };
        for aggregate in &aggregation.aggregates {
            match states::of(aggregate)? {
                Some(states) => merger.states.push((aggregate, states)),
                None => merger.receivers.push((aggregate, Receiver::new(aggregate, temp_dir, most_bytes)?)),
            }
        }
        Ok(merger)
    }

    pub fn next(&mut self, merge: &mut Merge) -> Result<Option<Frame>> {
        let mut bytes = 0;
        while bytes < Frame::BYTES && !self.keys.is_full() && (merge.peek().is_some() || self.owes_group) {
            self.owes_group = false;
            bytes += self.merge_group(merge)?;
        }
        if self.keys.len() == 0 {
            return Ok(None);
        }
        let mut frame = self.keys.decode()?;
        for (aggregate, states) in &mut self.states {
            states.resize(frame.rows);
            frame.arrays.insert(aggregate.result.id, states.finish()?);
        }
        for (aggregate, receiver) in &mut self.receivers {
            frame.arrays.insert(aggregate.result.id, receiver.finish()?);
        }
        Ok(Some(frame))
    }

    /// Takes all pairs of the next group. Returns about what its results take, which is the same however many they were.
    fn merge_group(&mut self, merge: &mut Merge) -> Result<usize> {
        let number = self.keys.len();
        // A group's states come first, and their key is just the group.
        merge.peek().map_or(&[][..], |(key, _)| key).clone_into(&mut self.group);
        self.keys.push(&self.group);
        while let Some((key, value)) = merge.peek() {
            let (group, value) = group_of(key, value)?;
            if group != self.group {
                break;
            }
            match key[group.len()..].split_first_chunk() {
                None => {
                    let mut later = ValueDecoder(value);
                    self.states.iter_mut().try_for_each(|(_, states)| states.merge(number, &mut later))?;
                }
                Some((&place, order)) => {
                    let receiver = self.receivers.get_mut(usize::from(u16::from_be_bytes(place)));
                    receiver.ok_or(Malformed("an entry has no aggregate"))?.1.add(order, value)?;
                }
            }
            merge.pop()?;
        }
        let mut bytes: usize = self.states.iter().map(|(_, states)| states.size_of(number)).sum();
        for (_, receiver) in &mut self.receivers {
            bytes += receiver.end_group()?;
        }
        Ok(bytes)
    }
}

//! The half of an aggregation before the shuffle.

use mrhost_base::error::Result;
use mrhost_wire::Buffer;

use super::entries::Sender;
use super::states::{self, States};
use super::{Aggregate, Aggregation};
use crate::frame::Frame;
use crate::keys::{Keys, first_rows};
use crate::rows::{PairWriter, Pairs, RowCodec};

pub struct Folder<'a> {
    aggregation: &'a Aggregation,
    room: usize,
    codec: RowCodec,
    keys: Keys,
    /// The shuffle's key for each group, and where each ends after a zero.
    key_bytes: Vec<u8>,
    key_ends: Vec<usize>,
    states: Vec<(&'a Aggregate, Box<dyn States>)>,
    senders: Vec<(&'a Aggregate, Sender)>,
    writer: PairWriter,
    /// Since the groups were last sent: the rows, and those whose group had come in an earlier frame.
    rows: usize,
    repeats: usize,
}

impl<'a> Folder<'a> {
    /// It sends its groups on whenever they take more than `room` bytes.
    pub fn new(aggregation: &'a Aggregation, room: usize) -> Result<Self> {
        let mut folder = Self {
            aggregation,
            room,
            codec: RowCodec::new(&aggregation.keys)?,
            keys: Keys::new(&aggregation.keys, room / 2)?,
            key_bytes: Vec::new(),
            key_ends: vec![0],
            states: Vec::new(),
            senders: Vec::new(),
            writer: PairWriter::default(),
            rows: 0,
            repeats: 0,
        };
        for aggregate in &aggregation.aggregates {
            match states::of(aggregate)? {
                Some(states) => folder.states.push((aggregate, states)),
                None => folder.senders.push((aggregate, Sender::new(aggregate)?)),
            }
        }
        Ok(folder)
    }

    pub fn memory(&self) -> usize {
        let states: usize = self.states.iter().map(|(_, states)| states.memory()).sum();
        let senders: usize = self.senders.iter().map(|(_, sender)| sender.memory()).sum();
        self.keys.memory() + self.key_bytes.capacity() + 8 * self.key_ends.capacity() + states + senders
    }

    pub fn add(&mut self, frame: Frame, out: &mut Pairs) -> Result<()> {
        // With many aggregates, even the groups of one frame may be too much.
        if frame.rows > 1 && frame.rows * self.aggregation.aggregates.len() > 32 * Frame::ROWS {
            return frame.halves().into_iter().try_for_each(|half| self.add(half, out));
        }
        frame.each_piece(&mut |piece| {
            self.fold(&piece, out)?;
            // Groups that do not come again would only make the table slow.
            let is_useless = self.keys.len() >= 1 << 16 && 100 * self.repeats < self.rows;
            if is_useless || self.memory() > self.room { self.finish(out) } else { Ok(()) }
        })
    }

    fn fold(&mut self, frame: &Frame, out: &mut Pairs) -> Result<()> {
        let Self { aggregation, keys, key_bytes, key_ends, writer, .. } = self;
        let before = keys.len();
        let arrays = frame.select(&aggregation.keys);
        let groups = keys.insert(&arrays, frame.rows)?;
        self.rows += frame.rows;
        self.repeats += groups.iter().filter(|&&group| (group as usize) < before).count();
        if keys.len() > before {
            let fresh = first_rows(&Frame::new(&aggregation.keys, arrays, frame.rows), &groups, before)?;
            let encoded = self.codec.encode_keys(&fresh)?;
            for row in 0..fresh.rows {
                key_bytes.extend_from_slice(encoded.row(row));
                key_ends.push(key_bytes.len());
            }
        }
        for (aggregate, states) in &mut self.states {
            states.resize(keys.len());
            states.update(&groups, &frame.select(&aggregate.arguments))?;
        }
        for (number, (aggregate, sender)) in (0u16..).zip(&mut self.senders) {
            sender.update(&groups, &frame.select(&aggregate.arguments)[0], &mut |group, order, value| {
                writer.write(
                    &key_bytes[key_ends[group]..key_ends[group + 1]],
                    &[&number.to_be_bytes(), order],
                    &[value],
                    out,
                )
            })?;
        }
        Ok(())
    }

    /// Sends all groups on, and forgets them.
    pub fn finish(&mut self, out: &mut Pairs) -> Result<()> {
        let key = |group: usize| &self.key_bytes[self.key_ends[group]..self.key_ends[group + 1]];
        let mut value = Buffer::new();
        for group in 0..self.keys.len() {
            value.clear();
            self.states.iter().for_each(|(_, states)| states.write(group, &mut value));
            self.writer.write(key(group), &[], &[&value], out)?;
        }
        for (number, (_, sender)) in (0u16..).zip(&self.senders) {
            sender.finish(self.keys.len(), &mut |group, order, value| {
                self.writer.write(key(group), &[&number.to_be_bytes(), order], &[value], out)
            })?;
        }
        self.writer.flush(out)?;
        *self = Self::new(self.aggregation, self.room)?;
        Ok(())
    }
}

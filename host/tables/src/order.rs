//! Puts rows in order, within groups if there are any, and keeps the first few of each.
//!
//! That is `sort`, `limit`, `top` and `distinct`, and what `map_groups` gets. Ties stay in the order of the input.

use std::collections::BinaryHeap;

use arrow::array::BooleanArray;
use arrow::buffer::BooleanBuffer;
use arrow::compute::SortOptions;
use mrhost_base::error::Result;
use mrhost_shuffle::{Merge, prefetch};
use serde::{Deserialize, Serialize};

use crate::column::Column;
use crate::frame::Frame;
use crate::keys::Keys;
use crate::rows::{PairWriter, Pairs, RowCodec, group_of};
use crate::slots::AHEAD;

#[derive(Clone, Serialize, Deserialize)]
pub struct Order {
    /// None for a plain sort, which can be cut between any two rows that differ.
    pub group: Option<Vec<Column>>,
    pub terms: Vec<Term>,
    /// How many rows of each group are kept.
    pub most: Option<u64>,
    /// What is left of each row.
    pub columns: Vec<Column>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Term {
    pub column: Column,
    pub descending: bool,
    pub nulls_first: bool,
}

impl Order {
    pub fn needs(&self) -> impl Iterator<Item = &Column> {
        self.group.iter().flatten().chain(self.terms.iter().map(|term| &term.column)).chain(&self.columns)
    }
}

/// The half before the shuffle. It drops the rows that cannot be among the first of their group.
pub struct Sender<'o> {
    order: &'o Order,
    groups: RowCodec,
    terms: RowCodec,
    rows: RowCodec,
    room: usize,
    best: Best,
    writer: PairWriter,
}

/// The rows that have been sent of each group.
struct Best {
    keys: Keys,
    counts: Vec<u64>,
    /// Their terms, if there are any, with the last in order on top.
    terms: Vec<BinaryHeap<(u128, Box<[u8]>)>>,
    /// The head of that one's terms, once the group is full. Most rows need be compared with nothing else.
    bars: Vec<u128>,
    bytes: usize,
}

/// The first bytes of some terms as a number, and the others.
#[inline(always)]
fn split_head(terms: &[u8]) -> (u128, &[u8]) {
    match (terms.split_first_chunk(), terms.first_chunk(), terms.last_chunk()) {
        (Some((head, tail)), ..) => (u128::from_be_bytes(*head), tail),
        (_, Some(first), Some(last)) => {
            let [first, last] = [first, last].map(|half| u128::from(u64::from_be_bytes(*half)));
            (first << 64 | last << (8 * (16 - terms.len())), &[])
        }
        _ => {
            (terms.iter().zip((0..16).rev()).map(|(&byte, place)| u128::from(byte) << (8 * place)).sum(), &[])
        }
    }
}

impl Best {
    fn new(order: &Order, room: usize) -> Result<Self> {
        let keys = Keys::new(order.group.as_deref().unwrap_or_default(), room / 2)?;
        Ok(Self { keys, counts: Vec::new(), terms: Vec::new(), bars: Vec::new(), bytes: 0 })
    }

    /// Where there are no terms.
    fn admits_early(&mut self, group: usize, most: u64) -> bool {
        let has_room = self.counts[group] < most;
        self.counts[group] += u64::from(has_room);
        has_room
    }

    #[inline]
    fn admits(&mut self, group: usize, terms: &[u8], most: u64) -> bool {
        let (head, tail) = split_head(terms);
        if head > self.bars[group] {
            return false;
        }
        let heap = &mut self.terms[group];
        if (heap.len() as u64) < most {
            heap.reserve_exact(if heap.is_empty() { most.min(4) as usize } else { 0 });
            heap.push((head, tail.into()));
            self.bytes += tail.len() + 80;
        } else if let Some(mut last) = heap.peek_mut().filter(|last| (head, tail) < (last.0, &*last.1)) {
            self.bytes = self.bytes + tail.len() - last.1.len();
            *last = (head, tail.into());
        } else {
            return false;
        }
        if heap.len() as u64 == most {
            self.bars[group] = heap.peek().map_or(0, |last| last.0);
        }
        true
    }
}

impl<'o> Sender<'o> {
    pub fn new(order: &'o Order, room: usize) -> Result<Self> {
        let term = |&Term { ref column, descending, nulls_first }| {
            (column.clone(), SortOptions { descending, nulls_first })
        };
        Ok(Self {
            order,
            groups: RowCodec::new(order.group.as_deref().unwrap_or_default())?,
            terms: RowCodec::ordered(order.terms.iter().map(term))?,
            rows: RowCodec::new(&order.columns)?,
            room,
            best: Best::new(order, room)?,
            writer: PairWriter::default(),
        })
    }

    pub fn memory(&self) -> usize {
        let Best { keys, counts, terms, bytes, .. } = &self.best;
        keys.memory() + 8 * counts.capacity() + 40 * terms.capacity() + bytes
    }

    /// Whether no further row can matter.
    pub fn has_enough(&self) -> bool {
        let is_limit = self.order.terms.is_empty() && self.order.group.as_ref().is_some_and(Vec::is_empty);
        is_limit && Some(self.best.counts.first().copied().unwrap_or(0)) == self.order.most
    }

    pub fn add(&mut self, frame: Frame, out: &mut Pairs) -> Result<()> {
        frame.each_piece(&mut |mut piece| {
            if let Some(most) = self.order.most {
                piece = self.candidates(piece, most)?;
            }
            let groups = self.groups.encode_keys(&piece)?;
            let terms = self.terms.encode_keys(&piece)?;
            let rows = self.rows.encode(&piece)?;
            (0..piece.rows).try_for_each(|row| match self.order.group {
                Some(_) => self.writer.write(groups.row(row), &[terms.row(row)], &[rows.row(row)], out),
                None => self.writer.write(terms.row(row), &[], &[rows.row(row)], out),
            })
        })
    }

    fn candidates(&mut self, frame: Frame, most: u64) -> Result<Frame> {
        if self.memory() > self.room {
            self.best = Best::new(self.order, self.room)?;
        }
        let best = &mut self.best;
        let groups =
            best.keys.insert(&frame.select(self.order.group.as_deref().unwrap_or_default()), frame.rows)?;
        if self.order.terms.is_empty() {
            best.counts.resize(best.keys.len(), 0);
            let admitted =
                BooleanBuffer::collect_bool(frame.rows, |row| best.admits_early(groups[row] as usize, most));
            return frame.filter(&BooleanArray::new(admitted, None));
        }
        best.terms.resize_with(best.keys.len(), BinaryHeap::new);
        best.bars.resize(best.keys.len(), u128::MAX);
        let terms = self.terms.encode_keys(&frame)?;
        // Rows are first held against the bars alone, which leaves few whose heaps must be fetched.
        let may_enter = BooleanBuffer::collect_bool(frame.rows, |row| {
            split_head(terms.row(row)).0 <= best.bars[groups[row] as usize]
        });
        let rows: Vec<usize> = may_enter.set_indices().collect();
        let mut admitted = Vec::new();
        for (place, &row) in rows.iter().enumerate() {
            if let [Some(&next), Some(&later)] = [AHEAD / 2, AHEAD].map(|ahead| rows.get(place + ahead)) {
                prefetch(&best.terms[groups[later] as usize]);
                prefetch(best.terms[groups[next] as usize].as_slice().as_ptr());
            }
            if best.admits(groups[row] as usize, terms.row(row), most) {
                admitted.push(row as u32);
            }
        }
        frame.take(&admitted.into())
    }

    pub fn finish(&mut self, out: &mut Pairs) -> Result<()> {
        self.writer.flush(out)
    }
}

/// The half after the shuffle.
pub struct Receiver {
    most: u64,
    rows: RowCodec,
    group: Option<Vec<u8>>,
    /// The rows of that group so far.
    count: u64,
    /// For each row of the last frame, whether it is the first of its group.
    pub starts: Vec<bool>,
}

impl Receiver {
    pub fn new(order: &Order) -> Result<Self> {
        let most = order.most.unwrap_or(u64::MAX);
        Ok(Self { most, rows: RowCodec::new(&order.columns)?, group: None, count: 0, starts: Vec::new() })
    }

    pub fn next(&mut self, merge: &mut Merge) -> Result<Option<Frame>> {
        self.starts.clear();
        while let Some((key, value)) = merge.peek().filter(|_| !self.rows.is_full()) {
            let (group, row) = group_of(key, value)?;
            if self.group.as_deref() != Some(group) {
                group.clone_into(self.group.get_or_insert_default());
                self.count = 0;
            }
            if self.count < self.most {
                self.starts.push(self.count == 0);
                self.rows.push(row);
                self.count += 1;
            }
            merge.pop()?;
        }
        (self.rows.len() > 0).then(|| self.rows.decode()).transpose()
    }
}

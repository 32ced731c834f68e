//! Puts rows in order, within groups if there are any, and keeps the first few of each.
//!
//! That is `sort`, `limit`, `top` and `distinct`, and what `map_groups` gets. Ties stay in the order of the input.

use std::collections::BinaryHeap;

use arrow::array::BooleanArray;
use arrow::compute::SortOptions;
use mrhost_base::error::Result;
use mrhost_shuffle::Merge;
use serde::{Deserialize, Serialize};

use crate::column::Column;
use crate::frame::Frame;
use crate::keys::Keys;
use crate::rows::{PairWriter, Pairs, RowCodec, group_of};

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
    terms: Vec<BinaryHeap<Box<[u8]>>>,
    bytes: usize,
}

impl Best {
    fn new(order: &Order, room: usize) -> Result<Self> {
        let keys = Keys::new(order.group.as_deref().unwrap_or_default(), room / 2)?;
        Ok(Self { keys, counts: Vec::new(), terms: Vec::new(), bytes: 0 })
    }

    #[inline]
    fn admits(&mut self, group: usize, terms: &[u8], most: u64) -> bool {
        let is_full = self.counts[group] == most;
        self.counts[group] += u64::from(!is_full);
        let Some(heap) = self.terms.get_mut(group) else { return !is_full };
        if is_full && heap.peek().is_none_or(|last| terms >= &**last) {
            return false;
        }
        if is_full {
            self.bytes -= heap.pop().map_or(0, |last| last.len() + 64);
        }
        self.bytes += terms.len() + 64;
        heap.push(terms.into());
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
        let Best { keys, counts, terms, bytes } = &self.best;
        keys.memory() + 8 * counts.capacity() + 24 * terms.capacity() + bytes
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
        best.counts.resize(best.keys.len(), 0);
        if !self.order.terms.is_empty() {
            best.terms.resize_with(best.keys.len(), BinaryHeap::new);
        }
        let terms = self.terms.encode_keys(&frame)?;
        let admitted =
            groups.iter().enumerate().map(|(row, &group)| best.admits(group as usize, terms.row(row), most));
        frame.filter(&BooleanArray::new(admitted.collect(), None))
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

//! A join whose right side is in memory.

use std::sync::Arc;

use arrow::array::{BooleanArray, RecordBatch, UInt32Array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::{BatchCoalescer, concat_batches};
use arrow::datatypes::{Field, Schema};
use mrhost_base::error::Result;

use super::presence::Presence;
use super::{Join, Kind};
use crate::frame::{Frame, Frames};
use crate::keys::{ABSENT, Keys, sort_by_key};
use crate::refused;

pub struct HeldSide {
    keys: Keys,
    /// Only for a join that drops the left rows with no match.
    presence: Option<Presence>,
    rows: Frame,
    /// Unless each key has just the row of its number: the rows by key, and where those of each key start.
    by_key: Option<(Vec<u32>, Vec<u32>)>,
    rows_to_take: usize,
}

impl HeldSide {
    /// About the most that it takes while it is built, for so many rows in so many bytes.
    pub fn memory_for(rows: u64, bytes: u64) -> u64 {
        3 * bytes + 64 * rows
    }

    /// `read` gives the frames of the right side, which are about so many `rows`.
    pub fn build(join: &Join, rows: usize, read: impl FnOnce(&mut Frames) -> Result<()>) -> Result<Self> {
        let mut keys = Keys::new(&join.right_keys, (1 << 20).max(64 * rows).min((32 << 20) + 24 * rows))?;
        let needs_rows = matches!(join.kind, Kind::Inner | Kind::Left);
        let mut numbers: Vec<u32> = Vec::new();
        let fields: Vec<Field> =
            join.right.iter().map(|column| Field::new("", column.held(), true)).collect();
        let schema = Arc::new(Schema::new(fields));
        // It copies each frame once, into arrays of their final size.
        let mut gathered = BatchCoalescer::new(schema.clone(), rows + 1);
        read(&mut |mut frame| {
            if let Some(can_match) = join.can_match(&frame.select(&join.right_keys)) {
                frame = frame.filter(&BooleanArray::new(can_match.into_inner(), None))?;
            }
            let own = keys.insert(&frame.select(&join.right_keys), frame.rows)?;
            if needs_rows {
                numbers.extend(own);
            }
            if !join.right.is_empty() {
                let batch = RecordBatch::try_new(schema.clone(), frame.select(&join.right));
                batch.and_then(|batch| gathered.push_batch(batch)).map_err(refused)?;
            }
            Ok(())
        })?;
        gathered.finish_buffered_batch().map_err(refused)?;
        let mut batches: Vec<RecordBatch> = std::iter::from_fn(|| gathered.next_completed_batch()).collect();
        let all = if batches.len() == 1 {
            batches.remove(0)
        } else {
            concat_batches(&schema, &batches).map_err(refused)?
        };
        let arrays = all.columns().to_vec();
        let rows = Frame::new(&join.right, arrays, numbers.len());
        let by_key = (numbers.len() > keys.len()).then(|| sort_by_key(&numbers, keys.len()));
        let drops_rows = matches!(join.kind, Kind::Inner | Kind::Semi);
        let presence = keys.as_integers().filter(|_| drops_rows).and_then(Presence::new);
        Ok(Self { keys, presence, rows_to_take: rows.rows_to_take(), rows, by_key })
    }

    pub fn memory(&self) -> usize {
        self.keys.memory()
            + self.presence.as_ref().map_or(0, Presence::memory)
            + self.rows.size()
            + 8 * self.rows.rows
    }

    pub fn probe(&self, join: &Join, mut frame: Frame, out: &mut Frames) -> Result<()> {
        if let Some(presence) = &self.presence {
            let has_match = presence.has(&frame.arrays[&join.left_keys[0].id])?;
            frame = frame.filter(&has_match)?;
        }
        // A key with a null finds nothing, as none was put in.
        let numbers = self.keys.find(&frame.select(&join.left_keys), frame.rows)?;
        let left = Frame::new(&join.left, frame.select(&join.left), frame.rows);
        let found = || BooleanBuffer::collect_bool(numbers.len(), |row| numbers[row] != ABSENT);
        match (join.kind, &self.by_key) {
            (Kind::Semi, _) => out(left.filter(&BooleanArray::new(found(), None))?),
            (Kind::Anti, _) => out(left.filter(&BooleanArray::new(!&found(), None))?),
            (Kind::Left, None) if frame.rows <= self.rows_to_take => out(self.beside(left, numbers)?),
            (Kind::Inner, None) if frame.rows <= self.rows_to_take => {
                let left = left.filter(&BooleanArray::new(found(), None))?;
                out(self.beside(left, numbers.into_iter().filter(|&number| number != ABSENT).collect())?)
            }
            _ => self.repeat_left(&left, &numbers, join.kind == Kind::Left, out),
        }
    }

    /// The general case, in which a left row may have any number of matches.
    fn repeat_left(&self, left: &Frame, numbers: &[u32], keeps_all: bool, out: &mut Frames) -> Result<()> {
        let most = self.rows_to_take.min(left.rows_to_take());
        let mut lefts = Vec::new();
        let mut rights = Vec::new();
        for (row, number) in numbers.iter().enumerate().filter(|(_, number)| keeps_all || **number != ABSENT)
        {
            let matches = match &self.by_key {
                Some((rows, starts)) if *number != ABSENT => {
                    &rows[starts[*number as usize] as usize..starts[*number as usize + 1] as usize]
                }
                _ => std::slice::from_ref(number),
            };
            for &right in matches {
                lefts.push(row as u32);
                rights.push(right);
                if lefts.len() == most {
                    out(self.beside(
                        left.take(&std::mem::take(&mut lefts).into())?,
                        std::mem::take(&mut rights),
                    )?)?;
                }
            }
        }
        out(self.beside(left.take(&lefts.into())?, rights)?)
    }

    /// `left` with the right `rows`, of which those that are [`ABSENT`] are null.
    fn beside(&self, mut left: Frame, mut rows: Vec<u32>) -> Result<Frame> {
        let found = NullBuffer::new(BooleanBuffer::collect_bool(rows.len(), |row| rows[row] != ABSENT));
        let found = Some(found).filter(|found| found.null_count() > 0);
        rows.iter_mut().filter(|row| **row == ABSENT).for_each(|row| *row = 0);
        let right = match self.rows.rows {
            0 => self.rows.nulls(rows.len()),
            _ => self.rows.take(&UInt32Array::new(rows.into(), found))?,
        };
        if self.rows.rows > Frame::ROWS {
            right.prefetch_texts();
        }
        left.arrays.extend(right.arrays);
        Ok(left)
    }
}

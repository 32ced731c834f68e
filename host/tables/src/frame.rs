//! Some rows of a table.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, ByteView, MAX_INLINE_VIEW_LEN, UInt32Array, new_null_array,
};
use arrow::compute::{FilterBuilder, concat, take};
use arrow::datatypes::DataType;
use mrhost_base::error::Result;
use mrhost_formats::columns::conform;
use mrhost_shuffle::prefetch;

use crate::column::{Column, Id, stated_type};
use crate::refused;
use crate::size::{size, widest_row};

/// Takes frame after frame.
pub type Frames<'f> = dyn FnMut(Frame) -> Result<()> + 'f;

#[derive(Clone, Default)]
pub struct Frame {
    pub rows: usize,
    /// Each has its column's held type.
    pub arrays: BTreeMap<Id, ArrayRef>,
}

impl Frame {
    /// An operator makes frames of at most so many rows, and of about so many bytes.
    pub const ROWS: usize = 8192;
    pub const BYTES: usize = 1 << 20;

    pub fn new(columns: &[Column], arrays: Vec<ArrayRef>, rows: usize) -> Self {
        Self { rows, arrays: columns.iter().map(|column| column.id).zip(arrays).collect() }
    }

    pub fn select(&self, columns: &[Column]) -> Vec<ArrayRef> {
        columns.iter().map(|column| self.arrays[&column.id].clone()).collect()
    }

    pub fn only(mut self, ids: &BTreeSet<Id>) -> Self {
        self.arrays.retain(|id, _| ids.contains(id));
        self
    }

    pub fn size(&self) -> usize {
        self.arrays.values().map(|array| size(array)).sum()
    }

    /// How many of its rows, however they are chosen, make a frame of the usual size.
    pub fn rows_to_take(&self) -> usize {
        let widest: usize = self.arrays.values().map(|array| widest_row(array)).sum();
        (2 * Self::BYTES / widest.max(1)).clamp(1, Self::ROWS)
    }

    pub fn slice(&self, start: usize, rows: usize) -> Self {
        Self { rows, arrays: self.arrays.iter().map(|(id, array)| (*id, array.slice(start, rows))).collect() }
    }

    pub fn halves(&self) -> [Self; 2] {
        let half = self.rows / 2;
        [self.slice(0, half), self.slice(half, self.rows - half)]
    }

    /// Cuts it into pieces of one row, or of at most [`Self::BYTES`].
    pub fn each_piece(self, each: &mut Frames) -> Result<()> {
        if self.rows <= 1 || self.size() <= Self::BYTES {
            return each(self);
        }
        self.halves().into_iter().try_for_each(|half| half.each_piece(each))
    }

    /// The rows for which `mask` is true.
    pub fn filter(self, mask: &BooleanArray) -> Result<Self> {
        let builder = FilterBuilder::new(mask);
        let filter = if self.arrays.len() > 1 { builder.optimize().build() } else { builder.build() };
        self.map(filter.count(), |array| filter.filter(array))
    }

    pub fn take(&self, rows: &UInt32Array) -> Result<Self> {
        self.map(rows.len(), |array| take(array, rows, None))
    }

    /// Starts to fetch its long texts, for rows that were taken from all over a large frame.
    pub fn prefetch_texts(&self) {
        for texts in self.arrays.values().filter_map(|array| array.as_string_view_opt()) {
            for view in texts.views().iter().map(|&view| ByteView::from(view)) {
                if view.length > MAX_INLINE_VIEW_LEN
                    && let Some(buffer) = texts.data_buffers().get(view.buffer_index as usize)
                {
                    let start = buffer.as_ptr().wrapping_add(view.offset as usize);
                    prefetch(start);
                    prefetch(start.wrapping_add(view.length as usize - 1));
                }
            }
        }
    }

    /// The same rows, in a form that keeps no other rows in memory.
    pub fn compacted(&self) -> Result<Self> {
        self.map(self.rows, |array| match array.data_type() {
            nested if nested.is_nested() => {
                conform(&conform(&concat(&[array, &array.slice(0, 0)])?, &stated_type(nested))?, nested)
            }
            _ => Ok(compact(array)),
        })
    }

    /// All rows of frames that have the same columns.
    pub fn concat(frames: &[Self]) -> Result<Self> {
        let joined = |id: &Id| concat(&frames.iter().map(|frame| &*frame.arrays[id]).collect::<Vec<_>>());
        let ids = frames.iter().take(1).flat_map(|first| first.arrays.keys());
        let arrays = ids.map(|id| Ok((*id, joined(id).map_err(refused)?))).collect::<Result<_>>()?;
        Ok(Self { rows: frames.iter().map(|frame| frame.rows).sum(), arrays })
    }

    /// So many rows of nulls, in its columns.
    pub fn nulls(&self, rows: usize) -> Self {
        Self {
            rows,
            arrays: self
                .arrays
                .iter()
                .map(|(id, array)| (*id, new_null_array(array.data_type(), rows)))
                .collect(),
        }
    }

    fn map(&self, rows: usize, change: impl Fn(&ArrayRef) -> arrow::error::Result<ArrayRef>) -> Result<Self> {
        let arrays = self.arrays.iter().map(|(id, array)| Ok((*id, change(array).map_err(refused)?)));
        Ok(Self { rows, arrays: arrays.collect::<Result<_>>()? })
    }
}

/// The same values, sharing no bytes of text with others.
pub(crate) fn compact(array: &ArrayRef) -> ArrayRef {
    match array.data_type() {
        DataType::Utf8View => Arc::new(array.as_string_view().gc()),
        DataType::BinaryView => Arc::new(array.as_binary_view().gc()),
        _ => array.clone(),
    }
}

//! Makes a row of each item of a list.

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::compute::take;
use mrhost_base::error::Result;

use crate::column::Id;
use crate::frame::{Frame, Frames};
use crate::refused;

/// Repeats each row of `others` for each item of its list, which becomes the column `item`.
pub fn explode(others: &Frame, lists: &ArrayRef, item: Id, out: &mut Frames) -> Result<()> {
    let lists = lists.as_list::<i32>();
    let most = others.rows_to_take();
    let mut send = |rows: Vec<u32>, items: Vec<u32>| {
        let mut frame = others.take(&rows.into())?;
        let first = items[0] as usize;
        let are_neighbours = items[items.len() - 1] as usize == first + items.len() - 1;
        let items = match are_neighbours {
            true => lists.values().slice(first, items.len()),
            false => take(lists.values(), &UInt32Array::from(items), None).map_err(refused)?,
        };
        frame.arrays.insert(item, items);
        out(frame)
    };
    let mut rows = Vec::new();
    let mut items = Vec::new();
    for (row, ends) in lists.offsets().windows(2).enumerate().filter(|(row, _)| lists.is_valid(*row)) {
        for place in ends[0]..ends[1] {
            rows.push(row as u32);
            items.push(place as u32);
            if rows.len() == most {
                send(std::mem::take(&mut rows), std::mem::take(&mut items))?;
            }
        }
    }
    if rows.is_empty() { Ok(()) } else { send(rows, items) }
}

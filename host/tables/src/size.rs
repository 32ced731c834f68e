//! What values take once they are copied. Views share their bytes, so an array itself may take far less.

use std::ops::Range;

use arrow::array::{Array, AsArray};
use arrow::datatypes::DataType;
use mrhost_base::types::arrow::{children, fixed_size};

pub fn size(array: &dyn Array) -> usize {
    size_of_rows(array, 0..array.len())
}

fn size_of_rows(array: &dyn Array, rows: Range<usize>) -> usize {
    let of_views = |views: &[u128]| views[rows.clone()].iter().map(|&view| 16 + view as u32 as usize).sum();
    let items = |offsets: &[i32]| offsets[rows.start] as usize..offsets[rows.end] as usize;
    match array.data_type() {
        DataType::Utf8View => of_views(array.as_string_view().views()),
        DataType::BinaryView => of_views(array.as_binary_view().views()),
        DataType::Utf8 => 16 * rows.len() + items(array.as_string::<i32>().offsets()).len(),
        DataType::List(_) => {
            let list = array.as_list::<i32>();
            4 * rows.len() + size_of_rows(list.values(), items(list.offsets()))
        }
        DataType::Map(..) => {
            4 * rows.len() + size_of_rows(array.as_map().entries(), items(array.as_map().offsets()))
        }
        DataType::Struct(_) => {
            array.as_struct().columns().iter().map(|member| size_of_rows(member, rows.clone())).sum()
        }
        other => rows.len().saturating_mul(fixed_size(other)),
    }
}

/// The most bytes that `take` copies for one row of `array`.
pub fn widest_row(array: &dyn Array) -> usize {
    if children(array.data_type()).is_empty() {
        return fixed_size(array.data_type()).max(16);
    }
    (0..array.len()).map(|row| size_of_rows(array, row..row + 1)).max().unwrap_or(0)
}

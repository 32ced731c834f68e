//! Estimates what rows will take as records, before they are made.
//!
//! Dictionaries, defaults and the names in a rest can make a record far larger than its share of the file.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;

use super::encode::items;
use super::plan::{Conversion, Form, Member, Part};

/// About what a number, a length or a flag takes.
const CELL: usize = 4;

pub fn of_rows(parts: &[Part], arrays: &[ArrayRef], rows: Range<usize>) -> usize {
    let member = |member: &Member| of_column(&member.conversion, &arrays[member.array], rows.clone());
    let part = |part: &Part| match part {
        Part::Member(one) => member(one),
        Part::Constant(value) => rows.len() * (CELL + value.len()),
        Part::Absent(_) => rows.len() * CELL,
        Part::Rest { head, members } => rows.len() * head.len() + members.iter().map(member).sum::<usize>(),
    };
    parts.iter().map(part).sum()
}

fn of_column(conversion: &Conversion, array: &dyn Array, rows: Range<usize>) -> usize {
    let nulls = array.logical_null_count().min(rows.len());
    let own = rows.len() * CELL + nulls * conversion.null.as_ref().map_or(0, Vec::len);
    let lengths = |views: &[u128]| views[rows.clone()].iter().map(|&view| view as u32 as usize).sum();
    own + match (&conversion.form, array.data_type()) {
        (Form::Row(parts), _) => of_rows(parts, array.as_struct().columns(), rows),
        (Form::List(item), _) => {
            let list = array.as_list::<i32>();
            of_column(item, list.values(), items(list.offsets(), rows))
        }
        (Form::Map { sides, .. }, _) => {
            let map = array.as_map();
            let entries = items(map.offsets(), rows);
            of_column(&sides[0], map.keys(), entries.clone()) + of_column(&sides[1], map.values(), entries)
        }
        (_, DataType::Utf8View) => lengths(array.as_string_view().views()),
        (_, DataType::BinaryView) => lengths(array.as_binary_view().views()),
        (_, DataType::FixedSizeBinary(length)) => rows.len() * *length as usize,
        _ => 0,
    }
}

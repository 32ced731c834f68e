//! Gives the values of Arrow's arrays the value encoding.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{self as arrow, ArrowPrimitiveType};
use arrow_array::{Array, ArrayRef};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field};
use mrhost_base::types::arrow::{children, decoded};
use mrhost_wire::{Buffer, Encoder, ValueEncoder};

use super::conform;

/// Appends the value in a row of some array, or says why it cannot.
pub type Encode<'e> = Box<dyn Fn(usize, &mut Buffer) -> Result<(), String> + 'e>;

/// Encodes `array` as the [carrier](mrhost_base::types::arrow::carrier) of `column`, which is of the same kind.
/// It gives up once the output has more than `most` bytes.
pub fn carried(array: &ArrayRef, column: &Field, most: usize) -> Result<Encode<'static>, String> {
    let parts = |arrays: &[ArrayRef]| -> Result<Vec<_>, String> {
        arrays
            .iter()
            .zip(children(column.data_type()))
            .map(|(array, part)| carried(array, part, most))
            .collect()
    };
    let present: Encode = match array.data_type() {
        DataType::Null => return Ok(or_null(array, Some(vec![0]), 0, Box::new(|_, _| Ok(())))),
        DataType::Struct(_) => {
            let members = parts(array.as_struct().columns())?;
            Box::new(move |row, out| members.iter().try_for_each(|member| member(row, out)))
        }
        _ if let Some((offsets, arrays)) = list_parts(array) => {
            let parts = parts(&arrays)?;
            Box::new(move |row, out| {
                each_item(&offsets, row, most, out, |item, out| {
                    parts.iter().try_for_each(|part| part(item, out))
                })
            })
        }
        _ => leaf(array)?,
    };
    Ok(if column.is_nullable() { or_null(array, Some(vec![0]), 1, present) } else { present })
}

/// Has a null give `null`, and any other value `present` after the flags of so many `options`.
pub fn or_null<'e>(
    array: &ArrayRef,
    null: Option<Vec<u8>>,
    options: usize,
    present: Encode<'e>,
) -> Encode<'e> {
    let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
    if nulls.is_none() && options == 0 {
        return present;
    }
    Box::new(move |row, out| {
        if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            out.put(null.as_ref().ok_or("it is missing or null, but the field has no default")?);
            return Ok(());
        }
        (0..options).for_each(|_| out.push(1));
        present(row, out)
    })
}

/// For a list or a map: where the items of each row lie, and the items or the keys and values.
pub fn list_parts(array: &ArrayRef) -> Option<(OffsetBuffer<i32>, Vec<ArrayRef>)> {
    if let Some(map) = array.as_map_opt() {
        return Some((map.offsets().clone(), map.entries().columns().to_vec()));
    }
    let item = children(array.data_type()).first().filter(|_| array.data_type().is_list())?;
    let list = conform(array, &DataType::List(item.clone())).ok()?;
    Some((list.as_list::<i32>().offsets().clone(), vec![list.as_list::<i32>().values().clone()]))
}

/// Appends the list in `row`. A dictionary or a default can make it far larger than it is in its file.
pub fn each_item(
    offsets: &OffsetBuffer<i32>,
    row: usize,
    most: usize,
    out: &mut Buffer,
    mut write: impl FnMut(usize, &mut Buffer) -> Result<(), String>,
) -> Result<(), String> {
    let items: Range<usize> = offsets[row] as usize..offsets[row + 1] as usize;
    ValueEncoder(out).list(items.len());
    for item in items {
        if out.len() > most {
            return Err("it is too large; --max-record-size raises the limit".into());
        }
        write(item, out)?;
    }
    Ok(())
}

fn leaf(array: &ArrayRef) -> Result<Encode<'static>, String> {
    fn each<T: ArrowPrimitiveType>(
        array: &ArrayRef,
        write: impl Fn(T::Native, &mut ValueEncoder) + 'static,
    ) -> Encode<'static> {
        let values = array.as_primitive::<T>().values().clone();
        infallible(move |row, out| write(values[row], out))
    }
    fn infallible(write: impl Fn(usize, &mut ValueEncoder) + 'static) -> Encode<'static> {
        Box::new(move |row, out| {
            write(row, &mut ValueEncoder(out));
            Ok(())
        })
    }
    let by_way_of = |to| leaf(&conform(array, &to).map_err(|cause| cause.to_string())?);
    Ok(match array.data_type() {
        DataType::Int8 => each::<arrow::Int8Type>(array, |number, out| out.signed(number.into(), 1)),
        DataType::Int16 => each::<arrow::Int16Type>(array, |number, out| out.signed(number.into(), 2)),
        DataType::Int32 => each::<arrow::Int32Type>(array, |number, out| out.signed(number.into(), 4)),
        DataType::Int64 => each::<arrow::Int64Type>(array, |number, out| out.signed(number, 8)),
        DataType::UInt8 => each::<arrow::UInt8Type>(array, |number, out| out.unsigned(number.into(), 1)),
        DataType::UInt16 => each::<arrow::UInt16Type>(array, |number, out| out.unsigned(number.into(), 2)),
        DataType::UInt32 => each::<arrow::UInt32Type>(array, |number, out| out.unsigned(number.into(), 4)),
        DataType::UInt64 => each::<arrow::UInt64Type>(array, |number, out| out.unsigned(number, 8)),
        DataType::Float16 => each::<arrow::Float16Type>(array, |number, out| out.f32(number.into())),
        DataType::Float32 => each::<arrow::Float32Type>(array, |number, out| out.f32(number)),
        DataType::Float64 => each::<arrow::Float64Type>(array, |number, out| out.f64(number)),
        DataType::Decimal32(..) => {
            each::<arrow::Decimal32Type>(array, |units, out| out.decimal(units.into()))
        }
        DataType::Decimal64(..) => {
            each::<arrow::Decimal64Type>(array, |units, out| out.decimal(units.into()))
        }
        DataType::Decimal128(..) => each::<arrow::Decimal128Type>(array, |units, out| out.decimal(units)),
        DataType::Boolean => {
            let flags = array.as_boolean().values().clone();
            infallible(move |row, out| out.unsigned(flags.value(row).into(), 1))
        }
        DataType::BinaryView => {
            let views = array.as_binary_view().clone();
            infallible(move |row, out| out.bytes(views.value(row)))
        }
        DataType::FixedSizeBinary(_) => {
            let values = array.as_fixed_size_binary().clone();
            infallible(move |row, out| out.bytes(values.value(row)))
        }
        DataType::Utf8View => {
            leaf(&(std::sync::Arc::new(array.as_string_view().clone().to_binary_view()) as ArrayRef))?
        }
        DataType::Date32 | DataType::Time32(_) => by_way_of(DataType::Int32)?,
        DataType::Timestamp(..) | DataType::Time64(_) | DataType::Duration(_) | DataType::Date64 => {
            by_way_of(DataType::Int64)?
        }
        DataType::Decimal256(..) => by_way_of(DataType::Utf8View)?,
        text if decoded(text).is_string() => by_way_of(DataType::Utf8View)?,
        DataType::Dictionary(_, values) => by_way_of(DataType::clone(values))?,
        DataType::Binary | DataType::LargeBinary => by_way_of(DataType::BinaryView)?,
        other => return Err(format!("{other} cannot be read")),
    })
}

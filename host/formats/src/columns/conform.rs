//! Gives an array another type, where that changes no value.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, MapArray, StructArray, make_array, new_null_array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType, Fields};
use mrhost_base::types::arrow::{children, decimal, decoded};

type Result<T> = std::result::Result<T, ArrowError>;

/// A float holds any number of so many digits well enough to print it again.
const FLOAT_DIGITS: u8 = 15;

/// `array` as the type `to`. A struct's members go by name, and those that it lacks are null.
pub fn conform(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    match (array.data_type(), to) {
        (from, _) if from == to => Ok(array.clone()),
        (DataType::Null, _) => Ok(new_null_array(to, array.len())),
        (DataType::Struct(_), DataType::Struct(members)) => {
            Ok(Arc::new(conform_struct(array.as_struct(), members)?))
        }
        (DataType::Map(..), DataType::Map(entry, is_sorted)) if let [key, value] = children(to) => {
            let map = array.as_map();
            let sides =
                vec![conform(map.keys(), key.data_type())?, conform(map.values(), value.data_type())?];
            let entries = StructArray::try_new(children(to).into(), sides, None)?;
            let nulls = map.nulls().cloned();
            Ok(Arc::new(MapArray::try_new(entry.clone(), map.offsets().clone(), entries, nulls, *is_sorted)?))
        }
        (from, _)
            if let ([own], [item]) = (children(from), children(to))
                && from.is_list()
                && to.is_list() =>
        {
            let list = cast(array, &DataType::List(own.clone()))?;
            let list = list.as_list::<i32>();
            let items = conform(list.values(), item.data_type())?;
            let list =
                ListArray::try_new(item.clone(), list.offsets().clone(), items, list.nulls().cloned())?;
            cast(&(Arc::new(list) as ArrayRef), to)
        }
        (_, DataType::Dictionary(_, values)) => cast(&conform(array, values)?, to),
        (DataType::Dictionary(_, values), _) if !to.is_string() && !to.is_binary() => {
            conform(&cast(array, values)?, to)
        }
        _ => conform_leaf(array, to),
    }
}

/// As [`conform`], for a field that a mapper declares: only among numbers, among timestamps, or from text to bytes.
pub fn conform_exactly(array: &ArrayRef, to: &DataType) -> Option<ArrayRef> {
    let is_same_kind = match (decoded(array.data_type()), to) {
        (_, DataType::Null) => false,
        (DataType::Timestamp(..), DataType::Timestamp(..)) | (DataType::Date64, DataType::Date32) => true,
        (DataType::Duration(_), DataType::Int64) => true,
        // By way of a wider float, a decimal would be rounded twice.
        (from, DataType::Float32) if from.is_decimal() => false,
        (from, _) if from.is_floating() => to.is_floating(),
        (from, _) if from.is_numeric() => to.is_numeric(),
        (from, _) if from.is_string() => to.is_string() || to.is_binary(),
        (from, _) => from == to || (from.is_binary() && to.is_binary()),
    };
    is_same_kind.then(|| conform(array, to).ok())?
}

fn conform_struct(array: &StructArray, members: &Fields) -> Result<StructArray> {
    let is_in_order = array.column_names().into_iter().eq(members.iter().map(|member| member.name()));
    let mut arrays = Vec::new();
    for (place, member) in members.iter().enumerate() {
        arrays.push(
            match if is_in_order { Some(array.column(place)) } else { array.column_by_name(member.name()) } {
                Some(own) => conform(own, member.data_type())?,
                None => new_null_array(member.data_type(), array.len()),
            },
        );
    }
    StructArray::try_new_with_length(members.clone(), arrays, array.nulls().cloned(), array.len())
}

/// A timestamp's zone says only how to show it, so a cast must not see one.
fn conform_leaf(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let zoneless = |of: &DataType| match of {
        DataType::Timestamp(unit, _) => DataType::Timestamp(*unit, None),
        other => other.clone(),
    };
    let array = relabel(array, zoneless(array.data_type()))?;
    let converted = cast(&array, &zoneless(to))?;
    if may_round(array.data_type(), converted.data_type()) && *cast(&converted, array.data_type())? != *array
    {
        return Err(ArrowError::CastError(format!("{to} cannot hold one of its values exactly")));
    }
    relabel(&converted, to.clone())
}

fn may_round(from: &DataType, to: &DataType) -> bool {
    match (from, to) {
        _ if from == to => false,
        (DataType::Timestamp(..), DataType::Timestamp(..)) | (DataType::Date64, _) => true,
        _ if from.is_floating() => from.primitive_width() > to.primitive_width() && *to != DataType::Float16,
        (_, DataType::Float64) if let Some((precision, _)) = decimal(from) => precision > FLOAT_DIGITS,
        _ if to.is_floating() => from.is_numeric(),
        _ => decimal(from)
            .is_some_and(|(_, scale)| to.is_numeric() && decimal(to).map_or(0, |to| to.1) < scale),
    }
}

/// The same bytes under another type.
fn relabel(array: &ArrayRef, to: DataType) -> Result<ArrayRef> {
    if *array.data_type() == to {
        return Ok(array.clone());
    }
    array.to_data().into_builder().data_type(to).build().map(make_array)
}

fn cast(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    // The library trusts a decimal's precision, even under a null, and panics where it cannot narrow one.
    let is_narrowed = to.is_decimal() && to.primitive_width() < array.data_type().primitive_width();
    let array = match *array.data_type() {
        DataType::Decimal64(_, scale) if is_narrowed => relabel(array, DataType::Decimal64(18, scale))?,
        DataType::Decimal128(_, scale) if is_narrowed => relabel(array, DataType::Decimal128(38, scale))?,
        DataType::Decimal256(_, scale) if is_narrowed => relabel(array, DataType::Decimal256(76, scale))?,
        _ => array.clone(),
    };
    // Otherwise a value that does not fit would become null.
    cast_with_options(&array, to, &CastOptions { safe: false, ..CastOptions::default() })
}

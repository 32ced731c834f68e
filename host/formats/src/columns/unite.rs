//! Finds a type that holds the values of two columns.

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef};
use foldhash::HashMap;
use mrhost_base::error::excerpt;
use mrhost_base::types::arrow::{children, decimal, decoded, with_children};

/// A column with the name of `one`, or why there is none.
pub fn unite(one: &Field, other: &Field) -> Result<FieldRef, String> {
    let name = excerpt(one.name());
    let (mine, theirs) = (one.data_type(), other.data_type());
    let of = match (decoded(mine), decoded(theirs)) {
        _ if mine == theirs => mine.clone(),
        (DataType::Null, _) => return Ok(Arc::new(other.clone().with_name(one.name()).with_nullable(true))),
        (_, DataType::Null) => return Ok(Arc::new(one.clone().with_nullable(true))),
        (DataType::Struct(mine), DataType::Struct(theirs)) => {
            DataType::Struct(unite_by_name(mine, theirs).map_err(|why| format!("in `{name}`, {why}"))?.into())
        }
        (mine, theirs) if is_same_collection(mine, theirs) => {
            let parts = children(mine).iter().zip(children(theirs)).map(|(mine, theirs)| unite(mine, theirs));
            let parts: Vec<_> =
                parts.collect::<Result<_, _>>().map_err(|why| format!("in `{name}`, {why}"))?;
            if mine.is_list() { DataType::List(parts[0].clone()) } else { with_children(mine, parts) }
        }
        (mine, theirs) => unite_leaves(mine, theirs)
            .ok_or_else(|| format!("the column `{name}` is {mine} in one and {theirs} in another"))?,
    };
    let mut metadata = one.metadata().clone();
    metadata.retain(|key, value| other.metadata().get(key) == Some(value));
    Ok(Arc::new(Field::new(one.name(), of, one.is_nullable() || other.is_nullable()).with_metadata(metadata)))
}

/// The columns of `one`, and then those that only `other` has. What either lacks can be null.
pub fn unite_by_name(one: &[FieldRef], other: &[FieldRef]) -> Result<Vec<FieldRef>, String> {
    let nullable = |column: &FieldRef| Arc::new(Field::clone(column).with_nullable(true));
    let mut left: HashMap<&str, &FieldRef> = other.iter().map(|column| (&**column.name(), column)).collect();
    let mut united = Vec::new();
    for column in one {
        united.push(match left.remove(&**column.name()) {
            Some(same) => unite(column, same)?,
            None => nullable(column),
        });
    }
    united.extend(other.iter().filter(|column| left.contains_key(&**column.name())).map(nullable));
    Ok(united)
}

fn is_same_collection(one: &DataType, other: &DataType) -> bool {
    (one.is_list() && other.is_list()) || matches!((one, other), (DataType::Map(..), DataType::Map(..)))
}

fn unite_leaves(one: &DataType, other: &DataType) -> Option<DataType> {
    let both = |is: fn(&DataType) -> bool| is(one) && is(other);
    let wider = || if one.primitive_width() > other.primitive_width() { one.clone() } else { other.clone() };
    Some(match (one, other) {
        _ if one == other => one.clone(),
        (DataType::Timestamp(mine, my_zone), DataType::Timestamp(theirs, their_zone)) => {
            let zone = match (my_zone, their_zone) {
                _ if my_zone == their_zone => my_zone.clone(),
                (Some(_), Some(_)) => Some("UTC".into()),
                _ => return None,
            };
            DataType::Timestamp(*mine.max(theirs), zone)
        }
        (DataType::Duration(mine), DataType::Duration(theirs)) => DataType::Duration(*mine.max(theirs)),
        (
            DataType::Time32(mine) | DataType::Time64(mine),
            DataType::Time32(theirs) | DataType::Time64(theirs),
        ) => {
            if mine > theirs {
                one.clone()
            } else {
                other.clone()
            }
        }
        _ if both(DataType::is_string) => DataType::Utf8,
        _ if both(|of| of.is_string() || of.is_binary()) => DataType::Binary,
        _ if both(DataType::is_floating)
            || both(DataType::is_signed_integer)
            || both(DataType::is_unsigned_integer) =>
        {
            wider()
        }
        _ if both(|of| of.is_integer() && *of != DataType::UInt64) => DataType::Int64,
        // An integer that a float cannot hold is refused when it is met.
        _ if both(|of| of.is_integer() || of.is_floating()) && !both(DataType::is_integer) => {
            DataType::Float64
        }
        _ => {
            let (mine, theirs) = (digits(one)?, digits(other)?);
            let scale = mine.1.max(theirs.1);
            match mine.0.max(theirs.0) + i16::from(scale) {
                precision @ ..=38 => DataType::Decimal128(precision as u8, scale),
                precision @ ..=76 => DataType::Decimal256(precision as u8, scale),
                _ => return None,
            }
        }
    })
}

/// How many digits an exact number can have before the point, and after it.
fn digits(of: &DataType) -> Option<(i16, i8)> {
    match of {
        DataType::Int8 | DataType::UInt8 => Some((3, 0)),
        DataType::Int16 | DataType::UInt16 => Some((5, 0)),
        DataType::Int32 | DataType::UInt32 => Some((10, 0)),
        DataType::Int64 => Some((19, 0)),
        DataType::UInt64 => Some((20, 0)),
        _ => decimal(of).map(|(precision, scale)| (i16::from(precision) - i16::from(scale), scale)),
    }
}

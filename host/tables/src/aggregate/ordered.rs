//! Numbers, dates and times as integers of 64 bits that are in the same order.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, make_array};
use arrow::datatypes::{DataType, Decimal128Type, Float64Type, Int64Type};
use arrow::error::ArrowError;
use mrhost_base::error::Result;
use mrhost_formats::columns::conform;

use crate::floats::comparable;
use crate::refused;

pub fn can_order(of: &DataType) -> bool {
    matches!(
        of,
        DataType::Decimal128(..) | DataType::Date32 | DataType::Timestamp(..) | DataType::Duration(_)
    ) || of.is_integer()
        || of.is_floating()
}

/// Turns the bits of a float into an integer in its order, and back.
pub fn flip(bits: i64) -> i64 {
    bits ^ (((bits >> 63) as u64) >> 1) as i64
}

/// It fails for a decimal or an unsigned integer that needs more bits.
pub fn to_ordered(array: &ArrayRef) -> Result<Int64Array> {
    let ordered = || match array.data_type() {
        DataType::Decimal128(..) => array.as_primitive::<Decimal128Type>().try_unary(|units| {
            units.try_into().map_err(|_| ArrowError::ComputeError("a quantile of more than 18 digits".into()))
        }),
        float if float.is_floating() => {
            let floats = comparable(&conform(array, &DataType::Float64)?);
            Ok(floats.as_primitive::<Float64Type>().unary(|number| flip(number.to_bits() as i64)))
        }
        _ => Ok(conform(array, &DataType::Int64)?.as_primitive::<Int64Type>().clone()),
    };
    ordered().map_err(refused)
}

pub fn from_ordered(ordered: Int64Array, to: &DataType) -> Result<ArrayRef> {
    let array: ArrayRef = match to {
        DataType::Decimal128(..) => {
            Arc::new(ordered.unary::<_, Decimal128Type>(i128::from).with_data_type(to.clone()))
        }
        DataType::Timestamp(..) => {
            make_array(ordered.into_data().into_builder().data_type(to.clone()).build().map_err(refused)?)
        }
        float if float.is_floating() => {
            Arc::new(ordered.unary::<_, Float64Type>(|bits| f64::from_bits(flip(bits) as u64)))
        }
        _ => Arc::new(ordered),
    };
    arrow::compute::cast(&array, to).map_err(refused)
}

//! Arrow orders floats by their bits. In SQL, zero has no sign, and NaN is one value that comes after all numbers.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{Float32Type, Float64Type};
use datafusion_common::float_semantics::normalize_floats;

/// The same values with one NaN for all.
pub fn with_one_nan(array: &ArrayRef) -> ArrayRef {
    if let Some(floats) = array.as_primitive_opt::<Float64Type>()
        && floats.values().iter().fold(false, |has_nan, number| has_nan | number.is_nan())
    {
        return Arc::new(
            floats.unary::<_, Float64Type>(|number| if number.is_nan() { f64::NAN } else { number }),
        );
    }
    if let Some(floats) = array.as_primitive_opt::<Float32Type>() {
        return Arc::new(
            floats.unary::<_, Float32Type>(|number| if number.is_nan() { f32::NAN } else { number }),
        );
    }
    array.clone()
}

/// The same values, of which those that are equal have equal bits.
pub fn comparable(array: &ArrayRef) -> ArrayRef {
    normalize_floats(&with_one_nan(array))
}

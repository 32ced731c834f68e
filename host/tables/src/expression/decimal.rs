//! Sums and products of decimals that fit in 64 bits, as money does. Those need no check, which costs Arrow most of its time.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Decimal128Array, RecordBatch};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Decimal128Type};
use datafusion_expr::{ColumnarValue, Operator};
use datafusion_physical_expr::PhysicalExpr;
use datafusion_physical_expr::expressions::BinaryExpr;

/// None if `operation` is any other, or a value is too long.
pub fn compute(operation: &Arc<dyn PhysicalExpr>, batch: &RecordBatch, of: &DataType) -> Option<ArrayRef> {
    let (binary, &DataType::Decimal128(_, scale)) = (operation.downcast_ref::<BinaryExpr>()?, of) else {
        return None;
    };
    let operand = |operand: &Arc<dyn PhysicalExpr>| -> Option<Decimal128Array> {
        let array = match operand.evaluate(batch).ok()? {
            ColumnarValue::Array(array) => array,
            ColumnarValue::Scalar(constant) if constant.is_null() => return None,
            ColumnarValue::Scalar(constant) => constant.to_array().ok()?,
        };
        array.as_primitive_opt::<Decimal128Type>().cloned()
    };
    let (left, right) = (operand(binary.left())?, operand(binary.right())?);
    if left.len() != batch.num_rows() && right.len() != batch.num_rows() {
        return None;
    }
    let factor =
        |side: &Decimal128Array| 10i64.checked_pow(u32::try_from(scale - side.scale()).ok()?).map(i128::from);
    let units = match binary.op() {
        Operator::Multiply if left.scale() + right.scale() == scale => {
            each(&left, &right, |one, other| one * other)?
        }
        Operator::Plus | Operator::Minus => {
            let sign = if *binary.op() == Operator::Plus { 1 } else { -1 };
            let (of_left, of_right) = (factor(&left)? as i64, sign * factor(&right)? as i64);
            each(&left, &right, |one, other| one * i128::from(of_left) + other * i128::from(of_right))?
        }
        _ => return None,
    };
    let nulls = NullBuffer::union(left.nulls(), right.nulls());
    Some(Arc::new(Decimal128Array::new(units.into(), nulls).with_data_type(of.clone())))
}

/// None unless all values fit in 64 bits. A product of two of those, and a sum of them times 10^18 at most, is below 10^38.
/// A side with only one value is a constant.
#[inline(always)]
fn each(
    left: &Decimal128Array,
    right: &Decimal128Array,
    operation: impl Fn(i128, i128) -> i128,
) -> Option<Vec<i128>> {
    let mut all_fit = true;
    let mut result = |one: i128, other: i128| {
        let short = [one, other].map(|units| i128::from(units as i64));
        all_fit &= (short[0] == one) & (short[1] == other);
        operation(short[0], short[1])
    };
    let results = match (&left.values()[..], &right.values()[..]) {
        (&[one], others) => others.iter().map(|&other| result(one, other)).collect(),
        (ones, &[other]) => ones.iter().map(|&one| result(one, other)).collect(),
        (ones, others) => ones.iter().zip(others).map(|(&one, &other)| result(one, other)).collect(),
    };
    all_fit.then_some(results)
}

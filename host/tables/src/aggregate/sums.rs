//! Counts, sums, and what follows from sums.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Decimal128Array, Float64Array, Int64Array};
use arrow::buffer::NullBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal128Type, Float64Type, Int32Type, Int64Type};
use mrhost_base::error::{Error, Result, error, excerpt};
use mrhost_base::types::arrow::decimal;
use mrhost_formats::columns::conform;
use mrhost_wire::{Buffer, Decoded, Decoder, Encoder, ValueDecoder, ValueEncoder};

use super::float::{FloatSum, Wide};
use super::states::{Fold, each_present, each_state};
use super::{Aggregate, Kind};
use crate::column::show_type;
use crate::refused;

pub fn floats(array: &ArrayRef) -> Result<Float64Array> {
    Ok(cast(array, &DataType::Float64).map_err(refused)?.as_primitive::<Float64Type>().clone())
}

fn collect_floats<S>(states: &[S], result: impl Fn(&S) -> Option<f64>) -> Result<ArrayRef> {
    // The sign of a NaN that arithmetic makes depends on the processor.
    let plain = |number: f64| if number.is_nan() { f64::NAN } else { number };
    Ok(Arc::new(states.iter().map(|state| result(state).map(plain)).collect::<Float64Array>()))
}

pub struct Count;

impl Fold for Count {
    type State = i64;

    fn update(&mut self, counts: &mut [i64], groups: &[u32], arguments: &[ArrayRef]) -> Result<()> {
        match arguments.first() {
            Some(array) => each_present(array, groups, groups, |group, _| counts[group] += 1),
            None if counts.len() == 1 => counts[0] += groups.len() as i64,
            None => groups.iter().for_each(|&group| counts[group as usize] += 1),
        }
        Ok(())
    }

    fn write(count: &i64, out: &mut Buffer) {
        out.put_varint(*count as u64);
    }

    fn merge(&mut self, count: &mut i64, later: &mut ValueDecoder) -> Decoded<()> {
        *count += later.unsigned(8)? as i64;
        Ok(())
    }

    fn finish(&mut self, counts: &[i64]) -> Result<ArrayRef> {
        Ok(Arc::new(Int64Array::from(counts.to_vec())))
    }
}

/// The sum or average of integers or decimals. Only a total that does not fit fails, and no step on the way to it.
pub struct Exact(pub Aggregate);

#[derive(Clone, Copy, Default)]
pub struct Total {
    units: i128,
    /// How often that has wrapped, upward less downward.
    wraps: i64,
    count: u64,
}

impl Total {
    #[inline(always)]
    fn add(&mut self, units: i128, count: u64) {
        let has_wrapped;
        (self.units, has_wrapped) = self.units.overflowing_add(units);
        if has_wrapped {
            std::hint::cold_path();
            self.wraps += units.signum() as i64;
        }
        self.count += count;
    }
}

impl Exact {
    fn too_large(&self) -> Error {
        let (name, of) = (excerpt(self.0.result.name()), show_type(&self.0.result.held()));
        error!(
            Input,
            "the sum in `{name}` is too large for {of}; cast its values to decimal(38, 0) or double"
        )
    }
}

impl Fold for Exact {
    type State = Total;

    fn update(&mut self, totals: &mut [Total], groups: &[u32], arguments: &[ArrayRef]) -> Result<()> {
        let array = match arguments[0].data_type() {
            DataType::Decimal128(..) => arguments[0].clone(),
            DataType::UInt64 => conform(&arguments[0], &DataType::Decimal128(20, 0)).map_err(refused)?,
            _ => conform(&arguments[0], &DataType::Int64).map_err(refused)?,
        };
        if let Some(decimals) = array.as_primitive_opt::<Decimal128Type>() {
            let units = &decimals.values()[..];
            each_state(array.nulls(), totals, groups, |total, row| total.add(units[row], 1));
            return Ok(());
        }
        let numbers = &array.as_primitive::<Int64Type>().values()[..];
        each_state(array.nulls(), totals, groups, |total, row| {
            total.units += i128::from(numbers[row]);
            total.count += 1;
        });
        Ok(())
    }

    fn write(total: &Total, out: &mut Buffer) {
        ValueEncoder(out).decimal(total.units);
        ValueEncoder(out).signed(total.wraps, 8);
        out.put_varint(total.count);
    }

    fn merge(&mut self, total: &mut Total, later: &mut ValueDecoder) -> Decoded<()> {
        let units = later.decimal()?;
        total.wraps += later.signed(8)?;
        total.add(units, later.unsigned(8)?);
        Ok(())
    }

    fn finish(&mut self, totals: &[Total]) -> Result<ArrayRef> {
        let scale = decimal(&self.0.arguments[0].held()).map_or(0, |(_, scale)| scale);
        if self.0.kind == Kind::Average {
            return collect_floats(totals, |total| {
                let units = total.units as f64 + total.wraps as f64 * 2f64.powi(128);
                (total.count > 0).then(|| units / (total.count as f64 * 10f64.powi(scale.into())))
            });
        }
        if totals.iter().any(|total| total.wraps != 0 || total.units.unsigned_abs() >= 10u128.pow(38)) {
            return Err(self.too_large());
        }
        let sums: Decimal128Array =
            totals.iter().map(|total| (total.count > 0).then_some(total.units)).collect();
        let sums: ArrayRef = Arc::new(sums.with_data_type(DataType::Decimal128(38, scale)));
        conform(&sums, &self.0.result.held()).map_err(|_| self.too_large())
    }
}

/// The sum or average of floats.
pub struct Floats(pub Kind);

impl Fold for Floats {
    type State = FloatSum;

    fn update(&mut self, sums: &mut [FloatSum], groups: &[u32], arguments: &[ArrayRef]) -> Result<()> {
        let array = floats(&arguments[0])?;
        let numbers = &array.values()[..];
        each_state(array.nulls(), sums, groups, |sum, row| sum.add(numbers[row]));
        Ok(())
    }

    fn write(sum: &FloatSum, out: &mut Buffer) {
        sum.write(out);
    }

    fn merge(&mut self, sum: &mut FloatSum, later: &mut ValueDecoder) -> Decoded<()> {
        sum.merge(later)
    }

    fn finish(&mut self, sums: &[FloatSum]) -> Result<ArrayRef> {
        let divisor = |sum: &FloatSum| if self.0 == Kind::Average { sum.count as f64 } else { 1.0 };
        collect_floats(sums, |sum| (sum.count > 0).then(|| sum.total().0 / divisor(sum)))
    }
}

/// The covariance of two columns times the square of their count, from their sums and that of their products.
fn scatter(one: &FloatSum, other: &FloatSum, products: &FloatSum) -> f64 {
    products.total().times(Wide(one.count as f64, 0.0)).minus(one.total().times(other.total()))
}

/// The variance or the standard deviation.
pub struct Spread {
    pub is_of_sample: bool,
    pub is_squared: bool,
}

impl Fold for Spread {
    type State = [FloatSum; 2];

    fn update(&mut self, states: &mut [Self::State], groups: &[u32], arguments: &[ArrayRef]) -> Result<()> {
        let array = floats(&arguments[0])?;
        let numbers = &array.values()[..];
        each_state(array.nulls(), states, groups, |[sum, squares], row| {
            sum.add(numbers[row]);
            squares.add_product(numbers[row], numbers[row]);
        });
        Ok(())
    }

    fn write(sums: &Self::State, out: &mut Buffer) {
        sums.iter().for_each(|sum| sum.write(out));
    }

    fn merge(&mut self, sums: &mut Self::State, later: &mut ValueDecoder) -> Decoded<()> {
        sums.iter_mut().try_for_each(|sum| sum.merge(later))
    }

    fn finish(&mut self, states: &[Self::State]) -> Result<ArrayRef> {
        collect_floats(states, |[sum, squares]| {
            let freedom = sum.count.checked_sub(self.is_of_sample.into()).filter(|&freedom| freedom > 0)?;
            let variance = scatter(sum, sum, squares) / (sum.count as f64 * freedom as f64);
            Some(if self.is_squared { variance } else { variance.sqrt() })
        })
    }
}

pub struct Correlation;

impl Fold for Correlation {
    type State = [FloatSum; 5];

    fn update(&mut self, states: &mut [Self::State], groups: &[u32], arguments: &[ArrayRef]) -> Result<()> {
        let nulls =
            NullBuffer::union(arguments[0].logical_nulls().as_ref(), arguments[1].logical_nulls().as_ref());
        if let [Some(xs), Some(ys)] = [0, 1].map(|side| arguments[side].as_primitive_opt::<Int32Type>()) {
            each_state(nulls.as_ref(), states, groups, |sums, row| {
                let (x, y) = (i64::from(xs.value(row)), i64::from(ys.value(row)));
                sums.iter_mut()
                    .zip([x, y, x * x, y * y, x * y])
                    .for_each(|(sum, term)| sum.add_integer(term));
            });
            return Ok(());
        }
        let (xs, ys) = (floats(&arguments[0])?, floats(&arguments[1])?);
        each_state(nulls.as_ref(), states, groups, |[sum_x, sum_y, xx, yy, xy], row| {
            let (x, y) = (xs.value(row), ys.value(row));
            sum_x.add(x);
            sum_y.add(y);
            xx.add_product(x, x);
            yy.add_product(y, y);
            xy.add_product(x, y);
        });
        Ok(())
    }

    fn write(sums: &Self::State, out: &mut Buffer) {
        sums.iter().for_each(|sum| sum.write(out));
    }

    fn merge(&mut self, sums: &mut Self::State, later: &mut ValueDecoder) -> Decoded<()> {
        sums.iter_mut().try_for_each(|sum| sum.merge(later))
    }

    fn finish(&mut self, states: &[Self::State]) -> Result<ArrayRef> {
        collect_floats(states, |[x, y, xx, yy, xy]| {
            let spreads = scatter(x, x, xx).sqrt() * scatter(y, y, yy).sqrt();
            (x.count > 0).then(|| (scatter(x, y, xy) / spreads).clamp(-1.0, 1.0))
        })
    }
}

//! A sum of floats that does not depend on their order.
//!
//! The range of exponents is cut into bins of 64 bits at fixed places. Each bin adds its slices of the values as
//! integers, and only the three highest are kept. That leaves at least 116 bits below the largest value's first.

use arrow::datatypes::i256;
use mrhost_wire::{Buffer, Decoded, Decoder, Encoder, ValueDecoder, ValueEncoder};

const BINS: usize = 3;
const POSITIVE_INFINITY: u8 = 1;
const NEGATIVE_INFINITY: u8 = 2;
const NOT_A_NUMBER: u8 = POSITIVE_INFINITY | NEGATIVE_INFINITY;

#[derive(Clone, Copy, Default)]
pub struct FloatSum {
    /// From the highest down.
    bins: [i128; BINS],
    /// The place of the highest.
    top: u8,
    special: u8,
    pub count: u64,
}

impl FloatSum {
    #[inline(always)]
    pub fn add(&mut self, value: f64) {
        self.count += 1;
        let bits = value.to_bits();
        let exponent = (bits >> 52 & 0x7ff) as u32;
        if exponent == 0x7ff {
            let infinity = if value > 0.0 { POSITIVE_INFINITY } else { NEGATIVE_INFINITY };
            self.special |= if value.is_nan() { NOT_A_NUMBER } else { infinity };
            return;
        }
        let mantissa = (bits & ((1 << 52) - 1) | u64::from(exponent > 0) << 52) as i64;
        let shift = exponent.max(1) - 1;
        let wide = i128::from(if value < 0.0 { -mantissa } else { mantissa }) << (shift % 64);
        let top = (shift / 64 + 1) as u8;
        if top > self.top {
            self.raise(top);
        }
        // The low slice has a sign, so that dropping it rounds to the nearest.
        let low = i128::from(wide as i64);
        let below = usize::from(self.top - top);
        if below < BINS {
            self.bins[below] += (wide - low) >> 64;
        }
        if below + 1 < BINS {
            self.bins[below + 1] += low;
        }
    }

    /// For a sum that has only integers, which all lie in the same two bins.
    #[inline(always)]
    pub fn add_integer(&mut self, value: i64) {
        self.count += 1;
        self.top = 17;
        self.bins[0] += i128::from(value >> 14);
        self.bins[1] += i128::from((value & 0x3fff) << 49) << 1;
    }

    /// Adds the product with no rounding.
    #[inline(always)]
    pub fn add_product(&mut self, one: f64, other: f64) {
        let Wide(high, low) = Wide::product(one, other);
        self.add(high);
        self.add(if high.is_finite() { low } else { 0.0 });
    }

    #[cold]
    fn raise(&mut self, top: u8) {
        let by = usize::from(top - self.top);
        self.bins = std::array::from_fn(|bin| bin.checked_sub(by).map_or(0, |old| self.bins[old]));
        self.top = top;
    }

    pub fn write(&self, out: &mut Buffer) {
        out.put(&[self.top, self.special]);
        out.put_varint(self.count);
        self.bins.iter().for_each(|&bin| ValueEncoder(out).decimal(bin));
    }

    pub fn merge(&mut self, input: &mut ValueDecoder) -> Decoded<()> {
        let (top, special, count) = (input.unsigned(1)? as u8, input.unsigned(1)? as u8, input.unsigned(8)?);
        let mut other =
            Self { bins: [input.decimal()?, input.decimal()?, input.decimal()?], top, special, count };
        self.raise(self.top.max(top));
        other.raise(self.top);
        self.bins.iter_mut().zip(other.bins).for_each(|(mine, theirs)| *mine += theirs);
        self.special |= other.special;
        self.count += other.count;
        Ok(())
    }

    pub fn total(&self) -> Wide {
        match self.special {
            0 => {}
            POSITIVE_INFINITY => return Wide(f64::INFINITY, 0.0),
            NEGATIVE_INFINITY => return Wide(f64::NEG_INFINITY, 0.0),
            _ => return Wide(f64::NAN, 0.0),
        }
        let units = self
            .bins
            .iter()
            .fold(i256::ZERO, |units, &bin| (units << 64u8).wrapping_add(i256::from_i128(bin)));
        let size = units.wrapping_abs();
        let dropped = (256 - size.leading_zeros()).saturating_sub(126) as u8;
        let kept = size >> dropped;
        // A last bit for all that was dropped makes the conversion round as the whole would.
        let kept = kept.as_i128() | i128::from(kept << dropped != size);
        let high = kept as f64;
        let exponent = 64 * (i32::from(self.top) - 2) + i32::from(dropped) - 1074;
        let sign = if units.is_negative() { -1.0 } else { 1.0 };
        let scaled = |part: f64| sign * part * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2);
        Wide(scaled(high), scaled((kept - high as i128) as f64))
    }
}

/// A float, and what rounding has taken from it.
#[derive(Clone, Copy)]
pub struct Wide(pub f64, pub f64);

impl Wide {
    #[inline(always)]
    fn product(one: f64, other: f64) -> Self {
        let high = one * other;
        Self(high, one.mul_add(other, -high))
    }

    pub fn times(self, other: Self) -> Self {
        let Self(high, low) = Self::product(self.0, other.0);
        Self(high, low + (self.0 * other.1 + self.1 * other.0))
    }

    /// What is left of the last bits of two equal numbers counts as zero.
    pub fn minus(self, other: Self) -> f64 {
        let difference = (self.0 - other.0) + (self.1 - other.1);
        if difference.abs() < self.0.abs() * 2f64.powi(-100) { 0.0 } else { difference }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(values: &[f64]) -> FloatSum {
        let mut sum = FloatSum::default();
        values.iter().for_each(|&value| sum.add(value));
        sum
    }

    #[test]
    fn a_sum_is_the_exact_one_rounded_once() {
        assert_eq!(sum(&[0.1; 10]).total().0, 1.0);
        assert_eq!(sum(&[1e20, 1.0, -1e20]).total().0, 1.0);
        assert_eq!(sum(&[f64::MAX, f64::MAX, -f64::MAX]).total().0, f64::MAX);
        assert_eq!(sum(&[5e-324, 5e-324]).total().0, 1e-323);
        let mut integers = FloatSum::default();
        [-70_001, 5, 1 << 40].into_iter().for_each(|value| integers.add_integer(value));
        assert_eq!(integers.total().0, ((1i64 << 40) - 69_996) as f64);
        assert_eq!(sum(&[-2.5, 1.0]).total().0, -1.5);
        assert!(sum(&[f64::INFINITY, 1.0, f64::NEG_INFINITY]).total().0.is_nan());
    }

    #[test]
    fn neither_order_nor_cuts_change_a_bit() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let spread = random.i32(1..300);
            let value = |_| (random.f64() - 0.5) * 10f64.powi(random.i32(-spread..spread));
            let mut values: Vec<f64> = (0..40).map(value).collect();
            let whole = sum(&values).total().0;
            random.shuffle(&mut values);
            let mut merged = FloatSum::default();
            for some in values.chunks(random.usize(1..20)) {
                let mut state = Buffer::new();
                sum(some).write(&mut state);
                merged.merge(&mut ValueDecoder(&state)).unwrap();
            }
            assert_eq!(merged.total().0.to_bits(), whole.to_bits());
        }
    }
}

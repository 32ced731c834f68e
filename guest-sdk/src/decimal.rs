//! Exact decimals.

use std::fmt::{Display, Formatter};
use std::ops::{Add, AddAssign, Mul, Neg, Sub, SubAssign};

use mrhost_wire::{Decoded, Decoder, Encoder};

use crate::Record;
use crate::describe::Type;

/// An exact number of up to 38 digits, `SCALE` of them after the point. Overflow panics.
///
/// ```
/// # use mrhost_sdk::Decimal;
/// let price = Decimal::<2> { units: 1999 };
/// assert_eq!((price * 3 - Decimal::from(60)).to_string(), "-0.03");
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Decimal<const SCALE: u8> {
    /// The number without its point: cents, for a scale of 2.
    pub units: i128,
}

impl<const SCALE: u8> Decimal<SCALE> {
    const ONE: i128 = {
        assert!(SCALE <= 38, "a Decimal has at most 38 digits after the point");
        10i128.pow(SCALE as u32)
    };

    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        self.units as f64 / Self::ONE as f64
    }

    #[track_caller]
    fn checked(units: Option<i128>) -> Self {
        Self { units: units.expect("a decimal overflowed") }
    }
}

impl<'a, const SCALE: u8> Record<'a> for Decimal<SCALE> {
    fn describe() -> Type {
        Type::decimal(Self::ONE.ilog10())
    }

    fn encode(&self, out: &mut impl Encoder) {
        out.decimal(self.units);
    }

    fn decode(input: &mut impl Decoder<'a>) -> Decoded<Self> {
        Ok(Self { units: input.decimal()? })
    }
}

impl<const SCALE: u8> Display for Decimal<SCALE> {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        let (sign, units, one) =
            (if self.units < 0 { "-" } else { "" }, self.units.unsigned_abs(), Self::ONE as u128);
        write!(f, "{sign}{}", units / one)?;
        if SCALE == 0 { Ok(()) } else { write!(f, ".{:0width$}", units % one, width = SCALE.into()) }
    }
}

impl<const SCALE: u8> From<i64> for Decimal<SCALE> {
    fn from(whole: i64) -> Self {
        Self { units: Self::ONE } * whole
    }
}

impl<const SCALE: u8> Add for Decimal<SCALE> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::checked(self.units.checked_add(other.units))
    }
}

impl<const SCALE: u8> Sub for Decimal<SCALE> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::checked(self.units.checked_sub(other.units))
    }
}

impl<const SCALE: u8> Mul<i64> for Decimal<SCALE> {
    type Output = Self;

    fn mul(self, times: i64) -> Self {
        Self::checked(self.units.checked_mul(times.into()))
    }
}

impl<const SCALE: u8> Neg for Decimal<SCALE> {
    type Output = Self;

    fn neg(self) -> Self {
        self * -1
    }
}

impl<const SCALE: u8> AddAssign for Decimal<SCALE> {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl<const SCALE: u8> SubAssign for Decimal<SCALE> {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl<const SCALE: u8> std::iter::Sum for Decimal<SCALE> {
    fn sum<I: Iterator<Item = Self>>(numbers: I) -> Self {
        numbers.fold(Self::default(), Add::add)
    }
}

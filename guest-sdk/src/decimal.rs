//! Exact decimals.

use std::fmt::{Display, Formatter};
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub, SubAssign};
use std::str::FromStr;

use mrhost_wire::{Decoded, Decoder, Encoder};

use crate::describe::Type;
use crate::{Context, Error, Record, Result, ensure};

/// An exact number of up to 38 digits, `SCALE` of them after the point. Overflow panics.
///
/// A product or quotient has the scale of its left side, and halves are rounded away from zero.
///
/// ```
/// # use mrhost_sdk::Decimal;
/// let price: Decimal<2> = "19.99".parse()?;
/// assert_eq!((price * 3 - Decimal::from(60)).to_string(), "-0.03");
/// assert_eq!((price * "0.075".parse::<Decimal<3>>()?).to_string(), "1.50");
/// assert_eq!([price / 2, -price / 2, price / -3].map(|part| part.units), [1000, -1000, -666]);
/// assert_eq!("-.5".parse::<Decimal<2>>()?.units, -50);
/// assert!(["0.001", "1.-5", ".-5", ".", ""].iter().all(|text| text.parse::<Decimal<2>>().is_err()));
/// # Ok::<_, mrhost_sdk::Error>(())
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
    fn divided(self, by: i128) -> Self {
        let away = 2 * (self.units % by).unsigned_abs() >= by.unsigned_abs();
        Self { units: self.units / by + if away { self.units.signum() * by.signum() } else { 0 } }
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

impl<const SCALE: u8, const OTHER: u8> Mul<Decimal<OTHER>> for Decimal<SCALE> {
    type Output = Self;

    fn mul(self, factor: Decimal<OTHER>) -> Self {
        Self::checked(self.units.checked_mul(factor.units)).divided(Decimal::<OTHER>::ONE)
    }
}

impl<const SCALE: u8> Div<i64> for Decimal<SCALE> {
    type Output = Self;

    fn div(self, parts: i64) -> Self {
        self.divided(parts.into())
    }
}

impl<const SCALE: u8> FromStr for Decimal<SCALE> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        ensure!(fraction.len() <= SCALE.into(), "it has more than {SCALE} digits after the point");
        let plain = text.contains(|digit: char| digit.is_ascii_digit()) && !fraction.starts_with(['+', '-']);
        let units =
            format!("{whole}{fraction:0<width$}", width = SCALE.into()).parse().ok().filter(|_| plain);
        Ok(Self { units: units.context("it is not a decimal such as -12.50")? })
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

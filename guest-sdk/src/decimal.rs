//! Exact decimals.

use std::fmt::{Display, Formatter};
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub, SubAssign};
use std::str::FromStr;

use mrhost_wire::{Decoded, Decoder, Encoder};

use crate::describe::Type;
use crate::{Context, Error, Record, Result, ensure};

/// An exact number of up to 38 digits, `SCALE` of them after the point. Overflow panics.
///
/// `*` takes a whole number. Two fractions have a product with more digits than either, so choose between
/// [`Self::exact_mul`] and [`Self::rounded_mul`]. `/` rounds, with halves away from zero.
///
/// ```
/// # use mrhost_sdk::Decimal;
/// let price: Decimal<2> = "19.99".parse()?;
/// assert_eq!((price * 3 - Decimal::from(60)).to_string(), "-0.03");
/// assert_eq!(price.rounded_mul("0.075".parse::<Decimal<3>>()?).to_string(), "1.50");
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

    /// The product with all its digits. It does not compile unless `PRODUCT` is at least the two scales together.
    ///
    /// ```
    /// # use mrhost_sdk::Decimal;
    /// let price: Decimal<2> = "19.99".parse()?;
    /// let share: Decimal<2> = "0.95".parse()?;
    /// let exact: Decimal<4> = price.exact_mul(share);
    /// assert_eq!(exact.to_string(), "18.9905");
    /// # Ok::<_, mrhost_sdk::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn exact_mul<const OTHER: u8, const PRODUCT: u8>(self, factor: Decimal<OTHER>) -> Decimal<PRODUCT> {
        let padding = const {
            assert!(PRODUCT >= SCALE + OTHER, "an exact product needs the digits of both its factors");
            10i128.pow((PRODUCT - SCALE - OTHER) as u32)
        };
        let product = Decimal::product(self.units, factor.units);
        if padding == 1 { product } else { Decimal::product(product.units, padding) }
    }

    /// The product at this number's scale, with halves rounded away from zero.
    #[inline]
    #[track_caller]
    pub fn rounded_mul<const OTHER: u8>(self, factor: Decimal<OTHER>) -> Self {
        Self::product(self.units, factor.units).divided(Decimal::<OTHER>::ONE)
    }

    /// WebAssembly multiplies and divides 128 bits in software, so small numbers are worth a test.
    #[inline]
    #[track_caller]
    fn product(one: i128, other: i128) -> Self {
        match (i32::try_from(one), i32::try_from(other)) {
            (Ok(one), Ok(other)) => Self { units: (i64::from(one) * i64::from(other)).into() },
            _ => Self::checked(one.checked_mul(other)),
        }
    }

    #[inline]
    #[track_caller]
    fn divided(self, by: i128) -> Self {
        if let (Ok(units), Ok(by @ 1..)) = (i64::try_from(self.units), i64::try_from(by)) {
            let away = 2 * (units % by).unsigned_abs() >= by.unsigned_abs();
            return Self { units: (units / by + if away { units.signum() } else { 0 }).into() };
        }
        let away = 2 * (self.units % by).unsigned_abs() >= by.unsigned_abs();
        Self { units: self.units / by + if away { self.units.signum() * by.signum() } else { 0 } }
    }

    /// Parses a number of up to 18 digits, if it is valid.
    #[inline]
    fn parse_short(text: &[u8]) -> Option<Self> {
        let is_negative = text.first() == Some(&b'-');
        let text = &text[usize::from(is_negative)..];
        if text.len() + usize::from(SCALE) > 18 || !text.last()?.is_ascii_digit() {
            return None;
        }
        let mut units = 0;
        let mut fraction = None;
        for (index, &byte) in text.iter().enumerate() {
            match byte {
                b'0'..=b'9' => units = 10 * units + i64::from(byte - b'0'),
                b'.' if fraction.is_none() => fraction = Some(text.len() - index - 1),
                _ => return None,
            }
        }
        for _ in 0..usize::from(SCALE).checked_sub(fraction.unwrap_or(0))? {
            units *= 10;
        }
        Some(Self { units: if is_negative { -units } else { units }.into() })
    }

    fn parse_any(text: &str) -> Result<Self> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        ensure!(fraction.len() <= SCALE.into(), "it has more than {SCALE} digits after the point");
        let plain = text.contains(|digit: char| digit.is_ascii_digit()) && !fraction.starts_with(['+', '-']);
        let units =
            format!("{whole}{fraction:0<width$}", width = SCALE.into()).parse().ok().filter(|_| plain);
        Ok(Self { units: units.context("it is not a decimal such as -12.50")? })
    }

    #[inline]
    #[track_caller]
    fn checked(units: Option<i128>) -> Self {
        Self { units: units.expect("a decimal overflowed") }
    }
}

impl<'a, const SCALE: u8> Record<'a> for Decimal<SCALE> {
    fn describe() -> Type {
        Type::decimal(Self::ONE.ilog10())
    }

    #[inline(always)]
    fn encode(&self, out: &mut impl Encoder) {
        out.decimal(self.units);
    }

    #[inline(always)]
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
        Self::product(self.units, times.into())
    }
}

impl<const SCALE: u8, const OTHER: u8> Mul<Decimal<OTHER>> for Decimal<SCALE> {
    type Output = Self;

    /// Builds only if the right side has no digits after the point.
    fn mul(self, factor: Decimal<OTHER>) -> Self {
        const { assert!(OTHER == 0, "`*` would drop digits of this product; use `exact_mul` or `rounded_mul`") };
        Self::product(self.units, factor.units)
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

    #[inline]
    fn from_str(text: &str) -> Result<Self> {
        Self::parse_short(text.as_bytes()).map_or_else(|| Self::parse_any(text), Ok)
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

#[cfg(test)]
mod tests {
    use super::Decimal;

    #[test]
    fn short_numbers_parse_as_long_ones_do() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let text: String = (0..random.usize(..22))
                .map(|_| random.choice(b"0123456789999999.-+").unwrap())
                .map(|&byte| byte as char)
                .collect();
            assert_eq!(text.parse::<Decimal<3>>().ok(), Decimal::parse_any(&text).ok(), "{text}");
        }
    }

    #[test]
    fn products_and_quotients_agree_with_wide_integers() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let [one, other] = [0; 2].map(|_| random.i64(..) >> random.u8(1..64));
            let product = i128::from(one) * i128::from(other);
            let [left, right] = [one, other].map(|units| Decimal::<2> { units: units.into() });
            assert_eq!(left.exact_mul(right), Decimal::<4> { units: product });
            assert_eq!(left.rounded_mul(right).units, (product + 50 * product.signum()) / 100);
            assert_eq!((left * Decimal::<0>::from(other)).units, product);
            assert_eq!(left.exact_mul(Decimal::<0>::from(3)), Decimal::<5> { units: 3000 * left.units });
        }
    }
}

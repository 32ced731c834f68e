//! Values with no parts: reading, writing and printing them.

use mrhost_wire::{Buffer, Decoded, Decoder, Encoder, Malformed};

use super::{Type, print};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar<'a> {
    Unit,
    Bool(bool),
    /// A number and its width in bytes.
    Signed(i64, usize),
    Unsigned(u64, usize),
    F32(f32),
    F64(f64),
    /// Units and scale.
    Decimal(i128, u8),
    Text(&'a str),
    Bytes(&'a [u8]),
    /// Days since 1970.
    Date(i32),
    /// Microseconds since 1970.
    Timestamp(i64),
}

impl<'a> Scalar<'a> {
    /// Reads a value of type `of`; none, with nothing read, if that type has parts.
    #[inline(always)]
    pub fn read(of: &Type, input: &mut impl Decoder<'a>) -> Decoded<Option<Self>> {
        Ok(Some(match of {
            Type::Text => Self::Text(text(input.bytes()?)?),
            Type::I64 => Self::Signed(input.signed(8)?, 8),
            Type::Unit => Self::Unit,
            Type::Bool => Self::Bool(input.flag()?),
            Type::F32 => Self::F32(input.f32()?),
            Type::F64 => Self::F64(input.f64()?),
            Type::Decimal(scale) => Self::Decimal(input.decimal()?, *scale),
            Type::Bytes | Type::Rest => Self::Bytes(input.bytes()?),
            Type::Date => Self::Date(input.signed(4)? as i32),
            Type::Timestamp => Self::Timestamp(input.signed(8)?),
            _ => match of.integer() {
                Some((true, width)) => Self::Signed(input.signed(width)?, width),
                Some((false, width)) => Self::Unsigned(input.unsigned(width)?, width),
                None => return Ok(None),
            },
        }))
    }

    /// `number` as the integer type `of`, if it is one and the number fits.
    #[inline]
    pub fn integer(of: &Type, number: i128) -> Option<Self> {
        let (signed, width) = of.integer()?;
        if signed {
            matches!(number >> (8 * width - 1), 0 | -1).then_some(Self::Signed(number as i64, width))
        } else {
            (number >> (8 * width) == 0).then_some(Self::Unsigned(number as u64, width))
        }
    }

    #[inline(always)]
    pub fn write(self, out: &mut impl Encoder) {
        match self {
            Self::Unit => {}
            Self::Bool(flag) => out.unsigned(flag.into(), 1),
            Self::Signed(number, width) => out.signed(number, width),
            Self::Unsigned(number, width) => out.unsigned(number, width),
            Self::F32(number) => out.f32(number),
            Self::F64(number) => out.f64(number),
            Self::Decimal(units, _) => out.decimal(units),
            Self::Text(text) => out.bytes(text.as_bytes()),
            Self::Bytes(bytes) => out.bytes(bytes),
            Self::Date(days) => out.signed(days.into(), 4),
            Self::Timestamp(microseconds) => out.signed(microseconds, 8),
        }
    }

    /// Prints the value as text output shows it.
    #[inline(always)]
    pub fn print(self, out: &mut Buffer) -> Decoded<()> {
        match self {
            Self::Text(text) => out.put(text.as_bytes()),
            Self::Bytes(bytes) => out.put(bytes),
            Self::Signed(number, _) => print::integer(number, out),
            Self::Unsigned(number, _) => print::integer(number, out),
            Self::Unit => {}
            Self::Bool(flag) => out.put(if flag { b"true" } else { b"false" }),
            Self::F32(number) => print::float(number, out),
            Self::F64(number) => print::float(number, out),
            Self::Decimal(units, scale) => print::decimal(units, scale, out),
            Self::Date(days) => print::date(days.into(), out)?,
            Self::Timestamp(microseconds) => print::timestamp(microseconds, out)?,
        }
        Ok(())
    }
}

/// Checks that `bytes` are UTF-8.
#[inline(always)]
pub fn text(bytes: &[u8]) -> Decoded<&str> {
    simdutf8::basic::from_utf8(bytes).map_err(|_| Malformed::TEXT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scalars_print_as_hadoop_prints_them() {
        let cases = [
            (Scalar::F64(2175.0), "2175.0"),
            (Scalar::F64(1e7), "1.0E7"),
            (Scalar::F64(-12_345_678.5), "-1.23456785E7"),
            (Scalar::F64(0.001), "0.001"),
            (Scalar::F64(0.000_25), "2.5E-4"),
            (Scalar::F64(-0.0), "-0.0"),
            (Scalar::F64(f64::NEG_INFINITY), "-Infinity"),
            (Scalar::F32(0.1), "0.1"),
            (Scalar::Decimal(-5, 2), "-0.05"),
            (Scalar::Date(-1), "1969-12-31"),
            (Scalar::Date(2_932_896), "9999-12-31"),
            (Scalar::Timestamp(1_500_000), "1970-01-01 00:00:01.5"),
        ];
        for (scalar, expected) in cases {
            let mut out = Buffer::new();
            scalar.print(&mut out).unwrap();
            assert_eq!(&out[..], expected.as_bytes());
        }
    }
}

//! Reads a value that is spelled as a program writes it, with no allocation. Any other is left to [`super::parse`],
//! which gives the same result for these.

use mrhost_wire::{Buffer, Encoder, ValueEncoder};

use super::Spelling;
use super::digits::{DecimalMarks, Digits, POWERS_OF_TEN};
use super::iso::{plain_date, plain_timestamp};
use crate::input::DecimalMark;
use mrhost_base::types::Type;

/// The reader for one column, which is chosen once.
pub struct PlainReader {
    kind: Kind,
    is_optional: bool,
    marks: DecimalMarks,
    /// Whether it leaves out the spellings that a guessed type would change.
    is_strict: bool,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Text,
    Bool,
    Integer {
        signed: bool,
        width: u8,
    },
    Decimal {
        scale: u8,
    },
    F32,
    F64,
    Date,
    Timestamp,
    /// A type with no plain spelling.
    Other,
}

impl PlainReader {
    pub fn new(of: &Type, spelling: Spelling) -> Self {
        let (of, is_optional) = match of {
            Type::Option(inside) => (&**inside, true),
            required => (required, false),
        };
        let kind = match *of {
            Type::Text => Kind::Text,
            Type::Bool => Kind::Bool,
            Type::Decimal(scale) => Kind::Decimal { scale },
            Type::F32 => Kind::F32,
            Type::F64 => Kind::F64,
            Type::Date if spelling.time_format.is_none() => Kind::Date,
            Type::Timestamp if spelling.time_format.is_none() => Kind::Timestamp,
            _ => of
                .integer()
                .map_or(Kind::Other, |(signed, width)| Kind::Integer { signed, width: width as u8 }),
        };
        let marks = match spelling.decimal_mark {
            Some(DecimalMark::Point) => DecimalMarks::POINT,
            Some(DecimalMark::Comma) => DecimalMarks::COMMA,
            None if spelling.continental => DecimalMarks::EITHER,
            None => DecimalMarks::POINT,
        };
        let is_strict = spelling.is_guessed && (of.is_number() || *of == Type::Bool);
        Self { kind, is_optional, marks, is_strict }
    }

    /// Appends the value that the first `length` bytes of `onward` spell, or else nothing, and says which. They must
    /// be valid text. It is faster where `onward` runs on past them.
    #[inline(always)]
    pub fn read(&self, onward: &[u8], length: usize, out: &mut Buffer) -> bool {
        if self.is_strict && self.may_change(&onward[..length]) {
            return false;
        }
        if self.is_optional {
            out.push(1);
        }
        let is_read = self.read_present(onward, length, out).is_some();
        if !is_read {
            out.truncate(out.len() - usize::from(self.is_optional));
        }
        is_read
    }

    #[inline(always)]
    fn may_change(&self, text: &[u8]) -> bool {
        match self.kind {
            Kind::Bool => text.len() < 4,
            Kind::F64 if text.len() > 15 => true,
            _ => matches!(text, [b'+', ..] | [b'0', b'0'..=b'9', ..] | [b'-', b'0', b'0'..=b'9', ..]),
        }
    }

    #[inline(always)]
    fn read_present(&self, onward: &[u8], length: usize, out: &mut Buffer) -> Option<()> {
        match self.kind {
            Kind::Text => match onward.first_chunk::<32>() {
                Some(chunk) if length <= 32 => {
                    let room = out.room(33);
                    room[0] = length as u8;
                    room[1..].copy_from_slice(chunk);
                    out.advance(1 + length);
                }
                _ => ValueEncoder(out).bytes(&onward[..length]),
            },
            Kind::Integer { signed, width } => {
                let number = Digits::read(onward, length, self.marks).filter(|digits| digits.places == 0)?;
                put_integer(number.signed(), signed, width, out)?;
            }
            Kind::Decimal { scale } => {
                let digits = Digits::read(onward, length, self.marks)?;
                let factor = POWERS_OF_TEN.get(usize::from(scale).checked_sub(digits.places)?)?;
                put_varint(zigzag(digits.signed().checked_mul(*factor)?), out);
            }
            Kind::F64 => ValueEncoder(out).f64(self.float(onward, length)?),
            Kind::F32 => {
                ValueEncoder(out).f32(self.any_float(&onward[..length]).filter(|n: &f32| n.is_finite())?)
            }
            Kind::Bool => out.push(plain_bool(&onward[..length])?.into()),
            Kind::Date => put_varint(zigzag(plain_date(onward[..length].try_into().ok()?)?.into()), out),
            Kind::Timestamp => out.put_varint(zigzag(plain_timestamp(&onward[..length])?)),
            Kind::Other => return None,
        }
        Some(())
    }

    #[inline(always)]
    fn float(&self, onward: &[u8], length: usize) -> Option<f64> {
        // Up to 15 digits and their power of ten are both exact, so one division rounds correctly.
        if length <= 15
            && let Some(digits) = Digits::read(onward, length, self.marks)
        {
            let size = digits.units as f64 / POWERS_OF_TEN[digits.places] as f64;
            return Some(f64::from_bits(size.to_bits() | u64::from(digits.is_negative) << 63));
        }
        self.any_float(&onward[..length]).filter(|number: &f64| number.is_finite())
    }

    fn any_float<F: std::str::FromStr>(&self, text: &[u8]) -> Option<F> {
        let could_group = || text.len() >= 4 && text[text.len() - 4] == b'.';
        // A float may not hold so long an integer.
        let is_long_integer = text.len() > 7 && text[1..].iter().all(u8::is_ascii_digit);
        if is_long_integer
            || self.marks == DecimalMarks::COMMA
            || (self.marks == DecimalMarks::EITHER && could_group())
        {
            return None;
        }
        std::str::from_utf8(text).ok()?.parse().ok()
    }
}

fn plain_bool(text: &[u8]) -> Option<bool> {
    match text {
        b"true" | b"True" | b"TRUE" | b"t" | b"1" => Some(true),
        b"false" | b"False" | b"FALSE" | b"f" | b"0" => Some(false),
        _ => None,
    }
}

#[inline(always)]
fn put_integer(number: i64, signed: bool, width: u8, out: &mut Buffer) -> Option<()> {
    let encoded = if signed { zigzag(number) } else { u64::try_from(number).ok()? };
    match width {
        8 => put_varint(encoded, out),
        _ if encoded >> (8 * width) != 0 => return None,
        1 => out.push(number as u8),
        _ => put_varint(encoded, out),
    }
    Some(())
}

#[inline(always)]
fn zigzag(number: i64) -> u64 {
    ((number << 1) ^ (number >> 63)) as u64
}

/// Appends a varint. One below 2²⁸ takes no loop, whose end the processor could not foresee.
#[inline(always)]
fn put_varint(number: u64, out: &mut Buffer) {
    if number >> 28 != 0 {
        return out.put_varint(number);
    }
    let spread =
        number & 0x7f | (number << 1) & 0x7f00 | (number << 2) & 0x7f_0000 | (number << 3) & 0x7f00_0000;
    let last = (spread | 1).ilog2() / 8;
    let continued = 0x80_8080 & ((1 << (8 * last)) - 1);
    out.put_first(((spread | continued) as u32).to_le_bytes(), last as usize + 1);
}

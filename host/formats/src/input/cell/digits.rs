//! Reads a short number such as `-12.5`: a sign, digits, and at most one decimal mark.

const MOST_DIGITS: usize = 18;

pub const POWERS_OF_TEN: [i64; MOST_DIGITS + 1] = {
    let mut powers = [1; MOST_DIGITS + 1];
    let mut exponent = 1;
    while exponent <= MOST_DIGITS {
        powers[exponent] = 10 * powers[exponent - 1];
        exponent += 1;
    }
    powers
};

/// The bytes that may be a decimal mark. If they differ, one that has three digits after it may part thousands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DecimalMarks(u8, u8);

impl DecimalMarks {
    pub const POINT: Self = Self(b'.', b'.');
    pub const COMMA: Self = Self(b',', b',');
    pub const EITHER: Self = Self(b'.', b',');

    #[inline(always)]
    fn allow(self, mark: u8, places: usize) -> bool {
        (mark == self.0 || mark == self.1) && (places != 3 || self.0 == self.1)
    }
}

pub struct Digits {
    pub is_negative: bool,
    /// All the digits, as a whole number.
    pub units: i64,
    /// How many of them follow the mark.
    pub places: usize,
}

impl Digits {
    /// Reads the first `length` bytes of `onward`.
    #[inline(always)]
    pub fn read(onward: &[u8], length: usize, marks: DecimalMarks) -> Option<Self> {
        let is_negative = *onward.first()? == b'-';
        let onward = &onward[usize::from(is_negative)..];
        let length = length.checked_sub(usize::from(is_negative))?;
        let (units, places) = match onward.first_chunk() {
            Some(chunk) if (1..=8).contains(&length) => short(*chunk, length, marks)?,
            _ => long(&onward[..length], marks)?,
        };
        Some(Self { is_negative, units, places })
    }

    #[inline(always)]
    pub fn signed(&self) -> i64 {
        let sign = -i64::from(self.is_negative);
        (self.units ^ sign) - sign
    }
}

/// The units and places of one to eight bytes. It has no loop, whose end the processor could not foresee.
#[inline(always)]
fn short(chunk: [u8; 8], length: usize, marks: DecimalMarks) -> Option<(i64, usize)> {
    // With the digits at the top, the bytes below them count as leading zeros.
    let mut values = (u64::from_le_bytes(chunk) ^ 0x3030_3030_3030_3030) << (64 - 8 * length);
    let others = (values | values.wrapping_add(0x7676_7676_7676_7676)) & 0x8080_8080_8080_8080;
    let mut places = 0;
    if others != 0 {
        let bit = others.trailing_zeros() - 7;
        places = 7 - bit as usize / 8;
        if others & (others - 1) != 0 || places == 0 || !marks.allow((values >> bit) as u8 ^ 0x30, places) {
            return None;
        }
        let before = values & ((1 << bit) - 1);
        let after = values & (!0xff << bit);
        values = before << 8 | after;
    }
    let pairs = (values.wrapping_mul(10) + (values >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100) + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    let all = (fours.wrapping_mul(10_000) + (fours >> 32)) & 0xffff_ffff;
    Some((all as i64, places))
}

fn long(text: &[u8], marks: DecimalMarks) -> Option<(i64, usize)> {
    if text.is_empty() || text.len() > MOST_DIGITS {
        return None;
    }
    let mut units = 0;
    let mut places = 0;
    for (index, &byte) in text.iter().enumerate() {
        let following = text.len() - index - 1;
        if byte.is_ascii_digit() {
            units = 10 * units + i64::from(byte - b'0');
        } else if places == 0 && following > 0 && marks.allow(byte, following) {
            places = following;
        } else {
            return None;
        }
    }
    Some((units, places))
}

//! One cell in 16 bytes, so that a column is encoded with no branch and a cell is copied in one move.

use std::ops::Range;

pub const WIDTH: usize = 16;
const LONG: u8 = 0xfe;
const OPEN: u8 = 0xff;

/// A cell of up to 15 bytes, with its length in the last. Or else where a longer one lies.
#[derive(Clone, Copy)]
pub struct Slot(pub [u8; WIDTH]);

impl Slot {
    /// Its cell is yet to be written, in some slower way.
    pub const OPEN: Self = Self([OPEN; WIDTH]);

    /// The lowest `length` bytes of `bits`, which has no others.
    #[inline(always)]
    pub fn short(bits: u128, length: usize) -> Self {
        Self((bits | (length as u128) << 120).to_le_bytes())
    }

    /// `cell`, if it is short.
    pub fn of(cell: &[u8]) -> Self {
        if cell.len() >= WIDTH {
            return Self::OPEN;
        }
        let mut slot = Self::short(0, cell.len());
        slot.0[..cell.len()].copy_from_slice(cell);
        slot
    }

    pub fn long(range: Range<usize>) -> Self {
        Self::short(range.start as u128 | (range.end as u128) << 56, LONG.into())
    }

    /// A number of up to 56 bits, as [`mrhost_wire::Buffer::put_varint`] spells it.
    #[inline(always)]
    pub fn varint(number: u64) -> Self {
        let length = ((number | 1).ilog2() * 37 / 256 + 1) as usize;
        let halves = (number & 0x0fff_ffff) | (number & 0x00ff_ffff_f000_0000) << 4;
        let quarters = (halves & 0x0000_3fff_0000_3fff) | (halves & 0x0fff_c000_0fff_c000) << 2;
        let sevens = (quarters & 0x007f_007f_007f_007f) | (quarters & 0x3f80_3f80_3f80_3f80) << 1;
        if number >> 56 != 0 {
            return Self::OPEN;
        }
        Self::short((sevens | 0x0080_8080_8080_8080 >> (64 - 8 * length)).into(), length)
    }

    /// A signed number that is wider than a byte, or the units of a decimal.
    #[inline(always)]
    pub fn zigzag(number: i64) -> Self {
        Self::varint(((number << 1) ^ (number >> 63)) as u64)
    }

    /// This value inside an option.
    #[inline(always)]
    pub fn present(self) -> Self {
        match self.short_length() {
            Some(length @ ..15) => Self::short(u128::from_le_bytes(self.0) << 8 | 1, length + 1),
            _ => Self::OPEN,
        }
    }

    #[inline(always)]
    pub fn is_open(&self) -> bool {
        self.0[WIDTH - 1] == OPEN
    }

    #[inline(always)]
    pub fn short_length(&self) -> Option<usize> {
        Some(self.0[WIDTH - 1].into()).filter(|&length| length < WIDTH)
    }

    /// Its cell, which may lie in `long`.
    #[inline(always)]
    pub fn bytes<'b>(&'b self, long: &'b [u8]) -> &'b [u8] {
        let place = |shift: u32| (u128::from_le_bytes(self.0) >> shift) as usize & ((1 << 56) - 1);
        self.short_length().map_or_else(|| &long[place(0)..place(56)], |length| &self.0[..length])
    }
}

#[cfg(test)]
mod tests {
    use mrhost_wire::Buffer;

    use super::*;

    #[test]
    fn varints_are_those_of_the_wire() {
        let mut random = fastrand::Rng::with_seed(1);
        for bits in 0..56 {
            for number in [1 << bits, (2 << bits) - 1, random.u64(..1 << 56) >> bits] {
                let mut wire = Buffer::new();
                wire.push(1);
                wire.put_varint(number);
                assert_eq!(Slot::varint(number).bytes(&[]), &wire[1..], "{number}");
                assert_eq!(Slot::varint(number).present().bytes(&[]), &wire[..], "{number}");
            }
        }
        assert!(Slot::varint(1 << 56).is_open());
    }
}

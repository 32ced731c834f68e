//! The byte formats that mrhost and its plugins share.
//!
//! Plugin authors use `mrhost-sdk`, not this crate, whose interface follows the needs of the two.
//! The formats themselves are stable; `docs/contract.md` specifies them.

pub mod batch;
mod buffer;
pub mod columns;
mod key;
mod value;

pub use buffer::{Buffer, any_byte, copy, take_varint};
pub use key::{KeyDecoder, KeyEncoder};
pub use value::{ValueDecoder, ValueEncoder};

/// The version of the descriptions, batches and encodings, which every description states.
pub const FORMAT: u32 = 1;
/// A pipeline with tables says so, for an older host to refuse it.
pub const FORMAT_WITH_STEPS: u32 = 2;

/// The text of the WIT package.
pub const WIT: &str = include_str!("../plugin.wit");

/// Bytes that do not follow their format, and what is wrong with them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed(pub &'static str);

impl Malformed {
    /// The bytes end before what they announce.
    pub const SHORT: Self = Self("a length points past the end of the data");
    /// A text is not UTF-8.
    pub const TEXT: Self = Self("text is not UTF-8");
    /// A number does not fit its type.
    pub const RANGE: Self = Self("a number is out of range");
    /// Bytes follow the last field.
    pub const EXTRA: Self = Self("bytes are left over after the last field");
}

impl std::fmt::Display for Malformed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for Malformed {}

/// The outcome of decoding.
pub type Decoded<T> = Result<T, Malformed>;

/// Writes the parts of a record in one of the two encodings. Widths are in bytes: 1, 2, 4 or 8.
pub trait Encoder {
    /// An unsigned integer, a `bool`, the flag of an option or (4 wide) the index of a variant.
    fn unsigned(&mut self, number: u64, width: usize);
    /// A signed integer, a date or a timestamp.
    fn signed(&mut self, number: i64, width: usize);
    /// The units of a decimal.
    fn decimal(&mut self, units: i128);
    /// A 32-bit float.
    fn f32(&mut self, number: f32);
    /// A 64-bit float.
    fn f64(&mut self, number: f64);
    /// Text or bytes inside a larger record.
    fn bytes(&mut self, bytes: &[u8]);
    /// Opens a list or map. Call [`Self::item`] before each item and [`Self::end_list`] after the last.
    fn list(&mut self, length: usize);
    /// Precedes an item.
    fn item(&mut self);
    /// Closes a list or map.
    fn end_list(&mut self);
    /// Writes a field whose order is reversed.
    fn descending<T>(&mut self, field: impl FnOnce(&mut Self) -> T) -> T;
}

/// Reads what an [`Encoder`] of the same encoding wrote.
pub trait Decoder<'a> {
    /// See [`Encoder::unsigned`].
    fn unsigned(&mut self, width: usize) -> Decoded<u64>;
    /// See [`Encoder::signed`].
    fn signed(&mut self, width: usize) -> Decoded<i64>;
    /// See [`Encoder::decimal`].
    fn decimal(&mut self) -> Decoded<i128>;
    /// See [`Encoder::f32`].
    fn f32(&mut self) -> Decoded<f32>;
    /// See [`Encoder::f64`].
    fn f64(&mut self) -> Decoded<f64>;
    /// See [`Encoder::bytes`].
    fn bytes(&mut self) -> Decoded<&'a [u8]>;
    /// Opens a list or map, and returns the state to pass to [`Self::item`].
    fn list(&mut self) -> Decoded<u64>;
    /// Whether another item follows.
    fn item(&mut self, state: &mut u64) -> Decoded<bool>;
    /// Reads a field whose order is reversed.
    fn descending<T>(&mut self, field: impl FnOnce(&mut Self) -> T) -> T;
    /// How many bytes are left.
    fn remaining(&self) -> usize;

    /// Text inside a larger record.
    #[inline]
    fn text(&mut self) -> Decoded<&'a str> {
        std::str::from_utf8(self.bytes()?).map_err(|_| Malformed::TEXT)
    }

    /// A `bool`, or the flag of an option.
    #[inline]
    fn flag(&mut self) -> Decoded<bool> {
        match self.unsigned(1)? {
            0 => Ok(false),
            1 => Ok(true),
            _ => Err(Malformed("a flag is neither 0 nor 1")),
        }
    }

    /// Passes over the value of an option that has none. Only a column holds one there.
    #[inline(always)]
    fn absent(&mut self) {}

    /// Checks that the record was read to its end.
    #[inline]
    fn finish(&self) -> Decoded<()> {
        if self.remaining() == 0 { Ok(()) } else { Err(Malformed::EXTRA) }
    }
}

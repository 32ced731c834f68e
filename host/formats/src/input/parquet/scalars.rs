//! Encodes a column of scalars.
//!
//! Each usual pair of a column's type and a field's has a loop of its own. A value that its loop leaves open, and any
//! other pair, takes the way that converts or refuses one value of any typed file.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{ArrowPrimitiveType, ByteViewType};
use arrow_array::{Array, GenericByteViewArray, types as arrow};
use arrow_schema::{DataType, TimeUnit};
use mrhost_wire::{Encoder, ValueEncoder};

use super::cells::Cells;
use super::plan::Conversion;
use super::slot::Slot;
use super::value;
use crate::input::InputFile;
use mrhost_base::types::Type;
use mrhost_base::types::rest::Stored;

/// Up to here every integer is a float, as is every power of ten up to 10²². So their quotient is rounded just once.
const EXACT_IN_FLOAT: u64 = 1 << 53;

pub struct Scalars<'s> {
    pub conversion: &'s Conversion,
    pub stored: Stored,
    pub array: &'s dyn Array,
    pub rows: Range<usize>,
    pub file: &'s InputFile,
    pub replaced: &'s mut u64,
}

impl Scalars<'_> {
    pub fn encode(self, cells: &mut Cells) {
        let array = self.array;
        match (array.data_type(), &self.conversion.of) {
            (DataType::Int8, _) => self.numbers::<arrow::Int8Type>(0, cells),
            (DataType::Int16, _) => self.numbers::<arrow::Int16Type>(0, cells),
            (DataType::Int32, _) => self.numbers::<arrow::Int32Type>(0, cells),
            (DataType::Int64, _) => self.numbers::<arrow::Int64Type>(0, cells),
            (DataType::UInt8, _) => self.numbers::<arrow::UInt8Type>(0, cells),
            (DataType::UInt16, _) => self.numbers::<arrow::UInt16Type>(0, cells),
            (DataType::UInt32, _) => self.numbers::<arrow::UInt32Type>(0, cells),
            (DataType::UInt64, _) => self.numbers::<arrow::UInt64Type>(0, cells),
            (&DataType::Decimal64(_, scale @ 0..=18), _) => {
                self.numbers::<arrow::Decimal64Type>(scale as u8, cells)
            }
            (&DataType::Decimal128(_, scale @ 0..=18), _) => {
                self.numbers::<arrow::Decimal128Type>(scale as u8, cells)
            }
            (DataType::Float32, Type::F32) => {
                self.each::<arrow::Float32Type>(cells, |number| Slot::short(number.to_bits().into(), 4))
            }
            (DataType::Float32, Type::F64) => {
                self.each::<arrow::Float32Type>(cells, |number| float(number.into()))
            }
            (DataType::Float64, Type::F64) => self.each::<arrow::Float64Type>(cells, float),
            (DataType::Date32, Type::Date) => {
                self.each::<arrow::Date32Type>(cells, |days| Slot::zigzag(days.into()))
            }
            (DataType::Timestamp(TimeUnit::Millisecond, _), Type::Timestamp) => {
                self.each::<arrow::TimestampMillisecondType>(cells, |millis| {
                    Slot::zigzag(millis.saturating_mul(1000))
                })
            }
            (DataType::Timestamp(TimeUnit::Microsecond, _), Type::Timestamp) => {
                self.each::<arrow::TimestampMicrosecondType>(cells, Slot::zigzag)
            }
            (DataType::Timestamp(TimeUnit::Nanosecond, _), Type::Timestamp) => {
                self.each::<arrow::TimestampNanosecondType>(cells, |nanos| {
                    Slot::zigzag(nanos.div_euclid(1000))
                })
            }
            (DataType::Boolean, Type::Bool) => {
                let flags = array.as_boolean().values().slice(self.rows.start, self.rows.len());
                self.fill(cells, flags.iter().map(|flag| Slot::short(flag.into(), 1)))
            }
            (DataType::Utf8View, Type::Text | Type::Bytes) => self.views(array.as_string_view(), cells),
            (DataType::BinaryView, Type::Bytes) => self.views(array.as_binary_view(), cells),
            _ => self.one_by_one(cells),
        }
    }

    /// Integers, or decimals with `scale` digits after the point, into any kind of number.
    fn numbers<T: ArrowPrimitiveType<Native: TryInto<i64>>>(self, scale: u8, cells: &mut Cells) {
        // No loop takes the greatest number, so that stands for any that is too wide.
        let units = |number: T::Native| number.try_into().unwrap_or(i64::MAX);
        match (&self.conversion.of, self.conversion.of.integer()) {
            (&Type::Decimal(wanted), _) if wanted == scale => {
                self.each::<T>(cells, |number| Slot::zigzag(units(number)))
            }
            (&Type::Decimal(wanted), _)
                if let Some(factor) =
                    wanted.checked_sub(scale).and_then(|more| 10i64.checked_pow(more.into())) =>
            {
                self.each::<T>(cells, |number| Slot::zigzag(units(number).saturating_mul(factor)))
            }
            (Type::F64, _) => {
                let one = 10i64.pow(scale.into()) as f64;
                self.each::<T>(cells, |number| match units(number) {
                    exact if exact.unsigned_abs() <= EXACT_IN_FLOAT => float(exact as f64 / one),
                    _ => Slot::OPEN,
                })
            }
            (Type::I64, _) if scale == 0 => self.each::<T>(cells, |number| Slot::zigzag(units(number))),
            (_, Some((signed, width))) if scale == 0 => {
                let least = if signed { i64::MIN >> (64 - 8 * width) } else { 0 };
                let most =
                    if signed { !least } else { (u64::MAX >> (64 - 8 * width)).min(i64::MAX as u64) as i64 };
                self.each::<T>(cells, |number| match units(number) {
                    number if !(least..=most).contains(&number) => Slot::OPEN,
                    number if width == 1 => Slot::short((number as u8).into(), 1),
                    number if signed => Slot::zigzag(number),
                    number => Slot::varint(number as u64),
                })
            }
            _ => self.one_by_one(cells),
        }
    }

    #[inline(never)]
    fn views<T: ByteViewType + ?Sized>(self, array: &GenericByteViewArray<T>, cells: &mut Cells) {
        // A view holds up to 12 bytes itself, after four of their length.
        let slots = array.views()[self.rows.clone()].iter().map(|&view| match view as u32 {
            length @ ..=12 => Slot::short(view >> 32 << 8 | u128::from(length), 1 + length as usize),
            _ => Slot::OPEN,
        });
        cells.fill(self.conversion, self.array, self.rows, slots, |row, out| {
            ValueEncoder(out).bytes(array.value(row).as_ref());
            Ok(())
        })
    }

    #[inline(never)]
    fn each<T: ArrowPrimitiveType>(self, cells: &mut Cells, slot: impl Fn(T::Native) -> Slot) {
        let values = &self.array.as_primitive::<T>().values()[self.rows.clone()];
        self.fill(cells, values.iter().map(|&value| slot(value)))
    }

    fn one_by_one(self, cells: &mut Cells) {
        let count = self.rows.len();
        self.fill(cells, std::iter::repeat_n(Slot::OPEN, count))
    }

    #[inline(always)]
    fn fill(self, cells: &mut Cells, slots: impl Iterator<Item = Slot>) {
        let Self { conversion, stored, array, rows, file, replaced } = self;
        cells.fill(conversion, array, rows, slots, |row, out| {
            value::convert(value::Place { array, row, stored }, &conversion.of, file, replaced, out)
        })
    }
}

#[inline(always)]
fn float(number: f64) -> Slot {
    Slot::short(number.to_bits().into(), 8)
}

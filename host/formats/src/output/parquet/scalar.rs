//! The Parquet type of each scalar, and how a value becomes one of it.

use arrow_buffer::i256;
use bytes::BytesMut;
use jiff::civil::{DateTime, Time, date};
use mrhost_wire::{Decoded, Decoder, Malformed, ValueDecoder};
use parquet::basic::{LogicalType, TimeUnit as Unit, Type as Physical};
use parquet::schema::types::{PrimitiveTypeBuilder, Type as Schema};

use mrhost_base::types::Type;
use mrhost_base::types::rest::{Stored, TimeUnit};

const UNFIT: Malformed = Malformed("a value does not fit the type of its column");
/// The digits that 128 and 256 bits hold.
const DIGITS: u8 = 38;
const WIDE_DIGITS: u8 = 76;

#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    Bool,
    F32,
    F64,
    Integer {
        signed: bool,
        width: usize,
    },
    /// One of more than [`DIGITS`] comes as text.
    Decimal {
        precision: u8,
        scale: u8,
    },
    Date,
    /// One of nanoseconds comes as text.
    Timestamp {
        unit: TimeUnit,
        utc: bool,
    },
    Time(TimeUnit),
    Uuid,
    Fixed(u32),
    Bytes,
    Json,
    Text,
}

impl Spelling {
    /// `stored` has been through a plugin, and counts only where it suits the type.
    pub fn new(of: &Type, stored: Stored) -> Self {
        match (of, stored) {
            _ if let Some((signed, width)) = of.integer() => Self::Integer { signed, width },
            (Type::Bool, _) => Self::Bool,
            (Type::F32, _) => Self::F32,
            (Type::F64, _) => Self::F64,
            (Type::Date, _) => Self::Date,
            (&Type::Decimal(scale), Stored::Decimal { precision: precision @ 1..=DIGITS, .. }) => {
                Self::Decimal { precision, scale }
            }
            (&Type::Decimal(scale), _) => Self::Decimal { precision: DIGITS, scale },
            (Type::Text, Stored::Decimal { precision: precision @ 39..=WIDE_DIGITS, scale }) => {
                Self::Decimal { precision, scale }
            }
            (
                Type::Timestamp,
                Stored::Timestamp { unit: unit @ (TimeUnit::Millis | TimeUnit::Micros), utc },
            )
            | (Type::Text, Stored::Timestamp { unit: unit @ TimeUnit::Nanos, utc }) => {
                Self::Timestamp { unit, utc }
            }
            (Type::Timestamp, _) => Self::Timestamp { unit: TimeUnit::Micros, utc: true },
            (Type::Text, Stored::Time(unit)) => Self::Time(unit),
            (Type::Text, Stored::Uuid) => Self::Uuid,
            (Type::Text, Stored::Json) => Self::Json,
            (Type::Bytes, Stored::Fixed(length @ 1..=0x7fff_ffff)) => Self::Fixed(length),
            (Type::Bytes, _) => Self::Bytes,
            _ => Self::Text,
        }
    }

    pub fn schema(self, name: &str) -> PrimitiveTypeBuilder<'_> {
        let plain = |physical| Schema::primitive_type_builder(name, physical);
        let marked = |physical, logical| plain(physical).with_logical_type(Some(logical));
        let parquet_unit = |unit| match unit {
            TimeUnit::Millis => Unit::MILLIS,
            TimeUnit::Micros => Unit::MICROS,
            TimeUnit::Nanos => Unit::NANOS,
        };
        match self {
            Self::Bool => plain(Physical::BOOLEAN),
            Self::F32 => plain(Physical::FLOAT),
            Self::F64 => plain(Physical::DOUBLE),
            Self::Integer { signed: true, width: 4 } => plain(Physical::INT32),
            Self::Integer { signed: true, width: 8 } => plain(Physical::INT64),
            Self::Integer { signed, width } => {
                let physical = if width == 8 { Physical::INT64 } else { Physical::INT32 };
                marked(physical, LogicalType::integer(8 * width as i8, signed))
            }
            Self::Decimal { precision, scale } => {
                let logical = LogicalType::decimal(scale.into(), precision.into());
                let column = match precision {
                    ..=9 => marked(Physical::INT32, logical),
                    10..=18 => marked(Physical::INT64, logical),
                    19..=DIGITS => marked(Physical::FIXED_LEN_BYTE_ARRAY, logical).with_length(16),
                    _ => marked(Physical::FIXED_LEN_BYTE_ARRAY, logical).with_length(32),
                };
                column.with_precision(precision.into()).with_scale(scale.into())
            }
            Self::Date => marked(Physical::INT32, LogicalType::Date),
            Self::Timestamp { unit, utc } => {
                marked(Physical::INT64, LogicalType::timestamp(utc, parquet_unit(unit)))
            }
            Self::Time(unit) => {
                let physical = if unit == TimeUnit::Millis { Physical::INT32 } else { Physical::INT64 };
                marked(physical, LogicalType::time(false, parquet_unit(unit)))
            }
            Self::Uuid => marked(Physical::FIXED_LEN_BYTE_ARRAY, LogicalType::Uuid).with_length(16),
            Self::Fixed(length) => plain(Physical::FIXED_LEN_BYTE_ARRAY).with_length(length as i32),
            Self::Bytes => plain(Physical::BYTE_ARRAY),
            Self::Json => marked(Physical::BYTE_ARRAY, LogicalType::Json),
            Self::Text => marked(Physical::BYTE_ARRAY, LogicalType::String),
        }
    }

    /// Reads a value for a column of 32 or 64 bits.
    #[inline(always)]
    pub fn integer(self, input: &mut ValueDecoder) -> Decoded<i64> {
        match self {
            Self::Integer { signed: true, width } => input.signed(width),
            Self::Integer { width, .. } => input.unsigned(width).map(|number| number as i64),
            Self::Date | Self::Decimal { precision: ..=9, .. } => input.signed(4),
            Self::Timestamp { unit: TimeUnit::Millis, .. } => Ok(input.signed(8)?.div_euclid(1000)),
            Self::Timestamp { unit: TimeUnit::Nanos, .. } => nanoseconds(input.text()?).ok_or(UNFIT),
            Self::Time(unit) => since_midnight(input.text()?, unit).ok_or(UNFIT),
            _ => input.signed(8),
        }
    }

    /// Reads a value for a column of fixed length, and appends its bytes.
    pub fn fixed(self, input: &mut ValueDecoder, out: &mut BytesMut) -> Decoded<()> {
        if out.capacity() < 32 {
            out.reserve(16 << 10);
        }
        match self {
            Self::Decimal { precision: ..=DIGITS, .. } => {
                out.extend_from_slice(&input.decimal()?.to_be_bytes())
            }
            Self::Decimal { .. } => {
                let units = i256::from_string(&input.text()?.replace('.', "")).ok_or(UNFIT)?;
                out.extend_from_slice(&units.to_be_bytes());
            }
            Self::Fixed(length) => out.extend_from_slice(
                Some(input.bytes()?).filter(|bytes| bytes.len() == length as usize).ok_or(UNFIT)?,
            ),
            _ => {
                let uuid = u128::from_str_radix(&input.text()?.replace('-', ""), 16).map_err(|_| UNFIT)?;
                out.extend_from_slice(&uuid.to_be_bytes());
            }
        }
        Ok(())
    }
}

fn nanoseconds(timestamp: &str) -> Option<i64> {
    let since_epoch = timestamp.parse::<DateTime>().ok()?.duration_since(date(1970, 1, 1).at(0, 0, 0, 0));
    since_epoch.as_nanos().try_into().ok()
}

fn since_midnight(time: &str, unit: TimeUnit) -> Option<i64> {
    let duration = match time {
        "24:00:00" => jiff::SignedDuration::from_hours(24),
        _ => time.parse::<Time>().ok()?.duration_since(Time::midnight()),
    };
    Some(match unit {
        TimeUnit::Millis => duration.as_millis(),
        TimeUnit::Micros => duration.as_micros(),
        TimeUnit::Nanos => duration.as_nanos(),
    } as i64)
}

//! Converts one scalar of an Arrow array to any type that it fits.

use arrow_array::cast::AsArray;
use arrow_array::types::DecimalType;
use arrow_array::{Array, types as arrow};
use arrow_schema::{DataType, TimeUnit};
use jiff::SignedDuration;
use jiff::civil::{Time, date};
use mrhost_wire::Buffer;

use crate::input::InputFile;
use crate::input::cell::{self, Spelling};
use mrhost_base::types::rest::Stored;
use mrhost_base::types::{Scalar, Type};

#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub array: &'a dyn Array,
    pub row: usize,
    pub stored: Stored,
}

macro_rules! get {
    ($place:ident, $type:ident) => {
        $place.array.as_primitive::<arrow::$type>().value($place.row)
    };
}

#[inline(never)]
pub fn convert(
    place: Place,
    of: &Type,
    file: &InputFile,
    replaced: &mut u64,
    out: &mut Buffer,
) -> Result<(), String> {
    // Text that is parsed into a list can grow by its defaults.
    Spelling::new(&file.input, false).check_size(out.len())?;
    if let Some(text) = spelled(place, of) {
        return cell::parse(&text, of, Spelling::MACHINE, out);
    }
    let scalar = scalar(place).ok_or_else(|| match place.array.data_type() {
        DataType::Timestamp(..) | DataType::Time32(_) | DataType::Time64(_) => {
            "the time is out of range".into()
        }
        found => format!("{found} cannot be read as {of}"),
    })?;
    cell::convert(scalar, of, file, replaced, out)
}

/// The text of a value that no [`Scalar`] holds.
fn spelled(place: Place, of: &Type) -> Option<String> {
    let time_of_day = |since_midnight| match Time::midnight().checked_add(since_midnight) {
        Ok(time) => Some(time.to_string()),
        // SQL has this one too.
        Err(_) => (since_midnight == SignedDuration::from_hours(24)).then(|| "24:00:00".into()),
    };
    match (place.array.data_type(), of) {
        (DataType::Time32(_), _) => {
            time_of_day(SignedDuration::from_millis(get!(place, Time32MillisecondType).into()))
        }
        (DataType::Time64(TimeUnit::Microsecond), _) => {
            time_of_day(SignedDuration::from_micros(get!(place, Time64MicrosecondType)))
        }
        (DataType::Time64(_), _) => {
            time_of_day(SignedDuration::from_nanos(get!(place, Time64NanosecondType)))
        }
        (DataType::Timestamp(TimeUnit::Nanosecond, _), Type::Text) => {
            let since_epoch = SignedDuration::from_nanos(get!(place, TimestampNanosecondType));
            let time = date(1970, 1, 1).at(0, 0, 0, 0).checked_add(since_epoch).ok()?;
            Some(format!("{} {}", time.date(), time.time()))
        }
        (&DataType::Decimal256(_, scale), _) => {
            Some(arrow::Decimal256Type::format_decimal(get!(place, Decimal256Type), u8::MAX, scale))
        }
        (DataType::FixedSizeBinary(_), _) if place.stored == Stored::Uuid && *of != Type::Bytes => {
            let bytes = place.array.as_fixed_size_binary().value(place.row).try_into().ok()?;
            let hex = format!("{:032x}", u128::from_be_bytes(bytes));
            Some([&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"))
        }
        _ => None,
    }
}

fn scalar(place: Place<'_>) -> Option<Scalar<'_>> {
    let Place { array, row, .. } = place;
    Some(match *array.data_type() {
        DataType::Boolean => Scalar::Bool(array.as_boolean().value(row)),
        DataType::Int8 => Scalar::Signed(get!(place, Int8Type).into(), 8),
        DataType::Int16 => Scalar::Signed(get!(place, Int16Type).into(), 8),
        DataType::Int32 => Scalar::Signed(get!(place, Int32Type).into(), 8),
        DataType::Int64 => Scalar::Signed(get!(place, Int64Type), 8),
        DataType::UInt8 => Scalar::Unsigned(get!(place, UInt8Type).into(), 8),
        DataType::UInt16 => Scalar::Unsigned(get!(place, UInt16Type).into(), 8),
        DataType::UInt32 => Scalar::Unsigned(get!(place, UInt32Type).into(), 8),
        DataType::UInt64 => Scalar::Unsigned(get!(place, UInt64Type), 8),
        DataType::Float16 => Scalar::F32(get!(place, Float16Type).into()),
        DataType::Float32 => Scalar::F32(get!(place, Float32Type)),
        DataType::Float64 => Scalar::F64(get!(place, Float64Type)),
        DataType::Decimal64(_, scale @ 0..=38) => {
            Scalar::Decimal(get!(place, Decimal64Type).into(), scale as u8)
        }
        DataType::Decimal128(_, scale @ 0..=38) => Scalar::Decimal(get!(place, Decimal128Type), scale as u8),
        DataType::Utf8View => Scalar::Text(array.as_string_view().value(row)),
        DataType::BinaryView => Scalar::Bytes(array.as_binary_view().value(row)),
        DataType::FixedSizeBinary(_) => Scalar::Bytes(array.as_fixed_size_binary().value(row)),
        DataType::Date32 => Scalar::Date(get!(place, Date32Type)),
        DataType::Timestamp(TimeUnit::Millisecond, _) => {
            Scalar::Timestamp(get!(place, TimestampMillisecondType).checked_mul(1000)?)
        }
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            Scalar::Timestamp(get!(place, TimestampMicrosecondType))
        }
        DataType::Timestamp(TimeUnit::Nanosecond, _) => {
            Scalar::Timestamp(get!(place, TimestampNanosecondType).div_euclid(1000))
        }
        _ => return None,
    })
}

//! What a field of a rest holds, and how a shape spells that.

use mrhost_wire::{Buffer, Decoded, Decoder, Encoder, ValueDecoder, ValueEncoder};

use super::BROKEN;
use crate::types::{Field, Type};

pub(super) const DECLARED: u8 = 0;
pub(super) const JSON: u8 = 1;
pub(super) const CELL: u8 = 2;
pub(super) const TYPED: u8 = 3;

/// As deep as `--max-type-depth` can allow.
const MOST_DEPTH: u32 = 64;

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// The text of a JSON value, so that no number loses a digit.
    Json,
    /// A cell of CSV: 0 for none, or 1 and its text.
    Cell,
    /// A value in the value encoding. `stored` is empty, or has an entry for each scalar in the type, depth first.
    Typed { of: Type, stored: Vec<Stored> },
}

/// How Parquet stored a scalar, where its [`Type`] does not say it all.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stored {
    Plain,
    /// Carried as a decimal, or as text if it has more than 38 digits.
    Decimal {
        precision: u8,
        scale: u8,
    },
    /// Carried as a timestamp, or as text if it has nanoseconds.
    Timestamp {
        unit: TimeUnit,
        utc: bool,
    },
    /// Carried as text.
    Time(TimeUnit),
    /// Carried as text.
    Uuid,
    /// Carried as text.
    Json,
    /// Carried as bytes, of this length.
    Fixed(u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TimeUnit {
    Millis,
    Micros,
    Nanos,
}

const UNITS: [TimeUnit; 3] = [TimeUnit::Millis, TimeUnit::Micros, TimeUnit::Nanos];

/// The types with no parts and no scale. The tag of each is its position, so this list only grows.
const SIMPLE: [Type; 17] = [
    Type::Unit,
    Type::Bool,
    Type::I8,
    Type::I16,
    Type::I32,
    Type::I64,
    Type::U8,
    Type::U16,
    Type::U32,
    Type::U64,
    Type::F32,
    Type::F64,
    Type::Text,
    Type::Bytes,
    Type::Date,
    Type::Timestamp,
    Type::Rest,
];
const DECIMAL: u8 = 64;
const OPTION: u8 = 65;
const LIST: u8 = 66;
const MAP: u8 = 67;
const TUPLE: u8 = 68;
const STRUCT: u8 = 69;
const ENUM: u8 = 70;

impl Kind {
    pub fn plain(of: Type) -> Self {
        Self::Typed { of, stored: Vec::new() }
    }
}

pub(super) fn write_typed(of: &Type, stored: &[Stored], out: &mut Buffer) {
    write_type(of, out);
    let stored = if stored.iter().all(|stored| *stored == Stored::Plain) { &[] } else { stored };
    out.put_varint(stored.len() as u64);
    for stored in stored {
        match *stored {
            Stored::Plain => out.push(0),
            Stored::Decimal { precision, scale } => out.put(&[1, precision, scale]),
            Stored::Timestamp { unit, utc } => out.put(&[2, unit as u8, utc.into()]),
            Stored::Time(unit) => out.put(&[3, unit as u8]),
            Stored::Uuid => out.push(4),
            Stored::Json => out.push(5),
            Stored::Fixed(length) => {
                out.push(6);
                out.put_varint(length.into());
            }
        }
    }
}

fn write_type(of: &Type, out: &mut Buffer) {
    match of {
        Type::Decimal(scale) => out.put(&[DECIMAL, *scale]),
        Type::Option(_) => out.push(OPTION),
        Type::List(_) => out.push(LIST),
        Type::Map(_) => out.push(MAP),
        Type::Tuple(_) => out.push(TUPLE),
        Type::Struct { .. } => out.push(STRUCT),
        Type::Enum { .. } => out.push(ENUM),
        simple => out.push(SIMPLE.iter().take_while(|other| *other != simple).count() as u8),
    }
    if of.is_row() || matches!(of, Type::Enum { .. }) {
        out.put_varint(of.parts().count() as u64);
    }
    for (part, field) in of.parts() {
        if let Some(field) = field {
            ValueEncoder(out).bytes(field.name.as_bytes());
        }
        write_type(part, out);
    }
}

/// Takes a name and a kind off the front of a shape. A field that the struct names has no kind.
pub(super) fn read_member<'s>(shape: &mut &'s [u8]) -> Decoded<(&'s str, Option<Kind>)> {
    let mut input = ValueDecoder(shape);
    let name = input.text()?;
    let kind = match byte(&mut input)? {
        DECLARED => None,
        JSON => Some(Kind::Json),
        CELL => Some(Kind::Cell),
        TYPED => {
            let of = read_type(&mut input, MOST_DEPTH)?;
            of.validate(MOST_DEPTH).map_err(|_| BROKEN)?;
            let stored = (0..input.list()?).map(|_| read_stored(&mut input)).collect::<Decoded<_>>()?;
            Some(Kind::Typed { of, stored })
        }
        _ => return Err(BROKEN),
    };
    *shape = input.0;
    Ok((name, kind))
}

fn byte(input: &mut ValueDecoder) -> Decoded<u8> {
    input.unsigned(1).map(|byte| byte as u8)
}

fn read_type(input: &mut ValueDecoder, depth: u32) -> Decoded<Type> {
    let depth = depth.checked_sub(1).ok_or(BROKEN)?;
    Ok(match byte(input)? {
        DECIMAL => Type::Decimal(byte(input)?),
        OPTION => Type::Option(read_type(input, depth)?.into()),
        LIST => Type::List(read_type(input, depth)?.into()),
        MAP => Type::Map([read_type(input, depth)?, read_type(input, depth)?].into()),
        TUPLE => Type::Tuple((0..count(input)?).map(|_| read_type(input, depth)).collect::<Decoded<_>>()?),
        STRUCT => Type::Struct { name: String::new(), fields: read_fields(input, depth)? },
        ENUM => Type::Enum { name: String::new(), variants: read_fields(input, depth)? },
        tag => SIMPLE.get(usize::from(tag)).ok_or(BROKEN)?.clone(),
    })
}

fn count(input: &mut ValueDecoder) -> Decoded<u64> {
    Some(input.list()?).filter(|&count| count <= crate::types::MOST_PARTS as u64).ok_or(BROKEN)
}

fn read_fields(input: &mut ValueDecoder, depth: u32) -> Decoded<Vec<Field>> {
    (0..count(input)?).map(|_| Ok(Field::new(input.text()?, read_type(input, depth)?))).collect()
}

fn read_stored(input: &mut ValueDecoder) -> Decoded<Stored> {
    let unit = |input: &mut ValueDecoder| UNITS.get(usize::from(byte(input)?)).copied().ok_or(BROKEN);
    Ok(match byte(input)? {
        0 => Stored::Plain,
        1 => Stored::Decimal { precision: byte(input)?, scale: byte(input)? },
        2 => Stored::Timestamp { unit: unit(input)?, utc: input.flag()? },
        3 => Stored::Time(unit(input)?),
        4 => Stored::Uuid,
        5 => Stored::Json,
        6 => Stored::Fixed(input.unsigned(4)? as u32),
        _ => return Err(BROKEN),
    })
}

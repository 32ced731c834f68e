//! Brings the rests in a record file of version 1 to their present form.
//!
//! Version 1 spelled a column's type in the contract's terms, with a note for each scalar on how Parquet had stored it.
//! What those terms could not hold, such as a UUID or nanoseconds, it carried as text.

use arrow_schema::{DataType, Field as Column, TimeUnit};
use jiff::civil::{DateTime, Time, date};
use mrhost_base::types::arrow::{JSON, UUID, children, with_children};
use mrhost_base::types::rest::Typed;
use mrhost_base::types::{Field, RestBuilder, Type, replace_rests, skip};
use mrhost_wire::batch::take_sized;
use mrhost_wire::{Buffer, Decoded, Decoder, Encoder, Malformed, ValueDecoder, ValueEncoder};

const BROKEN: Malformed = Malformed("a rest of version 1 is damaged");
const MOST_DEPTH: u32 = 64;

/// Appends a value of the type `of`, with each rest in it migrated.
pub fn migrate(of: &Type, value: &[u8], depth: u32, out: &mut Buffer) -> Decoded<()> {
    let depth = depth.checked_add(1).filter(|depth| *depth <= MOST_DEPTH).ok_or(BROKEN)?;
    replace_rests(of, &mut ValueDecoder(value), out, &mut |old, out| {
        let Some(mut values) = old.strip_prefix(&[1]) else {
            return old.is_empty().then_some(()).ok_or(BROKEN);
        };
        let mut shape = ValueDecoder(take_sized(&mut values)?);
        let mut rest = RestBuilder::default();
        while shape.remaining() > 0 {
            let name = shape.text()?;
            match shape.unsigned(1)? {
                0 => rest.declared(name, name),
                1 => rest.json(name, take_sized(&mut values)?),
                2 => match take_sized(&mut values)? {
                    [1, text @ ..] => rest.cell(name, Some(str::from_utf8(text).map_err(|_| BROKEN)?)),
                    _ => rest.cell(name, None),
                },
                3 => add_typed(name, &mut shape, take_sized(&mut values)?, depth, &mut rest)?,
                _ => return Err(BROKEN),
            }
        }
        let mut sized = Buffer::new();
        rest.finish(&mut sized);
        take_sized(&mut &sized[..]).map(|rest| out.put(rest))
    })
}

fn add_typed(
    name: &str,
    shape: &mut ValueDecoder,
    value: &[u8],
    depth: u32,
    rest: &mut RestBuilder,
) -> Decoded<()> {
    let of = read_type(shape, MOST_DEPTH)?;
    of.validate(MOST_DEPTH).map_err(|_| BROKEN)?;
    let mut migrated = Buffer::new();
    if shape.list()? == 0 {
        migrate(&of, value, depth, &mut migrated)?;
        return rest.typed(&Typed::new(name, &of), &migrated);
    }
    let column = noted(&of.column(name), shape)?;
    convert(&of, &column, &mut ValueDecoder(value), &mut migrated)?;
    rest.column(&column);
    rest.value(&migrated);
    Ok(())
}

fn read_type(input: &mut ValueDecoder, depth: u32) -> Decoded<Type> {
    use Type::{
        Bool, Bytes, Date, F32, F64, I8, I16, I32, I64, Rest, Text, Timestamp, U8, U16, U32, U64, Unit,
    };
    const SIMPLE: [Type; 17] =
        [Unit, Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64, Text, Bytes, Date, Timestamp, Rest];
    let depth = depth.checked_sub(1).ok_or(BROKEN)?;
    let fields = |input: &mut ValueDecoder| -> Decoded<Vec<Field>> {
        (0..input.list()?).map(|_| Ok(Field::new(input.text()?, read_type(input, depth)?))).collect()
    };
    Ok(match input.unsigned(1)? {
        64 => Type::Decimal(input.unsigned(1)? as u8),
        65 => Type::Option(read_type(input, depth)?.into()),
        66 => Type::List(read_type(input, depth)?.into()),
        67 => Type::Map([read_type(input, depth)?, read_type(input, depth)?].into()),
        68 => Type::Tuple((0..input.list()?).map(|_| read_type(input, depth)).collect::<Decoded<_>>()?),
        69 => Type::Struct { name: String::new(), fields: fields(input)? },
        70 => Type::Enum { name: String::new(), variants: fields(input)? },
        tag => SIMPLE.get(tag as usize).ok_or(BROKEN)?.clone(),
    })
}

/// `column` with the types that the notes give its scalars.
fn noted(column: &Column, notes: &mut ValueDecoder) -> Decoded<Column> {
    let parts = children(column.data_type());
    let retyped = |of| column.clone().with_data_type(of);
    if !parts.is_empty() {
        let parts = parts.iter().map(|part| Ok(noted(part, notes)?.into())).collect::<Decoded<_>>()?;
        return Ok(retyped(with_children(column.data_type(), parts)));
    }
    let units = [TimeUnit::Millisecond, TimeUnit::Microsecond, TimeUnit::Nanosecond];
    let unit = |notes: &mut ValueDecoder| units.get(notes.unsigned(1)? as usize).copied().ok_or(BROKEN);
    let extension = |name| [("ARROW:extension:name", name), ("ARROW:extension:metadata", "")];
    Ok(match notes.unsigned(1)? {
        0 => column.clone(),
        1 => match (notes.unsigned(1)? as u8, notes.unsigned(1)? as i8) {
            (precision @ ..=38, scale) => retyped(DataType::Decimal128(precision, scale)),
            (precision, scale) => retyped(DataType::Decimal256(precision, scale)),
        },
        2 => retyped(DataType::Timestamp(unit(notes)?, notes.flag()?.then(|| "UTC".into()))),
        3 => match unit(notes)? {
            TimeUnit::Millisecond => retyped(DataType::Time32(TimeUnit::Millisecond)),
            finer => retyped(DataType::Time64(finer)),
        },
        4 => retyped(DataType::FixedSizeBinary(16)).with_metadata([("ARROW:extension:name", UUID)]),
        5 => column.clone().with_metadata(extension(JSON)),
        6 => retyped(DataType::FixedSizeBinary(notes.unsigned(4)? as i32)),
        _ => return Err(BROKEN),
    })
}

/// Copies a value of `of` as one of the type that now carries `column`.
fn convert(of: &Type, column: &Column, input: &mut ValueDecoder, out: &mut Buffer) -> Decoded<()> {
    let start = input.0;
    let in_unit = |time: Option<jiff::SignedDuration>, unit: &TimeUnit| {
        let ticks = time.map(|time| match unit {
            TimeUnit::Nanosecond => time.as_nanos(),
            TimeUnit::Microsecond => time.as_micros(),
            _ => time.as_millis(),
        });
        ticks.map(|ticks| ticks as i64).ok_or(BROKEN)
    };
    let ticks = match (of, column.data_type()) {
        (Type::Timestamp, DataType::Timestamp(TimeUnit::Millisecond, _)) => input.signed(8)?.div_euclid(1000),
        (Type::Text, DataType::Timestamp(unit, _)) => {
            let time = input.text()?.parse::<DateTime>().ok();
            in_unit(time.map(|time| time.duration_since(date(1970, 1, 1).at(0, 0, 0, 0))), unit)?
        }
        (Type::Text, DataType::Time32(unit) | DataType::Time64(unit)) => match input.text()? {
            "24:00:00" => in_unit(Some(jiff::SignedDuration::from_hours(24)), unit)?,
            text => {
                in_unit(text.parse::<Time>().ok().map(|time| time.duration_since(Time::midnight())), unit)?
            }
        },
        (Type::Text, DataType::FixedSizeBinary(_)) => {
            let uuid = u128::from_str_radix(&input.text()?.replace('-', ""), 16).map_err(|_| BROKEN)?;
            ValueEncoder(out).bytes(&uuid.to_be_bytes());
            return Ok(());
        }
        (Type::Option(inside), _) => {
            let is_present = input.flag()?;
            out.push(is_present.into());
            return if is_present { convert(inside, column, input, out) } else { Ok(()) };
        }
        (_, nested) if nested.is_nested() => {
            let count = if of.is_row() { 1 } else { input.list()? };
            out.put(&start[..start.len() - input.remaining()]);
            let mut parts = (0..count).flat_map(|_| of.parts().zip(children(nested)));
            return parts.try_for_each(|((of, _), part)| convert(of, part, input, out));
        }
        _ => return skip(of, input).map(|()| out.put(&start[..start.len() - input.remaining()])),
    };
    ValueEncoder(out).signed(ticks, 8);
    Ok(())
}

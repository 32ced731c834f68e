//! Prints the values of Arrow's columns, from the encoding of the types that carry them.

use std::io::Write;

use arrow_schema::{DataType, Field as Column, TimeUnit};
use jiff::SignedDuration;
use mrhost_wire::{Buffer, Decoded, Decoder, Malformed, ValueDecoder};

use super::BROKEN;
use super::print::{checked, spells_number, write_on_one_line};
use crate::types::arrow::{JSON, UUID, children, decoded};
use crate::types::json::{enclose, write_items, write_member_name};
use crate::types::{Type, print, write_cell, write_json, write_string};

const NANOSECONDS_IN_DAY: i128 = 86_400_000_000_000;

/// Prints null as nothing, a scalar as its text, and anything with parts as JSON.
pub fn write_column_cell(
    column: &Column,
    of: &Type,
    input: &mut ValueDecoder,
    out: &mut Buffer,
) -> Decoded<()> {
    match of {
        Type::Option(inside) if input.flag()? => write_column_cell(column, inside, input, out),
        Type::Option(_) => Ok(()),
        _ if column.data_type().is_nested() => write_column_json(column, of, input, out),
        _ if is_spelled(column) => spell(column, input, out),
        _ => write_cell(of, input, out),
    }
}

pub fn write_column_json(
    column: &Column,
    of: &Type,
    input: &mut ValueDecoder,
    out: &mut Buffer,
) -> Decoded<()> {
    let parts = children(column.data_type());
    match of {
        Type::Option(inside) if input.flag()? => return write_column_json(column, inside, input, out),
        Type::Option(_) => out.put(b"null"),
        Type::List(item) => {
            write_items(*b"[]", input, out, |input, out| write_column_json(&parts[0], item, input, out))?
        }
        Type::Map(entry) => write_items(*b"{}", input, out, |input, out| {
            write_member_name(out, |name| write_column_json(&parts[0], &entry[0], input, name))?;
            write_column_json(&parts[1], &entry[1], input, out)
        })?,
        Type::Struct { fields, .. } => enclose(*b"{}", out, |out| {
            for (member, field) in parts.iter().zip(fields) {
                write_string(&field.name, out);
                out.push(b':');
                write_column_json(member, &field.of, input, out)?;
                out.push(b',');
            }
            Ok(())
        })?,
        Type::Text => match input.text()? {
            json if column.extension_type_name() == Some(JSON) && checked(json.as_bytes()).is_ok() => {
                write_on_one_line(json.as_bytes(), out)
            }
            digits if column.data_type().is_decimal() && spells_number(digits.as_bytes()) => {
                out.put(digits.as_bytes())
            }
            text => write_string(text, out),
        },
        _ if is_spelled(column) => {
            out.push(b'"');
            spell(column, input, out)?;
            out.push(b'"');
        }
        _ => write_json(of, input, out)?,
    }
    Ok(())
}

/// Whether its values print otherwise than those of the type that carries them.
fn is_spelled(column: &Column) -> bool {
    match decoded(column.data_type()) {
        DataType::Date32 => false,
        DataType::FixedSizeBinary(16) => column.extension_type_name() == Some(UUID),
        other => other.is_temporal(),
    }
}

fn spell(column: &Column, input: &mut ValueDecoder, out: &mut Buffer) -> Decoded<()> {
    let mut nanoseconds = |unit: &TimeUnit| -> Decoded<i128> {
        let tick = match unit {
            TimeUnit::Second => 1_000_000_000,
            TimeUnit::Millisecond => 1_000_000,
            TimeUnit::Microsecond => 1_000,
            TimeUnit::Nanosecond => 1,
        };
        Ok(i128::from(input.signed(8)?) * tick)
    };
    let day = |nanoseconds: i128| nanoseconds.div_euclid(NANOSECONDS_IN_DAY) as i64;
    match decoded(column.data_type()) {
        DataType::Timestamp(unit, zone) => {
            let time = nanoseconds(unit)?;
            print::date(day(time), out)?;
            out.push(b' ');
            print::time_of_day(time.rem_euclid(NANOSECONDS_IN_DAY) as u64, out);
            out.put_first([b'Z'], zone.is_some().into());
        }
        DataType::Time32(unit) | DataType::Time64(unit) => match nanoseconds(unit)? {
            time @ 0..=NANOSECONDS_IN_DAY => print::time_of_day(time as u64, out),
            _ => return Err(Malformed("a time of day is out of range")),
        },
        DataType::Duration(unit) => {
            _ = write!(out, "{}", SignedDuration::from_nanos_i128(nanoseconds(unit)?))
        }
        DataType::Date64 => print::date(day(nanoseconds(&TimeUnit::Millisecond)?), out)?,
        _ => {
            let hex = format!("{:032x}", u128::from_be_bytes(input.bytes()?.try_into().map_err(|_| BROKEN)?));
            out.put([&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-").as_bytes());
        }
    }
    Ok(())
}

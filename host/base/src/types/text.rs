//! Prints a value as text output does.

use mrhost_wire::{Buffer, Decoded, Decoder, KeyDecoder, Malformed, ValueDecoder};

use super::walk::{each_part, spread, variant};
use super::{Scalar, Type, json};
use crate::error::excerpt;

/// Prints each leaf of a value, with a tab after it.
#[inline(always)]
pub fn write_text<'a, D: Decoder<'a>>(of: &Type, input: &mut D, out: &mut Buffer) -> Decoded<()> {
    match Scalar::read(of, input)? {
        Some(Scalar::Unit) => {}
        Some(scalar) => {
            scalar.print(out)?;
            out.push(b'\t');
        }
        None => write_compound(of, input, out)?,
    }
    Ok(())
}

fn write_compound<'a, D: Decoder<'a>>(of: &Type, input: &mut D, out: &mut Buffer) -> Decoded<()> {
    if let Some(fields) = of.fields_with_rest() {
        return spread(of, fields, input, |spread, row| spread.write_text(row, out));
    } else if of.is_row() {
        return each_part(of, input, |part, _, input| write_text(part, input, out));
    }
    write_cell(of, input, out)?;
    out.push(b'\t');
    Ok(())
}

/// Prints a value as one cell: none as nothing, a plain variant as its name, anything else with parts as JSON.
pub fn write_cell<'a, D: Decoder<'a>>(of: &Type, input: &mut D, out: &mut Buffer) -> Decoded<()> {
    match (Scalar::read(of, input)?, of) {
        (Some(scalar), _) => scalar.print(out),
        (None, Type::Option(inside)) => {
            if input.flag()? {
                write_cell(inside, input, out)
            } else {
                Ok(())
            }
        }
        (None, Type::Enum { variants, .. }) => match variant(variants, input)?.1 {
            plain if plain.of == Type::Unit => Scalar::Text(&plain.name).print(out),
            other => json::write_variant(other, input, out),
        },
        (None, _) => json::write_json(of, input, out),
    }
}

/// A whole key, or else a whole value, for a message.
pub fn show(of: &Type, bytes: &[u8], is_key: bool) -> String {
    let mut out = Buffer::new();
    let outcome = match of {
        bare if bare.is_bare() => return excerpt(bytes),
        _ if of.outweighs(bytes, is_key, 1 << 20) => Err(Malformed::RANGE),
        _ if is_key => write_cell(of, &mut KeyDecoder::new(&mut bytes.to_vec()), &mut out),
        _ => write_cell(of, &mut ValueDecoder(bytes), &mut out),
    };
    outcome
        .map_or_else(|_| excerpt(format!("{:02x?}", &bytes[..bytes.len().min(64)])), |()| excerpt(&out[..]))
}

//! Prints a value as JSON.

use base64::Engine;
use mrhost_wire::{Buffer, Decoded, Decoder};

use super::walk::{each_part, spread, variant};
use super::{Field, Scalar, Type};

/// Prints a value as compact JSON. Bytes are Base64; dates, timestamps and floats that are not finite are strings.
pub fn write_json<'a, D: Decoder<'a>>(of: &Type, input: &mut D, out: &mut Buffer) -> Decoded<()> {
    if let Some(scalar) = Scalar::read(of, input)? {
        return write_scalar(scalar, out);
    }
    match of {
        Type::Option(inside) if input.flag()? => write_json(inside, input, out),
        Type::Option(_) => Scalar::Text("null").print(out),
        Type::Enum { variants, .. } => write_variant(variant(variants, input)?.1, input, out),
        Type::List(item) => write_items(*b"[]", input, out, |input, out| write_json(item, input, out)),
        Type::Map(entry) => write_items(*b"{}", input, out, |input, out| {
            write_member_name(out, |name| write_json(&entry[0], input, name))?;
            write_json(&entry[1], input, out)
        }),
        _ if let Some(fields) = of.fields_with_rest() => {
            spread(of, fields, input, |spread, row| spread.write_json(row, out))
        }
        _ => enclose(if matches!(of, Type::Tuple(_)) { *b"[]" } else { *b"{}" }, out, |out| {
            each_part(of, input, |part, field, input| {
                if let Some(field) = field {
                    write_string(&field.name, out);
                    out.push(b':');
                }
                write_json(part, input, out)?;
                out.push(b',');
                Ok(())
            })
        }),
    }
}

/// A variant is its name if it carries nothing, else an object with one member of that name.
pub fn write_variant<'a>(variant: &Field, input: &mut impl Decoder<'a>, out: &mut Buffer) -> Decoded<()> {
    if variant.of == Type::Unit {
        return write_scalar(Scalar::Text(&variant.name), out);
    }
    enclose(*b"{}", out, |out| {
        write_string(&variant.name, out);
        out.push(b':');
        write_json(&variant.of, input, out)
    })
}

/// Prints the JSON that `key` writes as the name of a member, which is always a string.
pub(super) fn write_member_name(
    out: &mut Buffer,
    key: impl FnOnce(&mut Buffer) -> Decoded<()>,
) -> Decoded<()> {
    let mut name = Buffer::new();
    key(&mut name)?;
    if name.starts_with(b"\"") {
        out.put(&name)
    } else {
        write_string(&String::from_utf8_lossy(&name), out)
    }
    out.push(b':');
    Ok(())
}

pub(super) fn write_items<'a, D: Decoder<'a>>(
    brackets: [u8; 2],
    input: &mut D,
    out: &mut Buffer,
    item: impl Fn(&mut D, &mut Buffer) -> Decoded<()>,
) -> Decoded<()> {
    enclose(brackets, out, |out| {
        let mut state = input.list()?;
        while input.item(&mut state)? {
            item(input, out)?;
            out.push(b',');
        }
        Ok(())
    })
}

/// Puts brackets around what `inside` writes, less the comma after its last item.
pub(super) fn enclose(
    brackets: [u8; 2],
    out: &mut Buffer,
    inside: impl FnOnce(&mut Buffer) -> Decoded<()>,
) -> Decoded<()> {
    out.push(brackets[0]);
    inside(out)?;
    out.truncate(out.len() - usize::from(out.ends_with(b",")));
    out.push(brackets[1]);
    Ok(())
}

#[inline(always)]
fn write_scalar(scalar: Scalar, out: &mut Buffer) -> Decoded<()> {
    let quoted = match scalar {
        Scalar::Unit => return Scalar::Text("null").print(out),
        Scalar::Text(text) => {
            write_string(text, out);
            return Ok(());
        }
        Scalar::Bytes(bytes) => {
            write_string(&base64::prelude::BASE64_STANDARD.encode(bytes), out);
            return Ok(());
        }
        Scalar::F32(number) => !number.is_finite(),
        Scalar::F64(number) => !number.is_finite(),
        other => matches!(other, Scalar::Date(_) | Scalar::Timestamp(_)),
    };
    out.put_first([b'"'], quoted.into());
    scalar.print(out)?;
    out.put_first([b'"'], quoted.into());
    Ok(())
}

pub fn write_string(text: &str, out: &mut Buffer) {
    let needs_escape = |byte: u8| (byte < 0x20) | (byte == b'"') | (byte == b'\\');
    if text.bytes().fold(false, |found, byte| found | needs_escape(byte)) {
        // Writing a string to memory cannot fail.
        _ = serde_json::to_writer(out, text);
    } else {
        out.push(b'"');
        out.put(text.as_bytes());
        out.push(b'"');
    }
}

//! Walks a record by its type, to check it or to change its encoding.

use mrhost_wire::batch::write_sized;
use mrhost_wire::{Buffer, Decoded, Decoder, Encoder, Malformed, ValueDecoder, ValueEncoder};

use super::rest::Spread;
use super::{Field, Scalar, Type};

/// Calls `each` for the fields of a struct or tuple, or for the key and value of a map's entry.
#[inline(always)]
pub fn each_part<'a, D: Decoder<'a>>(
    of: &Type,
    input: &mut D,
    mut each: impl FnMut(&Type, Option<&Field>, &mut D) -> Decoded<()>,
) -> Decoded<()> {
    of.parts().try_for_each(|(part, field)| match field {
        Some(Field { descending: true, .. }) => input.descending(|input| each(part, field, input)),
        _ => each(part, field, input),
    })
}

/// Reads which variant of an enum follows.
pub fn variant<'a, 't>(variants: &'t [Field], input: &mut impl Decoder<'a>) -> Decoded<(u64, &'t Field)> {
    let index = input.unsigned(4)?;
    Ok((index, variants.get(index as usize).ok_or(Malformed("an enum has no such variant"))?))
}

/// Reads past a value, and so checks it.
pub fn skip<'a, D: Decoder<'a>>(of: &Type, input: &mut D) -> Decoded<()> {
    match of {
        _ if Scalar::read(of, input)?.is_some() => Ok(()),
        Type::Option(inside) => {
            if input.flag()? {
                skip(inside, input)
            } else {
                Ok(())
            }
        }
        Type::Enum { variants, .. } => skip(&variant(variants, input)?.1.of, input),
        Type::List(_) | Type::Map(_) => {
            let mut state = input.list()?;
            while input.item(&mut state)? {
                each_part(of, input, |part, _, input| skip(part, input))?;
            }
            Ok(())
        }
        _ => each_part(of, input, |part, _, input| skip(part, input)),
    }
}

/// Whether `bytes` are the value encoding of one value of the type.
pub fn is_value(of: &Type, bytes: &[u8]) -> bool {
    let mut input = ValueDecoder(bytes);
    skip(of, &mut input).and_then(|()| input.finish()).is_ok()
}

/// Reads a struct whose `fields` include a rest, and gives `print` the row that it stands for.
pub fn spread<'a>(
    of: &Type,
    fields: &[Field],
    input: &mut impl Decoder<'a>,
    print: impl FnOnce(&Spread, &[u8]) -> Decoded<()>,
) -> Decoded<()> {
    let mut row = Buffer::new();
    transcode(of, input, &mut ValueEncoder(&mut row))?;
    let mut spread = Spread::default();
    spread.open(fields, &row)?;
    print(&spread, &row)
}

type Replace<'r, E> = dyn FnMut(&[u8], &mut Buffer) -> Result<(), E> + 'r;

/// Copies a value, with what `replace` writes in the place of each rest.
pub fn replace_rests<E: From<Malformed>>(
    of: &Type,
    input: &mut ValueDecoder,
    out: &mut Buffer,
    replace: &mut Replace<E>,
) -> Result<(), E> {
    let start = input.0;
    let (part, times) = match of {
        Type::Rest => {
            let rest = input.bytes()?;
            let mut outcome = Ok(());
            write_sized(out, |out| outcome = replace(rest, out));
            return outcome;
        }
        _ if !of.holds_rest() => (None, skip(of, input).map(|()| 0)?),
        Type::Option(_) => (None, input.flag()?.into()),
        Type::List(_) | Type::Map(_) => (None, input.list()?),
        Type::Enum { variants, .. } => (Some(&variant(variants, input)?.1.of), 0),
        _ => (None, 1),
    };
    out.put(&start[..start.len() - input.remaining()]);
    let repeated = (0..times).flat_map(|_| of.parts().map(|(part, _)| part));
    part.into_iter().chain(repeated).try_for_each(|part| replace_rests(part, input, out, replace))
}

/// Checks a value and writes it in another encoding, or the same.
pub fn transcode<'a, D: Decoder<'a>>(of: &Type, input: &mut D, out: &mut impl Transcoder) -> Decoded<()> {
    if let Some(scalar) = Scalar::read(of, input)? {
        scalar.write(out);
        return Ok(());
    }
    match of {
        Type::Option(inside) => {
            let present = input.flag()?;
            out.unsigned(present.into(), 1);
            if present { transcode(inside, input, out) } else { Ok(()) }
        }
        Type::Enum { variants, .. } => {
            let (index, variant) = variant(variants, input)?;
            out.unsigned(index, 4);
            transcode(&variant.of, input, out)
        }
        Type::List(_) | Type::Map(_) => {
            let (start, mut count, mut state) = (out.open_list(), 0, input.list()?);
            while input.item(&mut state)? {
                out.item();
                transcode_parts(of, input, out)?;
                count += 1;
            }
            out.close_list(start, count);
            Ok(())
        }
        _ => transcode_parts(of, input, out),
    }
}

fn transcode_parts<'a, D: Decoder<'a>>(of: &Type, input: &mut D, out: &mut impl Transcoder) -> Decoded<()> {
    each_part(of, input, |part, field, input| match field {
        Some(Field { descending: true, .. }) => out.descending(|out| transcode(part, input, out)),
        _ => transcode(part, input, out),
    })
}

/// An encoder that can write a list whose length is known only at its end.
pub trait Transcoder: Encoder {
    fn open_list(&mut self) -> usize;
    fn close_list(&mut self, start: usize, count: u64);
}

impl Transcoder for mrhost_wire::ValueEncoder<'_> {
    fn open_list(&mut self) -> usize {
        self.0.push(0);
        self.0.len() - 1
    }

    fn close_list(&mut self, start: usize, count: u64) {
        if count < 0x80 { self.0[start] = count as u8 } else { self.0.splice_varints(start, 1, &[count]) }
    }
}

impl Transcoder for mrhost_wire::KeyEncoder<'_> {
    fn open_list(&mut self) -> usize {
        0
    }

    fn close_list(&mut self, _start: usize, _count: u64) {
        self.end_list();
    }
}

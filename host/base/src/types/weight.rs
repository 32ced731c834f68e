//! Bounds what a record grows to when it is written out.
//!
//! Names, units and the fields of a none take no bytes in a record, but do in JSON or Parquet. In a list they are
//! paid for each item, so a small record can stand for gigabytes.

use mrhost_wire::{Decoded, Decoder, KeyDecoder, Malformed, ValueDecoder};

use super::walk::{each_part, variant};
use super::{Field, Scalar, Type, rest};

/// About what any part takes, besides its name and its own bytes.
const PART: usize = 8;
/// A rest brings its own types, so its weight is at most the square of its size. This has those of a few kB weighed.
const REST: usize = 16 << 10;
const TOO_HEAVY: Malformed = Malformed("it is too large to write");

fn own_weight(field: Option<&Field>) -> usize {
    PART + field.map_or(0, |field| field.name.len())
}

impl Type {
    /// The most weight that one byte of a record can stand for.
    pub fn weight(&self) -> usize {
        if *self == Self::Rest {
            return REST;
        }
        self.parts().map(|(part, field)| own_weight(field) + part.weight()).sum()
    }

    /// Whether the parts of a whole key, or else a whole value, weigh more than `most`.
    pub fn outweighs(&self, bytes: &[u8], is_key: bool, mut most: usize) -> bool {
        let weighed = match is_key {
            true => weigh(self, &mut KeyDecoder::new(&mut bytes.to_vec()), &mut most),
            false => weigh(self, &mut ValueDecoder(bytes), &mut most),
        };
        weighed.is_err_and(|malformed| malformed.0 == TOO_HEAVY.0)
    }
}

fn spend(left: &mut usize, weight: usize) -> Decoded<()> {
    left.checked_sub(weight).map(|rest| *left = rest).ok_or(TOO_HEAVY)
}

fn weigh<'a, D: Decoder<'a>>(of: &Type, input: &mut D, left: &mut usize) -> Decoded<()> {
    let parts = |input: &mut D, left: &mut usize| {
        each_part(of, input, |part, field, input| {
            spend(left, own_weight(field)).and_then(|()| weigh(part, input, left))
        })
    };
    match of {
        Type::Rest => {
            rest::each_column(input.bytes()?, |of, value| weigh(of, &mut ValueDecoder(value), left))
        }
        _ if Scalar::read(of, input)?.is_some() => Ok(()),
        Type::Option(inside) if !input.flag()? => spend(left, inside.weight()),
        Type::Enum { variants, .. } => {
            let (_, variant) = variant(variants, input)?;
            spend(left, variant.name.len()).and_then(|()| weigh(&variant.of, input, left))
        }
        Type::List(_) | Type::Map(_) => {
            let mut state = input.list()?;
            while input.item(&mut state)? {
                parts(input, left)?;
            }
            Ok(())
        }
        _ => parts(input, left),
    }
}

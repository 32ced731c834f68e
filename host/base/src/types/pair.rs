//! The types of a key and a value, and what follows from them: groups, hashes and rows.

use std::collections::HashSet;
use std::fmt::{Display, Formatter};

use mrhost_wire::{
    Buffer, Decoded, Decoder, Encoder, KeyDecoder, KeyEncoder, ValueDecoder, ValueEncoder, batch,
};
use serde::{Deserialize, Serialize};

use super::{Field, Scalar, Type, scalar, skip, transcode};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pair {
    pub key: Type,
    pub value: Type,
}

impl Display for Pair {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        write!(f, "key {} and value {}", self.key, self.value)
    }
}

/// Starts to decode a copy of `key`.
#[inline]
fn decoder<'s>(key: &[u8], scratch: &'s mut Buffer) -> KeyDecoder<'s> {
    scratch.clear();
    scratch.put(key);
    KeyDecoder::new(scratch)
}

/// Hadoop's hash of `Text` and `BytesWritable`.
#[inline]
fn hash_bytes(bytes: &[u8]) -> u32 {
    bytes.iter().fold(1u32, |hash, &byte| hash.wrapping_mul(31).wrapping_add(byte as i8 as u32))
}

impl Pair {
    /// Where these types first do not fit the others, if anywhere.
    pub fn difference(&self, other: &Pair) -> Option<String> {
        fn find(path: String, one: &Type, other: &Type) -> Option<String> {
            let inner = || {
                one.parts().zip(other.parts()).zip(0..).find_map(|(((one, field), (other, _)), index)| {
                    find(
                        format!("{path}.{}", field.map_or(index.to_string(), |field| field.name.clone())),
                        one,
                        other,
                    )
                })
            };
            let alike = one.is_row() && other.is_row() && one.parts().count() == other.parts().count();
            (!one.fits(other)).then(|| {
                alike
                    .then(inner)
                    .flatten()
                    .unwrap_or_else(|| format!("`{path}` is {one} on one side and {other} on the other"))
            })
        }
        find("key".into(), &self.key, &other.key).or_else(|| find("value".into(), &self.value, &other.value))
    }

    /// Whether keys that differ can be in one group.
    pub fn has_secondary(&self) -> bool {
        matches!(&self.key, Type::Struct { fields, .. } if fields.last().is_some_and(|last| last.secondary))
    }

    /// The part of a key that says which group it is in.
    #[inline]
    pub fn group<'k>(&self, key: &'k [u8], scratch: &mut Buffer) -> Decoded<&'k [u8]> {
        if !self.has_secondary() {
            return Ok(key);
        }
        let mut input = decoder(key, scratch);
        for (part, field) in self.grouping() {
            match field {
                Some(Field { descending: true, .. }) => input.descending(|input| skip(part, input))?,
                _ => skip(part, &mut input)?,
            }
        }
        Ok(&key[..key.len() - input.remaining()])
    }

    /// The type of what [`Self::group`] returns.
    pub fn group_type(&self) -> Type {
        match &self.key {
            Type::Struct { name, fields } => Type::Struct {
                name: name.clone(),
                fields: fields.iter().filter(|field| !field.secondary).cloned().collect(),
            },
            key => key.clone(),
        }
    }

    fn grouping(&self) -> impl Iterator<Item = (&Type, Option<&Field>)> {
        self.key.parts().filter(|(_, field)| field.is_none_or(|field| !field.secondary))
    }

    /// The hash that chooses a key's partition.
    #[inline]
    pub fn hash(&self, key: &[u8], scratch: &mut Buffer) -> Decoded<u32> {
        if self.key.is_bare() {
            return Ok(hash_bytes(key));
        }
        let mut fields = self.grouping();
        let (of, descending) = match (fields.next(), fields.next()) {
            (Some((of, field)), None) if self.key.is_row() => {
                (of, field.is_some_and(|field| field.descending))
            }
            _ => (&self.key, false),
        };
        let mut input = decoder(key, scratch);
        let only = if descending {
            input.descending(|input| Scalar::read(of, input))
        } else {
            Scalar::read(of, &mut input)
        };
        Ok(match only? {
            Some(Scalar::Signed(number, _)) => number as u32,
            Some(Scalar::Unsigned(number, _)) => number as u32,
            Some(Scalar::Text(text)) => hash_bytes(text.as_bytes()),
            Some(Scalar::Bytes(bytes)) => hash_bytes(bytes),
            _ => hash_bytes(self.group(key, scratch)?),
        })
    }

    /// The columns of the key, then those of the value, with no name twice.
    pub fn columns(&self) -> Vec<Field> {
        let (mut columns, mut taken) =
            ([self.key.columns("key"), self.value.columns("value")].concat(), HashSet::new());
        for column in &mut columns {
            let mut names =
                std::iter::once(column.name.clone()).chain((2..).map(|n| format!("{}_{n}", column.name)));
            let name = names.find(|name| taken.insert(name.to_lowercase())).unwrap_or_default();
            *column = Field::new(name, column.of.clone());
        }
        columns
    }

    /// The type of a row: a struct of [`Self::columns`].
    pub fn row(&self) -> Type {
        Type::Struct { name: "Row".into(), fields: self.columns() }
    }

    /// Checks a pair and appends it as a row: the value encoding of its columns.
    pub fn write_row(&self, key: &[u8], value: &[u8], scratch: &mut Buffer, out: &mut Buffer) -> Decoded<()> {
        fn side<'a>(of: &Type, bytes: &[u8], mut input: impl Decoder<'a>, out: &mut Buffer) -> Decoded<()> {
            match of {
                Type::Text => ValueEncoder(out).bytes(scalar::text(bytes)?.as_bytes()),
                Type::Bytes => ValueEncoder(out).bytes(bytes),
                _ => return transcode(of, &mut input, &mut ValueEncoder(out)).and_then(|()| input.finish()),
            }
            Ok(())
        }
        side(&self.key, key, decoder(if self.key.is_bare() { &[] } else { key }, scratch), out)?;
        side(&self.value, value, ValueDecoder(value), out)
    }

    /// As [`Self::write_row`], for a caller that will decode the row to its end, and so check the value.
    #[inline]
    pub fn write_unchecked_row(
        &self,
        key: &[u8],
        value: &[u8],
        scratch: &mut Buffer,
        out: &mut Buffer,
    ) -> Decoded<()> {
        if self.key.is_bare() {
            ValueEncoder(out).bytes(key);
        } else if !(key.is_empty() && matches!(self.key, Type::Unit)) {
            let mut input = decoder(key, scratch);
            transcode(&self.key, &mut input, &mut ValueEncoder(out))?;
            input.finish()?;
        }
        if self.value.is_bare() {
            out.put_varint(value.len() as u64);
        }
        out.put(value);
        Ok(())
    }

    /// The inverse of [`Self::write_row`]: appends a row to a batch of pairs.
    pub fn write_pair(&self, row: &[u8], scratch: &mut Buffer, out: &mut Buffer) -> Decoded<()> {
        let mut input = ValueDecoder(row);
        scratch.clear();
        if self.key.is_bare() {
            scratch.put(input.bytes()?);
        } else {
            transcode(&self.key, &mut input, &mut KeyEncoder(scratch))?;
        }
        batch::put_pair(out, scratch, if self.value.is_bare() { input.bytes()? } else { input.0 });
        Ok(())
    }

    /// Appends the fields of a pair as text output has them, with a tab after each.
    #[inline(always)]
    pub fn write_text(
        &self,
        key: &[u8],
        value: &[u8],
        scratch: &mut Buffer,
        out: &mut Buffer,
    ) -> Decoded<()> {
        #[inline(always)]
        fn bare(of: &Type, bytes: &[u8], out: &mut Buffer) -> Decoded<()> {
            if matches!(of, Type::Text) && !bytes.is_ascii() {
                scalar::text(bytes)?;
            }
            out.put(bytes);
            out.push(b'\t');
            Ok(())
        }
        #[inline(always)]
        fn encoded<'a>(of: &Type, mut input: impl Decoder<'a>, out: &mut Buffer) -> Decoded<()> {
            super::write_text(of, &mut input, out)?;
            input.finish()
        }
        if self.key.is_bare() {
            bare(&self.key, key, out)?
        } else {
            encoded(&self.key, decoder(key, scratch), out)?
        }
        if self.value.is_bare() {
            bare(&self.value, value, out)
        } else {
            encoded(&self.value, ValueDecoder(value), out)
        }
    }
}

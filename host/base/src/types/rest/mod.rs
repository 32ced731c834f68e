//! The `rest` type: the fields of a row that a struct does not name, which guests pass on as opaque bytes.
//!
//! The bytes say all that a writer needs, so they survive the shuffle, record files and other machines. No bytes at
//! all stand for no fields. Otherwise they are the version, then the shape after its length, then the values:
//!
//! ```text
//! shape   for each field of the row, in order: its name after its length, and its kind
//! values  for each field that the struct does not name: its value after its length
//! ```
//!
//! Rows of one table have equal shapes, so a writer decodes a shape only when it changes.

mod edit;
mod kind;
mod print;
mod spread;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use edit::RestEditor;
pub use kind::{Kind, Stored, TimeUnit};
use mrhost_wire::batch::{take_sized, write_sized};
use mrhost_wire::{Buffer, Decoded, Encoder, Malformed, ValueEncoder};
pub use spread::Spread;

use super::Type;

const VERSION: u8 = 1;
const BROKEN: Malformed = Malformed("the rest of a row is not as the host gave it");

/// One field of a row.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub name: String,
    pub kind: Kind,
}

/// Gathers the rest of one row after another. Tell it of every field of the row, in the row's order.
#[derive(Default)]
pub struct RestBuilder {
    shape: Buffer,
    values: Buffer,
}

impl RestBuilder {
    /// Marks the place of a field that the struct names. `name` is the struct's name for it.
    #[inline]
    pub fn declared(&mut self, name: &str) {
        self.member(name, kind::DECLARED);
    }

    /// Adds the text of one valid JSON value.
    #[inline]
    pub fn json(&mut self, name: &str, json: &[u8]) {
        self.member(name, kind::JSON);
        ValueEncoder(&mut self.values).bytes(json);
    }

    /// Adds a cell of CSV, which is none if it is empty and has no quotes.
    #[inline]
    pub fn cell(&mut self, name: &str, text: Option<&str>) {
        self.member(name, kind::CELL);
        self.values.put_varint(1 + text.map_or(0, str::len) as u64);
        self.values.push(text.is_some().into());
        self.values.put(text.unwrap_or_default().as_bytes());
    }

    /// Adds a value of any type, in the value encoding. If that type is `rest`, its fields are added.
    pub fn typed(&mut self, name: &str, of: &Type, mut value: &[u8]) -> Decoded<()> {
        if *of == Type::Rest {
            let rest = take_sized(&mut value)?;
            let (shape, values) = split(rest)?;
            self.shape.put(&rest[shape]);
            self.values.put(values);
        } else {
            self.column(name, of, &[]);
            ValueEncoder(&mut self.values).bytes(value);
        }
        Ok(())
    }

    /// Adds a typed field to the shape alone, for a caller that writes the values of many rows itself.
    pub fn column(&mut self, name: &str, of: &Type, stored: &[Stored]) {
        self.member(name, kind::TYPED);
        kind::write_typed(of, stored, &mut self.shape);
    }

    /// What precedes the values.
    pub fn write_head(&self, out: &mut Buffer) {
        out.push(VERSION);
        ValueEncoder(out).bytes(&self.shape);
    }

    /// Appends the value encoding of the `rest` field, and starts on the next row.
    pub fn finish(&mut self, out: &mut Buffer) {
        write_sized(out, |out| {
            self.write_head(out);
            out.put(&self.values);
        });
        self.clear();
    }

    /// Forgets a row that could not be finished.
    pub fn clear(&mut self) {
        self.shape.clear();
        self.values.clear();
    }

    #[inline]
    fn member(&mut self, name: &str, kind: u8) {
        ValueEncoder(&mut self.shape).bytes(name.as_bytes());
        self.shape.push(kind);
    }
}

/// Where the shape of a rest lies, and the values that follow it.
fn split(rest: &[u8]) -> Decoded<(Range<usize>, &[u8])> {
    match rest.split_first() {
        None => Ok((0..0, rest)),
        Some((&VERSION, mut values)) => {
            let length = take_sized(&mut values)?.len();
            let end = rest.len() - values.len();
            Ok((end - length..end, values))
        }
        Some(_) => Err(BROKEN),
    }
}

/// Calls `each` with the type and value of every typed field of a rest.
pub(super) fn each_typed(rest: &[u8], mut each: impl FnMut(&Type, &[u8]) -> Decoded<()>) -> Decoded<()> {
    let (shape, mut values) = split(rest)?;
    let mut shape = &rest[shape];
    while !shape.is_empty() {
        if let (_, Some(kind)) = kind::read_member(&mut shape)? {
            let value = take_sized(&mut values)?;
            if let Kind::Typed { of, .. } = kind {
                each(&of, value)?;
            }
        }
    }
    Ok(())
}

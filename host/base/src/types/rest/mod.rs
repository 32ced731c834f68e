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

mod column;
mod edit;
mod kind;
mod print;
mod spread;
#[cfg(test)]
mod tests;

use std::ops::Range;

use arrow_schema::Field as Column;
pub use edit::RestEditor;
use kind::Entry;
pub use kind::Kind;
use mrhost_wire::batch::{take_sized, write_sized};
use mrhost_wire::{Buffer, Decoded, Encoder, Malformed, ValueDecoder, ValueEncoder};
pub use spread::Spread;

use super::arrow::carrier;
use super::{Type, write_json};

const VERSION: u8 = 2;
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
    /// Marks the place of the column that the struct's `field` reads.
    #[inline]
    pub fn declared(&mut self, column: &str, field: &str) {
        if column == field {
            return self.member(column, kind::DECLARED);
        }
        self.member(column, kind::RENAMED);
        ValueEncoder(&mut self.shape).bytes(field.as_bytes());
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

    /// Adds a column to the shape. Its value follows with [`Self::value`], or after [`Self::write_head`].
    pub fn column(&mut self, column: &Column) {
        self.member(column.name(), kind::COLUMN);
        kind::write_column(column, &mut self.shape);
    }

    pub fn value(&mut self, value: &[u8]) {
        ValueEncoder(&mut self.values).bytes(value);
    }

    /// Adds a value of a job's own type, or the fields of another rest.
    pub fn typed(&mut self, field: &Typed, mut value: &[u8]) -> Decoded<()> {
        if field.of == Type::Rest {
            let rest = take_sized(&mut value)?;
            let (shape, values) = split(rest)?;
            self.shape.put(&rest[shape]);
            self.values.put(values);
        } else if field.is_column {
            self.shape.put(&field.entry);
            self.value(value);
        } else {
            let mut json = Buffer::new();
            write_json(&field.of, &mut ValueDecoder(value), &mut json)?;
            self.shape.put(&field.entry);
            self.value(&json);
        }
        Ok(())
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

/// How a rest carries a field of a job's own type: as a column if Arrow has the type, and otherwise as JSON.
pub struct Typed {
    of: Type,
    is_column: bool,
    entry: Buffer,
}

impl Typed {
    pub fn new(name: &str, of: &Type) -> Self {
        let column = of.column(name);
        let is_column = carrier(&column).is_some_and(|carrier| is_carried_as(of, &carrier));
        let mut rest = RestBuilder::default();
        if is_column {
            rest.column(&column)
        } else {
            rest.member(name, kind::JSON)
        }
        Self { of: of.clone(), is_column, entry: rest.shape }
    }
}

fn is_carried_as(of: &Type, carrier: &Type) -> bool {
    let is_same_kind = std::mem::discriminant(of) == std::mem::discriminant(carrier);
    let mut parts = of.parts().zip(carrier.parts());
    (is_same_kind || *of == Type::Timestamp)
        && parts.all(|((of, _), (carrier, _))| is_carried_as(of, carrier))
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

/// Calls `each` with the type and value of every column of a rest.
pub(super) fn each_column(rest: &[u8], mut each: impl FnMut(&Type, &[u8]) -> Decoded<()>) -> Decoded<()> {
    let (shape, mut values) = split(rest)?;
    let mut shape = &rest[shape];
    while !shape.is_empty() {
        if let (_, Entry::Carried(kind)) = kind::read_entry(&mut shape)? {
            let value = take_sized(&mut values)?;
            if let Kind::Column(_, of) = kind {
                each(&of, value)?;
            }
        }
    }
    Ok(())
}

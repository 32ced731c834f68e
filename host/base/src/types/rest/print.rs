//! Prints the fields of a rest as JSON or as cells.

use jiter::Jiter;
use mrhost_wire::{Buffer, Decoded, Decoder, ValueDecoder};

use super::column::{write_column_cell, write_column_json};
use super::{BROKEN, Kind, Spread};
use crate::types::json::write_string;
use crate::types::{Type, scalar, write_cell, write_json};

impl Kind {
    /// Whether a value stands for none.
    pub fn is_null(&self, value: &[u8]) -> bool {
        match self {
            Self::Json => value == b"null",
            Self::Cell => value == [0],
            Self::Column(_, of) | Self::Declared(of) => matches!(of, Type::Option(_)) && value == [0],
        }
    }

    /// Whether a value is a number, which a spreadsheet should not take for text.
    pub fn is_number(&self, value: &[u8]) -> bool {
        match self {
            Self::Json => spells_number(value),
            Self::Cell => value.get(1..).is_some_and(|text| spells_number(text) && text.trim_ascii() == text),
            Self::Column(column, _) => column.data_type().is_numeric() && !self.is_null(value),
            Self::Declared(of) => of.without_options().is_number(),
        }
    }

    pub fn write_json(&self, value: &[u8], out: &mut Buffer) -> Decoded<()> {
        match self {
            _ if self.is_null(value) => out.put(b"null"),
            Self::Json => write_on_one_line(checked(value)?, out),
            Self::Cell => write_string(cell_text(value)?, out),
            Self::Column(column, of) => whole(value, |input| write_column_json(column, of, input, out))?,
            Self::Declared(of) => whole(value, |input| write_json(of, input, out))?,
        }
        Ok(())
    }

    /// Prints none as nothing, a string as its text, and anything with parts as JSON.
    pub fn write_cell(&self, value: &[u8], out: &mut Buffer) -> Decoded<()> {
        match self {
            _ if self.is_null(value) => {}
            Self::Json if value.starts_with(b"\"") && json_string(value, out) => {}
            Self::Json => write_on_one_line(checked(value)?, out),
            Self::Cell => out.put(cell_text(value)?.as_bytes()),
            Self::Column(column, of) => whole(value, |input| write_column_cell(column, of, input, out))?,
            Self::Declared(of) => whole(value, |input| write_cell(of, input, out))?,
        }
        Ok(())
    }
}

impl Spread {
    /// Prints the row that was opened last as a JSON object.
    pub fn write_json(&self, row: &[u8], out: &mut Buffer) -> Decoded<()> {
        out.push(b'{');
        for (index, (member, value)) in self.members().iter().zip(self.values(row)).enumerate() {
            if index > 0 {
                out.push(b',');
            }
            write_string(&member.name, out);
            out.push(b':');
            member.kind.write_json(value, out)?;
        }
        out.push(b'}');
        Ok(())
    }

    /// Prints each field of the row that was opened last, with a tab after it.
    pub fn write_text(&self, row: &[u8], out: &mut Buffer) -> Decoded<()> {
        for (member, value) in self.members().iter().zip(self.values(row)) {
            member.kind.write_cell(value, out)?;
            out.push(b'\t');
        }
        Ok(())
    }
}

/// Appends the text of a JSON string, and returns whether it is one. One with a lone surrogate has no text.
fn json_string(json: &[u8], out: &mut Buffer) -> bool {
    let start = out.len();
    let mut parser = Jiter::new(json);
    let read = parser.next_str().map(|text| out.put(text.as_bytes())).is_ok() && parser.finish().is_ok();
    if !read {
        out.truncate(start);
    }
    read
}

fn whole(value: &[u8], read: impl FnOnce(&mut ValueDecoder) -> Decoded<()>) -> Decoded<()> {
    let mut input = ValueDecoder(value);
    read(&mut input)?;
    input.finish()
}

pub(super) fn spells_number(text: &[u8]) -> bool {
    let mut parser = Jiter::new(text);
    parser.next_number_bytes().is_ok() && parser.finish().is_ok()
}

fn cell_text(value: &[u8]) -> Decoded<&str> {
    scalar::text(value.strip_prefix(&[1]).ok_or(BROKEN)?)
}

/// A guest can hand back any bytes, and they must not break the line that they are written into.
pub(super) fn checked(json: &[u8]) -> Decoded<&[u8]> {
    let text = scalar::text(json)?;
    let mut parser = Jiter::new(json).with_allow_inf_nan();
    // The first parser takes NaN, and the second lone surrogates and any depth.
    let valid = (parser.next_skip().is_ok() && parser.finish().is_ok())
        || serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
    if valid { Ok(json) } else { Err(BROKEN) }
}

/// In valid JSON a line break or tab is never inside a string, so it and the indentation after it can go.
pub(super) fn write_on_one_line(mut json: &[u8], out: &mut Buffer) {
    while let Some(at) = memchr::memchr3(b'\n', b'\r', b'\t', json) {
        out.put(&json[..at]);
        json = json[at..].trim_ascii_start();
    }
    out.put(json);
}

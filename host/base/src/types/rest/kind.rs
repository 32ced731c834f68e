//! What a field of a rest holds, and how a shape spells that.

use arrow_schema::{DataType, Field as Column, FieldRef};
use mrhost_wire::{Buffer, Decoded, Decoder, Encoder, ValueDecoder, ValueEncoder};

use super::BROKEN;
use crate::types::Type;
use crate::types::arrow::{carrier, children, fixed_size, with_children};

pub(super) const DECLARED: u8 = 0;
pub(super) const JSON: u8 = 1;
pub(super) const CELL: u8 = 2;
pub(super) const COLUMN: u8 = 4;
pub(super) const RENAMED: u8 = 5;

/// As deep as `--max-type-depth` can allow.
const MOST_DEPTH: u32 = 64;
/// Arrow parses the name of a type by recursion.
const LONGEST_TYPE_NAME: usize = 128;
/// A null takes one byte in a rest, and this much at most in a column.
const LARGEST_NULL: usize = 4 << 20;

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// The text of a JSON value, so that no number loses a digit.
    Json,
    /// A cell of CSV: 0 for none, or 1 and its text.
    Cell,
    /// A value of an Arrow column, in the value encoding of the type that carries it.
    Column(FieldRef, Type),
    /// A field that the struct names. Its value is not in the rest.
    Declared(Type),
}

/// What a shape says of a name.
pub enum Entry<'s> {
    /// The struct's field of this name stood here.
    Declared(&'s str),
    Carried(Kind),
}

impl Kind {
    /// None if a rest cannot carry the column.
    pub fn of_column(column: FieldRef) -> Option<Self> {
        let of = carrier(&column)?;
        let is_sound = of.validate(MOST_DEPTH).is_ok() && !has_large_null(column.data_type());
        is_sound.then_some(Self::Column(column, of))
    }
}

fn has_large_null(of: &DataType) -> bool {
    fixed_size(of) > LARGEST_NULL || children(of).iter().any(|child| has_large_null(child.data_type()))
}

/// Spells all of a column but its name.
pub(super) fn write_column(column: &Column, out: &mut Buffer) {
    let mut text = |text: &str| ValueEncoder(out).bytes(text.as_bytes());
    match column.data_type() {
        DataType::List(_) => text("list"),
        DataType::LargeList(_) => text("large list"),
        DataType::FixedSizeList(_, length) => text(&length.to_string()),
        DataType::Map(entry, _) => text(&format!("map {}", entry.name())),
        DataType::Struct(_) => text("struct"),
        leaf => text(&leaf.to_string()),
    }
    out.push(column.is_nullable().into());
    out.put_varint(column.metadata().len() as u64);
    for (key, value) in column.metadata() {
        ValueEncoder(out).bytes(key.as_bytes());
        ValueEncoder(out).bytes(value.as_bytes());
    }
    out.put_varint(children(column.data_type()).len() as u64);
    for child in children(column.data_type()) {
        ValueEncoder(out).bytes(child.name().as_bytes());
        write_column(child, out);
    }
}

fn read_column(name: &str, input: &mut ValueDecoder, depth: u32) -> Decoded<FieldRef> {
    let depth = depth.checked_sub(1).ok_or(BROKEN)?;
    let type_name = input.text()?;
    let is_nullable = input.flag()?;
    let metadata: Vec<_> =
        (0..input.list()?).map(|_| Ok((input.text()?, input.text()?))).collect::<Decoded<_>>()?;
    let parts: Vec<_> =
        (0..input.list()?).map(|_| read_column(input.text()?, input, depth)).collect::<Decoded<_>>()?;
    let of = match (type_name, &parts[..]) {
        ("struct", _) => DataType::Struct(parts.into()),
        ("list", [item]) => DataType::List(item.clone()),
        ("large list", [item]) => DataType::LargeList(item.clone()),
        (length, [item]) => DataType::FixedSizeList(item.clone(), length.parse().map_err(|_| BROKEN)?),
        (_, [_, _]) if let Some(entry) = type_name.strip_prefix("map ") => {
            with_children(&DataType::Map(Column::new(entry, DataType::Null, false).into(), false), parts)
        }
        (leaf, []) if leaf.len() <= LONGEST_TYPE_NAME => leaf.parse().map_err(|_| BROKEN)?,
        _ => return Err(BROKEN),
    };
    let metadata: arrow_schema::Metadata = metadata.into_iter().collect();
    Ok(Column::new(name, of, is_nullable).with_metadata(metadata).into())
}

/// Takes a name, and what is said of it, off the front of a shape.
pub(super) fn read_entry<'s>(shape: &mut &'s [u8]) -> Decoded<(&'s str, Entry<'s>)> {
    let mut input = ValueDecoder(shape);
    let name = input.text()?;
    let entry = match input.unsigned(1)? as u8 {
        DECLARED => Entry::Declared(name),
        RENAMED => Entry::Declared(input.text()?),
        JSON => Entry::Carried(Kind::Json),
        CELL => Entry::Carried(Kind::Cell),
        COLUMN => Entry::Carried(Kind::of_column(read_column(name, &mut input, MOST_DEPTH)?).ok_or(BROKEN)?),
        _ => return Err(BROKEN),
    };
    *shape = input.0;
    Ok((name, entry))
}

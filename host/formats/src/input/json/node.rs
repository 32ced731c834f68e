//! Reads a JSON value as a declared type, in one pass.

use jiter::Peek;
use mrhost_wire::{Buffer, Encoder, KeyEncoder, ValueDecoder, ValueEncoder};

use super::cursor::{Cursor, shown};
use super::names::Names;
use super::object::{Object, Sighting};
use crate::input::InputOptions;
use crate::input::cell::{self, PlainReader, Spelling};
use crate::input::names::same_name;
use mrhost_base::types::{Field, Type, transcode};

/// The reader for one place in a type.
pub struct Node<'t> {
    of: &'t Type,
    spelling: Spelling<'t>,
    is_json: bool,
    /// For a number or a truth value.
    literal: PlainReader,
    /// For what a string spells.
    quoted: PlainReader,
    /// One for each of the type's parts.
    parts: Vec<Node<'t>>,
    /// For a struct.
    object: Option<Box<Object<'t>>>,
}

impl<'t> Node<'t> {
    /// The outermost struct gets `options`, since `--column` can rename its fields.
    pub fn new(of: &'t Type, spelling: Spelling<'t>, names: &Names, options: Option<&InputOptions>) -> Self {
        let part = |(part, field): (_, Option<&Field>)| {
            let own = field.zip(options).map(|(field, options)| spelling.of_field(&field.name, options));
            Self::new(part, own.unwrap_or(spelling), names, None)
        };
        Self {
            of,
            spelling,
            is_json: of.is_json(),
            literal: PlainReader::new(of, spelling.for_numbers()),
            quoted: PlainReader::new(of, spelling),
            parts: of.parts().map(part).collect(),
            object: match of {
                Type::Struct { fields, .. } => {
                    Some(Object::new(fields, names, options, spelling.is_guessed).into())
                }
                _ => None,
            },
        }
    }

    /// Appends the value encoding of `text`, which is one value.
    #[inline]
    pub fn read_all(&mut self, text: &[u8], out: &mut Buffer) -> Result<(), String> {
        let mut json = Cursor::new(text, 0);
        let kind = json.peek()?;
        self.read(&mut json, kind, out)?;
        json.finish()
    }

    /// Appends the value at `json`, or for null what the field has in its place.
    #[inline(always)]
    pub fn read_field(
        &mut self,
        field: &Field,
        json: &mut Cursor,
        kind: Peek,
        out: &mut Buffer,
    ) -> Result<(), String> {
        if !self.is_null(kind) {
            let read = self.read(json, kind, out);
            return read.map_err(|why| self.spelling.advise(format!("field `{}`: {why}", field.name)));
        }
        json.skip(kind)?;
        out.put(
            field.when_missing().ok_or_else(|| format!("the field `{}` is missing or null", field.name))?,
        );
        Ok(())
    }

    /// Python writes NaN for a missing value of any type.
    #[inline(always)]
    fn is_null(&self, kind: Peek) -> bool {
        kind == Peek::Null
            || (kind == Peek::NaN && !matches!(self.of.without_options(), Type::F32 | Type::F64))
    }

    fn read(&mut self, json: &mut Cursor, kind: Peek, out: &mut Buffer) -> Result<(), String> {
        match (self.of, kind) {
            (Type::Text, Peek::String) => ValueEncoder(out).bytes(json.string()?.as_bytes()),
            (Type::Unit, _) if !self.spelling.is_guessed => _ = json.skip(kind)?,
            (Type::Option(_), _) if self.is_null(kind) => {
                json.skip(kind)?;
                out.push(0);
            }
            (Type::Option(_), _) => {
                out.push(1);
                self.parts[0].read(json, kind, out)?;
            }
            _ if self.is_json => json.skip(kind).map(|value| ValueEncoder(out).bytes(&json.text[value]))?,
            _ if self.spelling.is_guessed && !self.is_of_kind(kind) => {
                return Err(self.unfit(json.text, json.place()));
            }
            (_, Peek::String) => self.read_string(json.string()?, out)?,
            (_, Peek::Object) if let Some(object) = &mut self.object => {
                self.spelling.check_size(out.len())?;
                object.read(&mut self.parts, json, out)?;
            }
            (Type::List(_), Peek::Array) => self.read_list(json, out)?,
            (_, Peek::Array | Peek::Object) => self.read_other_container(json, kind, out)?,
            _ => self.read_literal(json, kind, out)?,
        }
        Ok(())
    }

    /// Whether its type may have been guessed from values of this kind.
    #[inline(always)]
    fn is_of_kind(&self, kind: Peek) -> bool {
        match self.of {
            Type::Text | Type::Date | Type::Timestamp => kind == Peek::String,
            Type::Struct { .. } => kind == Peek::Object,
            _ => kind != Peek::String,
        }
    }

    fn read_string(&self, text: &str, out: &mut Buffer) -> Result<(), String> {
        if self.quoted.read(text.as_bytes(), text.len(), out) {
            return Ok(());
        }
        cell::parse_string(text, self.of, self.spelling, out)
    }

    #[inline(always)]
    fn read_literal(&self, json: &mut Cursor, kind: Peek, out: &mut Buffer) -> Result<(), String> {
        let value = json.skip(kind)?;
        if kind != Peek::Null && self.literal.read(&json.text[value.start..], value.len(), out) {
            return Ok(());
        }
        if kind == Peek::Null || !self.parts.is_empty() || self.of.is_row() {
            return Err(self.unfit(json.text, value.start));
        }
        cell::parse(&String::from_utf8_lossy(&json.text[value]), self.of, self.spelling.for_numbers(), out)
    }

    fn read_list(&mut self, json: &mut Cursor, out: &mut Buffer) -> Result<(), String> {
        let start = out.len();
        out.push(0);
        let mut count = 0;
        let mut item = json.first_item()?;
        while let Some(kind) = item {
            self.spelling.check_size(out.len())?;
            self.parts[0].read(json, kind, out)?;
            count += 1;
            item = json.next_item()?;
        }
        if count < 0x80 {
            out[start] = count as u8;
        } else {
            out.splice_varints(start, 1, &[count]);
        }
        Ok(())
    }

    #[inline(never)]
    fn read_other_container(
        &mut self,
        json: &mut Cursor,
        kind: Peek,
        out: &mut Buffer,
    ) -> Result<(), String> {
        match (self.of, kind) {
            (Type::Map(entry), Peek::Object) => self.read_map(&entry[0], json, out),
            (Type::Enum { variants, .. }, Peek::Object) => self.read_variant(variants, json, out),
            (Type::Tuple(_) | Type::Struct { .. }, _) => self.read_by_position(json, kind, out),
            (Type::Text, _) => json.skip(kind).map(|value| ValueEncoder(out).bytes(&json.text[value])),
            _ => Err(self.unfit(json.text, json.place())),
        }
    }

    fn read_map(&mut self, key: &Type, json: &mut Cursor, out: &mut Buffer) -> Result<(), String> {
        let mut members = Vec::new();
        json.each_member(|name, value| members.push((name, value)))?;
        let spelling = self.spelling;
        let write = |(name, value): (String, usize), out: &mut Buffer| {
            self.parts[0].read_string(&name, out)?;
            let mut json = Cursor::new(json.text, value);
            let kind = json.peek()?;
            self.parts[1].read(&mut json, kind, out)
        };
        write_map(key, members.into_iter(), write, spelling, out)
    }

    /// A variant is an object with one member, which has its name.
    fn read_variant(
        &mut self,
        variants: &[Field],
        json: &mut Cursor,
        out: &mut Buffer,
    ) -> Result<(), String> {
        let (text, start, of) = (json.text, json.place(), self.of);
        let no_variant = || format!("`{}` is no variant of {of}", shown(text, start));
        let exact = |name: &str| variants.iter().position(|variant| variant.name == name);
        let named =
            |name| exact(name).or_else(|| variants.iter().position(|variant| same_name(name, &variant.name)));
        let index = json.first_key()?.and_then(named).ok_or_else(no_variant)?;
        ValueEncoder(out).unsigned(index as u64, 4);
        let kind = json.peek()?;
        self.parts[index].read(json, kind, out)?;
        json.next_key()?.map_or(Ok(()), |_| Err(no_variant()))
    }

    fn read_by_position(
        &mut self,
        json: &mut Cursor,
        container: Peek,
        out: &mut Buffer,
    ) -> Result<(), String> {
        let (text, start, of) = (json.text, json.place(), self.of);
        let miscounted =
            || format!("`{}` does not have the {} items of {of}", shown(text, start), of.parts().count());
        let step = |json: &mut Cursor, is_first| match (container, is_first) {
            (Peek::Array, true) => json.first_item().map(|item| item.is_some()),
            (Peek::Array, false) => json.next_item().map(|item| item.is_some()),
            (_, true) => json.first_key().map(|key| key.is_some()),
            (_, false) => json.next_key().map(|key| key.is_some()),
        };
        let mut has_item = step(json, true)?;
        for ((number, node), (_, field)) in (1..).zip(&mut self.parts).zip(of.parts()) {
            if !has_item {
                return Err(miscounted());
            }
            let kind = json.peek()?;
            match field {
                Some(field) => node.read_field(field, json, kind, out)?,
                None => node.read(json, kind, out).map_err(|why| format!("item {number}: {why}"))?,
            }
            has_item = step(json, false)?;
        }
        if has_item { Err(miscounted()) } else { Ok(()) }
    }

    #[cold]
    fn unfit(&self, text: &[u8], start: usize) -> String {
        format!("`{}` is no {}", shown(text, start), self.of)
    }

    /// A name that was taken for a field's, and another spelling of it that has turned up since.
    pub fn rival_names(&self) -> Option<&[String; 2]> {
        let own = self.object.as_ref().and_then(|object| object.rival_names.as_ref());
        own.or_else(|| self.parts.iter().find_map(Self::rival_names))
    }

    /// Adds what has been seen of each field, at any depth, that a record can do without.
    pub fn sightings(&self, prefix: &str, all: &mut Vec<Sighting>) {
        if let Some(object) = &self.object {
            object.sightings(prefix, all);
        }
        for (node, (_, field)) in self.parts.iter().zip(self.of.parts()) {
            node.sightings(&field.map_or(prefix.into(), |field| format!("{prefix}{}.", field.name)), all);
        }
    }
}

/// Appends a map whose entries `write` encodes, in the order of their keys. Of equal keys the last counts.
fn write_map<T>(
    key: &Type,
    entries: impl Iterator<Item = T>,
    mut write: impl FnMut(T, &mut Buffer) -> Result<(), String>,
    spelling: Spelling,
    out: &mut Buffer,
) -> Result<(), String> {
    let mut sorted = std::collections::BTreeMap::new();
    let mut size = out.len();
    let mut bytes = Buffer::new();
    let mut order = Buffer::new();
    for entry in entries {
        bytes.clear();
        order.clear();
        write(entry, &mut bytes)?;
        size += bytes.len();
        spelling.check_size(size)?;
        transcode(key, &mut ValueDecoder(&bytes), &mut KeyEncoder(&mut order))
            .map_err(|malformed| malformed.to_string())?;
        sorted.insert(order.to_vec(), bytes.to_vec());
    }
    ValueEncoder(out).list(sorted.len());
    sorted.values().for_each(|bytes| out.put(bytes));
    Ok(())
}

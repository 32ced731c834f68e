//! Converts columns to the types that a mapper declares, a row at a time.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_schema::{DataType, Field as Column};
use mrhost_base::error::excerpt;
use mrhost_base::types::arrow::{carrier, children, decoded};
use mrhost_base::types::rest::Kind;
use mrhost_base::types::{Field, Scalar, Type, transcode};
use mrhost_wire::{Buffer, Decoder, Encoder, KeyEncoder, ValueDecoder, ValueEncoder};

use super::rest::{Rest, sized};
use super::{held_type, match_members};
use crate::columns::{Encode, carried, conform_exactly, each_item, list_parts, or_null};
use crate::input::InputFile;
use crate::input::cell::{self, Spelling};
use crate::input::names::has_rest;

pub struct Converter<'f> {
    pub file: &'f InputFile,
    /// Counts the values in which invalid text is replaced.
    pub replaced: Rc<Cell<u64>>,
}

impl<'f> Converter<'f> {
    fn most(&self) -> usize {
        self.file.input.limits.expanded_size()
    }

    /// What writes a struct. `column` gives each field's values, if it has any, and `rest` writes the bytes of a rest.
    pub fn row<'c>(
        &self,
        fields: &[Field],
        column: impl Fn(usize) -> Option<(&'c ArrayRef, &'c Column)>,
        rest: Option<Encode<'f>>,
    ) -> Encode<'f> {
        let rest = rest.map(Rc::new);
        let part = |(index, field): (usize, &Field)| -> Encode<'f> {
            let missing = field.when_missing().map(Vec::from);
            match (column(index), rest.clone()) {
                (_, Some(rest)) if field.of == Type::Rest => Box::new(move |row, out| sized(&rest, row, out)),
                (Some((array, column)), _) => self.value(array, column, &field.of, missing),
                (None, _) => Box::new(move |_, out| {
                    out.put(missing.as_deref().unwrap_or_default());
                    Ok(())
                }),
            }
        };
        let parts: Vec<Encode> = fields.iter().enumerate().map(part).collect();
        let names: Vec<String> = fields.iter().map(|field| excerpt(&field.name)).collect();
        Box::new(move |row, out| {
            for (part, name) in parts.iter().zip(&names) {
                part(row, out).map_err(|why| format!("column `{name}`: {why}"))?;
            }
            Ok(())
        })
    }

    /// What writes the values of `array` as `declared`, and `null` for a null.
    fn value(&self, array: &ArrayRef, column: &Column, declared: &Type, null: Option<Vec<u8>>) -> Encode<'f> {
        let mut of = declared;
        let mut options = 0;
        while let Type::Option(inside) = of {
            of = inside;
            options += 1;
        }
        // Where the types do not fit at all, nulls can still be read.
        let present =
            self.present(array, column, of).unwrap_or_else(|why| Box::new(move |_, _| Err(why.clone())));
        or_null(array, null.or((options > 0).then(|| vec![0])), options, present)
    }

    fn present(&self, array: &ArrayRef, column: &Column, of: &Type) -> Result<Encode<'f>, String> {
        let parts = children(array.data_type());
        let most = self.most();
        Ok(match (of, array.data_type(), list_parts(array)) {
            _ if parts.is_empty() => self.scalar(array, column, of)?,
            (Type::List(item), list, Some((offsets, items))) if list.is_list() => {
                let item = self.value(&items[0], &parts[0], item, None);
                Box::new(move |row, out| each_item(&offsets, row, most, out, &item))
            }
            (Type::Map(entry), DataType::Map(..), Some((offsets, sides))) => {
                let [key, value] =
                    [0, 1].map(|side| self.value(&sides[side], &parts[side], &entry[side], None));
                let key_type = entry[0].clone();
                Box::new(move |row, out| {
                    let mut entries = Buffer::new();
                    let mut sorted = BTreeMap::new();
                    each_item(&offsets, row, most, &mut entries, |item, entries| {
                        let start = entries.len();
                        key(item, entries)?;
                        let mut order = Buffer::new();
                        transcode(
                            &key_type,
                            &mut ValueDecoder(&entries[start..]),
                            &mut KeyEncoder(&mut order),
                        )
                        .map_err(|malformed| malformed.to_string())?;
                        value(item, entries)?;
                        sorted.insert(order.to_vec(), start..entries.len());
                        Ok(())
                    })?;
                    ValueEncoder(out).list(sorted.len());
                    sorted.into_values().for_each(|entry| out.put(&entries[entry]));
                    Ok(())
                })
            }
            (Type::Struct { fields, .. }, DataType::Struct(_), _) => {
                let arrays = array.as_struct().columns();
                let matched = match_members(fields, parts, &self.file.input.options)?;
                let rest = || {
                    let all: Vec<_> = arrays.iter().cloned().map(Some).collect();
                    let stated = children(column.data_type());
                    Rest::new(stated, stated, fields, &matched)?.encoder(&all, array.len(), most)
                };
                let rest = has_rest(fields).then(rest).transpose()?;
                self.row(
                    fields,
                    |field| matched[field].map(|member| (&arrays[member], &*parts[member])),
                    rest,
                )
            }
            (Type::Tuple(items), DataType::Struct(_), _) if items.len() == parts.len() => self.row(
                &of.columns("item"),
                |item| Some((array.as_struct().column(item), &*parts[item])),
                None,
            ),
            _ => return Err(format!("{} cannot be read as {of}", excerpt(column.data_type().to_string()))),
        })
    }

    /// Converts a whole array if no value is lost, and otherwise reads each value as its text would be read.
    fn scalar(&self, array: &ArrayRef, column: &Column, of: &Type) -> Result<Encode<'f>, String> {
        let required = column.clone().with_data_type(decoded(array.data_type()).clone()).with_nullable(false);
        let is_scalar = !of.is_row() && !matches!(of, Type::Enum { .. } | Type::List(_) | Type::Map(_));
        let exact = is_scalar.then(|| conform_exactly(array, &held_type(of.column("").data_type())));
        if let Some(exact) = exact.flatten() {
            return carried(&exact, &required, usize::MAX);
        }
        let stored = carried(array, &required, usize::MAX)?;
        let stored_type =
            carrier(&required).ok_or_else(|| format!("{} cannot be read", column.data_type()))?;
        let is_text = stored_type.is_bare() && !column.data_type().is_decimal() && !is_uuid(column);
        let kind = Kind::Column(required.into(), stored_type);
        let (file, of, replaced) = (self.file, of.clone(), self.replaced.clone());
        let scratch = RefCell::new([Buffer::new(), Buffer::new()]);
        Ok(Box::new(move |row, out| {
            let [value, text] = &mut *scratch.borrow_mut();
            value.clear();
            stored(row, value)?;
            if is_text {
                let bytes = ValueDecoder(value).bytes().map_err(|malformed| malformed.to_string())?;
                let mut count = 0;
                cell::convert(Scalar::Bytes(bytes), &of, file, &mut count, out)?;
                replaced.update(|before| before + count);
                return Ok(());
            }
            text.clear();
            kind.write_cell(value, text).map_err(|malformed| malformed.to_string())?;
            cell::parse(
                &String::from_utf8_lossy(text),
                &of,
                Spelling::new(&file.input, false).for_numbers(),
                out,
            )
        }))
    }
}

fn is_uuid(column: &Column) -> bool {
    column.extension_type_name() == Some(mrhost_base::types::arrow::UUID)
}

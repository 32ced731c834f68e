//! Gives a mapper's fields the columns of the folders, named `column=value`, that hold a file.
//!
//! The value becomes the field's default for that file, so no reader needs to know of folders, and a column in the
//! file itself comes first.

use std::sync::Arc;

use mrhost_wire::{Buffer, Decoded, Decoder, ValueDecoder};

use super::batch::{Batch, Reader};
use super::cell::{self, Spelling};
use super::columns::is_from_folder;
use super::spec::Input;
use mrhost_base::error::{Result, error, excerpt};
use mrhost_base::types::rest::RestEditor;
use mrhost_base::types::{Field, Type, skip};
use mrhost_storage::{FolderColumn, folder_columns};

/// `input` as it is for the file at `path`.
pub fn input_for(input: &Arc<Input>, path: &str) -> Result<Arc<Input>> {
    let Type::Struct { name, fields } = &input.of else { return Ok(input.clone()) };
    let mut columns = folder_columns(path);
    if input.of.fields_with_rest().is_none() {
        columns.retain(|column| fields.iter().any(|field| is_from_folder(field, column, &input.options)));
    }
    if columns.is_empty() {
        return Ok(input.clone());
    }
    let mut fields = fields.clone();
    for field in &mut fields {
        if let Some(column) = columns.iter().rfind(|column| is_from_folder(field, column, &input.options)) {
            let value = encode(column.value.as_deref(), field, input).map_err(|why| {
                let column = excerpt(&column.name);
                error!(
                    Input,
                    "{path}: the folder of `{column}` does not fit the field `{}`: {why}", field.name
                )
            });
            field.default = Some(value?);
        }
    }
    let mut own = Input::clone(input);
    own.of = Type::Struct { name: name.clone(), fields };
    own.options.folders = columns;
    Ok(Arc::new(own))
}

/// Reads a folder's value as a cell is read.
fn encode(text: Option<&str>, field: &Field, input: &Input) -> Result<Vec<u8>, String> {
    let text = text.filter(|text| !input.options.nulls.iter().any(|null| null == text));
    let is_text = field.of.without_options().is_bare();
    let text = match (text.filter(|text| is_text || !text.is_empty()), field.when_missing()) {
        (Some(text), _) => text,
        (None, Some(missing)) => return Ok(missing.into()),
        (None, None) if is_text => "",
        (None, None) => return Err("it stands for null, and the field is not optional".into()),
    };
    // The flags may tell how the file spells dates and numbers, and not how the folder does.
    let mut value = Buffer::new();
    if cell::parse(text, &field.of, Spelling::MACHINE, &mut value).is_err() {
        value.clear();
        cell::parse(text, &field.of, Spelling::new(input, false), &mut value)?;
    }
    Ok(value.to_vec())
}

/// Has `reader` put the folders' other columns into the rest of each record, if the mapper takes one.
pub fn add_to_rest<'r>(reader: Box<dyn Reader + 'r>, input: &'r Input) -> Box<dyn Reader + 'r> {
    let options = &input.options;
    let fields = input.of.fields_with_rest().unwrap_or_default();
    let is_other =
        |column: &&FolderColumn| !fields.iter().any(|field| is_from_folder(field, column, options));
    let columns: Vec<_> = options.folders.iter().filter(is_other).collect();
    match fields.iter().position(|field| field.of == Type::Rest) {
        Some(rest) if !columns.is_empty() => {
            Box::new(Widened { reader, before: &fields[..rest], columns, editor: RestEditor::default() })
        }
        _ => reader,
    }
}

struct Widened<'r> {
    reader: Box<dyn Reader + 'r>,
    /// The fields that precede the rest.
    before: &'r [Field],
    columns: Vec<&'r FolderColumn>,
    editor: RestEditor,
}

impl Widened<'_> {
    fn widen(&mut self, record: &[u8], out: &mut Buffer) -> Decoded<()> {
        let mut input = ValueDecoder(record);
        for field in self.before {
            skip(&field.of, &mut input)?;
        }
        out.put(&record[..record.len() - input.remaining()]);
        let mut lacking = self.columns.clone();
        let rest = self.editor.copy(input.bytes()?, |name, _, _| {
            lacking.retain(|column| !column.name.eq_ignore_ascii_case(name));
            Ok(true)
        })?;
        for column in lacking {
            rest.cell(&column.name, column.value.as_deref());
        }
        rest.finish(out);
        out.put(input.0);
        Ok(())
    }
}

impl Reader for Widened<'_> {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let has_read = self.reader.read(batch)?;
        if has_read && !batch.overflows() {
            let records = std::mem::replace(&mut batch.data, Buffer::new());
            for entry in std::mem::take(&mut batch.entries) {
                batch.push(entry.offset, false, |_, out| {
                    self.widen(&records[entry.range()], out).map_err(|malformed| malformed.to_string())
                });
            }
        }
        Ok(has_read)
    }
}

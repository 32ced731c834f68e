//! Gives a mapper's fields the columns of the folders, named `column=value`, that hold a file.
//!
//! The value becomes the field's default for that file, so no reader needs to know of folders.

use std::sync::Arc;

use mrhost_wire::batch::take_sized;
use mrhost_wire::{Buffer, Decoded, Decoder, ValueDecoder};

use super::batch::{Batch, Reader, Rests};
use super::cell::{self, Spelling};
use super::names::is_from_folder;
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
            let value = note_zone(column, field, path, input)
                .and_then(|()| encode(value_for(column, field, path), field, input));
            let value = value.map_err(|why| {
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

/// The value encoding of what the folders of the file at `path` give each field of `input`, if anything.
pub fn folder_values(input: &Arc<Input>, path: &str) -> Result<Vec<Option<Vec<u8>>>> {
    Ok(input_for(input, path)?.fields().into_iter().map(|field| field.default).collect())
}

/// A time in a folder's name mostly has no zone. Spark's stands for an instant all the same, in a zone that it does not say.
fn note_zone(column: &FolderColumn, field: &Field, path: &str, input: &Input) -> Result<(), String> {
    let Some(time) = column.value.as_deref().filter(|_| *field.of.without_options() == Type::Timestamp)
    else {
        return Ok(());
    };
    let has_zone = time.parse::<jiff::Timestamp>().is_ok();
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_sparks = name.starts_with("part-") && name.contains(".c00");
    if is_sparks && !has_zone && input.options.time_format.is_none() {
        return Err(
            "Spark wrote it in its own time zone, which it does not name; declare the field as text, \
             or take the time as it stands with --time-format '%F %T'"
                .into(),
        );
    }
    input.census.note_timestamps(has_zone);
    Ok(())
}

/// DuckDB wrote `NULL` for null, and now writes it for that word. A field of text that cannot be null takes the word.
fn value_for<'c>(column: &'c FolderColumn, field: &Field, path: &str) -> Option<&'c str> {
    let is_word = field.of.is_bare() && path.contains(&format!("{}=NULL/", column.name));
    column.value.as_deref().or(is_word.then_some("NULL"))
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
    let fields = input.of.fields_with_rest().unwrap_or_default();
    match fields.iter().position(|field| field.of == Type::Rest) {
        Some(rest) if !input.options.folders.is_empty() => {
            Box::new(Widened { reader, before: &fields[..rest], widener: Widener::new(input) })
        }
        _ => reader,
    }
}

/// The same for rests that come after their rows.
pub fn add_to_rests<'r>(rests: Box<dyn Rests + 'r>, input: &'r Input) -> Box<dyn Rests + 'r> {
    if input.options.folders.is_empty() {
        return rests;
    }
    Box::new(WidenedRests { rests, widener: Widener::new(input), scratch: Default::default() })
}

struct Widener<'r> {
    /// Each folder's column, and the field that takes it, if one does.
    columns: Vec<(&'r FolderColumn, Option<&'r Field>)>,
    editor: RestEditor,
}

impl<'r> Widener<'r> {
    fn new(input: &'r Input) -> Self {
        let fields = input.of.fields_with_rest().unwrap_or_default();
        let taker = |column| fields.iter().find(|field| is_from_folder(field, column, &input.options));
        let columns = input.options.folders.iter().map(|column| (column, taker(column))).collect();
        Self { columns, editor: RestEditor::default() }
    }

    /// Appends the value encoding of `rest`, with the folders' columns in the place of any of their names.
    fn widen(&mut self, rest: &[u8], out: &mut Buffer) -> Decoded<()> {
        let is_given =
            |name: &str| self.columns.iter().any(|(column, _)| column.name.eq_ignore_ascii_case(name));
        let rest = self.editor.copy(rest, |name, _, _| Ok(!is_given(name)))?;
        for (column, taker) in &self.columns {
            match taker {
                Some(field) => rest.declared(&column.name, &field.name),
                None => rest.cell(&column.name, column.value.as_deref()),
            }
        }
        rest.finish(out);
        Ok(())
    }
}

struct WidenedRests<'r> {
    rests: Box<dyn Rests + 'r>,
    widener: Widener<'r>,
    scratch: [Buffer; 2],
}

impl Rests for WidenedRests<'_> {
    fn select(&mut self, rows: Vec<u64>, onward: u64) {
        self.rests.select(rows, onward);
    }

    fn write(&mut self, row: u64, floor: u64, out: &mut Buffer) -> Result<()> {
        self.scratch.iter_mut().for_each(Buffer::clear);
        let [own, widened] = &mut self.scratch;
        self.rests.write(row, floor, own)?;
        self.widener.widen(own, widened)?;
        out.put(take_sized(&mut &widened[..])?);
        Ok(())
    }
}

struct Widened<'r> {
    reader: Box<dyn Reader + 'r>,
    /// The fields that precede the rest.
    before: &'r [Field],
    widener: Widener<'r>,
}

impl Widened<'_> {
    fn widen(&mut self, record: &[u8], out: &mut Buffer) -> Decoded<()> {
        let mut input = ValueDecoder(record);
        for field in self.before {
            skip(&field.of, &mut input)?;
        }
        out.put(&record[..record.len() - input.remaining()]);
        self.widener.widen(input.bytes()?, out)?;
        out.put(input.0);
        Ok(())
    }
}

impl Reader for Widened<'_> {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let has_read = self.reader.read(batch)?;
        if has_read && !batch.overflows() && !batch.has_references {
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

//! Prints any inputs in any format of output.

use std::io::Write;

use mrhost_base::error::{Result, fail};
use mrhost_base::types::rest::{Kind, Member};
use mrhost_base::types::{Field, Pair, Type};
use mrhost_storage::{FolderColumn, Found, folder_columns};
use mrhost_wire::{Buffer, Encoder, ValueEncoder};

use super::data::{Data, Viewer};
use crate::input::{InputFile, stated_schema};
use crate::output::{Layout, Renderer, Workspace, Writer};
use crate::{Format, FormatName};

impl Viewer {
    pub fn print(&self, inputs: Vec<Found>, format: FormatName, out: &mut (dyn Write + Send)) -> Result<()> {
        let mut all: Vec<Data> = inputs.into_iter().map(|found| self.open(found)).collect::<Result<_>>()?;
        let Some(first) = all.first() else { return Ok(()) };
        let stored = first.pair.clone();
        if let Some(other) = all.iter().find(|other| stored.difference(&other.pair).is_some()) {
            let (name, other_name) = (&first.source.name, &other.source.name);
            fail!(
                Input,
                "{name} holds {stored}, but {other_name} holds {}; print them one at a time",
                other.pair
            );
        }
        // A table's rows come with the columns of their folders.
        let are_tables = all.iter().all(Data::is_table);
        let folders = if are_tables { Vec::new() } else { folder_names(&all) };
        let pair = with_columns(&stored, &folders);
        let mut layout = Layout::new(format, &pair)?;
        if are_tables {
            self.survey_tables(&all, &mut layout)?;
        }

        let workspace =
            Workspace { control: self.control.clone(), pool: None, temp_dir: std::env::temp_dir() };
        let mut writer = Writer::new(&layout, "the output", out, &workspace)?;
        let mut renderer = Renderer::new(&layout, &self.control);
        let sink = &mut |rendered: &[u8]| writer.write(rendered);
        let mut left = self.limit.unwrap_or(u64::MAX);
        let [mut row, mut pairs, mut scratch] = [const { Buffer::new() }; 3];
        for data in &mut all {
            let folder_values = encode_folders(&folders, &folder_columns(&data.source.name));
            let of = if data.has_pairs() {
                Type::Tuple(vec![stored.key.clone(), stored.value.clone()])
            } else {
                stored.value.clone()
            };
            let is_typed = data.is_table() && !data.is_untyped();
            self.read(data, &of, &mut left, |record| {
                row.clear();
                pairs.clear();
                if of.is_bare() {
                    ValueEncoder(&mut row).bytes(record)
                } else {
                    row.put(record)
                }
                row.put(&folder_values);
                pair.write_pair(&row, &mut scratch, &mut pairs)?;
                renderer.batch(&pairs, sink)?;
                // A value that cannot be printed is then blamed on its own row.
                if is_typed { renderer.flush(sink) } else { Ok(()) }
            })?;
        }
        renderer.flush(sink)?;
        writer.finish()
    }

    /// Tells `layout` what the starts of some tables show.
    fn survey_tables(&self, all: &[Data], layout: &mut Layout) -> Result<()> {
        let input = self.input(all[0].pair.value.clone());
        for data in all.iter().filter(|data| !data.source.is_generated()) {
            InputFile::open(&self.input_for(data, &input.of), data.source.clone())?;
        }
        self.census.settle()?;
        let united = self.census.united()?;
        let typed = united.columns.into_iter().filter_map(|column| {
            Some(Member { name: column.name().clone(), kind: Kind::of_column(column)? })
        });
        layout.columns_if_empty =
            typed.chain(united.header.into_iter().map(|name| Member { name, kind: Kind::Cell })).collect();

        let names = |data: &Data| {
            folder_columns(&data.source.name).into_iter().map(|column| column.name).collect::<Vec<_>>()
        };
        let guesses = layout.format.takes_batches() && all.iter().any(Data::is_untyped);
        layout.has_same_columns = match all {
            [only] if only.is_untyped() => only.format != Format::Jsonl && !guesses,
            _ => all.iter().all(|data| !data.is_untyped() && names(data) == names(&all[0])),
        };
        if let [only @ Data { format: Format::Parquet, .. }] = all {
            layout.about = stated_schema(only.format, &input, &only.source)?.metadata;
        }
        layout.guessing = guesses.then_some(input);
        Ok(())
    }
}

fn folder_names(all: &[Data]) -> Vec<String> {
    let mut names = Vec::new();
    for column in all.iter().flat_map(|data| folder_columns(&data.source.name)) {
        if !names.contains(&column.name) {
            names.push(column.name);
        }
    }
    names
}

/// `pair` with further columns of text after those of its value.
fn with_columns(pair: &Pair, names: &[String]) -> Pair {
    if names.is_empty() {
        return pair.clone();
    }
    let mut fields = pair.value.columns("value");
    fields.extend(names.iter().map(|name| Field::new(name, Type::Option(Type::Text.into()))));
    Pair { key: pair.key.clone(), value: Type::Struct { name: "Row".into(), fields } }
}

/// The value that a file's `folders` give each of those columns.
fn encode_folders(names: &[String], folders: &[FolderColumn]) -> Buffer {
    let mut values = Buffer::new();
    for name in names {
        let value =
            folders.iter().find(|folder| folder.name == *name).and_then(|folder| folder.value.as_ref());
        values.push(value.is_some().into());
        if let Some(text) = value {
            ValueEncoder(&mut values).bytes(text.as_bytes());
        }
    }
    values
}

//! Finds the columns of an input that is read as a table.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_schema::{Field as Column, FieldRef};
use mrhost_base::error::{Result, error, excerpt, fail, nearest};
use mrhost_base::types::arrow::{carrier, declared};
use mrhost_base::types::rest::Kind;
use mrhost_base::types::{Field, Type};
use mrhost_storage::{Found, Source, folder_columns};
use rayon::prelude::*;

use super::columns::Columns;
use super::data::{Data, Viewer};
use crate::Format;
use crate::columns::unite_by_name;
use crate::input::{Guess, Guessed, stated_schema};

/// Types are guessed from so many files, spread over the input, and from at least so many rows of each.
const SAMPLED_FILES: usize = 64;
const LEAST_ROWS: u64 = 200;

pub struct TableSchema {
    /// Each as a reader is asked for it, and as the table has it.
    pub columns: Vec<Guessed>,
    pub kind: TableKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TableKind {
    /// Each record is the one column.
    Bare,
    /// CSV and JSON.
    Guessed,
    /// Parquet and Avro.
    Stated,
    /// The format has types of the contract.
    Declared,
}

impl Data {
    fn kind(&self) -> TableKind {
        match self.format {
            _ if self.is_untyped() => TableKind::Guessed,
            Format::Parquet | Format::Avro => TableKind::Stated,
            Format::Records | Format::Sequence | Format::Warc => TableKind::Declared,
            _ => TableKind::Bare,
        }
    }
}

impl Viewer {
    /// The columns of `files` and their folders. `stated` overrule what would be guessed from `sample` rows.
    pub fn table_schema(&self, files: &[Source], stated: &[FieldRef], sample: u64) -> Result<TableSchema> {
        let filled: Vec<&Source> = files.iter().filter(|file| file.size > 0 || files.len() == 1).collect();
        // A larger sample than the default also looks at more files.
        let most_files = SAMPLED_FILES.max((sample / LEAST_ROWS) as usize);
        let spread = filled.iter().step_by(filled.len().div_ceil(most_files).max(1));
        let mut sampled: Vec<Data> =
            spread.map(|&file| self.open(Found::File(file.clone()))).collect::<Result<_>>()?;
        let kind = sampled.first().map_or(TableKind::Bare, Data::kind);
        if let Some(other) = sampled.iter().find(|data| data.kind() != kind) {
            let (first, other) = (&sampled[0].source.name, &other.source.name);
            fail!(
                Input,
                "{first} and {other} are of formats that cannot make one table; join them with `union`"
            );
        }
        let mut columns = match (kind, sampled.first()) {
            (TableKind::Guessed, _) => self.guessed_columns(&mut sampled, sample)?,
            (TableKind::Stated, Some(first)) => self.stated_columns(first.format, &filled)?,
            (TableKind::Declared, Some(first)) => declared_columns(first)?,
            (_, Some(first)) if first.pair.value == Type::Bytes => vec![plain("bytes", Type::Bytes)],
            _ => vec![plain("line", Type::Text)],
        };
        let mut may_be_stated: Vec<String> = Vec::new();
        if kind != TableKind::Bare {
            for folder in self.folder_columns(files) {
                let name = folder.column.name().clone();
                columns.retain(|own| !own.column.name().eq_ignore_ascii_case(&name));
                columns.push(folder);
                may_be_stated.push(name);
            }
        }
        // A member of JSON may be too rare for the sample, but a header names every column.
        let has_header = sampled.len() == filled.len()
            && sampled.iter().all(|data| data.format != Format::Jsonl)
            && !columns.is_empty();
        for column in stated {
            let name = column.name();
            let is_misspelt = |own: &Guessed| mrhost_base::error::is_misspelling(own.column.name(), name);
            let place = columns.iter().position(|own| own.column.name() == name);
            let is_settled = kind != TableKind::Guessed && !may_be_stated.contains(name);
            let without_nulls = |column: &Column| declared(&column.clone().with_nullable(false));
            if is_settled
                && place.is_some_and(|own| without_nulls(&columns[own].column) == without_nulls(column))
            {
                continue;
            } else if is_settled {
                fail!(
                    Call,
                    "the files state another type for `{}` than `types` does; change it with a cast",
                    excerpt(name)
                );
            } else if place.is_none() && (has_header || columns.iter().any(is_misspelt)) {
                let hint = nearest(name, columns.iter().map(|own| own.column.name().as_str()));
                fail!(Call, "`types` names `{}`, which is no column; {hint}", excerpt(name));
            }
            let of = declared(column).ok_or_else(|| error!(Call, "{} cannot be read", column.data_type()))?;
            let own = Guessed { of, column: Column::clone(column) };
            match place {
                Some(place) => columns[place] = own,
                None => columns.push(own),
            }
        }
        Ok(TableSchema { columns, kind })
    }

    fn guessed_columns(&self, sampled: &mut [Data], sample: u64) -> Result<Vec<Guessed>> {
        let share = (sample / sampled.len() as u64).max(LEAST_ROWS);
        let mut columns = Columns::default();
        for data in sampled {
            // The job reports a bad record when it gets there, or skips it.
            columns.skips_bad_records = true;
            columns.read(self, data, &mut { share })?;
        }
        let mut guessed = columns.for_table();
        for name in self.census.united()?.header {
            if guessed.iter().all(|own| *own.column.name() != name) {
                guessed.push(plain(&name, if columns.rows == 0 { Type::Unit } else { Type::Text }));
            }
        }
        Ok(guessed)
    }

    fn stated_columns(&self, format: Format, files: &[&Source]) -> Result<Vec<Guessed>> {
        let input = self.input(Type::whole_row());
        let schemas: Vec<_> = files.par_iter().map(|file| stated_schema(format, &input, file)).collect();
        let mut united: Option<Vec<FieldRef>> = None;
        for (file, schema) in files.iter().zip(schemas) {
            let own = schema?.fields().to_vec();
            let names: BTreeSet<&String> = own.iter().map(|column| column.name()).collect();
            if names.len() < own.len() {
                fail!(Input, "{} has two columns of one name; `mrhost cat` numbers them", file.name);
            }
            united = Some(match united {
                Some(before) if before != own => unite_by_name(&before, &own)
                    .map_err(|why| error!(Input, "{} does not fit the other files: {why}", file.name))?,
                _ => own,
            });
        }
        let carried = |column: FieldRef| {
            let of = carrier(&Column::clone(&column).with_nullable(true));
            let of = of.filter(|_| Kind::of_column(column.clone()).is_some()).ok_or_else(|| {
                error!(
                    Input,
                    "the column `{}` is {}, which a table cannot hold",
                    column.name(),
                    column.data_type()
                )
            })?;
            Ok(Guessed { of, column: Arc::unwrap_or_clone(column) })
        };
        united.unwrap_or_default().into_iter().map(carried).collect()
    }

    /// Their types are guessed from all of their values.
    fn folder_columns(&self, files: &[Source]) -> Vec<Guessed> {
        let input = self.input(Type::Text);
        let mut guesses: Vec<(String, Guess)> = Vec::new();
        for folder in files.iter().flat_map(|file| folder_columns(&file.name)) {
            let place = guesses.iter().position(|(name, _)| *name == folder.name).unwrap_or(guesses.len());
            if place == guesses.len() {
                guesses.push((folder.name, Guess::default()));
            }
            if let Some(value) = folder.value {
                guesses[place].1.observe(&Kind::Cell, &[&[1], value.as_bytes()].concat(), &input);
            }
        }
        guesses.iter().map(|(name, guess)| guess.for_table(name, false)).collect()
    }
}

fn plain(name: &str, of: Type) -> Guessed {
    Guessed { column: of.column(name), of }
}

fn declared_columns(data: &Data) -> Result<Vec<Guessed>> {
    let mut fields = data.pair.columns();
    if data.pair.row().holds_rest() {
        fail!(
            Input,
            "{} has a rest, whose columns it does not state; `mrhost cat` makes Parquet of it",
            data.source.name
        );
    }
    if data.format == Format::Warc {
        fields.extend(
            ["record_id", "content_type"].map(|name| Field::new(name, Type::Option(Type::Text.into()))),
        );
    }
    Ok(fields.into_iter().map(|field| plain(&field.name, field.of)).collect())
}

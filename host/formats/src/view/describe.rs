//! Says what a data file holds.

use std::fmt::{Display, Formatter};

use mrhost_base::types::arrow::declared;
use serde::Serialize;

use super::columns::Columns;
use super::data::Viewer;
use super::declare;
use crate::input::stated_schema;
use crate::{Codec, Format};
use mrhost_base::error::{Result, excerpt};
use mrhost_base::types::{Field, Type};
use mrhost_storage::{Found, folder_columns};

/// How many rows of CSV or JSON the types are guessed from, by default.
const SAMPLE: u64 = 10_000;

#[derive(Serialize)]
pub struct Description {
    version: u32,
    file: String,
    format: String,
    codec: Option<String>,
    encoding: Option<&'static str>,
    /// How many rows the types are guessed from, if the file does not state them.
    guessed_from: Option<u64>,
    columns: Vec<Column>,
    rust: String,
    python: String,
}

#[derive(Serialize)]
struct Column {
    name: String,
    #[serde(rename = "type")]
    of: Type,
}

impl Viewer {
    pub fn describe(&self, found: Found) -> Result<Description> {
        let mut data = self.open(found)?;
        let mut guessed_from = None;
        let fields = if data.is_untyped() {
            let mut columns = Columns::default();
            columns.read(self, &mut data, &mut self.limit.unwrap_or(SAMPLE))?;
            guessed_from = Some(columns.rows);
            columns.fields()
        } else if data.format.takes_batches() {
            let schema = stated_schema(data.format, &self.input(data.pair.value.clone()), &data.source)?;
            let fields = schema
                .fields()
                .iter()
                .filter_map(|column| Some(Field::new(column.name(), declared(column)?)));
            with_folder_columns(fields.collect(), &data.source.name)
        } else if data.has_pairs() {
            with_folder_columns(data.pair.columns(), &data.source.name)
        } else {
            data.pair.columns()
        };
        let record = match &fields[..] {
            [Field { of, .. }] if !data.has_pairs() && data.pair.value.is_bare() => of.clone(),
            _ => Type::Struct { name: "Row".into(), fields: fields.clone() },
        };
        Ok(Description {
            version: 1,
            file: data.source.name.clone(),
            format: match data.format {
                Format::Fixed(size) => format!("fixed:{size}"),
                Format::Lines(count) => format!("lines:{count}"),
                other => format!("{other:?}").to_lowercase(),
            },
            codec: (data.codec != Codec::None).then(|| format!("{:?}", data.codec).to_lowercase()),
            encoding: data.encoding.map(encoding_rs::Encoding::name),
            guessed_from,
            columns: fields.into_iter().map(|field| Column { name: field.name, of: field.of }).collect(),
            rust: declare::rust(&record),
            python: declare::python(&record),
        })
    }
}

/// The rows of CSV and JSON come with these already.
fn with_folder_columns(mut fields: Vec<Field>, file: &str) -> Vec<Field> {
    for column in folder_columns(file) {
        if !fields.iter().any(|field| field.name.eq_ignore_ascii_case(&column.name)) {
            let of = if column.value.is_some() { Type::Text } else { Type::Option(Type::Text.into()) };
            fields.push(Field::new(column.name, of));
        }
    }
    fields
}

impl Display for Description {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        let facts: Vec<_> =
            [Some(&*self.format), self.codec.as_deref(), self.encoding].into_iter().flatten().collect();
        writeln!(f, "{}: {}", self.file, facts.join(", "))?;
        match self.guessed_from {
            Some(1) => writeln!(f, "columns, with types guessed from 1 row")?,
            Some(rows) => writeln!(f, "columns, with types guessed from {rows} rows")?,
            None => writeln!(f, "columns")?,
        }
        let width = self.columns.iter().map(|column| column.name.chars().count()).max().unwrap_or(0).min(40);
        for column in &self.columns {
            writeln!(
                f,
                "  {:width$}  {}",
                excerpt(&column.name),
                column.of.to_string().replace('\n', "\\n")
            )?;
        }
        write!(f, "\n// Rust\n{}\n# Python\n{}", self.rust, self.python)
    }
}

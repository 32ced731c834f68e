//! What is known of a CSV file before its rows are read.

use super::dialect::CsvDialect;
use crate::input::columns;
use crate::input::spec::Input;
use mrhost_base::types::{Field, Type};

#[derive(Clone, Debug)]
pub struct CsvLayout {
    pub dialect: CsvDialect,
    pub header: Option<Header>,
    /// For each field, its column if it has one.
    pub columns: Vec<Option<usize>>,
    /// How many cells a row has, not counting empty ones past them.
    pub width: usize,
}

#[derive(Clone, Debug)]
pub struct Header {
    pub names: Vec<String>,
    /// The offset of the line after it.
    pub end: u64,
}

impl CsvLayout {
    /// The layout of a file with no header, whose widest row has so many cells.
    pub fn by_position(dialect: CsvDialect, fields: &[Field], input: &Input, widest: usize) -> Self {
        let columns = columns::by_position(fields, widest, &input.options);
        let mut width = columns.iter().flatten().count();
        if fields.iter().any(|field| field.of == Type::Rest) {
            width = width.max(widest);
        }
        Self { dialect, header: None, columns, width }
    }

    /// The offset of the first row of data.
    pub fn start(&self) -> u64 {
        self.header.as_ref().map_or(0, |header| header.end)
    }

    /// How many cells a row must have: it may lack those at its end that no field reads.
    pub fn least_width(&self) -> usize {
        self.columns.iter().flatten().max().map_or(0, |last| last + 1)
    }

    pub fn column_name(&self, column: usize) -> String {
        let named = self.header.as_ref().and_then(|header| header.names.get(column));
        named.cloned().unwrap_or_else(|| format!("column_{}", column + 1))
    }
}

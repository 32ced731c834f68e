//! What is known of a CSV file before its rows are read.

use super::dialect::CsvDialect;
use crate::input::census::distinct;
use crate::input::names;
use crate::input::spec::Input;
use mrhost_base::types::Field;

#[derive(Clone, Debug)]
pub struct CsvLayout {
    pub dialect: CsvDialect,
    pub header: Option<Header>,
    /// For each field, its column if it has one.
    pub columns: Vec<Option<usize>>,
    /// How many cells a row has, not counting empty ones past them.
    pub width: usize,
    /// For each column, whether the first rows have only numbers and the like in it, so that it is no text.
    pub has_values: Vec<bool>,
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
        let columns = names::by_position(fields, widest, &input.options);
        let mut width = columns.iter().flatten().max().map_or(0, |last| last + 1);
        let is_chosen = input.options.by_position
            || fields.iter().any(|field| names::number_of(field, &input.options).is_some());
        if is_chosen || names::has_rest(fields) {
            width = width.max(widest);
        }
        Self { dialect, header: None, columns, width, has_values: Vec::new() }
    }

    /// The offset of the first row of data.
    pub fn start(&self) -> u64 {
        self.header.as_ref().map_or(0, |header| header.end)
    }

    /// How many cells a row must have: it may lack those at its end that no field reads.
    pub fn least_width(&self) -> usize {
        self.columns.iter().flatten().max().map_or(0, |last| last + 1)
    }

    /// A name for each column, none twice.
    pub fn names(&self) -> Vec<String> {
        let named = self.header.as_ref().map_or(&[][..], |header| &header.names);
        let numbered: Vec<String> =
            (named.len()..self.width).map(|column| format!("column_{}", column + 1)).collect();
        distinct(named.iter().chain(&numbered).map(String::as_str))
    }
}

//! Gives a table the columns of a file as they are.

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::{ArrowError, Field as Column, Schema};
use mrhost_base::error::excerpt;
use mrhost_wire::ValueDecoder;

use super::{Decoded, Table, held_type};
use crate::columns::{Builder, Encode, carried, conform};
use crate::input::TableScan;

impl Table {
    /// One column for each field. Where the file has none, all rows have its folder's value, or null.
    pub fn scanned_columns(&self, decoded: &Decoded) -> Result<RecordBatch, ArrowError> {
        let mut arrays: Vec<ArrayRef> = Vec::new();
        for (field, column) in self.fields.iter().zip(&self.matched) {
            if let Some(array) = column.and_then(|column| decoded.arrays[column].clone()) {
                arrays.push(array);
                continue;
            }
            let mut builder = Builder::new(&field.of);
            for _ in 0..decoded.rows {
                let pushed = builder.push(&mut ValueDecoder(field.when_missing().unwrap_or_default()));
                pushed.map_err(|malformed| ArrowError::ParseError(malformed.to_string()))?;
            }
            arrays.push(builder.take()?);
        }
        let columns: Vec<_> =
            arrays.iter().map(|array| Column::new("", array.data_type().clone(), true)).collect();
        let options = RecordBatchOptions::new().with_row_count(Some(decoded.rows));
        RecordBatch::try_new_with_options(Schema::new(columns).into(), arrays, &options)
    }
}

/// What writes the rows of `scanned`, in the types that carry the columns of `scan`.
pub fn scanned_rows(scanned: &RecordBatch, scan: &TableScan, most: usize) -> Result<Encode<'static>, String> {
    let mut parts = Vec::new();
    for (array, column) in scanned.columns().iter().zip(&scan.columns) {
        let array = conform(array, &held_type(column.data_type()))
            .map_err(|cause| format!("the column `{}`: {cause}", excerpt(column.name())))?;
        parts.push(carried(&array, &Column::clone(column).with_nullable(true), most)?);
    }
    Ok(Box::new(move |row, out| parts.iter().try_for_each(|part| part(row, out))))
}

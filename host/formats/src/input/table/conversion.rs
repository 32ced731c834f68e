//! Gives a role the rows of a table, by the rules by which it gets those of a file.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::FieldRef;
use mrhost_base::error::{Result, fail};
use mrhost_base::types::Field;
use mrhost_storage::Source;

use super::{Decoded, Table, TableReader};
use crate::input::plain::Numbers;
use crate::input::{Batch, Input, InputFile, Reader};

pub struct Conversion {
    file: InputFile,
    table: Table,
}

impl Conversion {
    /// From `columns` to the records of `input`. Messages call the table `name`.
    pub fn new(columns: Vec<FieldRef>, input: Input, name: &str) -> Result<Self> {
        let table = Table::new(columns, &input, name)?;
        let file = InputFile::new(&Arc::new(input), Source::generated(name, 0), Arc::new(Numbers));
        Ok(Self { file, table })
    }

    /// Each field that has a column, and the place of that.
    pub fn matched(&self) -> impl Iterator<Item = (&Field, usize)> {
        self.table
            .fields
            .iter()
            .zip(&self.table.matched)
            .filter_map(|(field, place)| Some((field, (*place)?)))
    }

    /// The places of the columns that the records need.
    pub fn columns_read(&self) -> impl Iterator<Item = usize> {
        self.table
            .matched
            .iter()
            .flatten()
            .copied()
            .chain(self.table.rest.iter().flat_map(|rest| rest.columns()))
    }

    /// Calls `each` with `batch` after batch of the records of `arrays`, whose offsets count the rows.
    pub fn convert(
        &self,
        arrays: Vec<ArrayRef>,
        rows: usize,
        batch: &mut Batch,
        mut each: impl FnMut(&Batch) -> Result<()>,
    ) -> Result<()> {
        let mut decoded = Some(Decoded { base: 0, rows, arrays: arrays.into_iter().map(Some).collect() });
        let mut reader = TableReader::new(&self.file, &self.table, false, Box::new(|_| Ok(decoded.take())));
        let limits = &self.file.input.limits;
        batch.most = limits.expanded_size();
        batch.clear();
        while reader.read(batch)? {
            if let Some((_, why)) = batch.unparsed.first() {
                fail!(Input, "{}: {why}", self.file.source.name);
            }
            if batch.overflows() {
                return Err(mrhost_base::limits::oversized(limits.record_size()));
            }
            each(batch)?;
            batch.clear();
        }
        Ok(())
    }
}

//! Fills a mapper's batches from the Arrow batches of a split.

use std::ops::Range;

use arrow_array::RecordBatch;
use mrhost_base::error::{ErrorKind, OrError, Result};
use mrhost_wire::batch;

use super::rows::Converter;
use super::scanned::scanned_rows;
use super::{Decoded, Table};
use crate::columns::Encode;
use crate::input::batch::{Batch, Reader, Wishes, reference};
use crate::input::file::InputFile;

/// Gives the next rows of a split. It leaves out the columns of the rest if the wishes have references.
type Decode<'f> = Box<dyn FnMut(Wishes) -> Result<Option<Decoded>> + 'f>;

pub struct TableReader<'f> {
    table: &'f Table,
    decode: Decode<'f>,
    /// Whether the file can give the rest of a row later.
    has_late_rests: bool,
    converter: Converter<'f>,
    /// The rows that were decoded last, if they go one by one.
    rows: Option<Rows<'f>>,
}

struct Rows<'f> {
    encode: Encode<'f>,
    base: u64,
    left: Range<usize>,
}

impl<'f> TableReader<'f> {
    pub fn new(file: &'f InputFile, table: &'f Table, has_late_rests: bool, decode: Decode<'f>) -> Self {
        Self {
            table,
            decode,
            has_late_rests,
            converter: Converter { file, replaced: Default::default() },
            rows: None,
        }
    }

    fn scanned(&self, decoded: &Decoded) -> Result<RecordBatch> {
        self.table.scanned_columns(decoded).or_error(ErrorKind::Input, || &self.converter.file.source.name)
    }

    fn rows(&self, decoded: &Decoded, wishes: Wishes) -> Result<Rows<'f>> {
        let Decoded { base, rows, ref arrays } = *decoded;
        let (table, file) = (self.table, self.converter.file);
        if let Some(scan) = &file.input.options.table {
            let encode = scanned_rows(&self.scanned(decoded)?, scan, file.input.limits.expanded_size());
            return Ok(Rows {
                encode: encode.or_error(ErrorKind::Input, || &file.source.name)?,
                base,
                left: 0..rows,
            });
        }
        let rest: Option<Encode> = match &table.rest {
            Some(_) if wishes.references => Some(Box::new(move |row, out| {
                out.put(&reference(base + row as u64));
                Ok(())
            })),
            Some(rest) => {
                let encoder = rest.encoder(arrays, rows, file.input.limits.expanded_size());
                Some(encoder.or_error(ErrorKind::Input, || &file.source.name)?)
            }
            None => None,
        };
        let column = |field: usize| {
            let column = table.matched[field]?;
            Some((arrays[column].as_ref()?, &*table.columns[column]))
        };
        Ok(Rows { encode: self.converter.row(&table.fields, column, rest), base, left: 0..rows })
    }
}

impl Reader for TableReader<'_> {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let input = &self.converter.file.input;
        let references = batch.wishes.references && self.has_late_rests && self.table.rest.is_some();
        let columns =
            batch.wishes.columns && !input.of.is_bare() && (references || self.table.rest.is_none());
        let wishes = Wishes { columns, references };
        batch.has_references = references;
        let mut rows = match self.rows.take() {
            Some(rows) => rows,
            None => {
                let Some(decoded) = (self.decode)(wishes)? else { return Ok(false) };
                batch.base = decoded.base;
                batch.columns = match (columns, &input.options.table) {
                    (false, _) => None,
                    (true, None) => self.table.plain_columns(&decoded, input.limits.record_size()),
                    (true, Some(_)) => Some(self.scanned(&decoded)?),
                };
                if batch.columns.is_some() {
                    return Ok(true);
                }
                self.rows(&decoded, wishes)?
            }
        };
        let first = rows.left.start;
        batch.base = rows.base + first as u64;
        while batch.data.len() < batch::SIZE
            && let Some(row) = rows.left.next()
        {
            batch.push((row - first) as u32, input.of.is_bare(), |_, out| (rows.encode)(row, out));
            batch.replaced += self.converter.replaced.take().min(1);
        }
        self.rows = Some(rows).filter(|rows| !rows.left.is_empty());
        Ok(true)
    }
}

//! Reads the rows of some row groups into batches.

use std::ops::Range;

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use mrhost_wire::batch;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;

use super::encode::Encoder;
use super::pages::{Failure, Group};
use super::{Layout, guarded, size};
use crate::input::{Batch, InputFile, Reader};
use mrhost_base::error::{Result, fail};

/// The library decodes so many rows at a time, or fewer if they would take more than so many bytes.
const MOST_DECODED: u64 = 2048;
const DECODED_SIZE: u64 = 4 * batch::SIZE as u64;

pub struct Rows<'f> {
    file: &'f InputFile,
    layout: &'f Layout,
    /// The row groups that are not yet opened.
    groups: Range<usize>,
    decoder: Option<ParquetRecordBatchReader>,
    failure: Failure,
    /// What the library gave last, and which of those rows are still to be read.
    decoded: RecordBatch,
    left: Range<usize>,
    next_row: u64,
    encoder: Encoder<'f>,
}

impl<'f> Rows<'f> {
    pub fn new(file: &'f InputFile, layout: &'f Layout, groups: Range<usize>) -> Self {
        Self {
            file,
            layout,
            next_row: layout.rows_before(groups.start),
            groups,
            decoder: None,
            failure: Failure::default(),
            decoded: RecordBatch::new_empty(Schema::empty().into()),
            left: 0..0,
            encoder: Encoder::new(file),
        }
    }

    fn guarded<T, E: std::fmt::Display>(
        file: &InputFile,
        failure: &Failure,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T> {
        guarded(&file.source, work).map_err(|error| failure.get().cloned().unwrap_or(error))
    }

    fn open(&self, index: usize) -> Result<ParquetRecordBatchReader> {
        let Layout { metadata, levels, leaves, .. } = self.layout;
        let described = metadata.row_group(index);
        let columns = leaves.iter().filter_map(|&leaf| described.columns().get(leaf));
        // A dictionary hides how long the lists are, but the count of values does not.
        let size: u64 = columns
            .map(|column| {
                column.uncompressed_size().max(column.num_values().saturating_mul(8)).clamp(0, 1 << 40) as u64
            })
            .sum();
        let row_size = size / described.num_rows().max(1) as u64;
        let at_once = (DECODED_SIZE / row_size.max(1)).clamp(1, MOST_DECODED) as usize;
        let group = Group::open(&self.file.source, metadata, index, leaves, &self.failure)?;
        Self::guarded(self.file, &self.failure, || {
            ParquetRecordBatchReader::try_new_with_row_groups(levels, &group, at_once, None)
        })
    }

    /// Has the library decode more rows, if there are any.
    fn decode(&mut self) -> Result<bool> {
        loop {
            if let Some(decoder) = &mut self.decoder {
                if let Some(decoded) = Self::guarded(self.file, &self.failure, || decoder.next().transpose())?
                {
                    self.left = 0..decoded.num_rows();
                    self.decoded = decoded;
                    return Ok(true);
                }
                self.decoder = None;
                if self.next_row != self.layout.rows_before(self.groups.start) {
                    let name = &self.file.source.name;
                    fail!(
                        Input,
                        "the Parquet file {name} is damaged: it has not the rows that its footer counts"
                    );
                }
            }
            let Some(index) = self.groups.next() else { return Ok(false) };
            self.decoder = Some(self.open(index)?);
        }
    }

    /// The next rows that make about a batch, and their estimated size.
    fn stretch(&self) -> (Range<usize>, usize) {
        let mut rows = self.left.clone();
        loop {
            let size = size::of_rows(&self.layout.parts, self.decoded.columns(), rows.clone());
            if size <= 2 * batch::SIZE || rows.len() == 1 {
                return (rows, size);
            }
            rows.end = rows.start + (rows.len() * batch::SIZE / size).max(1);
        }
    }
}

impl Reader for Rows<'_> {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        while self.left.is_empty() {
            if !self.decode()? {
                return Ok(false);
            }
        }
        let (rows, size) = self.stretch();
        if size > batch.most {
            let limit = self.file.input.limits.record_size();
            return Err(mrhost_base::limits::oversized(limit).within(self.file.place(self.next_row)));
        }
        let parts = &self.layout.parts;
        let fields = self.encoder.fields(parts, self.decoded.columns(), rows.clone());
        let bare = self.file.input.of.is_bare();
        batch.base = self.next_row;
        if fields.faultless && !bare {
            fields.copy_all(rows.len(), &mut batch.data, &mut batch.entries);
        } else {
            for index in 0..rows.len() {
                batch.push(index as u32, bare, |_, out| fields.write(parts, index, out));
            }
        }
        batch.replaced = std::mem::take(&mut self.encoder.replaced);
        self.encoder.recycle(fields);
        if size > 2 * batch::SIZE {
            self.encoder.shrink();
        }
        self.left.start = rows.end;
        self.next_row += rows.len() as u64;
        Ok(true)
    }
}

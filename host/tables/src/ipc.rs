//! Frames between stages: each is one record, in Arrow's streaming format.

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::compute::concat;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use mrhost_base::error::Result;
use mrhost_base::types::arrow::children;
use mrhost_formats::columns::conform;
use mrhost_wire::Buffer;
use mrhost_wire::batch::write_pair;

use crate::column::{Column, stated_type};
use crate::frame::{Frame, compact};
use crate::refused;
use crate::rows::Pairs;

/// Gathers small frames, and packs them as the values of pairs with no key.
pub struct Packer<'p> {
    columns: &'p [Column],
    schema: SchemaRef,
    waiting: Vec<Vec<ArrayRef>>,
    rows: usize,
    bytes: usize,
    pair: Buffer,
}

/// A view would bring along all the bytes that it shares, so inside a nested type text is stored plainly.
fn stored_type(column: &Column) -> DataType {
    let held = column.held();
    if children(&held).is_empty() { held } else { stated_type(&held) }
}

impl<'p> Packer<'p> {
    pub fn new(columns: &'p [Column]) -> Self {
        let fields: Vec<Field> =
            columns.iter().map(|column| Field::new("", stored_type(column), true)).collect();
        Self {
            columns,
            schema: Schema::new(fields).into(),
            waiting: Vec::new(),
            rows: 0,
            bytes: 0,
            pair: Buffer::new(),
        }
    }

    pub fn add(&mut self, frame: Frame, out: &mut Pairs) -> Result<()> {
        frame.each_piece(&mut |piece| {
            let stored = piece.select(self.columns).into_iter().zip(self.schema.fields());
            let arrays = stored.map(|(array, field)| conform(&compact(&array), field.data_type()));
            self.waiting.push(arrays.collect::<Result<_, _>>().map_err(refused)?);
            self.rows += piece.rows;
            self.bytes += piece.size();
            if 2 * self.rows >= Frame::ROWS || 4 * self.bytes >= Frame::BYTES {
                self.flush(out)
            } else {
                Ok(())
            }
        })
    }

    pub fn flush(&mut self, out: &mut Pairs) -> Result<()> {
        if self.rows > 0 {
            self.pack().map_err(refused)?;
            out(&self.pair)?;
        }
        Ok(())
    }

    fn pack(&mut self) -> arrow::error::Result<()> {
        let waiting = std::mem::take(&mut self.waiting);
        let joined =
            |column: usize| concat(&waiting.iter().map(|arrays| &*arrays[column]).collect::<Vec<_>>());
        let arrays = (0..self.columns.len()).map(joined).collect::<Result<_, _>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(std::mem::take(&mut self.rows)));
        let batch = RecordBatch::try_new_with_options(self.schema.clone(), arrays, &options)?;
        self.bytes = 0;
        self.pair.clear();
        let mut written = Ok(());
        let write = |out: &mut Buffer| {
            let mut stream = StreamWriter::try_new(out, &self.schema)?;
            stream.write(&batch)?;
            stream.finish()
        };
        write_pair(&mut self.pair, |_| (), |out| written = write(out));
        written
    }
}

/// The frames of a stream, whose arrays are the `columns` in order.
pub fn unpack(stream: &[u8], columns: &[Column]) -> Result<Vec<Frame>> {
    let frame = |batch: arrow::error::Result<RecordBatch>| {
        let batch = batch?;
        let arrays =
            batch.columns().iter().zip(columns).map(|(array, column)| conform(array, &column.held()));
        Ok(Frame::new(columns, arrays.collect::<Result<_, _>>()?, batch.num_rows()))
    };
    StreamReader::try_new(stream, None).and_then(|batches| batches.map(frame).collect()).map_err(refused)
}

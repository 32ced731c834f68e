//! Columns on their way from one thread to the writer on another, in Arrow's streaming format.

use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, Schema};
use mrhost_base::error::{ErrorKind, OrError, Result};

use super::batches::conform_all;
use super::writer::unwritable;
use super::{Layout, Writer};

impl Layout {
    /// An array for each column, where it [`Self::takes_columns`].
    pub fn pack(&self, arrays: &[ArrayRef]) -> Result<Vec<u8>> {
        let arrays = conform_all(arrays, &self.stated).map_err(|cause| unwritable("the output", cause))?;
        let pack = || -> Result<_, ArrowError> {
            let batch = RecordBatch::try_new(Schema::new(self.stated.clone()).into(), arrays)?;
            let mut stream = StreamWriter::try_new(Vec::new(), batch.schema_ref())?;
            stream.write(&batch)?;
            stream.into_inner()
        };
        pack().or_error(ErrorKind::System, || "cannot pack the columns of the output")
    }
}

impl Writer<'_> {
    /// Appends what [`Layout::pack`] has made.
    pub fn write_packed(&mut self, packed: &[u8]) -> Result<()> {
        let batches = StreamReader::try_new(packed, None).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let batches = batches.or_error(ErrorKind::System, || "cannot unpack the columns of the output")?;
        batches.iter().try_for_each(|batch| self.write_columns(batch.columns()))
    }
}

//! A batch of records as Arrow, for mappers that take many rows at once.

use arrow_ipc::writer::StreamWriter;
use mrhost_wire::batch::take_records;

use super::columns::Columns;
use mrhost_base::error::{ErrorKind, OrError, Result, fail};
use mrhost_base::types::Type;

/// The records of `batch` in Arrow's streaming format, or nothing at the end of the input. `row` is their type,
/// as JSON.
pub fn stream_of(batch: &[u8], row: &[u8]) -> Result<Vec<u8>> {
    if batch.is_empty() {
        return Ok(Vec::new());
    }
    let failed = || "cannot make an Arrow batch of its input";
    let row: Type = serde_json::from_slice(row).or_error(ErrorKind::Plugin, failed)?;
    if !row.is_row() {
        fail!(Plugin, "the rows of a batch are a dataclass, not {row}");
    }
    let mut rows = Columns::new(&row.columns("value"));
    let (_, data, entries) = take_records(batch)?;
    for entry in entries {
        rows.push(&data[entry.range()])?;
    }
    let write = || {
        let columns = rows.finish()?;
        let mut stream = StreamWriter::try_new(Vec::new(), &columns.schema())?;
        stream.write(&columns)?;
        stream.into_inner()
    };
    write().or_error(ErrorKind::System, failed)
}

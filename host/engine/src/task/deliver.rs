//! Writes a batch in the form that its mapper takes.

use std::ops::Range;

use mrhost_base::error::{ErrorKind, OrError, Result, fail};
use mrhost_formats::columns::{Builders, write_for_guest, write_stream};
use mrhost_formats::input::Batch;
use mrhost_guests::guest::{Batches, MapperInput};
use mrhost_wire::Buffer;
use mrhost_wire::batch::{Entry, put_records};

fn takes_arrow(input: &&MapperInput) -> bool {
    input.batches == Some(Batches::Arrow)
}

fn no_arrow() -> &'static str {
    "cannot make an Arrow batch of its input"
}

/// Writes the records `entries` of `batch`, which are all of them if it has columns.
pub fn batch(
    input: Option<&MapperInput>,
    batch: &Batch,
    entries: Range<usize>,
    out: &mut Buffer,
) -> Result<()> {
    if let Some(columns) = &batch.columns {
        match input.filter(takes_arrow) {
            Some(input) => write_stream(columns, &input.of.columns("value"), out)
                .or_error(ErrorKind::System, no_arrow)?,
            None => write_for_guest(batch.base, columns, out),
        }
        return Ok(());
    }
    let entries = &batch.entries[entries];
    if entries.len() == batch.entries.len() {
        return rows(input, batch.base, &batch.data, entries, out);
    }
    let start = entries[0].start;
    let end = entries[entries.len() - 1].end;
    let moved = |entry: &Entry| Entry { start: entry.start - start, end: entry.end - start, ..*entry };
    let moved: Vec<Entry> = entries.iter().map(moved).collect();
    rows(input, batch.base, &batch.data[start as usize..end as usize], &moved, out)
}

pub fn rows(
    input: Option<&MapperInput>,
    base: u64,
    data: &[u8],
    entries: &[Entry],
    out: &mut Buffer,
) -> Result<()> {
    let Some(MapperInput { of, .. }) = input.filter(takes_arrow) else {
        put_records(out, base, data, entries);
        return Ok(());
    };
    if !of.is_row() {
        fail!(Plugin, "the rows of a batch are a dataclass, not {of}");
    }
    let fields = of.columns("value");
    let mut builders = Builders::new(&fields);
    for entry in entries {
        builders.push(&data[entry.range()])?;
    }
    builders
        .take()
        .and_then(|columns| write_stream(&columns, &fields, out))
        .or_error(ErrorKind::System, no_arrow)
}

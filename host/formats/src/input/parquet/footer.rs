//! Reads the footer of a Parquet file, which has its schema and says where its columns lie.

use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
};

use mrhost_wire::take_varint;

use super::{damaged, guarded};
use mrhost_base::error::{Result, fail};
use mrhost_storage::Source;

const MOST_DEPTH: usize = 200;
/// Most footers fit, and so cost one request.
const FIRST_READ: u64 = 64 << 10;

pub fn read(source: &Source) -> Result<ParquetMetaData> {
    let footer = bytes(source)?;
    if is_too_deep(&footer) {
        fail!(Input, "the columns of {} nest more than {MOST_DEPTH} deep", source.name);
    }
    let options = ParquetMetaDataOptions::new()
        .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll);
    let metadata =
        guarded(source, || ParquetMetaDataReader::decode_metadata_with_options(&footer, Some(&options)))?;
    // The library would panic at these.
    let mut columns = metadata.row_groups().iter().flat_map(|group| group.columns());
    if columns.any(|column| {
        column.dictionary_page_offset().unwrap_or(column.data_page_offset()) < 0
            || column.compressed_size() < 0
    }) {
        return Err(damaged(source));
    }
    Ok(metadata)
}

fn bytes(source: &Source) -> Result<Vec<u8>> {
    let name = &source.name;
    let tail = source.read_bytes(source.size.saturating_sub(FIRST_READ)..source.size)?;
    let (before, length) = match tail.split_last_chunk() {
        Some((before, &[a, b, c, d, b'P', b'A', b'R', b'1'])) => (before, u32::from_le_bytes([a, b, c, d])),
        _ if tail.ends_with(b"PARE") => fail!(Input, "{name} is encrypted Parquet, which cannot be read"),
        _ => fail!(
            Input,
            "cannot read {name} as Parquet: it has no footer, so it is truncated or of another format"
        ),
    };
    if let Some(start) = before.len().checked_sub(length as usize) {
        return Ok(before[start..].to_vec());
    }
    let end = source.size - 8;
    match end.checked_sub(length.into()) {
        Some(start) => source.read_bytes(start..end),
        None => Err(damaged(source)),
    }
}

/// Whether the schema would overflow the stack of the library, which builds it by recursion and has no bound.
///
/// The footer's second field lists the schema's elements depth first, and the fifth field of each is the number of
/// its children. Any damage is left for the library to name.
fn is_too_deep(mut footer: &[u8]) -> bool {
    // For each group that is open, how many of its children are still to come.
    let mut open: Vec<u64> = Vec::new();
    each_field(&mut footer, |id, kind, input| {
        if id != 2 {
            return skip(kind, input, 0);
        }
        let head = *input.split_off_first()?;
        let count = if head >> 4 == 15 { take_varint(input).ok()? } else { (head >> 4).into() };
        for _ in 0..count {
            let mut children = 0;
            each_field(input, |id, kind, input| match id {
                5 => natural(input).map(|count| children = count),
                _ => skip(kind, input, 0),
            })?;
            if let Some(left) = open.last_mut() {
                *left -= 1;
            }
            open.push(children);
            while open.pop_if(|left| *left == 0).is_some() {}
            (open.len() <= MOST_DEPTH).then_some(())?;
        }
        None
    });
    open.len() > MOST_DEPTH
}

/// Calls `each` with the number and kind of every field of a struct in Thrift's compact encoding, to read past it.
fn each_field(input: &mut &[u8], mut each: impl FnMut(u64, u8, &mut &[u8]) -> Option<()>) -> Option<()> {
    let mut id = 0u64;
    while let head @ 1.. = *input.split_off_first()? {
        id = if head >> 4 == 0 { natural(input)? } else { id.saturating_add((head >> 4).into()) };
        each(id, head & 15, input)?;
    }
    Some(())
}

fn natural(input: &mut &[u8]) -> Option<u64> {
    take_varint(input).ok().filter(|zigzag| zigzag & 1 == 0).map(|zigzag| zigzag >> 1)
}

/// Reads past a field of the kinds that a schema has: a flag, a byte, an integer, text or a struct.
fn skip(kind: u8, input: &mut &[u8], depth: usize) -> Option<()> {
    match kind {
        1 | 2 => Some(()),
        3 => input.split_off_first().map(drop),
        4..=6 => take_varint(input).ok().map(drop),
        8 => take_varint(input).ok().and_then(|length| input.split_off(..length as usize)).map(drop),
        12 if depth < 8 => each_field(input, |_, kind, input| skip(kind, input, depth + 1)),
        _ => None,
    }
}

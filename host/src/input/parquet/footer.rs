//! Measures how deeply a Parquet file's schema nests, before the library builds it by recursion.
//!
//! The footer is Thrift's compact encoding. Its second field lists the schema's elements depth first, and the
//! fifth field of each is the number of its children.

use mrhost_wire::take_varint;

use crate::error::{Result, fail};
use crate::storage::Source;

const MOST_DEPTH: usize = 200;
const STRUCT: u8 = 12;

/// Refuses a schema that would overflow the stack. Any other damage is left for the library to name.
pub fn check_depth(source: &Source) -> Result<()> {
    let end = source.size.saturating_sub(8);
    let tail = source.read_bytes(end..source.size)?;
    let Some((length, b"PAR1")) = tail.split_first_chunk() else { return Ok(()) };
    let footer = source.read_bytes(end.saturating_sub(u32::from_le_bytes(*length).into())..end)?;
    // For each group that is open, how many of its children are still to come.
    let mut open: Vec<u64> = Vec::new();
    each_field(&mut &footer[..], |id, kind, input| {
        if id != 2 {
            return skip(kind, input, 0);
        }
        for _ in 0..list(input)?.0 {
            let mut children = 0;
            each_field(input, |id, kind, input| match id {
                5 => take_varint(input).ok().map(|zigzag| children = zigzag >> 1),
                _ => skip(kind, input, 0),
            })?;
            open.last_mut().into_iter().for_each(|left| *left -= 1);
            open.push(children);
            while open.pop_if(|left| *left == 0).is_some() {}
            (open.len() <= MOST_DEPTH).then_some(())?;
        }
        None
    });
    if open.len() > MOST_DEPTH {
        fail!(Input, "the columns of {} nest more than {MOST_DEPTH} deep", source.name);
    }
    Ok(())
}

/// Calls `each` with the number and kind of every field of a struct, to read past it.
fn each_field(input: &mut &[u8], mut each: impl FnMut(u64, u8, &mut &[u8]) -> Option<()>) -> Option<()> {
    let mut id = 0u64;
    while let head @ 1.. = *input.split_off_first()? {
        id = if head >> 4 == 0 {
            take_varint(input).ok()? >> 1
        } else {
            id.saturating_add((head >> 4).into())
        };
        each(id, head & 15, input)?;
    }
    Some(())
}

/// The length of a list, and the kind of its items.
fn list(input: &mut &[u8]) -> Option<(u64, u8)> {
    let head = *input.split_off_first()?;
    Some((if head >> 4 == 15 { take_varint(input).ok()? } else { (head >> 4).into() }, head & 15))
}

/// Reads past a field of the kinds that a schema has.
fn skip(kind: u8, input: &mut &[u8], depth: usize) -> Option<()> {
    match kind {
        1 | 2 => Some(()),
        3 => input.split_off_first().map(drop),
        4..=6 => take_varint(input).ok().map(drop),
        8 => take_varint(input).ok().and_then(|length| input.split_off(..length as usize)).map(drop),
        STRUCT if depth < 8 => each_field(input, |_, kind, input| skip(kind, input, depth + 1)),
        _ => None,
    }
}

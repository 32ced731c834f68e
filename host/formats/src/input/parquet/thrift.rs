//! Enough of Thrift's compact encoding to look at a footer or a page's header before the library does.

use mrhost_wire::take_varint;

const STRUCT: u8 = 12;

/// Calls `each` with the number and kind of every field of a struct, to read past it.
pub fn each_field(input: &mut &[u8], mut each: impl FnMut(u64, u8, &mut &[u8]) -> Option<()>) -> Option<()> {
    let mut id = 0u64;
    while let head @ 1.. = *input.split_off_first()? {
        id = if head >> 4 == 0 { natural(input)? } else { id.saturating_add((head >> 4).into()) };
        each(id, head & 15, input)?;
    }
    Some(())
}

/// An integer that is not negative.
pub fn natural(input: &mut &[u8]) -> Option<u64> {
    take_varint(input).ok().filter(|zigzag| zigzag & 1 == 0).map(|zigzag| zigzag >> 1)
}

/// The length of a list.
pub fn list(input: &mut &[u8]) -> Option<u64> {
    let head = *input.split_off_first()?;
    if head >> 4 == 15 { take_varint(input).ok() } else { Some((head >> 4).into()) }
}

/// Reads past a field of the kinds that a schema or a page's header has.
pub fn skip(kind: u8, input: &mut &[u8]) -> Option<()> {
    skip_nested(kind, input, 0)
}

fn skip_nested(kind: u8, input: &mut &[u8], depth: usize) -> Option<()> {
    match kind {
        1 | 2 => Some(()),
        3 => input.split_off_first().map(drop),
        4..=6 => take_varint(input).ok().map(drop),
        8 => take_varint(input).ok().and_then(|length| input.split_off(..length as usize)).map(drop),
        STRUCT if depth < 8 => each_field(input, |_, kind, input| skip_nested(kind, input, depth + 1)),
        _ => None,
    }
}

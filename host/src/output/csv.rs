//! Renders rows as CSV: exact, or for a spreadsheet.

use mrhost_wire::{Buffer, Decoded, ValueDecoder};

use super::Layout;
use crate::formats::Format;
use crate::types::{Type, write_cell};

pub fn write_header(layout: &Layout, out: &mut Buffer) {
    if layout.format == Format::Excel {
        // Without a byte order mark, Excel takes the file for the system's code page.
        out.put("\u{feff}".as_bytes());
    }
    for (index, column) in layout.columns.iter().enumerate() {
        put_cell(layout, index, column.name.as_bytes(), true, out);
    }
}

pub fn write_row(layout: &Layout, row: &[u8], cell: &mut Buffer, out: &mut Buffer) -> Decoded<()> {
    let mut input = ValueDecoder(row);
    for (index, column) in layout.columns.iter().enumerate() {
        let (of, absent) = match &column.of {
            Type::Option(inside) => (&**inside, input.0.first() == Some(&0)),
            of => (of, false),
        };
        cell.clear();
        write_cell(&column.of, &mut input, cell)?;
        let is_number = of.integer().is_some() || matches!(of, Type::F32 | Type::F64 | Type::Decimal(_));
        put_cell(layout, index, cell, !is_number && !absent, out);
    }
    Ok(())
}

/// Appends the cell of column `index`, and what follows it.
fn put_cell(layout: &Layout, index: usize, cell: &[u8], is_text: bool, out: &mut Buffer) {
    let (delimiter, for_excel) =
        (if layout.format == Format::Tsv { b'\t' } else { b',' }, layout.format == Format::Excel);
    let could_run = cell.starts_with(b"\t")
        || cell.starts_with(b"\r")
        || cell.trim_ascii().first().is_some_and(|first| b"=+-@".contains(first));
    // Quotes keep padding, tell empty text from none, and hide all that a reader may take for a delimiter.
    let special = cell.is_empty()
        || cell.trim_ascii().len() < cell.len()
        || cell.iter().any(|byte| b",;\t\"\r\n".contains(byte));
    if is_text && (special || for_excel) {
        out.push(b'"');
        if for_excel && could_run {
            out.push(b'\'');
        }
        for piece in cell.split_inclusive(|&byte| byte == b'"') {
            out.put(piece);
            out.put(if piece.ends_with(b"\"") { b"\"" } else { b"" });
        }
        out.push(b'"');
    } else {
        out.put(cell);
    }
    match index + 1 == layout.columns.len() {
        true => out.put(if for_excel { b"\r\n" } else { b"\n" }),
        false => out.push(delimiter),
    }
}

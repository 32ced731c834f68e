//! Renders rows as CSV: exact, or for a spreadsheet.

use mrhost_wire::{Buffer, Decoded, Decoder, ValueDecoder};

use super::Layout;
use crate::Format;
use mrhost_base::types::rest::Kind;
use mrhost_base::types::{Scalar, Type, write_cell};

/// A line that is being written.
pub struct Line<'o> {
    out: &'o mut Buffer,
    start: usize,
    delimiter: u8,
    for_excel: bool,
    cells: usize,
}

pub fn write_header<'n>(format: Format, names: impl Iterator<Item = &'n str>, out: &mut Buffer) {
    if format == Format::Excel {
        // Without a byte order mark, Excel takes the file for the system's code page.
        out.put("\u{feff}".as_bytes());
    }
    let mut line = Line::new(format, out);
    for name in names {
        line.text(name.as_bytes());
        line.end_cell();
    }
    line.finish(None);
}

/// Checks and renders a row, which is the value encoding of the layout's columns.
pub fn write_row(layout: &Layout, row: &[u8], scratch: &mut Buffer, out: &mut Buffer) -> Decoded<()> {
    let mut input = ValueDecoder(row);
    let mut line = Line::new(layout.format, out);
    for column in &layout.columns {
        line.typed(&column.of, &mut input, scratch)?;
    }
    line.finish(layout.mark);
    input.finish()
}

impl<'o> Line<'o> {
    #[inline(always)]
    pub fn new(format: Format, out: &'o mut Buffer) -> Self {
        let delimiter = if format == Format::Tsv { b'\t' } else { b',' };
        Self { start: out.len(), out, delimiter, for_excel: format == Format::Excel, cells: 0 }
    }

    #[inline(always)]
    fn typed(&mut self, mut of: &Type, input: &mut ValueDecoder, scratch: &mut Buffer) -> Decoded<()> {
        while let Type::Option(inside) = of {
            if !input.flag()? {
                self.end_cell();
                return Ok(());
            }
            of = inside;
        }
        match Scalar::read(of, input)? {
            Some(Scalar::Text(text)) => self.text(text.as_bytes()),
            Some(Scalar::Bytes(bytes)) => self.text(bytes),
            Some(Scalar::Unit) => self.text(b""),
            Some(scalar) if !self.for_excel || of.is_number() => scalar.print(self.out)?,
            other => {
                scratch.clear();
                match other {
                    Some(scalar) => scalar.print(scratch)?,
                    None => write_cell(of, input, scratch)?,
                }
                self.text(scratch);
            }
        }
        self.end_cell();
        Ok(())
    }

    /// Appends a field of a row that has a rest.
    pub fn member(&mut self, kind: &Kind, value: &[u8], scratch: &mut Buffer) -> Decoded<()> {
        if let Kind::Declared(of) = kind {
            let mut input = ValueDecoder(value);
            return self.typed(of, &mut input, scratch).and_then(|()| input.finish());
        }
        scratch.clear();
        kind.write_cell(value, scratch)?;
        if kind.is_null(value) || (self.for_excel && kind.is_number(value)) {
            self.out.put(scratch);
        } else {
            self.text(scratch);
        }
        self.end_cell();
        Ok(())
    }

    #[inline(always)]
    pub fn end_cell(&mut self) {
        self.out.push(self.delimiter);
        self.cells += 1;
    }

    #[inline(always)]
    fn text(&mut self, cell: &[u8]) {
        // Quotes keep padding, tell empty text from none, and hide all that a reader may take for a delimiter.
        let is_special = |byte: u8| matches!(byte, b',' | b';' | b'\t' | b'"' | b'\r' | b'\n');
        let special = cell.is_empty()
            || cell.trim_ascii().len() < cell.len()
            || cell.iter().fold(false, |found, &byte| found | is_special(byte));
        if special || self.for_excel { self.quoted(cell) } else { self.out.put(cell) }
    }

    fn quoted(&mut self, cell: &[u8]) {
        let could_run = || {
            matches!(cell.first(), Some(b'\t' | b'\r'))
                || cell.trim_ascii().first().is_some_and(|first| b"=+-@".contains(first))
        };
        self.out.push(b'"');
        if self.for_excel && could_run() {
            self.out.push(b'\'');
        }
        // In JSON quotes come every few bytes, so a search for each would cost more than it saves.
        for piece in cell.chunks(256) {
            if !piece.contains(&b'"') {
                self.out.put(piece);
                continue;
            }
            let room = self.out.room(2 * piece.len());
            let mut length = 0;
            for &byte in piece {
                room[length..length + 2].copy_from_slice(&[byte, b'"']);
                length += 1 + usize::from(byte == b'"');
            }
            self.out.advance(length);
        }
        self.out.push(b'"');
    }

    /// Ends the line. If all its cells are null, the one at `mark` gets quotes.
    #[inline(always)]
    pub fn finish(self, mark: Option<usize>) {
        if self.out.len() - self.start == self.cells
            && let Some(mark) = mark
        {
            self.out.truncate(self.start + mark);
            self.out.put(b"\"\"");
            (mark..self.cells).for_each(|_| self.out.push(self.delimiter));
        }
        self.out.truncate(self.out.len() - 1);
        if self.for_excel {
            self.out.push(b'\r');
        }
        self.out.push(b'\n');
    }
}

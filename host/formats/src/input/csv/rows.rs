//! Splits CSV into rows and cells.

use std::borrow::Cow;

use super::dialect::{CsvDialect, line_end};
use crate::input::blocks::{BOM, after_break};
use crate::input::marks::Marks;

/// Where a cell lies in its block.
#[derive(Clone, Copy)]
pub struct Cell {
    pub start: u32,
    pub end: u32,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// It has no quotes, and may have padding.
    Bare,
    /// It is exactly what lies between its quotes.
    Quoted,
    /// It still has quotes or escapes to undo.
    Encoded,
}

#[derive(Clone, Default)]
pub struct Row {
    pub start: usize,
    /// Where its line break is.
    pub end: usize,
    /// One or more.
    pub cells: Vec<Cell>,
    /// Whether a cell holds a line break, or a quote that is never closed.
    pub spans_lines: bool,
}

/// What is wrong with the quotes of a cell.
#[derive(Clone, Copy, Debug)]
pub enum QuoteFault {
    NeverClosed,
    TextFollows,
}

pub struct Rows<'t> {
    text: &'t [u8],
    dialect: &'t CsvDialect,
    /// The delimiter if it is one byte, as it nearly always is, and else a byte that is no mark.
    short_delimiter: u8,
    marks: Marks<'t, 5>,
    next: usize,
}

impl<'t> Rows<'t> {
    /// The rows of `text` from the line at `start` on, empty ones included.
    #[inline(always)]
    pub fn new(text: &'t [u8], start: usize, dialect: &'t CsvDialect) -> Self {
        let or_break = |byte: Option<u8>| byte.unwrap_or(b'\n');
        let wanted = [b'\n', b'\r', dialect.delimiter[0], or_break(dialect.quote), or_break(dialect.escape)];
        let short_delimiter = if let [byte] = dialect.delimiter[..] { byte } else { 0xff };
        Self { text, dialect, short_delimiter, marks: Marks::new(text, start, wanted), next: start }
    }

    /// Reads the next row into `row`, if there is one.
    #[inline(always)]
    pub fn read(&mut self, row: &mut Row) -> bool {
        let text = self.text;
        while self.dialect.is_comment(&text[self.next..]) {
            self.skip_to(after_break(text, line_end(text, self.next)));
        }
        if text[self.next..].starts_with(BOM) {
            self.skip_to(self.next + BOM.len());
        }
        if self.next == text.len() {
            return false;
        }
        row.start = self.next;
        row.spans_lines = false;
        row.cells.clear();
        loop {
            let start = self.next;
            let mark = self.marks.next();
            // Most cells end at their first mark.
            let is_last = match mark.map(|at| (at, text[at])) {
                Some((end, byte)) if byte == self.short_delimiter || byte == b'\n' => {
                    row.cells.push(Cell { start: start as u32, end: end as u32, form: Form::Bare });
                    row.end = end;
                    self.next = end + 1;
                    byte == b'\n'
                }
                _ => self.read_cell(mark, row),
            };
            if is_last {
                return true;
            }
        }
    }

    /// Adds the cell whose first mark is `mark` to `row`, and returns whether it is the last.
    #[inline(always)]
    fn read_cell(&mut self, mut mark: Option<usize>, row: &mut Row) -> bool {
        let text = self.text;
        let delimiter = &self.dialect.delimiter[..];
        let start = self.next;
        let mut form = Form::Bare;
        // Where the cell must end, if it is to be no more than quotes and what they hold.
        let mut verbatim_end = 0;
        let (end, is_last) = loop {
            if mark.is_none() {
                mark = self.marks.next();
            }
            let Some(at) = mark.take() else {
                self.next = text.len();
                break (text.len(), true);
            };
            match text[at] {
                byte if byte == self.short_delimiter => {
                    self.next = at + 1;
                    break (at, false);
                }
                b'\n' => {
                    self.next = at + 1;
                    break (at, true);
                }
                b'\r' => {
                    self.skip_to(after_break(text, at));
                    break (at, true);
                }
                byte if Some(byte) == self.dialect.quote => {
                    if at != start && !self.dialect.opens(&text[..at]) {
                        continue;
                    }
                    form = Form::Encoded;
                    let closing = self.dialect.closing(text, &mut self.marks);
                    row.spans_lines |= closing.as_ref().is_none_or(|closing| closing.spans_lines);
                    if let Some(closing) = closing.filter(|closing| closing.is_verbatim && at == start) {
                        verbatim_end = closing.at + 1;
                    }
                }
                _ if text[at..].starts_with(delimiter) => {
                    self.skip_to(at + delimiter.len());
                    break (at, false);
                }
                _ if self.dialect.quote.is_none() && self.dialect.escapes(&text[at..]) => {
                    form = Form::Encoded;
                    self.marks.skip_to(at + 2);
                }
                _ => {}
            }
        };
        row.end = end;
        row.cells.push(match form {
            Form::Encoded if end == verbatim_end => {
                Cell { start: start as u32 + 1, end: end as u32 - 1, form: Form::Quoted }
            }
            form => Cell { start: start as u32, end: end as u32, form },
        });
        is_last
    }

    #[inline(always)]
    fn skip_to(&mut self, place: usize) {
        self.next = place;
        self.marks.skip_to(place);
    }
}

impl CsvDialect {
    /// Whether `text` starts with an escape and a byte that it protects.
    fn escapes(&self, text: &[u8]) -> bool {
        let protected = self.quote.unwrap_or(self.delimiter[0]);
        matches!(*text, [first, second, ..] if Some(first) == self.escape && (second == protected || second == first))
    }

    /// Undoes escapes and doubled quotes.
    fn decode(&self, mut text: &[u8]) -> Vec<u8> {
        let mut decoded = Vec::with_capacity(text.len());
        while let [first, ..] = *text {
            let skipped = usize::from(Some(first) == self.quote || self.escapes(text));
            decoded.extend(text.get(skipped));
            text = text.get(skipped + 1..).unwrap_or_default();
        }
        decoded
    }
}

impl Cell {
    #[inline(always)]
    pub fn raw(self, text: &[u8]) -> &[u8] {
        &text[self.start as usize..self.end as usize]
    }

    /// Whether it is not empty, and [`Self::raw`] is all that it holds.
    #[inline(always)]
    pub fn is_plain(self, text: &[u8]) -> bool {
        let is_solid = |place: u32| text[place as usize] > b' ';
        self.start < self.end
            && match self.form {
                Form::Bare => is_solid(self.start) && is_solid(self.end - 1),
                Form::Quoted => true,
                Form::Encoded => false,
            }
    }

    /// What the cell holds, less padding and quotes.
    pub fn content<'t>(self, text: &'t [u8], dialect: &CsvDialect) -> Result<Cow<'t, [u8]>, QuoteFault> {
        let raw = self.raw(text);
        let trimmed = raw.trim_ascii();
        let quote = match (self.form, dialect.quote) {
            (Form::Bare, _) => return Ok(trimmed.into()),
            (Form::Quoted, _) => return Ok(raw.into()),
            (Form::Encoded, None) => return Ok(dialect.decode(trimmed).into()),
            (Form::Encoded, Some(quote)) => quote,
        };
        let quoted = trimmed.strip_prefix(&[quote]).ok_or(QuoteFault::TextFollows)?;
        let closing = dialect.closing(quoted, &mut dialect.quote_marks(quote, quoted, 0));
        match closing.ok_or(QuoteFault::NeverClosed)? {
            closing if closing.at + 1 < quoted.len() => Err(QuoteFault::TextFollows),
            closing if closing.is_verbatim => Ok(quoted[..closing.at].into()),
            closing => Ok(dialect.decode(&quoted[..closing.at]).into()),
        }
    }

    /// Its content as the name of a column.
    pub fn name(self, text: &[u8], dialect: &CsvDialect) -> String {
        String::from_utf8_lossy(&self.content(text, dialect).unwrap_or(self.raw(text).into())).into()
    }

    pub fn is_blank(self, text: &[u8], dialect: &CsvDialect) -> bool {
        self.content(text, dialect).is_ok_and(|content| content.is_empty())
    }
}

impl Row {
    #[inline(always)]
    pub fn is_blank(&self, text: &[u8], dialect: &CsvDialect) -> bool {
        !self.cells[0].is_plain(text) && self.cells.iter().all(|cell| cell.is_blank(text, dialect))
    }

    pub fn names(&self, text: &[u8], dialect: &CsvDialect) -> Vec<String> {
        self.cells.iter().map(|cell| cell.name(text, dialect)).collect()
    }

    pub fn quote_fault(&self, text: &[u8], dialect: &CsvDialect) -> Option<QuoteFault> {
        let mut encoded = self.cells.iter().filter(|cell| cell.form == Form::Encoded);
        encoded.find_map(|cell| cell.content(text, dialect).err())
    }
}

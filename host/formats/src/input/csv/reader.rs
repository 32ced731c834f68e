//! Reads the rows of one split, and tells those that are records from those that are not.

use mrhost_wire::Buffer;

use super::advice;
use super::layout::CsvLayout;
use super::parse::RowParser;
use super::rows::{Form, Row, Rows};
use crate::input::batch::{Batch, Reader};
use crate::input::blocks::Blocks;
use crate::input::file::InputFile;
use mrhost_base::error::Result;

pub struct CsvReader<'f> {
    file: &'f InputFile,
    layout: &'f CsvLayout,
    blocks: Blocks<'static>,
    parser: RowParser<'f>,
    /// The name of the header's last column.
    last_name: Option<&'f [u8]>,
    doubts: Vec<Doubt>,
}

/// What may have been meant otherwise than it is read.
#[derive(Clone, Copy, PartialEq)]
enum Doubt {
    EmptyRow,
    HeaderLeftOut,
    HeaderAsData,
    SwallowedRows,
}

impl<'f> CsvReader<'f> {
    pub fn new(file: &'f InputFile, layout: &'f CsvLayout, blocks: Blocks<'static>) -> Self {
        let parser = RowParser::new(layout, &file.input, Some(file));
        let last_name = layout.header.as_ref().and_then(|header| header.names.last()).map(String::as_bytes);
        Self { file, layout, blocks, parser, last_name, doubts: Vec::new() }
    }

    fn read_block(&mut self, text: &[u8], batch: &mut Batch) {
        let layout = self.layout;
        let header_end = layout.start().saturating_sub(batch.base).min(text.len() as u64) as usize;
        let mut rows = Rows::new(text, header_end, &layout.dialect);
        let mut row = Row::default();
        let is_bare = self.file.input.of.is_bare();
        self.parser.is_text = self.file.is_text(text);
        while rows.read(&mut row) {
            let is_ordinary =
                row.cells[0].is_plain(text) && !row.spans_lines && !self.ends_like_header(text, &row);
            if !is_ordinary && !self.is_record(text, &row) {
                continue;
            }
            let offset = batch.base + row.start as u64;
            self.parser.has_repaired = false;
            batch.push(
                row.start as u32,
                is_bare,
                #[inline(always)]
                |_, out| {
                    let parsed = self.parser.parse(text, &row, out);
                    parsed
                        .map_err(|why| advice::other_reading(why, &text[row.start..row.end], offset, layout))
                },
            );
            batch.replaced += u64::from(self.parser.has_repaired);
        }
    }

    #[inline(always)]
    fn ends_like_header(&self, text: &[u8], row: &Row) -> bool {
        let last = || row.cells[row.cells.len() - 1].raw(text).trim_ascii();
        self.last_name.is_some_and(|name| name.eq_ignore_ascii_case(last()))
    }

    #[inline(never)]
    fn is_record(&mut self, text: &[u8], row: &Row) -> bool {
        if row.is_blank(text, &self.layout.dialect) {
            return self.is_empty_record(text, row);
        }
        if self.ends_like_header(text, row) && self.repeats_header(text, row) {
            // A list of words may well hold the word that heads it.
            let is_data = self.layout.width == 1 && self.parser.accepts(text, row);
            self.warn(if is_data { Doubt::HeaderAsData } else { Doubt::HeaderLeftOut });
            return is_data;
        }
        if row.spans_lines && advice::seems_to_swallow_rows(text, row, self.layout) {
            self.warn(Doubt::SwallowedRows);
        }
        true
    }

    /// Spreadsheets leave empty rows, so only quotes show that one was written on purpose.
    fn is_empty_record(&mut self, text: &[u8], row: &Row) -> bool {
        if row.cells.len() != self.layout.width || !self.parser.accepts(text, row) {
            return false;
        }
        let has_quotes = row.cells.iter().any(|cell| cell.form != Form::Bare);
        if !has_quotes && self.file.input.fields().iter().all(|field| field.when_missing().is_some()) {
            self.warn(Doubt::EmptyRow);
        }
        has_quotes
    }

    fn repeats_header(&self, text: &[u8], row: &Row) -> bool {
        let Some(header) = &self.layout.header else { return false };
        let names = row.names(text, &self.layout.dialect);
        names.len() == header.names.len()
            && names.iter().zip(&header.names).all(|(name, other)| name.eq_ignore_ascii_case(other))
    }

    fn warn(&mut self, doubt: Doubt) {
        if self.doubts.contains(&doubt) {
            return;
        }
        self.doubts.push(doubt);
        let what = match doubt {
            Doubt::EmptyRow => {
                r#"has empty rows, which are left out; one that is a record needs "" in a cell"#
            }
            Doubt::HeaderLeftOut => "repeats its header further down; those rows are left out",
            Doubt::HeaderAsData => "has a row that equals its header, which is read as data",
            Doubt::SwallowedRows => {
                "has a quoted cell that spans what look like whole rows; if quotes are just text, use --quote none"
            }
        };
        self.file.input.events.warn(&format!("{} {what}", self.file.source.name));
    }
}

impl Reader for CsvReader<'_> {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let mut text: Buffer = std::mem::take(&mut batch.text);
        let offset = self.blocks.next(&mut text).map_err(|stop| self.file.stopped(stop))?;
        if let Some(offset) = offset {
            batch.base = offset;
            self.read_block(&text, batch);
        }
        batch.text = text;
        Ok(offset.is_some())
    }
}

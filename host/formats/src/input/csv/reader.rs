//! Reads the rows of one split, and tells those that are records from those that are not.

use mrhost_wire::Buffer;

use super::advice;
use super::layout::CsvLayout;
use super::parse::RowParser;
use super::rows::{Form, Row, Rows};
use crate::input::batch::{Batch, Reader};
use crate::input::blocks::Blocks;
use crate::input::file::InputFile;
use mrhost_base::error::{Result, fail};

pub struct CsvReader<'f> {
    file: &'f InputFile,
    layout: &'f CsvLayout,
    blocks: Blocks<'static>,
    parser: RowParser<'f>,
    /// The name of the header's last column.
    last_name: Option<&'f [u8]>,
    /// What was left out, and has been warned of.
    warned: Vec<&'static str>,
}

impl<'f> CsvReader<'f> {
    pub fn new(file: &'f InputFile, layout: &'f CsvLayout, blocks: Blocks<'static>) -> Self {
        let parser = RowParser::new(layout, &file.input, Some(file));
        let last_name = layout.header.as_ref().and_then(|header| header.names.last()).map(String::as_bytes);
        Self { file, layout, blocks, parser, last_name, warned: Vec::new() }
    }

    fn read_block(&mut self, text: &[u8], batch: &mut Batch) -> Result<()> {
        let layout = self.layout;
        let header_end = layout.start().saturating_sub(batch.base).min(text.len() as u64) as usize;
        let mut rows = Rows::new(text, header_end, &layout.dialect);
        let mut row = Row::default();
        let is_bare = self.file.input.of.is_bare();
        self.parser.is_text = self.file.is_text(text);
        while rows.read(&mut row) {
            let is_ordinary =
                row.cells[0].is_plain(text) && !row.spans_lines && !self.ends_like_header(text, &row);
            if !is_ordinary && !self.is_record(text, &row, batch.base)? {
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
                    parsed.map_err(|why| {
                        advice::other_reading(
                            why,
                            &text[row.start..row.end],
                            offset,
                            layout,
                            &self.file.input,
                        )
                    })
                },
            );
            batch.replaced += u64::from(self.parser.has_repaired);
        }
        Ok(())
    }

    #[inline(always)]
    fn ends_like_header(&self, text: &[u8], row: &Row) -> bool {
        let last = || row.cells[row.cells.len() - 1].raw(text).trim_ascii();
        self.last_name.is_some_and(|name| name.eq_ignore_ascii_case(last()))
    }

    #[inline(never)]
    fn is_record(&mut self, text: &[u8], row: &Row, base: u64) -> Result<bool> {
        if row.is_blank(text, &self.layout.dialect) {
            return Ok(self.is_empty_record(text, row));
        }
        let options = &self.file.input.options;
        let place = || self.file.place(base + row.start as u64);
        if self.ends_like_header(text, row) && self.repeats_header(text, row) {
            // A list of words may well hold the word that heads it.
            let may_be_data = self.layout.width == 1 && self.parser.accepts(text, row);
            if !may_be_data {
                self.warn("repeats its header further down; those rows are left out");
            } else if options.header.is_none() {
                fail!(
                    Input,
                    "{}: the row equals the header; if it is data, confirm the first with --header",
                    place()
                );
            }
            return Ok(may_be_data);
        }
        if row.spans_lines && options.quote.is_none() && advice::seems_to_swallow_rows(text, row, self.layout)
        {
            fail!(
                Input,
                "{}: a quoted cell spans what look like whole rows; if quotes are just text, use --quote none, \
                 and if they enclose cells, --quote '\"'",
                place()
            );
        }
        Ok(true)
    }

    /// Spreadsheets leave empty rows. One was written on purpose if it has quotes, or lies in the part file of a job.
    fn is_empty_record(&mut self, text: &[u8], row: &Row) -> bool {
        if row.cells.len() != self.layout.width || !self.parser.accepts(text, row) {
            return false;
        }
        let has_quotes = row.cells.iter().any(|cell| cell.form != Form::Bare);
        let may_be_nulls = self.file.input.fields().iter().all(|field| field.when_missing().is_some());
        let is_in_part =
            self.file.source.name.rsplit('/').next().is_some_and(|name| name.starts_with("part-"));
        if may_be_nulls && !has_quotes && !is_in_part {
            self.warn(r#"has empty rows, which are left out; one that is a record needs "" in a cell"#);
        }
        has_quotes || (may_be_nulls && is_in_part)
    }

    fn repeats_header(&self, text: &[u8], row: &Row) -> bool {
        let Some(header) = &self.layout.header else { return false };
        let names = row.names(text, &self.layout.dialect);
        names.len() == header.names.len()
            && names.iter().zip(&header.names).all(|(name, other)| name.eq_ignore_ascii_case(other))
    }

    fn warn(&mut self, what: &'static str) {
        if !self.warned.contains(&what) {
            self.warned.push(what);
            self.file.input.events.warn(&format!("{} {what}", self.file.source.name));
        }
    }
}

impl Reader for CsvReader<'_> {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let mut text: Buffer = std::mem::take(&mut batch.text);
        let offset = self.blocks.next(&mut text).map_err(|stop| self.file.stopped(stop))?;
        if let Some(offset) = offset {
            batch.base = offset;
            self.read_block(&text, batch)?;
        }
        batch.text = text;
        Ok(offset.is_some())
    }
}

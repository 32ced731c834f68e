//! Reads the values of one split as records.

use std::ops::Range;

use mrhost_wire::Buffer;

use super::JsonLayout;
use super::cursor::{NOT_VALID, without_lone_surrogates};
use super::node::Node;
use super::object::Sighting;
use super::shape::Shape;
use super::values::{Walk, glued};
use crate::input::batch::{Batch, Reader};
use crate::input::blocks::{Blocks, each_line, first_byte};
use crate::input::cell::Spelling;
use crate::input::file::InputFile;
use mrhost_base::error::{Result, excerpt, fail};

pub struct JsonReader<'f> {
    file: &'f InputFile,
    layout: &'f JsonLayout,
    blocks: Blocks<'static>,
    root: Node<'f>,
    /// None for lines.
    walk: Option<Walk>,
    /// Whether all of the block is known to be valid text.
    is_text: bool,
    /// Whether it is for this reader to say which fields the file lacks.
    pub reports_absence: bool,
}

impl<'f> JsonReader<'f> {
    pub fn new(file: &'f InputFile, layout: &'f JsonLayout, range: Range<u64>) -> Result<Self> {
        let input = &*file.input;
        Ok(Self {
            file,
            layout,
            reports_absence: file.is_all_in(&range),
            blocks: file.blocks(range, layout.block_framing())?,
            root: Node::new(&input.of, Spelling::new(input, false), &layout.names, Some(&input.options)),
            walk: layout.walk(),
            is_text: false,
        })
    }

    pub fn sightings(&self) -> Vec<Sighting> {
        let mut all = Vec::new();
        self.root.sightings("", &mut all);
        all
    }

    fn read_block(&mut self, text: &[u8], batch: &mut Batch) {
        self.is_text = self.file.is_text(text);
        let mut start = first_byte(text, batch.base);
        let Some(mut walk) = self.walk else {
            return each_line(text, start, |line| self.read_line(text, line, batch));
        };
        while let Some(found) = walk.next(text, start) {
            start = found.range.end;
            self.read_record(text, found.range, batch);
        }
        self.walk = Some(walk);
    }

    #[inline(never)]
    fn read_line(&mut self, text: &[u8], line: Range<usize>, batch: &mut Batch) {
        if text[line.clone()].trim_ascii_start().is_empty() {
            return;
        }
        let bad_before = batch.unparsed.len();
        self.read_record(text, line.clone(), batch);
        if batch.unparsed.len() > bad_before
            && let Some(values) = glued(&text[line.clone()])
        {
            batch.unparsed.pop();
            for value in values {
                self.read_record(text, line.start + value.start..line.start + value.end, batch);
            }
        }
    }

    fn read_record(&mut self, text: &[u8], range: Range<usize>, batch: &mut Batch) {
        let mut is_repaired = false;
        batch.push(range.start as u32, self.file.input.of.is_bare(), |_, out| {
            let json = &text[range];
            let start = out.len();
            if (self.is_text || self.file.is_text(json)) && self.root.read_all(json, out).is_ok() {
                return Ok(());
            }
            out.truncate(start);
            self.read_damaged(json, out).inspect(|()| is_repaired = true)
        });
        batch.replaced += u64::from(is_repaired);
    }

    /// Repairs a record, if the user asked for that, or else says what is wrong with it.
    #[cold]
    fn read_damaged(&mut self, json: &[u8], out: &mut Buffer) -> Result<(), String> {
        let text = if self.file.is_text(json) { json.into() } else { self.file.repair(json)?.into_bytes() };
        let repaired = without_lone_surrogates(&text);
        self.root.read_all(repaired.as_ref().unwrap_or(&text), out).map_err(|why| {
            match self.layout.shape == Shape::Lines && why.contains(NOT_VALID) {
                true => format!("{why}; this file is read as JSON Lines, with whole values on each line"),
                false => why,
            }
        })?;
        if !self.file.input.options.replace_invalid {
            return Err(
                "a string has a lone surrogate, which is no character; --replace-invalid makes it U+FFFD"
                    .into(),
            );
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        if self.walk.is_some_and(|walk| walk.is_in_array) {
            fail!(Input, "{} ends inside its array; it may be cut short", self.file.source.name);
        }
        if std::mem::take(&mut self.reports_absence) {
            self.layout.check_absence(self.file, &self.sightings())?;
        }
        Ok(())
    }
}

impl Reader for JsonReader<'_> {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let mut text = std::mem::take(&mut batch.text);
        let offset = self.blocks.next(&mut text).map_err(|stop| self.file.stopped(stop))?;
        if let Some(offset) = offset {
            batch.base = offset;
            self.read_block(&text, batch);
            if let Some(names) = self.root.rival_names() {
                let [taken, other] = names.each_ref().map(excerpt);
                fail!(
                    Input,
                    "{} has both `{taken}` and `{other}`, which are like one field's name; choose one with --column FIELD=NAME",
                    self.file.source.name
                );
            }
        } else {
            self.finish()?;
        }
        batch.text = text;
        Ok(offset.is_some())
    }
}

//! Reads web archives: WARC, and the WET and WAT files that Common Crawl makes of them.

mod record;

use std::ops::Range;
use std::sync::Arc;

use mrhost_wire::Buffer;
use record::{Lengths, Missing, Record, header, headers};

use super::batch::{Batch, Reader};
use super::blocks::{Blocks, Framing};
use super::columns::{header_of, same_name};
use super::file::{FileFormat, InputFile};
use super::spec::Input;
use super::{cell, cut};
use mrhost_base::error::{Result, excerpt, fail};
use mrhost_base::types::{Field, Scalar};

pub struct Layout;

impl FileFormat for Layout {
    fn reader<'f>(&'f self, file: &'f InputFile, range: Range<u64>) -> Result<Box<dyn Reader + 'f>> {
        Ok(Box::new(Records {
            file,
            blocks: file.blocks(range, Arc::new(Lengths))?,
            fields: fields(&file.input),
        }))
    }

    /// An archive can hold another, so only the lengths of all records before it tell where one starts.
    fn bounds(&self, file: &InputFile, split_size: Option<u64>) -> Result<Vec<u64>> {
        cut::in_order(file, split_size, Arc::new(Lengths))
    }

    fn framing(&self) -> Option<Arc<dyn Framing>> {
        Some(Arc::new(Lengths))
    }
}

/// What a field is read from.
enum Part {
    Content,
    Header(String),
}

fn fields(input: &Input) -> Vec<(Field, Part)> {
    let with_part = |field: Field| {
        let name = header_of(&field, &input.options);
        let is_content = input.of.is_bare() || same_name(name, "content");
        let part = if is_content { Part::Content } else { Part::Header(name.into()) };
        (field, part)
    };
    input.fields().into_iter().map(with_part).collect()
}

/// The value of the header that has the name `wanted`, with or without its `WARC-`.
fn find<'b>(head: &'b [u8], wanted: &str) -> Option<&'b [u8]> {
    let is_wanted = |name: &str| {
        let short = name.split_at_checked(5).filter(|(prefix, _)| prefix.eq_ignore_ascii_case("WARC-"));
        same_name(name, wanted) || short.is_some_and(|(_, short)| same_name(short, wanted))
    };
    headers(head).find(|header| str::from_utf8(header.name).is_ok_and(is_wanted)).map(|header| header.value)
}

struct Records<'f> {
    file: &'f InputFile,
    blocks: Blocks<'static>,
    fields: Vec<(Field, Part)>,
}

impl Reader for Records<'_> {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let file = self.file;
        let Some(offset) = self.blocks.next(&mut batch.text).map_err(|stop| file.stopped(stop))? else {
            return Ok(false);
        };
        batch.base = offset;
        let mut at = 0;
        loop {
            let why = match Record::parse(&batch.text, at) {
                Ok(record) => {
                    self.push(&record, batch);
                    at = record.end;
                    continue;
                }
                Err(Missing::End) => return Ok(true),
                Err(Missing::Unfinished) => "it is truncated",
                Err(Missing::Damaged(why)) => why,
            };
            fail!(Input, "{}: this is no whole WARC record: {why}", file.place(offset + at as u64));
        }
    }
}

impl Records<'_> {
    fn push(&self, record: &Record, batch: &mut Batch) {
        if header(&batch.text[record.head.clone()], "WARC-Type") == Some(b"warcinfo") {
            return;
        }
        let mut replaced = 0;
        batch.push(record.head.start as u32, self.file.input.of.is_bare(), |block, out| {
            self.encode(&block[record.head.clone()], &block[record.content.clone()], &mut replaced, out)
        });
        batch.replaced += replaced.min(1);
    }

    fn encode(
        &self,
        head: &[u8],
        content: &[u8],
        replaced: &mut u64,
        out: &mut Buffer,
    ) -> Result<(), String> {
        for (field, part) in &self.fields {
            let value = match part {
                Part::Content => Some(content),
                Part::Header(name) => find(head, name),
            };
            match (value, field.when_missing()) {
                (Some(value), _) => cell::convert(Scalar::Bytes(value), &field.of, self.file, replaced, out)
                    .map_err(|why| format!("{}: {why}", excerpt(&field.name)))?,
                (None, Some(missing)) => out.put(missing),
                (None, None) => return Err(no_header(field, head)),
            }
        }
        Ok(())
    }
}

fn no_header(field: &Field, head: &[u8]) -> String {
    let names: Vec<&[u8]> = headers(head).map(|header| header.name).collect();
    let field = excerpt(&field.name);
    format!(
        "the record has no header for `{field}` (there are: content, {}); choose one with --column {field}=HEADER",
        excerpt(names.join(&b", "[..]))
    )
}

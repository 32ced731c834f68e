//! Reads web archives: WARC, and the WET and WAT files that Common Crawl makes of them.

mod http;
mod part;
mod record;

use std::ops::Range;
use std::sync::Arc;

use mrhost_wire::Buffer;
use part::Part;
use record::{Lengths, Missing, Record, header, headers};

use super::batch::{Batch, Reader};
use super::blocks::{Blocks, Framing};
use super::file::{FileFormat, InputFile};
use super::names::header_of;
use super::spec::Input;
use super::{cell, cut};
use mrhost_base::error::{Result, excerpt, fail};
use mrhost_base::types::{Field, Scalar, Type};

/// Bodies grow as they are decompressed, so a block's records may take several batches of about this size.
const FULL_BATCH: usize = 1 << 20;

pub struct Layout;

impl FileFormat for Layout {
    fn reader<'f>(&'f self, file: &'f InputFile, range: Range<u64>) -> Result<Box<dyn Reader + 'f>> {
        Ok(Box::new(Records {
            file,
            blocks: file.blocks(range, Arc::new(Lengths))?,
            fields: fields(&file.input),
            unread: None,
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

fn fields(input: &Input) -> Vec<(Field, Part)> {
    let with_part = |field: Field| {
        let part =
            if input.of.is_bare() { Part::Content } else { Part::named(header_of(&field, &input.options)) };
        (field, part)
    };
    input.fields().into_iter().map(with_part).collect()
}

struct Records<'f> {
    file: &'f InputFile,
    blocks: Blocks<'static>,
    fields: Vec<(Field, Part)>,
    /// The end of the last block, which its batch had no room for, and its offset.
    unread: Option<(u64, Vec<u8>)>,
}

impl Reader for Records<'_> {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let file = self.file;
        let next = match self.unread.take() {
            Some((offset, text)) => {
                batch.text.put(&text);
                Some(offset)
            }
            None => self.blocks.next(&mut batch.text).map_err(|stop| file.stopped(stop))?,
        };
        let Some(offset) = next else { return Ok(false) };
        batch.base = offset;
        let mut at = 0;
        loop {
            let why = match Record::parse(&batch.text, at) {
                Ok(_) if batch.data.len() >= FULL_BATCH => {
                    self.unread = Some((offset + at as u64, batch.text[at..].to_vec()));
                    batch.text.truncate(at);
                    return Ok(true);
                }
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
        // A body that is cut here makes the batch overflow, so it is refused as too large.
        let most = batch.most + 1;
        batch.push(record.head.start as u32, self.file.input.of.is_bare(), |block, out| {
            self.encode(&block[record.head.clone()], &block[record.content.clone()], most, &mut replaced, out)
        });
        batch.replaced += replaced.min(1);
    }

    fn encode(
        &self,
        head: &[u8],
        content: &[u8],
        most: usize,
        replaced: &mut u64,
        out: &mut Buffer,
    ) -> Result<(), String> {
        for (field, part) in &self.fields {
            let value = match (part.of(head, content, most), &field.of) {
                // Every large crawl has responses that are damaged, so a job can ask to be told.
                (Err(_), Type::Option(_)) => None,
                (_, Type::Rest) => None,
                (value, _) => value?,
            };
            match (value, field.when_missing()) {
                (Some(value), _) => cell::convert(Scalar::Bytes(&value), &field.of, self.file, replaced, out)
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
        "the record has no header for `{field}` (there are: content, body, {}, and for HTTP http_status and \
         http_HEADER); choose one with --column {field}=HEADER",
        excerpt(names.join(&b", "[..]))
    )
}

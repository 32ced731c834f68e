//! Settles the codec, encoding and format of a file, from the flags, its name and its first bytes.

use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use serde::{Deserialize, Serialize};

use super::census::Contents;
use super::coding::{Bytes, Coding, decode, peek};
use super::file::{FileFormat, InputFile, Position};
use super::plain::{Delimited, Fixed, Groups, Lines, Numbers, Plain, Starts, Whole};
use super::spec::Input;
use super::{avro, cell, csv, folders, json, parquet, records, sequence, warc};
use crate::magic::{self, Content};
use crate::{Codec, Format, FormatName};
use mrhost_base::error::{Result, error, fail};
use mrhost_base::types::Type;
use mrhost_storage::Source;

/// How much of a file is searched for the record delimiter, to see whether it has other line breaks.
const DELIMITER_HEAD: usize = 64 << 10;

/// What the start of a file or stream shows.
pub struct Examined {
    pub format: Format,
    pub coding: Coding,
    /// All of it, decompressed and decoded.
    pub content: Bytes,
}

impl InputFile {
    pub fn open(input: &Arc<Input>, source: Source) -> Result<Self> {
        if source.is_generated() {
            return Ok(Self::new(input, source, Arc::new(Numbers)));
        }
        let input = &folders::input_for(&with_common(input, input.census.common()), &source.name)?;
        let Examined { format, coding, mut content } = examine(input, &source, source.read(0..source.size)?)?;
        if format.is_container() && !coding.is_none() {
            let name = &source.name;
            fail!(
                Input,
                "{name} is compressed as a whole, which its format does not allow; decompress it first"
            );
        }
        let format = file_format(format, input, &source, &mut content)?;
        let mut file = Self::new(input, source, format);
        file.coding = coding;
        file.encoding = coding.encoding;
        Ok(file)
    }

    /// The format that [`Self::open`] found.
    pub(super) fn find_format(&self) -> Result<Arc<dyn FileFormat>> {
        let Self { input, source, .. } = self;
        let Examined { format, mut content, .. } = examine(input, source, source.read(0..source.size)?)?;
        file_format(format, input, source, &mut content)
    }

    pub fn unopened(&self) -> Unopened {
        Unopened {
            source: self.source.clone(),
            packed: self.packed.clone(),
            start: self.start,
            is_followed: self.is_followed,
            common: self.input.census.common().cloned(),
        }
    }
}

/// What another process needs to open a file.
#[derive(Serialize, Deserialize)]
pub struct Unopened {
    source: Source,
    packed: Option<Source>,
    start: Position,
    is_followed: bool,
    common: Option<Arc<Contents>>,
}

impl Unopened {
    pub fn open(&self, input: &Arc<Input>) -> Result<InputFile> {
        let input = &with_common(input, self.common.as_ref());
        let Some(packed) = &self.packed else { return InputFile::open(input, self.source.clone()) };
        let mut piece = InputFile::open(input, packed.clone())?.piece(self.source.clone(), self.start);
        piece.is_followed = self.is_followed;
        Ok(piece)
    }
}

fn with_common(input: &Arc<Input>, common: Option<&Arc<Contents>>) -> Arc<Input> {
    let Some(common) = common else { return input.clone() };
    let mut own = Input::clone(input);
    own.options.common = common.clone();
    Arc::new(own)
}

/// Examines `source`, whose bytes are `raw`.
pub fn examine(input: &Input, source: &Source, raw: Bytes) -> Result<Examined> {
    let unreadable = |cause| source.unreadable(cause);
    let options = &input.options;
    options.check_boundary().map_err(|why| error!(Call, "{why}"))?;
    let bounded = FormatName { format: options.has_boundary().then_some(Format::Text), codec: None };
    let names = Names {
        flagged: options.format,
        declared: bounded.or(options.default_format),
        suffix: FormatName::of_input(&source.name),
    };
    let (head, raw) = peek(raw, magic::HEAD).map_err(unreadable)?;
    let codec = names.codec(&head);
    let (head, content) = codec.reader(raw).and_then(|plain| peek(plain, magic::HEAD)).map_err(unreadable)?;
    let format = names.format(&head, &input.of, &source.name)?;

    if format == Format::Warc && options.encoding.is_some_and(|encoding| encoding != UTF_8) {
        fail!(
            Call,
            "--encoding does not apply to WARC, whose records each have their own; take them as bytes"
        );
    }
    let is_raw = format.is_container() || (input.of == Type::Bytes && format.takes_any_bytes());
    let encoding = Encoding::for_bom(&head).map(|(encoding, _)| encoding).or(input.options.encoding);
    let encoding = encoding.filter(|&encoding| !is_raw && encoding != UTF_8);
    Ok(Examined { format, coding: Coding { codec, encoding }, content: decode(content, encoding) })
}

/// Who says what of a file's format and codec.
struct Names {
    flagged: FormatName,
    declared: FormatName,
    suffix: FormatName,
}

impl Names {
    /// What the first bytes say. They say nothing where a record may start with any.
    fn recognise(&self, head: &[u8]) -> Option<Content> {
        let expected = self.flagged.or(self.declared).format;
        if expected.is_some_and(Format::takes_any_bytes) { None } else { magic::recognise(head) }
    }

    fn codec(&self, raw_head: &[u8]) -> Codec {
        let recognised = match self.recognise(raw_head) {
            Some(Content::Compressed(codec)) => Some(codec),
            // A name such as `table.parquet.gzip` tells of the codec inside.
            Some(Content::Container(_)) => Some(Codec::None),
            _ => None,
        };
        self.flagged.codec.or(recognised).or(self.suffix.codec).or(self.declared.codec).unwrap_or(Codec::None)
    }

    fn format(&self, head: &[u8], of: &Type, name: &str) -> Result<Format> {
        if let Some(format) = self.flagged.format {
            return Ok(format);
        }
        let fallback = match self.suffix.format {
            Some(format) if format.is_container() => return Ok(format),
            Some(Format::Warc) => Format::Warc,
            _ if of.is_bare() => Format::Text,
            None if json::starts_with_object(head) => Format::Jsonl,
            other => other.unwrap_or(Format::Csv),
        };
        match self.recognise(head) {
            None => Ok(self.declared.format.unwrap_or(fallback)),
            Some(Content::Container(format)) => Ok(format),
            Some(Content::Compressed(_)) => {
                fail!(Input, "{name} is compressed twice over; decompress it once first")
            }
            Some(Content::Foreign(description)) => fail!(Input, "{name} is {description}"),
        }
    }
}

/// Has the reader of `format` look at the file. A container needs `source`; other formats peek at `content`.
pub fn file_format(
    format: Format,
    input: &Input,
    source: &Source,
    content: &mut Bytes,
) -> Result<Arc<dyn FileFormat>> {
    let name = &source.name;
    let mut head = |size| -> Result<Vec<u8>> {
        let unread = std::mem::replace(content, Box::new(std::io::empty()));
        let (head, all) = peek(unread, size).map_err(|cause| source.unreadable(cause))?;
        *content = all;
        Ok(head)
    };
    Ok(match format {
        Format::Text | Format::Lines(_) | Format::Whole | Format::Fixed(_) if !input.of.is_bare() => {
            let of = &input.of;
            fail!(
                Call,
                "{name} is to be read as text or bytes, but the mapper takes {of}; choose another --format, \
                such as tsv with --no-header"
            )
        }
        Format::Text if let Some(pattern) = &input.options.record_start => Plain::of(Starts(pattern.clone())),
        Format::Text if let Some(delimiter) = &input.options.record_delimiter => {
            let shape = Delimited(delimiter.clone());
            if let Some(why) = shape.check_line_breaks(&head(DELIMITER_HEAD)?) {
                fail!(Input, "{name}: {why}");
            }
            Plain::of(shape)
        }
        Format::Text => Plain::of(Lines),
        Format::Lines(count) => Plain::of(Groups(count.into())),
        Format::Warc => Arc::new(warc::Layout),
        Format::Whole => Plain::of(Whole),
        Format::Fixed(size) => Plain::of(Fixed(size)),
        Format::Jsonl => {
            let head = head(json::HEAD)?;
            cell::note_zones(&head, input);
            Arc::new(json::JsonLayout::find(&head, input, name)?)
        }
        Format::Csv | Format::Tsv | Format::Excel => {
            let head = head(csv::HEAD)?;
            cell::note_zones(&head, input);
            Arc::new(csv::find_layout(&head, format == Format::Tsv, input, name)?)
        }
        Format::Parquet => parquet::open(source, input)?,
        Format::Avro => avro::open(source, input)?,
        Format::Sequence => Arc::new(sequence::Layout::find(source, input)?),
        Format::Records => Arc::new(records::Layout::find(source, input)?),
    })
}

//! What a file holds when no mapper says what to make of it.

use super::coding::{Bytes, peek};
use super::open::{Examined, examine};
use super::spec::Input;
use super::{json, sequence};
use crate::{Codec, Format, FormatName, magic, records};
use mrhost_base::error::Result;
use mrhost_base::types::{Field, Pair, Type};
use mrhost_storage::Source;

pub struct Survey {
    pub format: Format,
    pub codec: Codec,
    pub encoding: Option<&'static encoding_rs::Encoding>,
    /// All of the file, decompressed and decoded.
    pub content: Bytes,
}

/// Settles the format of `source`, whose bytes are `raw`. `input` is one of text, which a table's suffix overrules.
pub fn survey(input: &Input, source: &Source, raw: Bytes) -> Result<Survey> {
    let Examined { mut format, coding, content } = examine(input, source, raw)?;
    let (head, content) = peek(content, magic::HEAD).map_err(|cause| source.unreadable(cause))?;
    let options = &input.options;
    if format == Format::Text && options.format.format.is_none() && !options.has_boundary() {
        format = match FormatName::of_input(&source.name).format {
            Some(by_suffix) => by_suffix,
            None if options.delimiter.is_some() || options.header.is_some() => Format::Csv,
            None if json::starts_with_object(&head) => Format::Jsonl,
            None => Format::Text,
        };
    }
    Ok(Survey { format, codec: coding.codec, encoding: coding.encoding, content })
}

/// The columns of a file of Parquet or Avro.
pub fn stated_schema(format: Format, input: &Input, source: &Source) -> Result<arrow_schema::Schema> {
    if format == Format::Avro { super::avro::schema(source) } else { super::parquet::schema(source, input) }
}

/// The types of the pairs that hold a file's records with nothing left out.
pub fn natural_pair(format: Format, input: &Input, source: &Source) -> Result<Pair> {
    let value = match format {
        Format::Records => return Ok(records::open(source)?.0.pair),
        Format::Sequence => return sequence::pair(source, input),
        Format::Csv | Format::Tsv | Format::Excel | Format::Jsonl | Format::Parquet | Format::Avro => {
            Type::whole_row()
        }
        Format::Warc => {
            let optional = |name, of: Type| Field::new(name, Type::Option(of.into()));
            let mut fields =
                Vec::from(["warc_type", "target_uri", "date"].map(|name| optional(name, Type::Text)));
            fields.push(optional("http_status", Type::U16));
            fields.push(optional("http_content_type", Type::Text));
            fields.push(Field::new("body", Type::Bytes));
            Type::Struct { name: "Row".into(), fields }
        }
        Format::Whole | Format::Fixed(_) => Type::Bytes,
        _ => Type::Text,
    };
    Ok(Pair { key: Type::Unit, value })
}

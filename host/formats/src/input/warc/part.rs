//! The parts of a record that a field can name.

use std::borrow::Cow;

use super::http::Message;
use super::record::headers;
use crate::input::names::same_name;

pub enum Part {
    /// All that the record holds, HTTP headers included.
    Content,
    /// The body of its HTTP message, or else its content.
    Body,
    HttpStatus,
    HttpHeader(String),
    Header(String),
}

impl Part {
    pub fn named(name: &str) -> Self {
        match without_prefix(name, "http_").or(without_prefix(name, "http-")) {
            Some(name) if same_name(name, "status") => Self::HttpStatus,
            Some(name) => Self::HttpHeader(name.into()),
            None if same_name(name, "content") => Self::Content,
            None if same_name(name, "body") => Self::Body,
            None => Self::Header(name.into()),
        }
    }

    /// This part of a record, if it has it. A body is decompressed up to `most` bytes.
    pub fn of<'b>(
        &self,
        head: &'b [u8],
        content: &'b [u8],
        most: usize,
    ) -> Result<Option<Cow<'b, [u8]>>, String> {
        let message = || Message::parse(head, content);
        Ok(match self {
            Self::Content => Some(content.into()),
            Self::Body => Some(message().map_or(Ok(content.into()), |message| message.body(most))?),
            Self::HttpStatus => message().and_then(|message| message.status()).map(Cow::from),
            Self::HttpHeader(name) => message().and_then(|message| find(message.head, name)),
            Self::Header(name) => find(head, name),
        })
    }
}

fn without_prefix<'n>(name: &'n str, prefix: &str) -> Option<&'n str> {
    let (start, rest) = name.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// The value of the header that has the name `wanted`, with or without its `WARC-`, as UTF-8.
fn find<'b>(head: &'b [u8], wanted: &str) -> Option<Cow<'b, [u8]>> {
    let is_wanted = |name: &str| {
        same_name(name, wanted) || without_prefix(name, "WARC-").is_some_and(|short| same_name(short, wanted))
    };
    let header = headers(head).find(|header| str::from_utf8(header.name).is_ok_and(is_wanted))?;
    // Old crawlers and servers write Latin-1.
    let mut text = str::from_utf8(header.value)
        .map_or_else(|_| encoding_rs::mem::decode_latin1(header.value), Cow::Borrowed);
    if header.name.eq_ignore_ascii_case(b"WARC-Target-URI") {
        // Wget puts it in angle brackets, as the grammar of WARC 1.0 asked by mistake.
        let bare = text.strip_prefix('<').and_then(|inside| inside.strip_suffix('>')).unwrap_or(&text);
        text = bare.replace(' ', "%20").into();
    }
    Some(match text {
        Cow::Borrowed(text) => text.as_bytes().into(),
        Cow::Owned(text) => text.into_bytes().into(),
    })
}

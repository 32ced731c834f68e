//! Decodes a page by what it declares, in a browser's order: a byte order mark, the HTTP header, a `<meta>`.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use html5gum::{Token, Tokenizer};

/// The standard wants a `<meta>` in the first 1,024 bytes, but browsers heed a later one.
const SEARCHED: usize = 16 << 10;

/// The page, and whether any of it was invalid. One that declares nothing is taken as UTF-8.
pub fn decode<'b>(body: &'b [u8], content_type: Option<&str>) -> (Cow<'b, str>, bool) {
    let declared = content_type.and_then(|value| in_content_type(value.as_bytes())).or_else(|| in_meta(body));
    let (html, _, has_errors) = declared.unwrap_or(UTF_8).decode(body);
    (html, has_errors)
}

fn in_content_type(value: &[u8]) -> Option<&'static Encoding> {
    let name = value.windows(7).position(|seven| seven.eq_ignore_ascii_case(b"charset"))?;
    let after = value[name + 7..].trim_ascii_start().strip_prefix(b"=")?;
    Encoding::for_label(after.split(|byte| b"\"';, ".contains(byte)).find(|label| !label.is_empty())?)
}

fn in_meta(body: &[u8]) -> Option<&'static Encoding> {
    let declared = Tokenizer::new(&body[..body.len().min(SEARCHED)]).flatten().find_map(|token| {
        let Token::StartTag(tag) = token else { return None };
        let attribute =
            |name: &[u8]| tag.attributes.get(name).filter(|_| *tag.name == b"meta").map(|value| &value[..]);
        match attribute(b"charset") {
            Some(label) => Encoding::for_label(label),
            None => attribute(b"http-equiv").and(attribute(b"content")).and_then(in_content_type),
        }
    });
    // What could be read as ASCII is no UTF-16, whatever it says.
    declared.map(Encoding::output_encoding)
}

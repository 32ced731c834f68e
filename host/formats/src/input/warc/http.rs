//! The HTTP message in a record: its status, its headers, and its body as the server meant it.

use std::borrow::Cow;
use std::io::{ErrorKind, Read};

use super::record::{head_length, header};

pub struct Message<'b> {
    /// The first line and the headers.
    pub head: &'b [u8],
    sent: &'b [u8],
    /// Whether the crawler says that it stored only the start.
    is_cut: bool,
}

impl<'b> Message<'b> {
    /// The message that is the `content` of the record with this `head`, if it holds one.
    pub fn parse(head: &[u8], content: &'b [u8]) -> Option<Self> {
        let kind = header(head, "WARC-Type")?;
        let first_line = content.split(|&byte| byte == b'\n').next()?;
        let is_http = match kind {
            b"response" | b"revisit" => first_line.starts_with(b"HTTP/"),
            b"request" => memchr::memmem::find(first_line, b" HTTP/").is_some(),
            _ => false,
        };
        is_http.then(|| {
            let (own_head, sent) = content.split_at(head_length(content).unwrap_or(content.len()));
            Self { head: own_head, sent, is_cut: header(head, "WARC-Truncated").is_some() }
        })
    }

    /// The digits of a response's status.
    pub fn status(&self) -> Option<&'b [u8]> {
        let mut words = self.head.strip_prefix(b"HTTP/")?.split(u8::is_ascii_whitespace);
        words.nth(1).filter(|word| word.len() == 3 && word.iter().all(u8::is_ascii_digit))
    }

    /// The body, joined and decompressed, up to `most` bytes of that. Some crawlers undo either and leave the header,
    /// so a body that does not even start as its header says is taken as it is.
    pub fn body(&self, most: usize) -> Result<Cow<'b, [u8]>, String> {
        let codings = |name| header(self.head, name).unwrap_or_default().rsplit(|&byte| byte == b',');
        let mut body = Cow::Borrowed(self.sent);
        // The last coding named is the first to undo.
        for coding in codings("Transfer-Encoding").chain(codings("Content-Encoding")).take(MOST_CODINGS) {
            let decoded = match &coding.trim_ascii().to_ascii_lowercase()[..] {
                b"chunked" => join_chunks(&body),
                b"gzip" | b"x-gzip" if body.starts_with(b"\x1f\x8b") => {
                    Some(self.decompress(flate2::bufread::GzDecoder::new(&*body), most)?)
                }
                b"zstd" if body.starts_with(b"\x28\xb5\x2f\xfd") => {
                    let decoder = zstd::Decoder::with_buffer(&*body).map_err(damaged)?;
                    Some(self.decompress(decoder, most)?)
                }
                // Servers send it with and without zlib's wrapper.
                b"deflate" => match self.try_unmarked(flate2::bufread::ZlibDecoder::new(&*body), most)? {
                    None => self.try_unmarked(flate2::bufread::DeflateDecoder::new(&*body), most)?,
                    decoded => decoded,
                },
                b"br" => self.try_unmarked(brotli::Decompressor::new(&*body, 4096), most)?,
                _ => None,
            };
            body = decoded.map_or(body, Cow::Owned);
            if body.len() >= most {
                break;
            }
        }
        Ok(body)
    }

    fn decompress(&self, decoder: impl Read, most: usize) -> Result<Vec<u8>, String> {
        let mut plain = Vec::new();
        let read = decoder.take(most as u64).read_to_end(&mut plain);
        self.accept(plain, read)
    }

    /// For a codec with no mark to know it by: none if not a byte decodes.
    fn try_unmarked(&self, decoder: impl Read, most: usize) -> Result<Option<Vec<u8>>, String> {
        let mut plain = Vec::new();
        match decoder.take(most as u64).read_to_end(&mut plain) {
            Err(_) if plain.is_empty() => Ok(None),
            read => self.accept(plain, read).map(Some),
        }
    }

    /// A download that was cut short gives its start, as it does when it is not compressed.
    fn accept(&self, plain: Vec<u8>, read: std::io::Result<usize>) -> Result<Vec<u8>, String> {
        match read {
            Err(cause) if cause.kind() != ErrorKind::UnexpectedEof && !self.is_cut => Err(damaged(cause)),
            _ => Ok(plain),
        }
    }
}

/// Each may take as long as the largest record. Real messages have two at most.
const MOST_CODINGS: usize = 8;

fn damaged(cause: std::io::Error) -> String {
    format!("the HTTP body does not decompress: {cause}")
}

/// None if `sent` is not in chunks. The last may be cut short.
fn join_chunks(mut sent: &[u8]) -> Option<Vec<u8>> {
    let mut body = Vec::with_capacity(sent.len());
    while let Some(line_end) = memchr::memchr(b'\n', sent) {
        let digits = sent[..line_end].split(|&byte| byte == b';').next()?.trim_ascii();
        let size = usize::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?;
        if size == 0 {
            return Some(body);
        }
        let after_size = &sent[line_end + 1..];
        let (chunk, after) = after_size.split_at(size.min(after_size.len()));
        body.extend(chunk);
        sent = match after {
            [b'\r', b'\n', next @ ..] | [b'\n', next @ ..] => next,
            [] | [b'\r'] => &[],
            _ => return None,
        };
    }
    (!body.is_empty()).then_some(body)
}

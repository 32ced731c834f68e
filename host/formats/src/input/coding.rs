//! What lies between the bytes of a file and its text: a codec and a character encoding.

use std::io::{BufRead, BufReader, Cursor, Read, Result};

use encoding_rs::{Decoder, DecoderResult, Encoding};

use crate::Codec;

pub type Bytes = Box<dyn Read + Send>;

/// Stands for what is not valid in an encoding, so that readers have only UTF-8 to check. It is a character cut
/// short: as long as U+FFFD, and repaired to a single one.
const INVALID: &[u8] = b"\xf4\x8f\xbf";
const CHUNK: usize = 32 << 10;

#[derive(Clone, Copy)]
pub struct Coding {
    pub codec: Codec,
    /// None for UTF-8, and for bytes that are no text.
    pub encoding: Option<&'static Encoding>,
}

impl Coding {
    pub const NONE: Self = Self { codec: Codec::None, encoding: None };

    pub fn is_none(self) -> bool {
        self.codec == Codec::None && self.encoding.is_none()
    }

    pub fn reader(self, raw: Bytes) -> Result<Bytes> {
        Ok(decode(self.codec.reader(raw)?, self.encoding))
    }
}

/// Reads the first `size` bytes, and returns them with a stream that still has them.
pub fn peek(mut input: Bytes, size: usize) -> Result<(Vec<u8>, Bytes)> {
    let mut head = Vec::new();
    input.by_ref().take(size as u64).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(input))))
}

pub fn decode(input: Bytes, encoding: Option<&'static Encoding>) -> Bytes {
    let Some(encoding) = encoding else { return input };
    Box::new(Utf8 {
        input: BufReader::with_capacity(CHUNK, input),
        decoder: encoding.new_decoder_with_bom_removal(),
        decoded: Cursor::default(),
        ended: false,
    })
}

/// Text of another encoding, as UTF-8.
struct Utf8 {
    input: BufReader<Bytes>,
    decoder: Decoder,
    decoded: Cursor<Vec<u8>>,
    ended: bool,
}

impl Utf8 {
    fn decode_more(&mut self) -> Result<()> {
        let encoded = self.input.fill_buf()?;
        let is_last = encoded.is_empty();
        self.decoded.set_position(0);
        let text = self.decoded.get_mut();
        text.resize(CHUNK, 0);
        let (outcome, read, written) =
            self.decoder.decode_to_utf8_without_replacement(encoded, text, is_last);
        text.truncate(written);
        self.input.consume(read);
        match outcome {
            DecoderResult::Malformed(..) => text.extend(INVALID),
            DecoderResult::InputEmpty => self.ended = is_last,
            DecoderResult::OutputFull => {}
        }
        Ok(())
    }
}

impl Read for Utf8 {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        while self.decoded.fill_buf()?.is_empty() && !self.ended {
            self.decode_more()?;
        }
        self.decoded.read(buffer)
    }
}

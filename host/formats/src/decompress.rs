//! Reads each codec through its library. All members of a file are read, and damage and truncation are errors.

use std::io::{BufRead, BufReader, Cursor, Error, ErrorKind, Read, Result};

use flate2::bufread::{GzDecoder, ZlibDecoder};
use lz4_flex::frame::FrameDecoder;

use super::{Codec, hadoop_blocks};

/// The largest window of zstd, as `--long=31` makes it, and the most memory for xz: 2 GiB.
const WINDOW_LOG: u32 = 31;
const BUFFER: usize = 64 << 10;
const LZ4_FRAME: &[u8] = b"\x04\x22\x4d\x18";
const ZSTD_FRAME: &[u8] = b"\x28\xb5\x2f\xfd";
/// The skippable frame of zstd in which a `.warc.zst` file has its dictionary.
pub const DICTIONARY_FRAME: &[u8] = b"\x5d\x2a\x4d\x18";
const LARGEST_DICTIONARY: u64 = 32 << 20;
const SNAPPY_FRAME: &[u8] = b"\xff\x06\0\0";

impl Codec {
    pub fn reader<'r>(self, mut input: impl Read + Send + 'r) -> Result<Box<dyn Read + Send + 'r>> {
        if self == Self::None {
            return Ok(Box::new(input));
        }
        let mut mark = Vec::new();
        input.by_ref().take(4).read_to_end(&mut mark)?;
        self.decoder(is_framed(&mark), BufReader::with_capacity(BUFFER, Cursor::new(mark).chain(input)))
    }

    /// As [`Self::reader`], with no buffer to set up for what may be one small value.
    pub fn slice_reader(self, stored: &[u8]) -> Result<Box<dyn Read + Send + '_>> {
        self.decoder(is_framed(stored), stored)
    }

    fn decoder<'r>(
        self,
        is_framed: bool,
        mut input: impl BufRead + Send + 'r,
    ) -> Result<Box<dyn Read + Send + 'r>> {
        Ok(match self {
            Self::None => Box::new(input),
            Self::Gzip => Box::new(Members::new(input, GzDecoder::new, GzDecoder::into_inner)),
            Self::Deflate => Box::new(Members::new(input, ZlibDecoder::new, ZlibDecoder::into_inner)),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
            Self::Zstd => {
                let dictionary = take_dictionary(&mut input)?;
                let mut decoder = zstd::Decoder::with_dictionary(input, &dictionary)?;
                decoder.window_log_max(WINDOW_LOG)?;
                Box::new(decoder)
            }
            Self::Xz => {
                let flags = liblzma::stream::CONCATENATED;
                let stream = liblzma::stream::Stream::new_stream_decoder(1 << WINDOW_LOG, flags)?;
                Box::new(liblzma::bufread::XzDecoder::new_stream(input, stream))
            }
            Self::Lz4 if is_framed => {
                let start = |input| FrameDecoder::new(Unfinished(input));
                Box::new(Members::new(input, start, |frame| frame.into_inner().0))
            }
            Self::Lz4 => Box::new(hadoop_blocks::Decoder::lz4(input)),
            Self::Snappy if is_framed => Box::new(snap::read::FrameDecoder::new(input)),
            Self::Snappy => Box::new(hadoop_blocks::Decoder::snappy(input)),
        })
    }
}

/// `.lz4` and `.snappy` each stand for two framings: the codec's own, which has a mark, and Hadoop's.
fn is_framed(head: &[u8]) -> bool {
    head.starts_with(LZ4_FRAME) || head.starts_with(SNAPPY_FRAME)
}

/// The dictionary at the start of zstd's frames, which may itself be compressed. It is empty if there is none.
fn take_dictionary(input: &mut impl BufRead) -> Result<Vec<u8>> {
    if !input.fill_buf()?.starts_with(DICTIONARY_FRAME) {
        return Ok(Vec::new());
    }
    let read_all = |from: &mut dyn Read| {
        let mut bytes = Vec::new();
        if from.take(LARGEST_DICTIONARY + 1).read_to_end(&mut bytes)? as u64 > LARGEST_DICTIONARY {
            return Err(Error::new(ErrorKind::InvalidData, "its dictionary is larger than 32M"));
        }
        Ok(bytes)
    };
    input.consume(DICTIONARY_FRAME.len());
    let mut size = [0; 4];
    Unfinished(&mut *input).read_exact(&mut size)?;
    let stored = read_all(&mut Unfinished(input).take(u32::from_le_bytes(size).into()))?;
    if stored.starts_with(ZSTD_FRAME) {
        read_all(&mut zstd::Decoder::with_buffer(&stored[..])?)
    } else {
        Ok(stored)
    }
}

/// Reads one member after another with a decoder that reads one. Zeros after a member are padding, as for `gzip`.
struct Members<R, D> {
    member: Option<D>,
    start: fn(R) -> D,
    finish: fn(D) -> R,
}

impl<R, D> Members<R, D> {
    fn new(input: R, start: fn(R) -> D, finish: fn(D) -> R) -> Self {
        Self { member: Some(start(input)), start, finish }
    }
}

impl<R: BufRead, D: Read> Read for Members<R, D> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        while let Some(member) = &mut self.member {
            let read = member.read(buffer)?;
            if read > 0 || buffer.is_empty() {
                return Ok(read);
            }
            if let Some(mut input) = self.member.take().map(self.finish)
                && skip_zeros(&mut input)?
            {
                self.member = Some((self.start)(input));
            }
        }
        Ok(0)
    }
}

/// Returns whether anything follows them.
fn skip_zeros(input: &mut impl BufRead) -> Result<bool> {
    loop {
        let bytes = input.fill_buf()?;
        match bytes.iter().take_while(|&&byte| byte == 0).count() {
            0 => return Ok(!bytes.is_empty()),
            zeros => input.consume(zeros),
        }
    }
}

/// Input that must not end while it is being read. `lz4_flex` takes an end between two blocks for that of the frame.
struct Unfinished<R>(R);

impl<R: Read> Read for Unfinished<R> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() => Err(Error::new(ErrorKind::InvalidData, "it is truncated")),
            read => Ok(read),
        }
    }
}

//! The blocks of an Avro file. They are framed and decompressed here, as the library sets no bound on their size.

use std::io::{Error, ErrorKind, Read, Result};

use arrow_avro::compression::CompressionCodec;
use mrhost_base::limits::oversized;
use mrhost_wire::Buffer;

use crate::Codec;

pub struct Block {
    pub rows: usize,
    pub data: Vec<u8>,
}

pub fn invalid() -> Error {
    Error::new(ErrorKind::InvalidData, "it is truncated or damaged, or is not Avro")
}

/// Avro's numbers are zigzag varints. None that frames a block is negative.
fn read_count(input: &mut impl Read) -> Result<usize> {
    let mut zigzag = 0;
    for shift in (0..63).step_by(7) {
        let mut byte = [0];
        input.read_exact(&mut byte)?;
        zigzag |= usize::from(byte[0] & 0x7f) << shift;
        if byte[0] < 0x80 {
            return if zigzag % 2 == 0 { Ok(zigzag / 2) } else { Err(invalid()) };
        }
    }
    Err(invalid())
}

fn put_sized(bytes: &[u8], out: &mut Buffer) {
    out.put_varint(2 * bytes.len() as u64);
    out.put(bytes);
}

/// The header of a file with no codec.
pub fn header(schema: &str, sync: [u8; 16]) -> Vec<u8> {
    let mut out = Buffer::new();
    out.put(b"Obj\x01\x02");
    put_sized(b"avro.schema", &mut out);
    put_sized(schema.as_bytes(), &mut out);
    out.push(0);
    out.put(&sync);
    out.to_vec()
}

/// What precedes the data of a block.
pub fn start(rows: i64, size: usize) -> Vec<u8> {
    let mut out = Buffer::new();
    out.put_varint(2 * rows as u64);
    out.put_varint(2 * size as u64);
    out.to_vec()
}

fn read_up_to(input: impl Read, most: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(most as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > most { Err(Error::other(oversized(most))) } else { Ok(bytes) }
}

fn decompress(codec: CompressionCodec, stored: &[u8], most: usize) -> Result<Vec<u8>> {
    match codec {
        CompressionCodec::Deflate => read_up_to(flate2::bufread::DeflateDecoder::new(stored), most),
        CompressionCodec::ZStandard => read_up_to(Codec::Zstd.slice_reader(stored)?, most),
        CompressionCodec::Bzip2 => read_up_to(Codec::Bzip2.slice_reader(stored)?, most),
        CompressionCodec::Xz => read_up_to(Codec::Xz.slice_reader(stored)?, most),
        CompressionCodec::Snappy => {
            let (stored, checksum) = stored.split_last_chunk().ok_or_else(invalid)?;
            if snap::raw::decompress_len(stored)? > most {
                return Err(Error::other(oversized(most)));
            }
            let data = snap::raw::Decoder::new().decompress_vec(stored)?;
            if crc32fast::hash(&data) == u32::from_be_bytes(*checksum) { Ok(data) } else { Err(invalid()) }
        }
    }
}

impl Block {
    /// Reads one of at most `most` bytes.
    pub fn read(
        input: &mut impl Read,
        codec: Option<CompressionCodec>,
        sync: [u8; 16],
        most: usize,
    ) -> Result<Self> {
        let mut read = || {
            let rows = read_count(input)?;
            let size = read_count(input)?;
            let mut data = read_up_to(input.take(size as u64), most)?;
            let mut marker = [0; 16];
            input.read_exact(&mut marker)?;
            if marker != sync {
                return Err(invalid());
            }
            if let Some(codec) = codec {
                data = decompress(codec, &data, most)?;
            }
            if rows > data.len() || (rows == 0 && !data.is_empty()) {
                Err(invalid())
            } else {
                Ok(Self { rows, data })
            }
        };
        read().map_err(|cause| if cause.kind() == ErrorKind::UnexpectedEof { invalid() } else { cause })
    }
}

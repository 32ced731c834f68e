//! Compression of whole streams.

use std::io::{Error, Result, Write};

use serde::{Deserialize, Serialize};

use crate::hadoop_blocks;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Codec {
    None,
    Gzip,
    Zstd,
    Bzip2,
    Xz,
    /// LZ4 frames or Hadoop's blocks. Output has the blocks.
    Lz4,
    /// The same for Snappy.
    Snappy,
    /// zlib, which is Hadoop's default.
    Deflate,
}

pub const WRITTEN_CODECS: &str =
    "output can be compressed with gzip, zstd, bzip2, deflate, snappy, lz4 or none";

impl std::str::FromStr for Codec {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        match &*text.to_lowercase() {
            "none" => Ok(Self::None),
            name => Self::named(name).ok_or(
                "the codecs are gzip, zstd, bzip2, deflate, snappy, lz4 and none, and for input also xz"
                    .into(),
            ),
        }
    }
}

impl Codec {
    pub(super) fn named(name: &str) -> Option<Self> {
        match name {
            "gz" | "gzip" => Some(Self::Gzip),
            "zst" | "zstd" => Some(Self::Zstd),
            "bz2" | "bzip2" => Some(Self::Bzip2),
            "xz" => Some(Self::Xz),
            "lz4" => Some(Self::Lz4),
            "snappy" | "sz" => Some(Self::Snappy),
            "deflate" | "zlib" => Some(Self::Deflate),
            _ => None,
        }
    }

    pub fn suffix(self) -> &'static str {
        ["", ".gz", ".zst", ".bz2", ".xz", ".lz4", ".snappy", ".deflate"][self as usize]
    }

    /// Whether output can have it.
    pub fn is_written(self) -> bool {
        self != Self::Xz
    }

    pub fn compress(self, bytes: &[u8]) -> Result<Vec<u8>> {
        let mut out = Vec::new();
        let mut compressor = Compressor::new(self, &mut out)?;
        compressor.write(bytes)?;
        compressor.finish()?;
        Ok(out)
    }
}

/// Compresses a stream to the same bytes however it is cut into writes.
pub struct Compressor<W: Write> {
    encoder: Encoder<W>,
    pending: Vec<u8>,
}

enum Encoder<W: Write> {
    None(W),
    Gzip(flate2::write::GzEncoder<W>),
    Zstd(zstd::Encoder<'static, W>),
    Bzip2(bzip2::write::BzEncoder<W>),
    Deflate(flate2::write::ZlibEncoder<W>),
    Blocks(hadoop_blocks::Encoder<W>),
}

/// The size of each write to the encoder, and the least of a plain one.
const STEP: usize = 32 << 10;

impl<W: Write> Compressor<W> {
    pub fn new(codec: Codec, out: W) -> Result<Self> {
        let encoder = match codec {
            Codec::None => Encoder::None(out),
            Codec::Gzip => Encoder::Gzip(flate2::write::GzEncoder::new(out, Default::default())),
            Codec::Bzip2 => Encoder::Bzip2(bzip2::write::BzEncoder::new(out, Default::default())),
            Codec::Zstd => {
                let mut encoder = zstd::Encoder::new(out, 0)?;
                encoder.include_checksum(true)?;
                Encoder::Zstd(encoder)
            }
            Codec::Deflate => Encoder::Deflate(flate2::write::ZlibEncoder::new(out, Default::default())),
            Codec::Lz4 => Encoder::Blocks(hadoop_blocks::Encoder::lz4(out)),
            Codec::Snappy => Encoder::Blocks(hadoop_blocks::Encoder::snappy(out)),
            Codec::Xz => return Err(Error::other(WRITTEN_CODECS)),
        };
        Ok(Self { encoder, pending: Vec::new() })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        if let Encoder::None(out) = &mut self.encoder {
            return out.write_all(bytes);
        }
        self.pending.extend(bytes);
        let whole = self.pending.len() / STEP * STEP;
        self.pending[..whole].chunks(STEP).try_for_each(|step| self.encoder.inner().write_all(step))?;
        self.pending.drain(..whole);
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.encoder.inner().write_all(&self.pending)?;
        match self.encoder {
            Encoder::None(out) => Ok(out),
            Encoder::Gzip(encoder) => encoder.finish(),
            Encoder::Zstd(encoder) => encoder.finish(),
            Encoder::Bzip2(encoder) => encoder.finish(),
            Encoder::Deflate(encoder) => encoder.finish(),
            Encoder::Blocks(encoder) => encoder.finish(),
        }?
        .flush()
    }
}

impl<W: Write> Encoder<W> {
    fn inner(&mut self) -> &mut dyn Write {
        match self {
            Self::None(out) => out,
            Self::Gzip(encoder) => encoder,
            Self::Zstd(encoder) => encoder,
            Self::Bzip2(encoder) => encoder,
            Self::Deflate(encoder) => encoder,
            Self::Blocks(encoder) => encoder,
        }
    }
}

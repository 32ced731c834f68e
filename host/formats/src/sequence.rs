//! The parts of Hadoop's SequenceFile that reading and writing share: Writables, their integers and their codecs.

use std::io::{Error, ErrorKind, Read, Result};

use super::Codec;
use mrhost_base::types::{Scalar, Type};

pub const MAGIC: &[u8; 4] = b"SEQ\x06";
/// In place of a record's length, announces the sync marker.
pub const SYNC_ESCAPE: [u8; 4] = [0xff; 4];
const PACKAGE: &str = "org.apache.hadoop.io.";

pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidData, message.into())
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Writable {
    Null,
    Boolean,
    /// A big-endian integer of so many bytes.
    Integer(usize),
    /// An integer of variable length.
    Variable,
    Float,
    Double,
    Text,
    Bytes,
}

const CLASSES: [(&str, Writable); 12] = [
    ("NullWritable", Writable::Null),
    ("BooleanWritable", Writable::Boolean),
    ("ByteWritable", Writable::Integer(1)),
    ("ShortWritable", Writable::Integer(2)),
    ("IntWritable", Writable::Integer(4)),
    ("LongWritable", Writable::Integer(8)),
    ("VLongWritable", Writable::Variable),
    ("VIntWritable", Writable::Variable),
    ("FloatWritable", Writable::Float),
    ("DoubleWritable", Writable::Double),
    ("Text", Writable::Text),
    ("BytesWritable", Writable::Bytes),
];

impl Writable {
    pub fn of_class(class: &str) -> Option<Self> {
        CLASSES
            .iter()
            .find(|(name, _)| class.strip_prefix(PACKAGE) == Some(name))
            .map(|&(_, writable)| writable)
    }

    pub fn class(self) -> String {
        CLASSES
            .iter()
            .filter(|(_, writable)| *writable == self)
            .map(|(name, _)| format!("{PACKAGE}{name}"))
            .next()
            .unwrap_or_default()
    }

    /// The class that holds `of`. A type that Hadoop has none for is `Text`, as text output prints it.
    pub fn of_type(of: &Type) -> Self {
        match (of, of.integer()) {
            (_, Some((true, width))) => Self::Integer(width),
            (_, Some((false, width))) => Self::Integer((2 * width).min(8)),
            (Type::Unit, _) => Self::Null,
            (Type::Bool, _) => Self::Boolean,
            (Type::F32, _) => Self::Float,
            (Type::F64, _) => Self::Double,
            (Type::Bytes, _) => Self::Bytes,
            _ => Self::Text,
        }
    }

    /// The type that holds it.
    pub fn natural_type(self) -> Type {
        match self {
            Self::Null => Type::Unit,
            Self::Boolean => Type::Bool,
            Self::Integer(1) => Type::I8,
            Self::Integer(2) => Type::I16,
            Self::Integer(4) => Type::I32,
            Self::Integer(_) | Self::Variable => Type::I64,
            Self::Float => Type::F32,
            Self::Double => Type::F64,
            Self::Text => Type::Text,
            Self::Bytes => Type::Bytes,
        }
    }

    /// Reads a whole key or value. `Text` comes as bytes, since Hadoop does not check it.
    pub fn read(self, mut bytes: &[u8]) -> Result<Scalar<'_>> {
        let scalar = match (self, bytes.len()) {
            (Self::Null, 0) => Some(Scalar::Unit),
            (Self::Boolean, 1) => Some(Scalar::Bool(bytes[0] != 0)),
            (Self::Integer(width), length) if width == length => {
                let number = bytes[1..]
                    .iter()
                    .fold(i64::from(bytes[0] as i8), |number, &byte| number << 8 | i64::from(byte));
                Some(Scalar::Signed(number, 8))
            }
            (Self::Variable, _) => {
                Some(Scalar::Signed(read_variable(&mut bytes)?, 8)).filter(|_| bytes.is_empty())
            }
            (Self::Float, _) => bytes.try_into().ok().map(f32::from_be_bytes).map(Scalar::F32),
            (Self::Double, _) => bytes.try_into().ok().map(f64::from_be_bytes).map(Scalar::F64),
            (Self::Text, _) => {
                (read_variable(&mut bytes)? == bytes.len() as i64).then_some(Scalar::Bytes(bytes))
            }
            (Self::Bytes, 4..) => {
                (bytes[..4] == (bytes.len() as u32 - 4).to_be_bytes()).then_some(Scalar::Bytes(&bytes[4..]))
            }
            _ => None,
        };
        scalar.ok_or_else(|| invalid(format!("a {} has the wrong length", self.class())))
    }
}

/// Reads Hadoop's integer of variable length: one byte from -112 up, else a byte for sign and length first.
pub fn read_variable(input: &mut impl Read) -> Result<i64> {
    let mut bytes = [0; 8];
    input.read_exact(&mut bytes[7..])?;
    let (negative, length) = match bytes[7] as i8 {
        small @ -112.. => return Ok(small.into()),
        first @ -120.. => (false, -112 - first),
        first => (true, -120 - first),
    };
    input.read_exact(&mut bytes[8 - length as usize..])?;
    Ok(if negative { !i64::from_be_bytes(bytes) } else { i64::from_be_bytes(bytes) })
}

pub fn put_variable(number: i64, out: &mut Vec<u8>) {
    if (-112..=127).contains(&number) {
        return out.push(number as u8);
    }
    let (first, size) = if number < 0 { (-120, !number) } else { (-112, number) };
    let length = 8 - size.leading_zeros() as usize / 8;
    out.push((first - length as i8) as u8);
    out.extend(&size.to_be_bytes()[8 - length..]);
}

/// Appends bytes after their length, as `Text` is written.
pub fn put_text(bytes: &[u8], out: &mut Vec<u8>) {
    put_variable(bytes.len() as i64, out);
    out.extend(bytes);
}

const CODECS: [(&str, Codec); 7] = [
    ("DefaultCodec", Codec::Deflate),
    ("DeflateCodec", Codec::Deflate),
    ("GzipCodec", Codec::Gzip),
    ("ZStandardCodec", Codec::Zstd),
    ("BZip2Codec", Codec::Bzip2),
    ("SnappyCodec", Codec::Snappy),
    ("Lz4Codec", Codec::Lz4),
];

pub fn codec_class(codec: Codec) -> Option<String> {
    CODECS.iter().find(|(_, known)| *known == codec).map(|(name, _)| format!("{PACKAGE}compress.{name}"))
}

pub fn codec_of_class(class: &str) -> Result<Codec> {
    let name = class.rsplit('.').next().unwrap_or_default();
    CODECS.iter().find(|(known, _)| *known == name).map(|&(_, codec)| codec).ok_or_else(|| {
        invalid(format!("its codec {class} is not supported; zlib, gzip, zstd, bzip2, Snappy and LZ4 are"))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn variable_integers_are_hadoops() {
        let cases: [(i64, &[u8]); 5] = [
            (127, &[127]),
            (-112, &[0x90]),
            (128, &[0x8f, 128]),
            (-113, &[0x87, 112]),
            (300, &[0x8e, 1, 44]),
        ];
        for (number, expected) in
            cases.into_iter().chain([(i64::MIN, &[0x80, 127, 255, 255, 255, 255, 255, 255, 255][..])])
        {
            let mut bytes = Vec::new();
            super::put_variable(number, &mut bytes);
            assert_eq!(bytes, expected);
            assert_eq!(super::read_variable(&mut &bytes[..]).unwrap(), number);
        }
    }
}

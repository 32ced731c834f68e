//! Recognises a file by its first bytes.

use std::sync::LazyLock;

use infer::Infer;

use super::{Codec, Format, decompress, hadoop_blocks, records, sequence};

/// Enough for the mark of a tar archive, which comes last of all.
pub const HEAD: usize = 512;

pub enum Content {
    Compressed(Codec),
    Container(Format),
    /// Something that cannot be read: what it is, and what helps.
    Foreign(String),
}

/// The library's kinds of file, and those of data processing that it lacks.
static KINDS: LazyLock<Infer> = LazyLock::new(|| {
    let mut kinds = Infer::new();
    let mut add = |extension, matches| kinds.add("application/octet-stream", extension, matches);
    add("mrr", |head| head.starts_with(records::MAGIC));
    add("seq", |head| head.starts_with(sequence::MAGIC));
    add("parquet", |head| head.starts_with(b"PAR1\x15"));
    add("avro", |head| head.starts_with(b"Obj\x01"));
    add("orc", |head| head.starts_with(b"ORC"));
    add("arrow", |head| head.starts_with(b"ARROW1"));
    add("lzo", |head| head.starts_with(b"\x89LZO"));
    add("snappy", |head| head.starts_with(b"\xff\x06\0\0sNaPpY"));
    add("zst", |head| head.starts_with(decompress::DICTIONARY_FRAME));
    add("deflate", |head| matches!(head, [0x78, 0x01 | 0x9c | 0xda, ..]));
    add("hadoop", hadoop_blocks::is_start);
    kinds
});

/// What a file is that starts with `head`, unless it may be text.
pub fn recognise(head: &[u8]) -> Option<Content> {
    let kind = KINDS.get(head)?;
    // Many marks are a few letters, with which a text can start too: `BMW`, `ORCL`, `ID3`.
    let has_zero = head.contains(&0) && encoding_rs::Encoding::for_bom(head).is_none();
    let is_invalid = std::str::from_utf8(head).is_err_and(|error| error.error_len().is_some());
    let foreign = |description: &str| Some(Content::Foreign(description.into()));
    match kind.extension() {
        "mrr" => Some(Content::Container(Format::Records)),
        "seq" => Some(Content::Container(Format::Sequence)),
        "parquet" => Some(Content::Container(Format::Parquet)),
        "avro" => Some(Content::Container(Format::Avro)),
        name if let Some(codec) = Codec::named(name) => {
            (has_zero || is_invalid).then_some(Content::Compressed(codec))
        }
        _ if !has_zero => None,
        "orc" => foreign("an ORC file, which mrhost does not read; convert it to Parquet"),
        "arrow" => foreign("an Arrow file, which mrhost does not read; convert it to Parquet"),
        "hadoop" => {
            foreign("compressed in Hadoop's blocks; name the codec with --format snappy or --format lz4")
        }
        "lzo" => foreign("compressed with LZO, which mrhost does not read; decompress it first"),
        "tar" => foreign(
            "a tar archive, which is read only from a file of its own whose name ends in .tar, .tar.gz or the like",
        ),
        "zip" | "xlsx" | "xls" | "ods" | "msi" => {
            foreign("a workbook or a zip archive; save it as CSV, or give the archive as a file named .zip")
        }
        _ => foreign(&format!(
            "not text but {}; --format whole passes it to a mapper of bytes, and --format text reads it as lines",
            kind.mime_type()
        )),
    }
}

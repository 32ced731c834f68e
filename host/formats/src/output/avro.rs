//! Writes Arrow batches as Avro, a block to each.

use std::io::{Error, Result, Write};

use arrow_array::RecordBatch;
use arrow_avro::compression::CompressionCodec;
use arrow_avro::writer::WriterBuilder;
use arrow_avro::writer::format::AvroOcfFormat;
use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef, TimeUnit};
use mrhost_base::error::{error, excerpt};
use mrhost_base::types::arrow::{UUID, children, decoded, with_children};

use super::batches::conform_all;
use crate::Codec;

const SYNC: usize = 16;

pub struct Writer<W> {
    out: W,
    schema: SchemaRef,
    codec: Option<CompressionCodec>,
    /// Up to its sync marker.
    header: Vec<u8>,
    /// The library's is random. This follows from the first block, so that the same rows give the same bytes.
    sync: Option<[u8; SYNC]>,
}

/// The column that holds the same values in Avro.
fn stored(column: &FieldRef) -> Result<FieldRef> {
    let name = column.name();
    let refusal =
        |why: &str| Error::other(error!(Call, "Avro cannot hold the column `{}`: {why}", excerpt(name)));
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    if !name.chars().all(is_plain) || !name.starts_with(|first: char| !first.is_ascii_digit()) {
        return Err(refusal("its names have only letters, digits and `_`, and start with no digit"));
    }
    let parts: Vec<FieldRef> = children(column.data_type()).iter().map(stored).collect::<Result<_>>()?;
    let of = match decoded(column.data_type()) {
        DataType::Int8 | DataType::Int16 | DataType::UInt8 | DataType::UInt16 => DataType::Int32,
        DataType::UInt32 | DataType::UInt64 => DataType::Int64,
        DataType::Float16 => DataType::Float32,
        DataType::Decimal32(digits, scale) | DataType::Decimal64(digits, scale) => {
            DataType::Decimal128(*digits, *scale)
        }
        DataType::Date64 => DataType::Date32,
        DataType::Time32(_) => DataType::Time32(TimeUnit::Millisecond),
        DataType::Timestamp(unit, zone) => {
            DataType::Timestamp((*unit).max(TimeUnit::Millisecond), zone.as_ref().map(|_| "+00:00".into()))
        }
        DataType::LargeBinary | DataType::BinaryView => DataType::Binary,
        text if text.is_string() => DataType::Utf8,
        list if list.is_list() => DataType::List(parts[0].clone()),
        DataType::Map(..) if !parts[0].data_type().is_string() => {
            return Err(refusal("the keys of its maps are text"));
        }
        of @ (DataType::Duration(_) | DataType::Time64(TimeUnit::Nanosecond)) => {
            return Err(refusal(&format!("it has no type for {of}")));
        }
        other => with_children(other, parts),
    };
    let is_nullable = column.is_nullable() || of == DataType::Null;
    let mut stored = Field::new(name, of, is_nullable);
    if column.extension_type_name() == Some(UUID) {
        stored.metadata_mut().insert("logicalType", "uuid");
    }
    Ok(stored.into())
}

impl<W: Write> Writer<W> {
    pub fn new(out: W, schema: &Schema, codec: Option<Codec>) -> Result<Self> {
        let codec = match codec {
            Some(Codec::Snappy) | None => Some(CompressionCodec::Snappy),
            Some(Codec::Deflate | Codec::Gzip) => Some(CompressionCodec::Deflate),
            Some(Codec::Zstd) => Some(CompressionCodec::ZStandard),
            Some(Codec::Bzip2) => Some(CompressionCodec::Bzip2),
            Some(_) => None,
        };
        let columns: Vec<FieldRef> = schema.fields().iter().map(stored).collect::<Result<_>>()?;
        let mut writer =
            Self { out, schema: Schema::new(columns).into(), codec, header: Vec::new(), sync: None };
        writer.header = writer.file_of(None)?;
        Ok(writer)
    }

    /// A file of at most one block, without its last sync marker.
    fn file_of(&self, batch: Option<&RecordBatch>) -> Result<Vec<u8>> {
        let builder = WriterBuilder::new(Schema::clone(&self.schema)).with_compression(self.codec);
        let mut writer = builder.build::<_, AvroOcfFormat>(Vec::new()).map_err(Error::other)?;
        batch.map(|batch| writer.write(batch)).transpose().map_err(Error::other)?;
        let mut file = writer.into_inner();
        file.truncate(file.len() - SYNC);
        Ok(file)
    }

    /// The sync marker. The first call writes the header.
    fn begin(&mut self, block: &[u8]) -> Result<[u8; SYNC]> {
        if let Some(sync) = self.sync {
            return Ok(sync);
        }
        let mut sync = [0; SYNC];
        blake3::Hasher::new().update(&self.header).update(block).finalize_xof().fill(&mut sync);
        self.out.write_all(&self.header)?;
        self.out.write_all(&sync)?;
        Ok(*self.sync.insert(sync))
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let arrays = conform_all(batch.columns(), self.schema.fields())?;
        let batch = RecordBatch::try_new(self.schema.clone(), arrays).map_err(Error::other)?;
        let file = self.file_of(Some(&batch))?;
        let block = &file[self.header.len() + SYNC..];
        let sync = self.begin(block)?;
        self.out.write_all(block)?;
        self.out.write_all(&sync)
    }

    pub fn finish(mut self) -> Result<()> {
        self.begin(&[])?;
        self.out.flush()
    }
}

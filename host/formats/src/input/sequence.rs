//! Reads Hadoop's SequenceFiles: plain, record-compressed and block-compressed.

use std::io::{BufRead, BufReader, Read, Take};
use std::ops::Range;

use mrhost_wire::batch;

use super::batch::{Batch, Reader};
use super::file::{FileFormat, InputFile};
use super::names::{by_position, without_folders};
use super::spec::Input;
use super::{cell, cut};
use crate::Codec;
use crate::sequence::{MAGIC, SYNC_ESCAPE, Writable, codec_of_class, invalid, read_variable};
use mrhost_base::error::{Result, excerpt, fail};
use mrhost_base::limits::oversized;
use mrhost_base::types::{Field, Pair, Scalar};
use mrhost_storage::Source;

pub struct Layout {
    /// Where the header ends.
    start: u64,
    writables: [Writable; 2],
    compression: Compression,
    sync: [u8; 16],
    /// Each field, and whether it is read from the key (0), the value (1) or a folder (none).
    fields: Vec<(Field, Option<usize>)>,
}

#[derive(Clone, Copy)]
enum Compression {
    None,
    Values(Codec),
    Blocks(Codec),
}

/// A stretch of the file, which knows how much of it is left.
struct Bytes {
    input: Take<BufReader<Box<dyn Read + Send>>>,
    most: usize,
}

impl Bytes {
    fn new(source: &Source, range: Range<u64>, input: &Input) -> Result<Self> {
        let bytes =
            BufReader::with_capacity(batch::SIZE, source.read(range.clone())?).take(range.end - range.start);
        Ok(Self { input: bytes, most: input.limits.record_size() })
    }

    fn array<const N: usize>(&mut self) -> std::io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.input.read_exact(&mut bytes).map(|()| bytes)
    }

    fn take(&mut self, length: i64) -> std::io::Result<Vec<u8>> {
        let length = u64::try_from(length)
            .ok()
            .filter(|&length| length <= self.input.limit())
            .ok_or(std::io::ErrorKind::UnexpectedEof)?;
        let mut bytes = vec![0; self.bounded(length as usize)?];
        self.input.read_exact(&mut bytes).map(|()| bytes)
    }

    fn sized(&mut self) -> std::io::Result<Vec<u8>> {
        read_variable(&mut self.input).and_then(|length| self.take(length))
    }

    fn bounded(&self, length: usize) -> std::io::Result<usize> {
        if length > self.most { Err(std::io::Error::other(oversized(self.most))) } else { Ok(length) }
    }

    fn expand(&self, codec: Codec, stored: &[u8]) -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        codec.slice_reader(stored)?.take(self.most as u64 + 1).read_to_end(&mut bytes)?;
        self.bounded(bytes.len()).map(|_| bytes)
    }
}

fn unreadable(source: &Source, cause: std::io::Error) -> mrhost_base::error::Error {
    source.unreadable(if cause.kind() == std::io::ErrorKind::UnexpectedEof {
        invalid("it is truncated or damaged")
    } else {
        cause
    })
}

/// The types of the keys and values of a file.
pub fn pair(source: &Source, input: &Input) -> Result<Pair> {
    let layout = Layout::read_header(&mut Bytes::new(source, 0..source.size, input)?, source.size);
    let [key, value] =
        layout.map_err(|cause| unreadable(source, cause))?.writables.map(Writable::natural_type);
    Ok(Pair { key, value })
}

impl Layout {
    pub fn find(source: &Source, input: &Input) -> Result<Self> {
        let mut layout = Self::read_header(&mut Bytes::new(source, 0..source.size, input)?, source.size)
            .map_err(|cause| unreadable(source, cause))?;
        let fields = input.fields();
        let stored = layout.writables.iter().filter(|writable| !matches!(writable, Writable::Null)).count();
        let places = by_position(&fields, stored.min(fields.len()), &input.options);
        let sides: &[usize] = match (places.iter().flatten().count(), layout.writables[1]) {
            (2, _) => &[0, 1],
            (1, Writable::Null) => &[0],
            (1, _) => &[1],
            _ => fail!(
                Call,
                "{} holds keys and values, but the mapper takes {}; it must take the value, or a pair",
                source.name,
                input.of
            ),
        };
        let field_sides = without_folders(&fields, places, &input.options)
            .into_iter()
            .map(|place| place.map(|place| sides[place]));
        layout.fields = fields.into_iter().zip(field_sides).collect();
        Ok(layout)
    }

    fn read_header(bytes: &mut Bytes, size: u64) -> std::io::Result<Self> {
        if bytes.array()? != *MAGIC {
            return Err(invalid("it is not a SequenceFile of version 6"));
        }
        let mut writable = || {
            let class = excerpt(bytes.sized()?);
            Writable::of_class(&class)
                .ok_or_else(|| invalid(format!("it holds {class}, which is not a standard Writable")))
        };
        let writables = [writable()?, writable()?];
        let compression = match bytes.array()? {
            [0, _] => Compression::None,
            [_, 0] => Compression::Values(codec_of_class(&excerpt(bytes.sized()?))?),
            [_, _] => Compression::Blocks(codec_of_class(&excerpt(bytes.sized()?))?),
        };
        for _metadata in 0..2 * u64::from(u32::from_be_bytes(bytes.array()?)) {
            bytes.sized()?;
        }
        Ok(Self {
            sync: bytes.array()?,
            start: size - bytes.input.limit(),
            writables,
            compression,
            fields: Vec::new(),
        })
    }
}

impl FileFormat for Layout {
    fn reader<'f>(&'f self, file: &'f InputFile, range: Range<u64>) -> Result<Box<dyn Reader + 'f>> {
        Ok(Box::new(Records::new(file, self, range)?))
    }

    fn bounds(&self, file: &InputFile, split_size: Option<u64>) -> Result<Vec<u64>> {
        let marker = [&SYNC_ESCAPE[..], &self.sync].concat();
        let margin = marker.len() - 1;
        let find_marker = |window: &[u8], part: Range<usize>| {
            let at = part.start + memchr::memmem::find(&window[part.start..], &marker)?;
            Some(at).filter(|at| part.contains(at))
        };
        let cuts = cut::search(file, split_size, |stretch| {
            cut::first_in(file, stretch, margin as u64, find_marker)
        })?;
        Ok(cut::within(self.start..file.source.size, cuts))
    }
}

pub struct Records<'f> {
    file: &'f InputFile,
    layout: &'f Layout,
    bytes: Bytes,
    end: u64,
    /// Records in a compressed block have no offset of their own, so they are numbered on from the split's start.
    next_number: u64,
}

impl<'f> Records<'f> {
    pub fn new(file: &'f InputFile, layout: &'f Layout, range: Range<u64>) -> Result<Self> {
        Ok(Self {
            file,
            layout,
            bytes: Bytes::new(&file.source, range.clone(), &file.input)?,
            end: range.end,
            next_number: range.start,
        })
    }

    fn fill(&mut self, batch: &mut Batch) -> std::io::Result<()> {
        let position = |records: &Self| records.end - records.bytes.input.limit();
        batch.base = if matches!(self.layout.compression, Compression::Blocks(_)) {
            self.next_number
        } else {
            position(self)
        };
        let first = position(self);
        while batch.data.len() < batch::SIZE
            && position(self) - first < batch::SIZE as u64
            && !self.bytes.input.fill_buf()?.is_empty()
        {
            let (offset, length) = (position(self), self.bytes.array()?);
            if length == SYNC_ESCAPE && self.bytes.array()? != self.layout.sync {
                return Err(invalid("a sync marker is damaged"));
            }
            match self.layout.compression {
                Compression::Blocks(codec) if length == SYNC_ESCAPE => self.block(codec, batch)?,
                Compression::Blocks(_) => return Err(invalid("a block is damaged")),
                _ if length == SYNC_ESCAPE => {}
                compression => {
                    let key_length = i64::from(i32::from_be_bytes(self.bytes.array()?));
                    let key = self.bytes.take(key_length)?;
                    let mut value = self.bytes.take(i64::from(i32::from_be_bytes(length)) - key_length)?;
                    if let Compression::Values(codec) = compression {
                        value = self.bytes.expand(codec, &value)?;
                    }
                    self.push(offset, [&key, &value], batch)?;
                }
            }
        }
        Ok(())
    }

    /// A block is a count, then four compressed buffers: the lengths of its keys, its keys, and the same for values.
    fn block(&mut self, codec: Codec, batch: &mut Batch) -> std::io::Result<()> {
        let count = read_variable(&mut self.bytes.input)?;
        let mut buffer = || self.bytes.sized().and_then(|stored| self.bytes.expand(codec, &stored));
        let buffers = [buffer()?, buffer()?, buffer()?, buffer()?];
        let [mut key_lengths, mut keys, mut value_lengths, mut values] =
            buffers.each_ref().map(Vec::as_slice);
        fn next<'b>(lengths: &mut &[u8], bytes: &mut &'b [u8]) -> std::io::Result<&'b [u8]> {
            bytes.split_off(..read_variable(lengths)? as usize).ok_or_else(|| invalid("a block is damaged"))
        }
        for _ in 0..count {
            self.push(
                self.next_number,
                [next(&mut key_lengths, &mut keys)?, next(&mut value_lengths, &mut values)?],
                batch,
            )?;
            self.next_number += 1;
        }
        if key_lengths.is_empty() { Ok(()) } else { Err(invalid("a block is damaged")) }
    }

    fn push(&self, offset: u64, sides: [&[u8]; 2], batch: &mut Batch) -> std::io::Result<()> {
        let (scalars, mut replaced) =
            ([self.layout.writables[0].read(sides[0])?, self.layout.writables[1].read(sides[1])?], 0);
        batch.push((offset - batch.base) as u32, self.file.input.of.is_bare(), |_, out| {
            self.layout.fields.iter().try_for_each(|(field, side)| {
                let Some(side) = *side else {
                    out.put(field.when_missing().unwrap_or_default());
                    return Ok(());
                };
                match (scalars[side], field.when_missing()) {
                    (Scalar::Unit, Some(missing)) => {
                        out.put(missing);
                        Ok(())
                    }
                    (scalar, _) => cell::convert(scalar, &field.of, self.file, &mut replaced, out)
                        .map_err(|why| format!("{}: {why}", ["key", "value"][side])),
                }
            })
        });
        batch.replaced += replaced.min(1);
        Ok(())
    }
}

impl Reader for Records<'_> {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let more = self.bytes.input.limit() > 0;
        self.fill(batch).map(|()| more).map_err(|cause| unreadable(&self.file.source, cause))
    }
}

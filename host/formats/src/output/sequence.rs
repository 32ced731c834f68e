//! Writes Hadoop's SequenceFiles: plain, or with a codec, block-compressed.

use std::io::{Error, Result, Write};

use mrhost_wire::batch::take_sized;
use mrhost_wire::{Buffer, ValueDecoder};

use crate::Codec;
use crate::sequence::{MAGIC, SYNC_ESCAPE, Writable, codec_class, invalid, put_text, put_variable};
use mrhost_base::types::{Pair, Scalar, Type, write_text};

/// The bytes between sync markers. Hadoop's are about 100 kB apart, and its blocks 1 MB.
const BLOCK: usize = 256 << 10;

pub struct Writer<'p, W> {
    out: W,
    pair: &'p Pair,
    codec: Codec,
    sync: [u8; 16],
    /// A compressed block's key lengths, keys, value lengths and values. Plain records use only the first.
    buffers: [Vec<u8>; 4],
    count: i64,
    started: bool,
}

impl<'p, W: Write> Writer<'p, W> {
    pub fn new(mut out: W, pair: &'p Pair, codec: Codec) -> Result<Self> {
        let mut header = MAGIC.to_vec();
        [&pair.key, &pair.value]
            .into_iter()
            .for_each(|of| put_text(Writable::of_type(of).class().as_bytes(), &mut header));
        header.extend([u8::from(codec != Codec::None); 2]);
        codec_class(codec).into_iter().for_each(|class| put_text(class.as_bytes(), &mut header));
        header.extend(0u32.to_be_bytes());
        // Hadoop draws the marker at random, but one job must have one result.
        let mut sync = [0; 16];
        sync.copy_from_slice(&blake3::hash(&header).as_bytes()[..16]);
        out.write_all(&[&header[..], &sync].concat())?;
        Ok(Self { out, pair, codec, sync, buffers: Default::default(), count: 0, started: false })
    }

    /// Appends rows, each after its length.
    pub fn write(&mut self, mut rows: &[u8]) -> Result<()> {
        let (mut key, mut value) = (Vec::new(), Vec::new());
        while !rows.is_empty() {
            let mut row = ValueDecoder(take_sized(&mut rows).map_err(Error::other)?);
            serialise(&self.pair.key, &mut row, &mut key)?;
            serialise(&self.pair.value, &mut row, &mut value)?;
            let [first, keys, value_lengths, values] = &mut self.buffers;
            if self.codec == Codec::None {
                first.extend(
                    [key.len() + value.len(), key.len()]
                        .map(|length| (length as u32).to_be_bytes())
                        .as_flattened(),
                );
                first.extend(key.iter().chain(&value));
            } else {
                put_variable(key.len() as i64, first);
                put_variable(value.len() as i64, value_lengths);
                keys.extend(&key);
                values.extend(&value);
            }
            self.count += 1;
            if self.buffers.iter().map(Vec::len).sum::<usize>() >= BLOCK {
                self.close_block()?;
            }
        }
        Ok(())
    }

    fn close_block(&mut self) -> Result<()> {
        let mut block = Vec::new();
        if std::mem::replace(&mut self.started, true) || self.codec != Codec::None {
            block.extend(SYNC_ESCAPE.iter().chain(&self.sync));
        }
        if self.codec == Codec::None {
            block.extend(&self.buffers[0]);
        } else {
            put_variable(self.count, &mut block);
            for buffer in &self.buffers {
                put_text(&self.codec.compress(buffer)?, &mut block);
            }
        }
        self.buffers.iter_mut().for_each(Vec::clear);
        self.count = 0;
        self.out.write_all(&block)
    }

    pub fn finish(mut self) -> Result<()> {
        if self.count > 0 { self.close_block() } else { Ok(()) }
    }
}

/// Replaces `out` with the next value of `row` as a Writable.
fn serialise(of: &Type, row: &mut ValueDecoder, out: &mut Vec<u8>) -> Result<()> {
    out.clear();
    let writable = Writable::of_type(of);
    if writable == Writable::Text {
        let mut text = Buffer::new();
        write_text(of, row, &mut text).map_err(Error::other)?;
        put_text(text.strip_suffix(b"\t").unwrap_or(&text), out);
        return Ok(());
    }
    match (Scalar::read(of, row).map_err(Error::other)?, writable) {
        (Some(Scalar::Unsigned(number, _)), _) if number > i64::MAX as u64 => {
            return Err(invalid(format!("{number} is too large for a LongWritable")));
        }
        (Some(Scalar::Unsigned(number, _)), Writable::Integer(width)) => {
            out.extend(&number.to_be_bytes()[8 - width..])
        }
        (Some(Scalar::Signed(number, width)), _) => out.extend(&number.to_be_bytes()[8 - width..]),
        (Some(Scalar::Bool(flag)), _) => out.push(flag.into()),
        (Some(Scalar::F32(number)), _) => out.extend(number.to_be_bytes()),
        (Some(Scalar::F64(number)), _) => out.extend(number.to_be_bytes()),
        (Some(Scalar::Bytes(bytes)), _) => out.extend((bytes.len() as u32).to_be_bytes().iter().chain(bytes)),
        _ => {}
    }
    Ok(())
}

//! A split as a map task gets it, and the form in which its parsed records are kept.
//!
//! A parsed split is its batches, each as a mapper gets it and then its original text, which may be left out. Each
//! of the two follows its length, a little-endian `u32`. It never outlives its job.

use std::io::{Read, Write};

use mrhost_wire::Buffer;
use mrhost_wire::batch::{put_records, take_records};

use mrhost_base::error::{Error, Result, error};
use mrhost_formats::input::{Batch, Reader, Split};
use mrhost_storage::Source;

#[derive(Clone)]
pub struct MapSplit {
    pub split: Split,
    /// Which of the mapper's inputs it goes to.
    pub mapper: usize,
    /// The place of its file among those of that input.
    pub file_number: usize,
    /// Its place among the pieces of that input.
    pub number: usize,
    /// Its place among all pieces of the stage, which is the number of its part if that is map-only.
    pub part: usize,
    /// Its records, if they were parsed before.
    pub parsed: Option<Source>,
}

impl MapSplit {
    pub fn new(split: Split, file_number: usize) -> Self {
        Self { split, mapper: 0, file_number, number: 0, part: 0, parsed: None }
    }

    pub fn reader(&self) -> Result<Box<dyn Reader + '_>> {
        match &self.parsed {
            Some(source) => {
                let input = source.read(0..source.size)?;
                Ok(Box::new(ParsedReader { source, input, left: source.size, frame: Buffer::new() }))
            }
            None => self.split.reader(),
        }
    }
}

/// Appends a batch to a parsed split.
pub fn write_parsed(batch: &Batch, text: &[u8], scratch: &mut Buffer, out: &mut dyn Write) -> Result<()> {
    scratch.clear();
    put_records(scratch, batch.base, &batch.data, &batch.entries);
    for frame in [&scratch[..], text] {
        let written = out.write_all(&(frame.len() as u32).to_le_bytes()).and_then(|()| out.write_all(frame));
        written.map_err(|cause| {
            cause
                .downcast::<Error>()
                .unwrap_or_else(|cause| error!(System, "cannot keep the parsed input: {cause}"))
        })?;
    }
    Ok(())
}

struct ParsedReader<'p> {
    source: &'p Source,
    input: Box<dyn Read + Send>,
    left: u64,
    frame: Buffer,
}

impl ParsedReader<'_> {
    fn next_frame(&mut self) -> std::io::Result<&[u8]> {
        let mut length = [0; 4];
        self.input.read_exact(&mut length)?;
        let length = u32::from_le_bytes(length);
        self.left = self.left.checked_sub(4 + u64::from(length)).ok_or(std::io::ErrorKind::UnexpectedEof)?;
        self.frame.clear();
        self.input.read_exact(self.frame.room(length as usize))?;
        self.frame.advance(length as usize);
        Ok(&self.frame)
    }
}

impl Reader for ParsedReader<'_> {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        if self.left == 0 {
            return Ok(false);
        }
        let source = self.source;
        let (base, data, entries) =
            take_records(self.next_frame().map_err(|cause| source.unreadable(cause))?)?;
        batch.base = base;
        batch.data.put(data);
        batch.entries.extend(entries);
        batch.text.put(self.next_frame().map_err(|cause| source.unreadable(cause))?);
        Ok(true)
    }
}

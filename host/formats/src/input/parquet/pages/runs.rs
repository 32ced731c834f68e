//! Parquet's hybrid of repeated and bit-packed runs, which holds levels and the indices into a dictionary.

use std::io::{Error, ErrorKind, Read, Result};

use mrhost_wire::Buffer;

pub struct RunDecoder {
    /// The bits of each number, up to 32.
    width: usize,
    /// How many more times `repeated` comes.
    repeats: u64,
    repeated: u32,
    /// How many groups of eight are still packed, and those of the last group that are not yet taken.
    groups: u64,
    group: std::iter::Take<std::array::IntoIter<u32, 8>>,
}

impl RunDecoder {
    pub fn new(width: u8) -> Result<Self> {
        if width > 32 {
            return Err(Error::new(ErrorKind::InvalidData, "a page's numbers are wider than 32 bits"));
        }
        Ok(Self {
            width: width.into(),
            repeats: 0,
            repeated: 0,
            groups: 0,
            group: [0; 8].into_iter().take(0),
        })
    }

    /// Appends the next `count` numbers.
    pub fn read(&mut self, input: &mut impl Read, count: usize, out: &mut Vec<u32>) -> Result<()> {
        let end = out.len() + count;
        while out.len() < end {
            let wanted = end - out.len();
            if self.repeats > 0 {
                let taken = self.repeats.min(wanted as u64);
                out.resize(out.len() + taken as usize, self.repeated);
                self.repeats -= taken;
            } else if self.group.len() > 0 {
                out.extend(self.group.by_ref().take(wanted));
            } else if self.groups > 0 {
                self.unpack(input)?;
            } else {
                self.start_run(input)?;
            }
        }
        Ok(())
    }

    fn start_run(&mut self, input: &mut impl Read) -> Result<()> {
        let mut head = 0;
        for shift in (0..35).step_by(7) {
            let mut byte = [0];
            input.read_exact(&mut byte)?;
            head |= u64::from(byte[0] & 0x7f) << shift;
            if byte[0] < 0x80 {
                break;
            }
        }
        if head & 1 == 1 {
            self.groups = head >> 1;
        } else {
            let mut number = [0; 4];
            input.read_exact(&mut number[..self.width.div_ceil(8)])?;
            self.repeated = u32::from_le_bytes(number);
            self.repeats = head >> 1;
        }
        Ok(())
    }

    fn unpack(&mut self, input: &mut impl Read) -> Result<()> {
        let width = self.width;
        let mut packed = [0; 40];
        // Some writers leave out the padding of the last group.
        let mut filled = 0;
        while filled < width
            && let read @ 1.. = input.read(&mut packed[filled..width])?
        {
            filled += read;
        }
        let whole = (8 * filled).checked_div(width).unwrap_or(8);
        if whole == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        let numbers = std::array::from_fn(|index| {
            let bit = index * width;
            let word = packed[bit / 8..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word));
            (word >> (bit % 8) & ((1 << width) - 1)) as u32
        });
        self.group = numbers.into_iter().take(whole);
        self.groups -= 1;
        Ok(())
    }
}

/// Appends levels as a page has them: the length of their runs, then those.
pub fn write_levels(levels: &[u32], width: u8, out: &mut Buffer) {
    let start = out.len();
    out.put(&[0; 4]);
    for run in levels.chunk_by(u32::eq) {
        out.put_varint((run.len() as u64) << 1);
        out.put_first(run[0].to_le_bytes(), width.div_ceil(8).into());
    }
    let length = (out.len() - start - 4) as u32;
    out[start..start + 4].copy_from_slice(&length.to_le_bytes());
}

/// Appends indices as one packed run of 32 bits each, which needs no packing.
pub fn write_indices(indices: &[u32], out: &mut Vec<u8>) {
    let groups = indices.len().div_ceil(8);
    let mut head = Buffer::new();
    head.push(32);
    head.put_varint((groups as u64) << 1 | 1);
    out.extend_from_slice(&head);
    let end = out.len() + 32 * groups;
    out.extend(indices.iter().flat_map(|index| index.to_le_bytes()));
    out.resize(end, 0);
}

//! A join whose sides meet in the shuffle. A second shuffle, by the places of the left rows, restores their order.

use std::io::{Read, Seek, Write};
use std::path::Path;

use arrow::array::new_null_array;
use mrhost_base::control::Stop;
use mrhost_base::error::{ErrorKind, OrError, Result};
use mrhost_shuffle::Merge;
use mrhost_wire::batch::{SIZE, put_pair, take_sized};
use mrhost_wire::{Buffer, Encoder, Malformed, ValueEncoder};

use super::{Join, Kind};
use crate::frame::Frame;
use crate::rows::{PairWriter, Pairs, RowCodec, group_of};

/// What follows the key, so that the right rows come first.
const RIGHT: &[u8] = &[0];
const LEFT: &[u8] = &[1];
/// A left row's place: the number of its part, and its number there.
const PLACE: usize = 12;
/// So many bytes of one key's right rows stay in memory.
const IN_MEMORY: usize = 2 << 20;

/// Sends one side to the shuffle.
pub struct Sender<'j> {
    join: &'j Join,
    is_left: bool,
    keys: RowCodec,
    rows: RowCodec,
    part: u32,
    next_row: u64,
    writer: PairWriter,
}

impl<'j> Sender<'j> {
    pub fn new(join: &'j Join, is_left: bool) -> Result<Self> {
        let (keys, rows) =
            if is_left { (&join.left_keys, &join.left) } else { (&join.right_keys, &join.right) };
        let (keys, rows) = (RowCodec::new(keys)?, RowCodec::new(rows)?);
        Ok(Self { join, is_left, keys, rows, part: 0, next_row: 0, writer: PairWriter::default() })
    }

    pub fn begin_part(&mut self, part: usize) {
        self.part = part as u32;
        self.next_row = 0;
    }

    pub fn add(&mut self, frame: Frame, out: &mut Pairs) -> Result<()> {
        frame.each_piece(&mut |piece| {
            let keys = self.keys.encode_keys(&piece)?;
            let rows = self.rows.encode(&piece)?;
            let can_match =
                if self.is_left { None } else { self.join.can_match(&piece.select(&self.join.right_keys)) };
            for row in 0..piece.rows {
                if self.is_left {
                    let value = [&self.part.to_be_bytes()[..], &self.next_row.to_be_bytes(), rows.row(row)];
                    self.writer.write(keys.row(row), &[LEFT], &value, out)?;
                    self.next_row += 1;
                } else if can_match.as_ref().is_none_or(|rows| rows.is_valid(row)) {
                    self.writer.write(keys.row(row), &[RIGHT], &[rows.row(row)], out)?;
                }
            }
            Ok(())
        })
    }

    pub fn finish(&mut self, out: &mut Pairs) -> Result<()> {
        self.writer.flush(out)
    }
}

/// Makes a pair of each joined row: the place of its left row, and the bytes of both. Returns how many.
pub fn match_groups(
    join: &Join,
    merge: &mut Merge,
    temp_dir: &Path,
    stop: &Stop,
    out: &mut Pairs,
) -> Result<u64> {
    let nulls: Vec<_> = join.right.iter().map(|column| new_null_array(&column.held(), 1)).collect();
    let nulls = RowCodec::new(&join.right)?.encode_arrays(&nulls)?;
    let needs_rows = matches!(join.kind, Kind::Inner | Kind::Left);
    let mut matches = Matches { temp_dir, rows: Buffer::new(), spilled: None, count: 0 };
    let mut current = Vec::new();
    let mut pairs = Buffer::new();
    let mut joined = Buffer::new();
    let mut count = 0;
    while let Some((key, value)) = merge.peek() {
        let (group, value) = group_of(key, value)?;
        if current != group {
            group.clone_into(&mut current);
            matches.clear();
        }
        if key.ends_with(RIGHT) {
            matches.add(needs_rows.then_some(value))?;
        } else {
            let (place, left) = value.split_at_checked(PLACE).ok_or(Malformed("a row has no place"))?;
            let mut emit = |right: &[u8]| {
                joined.clear();
                joined.put(left);
                joined.put(right);
                put_pair(&mut pairs, place, &joined);
                count += 1;
                if pairs.len() >= SIZE {
                    stop.check()?;
                    out(&pairs)?;
                    pairs.clear();
                }
                Ok(())
            };
            match (join.kind, matches.count) {
                (Kind::Inner | Kind::Left, 1..) => matches.each(emit)?,
                (Kind::Left | Kind::Anti, 0) | (Kind::Semi, 1..) => emit(nulls.row(0))?,
                _ => {}
            }
        }
        merge.pop()?;
    }
    out(&pairs).map(|()| count)
}

/// The right rows of one key, each after its length. Those of a hot key go to a file, in blocks.
struct Matches<'m> {
    temp_dir: &'m Path,
    rows: Buffer,
    spilled: Option<(std::fs::File, Vec<usize>)>,
    count: u64,
}

fn cannot_spill() -> &'static str {
    "cannot keep the rows of a hot key in a temporary file"
}

impl Matches<'_> {
    fn clear(&mut self) {
        self.rows.clear();
        self.spilled = None;
        self.count = 0;
    }

    fn add(&mut self, row: Option<&[u8]>) -> Result<()> {
        self.count += 1;
        row.into_iter().for_each(|row| ValueEncoder(&mut self.rows).bytes(row));
        if self.rows.len() < IN_MEMORY {
            return Ok(());
        }
        let (file, blocks) = match &mut self.spilled {
            Some(spilled) => spilled,
            None => {
                let file = tempfile::tempfile_in(self.temp_dir).or_error(ErrorKind::System, cannot_spill)?;
                self.spilled.insert((file, Vec::new()))
            }
        };
        file.write_all(&self.rows).or_error(ErrorKind::System, cannot_spill)?;
        blocks.push(self.rows.len());
        self.rows.clear();
        Ok(())
    }

    fn each(&mut self, mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut each_of = |mut rows: &[u8]| -> Result<()> {
            while !rows.is_empty() {
                each(take_sized(&mut rows)?)?;
            }
            Ok(())
        };
        if let Some((file, blocks)) = &mut self.spilled {
            file.rewind().or_error(ErrorKind::System, cannot_spill)?;
            let mut block = Vec::new();
            for &length in &*blocks {
                block.resize(length, 0);
                file.read_exact(&mut block).or_error(ErrorKind::System, cannot_spill)?;
                each_of(&block)?;
            }
        }
        each_of(&self.rows)
    }
}

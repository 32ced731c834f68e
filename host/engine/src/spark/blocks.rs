//! Carries sorted pairs through Spark's shuffle, in blocks that Spark never opens.
//!
//! A frame is a partition and a length, each a little-endian `u32`, then that many bytes. A block's bytes are its
//! map task, its number in that task and a CRC-32, likewise, then a batch of pairs.

use std::io::{Read, Write};

use mrhost_wire::Buffer;
use mrhost_wire::batch::put_pair;

use crate::task::{Partitions, Round};
use mrhost_base::error::{ErrorKind, OrError, Result, fail};
use mrhost_shuffle::{Merge, Run, Sorter, reduce_fan_in};

/// PySpark holds up to a thousand blocks before it passes them on.
const BLOCK: usize = 256 << 10;
const HEADER: usize = 12;
/// In place of a partition, marks a task's outcome, which is its last frame.
pub const OUTCOME: u32 = u32::MAX;

pub fn write_frame(out: &mut impl Write, partition: u32, bytes: &[u8]) -> Result<()> {
    let header = [partition, bytes.len() as u32].map(u32::to_le_bytes);
    out.write_all(header.as_flattened())
        .and_then(|()| out.write_all(bytes))
        .or_error(ErrorKind::System, || "cannot write to Spark")
}

/// Sends the runs of map task `task`, merged and cut into partitions.
pub fn send(
    round: &Round,
    task: usize,
    runs: Vec<Run>,
    partitions: &Partitions,
    out: &mut impl Write,
) -> Result<()> {
    let (runs, _) = reduce_fan_in(runs, &round.store, (1, round.budget.task / 2), round.control())?;
    let (mut merge, mut block, mut number) = (Merge::new(&runs), Buffer::new(), 0);
    for partition in 0..round.stage.reducers {
        merge.enter(&partitions.range(partition))?;
        while merge.peek().is_some() {
            block.clear();
            block.put(&[0; HEADER]);
            while let Some((key, value)) = merge.peek().filter(|_| block.len() < BLOCK) {
                put_pair(&mut block, key, value);
                merge.pop()?;
            }
            let header = [task as u32, number, crc32fast::hash(&block[HEADER..])].map(u32::to_le_bytes);
            block[..HEADER].copy_from_slice(header.as_flattened());
            write_frame(out, partition, &block)?;
            number += 1;
        }
    }
    Ok(())
}

/// Reads the blocks of a partition, in whatever order they come, up to an empty frame. Returns runs in input order.
pub fn receive(round: &Round, input: &mut impl Read) -> Result<Vec<Run>> {
    let (mut sorter, mut block) = (Sorter::new(round.store.clone(), round.budget.task, false), Buffer::new());
    // Stretches of consecutive blocks, by the first of each; and the first and next of the open one.
    let (mut stretches, mut first, mut next) = (Vec::new(), (0, 0), None);
    loop {
        let mut frame = [0; 8];
        block.clear();
        let length = input.read_exact(&mut frame).map(|()| (u64::from_le_bytes(frame) >> 32) as usize);
        let length = length.and_then(|length| input.read_exact(block.room(length)).map(|()| length));
        block.advance(length.or_error(ErrorKind::System, || "cannot read from Spark")?);
        let Some((header, pairs)) = block.split_first_chunk::<HEADER>() else { break };
        let [task, number, checksum] = bytemuck::cast::<_, [u32; 3]>(*header).map(u32::from_le);
        if crc32fast::hash(pairs) != checksum {
            fail!(System, "a block from Spark's shuffle is corrupt");
        } else if next != Some((task, number)) {
            stretches.push((first, sorter.finish()?));
            first = (task, number);
        }
        sorter.add(pairs)?;
        next = Some((task, number + 1));
    }
    stretches.push((first, sorter.finish()?));
    stretches.sort_by_key(|(first, _)| *first);
    Ok(stretches.into_iter().flat_map(|(_, runs)| runs).collect())
}

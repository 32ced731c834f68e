//! Finds the value at a rank, among any number of them.

use std::fs::File;
use std::io::{Read, Result, Seek, Write};
use std::path::PathBuf;

/// So many values stay in memory.
const MOST_HELD: usize = 1 << 19;

pub struct Values {
    temp_dir: PathBuf,
    held: Vec<i64>,
    /// The others, in blocks of [`MOST_HELD`], and how many of those.
    spilled: Option<(File, usize)>,
}

impl Values {
    pub fn new(temp_dir: PathBuf) -> Self {
        Self { temp_dir, held: Vec::new(), spilled: None }
    }

    pub fn len(&self) -> usize {
        self.held.len() + self.spilled.as_ref().map_or(0, |(_, blocks)| blocks * MOST_HELD)
    }

    pub fn clear(&mut self) {
        self.held.clear();
        self.spilled = None;
    }

    /// Adds little-endian values.
    pub fn add(&mut self, bytes: &[u8]) -> Result<()> {
        self.held.extend(bytes.as_chunks().0.iter().copied().map(i64::from_le_bytes));
        while let Some(left) = self.held.len().checked_sub(MOST_HELD) {
            let (file, blocks) = match &mut self.spilled {
                Some(spilled) => spilled,
                None => self.spilled.insert((tempfile::tempfile_in(&self.temp_dir)?, 0)),
            };
            file.write_all(bytemuck::cast_slice(&self.held[left..]))?;
            *blocks += 1;
            self.held.truncate(left);
        }
        Ok(())
    }

    /// The value that so many others precede.
    pub fn at_rank(&mut self, mut rank: usize) -> Result<i64> {
        let Some((file, blocks)) = &mut self.spilled else {
            return Ok(*self.held.select_nth_unstable(rank).1);
        };
        // Each pass over the file settles sixteen more bits of it.
        let mut found = 0u64;
        let mut block = vec![0i64; MOST_HELD];
        for shift in [48, 32, 16, 0] {
            let mut counts = vec![0usize; 1 << 16];
            let mut count = |values: &[i64]| {
                let digits = values.iter().map(|&value| (value ^ i64::MIN) as u64 >> shift);
                digits
                    .filter(|digits| digits >> 16 == found)
                    .for_each(|digits| counts[digits as u16 as usize] += 1);
            };
            count(&self.held);
            file.rewind()?;
            for _ in 0..*blocks {
                file.read_exact(bytemuck::cast_slice_mut(&mut block))?;
                count(&block);
            }
            let mut digit = 0;
            while rank >= counts[digit] {
                rank -= counts[digit];
                digit += 1;
            }
            found = found << 16 | digit as u64;
        }
        Ok(found as i64 ^ i64::MIN)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spilled_values_have_the_ranks_of_sorted_ones() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut all: Vec<i64> = (0..2 * MOST_HELD + 77).map(|_| random.i64(..) >> random.u32(..64)).collect();
        let mut values = Values::new(std::env::temp_dir());
        all.chunks(1000).for_each(|some| values.add(bytemuck::cast_slice(some)).unwrap());
        all.sort_unstable();
        for rank in [0, 1, all.len() / 2, all.len() / 10, all.len() - 1] {
            assert_eq!(values.at_rank(rank).unwrap(), all[rank]);
        }
    }
}

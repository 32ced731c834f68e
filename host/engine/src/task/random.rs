//! The seeds of random numbers. They repeat for the same input, and differ for another.
//!
//! A mapper's seed follows from the content of its split, and a reducer's from the sum of those. Content is hashed
//! only for a stage whose code can ask for random bytes.

use std::ops::Range;

use super::MapTask;
use crate::plan::Stage;
use mrhost_base::error::Result;
use mrhost_formats::input::Split;
use mrhost_storage::Source;

pub fn number(hash: blake3::Hash) -> u64 {
    hash.as_bytes()[..8].iter().fold(0, |seed, &byte| seed << 8 | u64::from(byte))
}

/// One seed that changes with any of `seeds`.
pub fn mix(seeds: &[u64]) -> u64 {
    number(blake3::hash(&seeds.iter().flat_map(|seed| seed.to_le_bytes()).collect::<Vec<u8>>()))
}

fn of_bytes(source: &Source, range: Range<u64>) -> Result<u64> {
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(source.read(range)?).map_err(|cause| source.unreadable(cause))?;
    Ok(number(hasher.finalize()))
}

/// Sets round `round` of stage `index` apart from every other, and from itself with other parameters or side files.
pub fn round_seed<'s>(
    stage: &Stage,
    index: usize,
    round: u32,
    side_files: impl Iterator<Item = &'s Source>,
) -> Result<u64> {
    let mut seeds = vec![index as u64, round.into()];
    if stage.draws_random {
        seeds.push(number(blake3::hash(format!("{:?}", stage.parameters).as_bytes())));
        for file in side_files {
            seeds.push(of_bytes(file, 0..file.size)?);
        }
    }
    Ok(mix(&seeds))
}

/// Stands for where a split is. The host draws its samples by this.
pub fn position_seed(split: &Split) -> u64 {
    let mut hasher = blake3::Hasher::new();
    number(hasher.update(split.file.source.name.as_bytes()).update(&split.start().to_le_bytes()).finalize())
}

/// The seed of the mapper of a split of `task`.
pub fn mapper_seed(stage: &Stage, task: &MapTask, split: &Split) -> Result<u64> {
    if !stage.draws_random {
        return Ok(position_seed(split));
    }
    let source = &split.file.source;
    let content = match task.versions.get(&source.name) {
        Some(version) => *version,
        None if split.weight() == split.range.end - split.range.start => {
            of_bytes(source, split.range.clone())?
        }
        // The range is not one of bytes.
        None => number(source.digest()?),
    };
    Ok(mix(&[position_seed(split), content]))
}

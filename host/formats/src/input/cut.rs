//! The ways in which formats find the bounds of their splits.

use std::ops::Range;
use std::sync::Arc;

use mrhost_wire::{Buffer, batch};
use rayon::prelude::*;

use super::batch::Batch;
use super::blocks::{Framing, after_break};
use super::file::InputFile;
use mrhost_base::error::{Result, error, fail};

/// Large enough for a combiner to find many equal keys, and small enough to sort in one piece.
pub const DEFAULT_SIZE: u64 = 64 << 20;
/// By default, a file of this size is already worth two cores.
const WORTH_SHARING: u64 = 4 << 20;
/// For a file that is cut by its records. Each task costs memory until the stage ends.
const MOST_TASKS: usize = 100_000;
/// A search reads little at first, since most end within a line, and then more and more.
pub const FIRST_WINDOW: usize = 4 << 10;
const LARGEST_WINDOW: u64 = 1 << 20;

/// The number of splits for `weight` bytes: even, so that cores finish together.
pub fn split_count(weight: u64, split_size: Option<u64>) -> u64 {
    match weight.div_ceil(split_size.unwrap_or(DEFAULT_SIZE)) {
        0 | 1 if split_size.is_some() || weight < WORTH_SHARING => 1,
        count => count.next_multiple_of(2),
    }
}

/// The bounds of `count` equal parts of `size`.
pub fn equal_parts(size: u64, count: u64) -> Vec<u64> {
    let count = count.clamp(1, size.max(1));
    (0..=count).map(|index| (u128::from(size) * u128::from(index) / u128::from(count)) as u64).collect()
}

/// The bounds that the file would have if a record started at every byte.
pub fn even(file: &InputFile, split_size: Option<u64>) -> Vec<u64> {
    equal_parts(file.source.size, split_count(file.source.size, split_size))
}

/// The ends of `whole`, and between them those of the rising `cuts` that lie inside it.
pub fn within(whole: Range<u64>, cuts: impl IntoIterator<Item = u64>) -> Vec<u64> {
    let mut bounds = vec![whole.start];
    bounds.extend(cuts.into_iter().filter(|&cut| whole.start < cut && cut < whole.end));
    bounds.dedup();
    bounds.push(whole.end);
    bounds
}

/// Cuts at the record that `find` finds in each of the [`even`] stretches but the first. One without is not cut.
pub fn search(
    file: &InputFile,
    split_size: Option<u64>,
    find: impl Fn(Range<u64>) -> Result<Option<u64>> + Sync,
) -> Result<Vec<u64>> {
    let found: Vec<Option<u64>> = even(file, split_size)[1..]
        .par_windows(2)
        .map(|ends| find(ends[0]..ends[1]))
        .collect::<Result<_>>()?;
    Ok(within(0..file.source.size, found.into_iter().flatten()))
}

/// Cuts a file that must be followed from its start, at the end of the first block after each of the [`even`] bounds.
pub fn in_order(file: &InputFile, split_size: Option<u64>, framing: Arc<dyn Framing>) -> Result<Vec<u64>> {
    let targets = even(file, split_size);
    let block_size = batch::SIZE.min(targets[1] as usize);
    let mut blocks = file.blocks(0..file.source.size, framing)?;
    let mut block = Buffer::new();
    let mut cuts = Vec::new();
    for &target in &targets[1..targets.len() - 1] {
        while blocks.offset < target
            && blocks.next_of(block_size, &mut block).map_err(|stop| file.stopped(stop))?.is_some()
        {
            file.input.stop.check()?;
        }
        cuts.push(blocks.offset);
    }
    Ok(within(0..file.source.size, cuts))
}

/// Cuts after each `count` records, by reading them. A bad record counts as one.
pub fn by_records(file: &InputFile, count: u64) -> Result<Vec<u64>> {
    let name = &file.source.name;
    let too_many =
        || error!(Limit, "with {count} lines to a task, {name} makes more than {MOST_TASKS} tasks");
    // A generator's numbers are its offsets.
    if file.source.is_generated() {
        if file.source.size.div_ceil(count) > MOST_TASKS as u64 {
            return Err(too_many());
        }
        return Ok(within(0..file.source.size, (0..file.source.size).step_by(count as usize)));
    }
    if file.format.framing().is_none() {
        fail!(
            Call,
            "the mapper takes {count} lines to a task, but {name} has no lines; convert it with `mrhost cat`"
        );
    }
    let mut reader = file.format.reader(file, 0..file.source.size)?;
    let mut batch = Batch::default();
    batch.most = file.input.limits.expanded_size();
    let mut records = 0;
    let mut cuts = Vec::new();
    while reader.read(&mut batch)? {
        file.input.stop.check()?;
        let mut offsets: Vec<u64> = batch.entries.iter().map(|entry| batch.offset(entry)).collect();
        offsets.extend(batch.unparsed.iter().map(|(offset, _)| offset));
        offsets.sort_unstable();
        for offset in offsets {
            if records > 0 && records % count == 0 {
                cuts.push(offset);
            }
            records += 1;
        }
        if cuts.len() >= MOST_TASKS {
            return Err(too_many());
        }
        batch.clear();
    }
    Ok(within(0..file.source.size, cuts))
}

/// Cuts at the starts of lines.
pub fn at_lines(file: &InputFile, split_size: Option<u64>) -> Result<Vec<u64>> {
    search(file, split_size, |stretch| line_start(file, stretch))
}

/// The start of the line after the first line break in `stretch`.
pub fn line_start(file: &InputFile, stretch: Range<u64>) -> Result<Option<u64>> {
    first_in(file, stretch, 1, |window, part| {
        let at = part.start + memchr::memchr2(b'\n', b'\r', &window[part])?;
        Some(after_break(window, at))
    })
}

/// Shows `find` one part of `stretch` after another, in a window with `margin` more bytes on each side, until it
/// gives a place in that window. Returns the offset of that place.
pub fn first_in(
    file: &InputFile,
    stretch: Range<u64>,
    margin: u64,
    find: impl Fn(&[u8], Range<usize>) -> Option<usize>,
) -> Result<Option<u64>> {
    let mut start = stretch.start;
    let mut size = FIRST_WINDOW as u64;
    while start < stretch.end {
        file.input.stop.check()?;
        let end = stretch.end.min(start + size);
        let base = start.saturating_sub(margin);
        let window = file.source.read_bytes(base..end + margin)?;
        if let Some(at) = find(&window, (start - base) as usize..(end - base) as usize) {
            return Ok(Some(base + at as u64));
        }
        start = end;
        size = LARGEST_WINDOW.min(4 * size);
    }
    Ok(None)
}

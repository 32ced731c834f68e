//! Cuts files and streams into the splits that mappers read.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::splits::Splits;
use crate::LoadedPlan;
use crate::dataset::{Dataset, Lease, SplitStream};
use crate::engine::Engine;
use crate::task::{Feeder, Round};
use mrhost_base::error::Result;
use mrhost_formats::input::{Cutting, Division, InputFile, Split, Stream, splits};
use mrhost_storage::Found;

/// With `--limit`, a stream is read in splits of this size, so that little more is waited for than is needed.
const LIMITED_SPLIT: u64 = 64 << 10;
/// The files after so many do not keep their headers while they wait for their tasks.
const OPEN_FILES: usize = 256;

pub struct Splitter<'s, 'p> {
    pub loaded: &'p LoadedPlan,
    round: &'s Round<'s>,
    engine: &'s mut dyn Engine,
    /// Whether all splits are needed at once, and not each just before its task.
    pub needs_all: bool,
    /// Keeps the content of the files that were decompressed for that.
    pub leases: Vec<Lease>,
}

/// How far one file is split.
enum Progress {
    Done(Vec<Split>),
    Unscanned(Cutting),
    /// It is split as it is decompressed.
    Compressed(SplitStream),
    /// It is split as it arrives.
    Arriving(SplitStream),
}

impl<'s, 'p> Splitter<'s, 'p> {
    pub fn new(loaded: &'p LoadedPlan, round: &'s Round<'s>, engine: &'s mut dyn Engine) -> Self {
        Self { loaded, round, engine, needs_all: false, leases: Vec::new() }
    }

    pub fn dataset(&mut self, dataset: &Dataset, reading: usize) -> Result<Splits<'p>> {
        let files = dataset.parts.iter().map(|part| (reading, Found::File(part.file.clone())));
        self.files(&files.collect::<Vec<_>>())
    }

    /// Each file comes with the index of its reading.
    pub fn files(&mut self, files: &[(usize, Found)]) -> Result<Splits<'p>> {
        let loaded = self.loaded;
        let size = |(_, found): &(_, Found)| if let Found::File(source) = found { source.size } else { 0 };
        let total = files.iter().map(size).fold(0, u64::saturating_add);
        let begin = |(number, (reading, found)): (_, &(_, _))| begin(loaded, number, *reading, found, total);
        let begin_all = || -> Result<Vec<Progress>> {
            // The first file's error is reported, not the fastest thread's.
            let begun: Vec<Result<Progress>> = files.par_iter().enumerate().map(begin).collect();
            begun.into_iter().collect()
        };
        let mut begun = begin_all()?;
        let mut differ = false;
        for reading in files.iter().map(|(reading, _)| *reading).collect::<BTreeSet<_>>() {
            differ |= loaded.inputs[reading].census.settle()?;
        }
        if differ {
            begun.clear();
            begun = begin_all()?;
        }

        // The engine scans the stretches of all files at once.
        let mut stretches = Vec::new();
        for file in &begun {
            if let Progress::Unscanned(cutting) = file {
                stretches.extend(cutting.stretches());
            }
        }
        let scans =
            if stretches.is_empty() { Vec::new() } else { self.engine.scan(self.round, &stretches)? };
        let mut scans = scans.into_iter();

        // The size of a compressed file is unknown on every engine, so that all make the same tasks.
        let mut size = Some(0);
        let mut all = Vec::new();
        for file in begun {
            all.push(match file {
                Progress::Done(splits) => listed(splits, &mut size),
                Progress::Unscanned(cutting) => {
                    let own: Vec<_> = scans.by_ref().take(cutting.stretches().len()).collect();
                    listed(cutting.finish(&own)?, &mut size)
                }
                Progress::Compressed(splits) => {
                    size = None;
                    self.decompress(splits)?
                }
                Progress::Arriving(splits) => {
                    size = None;
                    splits
                }
            });
        }
        Ok(of_files(all.into_iter(), size))
    }

    fn decompress(&mut self, splits: SplitStream) -> Result<SplitStream> {
        if !self.needs_all {
            return self.engine.share_splits(splits);
        }
        let (splits, lease) = self.engine.new_temp_files()?.copy_splits(splits, &self.loaded.control.stop)?;
        self.leases.push(lease);
        Ok(splits)
    }
}

/// Splits file `number` of an input of `total` bytes, as far as that can be done alone.
fn begin(loaded: &LoadedPlan, number: usize, reading: usize, found: &Found, total: u64) -> Result<Progress> {
    loaded.control.stop.check()?;
    let settings = &loaded.plan.settings;
    let input = loaded.inputs[reading].clone();
    let split_size = settings.split_size;
    let temp_dir = loaded.temp_dir.clone();
    let file = match found.clone() {
        Found::File(source) => InputFile::open(&input, source)?,
        Found::Stream(path) => {
            let size = split_size.or(settings.limit.map(|_| LIMITED_SPLIT));
            return Ok(Progress::Arriving(later(move || Stream::open(&path, &input, size, &temp_dir))));
        }
    };
    let is_sampled = settings.limit.is_some() && file.input.options.division == Division::BySize;
    if file.is_worth_unpacking(total) && !is_sampled {
        return Ok(Progress::Compressed(later(move || Stream::unpack(file, split_size, &temp_dir))));
    }
    let cutting = Cutting::new(file, split_size)?;
    if !cutting.stretches().is_empty() {
        return Ok(Progress::Unscanned(cutting));
    }
    let mut splits = cutting.finish(&[])?;
    drop(cutting);
    if number >= OPEN_FILES {
        splits.iter_mut().for_each(Split::close);
    }
    Ok(Progress::Done(splits))
}

/// The splits of the parts that `feeder` makes, which are those of its whole dataset.
pub fn split_as_made<'f>(loaded: &'f LoadedPlan, feeder: &'f Feeder, reading: usize) -> Splits<'f> {
    let parts = std::iter::from_fn(|| feeder.next_parts()).flat_map(|parts| match parts {
        Ok(parts) => parts.into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    });
    let split =
        move |part| splits(InputFile::open(&loaded.inputs[reading], part)?, loaded.plan.settings.split_size);
    of_files(parts.map(move |part| or_error(part.and_then(split).map(|all| all.into_iter().map(Ok)))), None)
}

fn of_files<'f>(files: impl Iterator<Item = SplitStream> + Send + 'f, size: Option<u64>) -> Splits<'f> {
    let splits = files.enumerate().flat_map(|(number, file)| file.map(move |split| Ok((number, split?))));
    Splits::numbered(splits, size)
}

/// Adds the bytes of `splits` to `size`.
fn listed(splits: Vec<Split>, size: &mut Option<u64>) -> SplitStream {
    *size = size.map(|size| splits.iter().map(Split::weight).fold(size, u64::saturating_add));
    Box::new(splits.into_iter().map(Ok))
}

/// Opens a stream only when its first split is needed.
fn later(open: impl FnOnce() -> Result<Stream> + Send + 'static) -> SplitStream {
    Box::new(std::iter::once_with(|| or_error(open())).flatten())
}

fn or_error(splits: Result<impl Iterator<Item = Result<Split>> + Send + 'static>) -> SplitStream {
    match splits {
        Ok(splits) => Box::new(splits),
        Err(error) => Box::new(std::iter::once(Err(error))),
    }
}

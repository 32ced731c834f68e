//! Cuts files and streams into the pieces that mappers read.

use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;

use super::pieces::Pieces;
use crate::dataset::{Dataset, Lease};
use crate::engine::{Engine, LoadedPlan, Step};
use crate::task::Piece;
use mrhost_base::error::Result;
use mrhost_formats::input::{Cutting, Division, Input, InputFile, Split, Stream};
use mrhost_storage::Found;

/// With `--limit`, a stream is read in pieces of this size, so that little more is waited for than is needed.
const LIMITED_PIECE: u64 = 64 << 10;
/// The files after so many do not keep their headers while they wait for their tasks.
const OPEN_FILES: usize = 256;

/// A file or stream, and how it is read.
#[derive(Clone)]
pub struct Readable {
    pub input: Arc<Input>,
    pub found: Found,
}

pub struct Cutter<'c, 'p> {
    pub loaded: &'p LoadedPlan,
    pub step: &'c Step<'c>,
    pub engine: &'c mut dyn Engine,
    /// Whether all pieces are needed at once, and not each just before its task.
    pub needs_all: bool,
    /// Keeps the content of the files that were unpacked for that.
    pub leases: Vec<Lease>,
}

enum Cut {
    File(Vec<Split>),
    /// A file that waits for its scan.
    Unscanned(Cutting),
    /// A compressed file that is cut as it is decompressed.
    Packed(Box<InputFile>),
    /// One that was.
    Unpacked(Vec<Split>),
    Stream(Arc<Input>, PathBuf),
}

impl<'c, 'p> Cutter<'c, 'p> {
    pub fn new(loaded: &'p LoadedPlan, step: &'c Step<'c>, engine: &'c mut dyn Engine) -> Self {
        Self { loaded, step, needs_all: !engine.is_local(), engine, leases: Vec::new() }
    }

    pub fn dataset(&mut self, dataset: &Dataset, reading: usize) -> Result<Pieces<'p>> {
        let input = &self.loaded.inputs[reading];
        let files = dataset.parts.iter().map(|part| Found::File(part.file.clone()));
        self.files(&files.map(|found| Readable { input: input.clone(), found }).collect::<Vec<_>>())
    }

    pub fn files(&mut self, files: &[Readable]) -> Result<Pieces<'p>> {
        let loaded = self.loaded;
        let size = |file: &Readable| if let Found::File(source) = &file.found { source.size } else { 0 };
        let total = files.iter().map(size).fold(0, u64::saturating_add);
        // The first file's error is reported, not the fastest thread's.
        let cuts: Vec<Result<Cut>> = files
            .par_iter()
            .enumerate()
            .map(|(number, file)| Cut::new(loaded, number, file, total))
            .collect();
        let mut cuts: Vec<Cut> = cuts.into_iter().collect::<Result<_>>()?;
        self.scan(&mut cuts)?;
        if self.needs_all {
            cuts = cuts.into_iter().map(|cut| self.unpack(cut)).collect::<Result<_>>()?;
        }
        let size = cuts.iter().map(Cut::size).sum();
        let list = cuts.into_iter().enumerate().flat_map(move |(file_number, cut)| {
            cut.splits(loaded).map(move |split| Ok(Piece::new(split?, file_number)))
        });
        let list = list.enumerate().map(|(number, piece): (_, Result<_>)| Ok(Piece { number, ..piece? }));
        Ok(Pieces { list: Box::new(list), size })
    }

    /// Has the engine scan the stretches of all files at once.
    fn scan(&mut self, cuts: &mut [Cut]) -> Result<()> {
        let stretches =
            |cut: &Cut| if let Cut::Unscanned(file) = cut { file.stretches() } else { Vec::new() };
        let all: Vec<Split> = cuts.iter().flat_map(stretches).collect();
        if all.is_empty() {
            return Ok(());
        }
        let mut scans = self.engine.scan(self.step, &all)?.into_iter();
        for cut in cuts {
            if let Cut::Unscanned(file) = cut {
                let own: Vec<_> = scans.by_ref().take(file.stretches().len()).collect();
                *cut = Cut::File(file.finish(&own)?);
            }
        }
        Ok(())
    }

    /// Decompresses a packed file to where the engine's tasks can read it, in the pieces that it always has.
    fn unpack(&mut self, cut: Cut) -> Result<Cut> {
        if !matches!(cut, Cut::Packed(_)) {
            return Ok(cut);
        }
        let area = self.engine.new_area()?;
        let home = area.home();
        let mut stored = Vec::new();
        let mut places = Vec::new();
        for split in cut.splits(self.loaded) {
            let split = split?;
            // Splits that start further on are of the same piece.
            if split.range.start == 0 {
                stored.push(home.write(&format!("piece-{}", stored.len()), |out| split.file.copy_to(out))?);
            }
            places.push((stored.len() - 1, split.detached()));
        }
        let (copies, lease) = area.seal(stored, &self.loaded.control.stop)?;
        self.leases.push(lease);
        Ok(Cut::Unpacked(places.into_iter().map(|(piece, split)| split.read_from(&copies[piece])).collect()))
    }
}

impl Cut {
    /// Cuts the file number `number` of an input of `total` bytes, as far as it can be alone.
    fn new(loaded: &LoadedPlan, number: usize, file: &Readable, total: u64) -> Result<Self> {
        let settings = &loaded.plan.settings;
        loaded.control.stop.check()?;
        let file = match &file.found {
            Found::File(source) => InputFile::open(&file.input, source.clone())?,
            Found::Stream(path) => return Ok(Self::Stream(file.input.clone(), path.clone())),
        };
        let is_sampled = settings.limit.is_some() && file.input.options.division == Division::BySize;
        if file.is_worth_unpacking(total) && !is_sampled {
            return Ok(Self::Packed(Box::new(file)));
        }
        let cutting = Cutting::new(file, settings.split_size)?;
        if !cutting.stretches().is_empty() {
            return Ok(Self::Unscanned(cutting));
        }
        let mut splits = cutting.finish(&[])?;
        drop(cutting);
        if number >= OPEN_FILES {
            splits.iter_mut().for_each(Split::close);
        }
        Ok(Self::File(splits))
    }

    /// That of a compressed file is unknown on every engine, so that all make the same tasks.
    fn size(&self) -> Option<u64> {
        let Self::File(splits) = self else { return None };
        Some(splits.iter().map(Split::weight).fold(0, u64::saturating_add))
    }

    fn splits(self, loaded: &LoadedPlan) -> Box<dyn Iterator<Item = Result<Split>> + Send> {
        let settings = &loaded.plan.settings;
        let piece_size = settings.split_size.or(settings.limit.map(|_| LIMITED_PIECE));
        let stream = match self {
            Self::File(splits) | Self::Unpacked(splits) => return Box::new(splits.into_iter().map(Ok)),
            Self::Unscanned(_) => unreachable!("every file is scanned before its splits are taken"),
            Self::Packed(file) => Stream::unpack(*file, settings.split_size, &loaded.temp_dir),
            Self::Stream(input, path) => Stream::open(&path, &input, piece_size, &loaded.temp_dir),
        };
        match stream {
            Ok(stream) => Box::new(stream),
            Err(error) => Box::new(std::iter::once(Err(error))),
        }
    }
}

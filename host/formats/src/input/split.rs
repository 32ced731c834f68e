//! Cuts a file into splits of whole records.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use rayon::prelude::*;

use super::batch::{Reader, Rests};
use super::cut;
use super::file::{InputFile, Scan};
use super::folders;
use super::options::Division;
use mrhost_base::error::Result;
use mrhost_storage::Source;

#[derive(Clone)]
pub struct Split {
    pub file: Arc<InputFile>,
    /// Bytes of the file; for Parquet, row groups; for a generator, numbers.
    pub range: Range<u64>,
}

impl Split {
    pub fn reader(&self) -> Result<Box<dyn Reader + '_>> {
        let reader = self.file.format.reader(&self.file, self.range.clone())?;
        Ok(folders::add_to_rest(reader, &self.file.input))
    }

    /// What resolves the references that its reader gives.
    pub fn rests(&self) -> Result<Option<Box<dyn Rests + '_>>> {
        let rests = self.file.format.rests(&self.file)?;
        Ok(rests.map(|rests| folders::add_to_rests(rests, &self.file.input)))
    }

    /// The least and the greatest value of a field in each of its row groups, if it has those.
    pub fn extremes(&self, field: usize) -> Option<[ArrayRef; 2]> {
        self.file.format.extremes(field, self.range.clone())
    }

    /// About how many bytes it is.
    pub fn weight(&self) -> u64 {
        self.file.format.weight(self.range.clone())
    }

    /// Lets the system drop it from the file cache, if its range is one of bytes.
    pub fn uncache(&self) {
        if self.weight() == self.range.end - self.range.start {
            self.file.source.uncache(self.range.clone());
        }
    }

    /// Where it starts in its file or stream.
    pub fn start(&self) -> u64 {
        self.file.start.offset + self.range.start
    }

    /// Whether it may be one of several in a task.
    pub fn may_share_task(&self) -> bool {
        !matches!(self.file.input.options.division, Division::Records(_))
    }

    /// Lets go of the bytes of a stream's piece, until [`Self::read_from`] gives it a copy of them.
    pub fn detached(self) -> Self {
        self.read_from(&Source::generated("", 0))
    }

    pub fn read_from(self, copy: &Source) -> Self {
        let mut copy = copy.clone();
        copy.name.clone_from(&self.file.source.name);
        Self { file: Arc::new(self.file.with_source(copy)), range: self.range }
    }

    /// Scans one of [`Cutting::stretches`].
    pub fn scan(&self) -> Result<Scan> {
        let scanner = self.file.format.scanner();
        scanner.map_or(Ok(Scan::default()), |scanner| scanner.scan(&self.file, self.range.clone()))
    }
}

/// Cuts a file with this machine's threads.
pub fn splits(file: InputFile, split_size: Option<u64>) -> Result<Vec<Split>> {
    let cutting = Cutting::new(file, split_size)?;
    let scans: Vec<Scan> = cutting.stretches().par_iter().map(Split::scan).collect::<Result<_>>()?;
    cutting.finish(&scans)
}

/// A file whose splits may still depend on a scan of all of it.
pub struct Cutting {
    file: Arc<InputFile>,
    bounds: Vec<u64>,
}

impl Cutting {
    pub fn new(file: InputFile, split_size: Option<u64>) -> Result<Self> {
        let bounds = match file.input.options.division {
            _ if !file.coding.is_none() => vec![0, file.source.size],
            Division::BySize => file.format.bounds(&file, split_size)?,
            Division::WholeFiles => file.format.bounds(&file, Some(u64::MAX))?,
            Division::Records(count) => cut::by_records(&file, count.get())?,
        };
        Ok(Self { file: Arc::new(file), bounds })
    }

    /// What must be scanned first, in any order and on any machine. For most formats that is nothing.
    pub fn stretches(&self) -> Vec<Split> {
        let is_by_size = self.file.input.options.division == Division::BySize;
        let needs_scan = is_by_size && self.bounds.len() > 2 && self.file.format.scanner().is_some();
        if needs_scan { self.between(&self.bounds) } else { Vec::new() }
    }

    /// The splits, given the scan of each of [`Self::stretches`].
    pub fn finish(&self, scans: &[Scan]) -> Result<Vec<Split>> {
        Ok(match self.file.format.scanner() {
            Some(scanner) if !scans.is_empty() => {
                self.between(&scanner.settle(&self.file, &self.bounds, scans)?)
            }
            _ => self.between(&self.bounds),
        })
    }

    fn between(&self, bounds: &[u64]) -> Vec<Split> {
        bounds.windows(2).map(|ends| Split { file: self.file.clone(), range: ends[0]..ends[1] }).collect()
    }
}

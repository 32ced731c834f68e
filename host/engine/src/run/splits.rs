//! The splits that a stage's mappers read, as they are cut or parsed.

use crate::dataset::{Lease, TempFiles, WrittenFile};
use crate::engine::Engine;
use crate::task::{MapSplit, Round};
use mrhost_base::control::Event;
use mrhost_base::error::Result;
use mrhost_formats::input::Split;

/// Files are cut at once, and streams as they come.
pub struct Splits<'p> {
    pub list: Box<dyn Iterator<Item = Result<MapSplit>> + Send + 'p>,
    /// Their bytes, unless some are of a stream.
    pub size: Option<u64>,
}

/// Splits whose records are kept.
pub struct Parsed {
    splits: Vec<MapSplit>,
    _lease: Lease,
}

impl Default for Splits<'_> {
    fn default() -> Self {
        Self::of_list(Vec::new())
    }
}

impl<'p> Splits<'p> {
    pub fn of_list(splits: Vec<MapSplit>) -> Self {
        let size = splits.iter().map(|piece| piece.split.weight()).fold(0, u64::saturating_add);
        Self { list: Box::new(splits.into_iter().map(Ok)), size: Some(size) }
    }

    /// Numbers the splits of one input, which come with the number of their file.
    pub fn numbered(
        splits: impl Iterator<Item = Result<(usize, Split)>> + Send + 'p,
        size: Option<u64>,
    ) -> Self {
        let list = splits.enumerate().map(|(number, split)| {
            split.map(|(file_number, split)| MapSplit { number, ..MapSplit::new(split, file_number) })
        });
        Self { list: Box::new(list), size }
    }

    /// Adds the splits that go to the mapper's input number `mapper`.
    pub fn append(&mut self, more: Self, mapper: usize) {
        let before = std::mem::take(self);
        let added = more.list.map(move |piece| Ok(MapSplit { mapper, ..piece? }));
        self.list = Box::new(before.list.chain(added));
        self.size = before.size.zip(more.size).map(|(before, more)| before.saturating_add(more));
    }

    /// Has the engine parse them all.
    pub fn parse(self, round: &Round, engine: &mut dyn Engine) -> Result<Parsed> {
        round.control().events.tell(Event::Phase("parsing", self.size));
        let splits: Vec<MapSplit> = self.list.collect::<Result<_>>()?;
        let temp = engine.new_temp_files()?;
        let files = engine.parse(round, &splits, &temp.home())?;
        Parsed::seal(splits, files, temp, round)
    }
}

impl Parsed {
    pub fn splits<'s>(&self) -> Splits<'s> {
        Splits::of_list(self.splits.clone())
    }

    /// `files` in `temp` hold the records of `splits`.
    pub fn seal(
        mut splits: Vec<MapSplit>,
        files: Vec<WrittenFile>,
        temp: TempFiles,
        round: &Round,
    ) -> Result<Self> {
        let (sources, lease) = temp.seal(files, &round.control().stop)?;
        for (piece, source) in splits.iter_mut().zip(sources) {
            piece.parsed = Some(source);
        }
        Ok(Self { splits, _lease: lease })
    }
}

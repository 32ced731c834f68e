//! The pieces that a stage's mappers read, as they are cut or parsed.

use crate::dataset::{Area, Lease, Stored};
use crate::engine::{Engine, Step};
use crate::task::Piece;
use mrhost_base::control::Event;
use mrhost_base::error::Result;

/// Files are cut at once, and streams as they come.
pub struct Pieces<'p> {
    pub list: Box<dyn Iterator<Item = Result<Piece>> + Send + 'p>,
    /// Their bytes, unless some are of a stream.
    pub size: Option<u64>,
}

/// Pieces whose records are kept.
pub struct Parsed {
    pub pieces: Vec<Piece>,
    _lease: Lease,
}

impl Default for Pieces<'_> {
    fn default() -> Self {
        Self::of_list(Vec::new())
    }
}

impl<'p> Pieces<'p> {
    pub fn of_list(pieces: Vec<Piece>) -> Self {
        let size = pieces.iter().map(|piece| piece.split.weight()).fold(0, u64::saturating_add);
        Self { list: Box::new(pieces.into_iter().map(Ok)), size: Some(size) }
    }

    /// Adds the pieces that go to the mapper's input number `mapper`.
    pub fn append(&mut self, more: Self, mapper: usize) {
        let before = std::mem::take(self);
        let added = more.list.map(move |piece| Ok(Piece { mapper, ..piece? }));
        self.list = Box::new(before.list.chain(added));
        self.size = before.size.zip(more.size).map(|(before, more)| before.saturating_add(more));
    }

    /// Has the engine parse them all.
    pub fn parse(self, step: &Step, engine: &mut dyn Engine) -> Result<Parsed> {
        step.work.control().events.tell(Event::Phase("parsing", self.size));
        let pieces: Vec<Piece> = self.list.collect::<Result<_>>()?;
        let area = engine.new_area()?;
        let files = engine.parse(step, &pieces, &area.home())?;
        Parsed::seal(pieces, files, area, step)
    }
}

impl Parsed {
    /// `files` in `area` hold the records of `pieces`.
    pub fn seal(mut pieces: Vec<Piece>, files: Vec<Stored>, area: Area, step: &Step) -> Result<Self> {
        let (sources, lease) = area.seal(files, &step.work.control().stop)?;
        for (piece, source) in pieces.iter_mut().zip(sources) {
            piece.parsed = Some(source);
        }
        Ok(Self { pieces, _lease: lease })
    }
}

//! Bundles pieces into map tasks.

use super::work_dir::MapEntry;
use crate::task::{MapWorker, Mapped, Piece, Work};
use mrhost_base::control::Event;
use mrhost_base::error::Result;

/// Small splits share a task, so that ten thousand small files do not make ten thousand runs, and a combiner finds
/// equal keys. A task gets an eighth of the input, within these bounds.
const LEAST_BUNDLE: u64 = 2 << 20;
const MOST_BUNDLE: u64 = 32 << 20;
const MOST_PIECES: usize = 2048;

pub struct MapTask {
    pub pieces: Vec<Piece>,
    /// Where its output is kept for later jobs, if anywhere.
    pub entry: Option<MapEntry>,
}

/// The map tasks of a round. Those of a stream are made as it comes.
pub struct Tasks<'t> {
    pub list: Box<dyn Iterator<Item = Result<MapTask>> + Send + 't>,
    /// Their bytes, unless one reads a stream.
    pub size: Option<u64>,
}

impl Tasks<'_> {
    pub fn of_list(list: Vec<MapTask>) -> Self {
        let weights = list.iter().flat_map(|task| &task.pieces).map(|piece| piece.split.weight());
        Self { size: Some(weights.fold(0, u64::saturating_add)), list: Box::new(list.into_iter().map(Ok)) }
    }
}

impl MapTask {
    pub fn name(&self) -> String {
        let first = &self.pieces[0].split;
        let name = format!("{} from {}", first.file.source.name, first.start());
        match self.pieces.len() - 1 {
            0 => name,
            more => format!("{name} and {more} more"),
        }
    }

    pub fn run(&self, work: &Work, worker: &mut MapWorker) -> Result<Mapped> {
        let Some(entry) = &self.entry else { return worker.run(work, &self.pieces) };
        if let Some(kept) = entry.load(work)? {
            let size = self.pieces.iter().map(|piece| piece.split.weight()).sum();
            work.control().events.tell(Event::Progress(size));
            return Ok(kept);
        }
        let mapped = worker.run(work, &self.pieces)?;
        entry.save(work, &mapped)?;
        Ok(mapped)
    }
}

/// The bytes of small files that may share a task, of a stage that reads `total`.
pub fn bundle_size(work: &Work, total: Option<u64>) -> u64 {
    let eighth = total.unwrap_or(0) / 8;
    if work.stage.reducers > 0 {
        return eighth.clamp(LEAST_BUNDLE, MOST_BUNDLE);
    }
    // Each file has its own part in any case, so sharing only spares a mapper the loading of its side files.
    let mut inputs = work.stage.mapper.iter().flat_map(|mapper| &mapper.description.inputs);
    let spares_loading = !work.surroundings.files.is_empty() && inputs.any(|input| input.reusable);
    if spares_loading { eighth.min(MOST_BUNDLE) } else { 0 }
}

/// Makes tasks of `pieces`. Small files of one input share a task, up to `most` bytes.
pub fn bundle(
    pieces: impl Iterator<Item = Result<Piece>> + Send,
    most: u64,
) -> impl Iterator<Item = Result<Vec<Piece>>> + Send {
    let pieces = pieces.enumerate().map(|(part, piece)| Ok(Piece { part, ..piece? }));
    let mut pieces = pieces.peekable();
    std::iter::from_fn(move || {
        let first = match pieces.next()? {
            Ok(first) => first,
            Err(error) => return Some(Err(error)),
        };
        let mut weight = first.split.weight();
        let mut bundle = vec![first];
        while weight < most && bundle.len() < MOST_PIECES {
            let joins = |next: &Piece| {
                next.split.start() == 0
                    && next.split.may_share_task()
                    && next.mapper == bundle[0].mapper
                    && next.split.file.input.number == bundle[0].split.file.input.number
                    && weight + next.split.weight() <= most
            };
            let Some(Ok(next)) = pieces.next_if(|next| next.as_ref().is_ok_and(joins)) else { break };
            weight += next.split.weight();
            bundle.push(next);
        }
        Some(Ok(bundle))
    })
}

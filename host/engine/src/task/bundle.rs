//! Bundles splits into map tasks.

use std::collections::BTreeMap;

use super::{MapSplit, MapWorker, Mapped, Round};
use crate::work_dir::MapEntry;
use mrhost_base::control::Event;
use mrhost_base::error::Result;

/// Small splits share a task, so that ten thousand small files do not make ten thousand runs, and a combiner finds
/// equal keys. A task gets an eighth of the input, within these bounds.
const LEAST_BUNDLE: u64 = 2 << 20;
const MOST_BUNDLE: u64 = 32 << 20;
const MOST_SPLITS: usize = 2048;

pub struct MapTask {
    pub splits: Vec<MapSplit>,
    /// For its remote files, a number that stands for the content, so that a seed need not cost a download.
    pub versions: BTreeMap<String, u64>,
    /// Where its output is kept for later jobs, if anywhere.
    pub entry: Option<MapEntry>,
}

pub type TaskList<'t> = Box<dyn Iterator<Item = Result<MapTask>> + Send + 't>;
pub type Help<'t> = Box<dyn Fn() -> bool + Send + Sync + 't>;

/// The map tasks of a round. Those of a stream, or of a stage that is fed, are made as their data comes.
pub struct Tasks<'t> {
    pub list: TaskList<'t>,
    /// Their bytes, if all are known.
    pub size: Option<u64>,
    /// Their bytes, or else those that the stage's feeder reads.
    pub expected_size: Option<u64>,
    /// What a thread can do while another makes the next task. It tells whether there was anything.
    pub help: Option<Help<'t>>,
}

impl Tasks<'_> {
    pub fn of_list(list: Vec<MapTask>) -> Self {
        let weights = list.iter().flat_map(|task| &task.splits).map(|piece| piece.split.weight());
        let size = Some(weights.fold(0, u64::saturating_add));
        Self { list: Box::new(list.into_iter().map(Ok)), size, expected_size: size, help: None }
    }
}

impl MapTask {
    pub fn new(splits: Vec<MapSplit>) -> Self {
        Self { splits, versions: BTreeMap::new(), entry: None }
    }

    pub fn name(&self) -> String {
        let first = &self.splits[0].split;
        let name = format!("{} from {}", first.file.source.name, first.start());
        match self.splits.len() - 1 {
            0 => name,
            more => format!("{name} and {more} more"),
        }
    }

    pub fn run(&self, round: &Round, worker: &mut MapWorker) -> Result<Mapped> {
        let Some(entry) = &self.entry else { return worker.run(round, self, None) };
        if let Some(kept) = entry.load(round)? {
            let size = self.splits.iter().map(|piece| piece.split.weight()).sum();
            round.control().events.tell(Event::Progress(size));
            return Ok(kept);
        }
        let mapped = worker.run(round, self, None)?;
        entry.save(round, &mapped)?;
        Ok(mapped)
    }
}

/// The bytes of small files that may share a task, of a stage that reads `total`.
pub fn bundle_size(round: &Round, total: Option<u64>) -> u64 {
    let eighth = total.unwrap_or(0) / 8;
    if round.stage.reducers > 0 {
        return eighth.clamp(LEAST_BUNDLE, MOST_BUNDLE);
    }
    // Each file has its own part in any case, so sharing only spares a mapper the loading of its side files.
    let mut inputs = round.stage.mapper.iter().flat_map(|mapper| &mapper.description.inputs);
    let spares_loading = !round.surroundings.files.is_empty() && inputs.any(|input| input.reusable);
    if spares_loading { eighth.min(MOST_BUNDLE) } else { 0 }
}

/// Makes tasks of `splits`. Small files of one input share a task, up to `most` bytes.
pub fn bundle(
    splits: impl Iterator<Item = Result<MapSplit>> + Send,
    most: u64,
) -> impl Iterator<Item = Result<Vec<MapSplit>>> + Send {
    let splits = splits.enumerate().map(|(part, piece)| Ok(MapSplit { part, ..piece? }));
    let mut splits = splits.peekable();
    std::iter::from_fn(move || {
        let first = match splits.next()? {
            Ok(first) => first,
            Err(error) => return Some(Err(error)),
        };
        let mut weight = first.split.weight();
        let mut bundle = vec![first];
        while weight < most && bundle.len() < MOST_SPLITS {
            let joins = |next: &MapSplit| {
                next.split.start() == 0
                    && next.split.may_share_task()
                    && next.mapper == bundle[0].mapper
                    && next.split.file.input.number == bundle[0].split.file.input.number
                    && weight + next.split.weight() <= most
            };
            let Some(Ok(next)) = splits.next_if(|next| next.as_ref().is_ok_and(joins)) else { break };
            weight += next.split.weight();
            bundle.push(next);
        }
        Some(Ok(bundle))
    })
}

//! The user's inputs: their files, and their records once those are parsed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::splits::{Parsed, Splits};
use super::splitter::Splitter;
use crate::LoadedPlan;
use crate::dataset::Lease;
use crate::engine::Engine;
use crate::plan::{Origin, Output};
use mrhost_base::error::Result;
use mrhost_base::memory::Reservation;
use mrhost_formats::input::InputFile;
use mrhost_formats::{Format, unpacker};
use mrhost_storage::{self as storage, Found, Source};

/// The memory that a file takes while it waits for its task, beside three copies of its name.
const FILE_COST: usize = 600;

#[derive(Default)]
pub struct Inputs {
    /// For each of the plan's inputs, its files, each with the index of its reading.
    files: Vec<Vec<(usize, Found)>>,
    /// What the job's arguments name, in order.
    named: Vec<Found>,
    /// Those that it would cost requests to read twice, by name.
    pub remote_files: Arc<BTreeMap<String, Source>>,
    pub parsed: BTreeMap<usize, Parsed>,
    copies: Vec<Lease>,
    /// For the lists of files.
    _memory: Option<Reservation>,
}

impl Inputs {
    pub fn find(loaded: &LoadedPlan) -> Result<Self> {
        // Where a path is read as several types, all must see the same files.
        let mut listed: BTreeMap<&Path, Vec<Found>> =
            loaded.plan.found.iter().map(|(path, found)| (path.as_path(), found.clone())).collect();
        let mut inputs = Self::default();
        for parts in &loaded.plan.inputs {
            let mut files = Vec::new();
            for part in parts {
                let found = match &part.origin {
                    Origin::Numbers(count) => {
                        vec![Found::File(Source::generated("the generated numbers", *count))]
                    }
                    Origin::Path(path) if let Some(known) = listed.get(path.as_path()) => known.clone(),
                    Origin::Path(path) => {
                        let options = &loaded.inputs[part.reading].options;
                        let found =
                            unpacker(options, &loaded.control, &loaded.temp_dir, loaded.resources.memory)
                                .find(path)?;
                        listed.entry(path).or_insert(found).clone()
                    }
                };
                let wanted = found.into_iter().filter(|found| !part.skipped.contains(&found.name()));
                files.extend(wanted.map(|found| (part.reading, found)));
            }
            inputs.files.push(files);
        }
        let arguments = &loaded.plan.settings.paths;
        inputs.named = match &inputs.files[..] {
            [first, ..] if arguments.is_empty() => first.iter().map(|(_, found)| found.clone()).collect(),
            _ => arguments
                .iter()
                .filter_map(|given| listed.get(given.path.as_path()))
                .flatten()
                .cloned()
                .collect(),
        };
        let size = inputs.files.iter().flatten().map(|(_, found)| FILE_COST + 3 * found.name().len()).sum();
        inputs._memory = Some(loaded.store.pool().reserve(size)?);
        if loaded.plan.stages.iter().any(|stage| stage.draws_random) {
            let remote = inputs.sources().filter(|source| source.is_remote());
            inputs.remote_files = Arc::new(remote.map(|file| (file.name.clone(), file.clone())).collect());
        }
        _ = loaded.has_local_times.set(inputs.have_local_times(loaded)?);
        Ok(inputs)
    }

    /// Whether the job reads timestamps, none of which has a zone. Only formats that state types care.
    fn have_local_times(&self, loaded: &LoadedPlan) -> Result<bool> {
        let states_types = |output: &Output| output.format.format.is_some_and(Format::takes_batches);
        let is_of_table = |output: &Output| {
            loaded.plan.maker(&output.edge).is_some_and(|stage| loaded.plan.stages[stage].table.is_some())
        };
        if !loaded.plan.outputs.iter().any(|output| states_types(output) && !is_of_table(output)) {
            return Ok(false);
        }
        let mut has_some = false;
        for (reading, found) in self.files.iter().flatten() {
            let input = &loaded.inputs[*reading];
            if input.has_timestamps() {
                loaded.control.stop.check()?;
                let Found::File(source) = found else { return Ok(false) };
                InputFile::open(input, source.clone())?;
                let [has_local, has_zoned] = input.census.zones();
                if has_zoned {
                    return Ok(false);
                }
                has_some |= has_local;
            }
        }
        Ok(has_some)
    }

    pub fn found(&self) -> impl Iterator<Item = &Found> {
        self.named.iter()
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.found().filter_map(|found| match found {
            Found::File(source) => Some(source),
            Found::Stream(_) => None,
        })
    }

    /// Makes a file of each stream that is read more than once. Has the engine reach the others, and unpacked archives.
    pub fn share(&mut self, loaded: &LoadedPlan, engine: &mut dyn Engine) -> Result<()> {
        let files = self.files.iter_mut().flatten().map(|(_, found)| found);
        storage::share_unpacked(files, |unpacked| engine.share_file(unpacked))?;
        for (_, found) in self.files.iter_mut().flatten() {
            if let Found::File(source) = found
                && source.is_held()
            {
                *source = engine.share_file(source)?;
            }
        }
        let mut reads: BTreeMap<PathBuf, usize> = BTreeMap::new();
        for (input, files) in self.files.iter().enumerate() {
            let is_parsed_whole = loaded.plan.is_read_again(input) && loaded.plan.settings.limit.is_none();
            for (_, found) in files {
                if let Found::Stream(path) = found {
                    *reads.entry(path.clone()).or_default() += if is_parsed_whole { 2 } else { 1 };
                }
            }
        }
        for (path, reads) in reads {
            let shared = if reads == 1 {
                engine.share_stream(&path)?
            } else {
                let (copy, lease) = engine.new_temp_files()?.copy_stream(&path, &loaded.control.stop)?;
                self.copies.push(lease);
                Found::File(copy)
            };
            for (_, found) in self.files.iter_mut().flatten() {
                if matches!(found, Found::Stream(other) if *other == path) {
                    *found = shared.clone();
                }
            }
        }
        Ok(())
    }

    pub fn splits<'p>(&mut self, mut splitter: Splitter<'_, 'p>, input: usize) -> Result<Splits<'p>> {
        splitter.needs_all = splitter.loaded.plan.is_read_again(input);
        let splits = splitter.files(&self.files[input])?;
        self.copies.append(&mut splitter.leases);
        Ok(splits)
    }
}

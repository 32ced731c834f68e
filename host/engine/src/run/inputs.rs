//! The user's inputs: their files, and their records once those are parsed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::cutter::{Cutter, Readable};
use super::pieces::{Parsed, Pieces};
use crate::dataset::Lease;
use crate::engine::{Engine, LoadedPlan};
use crate::plan::Origin;
use mrhost_base::error::{ErrorKind, OrError, Result};
use mrhost_base::memory::Reservation;
use mrhost_storage::{self as storage, Found, Source};

/// The memory that a file takes while it waits for its task, beside three copies of its name.
const FILE_COST: usize = 600;

#[derive(Default)]
pub struct Inputs {
    /// For each of the plan's inputs.
    files: Vec<Vec<Readable>>,
    /// What the job's arguments name, in order.
    named: Vec<Found>,
    parsed: BTreeMap<usize, Parsed>,
    copies: Vec<Lease>,
    /// For the lists of files.
    _memory: Option<Reservation>,
}

impl Inputs {
    pub fn find(loaded: &LoadedPlan) -> Result<Self> {
        // Where a path is read as several types, all must see the same files.
        let mut listed: BTreeMap<&Path, Vec<Found>> = BTreeMap::new();
        let mut inputs = Self::default();
        for parts in &loaded.plan.inputs {
            let mut files = Vec::new();
            for part in parts {
                let found = match &part.origin {
                    Origin::Numbers(count) => {
                        vec![Found::File(Source::imagined("the generated numbers", *count))]
                    }
                    Origin::Path(path) if let Some(known) = listed.get(path.as_path()) => known.clone(),
                    Origin::Path(path) => listed.entry(path).or_insert(storage::find(path)?).clone(),
                };
                let input = &loaded.inputs[part.reading];
                files.extend(found.into_iter().map(|found| Readable { input: input.clone(), found }));
            }
            inputs.files.push(files);
        }
        let arguments = &loaded.plan.settings.paths;
        inputs.named = match &inputs.files[..] {
            [first, ..] if arguments.is_empty() => first.iter().map(|file| file.found.clone()).collect(),
            _ => arguments
                .iter()
                .filter_map(|given| listed.get(given.path.as_path()))
                .flatten()
                .cloned()
                .collect(),
        };
        let size = inputs.files.iter().flatten().map(|file| FILE_COST + 3 * file.found.name().len()).sum();
        inputs._memory = Some(loaded.store.pool().reserve(size)?);
        Ok(inputs)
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

    /// Makes a file of each stream that is read more than once, or by tasks of another process.
    pub fn copy_streams(&mut self, loaded: &LoadedPlan, engine: &dyn Engine) -> Result<()> {
        let mut reads: BTreeMap<PathBuf, usize> = BTreeMap::new();
        for (input, files) in self.files.iter().enumerate() {
            let is_parsed_whole = loaded.plan.is_read_again(input) && loaded.plan.settings.limit.is_none();
            for file in files {
                if let Found::Stream(path) = &file.found {
                    *reads.entry(path.clone()).or_default() += if is_parsed_whole { 2 } else { 1 };
                }
            }
        }
        for (path, _) in reads.into_iter().filter(|(_, reads)| *reads > 1 || !engine.is_local()) {
            let name = storage::stream_name(&path);
            let (copy, lease) = engine.new_area()?.keep(&name, &loaded.control.stop, |out| {
                let copied = std::io::copy(&mut storage::open_stream(&path)?, out);
                copied.map(drop).or_error(ErrorKind::System, || format!("cannot copy {name}"))
            })?;
            self.copies.push(lease);
            for file in self.files.iter_mut().flatten() {
                if matches!(&file.found, Found::Stream(other) if *other == path) {
                    file.found = Found::File(copy.clone());
                }
            }
        }
        Ok(())
    }

    pub fn is_parsed(&self, input: usize) -> bool {
        self.parsed.contains_key(&input)
    }

    pub fn keep_parsed(&mut self, input: usize, parsed: Parsed) {
        self.parsed.insert(input, parsed);
    }

    pub fn pieces<'p>(&mut self, mut cutter: Cutter<'_, 'p>, input: usize) -> Result<Pieces<'p>> {
        if let Some(parsed) = self.parsed.get(&input) {
            return Ok(Pieces::of_list(parsed.pieces.clone()));
        }
        cutter.needs_all |= cutter.loaded.plan.is_read_again(input);
        let pieces = cutter.files(&self.files[input])?;
        self.copies.append(&mut cutter.leases);
        Ok(pieces)
    }

    /// Drops the parsed records of the inputs that are no longer needed.
    pub fn free(&mut self, is_needed: impl Fn(usize) -> bool) {
        self.parsed.retain(|input, _| is_needed(*input));
    }
}

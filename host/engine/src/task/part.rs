//! Writes the files of one task: its part, and its share of each named output and partition.

use std::collections::HashSet;
use std::sync::Arc;

use mrhost_wire::Buffer;
use mrhost_wire::batch::{each_pair, put_pair};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{MapSplit, Mapped, Round, Tally};
use crate::dataset::{FileSink, Part, PartId, Phase};
use mrhost_base::control::Control;
use mrhost_base::error::Result;
use mrhost_base::parallel::Chunks;
use mrhost_formats::Filler;
use mrhost_formats::output::{Layout, Renderer, Router, Workspace, Writer};
use mrhost_shuffle::{KeyRange, Merge, Run, Sorter, Store, reduce_fan_in};

/// In the place of an output's name, for a chunk of the main output that is packed columns.
pub const PACKED: &str = "\0columns";

#[derive(Clone, Copy)]
pub enum TaskOutput<'d, 'w> {
    Files(&'d Layout, &'d FileSink),
    /// One stream for all parts, which must be written in order.
    Stream(&'d Layout, &'d Mutex<Writer<'w>>),
}

/// The outcome of a task that writes files.
#[derive(Default, Serialize, Deserialize)]
pub struct Written {
    pub parts: Vec<Part>,
    pub tally: Tally,
}

impl<'d> TaskOutput<'d, '_> {
    pub fn layout(self) -> &'d Layout {
        let (Self::Files(layout, _) | Self::Stream(layout, _)) = self;
        layout
    }

    pub fn is_stream(self) -> bool {
        matches!(self, Self::Stream(..))
    }

    /// Writes what `produce` renders as the files of one task.
    pub fn write(
        self,
        round: &Round,
        phase: Phase,
        task: usize,
        produce: impl FnOnce(&mut Chunks) -> Result<()>,
    ) -> Result<Vec<Part>> {
        match self {
            Self::Files(layout, home) => {
                let files = TaskFiles {
                    control: round.control(),
                    store: &round.store,
                    room: round.budget.task / 4,
                    layout,
                    home,
                    main: PartId { output: String::new(), phase, task },
                    is_lazy: round.lazy_output,
                };
                files.write(produce)
            }
            Self::Stream(_, writer) => {
                produce(&mut |_, chunk| writer.lock().write(chunk)).map(|()| Vec::new())
            }
        }
    }
}

/// What the writers of a job may use.
pub fn workspace(control: &Control, store: &Store) -> Workspace {
    Workspace { control: control.clone(), pool: Some(store.pool().clone()), temp_dir: store.folder().into() }
}

pub struct TaskFiles<'t> {
    pub control: &'t Control,
    pub store: &'t Arc<Store>,
    /// The memory for sorting.
    pub room: usize,
    pub layout: &'t Layout,
    pub home: &'t FileSink,
    /// The part that takes what has no name.
    pub main: PartId,
    /// Whether a part with no records is left out.
    pub is_lazy: bool,
}

impl TaskFiles<'_> {
    /// Named outputs and partitions are sorted by name and written one after the other, so any number need only one
    /// open file.
    pub fn write(&self, produce: impl FnOnce(&mut Chunks) -> Result<()>) -> Result<Vec<Part>> {
        let mut named = Sorter::new(self.store.clone(), self.room.min(Sorter::SMALL), true);
        let mut names = HashSet::new();
        let mut pair = Buffer::new();
        let mut keep = |name: &str, chunk: &[u8]| {
            if !names.contains(name) {
                self.control.quotas.add_output_file()?;
                names.insert(name.to_owned());
            }
            pair.clear();
            put_pair(&mut pair, name.as_bytes(), chunk);
            named.add(&pair).map(drop)
        };
        let mut parts = Vec::new();
        if self.layout.is_partitioned() {
            produce(&mut keep)?;
        } else if self.home.max_file_size().is_some() {
            if !self.is_lazy && !self.layout.learns_columns() {
                keep(&self.main.output, &[])?;
            }
            produce(&mut |name, chunk| keep(if name.is_empty() { &self.main.output } else { name }, chunk))?;
        } else {
            let mut is_wanted = !self.is_lazy && !self.layout.learns_columns();
            let main = self.write_part(&self.main.output, |writer| {
                produce(&mut |name, chunk| {
                    let write = match name {
                        "" => Writer::write,
                        PACKED => Writer::write_packed,
                        _ => return keep(name, chunk),
                    };
                    is_wanted |= !chunk.is_empty();
                    write(writer, chunk)
                })
            })?;
            parts.extend(is_wanted.then_some(main));
        }
        let (runs, _) = reduce_fan_in(named.finish()?, self.store, (1, self.room), self.control)?;
        parts.extend(self.write_named(&runs)?);
        Ok(parts)
    }

    /// `runs` hold pairs of an output's name and rendered bytes.
    fn write_named(&self, runs: &[Run]) -> Result<Vec<Part>> {
        let mut parts = Vec::new();
        let mut merge = Merge::new(runs);
        merge.enter(&KeyRange::default())?;
        while let Some(name) = merge.peek().map(|(name, _)| name.to_vec()) {
            self.control.stop.check()?;
            if let Some(most) = self.home.max_file_size() {
                parts.extend(self.write_rolled(&name, most, &mut merge)?);
                continue;
            }
            parts.push(self.write_part(&String::from_utf8_lossy(&name), |writer| {
                while let Some((_, chunk)) = merge.peek().filter(|(next, _)| *next == name) {
                    writer.write(chunk)?;
                    merge.pop()?;
                }
                Ok(())
            })?);
        }
        Ok(parts)
    }

    /// Writes what `merge` has next for the output `name`, in files of at most `most` bytes.
    fn write_rolled(&self, name: &[u8], most: u64, merge: &mut Merge) -> Result<Vec<Part>> {
        let mut parts = Vec::new();
        // How much of the next chunk is written.
        let mut done = 0;
        while let FileSink::Folder(staging, naming) = self.home
            && merge.peek().is_some_and(|(next, _)| next == name)
        {
            self.control.stop.check()?;
            if !parts.is_empty() {
                self.control.quotas.add_output_file()?;
            }
            let (staging, meter) = staging.for_file(parts.len());
            let files =
                TaskFiles { home: &FileSink::Folder(staging, *naming), main: self.main.clone(), ..*self };
            let mut filler = Filler::new(most, meter);
            parts.push(files.write_part(&String::from_utf8_lossy(name), |writer| {
                while let Some((_, chunk)) = merge.peek().filter(|(next, _)| *next == name) {
                    done += filler.write(self.layout, writer, &chunk[done..])?;
                    if done < chunk.len() {
                        break;
                    }
                    done = 0;
                    merge.pop()?;
                }
                Ok(())
            })?);
        }
        Ok(parts)
    }

    fn write_part(&self, output: &str, content: impl FnOnce(&mut Writer) -> Result<()>) -> Result<Part> {
        let id = PartId { output: output.into(), ..self.main.clone() };
        let file = self.home.write_part(self.layout, &id, &workspace(self.control, self.store), content)?;
        Ok(Part { id, file })
    }
}

/// Renders what the last role of a stage emits.
pub struct Emitted<'e, 's> {
    main: Renderer<'e>,
    named: Renderer<'e>,
    /// Takes the place of both where the output is partitioned.
    router: Option<Box<Router<'e>>>,
    sink: &'e mut Chunks<'s>,
}

impl<'e, 's> Emitted<'e, 's> {
    pub fn new(control: &'e Control, layout: &'e Layout, sink: &'e mut Chunks<'s>) -> Self {
        Self {
            main: Renderer::new(layout, control),
            named: Renderer::new(layout, control),
            router: Router::new(layout, control).map(Box::new),
            sink,
        }
    }

    #[inline(always)]
    pub fn pair(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        if let Some(router) = &mut self.router {
            return router.pair("", key, value, self.sink);
        }
        self.main.pair(key, value, &mut |chunk| (self.sink)("", chunk))
    }

    pub fn batch(&mut self, name: &str, pairs: &[u8]) -> Result<()> {
        if let Some(router) = &mut self.router {
            return router.batch(name, pairs, self.sink);
        }
        let sink = &mut |chunk: &[u8]| (self.sink)(name, chunk);
        if name.is_empty() {
            self.main.batch(pairs, sink)
        } else {
            self.named.batch(pairs, sink).and_then(|()| self.named.flush(sink))
        }
    }

    /// Returns the number of pairs.
    pub fn finish(mut self) -> Result<u64> {
        if let Some(router) = &mut self.router {
            return router.flush(self.sink).map(|()| router.records());
        }
        self.main.flush(&mut |chunk| (self.sink)("", chunk))?;
        Ok(self.main.records + self.named.records)
    }
}

/// Writes the output of a task of a map-only stage: a part for each of its pieces.
pub fn write_mapped(
    round: &Round,
    destination: TaskOutput,
    pieces: &[MapSplit],
    mapped: &Mapped,
) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    let mut start = 0;
    for (piece, count) in pieces.iter().zip(&mapped.run_counts) {
        parts.extend(write_piece(round, destination, piece.part, &mapped.runs[start..start + count])?);
        start += count;
    }
    Ok(parts)
}

fn write_piece(round: &Round, destination: TaskOutput, number: usize, runs: &[Run]) -> Result<Vec<Part>> {
    let files = destination.write(round, Phase::Map, number, |sink| {
        let mut emitted = Emitted::new(round.control(), destination.layout(), sink);
        for run in runs {
            run.each_batch(|kept| {
                each_pair(kept, |name, pairs| emitted.batch(&String::from_utf8_lossy(name), pairs))
            })?;
        }
        emitted.finish().map(drop)
    });
    files.map_err(|error| round.stage.blame_malformed(error))
}

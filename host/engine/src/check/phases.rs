//! Runs the phases of a stage one at a time, each as a stage of its own on the local engine.

use std::sync::Arc;

use mrhost_wire::batch::each_pair;
use mrhost_wire::{Buffer, Malformed};

use super::answer::{Answer, Pair};
use super::sample::{Record, piece_of};
use crate::dataset::Dataset;
use crate::engine::Engine;
use crate::local::Local;
use crate::plan::Stage;
use crate::task::{MapSplit, MapTask, Round, Tasks};
use mrhost_base::control::{Control, Events, Quotas};
use mrhost_base::error::{Result, fail};
use mrhost_base::limits::Limits;
use mrhost_formats::input::Division;
use mrhost_guests::guest::Surroundings;

/// The most output of one phase, since all of it is held, in several times its own size.
const MOST_BYTES: u64 = 32 << 20;

#[derive(Clone, Copy)]
pub struct Phases<'b> {
    pub round: &'b Round<'b>,
    /// Any piece of the stage. Pairs are given to the engine as if they were its records.
    pub piece: &'b MapSplit,
}

impl<'b> Phases<'b> {
    pub fn stage(self) -> &'b Stage {
        self.round.stage
    }

    /// A stage that only sorts this one's shuffled pairs.
    fn bare_stage(self) -> Stage {
        let stage = self.stage().clone();
        let output = stage.shuffled.clone();
        Stage {
            mapper: None,
            combiner: None,
            partitioner: None,
            reducer: None,
            reducers: 1,
            total_order: false,
            output,
            ..stage
        }
    }

    /// Maps the records of each file in splits of `size`, or in one if its mapper needs that.
    pub fn map(self, records: &[Record], size: usize) -> Result<Vec<Pair>> {
        let splits = records.chunk_by(Record::is_of_same_file).flat_map(|file| {
            let is_whole = file[0].piece.split.file.input.options.division == Division::WholeFiles;
            file.chunks(if is_whole { usize::MAX } else { size })
        });
        let piece = |split: &[Record]| {
            piece_of(&split[0].piece, split.iter().map(|record| (record.offset, &record.bytes[..])))
        };
        let pieces = splits.map(piece).collect::<Result<_>>()?;
        let pairs = self
            .run(&Stage { mapper: self.stage().mapper.clone(), reducers: 0, ..self.bare_stage() }, pieces)?;
        Ok(pairs.into_iter().map(|pair| Pair { partition: 0, ..pair }).collect())
    }

    /// Combines each of `tasks` by itself.
    pub fn combine(self, tasks: &[Vec<Pair>]) -> Result<Vec<Pair>> {
        let pieces = tasks.iter().map(|pairs| self.piece_of_pairs(pairs)).collect::<Result<_>>()?;
        self.run(&Stage { combiner: self.stage().combiner.clone(), ..self.bare_stage() }, pieces)
    }

    /// All that follows the mapper and the combiner.
    pub fn finish(self, pairs: &[Pair]) -> Result<Answer<'b>> {
        self.finish_shares(&[pairs])
    }

    /// Partitions and reduces each of `shares` with instances of its own.
    pub fn finish_shares(self, shares: &[&[Pair]]) -> Result<Answer<'b>> {
        let real = self.stage();
        // A total order's partitions follow from a sample, and so would differ from trial to trial.
        let reducers = if real.total_order { 1 } else { real.reducers };
        let stage = Stage { mapper: None, combiner: None, reducers, total_order: false, ..real.clone() };
        let mut pairs = Vec::new();
        for share in shares {
            match reducers {
                0 => pairs.extend_from_slice(share),
                _ => pairs.extend(self.run(&stage, vec![self.piece_of_pairs(share)?])?),
            }
        }
        pairs.sort_by(|one, other| (&one.output, one.partition).cmp(&(&other.output, other.partition)));
        Ok(Answer { types: &real.output, pairs })
    }

    fn piece_of_pairs(self, pairs: &[Pair]) -> Result<MapSplit> {
        let mut scratch = Buffer::new();
        let mut rows = Vec::new();
        for pair in pairs {
            let mut row = Buffer::new();
            self.stage().shuffled.write_row(&pair.key, &pair.value, &mut scratch, &mut row)?;
            rows.push(row.to_vec());
        }
        piece_of(self.piece, (0..).zip(rows.iter().map(Vec::as_slice)))
    }

    /// Runs `stage` with a task for each piece.
    fn run(self, stage: &Stage, pieces: Vec<MapSplit>) -> Result<Vec<Pair>> {
        let real = self.round;
        // Trials are compared with each other, so all draw the same numbers.
        let stage = &Stage { draws_random: false, ..stage.clone() };
        let surroundings =
            Surroundings { control: apart(real.control()), ..Surroundings::clone(&real.surroundings) };
        let surroundings = Arc::new(surroundings);
        let round = Round { stage, surroundings, sample_size: 0, ledger: Arc::default(), ..real.clone() };
        let task = |(part, piece)| MapTask::new(vec![MapSplit { part, ..piece }]);
        let tasks = Tasks::of_list(pieces.into_iter().enumerate().map(task).collect());
        let made = Local { store: round.store.clone() }.make_dataset(&round, tasks)?;
        read(&made, &round.control().limits)
    }
}

/// A trial is silent, skips no record, and can fail without ending the check.
fn apart(control: &Control) -> Control {
    let limits = Limits { max_bad_records: 0, ..control.limits.clone() };
    Control { quotas: Quotas::new(&limits), limits, stop: control.stop.apart(), events: Events::default() }
}

fn read(dataset: &Dataset, limits: &Limits) -> Result<Vec<Pair>> {
    if dataset.size() > MOST_BYTES {
        fail!(Limit, "the sample makes too much output to check; take fewer records with --limit");
    }
    let mut pairs = Vec::new();
    for part in &dataset.parts {
        let mut keep = |key: &[u8], value: &[u8]| {
            pairs.push(Pair {
                output: part.id.output.clone(),
                partition: part.id.task,
                key: key.into(),
                value: value.into(),
            });
            Ok::<_, Malformed>(())
        };
        part.each_batch(limits, |batch| Ok(each_pair(batch, &mut keep)?))?;
    }
    Ok(pairs)
}

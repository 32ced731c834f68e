//! The plan itself, and what follows from its shape.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::settings::Settings;
use super::stage::{RoleName, Stage};
use mrhost_base::error::{Result, fail};
use mrhost_base::types::Type;
use mrhost_formats::FormatName;
use mrhost_formats::input::InputOptions;
use mrhost_formats::output::Layout;
use mrhost_storage::Found;

#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    pub settings: Settings,
    /// Every way in which a file or a dataset is read.
    pub readings: Vec<Reading>,
    /// The user's inputs, each with its parts in order.
    pub inputs: Vec<Vec<InputPart>>,
    /// In running order.
    pub stages: Vec<Stage<RoleName>>,
    pub loops: Vec<Loop>,
    pub outputs: Vec<Output>,
    /// The further outputs that a job with no folder can do without, as long as they get no rows.
    pub empty_outputs: Vec<Output>,
    /// The files of the arguments, where planning has needed them.
    #[serde(skip)]
    pub found: BTreeMap<PathBuf, Vec<Found>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Reading {
    /// The type of record that the mapper takes.
    pub of: Type,
    pub options: InputOptions,
    /// Whether it reads the user's files, not the output of a stage.
    pub is_users: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct InputPart {
    pub origin: Origin,
    /// Its place in [`Plan::readings`].
    pub reading: usize,
    /// The names of the files that a filter rules out.
    #[serde(skip)]
    pub skipped: Arc<BTreeSet<String>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Origin {
    Path(PathBuf),
    /// The numbers below this one, for a generator.
    Numbers(u64),
}

/// Names an input or a dataset, by indexes into the plan's lists.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Edge {
    Input(usize),
    /// The main output of a stage, whose name is empty, or a named one.
    Stage {
        stage: usize,
        output: String,
    },
    /// Inside a loop: `start` in the first round, and then what the round before made.
    Loop {
        index: usize,
        start: Box<Edge>,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Read {
    pub edge: Edge,
    /// Which of the mapper's inputs it goes to.
    pub mapper: usize,
    /// How it is read when it is a dataset.
    pub reading: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Side {
    Dataset(Edge),
    /// The parts of a dataset as they are, each with its number after the name.
    Parts(Edge),
    Counter {
        stage: usize,
        name: String,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Loop {
    pub stages: RangeInclusive<usize>,
    pub next: Edge,
    pub rounds: u32,
    /// The counter that must be zero in one of the rounds, which is then the last. With none, all rounds run.
    pub until_zero: Option<String>,
    /// Whether flags wrote it, and so not the author of the code that counts.
    pub is_from_flags: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Output {
    /// Empty for the main output.
    pub name: String,
    pub edge: Edge,
    pub format: FormatName,
    /// Whether it takes the pairs of every round, and not only of the last.
    pub of_every_round: bool,
}

impl Edge {
    pub fn main_output(stage: usize) -> Self {
        Self::Stage { stage, output: String::new() }
    }

    /// What it stands for until a loop has had a round.
    pub fn at_start(&self) -> &Self {
        match self {
            Self::Loop { start, .. } => start,
            edge => edge,
        }
    }
}

impl Plan {
    pub(super) fn empty(settings: Settings) -> Self {
        Self {
            settings,
            readings: vec![],
            inputs: vec![],
            stages: vec![],
            loops: vec![],
            outputs: vec![],
            empty_outputs: vec![],
            found: BTreeMap::new(),
        }
    }

    pub fn loop_around(&self, stage: usize) -> Option<&Loop> {
        self.loops.iter().find(|around| around.stages.contains(&stage))
    }

    /// The stage that makes a dataset; for a loop's, the one that makes it in each round. None for an input.
    pub fn maker(&self, edge: &Edge) -> Option<usize> {
        match edge {
            Edge::Input(_) => None,
            Edge::Stage { stage, .. } => Some(*stage),
            Edge::Loop { index, .. } => self.maker(&self.loops[*index].next),
        }
    }

    /// The stages whose pairs an edge carries in one round or another. None stands for an input.
    pub fn makers(&self, edge: &Edge) -> Vec<Option<usize>> {
        match edge {
            Edge::Loop { index, start } if self.loops[*index].rounds == 1 => vec![self.maker(start)],
            Edge::Loop { start, .. } => vec![self.maker(start), self.maker(edge)],
            _ => vec![self.maker(edge)],
        }
    }

    /// How an output is written.
    pub fn layout(&self, output: &Output) -> Result<Layout> {
        let Some(maker) = self.maker(&output.edge) else {
            fail!(Plugin, "an output must come from a stage, not from an input")
        };
        let partition_by = if output.name.is_empty() { &self.settings.partition_by[..] } else { &[] };
        self.stages[maker].layout(output.format, partition_by)
    }

    pub fn main_output(&self) -> Option<&Output> {
        self.outputs.iter().find(|output| output.name.is_empty())
    }

    /// Every edge of the plan, once for each use.
    fn edges(&self) -> impl Iterator<Item = &Edge> {
        let of_stages = self.stages.iter().flat_map(Stage::edges).map(Edge::at_start);
        let of_loops = self.loops.iter().map(|each| &each.next);
        let of_outputs = self.outputs.iter().chain(&self.empty_outputs).map(|output| &output.edge);
        of_stages.chain(of_loops).chain(of_outputs)
    }

    /// The named outputs of a stage that are edges of the plan.
    pub fn names_read(&self, index: usize) -> Vec<String> {
        let name = |edge: &Edge| match edge {
            Edge::Stage { stage, output } if *stage == index && !output.is_empty() => Some(output.clone()),
            _ => None,
        };
        self.edges().filter_map(name).collect()
    }

    /// Whether a stage's other named outputs go into the job's output.
    pub fn publishes_names(&self, stage: usize) -> bool {
        self.main_output().is_some_and(|output| self.maker(&output.edge) == Some(stage))
    }

    /// The outputs of the job that take a named or main output of a stage in every round.
    pub fn published_as<'p>(&'p self, stage: usize, name: &str) -> Vec<&'p Output> {
        let edge = Edge::Stage { stage, output: name.into() };
        if self.publishes_names(stage) && !name.is_empty() && !self.edges().any(|read| *read == edge) {
            return self.main_output().into_iter().collect();
        }
        self.outputs.iter().filter(|output| output.of_every_round && output.edge == edge).collect()
    }

    /// Whether a later stage or a loop may depend on a stage's counters.
    pub fn are_counters_read(&self, index: usize) -> bool {
        self.are_counters_side_data(index) || self.loop_around(index).is_some()
    }

    fn are_counters_side_data(&self, index: usize) -> bool {
        let mut sides = self.stages.iter().flat_map(|stage| &stage.side);
        sides.any(|(_, side)| matches!(side, Side::Counter { stage, .. } if *stage == index))
    }

    /// Whether a stage is map-only and serves only to feed the next one, so that its dataset need never be whole.
    pub fn only_feeds_next(&self, index: usize) -> bool {
        let Some(next) = self.stages.get(index + 1) else { return false };
        let first_of_loop = |stage| self.loop_around(stage).map(|around| *around.stages.start());
        self.stages[index].reducers == 0
            && matches!(&next.reads[..], [read] if read.edge == Edge::main_output(index))
            && self.edges().filter(|edge| self.maker(edge) == Some(index)).count() == 1
            && first_of_loop(index) == first_of_loop(index + 1)
            && !self.are_counters_side_data(index)
    }

    /// Whether an input is read more than once, and so is worth keeping parsed.
    pub fn is_read_again(&self, input: usize) -> bool {
        let input = Edge::Input(input);
        let mut in_loops = self.loops.iter().flat_map(|each| &self.stages[each.stages.clone()]);
        in_loops.any(|stage| stage.edges().any(|edge| *edge == input))
            || self.edges().filter(|edge| **edge == input).count() > 1
    }

    /// Whether anything may still read `edge` once stage `done` has run in round `number` of its loop.
    pub fn is_needed_after(&self, edge: &Edge, done: usize, number: u32) -> bool {
        let around = self.loop_around(done);
        let is_in_loop = |stage| around.is_some_and(|around| around.stages.contains(&stage));
        let is_made_again = self.maker(edge).is_some_and(is_in_loop);
        let reads_it = |(index, stage): (usize, &Stage<RoleName>)| {
            let runs_again = is_in_loop(index) && !is_made_again;
            let starts_later = index > done && (number == 1 || !is_in_loop(index));
            stage.edges().any(|read| match read {
                Edge::Loop { start, .. } => starts_later && **start == *edge,
                _ => (index > done || runs_again) && read == edge,
            })
        };
        self.stages.iter().enumerate().any(reads_it)
            || self.outputs.iter().any(|output| output.edge == *edge)
            || around.is_some_and(|around| around.next == *edge)
    }
}

//! The plan itself, and what follows from its shape.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::settings::Settings;
use super::stage::{RoleName, Stage};
use mrhost_base::error::{Result, fail};
use mrhost_base::types::{Pair, Type};
use mrhost_formats::FormatName;
use mrhost_formats::input::InputOptions;
use mrhost_formats::output::Layout;

#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    pub settings: Settings,
    /// Every way in which a file or a dataset is read.
    pub readings: Vec<Reading>,
    /// The user's inputs, each with its parts in order.
    pub inputs: Vec<Vec<InputPart>>,
    /// In running order.
    pub nodes: Vec<Node>,
    pub loops: Vec<Loop>,
    pub outputs: Vec<Output>,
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
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Origin {
    Path(PathBuf),
    /// The numbers below this one, for a generator.
    Numbers(u64),
}

/// An edge: names some records by places in the plan's lists.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Data {
    Input(usize),
    /// The main output of a stage, whose name is empty, or a named one.
    Stage {
        node: usize,
        output: String,
    },
    /// What a loop starts from, and after each round what that round made.
    Loop(usize),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Node {
    pub stage: Stage<RoleName>,
    /// In the order in which their values reach the reducer.
    pub reads: Vec<Read>,
    /// The side files that earlier stages make, by name.
    pub side: Vec<(String, Side)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Read {
    pub data: Data,
    /// Which of the mapper's inputs it goes to.
    pub mapper: usize,
    /// How it is read when it is a stage's output.
    pub reading: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Side {
    Dataset(Data),
    Counter { node: usize, name: String },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Loop {
    pub nodes: RangeInclusive<usize>,
    pub start: Data,
    pub next: Data,
    pub most_rounds: u32,
    /// The counter that ends it by being zero in a round.
    pub until_zero: Option<String>,
    /// Whether running out of rounds fails the job, as in a plugin's own loop. Otherwise it is a warning.
    pub must_settle: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Output {
    /// Empty for the main output.
    pub name: String,
    pub data: Data,
    pub format: FormatName,
}

impl Data {
    pub fn main_output(node: usize) -> Self {
        Self::Stage { node, output: String::new() }
    }
}

impl Node {
    /// All datasets that it reads, as input or as side files.
    pub fn sources(&self) -> impl Iterator<Item = &Data> {
        let side = self.side.iter().filter_map(|(_, side)| match side {
            Side::Dataset(data) => Some(data),
            Side::Counter { .. } => None,
        });
        self.reads.iter().map(|read| &read.data).chain(side)
    }
}

impl Plan {
    pub fn loop_around(&self, node: usize) -> Option<&Loop> {
        self.loops.iter().find(|around| around.nodes.contains(&node))
    }

    /// The stage that makes `data`; for a loop's, the one that makes it in each round. None for an input.
    pub fn maker(&self, data: &Data) -> Option<usize> {
        match data {
            Data::Input(_) => None,
            Data::Stage { node, .. } => Some(*node),
            Data::Loop(number) => self.maker(&self.loops[*number].next),
        }
    }

    /// The types of the pairs of `data`, unless it is an input.
    pub fn pair(&self, data: &Data) -> Option<&Pair> {
        self.maker(data).map(|node| &self.nodes[node].stage.output)
    }

    /// How an output is written.
    pub fn layout(&self, output: &Output) -> Result<Layout> {
        match self.pair(&output.data) {
            Some(pair) if output.name.is_empty() => {
                Layout::partitioned(output.format, pair, &self.settings.partition_by)
            }
            Some(pair) => Layout::new(output.format, pair),
            None => fail!(Plugin, "an output must come from a stage, not from an input"),
        }
    }

    pub fn main_output(&self) -> Option<&Output> {
        self.outputs.iter().find(|output| output.name.is_empty())
    }

    /// Every edge of the plan, once for each use.
    pub fn edges(&self) -> impl Iterator<Item = &Data> {
        let of_loops = self.loops.iter().flat_map(|each| [&each.start, &each.next]);
        let of_outputs = self.outputs.iter().map(|output| &output.data);
        self.nodes.iter().flat_map(Node::sources).chain(of_loops).chain(of_outputs)
    }

    /// The named outputs of a stage that are edges of the plan.
    pub fn names_read(&self, stage: usize) -> Vec<String> {
        let name = |data: &Data| match data {
            Data::Stage { node, output } if *node == stage && !output.is_empty() => Some(output.clone()),
            _ => None,
        };
        self.edges().filter_map(name).collect()
    }

    /// Whether a stage's other named outputs go into the job's output, beside its main one.
    pub fn publishes_names(&self, node: usize) -> bool {
        self.main_output().is_some_and(|output| self.maker(&output.data) == Some(node))
    }

    /// Whether an input is read more than once, and so is worth keeping parsed.
    pub fn is_read_again(&self, input: usize) -> bool {
        let input = Data::Input(input);
        let starts_from_it =
            |data: &Data| matches!(data, Data::Loop(number) if self.loops[*number].start == input);
        let mut reads = 0;
        for (index, node) in self.nodes.iter().enumerate() {
            let times = if self.loop_around(index).is_some() { 2 } else { 1 };
            reads += times * node.sources().filter(|data| **data == input).count();
            reads += node.sources().filter(|data| starts_from_it(data)).count();
        }
        reads > 1
    }

    /// Whether anything may still read `data` once stage `done` has run. `repeating` is the loop that may
    /// have another round.
    pub fn is_needed_after(&self, data: &Data, done: usize, repeating: Option<&Loop>) -> bool {
        let is_remade =
            |around: &Loop| matches!(data, Data::Stage { node, .. } if around.nodes.contains(node));
        let next_reader = match repeating {
            Some(around) if !is_remade(around) => *around.nodes.start(),
            _ => done + 1,
        };
        self.nodes[next_reader..].iter().flat_map(Node::sources).any(|source| source == data)
            || self.outputs.iter().any(|output| output.data == *data)
            || self.loops.iter().any(|each| each.start == *data && *each.nodes.end() > done)
            || repeating.is_some_and(|around| around.next == *data)
    }
}

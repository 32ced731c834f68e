//! The graph of stages that a pipeline declares, and the checks on its shape.

use serde::{Deserialize, Serialize};

use super::description::{self, RoleKind};
use super::steps::{MOST_STEPS, Operation, Step};
use mrhost_base::error::{Result, excerpt, fail};

/// Far more than any pipeline written by hand has, or needs to settle.
const MOST_STAGES: usize = 256;
const MOST_ROUNDS: u32 = 10_000;
/// For the reads and side files of one stage, and the outputs of the graph.
const MOST_EDGES: usize = 64;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Graph {
    pub stages: Vec<Stage>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
    /// The value of `$NAME` in an expression where the job has no such parameter.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub defaults: Vec<(String, String)>,
    #[serde(default)]
    pub loops: Vec<Loop>,
    pub outputs: Vec<Output>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Stage {
    pub name: String,
    pub reads: Vec<Edge>,
    pub mapper: bool,
    pub combiner: bool,
    pub partitioner: bool,
    pub reducer: bool,
    pub reducers: Option<u32>,
    pub total_order: bool,
    pub files: Vec<SideData>,
}

/// Where a dataset comes from.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(untagged)]
pub enum Edge {
    Input {
        input: String,
    },
    Stage {
        stage: String,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        output: String,
    },
    Loop {
        #[serde(rename = "loop")]
        index: usize,
    },
    /// The table of a step.
    Table {
        table: usize,
    },
}

/// What a stage reads as a side file.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(untagged)]
pub enum SideData {
    Dataset { name: String, dataset: Edge },
    Counter { name: String, stage: String, counter: String },
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Loop {
    pub first: String,
    pub last: String,
    pub start: Edge,
    pub next: Edge,
    /// With none, all rounds run.
    pub until_zero: Option<String>,
    pub most_rounds: u32,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Output {
    #[serde(default)]
    pub name: String,
    pub dataset: Edge,
    /// For a table, the default for `--output-format`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
}

impl Graph {
    /// Each name once, in the order of first use.
    pub fn input_names(&self) -> Vec<&str> {
        let reads = self.stages.iter().flat_map(|stage| &stage.reads);
        let of_steps = self.steps.iter().filter_map(|step| match &step.operation {
            Operation::Read { dataset, .. } => Some(dataset),
            _ => None,
        });
        let mut names = Vec::new();
        for edge in reads.chain(self.loops.iter().map(|each| &each.start)).chain(of_steps) {
            if let Edge::Input { input } = edge
                && !names.contains(&input.as_str())
            {
                names.push(input.as_str());
            }
        }
        names
    }
}

impl Stage {
    pub fn has(&self, kind: RoleKind) -> bool {
        match kind {
            RoleKind::Mapper => self.mapper,
            RoleKind::Combiner => self.combiner,
            RoleKind::Partitioner => self.partitioner,
            RoleKind::Reducer => self.reducer,
        }
    }
}

/// Reads a graph and bounds its size. Planning checks its edges.
pub fn parse(json: &str) -> Result<Graph> {
    let graph: Graph = description::from_json(json, mrhost_wire::FORMAT_WITH_STEPS)?;
    if graph.steps.len() > MOST_STEPS {
        fail!(Plugin, "it has {} steps, and a pipeline has at most {MOST_STEPS}", graph.steps.len());
    }
    graph.steps.iter().enumerate().try_for_each(|(place, step)| step.check(place))?;
    if !(usize::from(graph.steps.is_empty())..=MOST_STAGES).contains(&graph.stages.len()) {
        fail!(Plugin, "it has {} stages, and a pipeline has 1 to {MOST_STAGES}", graph.stages.len());
    }
    if !(1..=MOST_EDGES).contains(&graph.outputs.len()) {
        fail!(Plugin, "it has {} outputs, and a pipeline has 1 to {MOST_EDGES}", graph.outputs.len());
    }
    for (index, stage) in graph.stages.iter().enumerate() {
        let name = excerpt(&stage.name);
        if stage.name.is_empty() || stage.name.len() > 100 || stage.name.contains(char::is_control) {
            fail!(Plugin, "`{name}` cannot name a stage: use 1 to 100 bytes, with no control characters");
        } else if graph.stages[..index].iter().any(|earlier| earlier.name == stage.name) {
            fail!(Plugin, "two stages are called `{name}`");
        } else if !(1..=MOST_EDGES).contains(&stage.reads.len()) || stage.files.len() > MOST_EDGES {
            fail!(
                Plugin,
                "stage `{name}` must read 1 to {MOST_EDGES} datasets, and at most as many side files"
            );
        }
    }
    if let Some(bad) = graph.loops.iter().find(|found| !(1..=MOST_ROUNDS).contains(&found.most_rounds)) {
        fail!(Plugin, "a loop allows {} rounds, and may allow 1 to {MOST_ROUNDS}", bad.most_rounds);
    }
    Ok(graph)
}

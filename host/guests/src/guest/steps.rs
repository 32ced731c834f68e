//! The steps that make a pipeline's tables. Each names the tables before it by their places in the list.

use serde::{Deserialize, Serialize};

use super::Batches;
use super::graph::Edge;
use mrhost_base::error::{Result, excerpt, fail};
use mrhost_base::types::Type;

/// Room for a loop of some hundred rounds.
pub const MOST_STEPS: usize = 2048;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Step {
    /// The tables that it takes.
    #[serde(default)]
    pub from: Vec<usize>,
    #[serde(flatten)]
    pub operation: Operation,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Operation {
    Read {
        dataset: Edge,
        /// Names and SQL types.
        #[serde(default)]
        types: Vec<(String, String)>,
        sample: Option<u64>,
    },
    /// A column with no value is one that the table has.
    Select {
        columns: Vec<(String, Option<Value>)>,
    },
    WithColumns {
        columns: Vec<(String, Value)>,
    },
    Drop {
        names: Vec<String>,
    },
    Filter {
        condition: Value,
        rejects: Option<String>,
    },
    /// With a `size`, the function takes so many rows at once.
    Map {
        function: Function,
        size: Option<u64>,
    },
    Explode {
        name: String,
    },
    Union,
    Limit {
        rows: u64,
    },
    Sample {
        fraction: f64,
        seed: u64,
    },
    Join {
        on: Vec<(String, String)>,
        how: How,
    },
    Aggregate {
        keys: Vec<String>,
        columns: Vec<(String, Value)>,
    },
    Top {
        keys: Vec<String>,
        rows: u64,
        terms: Vec<String>,
    },
    MapGroups {
        keys: Vec<String>,
        terms: Vec<String>,
        function: Function,
    },
    Distinct {
        names: Vec<String>,
    },
    Sort {
        terms: Vec<String>,
    },
    Shuffle {
        seed: u64,
    },
    /// `inputs` name those of the plugin that the tables after the first go to.
    Apply {
        plugin: String,
        parameters: Vec<(String, String)>,
        inputs: Vec<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum How {
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(untagged)]
pub enum Value {
    Sql(String),
    Function(Box<Function>),
}

/// Code of the plugin's own, which its mapper runs.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Function {
    pub number: u32,
    pub name: String,
    /// The columns that it takes, in the types that they have. With neither these nor `takes`, it takes all.
    pub columns: Option<Vec<String>>,
    /// The types of its rows, of the key of its groups and of its results, where it declares them.
    pub takes: Option<Type>,
    pub key: Option<Type>,
    pub gives: Option<Type>,
    pub batches: Option<Batches>,
    /// What stands for its code in a work folder. Only code outside the sandbox is believed.
    pub fingerprint: Option<String>,
}

impl Step {
    pub fn functions(&self) -> Vec<&Function> {
        let values: Vec<&Value> = match &self.operation {
            Operation::Map { function, .. } | Operation::MapGroups { function, .. } => return vec![function],
            Operation::Select { columns } => columns.iter().filter_map(|(_, value)| value.as_ref()).collect(),
            Operation::WithColumns { columns } | Operation::Aggregate { columns, .. } => {
                columns.iter().map(|(_, value)| value).collect()
            }
            Operation::Filter { condition, .. } => vec![condition],
            _ => Vec::new(),
        };
        values
            .into_iter()
            .filter_map(|value| if let Value::Function(function) = value { Some(&**function) } else { None })
            .collect()
    }

    /// Checks that it takes as many tables as it should, all from before its own place.
    pub(super) fn check(&self, place: usize) -> Result<()> {
        let count = match &self.operation {
            Operation::Read { .. } => 0,
            Operation::Union | Operation::Join { .. } => 2,
            Operation::Apply { inputs, .. } => 1 + inputs.len(),
            _ => 1,
        };
        let reads_later = matches!(self.operation, Operation::Read { dataset: Edge::Table { table }, .. } if table >= place);
        if self.from.len() != count || self.from.iter().any(|&from| from >= place) || reads_later {
            fail!(Plugin, "step {} must take {count} of the tables before it", place + 1);
        }
        Ok(())
    }
}

impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Sql(text) => f.write_str(text),
            Self::Function(function) => f.write_str(&function.name),
        }
    }
}

impl Operation {
    /// What messages, reports and `inspect` call it.
    pub fn label(&self) -> String {
        fn names<T>(columns: &[(String, T)]) -> String {
            columns.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ")
        }
        let by = |keys: &[String]| {
            if keys.is_empty() { String::new() } else { format!(" by {}", keys.join(", ")) }
        };
        excerpt(match self {
            Self::Read { dataset: Edge::Input { input }, .. } if input.is_empty() => "read the input".into(),
            Self::Read { dataset: Edge::Input { input }, .. } => format!("read {input}"),
            Self::Read { dataset: Edge::Stage { stage, .. }, .. } => format!("read stage {stage}"),
            Self::Read { .. } => "read".into(),
            Self::Select { columns } => format!("select {}", names(columns)),
            Self::WithColumns { columns } => format!("with columns {}", names(columns)),
            Self::Drop { names } => format!("drop {}", names.join(", ")),
            Self::Filter { condition, .. } => format!("filter {condition}"),
            Self::Map { function, .. } => format!("map {}", function.name),
            Self::Explode { name } => format!("explode {name}"),
            Self::Union => "union".into(),
            Self::Limit { rows } => format!("limit {rows}"),
            Self::Sample { fraction, .. } => format!("sample {fraction}"),
            Self::Join { on, how } => format!("{} join on {}", format!("{how:?}").to_lowercase(), names(on)),
            Self::Aggregate { keys, columns } => format!("aggregate {}{}", names(columns), by(keys)),
            Self::Top { keys, rows, .. } => format!("top {rows}{}", by(keys)),
            Self::MapGroups { keys, function, .. } => format!("map groups {}{}", function.name, by(keys)),
            Self::Distinct { names } => format!("distinct{}", by(names)),
            Self::Sort { terms } => format!("sort{}", by(terms)),
            Self::Shuffle { .. } => "shuffle".into(),
            Self::Apply { plugin, .. } => format!("apply {plugin}"),
        })
    }
}

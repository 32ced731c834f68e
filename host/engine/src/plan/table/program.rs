//! What a stage of a table does, as plain data.

use std::collections::BTreeSet;

use arrow::datatypes::FieldRef;
use serde::{Deserialize, Serialize};

use crate::plan::Edge;
use mrhost_base::types::{Field, Pair, Type};
use mrhost_guests::plugin::Code;
use mrhost_tables::aggregate::Aggregation;
use mrhost_tables::expression::Formula;
use mrhost_tables::join::Join;
use mrhost_tables::order::Order;
use mrhost_tables::{Column, Id};

#[derive(Clone, Serialize, Deserialize)]
pub struct TableStage {
    /// What a map task does, for each of the stage's reads.
    pub branches: Vec<Branch>,
    /// What a reduce task does, unless the stage is map-only.
    pub merging: Option<Merging>,
    /// Set if the stage makes the left side of a join. The next two stages then join by the shuffle, and the third
    /// goes on with the joined rows. Where the right side fits in memory, this stage and that third run as one.
    pub left_of: Option<HeldJoin>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Branch {
    pub scan: Scan,
    pub steps: Vec<Step>,
    pub sink: Sink,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Merging {
    pub merged: Merged,
    pub steps: Vec<Step>,
    pub sink: Sink,
}

/// How the records of a split become frames.
#[derive(Clone, Serialize, Deserialize)]
pub enum Scan {
    /// Each is a frame of these columns.
    Frames(Vec<Column>),
    /// Each is a row that a join by the shuffle has made.
    Joined(Vec<Column>),
    /// Each is the value of this column.
    Bare(Column),
    /// Each has a field of the type for each column.
    Fields(Vec<(Column, Type)>),
    /// Each has these fields, of which one is a rest, and the columns are found in them by name.
    Spread(Vec<Field>, Vec<(Column, Type)>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    pub action: Action,
    /// The columns that are still needed after it.
    pub keeps: BTreeSet<Id>,
    /// What the report calls it, unless it is too slight for that.
    pub label: Option<String>,
}

/// What needs no shuffle.
#[derive(Clone, Serialize, Deserialize)]
pub enum Action {
    /// It only counts the rows.
    Pass,
    Compute(Formula, Column),
    /// Makes each second column of the first, in its own type, or of nulls.
    Convert(Vec<(Option<Column>, Column)>),
    Filter(Formula),
    Explode {
        list: Column,
        item: Column,
    },
    /// Gives each row its place in the table or, with a seed, a random number.
    Number(Column, Option<u64>),
    Sample {
        fraction: f64,
        seed: u64,
    },
    Call(Box<Call>),
    /// The stage's join of this number, whose right side is in side files.
    Probe {
        join: Box<Join>,
        right_columns: Vec<Column>,
        number: usize,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Sink {
    /// For another stage of a table.
    Frames(Vec<Column>),
    /// For a mapper or an output: records of the type `of`, with `renamed` as in `--column`.
    Records {
        columns: Vec<Column>,
        of: Type,
        renamed: Vec<(String, String)>,
    },
    Fold(Aggregation),
    Order(Order),
    JoinSide {
        join: Box<Join>,
        is_left: bool,
    },
    /// The pairs of a join by the shuffle are its output as they are.
    Joined,
}

/// How the shuffled pairs become frames.
#[derive(Clone, Serialize, Deserialize)]
pub enum Merged {
    Aggregate(Aggregation),
    Order(Order),
    Groups(Order, Box<Call>),
    Join(Box<Join>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct HeldJoin {
    pub join: Box<Join>,
    pub right: Edge,
    pub right_columns: Vec<Column>,
}

/// A function of a plugin, with its types settled.
#[derive(Clone, Serialize, Deserialize)]
pub struct Call {
    pub code: Code,
    pub number: u32,
    pub name: String,
    pub fingerprint: Option<String>,
    pub kind: CallKind,
    pub inputs: Vec<Column>,
    /// The type of its records, in which [`Type::json`] may stand.
    pub takes: Type,
    /// Whether it takes column batches too.
    pub takes_columns: bool,
    /// None while it is being guessed. Its results are then the types of what it gives, as text.
    pub gives: Option<Type>,
    /// Whether the type of its results was guessed.
    pub is_guessed: bool,
    pub results: Vec<Column>,
    /// The columns that are beside its result, needed or not.
    #[serde(skip)]
    pub at_hand: BTreeSet<Id>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum CallKind {
    /// One result for each row, beside its other columns.
    Column,
    /// Any number of rows in the place of each.
    Rows,
    /// The same, for so many rows at once.
    Batches { size: usize, is_arrow: bool },
    /// Any number of rows for each group or, if it `folds`, one value beside the key.
    Groups { keys: Vec<Column>, folds: bool },
}

/// `of` with text in the place of JSON, as Arrow holds it.
pub fn stored_type(of: &Type) -> Type {
    match of {
        _ if of.is_json() => Type::Text,
        Type::Option(inside) => Type::Option(stored_type(inside).into()),
        Type::Struct { name, fields } => {
            let fields = fields.iter().map(|field| Field { of: stored_type(&field.of), ..field.clone() });
            Type::Struct { name: name.clone(), fields: fields.collect() }
        }
        other => other.clone(),
    }
}

impl Action {
    /// What the names of the side files of a join start with.
    pub fn side_name(number: usize) -> String {
        format!("\0join {number}/")
    }

    pub fn needs(&self) -> Vec<&Column> {
        match self {
            Self::Pass | Self::Number(..) | Self::Sample { .. } | Self::Probe { .. } => Vec::new(),
            Self::Compute(formula, _) | Self::Filter(formula) => formula.inputs.iter().collect(),
            Self::Convert(pairs) => pairs.iter().filter_map(|(from, _)| from.as_ref()).collect(),
            Self::Explode { list, .. } => vec![list],
            Self::Call(call) => call.inputs.iter().collect(),
        }
    }

    pub fn makes(&self) -> Vec<&Column> {
        match self {
            Self::Pass | Self::Filter(_) | Self::Sample { .. } | Self::Probe { .. } => Vec::new(),
            Self::Compute(_, column) | Self::Explode { item: column, .. } | Self::Number(column, _) => {
                vec![column]
            }
            Self::Convert(pairs) => pairs.iter().map(|(_, to)| to).collect(),
            Self::Call(call) => call.results.iter().collect(),
        }
    }
}

impl Sink {
    /// Whether it keeps something for each group that it has seen.
    pub fn holds_groups(&self) -> bool {
        matches!(self, Self::Fold(_) | Self::Order(Order { most: Some(_), .. }))
    }

    /// The types of the pairs that it makes.
    pub fn pair(&self) -> Pair {
        let (key, value) = match self {
            Self::Frames(_) => (Type::Unit, Type::Bytes),
            Self::Records { of, .. } => (Type::Unit, of.clone()),
            Self::Fold(_) | Self::Order(_) | Self::JoinSide { .. } => (Type::Bytes, Type::Bytes),
            // Hadoop's hash of a number is itself, so the rows of each part come together again.
            Self::Joined => {
                let fields = vec![
                    Field::new("part", Type::U32),
                    Field { secondary: true, ..Field::new("row", Type::U64) },
                ];
                (Type::Struct { name: "Place".into(), fields }, Type::Bytes)
            }
        };
        Pair { key, value }
    }
}

impl TableStage {
    /// Where the stage's own output goes.
    pub fn last_sink(&self) -> &Sink {
        self.merging.as_ref().map_or(&self.branches[0].sink, |merging| &merging.sink)
    }

    /// The columns of its output, if that is records.
    pub fn stated(&self) -> Vec<FieldRef> {
        match self.last_sink() {
            Sink::Records { columns, .. } => columns.iter().map(|column| column.field.clone()).collect(),
            _ => Vec::new(),
        }
    }

    pub fn calls(&self) -> Vec<&Call> {
        let steps = self.branches.iter().flat_map(|branch| &branch.steps);
        let mut calls: Vec<&Call> = steps
            .filter_map(|step| if let Action::Call(call) = &step.action { Some(&**call) } else { None })
            .collect();
        if let Some(Merging { merged: Merged::Groups(_, call), .. }) = &self.merging {
            calls.push(call);
        }
        calls
    }

    pub fn is_join(&self) -> bool {
        matches!(self.last_sink(), Sink::Joined)
    }
}

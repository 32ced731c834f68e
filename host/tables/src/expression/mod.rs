//! Expressions: SQL text from a plugin, which runs outside the sandbox.
//!
//! DataFusion parses, coerces and computes, but it sees one operation at a time, whose operands are plain columns. The
//! tree is ours. So nothing is copied or simplified, and each operation's time and size are bounded before it runs.

mod compile;
mod decimal;
mod evaluate;
mod library;
mod node;
mod own;
mod pattern;
mod rules;
mod syntax;
mod walk;

use std::collections::BTreeMap;

use arrow::datatypes::DataType;
pub use library::parse_type;
use mrhost_base::control::Control;
use mrhost_base::error::{Error, Result, excerpt};
use node::{Node, Operation};
use serde::{Deserialize, Serialize};
pub use syntax::{Call, aggregate_calls, conjunct_count, direction, result_name, select_list};

use crate::column::Column;

/// Which part of some SQL text is meant.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Part {
    Whole,
    /// One of the conditions that `and` joins.
    Conjunct(usize),
    /// What a sort's term is by.
    Term,
    /// An argument of one of its aggregates.
    Argument {
        call: usize,
        argument: usize,
    },
    /// All of it, with a column of [`result_name`] in the place of each aggregate.
    Results,
}

/// An expression as a plan holds it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Formula {
    pub text: String,
    part: Part,
    /// The columns and the parameters that it names.
    pub inputs: Vec<Column>,
    pub parameters: BTreeMap<String, String>,
}

/// An expression that is ready to run.
pub struct Expression {
    pub formula: Formula,
    /// What its constants and patterns take.
    pub memory: usize,
    /// Each after its operands. The last is the result.
    nodes: Vec<Node>,
}

impl Formula {
    pub fn compile(&self, control: &Control) -> Result<Expression> {
        Expression::new(&self.text, self.part, &self.inputs, &self.parameters, control)
    }
}

impl Expression {
    /// The most [`Self::memory`] of all expressions of a job.
    pub const MOST_CONSTANTS: usize = 32 << 20;

    pub fn new(
        text: &str,
        part: Part,
        columns: &[Column],
        parameters: &BTreeMap<String, String>,
        control: &Control,
    ) -> Result<Self> {
        let formula = Formula { text: text.into(), part, inputs: Vec::new(), parameters: BTreeMap::new() };
        let compiled = syntax::part_of(text, part)
            .and_then(|sql| compile::compile(sql, formula, columns, parameters, control));
        compiled.map_err(|error| within(error, text))
    }

    fn root(&self) -> &Node {
        &self.nodes[self.nodes.len() - 1]
    }

    /// The held type of its values.
    pub fn data_type(&self) -> &DataType {
        &self.root().of
    }

    /// The column, if it is just one.
    pub fn as_column(&self) -> Option<&Column> {
        self.formula.inputs.first().filter(|_| matches!(self.root().operation, Operation::Input(_)))
    }

    /// For a condition on one column: some text that each value has for which it is true.
    pub fn sought(&self) -> Option<&str> {
        let Node { operation: Operation::Library(library), operands, .. } = self.root() else { return None };
        let is_of_column = matches!(self.nodes[*operands.first()?].operation, Operation::Input(_));
        library.sought.as_deref().filter(|_| is_of_column)
    }

    /// Whether it has a value for any row, and so may see rows that an earlier step would have dropped.
    pub fn cannot_fail(&self) -> bool {
        self.nodes.iter().all(Node::cannot_fail)
    }
}

fn within(error: Error, text: &str) -> Error {
    error.within(format_args!("in `{}`", excerpt(text)))
}

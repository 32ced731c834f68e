//! The operations of all tables of a pipeline, each after those that it takes.

use std::collections::BTreeSet;

use super::program::{Action, Call, Sink};
use super::sources::Source;
use mrhost_tables::aggregate::Aggregation;
use mrhost_tables::expression::Formula;
use mrhost_tables::join::Join;
use mrhost_tables::order::Order;
use mrhost_tables::{Column, Id};

pub struct Node {
    pub from: Vec<usize>,
    pub operator: Operator,
    pub label: Option<String>,
    /// The conditions that follow it, none of which can fail.
    pub filters: Vec<Filter>,
    /// How many nodes and sinks take it, and the columns that they need.
    pub takers: usize,
    pub needed: BTreeSet<Id>,
    /// For a join, whether its sides have changed places.
    pub is_swapped: bool,
}

#[derive(Clone)]
pub struct Filter {
    pub formula: Formula,
    pub label: Option<String>,
}

pub enum Operator {
    Source(Box<Source>),
    Narrow(Action),
    /// Both sides have the same columns.
    Union,
    /// With all columns of the right side.
    Join(Box<Join>, BTreeSet<Id>),
    Aggregate(Aggregation),
    Order(Order),
    Groups(Order, Box<Call>),
}

/// A table that an output or a mapper takes.
pub struct Taken {
    pub node: usize,
    pub sink: Sink,
}

#[derive(Default)]
pub struct Nodes {
    pub all: Vec<Node>,
    pub taken: Vec<Taken>,
    /// By their ids.
    pub columns: Vec<Column>,
}

impl Node {
    /// The columns that must come out of its operator.
    pub fn made(&self) -> BTreeSet<Id> {
        &self.needed | &ids(self.filters.iter().flat_map(|filter| &filter.formula.inputs))
    }
}

impl Nodes {
    pub fn columns_of(&self, ids: &BTreeSet<Id>) -> Vec<Column> {
        ids.iter().map(|&id| self.columns[id as usize].clone()).collect()
    }
}

pub fn ids<'c>(columns: impl IntoIterator<Item = &'c Column>) -> BTreeSet<Id> {
    columns.into_iter().map(|column| column.id).collect()
}

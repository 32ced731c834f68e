//! What is known of a dataset before it is made.

use super::graph::{Edge, Plan};
use mrhost_base::types::Pair;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape<'p> {
    pub schema: &'p Pair,
    /// Whether each part is in the order of its keys.
    pub is_sorted: bool,
    pub partitioning: Partitioning,
}

/// Which part a key is in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Partitioning {
    Unknown,
    /// By Hadoop's hash, among so many.
    Hash(u32),
    /// By rising ranges of keys, among so many.
    Range(u32),
}

impl Plan {
    /// None for an input.
    pub fn shape(&self, edge: &Edge) -> Option<Shape<'_>> {
        let maker = self.maker(edge)?;
        let stage = &self.stages[maker];
        // A reducer may emit any keys, and a loop may start from any dataset.
        let is_sorted = stage.reducers > 0
            && stage.reducer.is_none()
            && stage.table.is_none()
            && *edge == Edge::main_output(maker);
        let partitioning = match stage.reducers {
            _ if !is_sorted || stage.partitioner.is_some() => Partitioning::Unknown,
            count @ 2.. if stage.total_order => Partitioning::Range(count),
            count => Partitioning::Hash(count),
        };
        Some(Shape { schema: &stage.output, is_sorted, partitioning })
    }

    /// The dataset that a stage would only make again: it has no roles, and reads what is already shuffled its way.
    pub fn already_shuffled(&self, index: usize) -> Option<&Edge> {
        let stage = &self.stages[index];
        let [read] = &stage.reads[..] else { return None };
        if stage.roles().next().is_some() || stage.table.is_some() || self.are_counters_read(index) {
            return None;
        }
        let shape = self.shape(&read.edge)?;
        // The ranges of a total order follow from a sample, which would differ.
        let is_hashed = matches!(shape.partitioning, Partitioning::Hash(_));
        (is_hashed && Some(shape) == self.shape(&Edge::main_output(index))).then_some(&read.edge)
    }
}

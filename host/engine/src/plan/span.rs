//! The stages that one round runs: one, or several whose joins have their right sides in memory.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::graph::{Plan, Side};
use super::stage::{RoleName, Stage};
use super::table::{Action, HeldJoin, Step, TableStage};

/// From the stage that makes a join's left side to the one that takes the joined rows.
pub const JOIN_STAGES: usize = 3;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Span {
    pub first: usize,
    /// For each join that it holds in memory, the rows of the right side.
    pub held_rows: Vec<u64>,
    /// For the stage that puts joined rows in order, the parts of their left side.
    pub parts: Option<u32>,
}

impl Span {
    pub fn last(&self) -> usize {
        self.first + JOIN_STAGES * self.held_rows.len()
    }
}

impl Plan {
    pub fn join_after(&self, stage: usize) -> Option<&HeldJoin> {
        self.stages[stage].table.as_ref()?.left_of.as_ref()
    }

    /// One stage that does the work of all in `span`.
    pub fn stage_of(&self, span: &Span) -> Stage<RoleName> {
        let mut stage = self.stages[span.first].clone();
        for number in 0..span.held_rows.len() {
            let next = &self.stages[span.first + JOIN_STAGES * (number + 1)];
            let (Some(before), Some(after)) = (stage.table.map(Arc::unwrap_or_clone), &next.table) else {
                return next.clone();
            };
            let Some(HeldJoin { join, right, right_columns }) = before.left_of else { return next.clone() };
            stage.side.push((Action::side_name(number), Side::Parts(right)));
            let keeps = join.left.iter().chain(&join.right).map(|column| column.id).collect();
            let probe = Step { action: Action::Probe { join, right_columns, number }, keeps, label: None };
            let mut branches = before.branches;
            for branch in &mut branches {
                branch.steps.push(probe.clone());
                branch.steps.extend(after.branches[0].steps.iter().cloned());
                branch.sink = after.branches[0].sink.clone();
            }
            let is_new = |role: &&RoleName| stage.functions.iter().all(|own| own.code != role.code);
            let functions =
                stage.functions.iter().chain(next.functions.iter().filter(is_new)).cloned().collect();
            let table = Some(Arc::new(TableStage { branches, ..TableStage::clone(after) }));
            stage = Stage { reads: stage.reads, side: stage.side, functions, table, ..next.clone() };
        }
        stage.reducers = span.parts.unwrap_or(stage.reducers);
        stage
    }
}

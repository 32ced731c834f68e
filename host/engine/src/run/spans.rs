//! Chooses how each join runs, once the size of its right side is known.

use super::walk::{Resolved, Walker};
use crate::plan::Span;
use mrhost_base::error::Result;
use mrhost_tables::join::HeldSide;

/// The right sides that a stage holds may take one part in so many of the memory.
const SHARE: u64 = 2;
/// They are numbered in 32 bits.
const MOST_ROWS: u64 = 1 << 31;

impl Walker<'_, '_> {
    /// The stages from `first` on that run as one.
    pub fn span_from(&mut self, first: usize) -> Result<Span> {
        let plan = &self.loaded.plan;
        let mut span = Span { first, held_rows: Vec::new(), parts: self.left_parts.take() };
        let stage = &plan.stages[first];
        if stage.table.as_ref().is_some_and(|table| table.is_join())
            && let Resolved::Dataset(left) = self.resolve(&stage.reads[1].edge)?
        {
            self.left_parts = Some(left.parts.len().max(1) as u32);
        }
        let mut room = self.engine.task_memory().unwrap_or(self.loaded.resources.memory) / SHARE;
        while let Some(join) = plan.join_after(span.last())
            && let Resolved::Dataset(right) = self.resolve(&join.right)?
        {
            let rows = self.rows_made.get(&join.right).copied().unwrap_or(0);
            let Some(left) =
                room.checked_sub(HeldSide::memory_for(rows, right.size())).filter(|_| rows < MOST_ROWS)
            else {
                break;
            };
            room = left;
            span.held_rows.push(rows);
        }
        Ok(span)
    }
}

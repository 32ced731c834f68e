//! Hands the columns of a table to its writer, where they need not become records first.

use mrhost_base::error::Result;
use mrhost_formats::output::Layout;
use mrhost_tables::{Column, Frame};

use super::part::{TaskOutput, Written, workspace, write_mapped};
use super::{MapTask, MapWorker, Round, Tally};
use crate::dataset::{FileSink, Part, PartId, Phase};
use crate::plan::table::Sink;

pub struct Direct<'d> {
    layout: &'d Layout,
    home: &'d FileSink,
    columns: &'d [Column],
}

impl<'d> Direct<'d> {
    pub fn of(round: &'d Round, destination: TaskOutput<'d, '_>) -> Option<Self> {
        let TaskOutput::Files(layout, home) = destination else { return None };
        let Sink::Records { columns, .. } = round.stage.table.as_ref()?.last_sink() else { return None };
        (layout.takes_columns() && home.max_file_size().is_none()).then_some(Self { layout, home, columns })
    }

    /// A frame as bytes, for a writer on another thread.
    pub fn pack(&self, frame: &Frame) -> Result<Vec<u8>> {
        self.layout.pack(&frame.select(self.columns))
    }

    /// Writes the part `number` as its rows are made.
    fn map(&self, round: &Round, worker: &mut MapWorker, task: &MapTask, number: usize) -> Result<Written> {
        let id = PartId { output: String::new(), phase: Phase::Map, task: number };
        let workspace = workspace(round.control(), &round.store);
        let mut tally = Tally::default();
        let file = self.home.write_part(self.layout, &id, &workspace, |writer| {
            let mut write = |frame: Frame| writer.write_columns(&frame.select(self.columns));
            worker.run(round, task, Some(&mut write)).map(|mapped| tally = mapped.tally)
        })?;
        let is_wanted = !round.lazy_output || tally.counters.map_output_records > 0;
        Ok(Written { parts: is_wanted.then_some(Part { id, file }).into_iter().collect(), tally })
    }
}

/// Runs a task of a map-only stage, and writes its output.
pub fn map_and_write(
    round: &Round,
    worker: &mut MapWorker,
    task: &MapTask,
    destination: TaskOutput,
) -> Result<Written> {
    if let (Some(direct), [piece], None) = (Direct::of(round, destination), &task.splits[..], &task.entry) {
        return direct.map(round, worker, task, piece.part);
    }
    let mapped = task.run(round, worker)?;
    Ok(Written { parts: write_mapped(round, destination, &task.splits, &mapped)?, tally: mapped.tally })
}

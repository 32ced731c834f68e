//! What the tasks of a round share: compiled expressions, and the right sides of joins.

use std::sync::OnceLock;

use mrhost_base::error::Result;
use mrhost_base::memory::Reservation;
use mrhost_formats::records::{self, Frames};
use mrhost_tables::expression::Expression;
use mrhost_tables::join::{HeldSide, Join};
use mrhost_tables::{Column, unpack};
use mrhost_wire::batch::take_sized;

use crate::plan::table::{Action, Merging, Step, TableStage};
use crate::task::Round;

#[derive(Default)]
pub struct Prepared {
    branches: OnceLock<Result<Vec<Vec<Ready>>>>,
    merging: OnceLock<Result<Vec<Ready>>>,
    /// In the order of the stage's joins, which all of its branches have.
    sides: OnceLock<Vec<OnceLock<Result<ReservedSide>>>>,
}

type ReservedSide = (HeldSide, Reservation);

/// The compiled expression of a step that has one.
pub type Ready = Option<Expression>;

fn compile(steps: &[Step], round: &Round) -> Result<Vec<Ready>> {
    let ready = |step: &Step| match &step.action {
        Action::Compute(formula, _) | Action::Filter(formula) => formula.compile(round.control()).map(Some),
        _ => Ok(None),
    };
    steps.iter().map(ready).collect()
}

impl Prepared {
    pub(super) fn branch(&self, round: &Round, table: &TableStage, number: usize) -> Result<&[Ready]> {
        let all = self
            .branches
            .get_or_init(|| table.branches.iter().map(|branch| compile(&branch.steps, round)).collect());
        Ok(&all.as_ref().map_err(Clone::clone)?[number])
    }

    pub(super) fn merging(&self, round: &Round, merging: &Merging) -> Result<&[Ready]> {
        self.merging.get_or_init(|| compile(&merging.steps, round)).as_deref().map_err(Clone::clone)
    }

    /// The right side of the stage's join `number`. The first task that needs it builds it.
    pub(super) fn side(
        &self,
        round: &Round,
        number: usize,
        join: &Join,
        columns: &[Column],
    ) -> Result<&HeldSide> {
        let rows = &round.id.span.held_rows;
        let sides = self.sides.get_or_init(|| rows.iter().map(|_| OnceLock::new()).collect());
        let built = sides[number].get_or_init(|| build(round, number, join, columns));
        built.as_ref().map(|(side, _)| side).map_err(Clone::clone)
    }
}

fn build(round: &Round, number: usize, join: &Join, columns: &[Column]) -> Result<(HeldSide, Reservation)> {
    let control = round.control();
    let prefix = Action::side_name(number);
    let parts =
        || round.id.side_files.iter().filter(|(name, _)| name.starts_with(&prefix)).map(|(_, part)| part);
    let rows = round.id.span.held_rows[number];
    let mut reserved = round
        .store
        .pool()
        .reserve(HeldSide::memory_for(rows, parts().map(|part| part.size).sum()) as usize)?;
    let side = HeldSide::build(join, rows as usize, |each| {
        for part in parts() {
            let (header, bounds) = records::open(part)?;
            let mut blocks = Frames::new(part, bounds[0]..bounds[bounds.len() - 1])?;
            while let Some((_, block)) = blocks.block(&header, control.limits.record_size())? {
                control.stop.check()?;
                let mut records = &block[..];
                while !records.is_empty() {
                    let stream = take_sized(&mut take_sized(&mut records)?)?;
                    unpack(stream, columns)?.into_iter().try_for_each(&mut *each)?;
                }
            }
        }
        Ok(())
    })?;
    reserved.resize(side.memory())?;
    Ok((side, reserved))
}

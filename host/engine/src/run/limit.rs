//! `--limit`: takes some records of each input. This process does it, whatever the engine.

use std::collections::BTreeMap;

use super::splits::{Parsed, Splits};
use crate::engine::Engine;
use crate::task::{self, MapSplit, Round};
use mrhost_base::error::Result;

/// A sample is the first records of up to so many splits, spread over its input.
const PLACES: usize = 16;

/// How many more records each input of a mapper may get.
pub struct Allowances {
    fresh: Allowance,
    by_mapper: BTreeMap<usize, Allowance>,
}

#[derive(Clone, Copy)]
pub struct Allowance {
    left: u64,
    /// Whether they are a sample from all over the input, and not its first.
    is_spread: bool,
}

impl Allowances {
    pub fn new(limit: u64, is_spread: bool) -> Self {
        Self { fresh: Allowance { left: limit, is_spread }, by_mapper: BTreeMap::new() }
    }

    pub fn of(&mut self, mapper: usize) -> &mut Allowance {
        self.by_mapper.entry(mapper).or_insert(self.fresh)
    }
}

/// Parses as many records as are allowed.
pub fn parse(
    mut splits: Splits,
    allowance: &mut Allowance,
    round: &Round,
    engine: &dyn Engine,
) -> Result<Parsed> {
    let control = round.control();
    let mut share = u64::MAX;
    if allowance.is_spread && splits.size.is_some() {
        let all: Vec<MapSplit> = splits.list.collect::<Result<_>>()?;
        let stride = all.len().div_ceil(PLACES).max(1);
        let places: Vec<MapSplit> = all.into_iter().step_by(stride).collect();
        share = allowance.left.div_ceil(places.len().max(1) as u64);
        splits = Splits::of_list(places);
    }
    let temp = engine.new_temp_files()?;
    let mut taken = Vec::new();
    let mut files = Vec::new();
    while allowance.left > 0
        && let Some(piece) = splits.list.next().transpose()?
    {
        let granted = allowance.left.min(share);
        let mut unused = granted;
        let (file, tally) = task::parse(&piece, files.len(), Some(&mut unused), &temp.home(), control)?;
        round.ledger.add_untimed(tally, control)?;
        allowance.left -= granted - unused;
        taken.push(piece);
        files.push(file);
    }
    Parsed::seal(taken, files, temp, round)
}

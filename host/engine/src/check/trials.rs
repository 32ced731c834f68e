//! The ways in which a result can depend on how a job is run, each shown by a small example.

use std::fmt::{Display, Formatter};

use mrhost_wire::Buffer;

use super::answer::{self, Answer, Pair};
use super::phases::Phases;
use super::sample::Record;
use super::shrink::shrink;
use crate::task::Round;
use mrhost_base::error::{Error, Result, error};
use mrhost_base::types::show;

/// Each split costs a new instance, so single records are tried for only so many.
const MOST_SPLITS: usize = 256;
/// Likewise, the values of a key are combined in at most so many stretches.
const MOST_STRETCHES: usize = 32;

/// Returns what the result was found not to depend on.
pub fn run_all(round: &Round, records: &[Record]) -> Result<Vec<&'static str>> {
    let mut tried = vec!["the splits"];
    let Some(first) = records.first() else { return Ok(tried) };
    let phases = Phases { round, piece: &first.piece };
    let pairs = phases.map(records, usize::MAX)?;
    let answer = phases.finish(&pairs)?;
    try_splits(phases, records)?;
    if phases.stage().combiner.is_some() {
        try_combiner(phases, &pairs, &answer)?;
        tried.push("the combiner");
    }
    if phases.stage().reducer.as_ref().is_some_and(|reducer| reducer.description.stateless) {
        try_stateless(phases, &pairs, &answer)?;
        tried.push("the number of reducer instances");
    }
    Ok(tried)
}

fn try_splits(phases: Phases, records: &[Record]) -> Result<()> {
    let answer = |records: &[Record], size| phases.finish(&phases.map(records, size)?);
    let differs =
        |records: &[Record], size| Ok(!answer(records, size)?.agrees(&answer(records, usize::MAX)?));
    let first = &records[..records.len().min(MOST_SPLITS)];
    for (records, size) in [(first, 1), (first, 3), (records, records.len().div_ceil(2))] {
        let differs_here = differs(records, size)
            .map_err(|error: Error| error.note("but only where its input is split differently"));
        if differs_here? {
            let size_for = |records: &[Record]| size.min(records.len().div_ceil(2));
            let records = shrink(records, |records| differs(records, size_for(records)))?;
            return Err(depends_on_splits(phases, &records, size_for(&records))?);
        }
    }
    Ok(())
}

fn depends_on_splits(phases: Phases, records: &[Record], size: usize) -> Result<Error> {
    let mut error =
        error!(Plugin, "the result of {} depends on where its input is split", phases.stage().title());
    for record in records.iter().take(10) {
        error = error.note(format_args!("record: {}", record.shown()));
    }
    for (way, size) in [("in one split".into(), usize::MAX), (format!("in splits of {size}"), size)] {
        let pairs = phases.map(records, size)?;
        error = describe(phases, &pairs, error.note(format_args!("{way}:")), "  ");
        error = error.note(format_args!("  answer: {}", phases.finish(&pairs)?));
    }
    Ok(error.note("A mapper starts anew for each split, so what it remembers of earlier records must not change the result."))
}

/// The ways in which a run may apply a combiner to the values of a key.
#[derive(Clone, Copy)]
enum Combining {
    Once,
    Twice,
    AllButLast,
    AllButFirst,
    Repeatedly,
}

impl Display for Combining {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Once => "once",
            Self::Twice => "twice",
            Self::AllButLast => "on all values but the last",
            Self::AllButFirst => "on all values but the first",
            Self::Repeatedly => "repeatedly, on two values at a time",
        })
    }
}

impl Combining {
    const ALL: [Self; 5] = [Self::Once, Self::Twice, Self::AllButLast, Self::AllButFirst, Self::Repeatedly];

    fn apply(self, phases: Phases, pairs: &[Pair]) -> Result<Vec<Pair>> {
        let pairs = sorted(pairs);
        let keys = || pairs.chunk_by(|one, next| one.key == next.key);
        match self {
            Self::Once => phases.combine(&[pairs]),
            Self::Twice => phases.combine(&[phases.combine(&[pairs])?]),
            Self::AllButLast => {
                let combined = phases
                    .combine(&[keys().flat_map(|equal| &equal[..equal.len() - 1]).cloned().collect()])?;
                Ok(combined.into_iter().chain(keys().filter_map(<[Pair]>::last).cloned()).collect())
            }
            Self::AllButFirst => {
                let combined = phases.combine(&[keys().flat_map(|equal| &equal[1..]).cloned().collect()])?;
                Ok(keys().map(|equal| equal[0].clone()).chain(combined).collect())
            }
            Self::Repeatedly => (0..3).try_fold(pairs, |pairs, _| phases.combine(&stretches(&pairs))),
        }
    }
}

/// Deals sorted pairs to tasks, of which each gets the next few values of every key.
fn stretches(pairs: &[Pair]) -> Vec<Vec<Pair>> {
    let mut tasks = vec![Vec::new(); MOST_STRETCHES];
    for equal in pairs.chunk_by(|one, next| one.key == next.key) {
        for (task, stretch) in tasks.iter_mut().zip(equal.chunks(equal.len().div_ceil(MOST_STRETCHES).max(2)))
        {
            task.extend_from_slice(stretch);
        }
    }
    tasks.retain(|task| !task.is_empty());
    tasks
}

fn try_combiner(phases: Phases, pairs: &[Pair], never: &Answer) -> Result<()> {
    for way in Combining::ALL {
        let combined = |pairs: &[Pair]| phases.finish(&way.apply(phases, pairs)?);
        if combined(pairs)?.agrees(never) {
            continue;
        }
        let pairs = shrink(&sorted(pairs), |pairs| Ok(!combined(pairs)?.agrees(&phases.finish(pairs)?)))?;
        let error =
            error!(Plugin, "the result of {} depends on when its combiner runs", phases.stage().title());
        return Err(describe(phases, &pairs, error, "")
            .note(format_args!("with the combiner never run: {}", phases.finish(&pairs)?))
            .note(format_args!("with the combiner run {way}: {}", combined(&pairs)?))
            .note("A combiner may run on any stretch of a key's values, any number of times. Pass on what can be added up, such as a sum and a count, or use --no-combiner."));
    }
    Ok(())
}

fn try_stateless(phases: Phases, pairs: &[Pair], whole: &Answer) -> Result<()> {
    if reduce_in_halves(phases, pairs)?.agrees(whole) {
        return Ok(());
    }
    let pairs =
        shrink(&sorted(pairs), |pairs| Ok(!reduce_in_halves(phases, pairs)?.agrees(&phases.finish(pairs)?)))?;
    let error = error!(Plugin, "the reducer of {} is declared stateless, but is not", phases.stage().title());
    Err(describe(phases, &pairs, error, "")
        .note(format_args!("in one instance: {}", phases.finish(&pairs)?))
        .note(format_args!("in two instances: {}", reduce_in_halves(phases, &pairs)?)))
}

fn reduce_in_halves<'b>(phases: Phases<'b>, pairs: &[Pair]) -> Result<Answer<'b>> {
    let types = &phases.stage().shuffled;
    let pairs = sorted(pairs);
    let mut scratch = Buffer::new();
    let is_together =
        |one: &Pair, next: &Pair| types.group(&one.key, &mut scratch) == types.group(&next.key, &mut scratch);
    let sizes: Vec<usize> = pairs.chunk_by(is_together).map(<[Pair]>::len).collect();
    let (first, second) = pairs.split_at(sizes[..sizes.len() / 2].iter().sum());
    phases.finish_shares(&[first, second])
}

fn sorted(pairs: &[Pair]) -> Vec<Pair> {
    let mut pairs = pairs.to_vec();
    pairs.sort_by(|one, other| one.key.cmp(&other.key));
    pairs
}

/// Adds the first keys of `pairs` to an error, each with its first values.
fn describe(phases: Phases, pairs: &[Pair], mut error: Error, indent: &str) -> Error {
    let types = &phases.stage().shuffled;
    for equal in sorted(pairs).chunk_by(|one, next| one.key == next.key).take(10) {
        let values = equal.iter().map(|pair| show(&types.value, &pair.value, false));
        error = error.note(format_args!("{indent}key: {}", show(&types.key, &equal[0].key, true)));
        error = error.note(format_args!("{indent}values: {}", answer::listed(values)));
    }
    error
}

//! The ways in which a result can depend on how a job is run, each shown by a small example.

use std::fmt::{Display, Formatter};

use mrhost_wire::Buffer;

use super::answer::{self, Answer, Pair};
use super::sample::Record;
use super::shrink::shrink;
use super::steps::Steps;
use crate::task::Work;
use mrhost_base::error::{Error, Result, error};
use mrhost_base::types::show;

/// Each split costs a new instance, so single records are tried for only so many.
const MOST_SPLITS: usize = 256;
/// Likewise, the values of a key are combined in at most so many stretches.
const MOST_STRETCHES: usize = 32;

/// Returns what the result was found not to depend on.
pub fn run_all(work: &Work, records: &[Record]) -> Result<Vec<&'static str>> {
    let mut tried = vec!["the splits"];
    let Some(first) = records.first() else { return Ok(tried) };
    let steps = Steps { work, piece: &first.piece };
    let pairs = steps.map(records, usize::MAX)?;
    let answer = steps.finish(&pairs)?;
    try_splits(steps, records)?;
    if steps.stage().combiner.is_some() {
        try_combiner(steps, &pairs, &answer)?;
        tried.push("the combiner");
    }
    if steps.stage().reducer.as_ref().is_some_and(|reducer| reducer.description.stateless) {
        try_stateless(steps, &pairs, &answer)?;
        tried.push("the number of reducer instances");
    }
    Ok(tried)
}

fn try_splits(steps: Steps, records: &[Record]) -> Result<()> {
    let answer = |records: &[Record], size| steps.finish(&steps.map(records, size)?);
    let differs =
        |records: &[Record], size| Ok(!answer(records, size)?.agrees(&answer(records, usize::MAX)?));
    let first = &records[..records.len().min(MOST_SPLITS)];
    for (records, size) in [(first, 1), (first, 3), (records, records.len().div_ceil(2))] {
        let differs_here = differs(records, size)
            .map_err(|error: Error| error.note("but only where its input is split differently"));
        if differs_here? {
            let size_for = |records: &[Record]| size.min(records.len().div_ceil(2));
            let records = shrink(records, |records| differs(records, size_for(records)))?;
            return Err(depends_on_splits(steps, &records, size_for(&records))?);
        }
    }
    Ok(())
}

fn depends_on_splits(steps: Steps, records: &[Record], size: usize) -> Result<Error> {
    let mut error =
        error!(Plugin, "the result of {} depends on where its input is split", steps.stage().title());
    for record in records.iter().take(10) {
        error = error.note(format_args!("record: {}", record.shown()));
    }
    for (way, size) in [("in one split".into(), usize::MAX), (format!("in splits of {size}"), size)] {
        let pairs = steps.map(records, size)?;
        error = describe(steps, &pairs, error.note(format_args!("{way}:")), "  ");
        error = error.note(format_args!("  answer: {}", steps.finish(&pairs)?));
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

    fn apply(self, steps: Steps, pairs: &[Pair]) -> Result<Vec<Pair>> {
        let pairs = sorted(pairs);
        let keys = || pairs.chunk_by(|one, next| one.key == next.key);
        match self {
            Self::Once => steps.combine(&[pairs]),
            Self::Twice => steps.combine(&[steps.combine(&[pairs])?]),
            Self::AllButLast => {
                let combined = steps
                    .combine(&[keys().flat_map(|equal| &equal[..equal.len() - 1]).cloned().collect()])?;
                Ok(combined.into_iter().chain(keys().filter_map(<[Pair]>::last).cloned()).collect())
            }
            Self::AllButFirst => {
                let combined = steps.combine(&[keys().flat_map(|equal| &equal[1..]).cloned().collect()])?;
                Ok(keys().map(|equal| equal[0].clone()).chain(combined).collect())
            }
            Self::Repeatedly => (0..3).try_fold(pairs, |pairs, _| steps.combine(&stretches(&pairs))),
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

fn try_combiner(steps: Steps, pairs: &[Pair], never: &Answer) -> Result<()> {
    for way in Combining::ALL {
        let combined = |pairs: &[Pair]| steps.finish(&way.apply(steps, pairs)?);
        if combined(pairs)?.agrees(never) {
            continue;
        }
        let pairs = shrink(&sorted(pairs), |pairs| Ok(!combined(pairs)?.agrees(&steps.finish(pairs)?)))?;
        let error =
            error!(Plugin, "the result of {} depends on when its combiner runs", steps.stage().title());
        return Err(describe(steps, &pairs, error, "")
            .note(format_args!("with the combiner never run: {}", steps.finish(&pairs)?))
            .note(format_args!("with the combiner run {way}: {}", combined(&pairs)?))
            .note("A combiner may run on any stretch of a key's values, any number of times. Pass on what can be added up, such as a sum and a count, or use --no-combiner."));
    }
    Ok(())
}

fn try_stateless(steps: Steps, pairs: &[Pair], whole: &Answer) -> Result<()> {
    if reduce_in_halves(steps, pairs)?.agrees(whole) {
        return Ok(());
    }
    let pairs =
        shrink(&sorted(pairs), |pairs| Ok(!reduce_in_halves(steps, pairs)?.agrees(&steps.finish(pairs)?)))?;
    let error = error!(Plugin, "the reducer of {} is declared stateless, but is not", steps.stage().title());
    Err(describe(steps, &pairs, error, "")
        .note(format_args!("in one instance: {}", steps.finish(&pairs)?))
        .note(format_args!("in two instances: {}", reduce_in_halves(steps, &pairs)?)))
}

fn reduce_in_halves<'b>(steps: Steps<'b>, pairs: &[Pair]) -> Result<Answer<'b>> {
    let types = &steps.stage().shuffled;
    let pairs = sorted(pairs);
    let mut scratch = Buffer::new();
    let is_together =
        |one: &Pair, next: &Pair| types.group(&one.key, &mut scratch) == types.group(&next.key, &mut scratch);
    let sizes: Vec<usize> = pairs.chunk_by(is_together).map(<[Pair]>::len).collect();
    let (first, second) = pairs.split_at(sizes[..sizes.len() / 2].iter().sum());
    steps.finish_shares(&[first, second])
}

fn sorted(pairs: &[Pair]) -> Vec<Pair> {
    let mut pairs = pairs.to_vec();
    pairs.sort_by(|one, other| one.key.cmp(&other.key));
    pairs
}

/// Adds the first keys of `pairs` to an error, each with its first values.
fn describe(steps: Steps, pairs: &[Pair], mut error: Error, indent: &str) -> Error {
    let types = &steps.stage().shuffled;
    for equal in sorted(pairs).chunk_by(|one, next| one.key == next.key).take(10) {
        let values = equal.iter().map(|pair| show(&types.value, &pair.value, false));
        error = error.note(format_args!("{indent}key: {}", show(&types.key, &equal[0].key, true)));
        error = error.note(format_args!("{indent}values: {}", answer::listed(values)));
    }
    error
}

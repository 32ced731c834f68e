//! The aggregates that keep a small state for each group.

use arrow::array::{Array, ArrayRef};
use arrow::buffer::NullBuffer;
use mrhost_base::error::Result;
use mrhost_shuffle::prefetch;
use mrhost_wire::{Buffer, Decoded, ValueDecoder};

use super::{Aggregate, Kind, extremes, sums};
use crate::slots::AHEAD;

/// How one aggregate folds.
pub trait Fold: Send {
    type State: Clone + Default + Send;

    /// Adds each row of `arguments` to the state of its group.
    fn update(&mut self, states: &mut [Self::State], groups: &[u32], arguments: &[ArrayRef]) -> Result<()>;

    fn write(state: &Self::State, out: &mut Buffer);

    /// Adds a state of later rows, as [`Self::write`] wrote it.
    fn merge(&mut self, state: &mut Self::State, later: &mut ValueDecoder) -> Decoded<()>;

    fn finish(&mut self, states: &[Self::State]) -> Result<ArrayRef>;

    /// About the bytes of a state's result.
    fn size_of(_state: &Self::State) -> usize {
        size_of::<Self::State>()
    }

    /// What the states hold beside themselves.
    fn heap(&self) -> usize {
        0
    }
}

/// A [`Fold`] and its states, whatever their type.
pub trait States: Send {
    fn resize(&mut self, groups: usize);
    fn update(&mut self, groups: &[u32], arguments: &[ArrayRef]) -> Result<()>;
    fn write(&self, group: usize, out: &mut Buffer);
    fn merge(&mut self, group: usize, later: &mut ValueDecoder) -> Decoded<()>;
    /// The result of each group, all of which are then forgotten.
    fn finish(&mut self) -> Result<ArrayRef>;
    fn size_of(&self, group: usize) -> usize;
    fn memory(&self) -> usize;
}

impl<F: Fold> States for (F, Vec<F::State>) {
    fn resize(&mut self, groups: usize) {
        self.1.resize(groups, F::State::default());
    }

    fn update(&mut self, groups: &[u32], arguments: &[ArrayRef]) -> Result<()> {
        self.0.update(&mut self.1, groups, arguments)
    }

    fn write(&self, group: usize, out: &mut Buffer) {
        F::write(&self.1[group], out);
    }

    fn merge(&mut self, group: usize, later: &mut ValueDecoder) -> Decoded<()> {
        if group == self.1.len() {
            self.1.push(F::State::default());
        }
        self.0.merge(&mut self.1[group], later)
    }

    fn finish(&mut self) -> Result<ArrayRef> {
        let results = self.0.finish(&self.1);
        self.1.clear();
        results
    }

    fn size_of(&self, group: usize) -> usize {
        self.1.get(group).map_or(0, F::size_of)
    }

    fn memory(&self) -> usize {
        self.1.capacity() * size_of::<F::State>() + self.0.heap()
    }
}

/// None for an aggregate that has entries in the place of a state.
pub fn of(aggregate: &Aggregate) -> Result<Option<Box<dyn States>>> {
    fn boxed<F: Fold + 'static>(fold: F) -> Option<Box<dyn States>> {
        Some(Box::new((fold, Vec::new())))
    }
    let kind = aggregate.kind;
    let Some(argument) = aggregate.arguments.first().filter(|_| kind != Kind::Count) else {
        return Ok(boxed(sums::Count));
    };
    Ok(match kind {
        Kind::Sum | Kind::Average if argument.held().is_floating() => boxed(sums::Floats(kind)),
        Kind::Sum | Kind::Average => boxed(sums::Exact(aggregate.clone())),
        Kind::Spread { is_of_sample, is_squared } => boxed(sums::Spread { is_of_sample, is_squared }),
        Kind::Correlation => boxed(sums::Correlation),
        Kind::Min | Kind::Max if let Some(numbers) = extremes::Numbers::new(kind, argument) => boxed(numbers),
        Kind::Min | Kind::Max | Kind::First | Kind::Last => boxed(extremes::Picked::new(kind, argument)?),
        Kind::Count | Kind::CountDistinct | Kind::Quantile { .. } | Kind::List => None,
    })
}

/// Calls `each` with the group and the value of each row in which `array` is not null.
#[inline(always)]
pub fn each_present<T: Copy>(
    array: &dyn Array,
    values: &[T],
    groups: &[u32],
    mut each: impl FnMut(usize, T),
) {
    match array.logical_nulls().filter(|nulls| nulls.null_count() > 0) {
        None => groups.iter().zip(values).for_each(|(&group, &value)| each(group as usize, value)),
        Some(nulls) => nulls.valid_indices().for_each(|row| each(groups[row] as usize, values[row])),
    }
}

/// Calls `each` with the state and the place of each row that is not among the `nulls`.
#[inline(always)]
pub fn each_state<S>(
    nulls: Option<&NullBuffer>,
    states: &mut [S],
    groups: &[u32],
    mut each: impl FnMut(&mut S, usize),
) {
    let is_large = size_of_val(states) > 64 << 10;
    let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
    for (row, &group) in groups.iter().enumerate() {
        if is_large && let Some(&later) = groups.get(row + AHEAD) {
            let start = std::ptr::from_ref(&states[later as usize]).cast::<u8>();
            (0..size_of::<S>())
                .step_by(64)
                .chain([size_of::<S>() - 1])
                .for_each(|at| prefetch(start.wrapping_add(at)));
        }
        if nulls.is_none_or(|nulls| nulls.is_valid(row)) {
            each(&mut states[group as usize], row);
        }
    }
}

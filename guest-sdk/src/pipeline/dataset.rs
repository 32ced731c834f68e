//! What a stage can read: the job's inputs, and the results of earlier stages.

use std::marker::PhantomData;

use super::fit::{Reads, Shape};
use super::graph::{Loop, SideSource, Source};
use super::identity::Identity;
use super::side::{Gives, TakesSide};
use super::{Pairs, Pipeline};
use crate::data::Data;
use crate::function::needs_no_side;
use crate::{Mapper, Table};

/// The pairs that `M` emits.
type Mapped<M> = Pairs<Shape<<M as Mapper>::Key<'static>>, Shape<<M as Mapper>::Value<'static>>>;

/// Files that the job was given. The host parses them into whatever the mapper takes.
pub struct Input {
    pub(crate) job: Pipeline,
    pub(crate) source: Source,
}

impl Input {
    /// Its rows. `types` states the SQL types of columns, and the others are guessed from `sample` rows.
    pub fn table(&self, types: &[(&str, &str)], sample: Option<u64>) -> Table {
        Table::read(&self.job, &self.source, types, sample)
    }

    /// Begins a stage with the mapper `M`.
    pub fn map<M: Mapper<Key<'static>: Data, Value<'static>: Data>>(&self) -> Mapped<M> {
        const { needs_no_side::<M>() };
        Pairs::begin::<M>(&self.job, &self.source, Vec::new())
    }

    /// As [`Self::map`], with a dataset or counter for each `#[side]` argument of `M`; several go in a tuple.
    pub fn map_with<M>(&self, side: impl Gives<M::Source>) -> Mapped<M>
    where
        M: Mapper<Key<'static>: Data, Value<'static>: Data> + TakesSide,
    {
        Pairs::begin::<M>(&self.job, &self.source, side.sources())
    }
}

/// The result of a stage: pairs with keys of type `K` and values of type `V`. Any number of stages may read it.
///
/// Text is named `&str` here, whether the roles borrow or own it.
#[must_use = "a dataset does nothing until a stage reads it or it is output"]
pub struct Dataset<K, V> {
    job: Pipeline,
    pub(super) source: Source,
    pair: PhantomData<(K, V)>,
}

/// The total of one counter in one stage, for the `#[side]` argument of a later one.
pub struct Counter(pub(super) SideSource);

impl<K, V> Clone for Dataset<K, V> {
    fn clone(&self) -> Self {
        Self::new(&self.job, self.source.clone())
    }
}

impl<K, V> Dataset<K, V> {
    pub(super) fn new(job: &Pipeline, source: Source) -> Self {
        Self { job: job.share(), source, pair: PhantomData }
    }

    /// Begins a stage with the mapper `M`, which takes `(K, V)`, or `V` alone if `K` is `()`.
    pub fn map<M>(&self) -> Mapped<M>
    where
        M: Mapper<Input<'static>: Data<Shape: Reads<K, V>>, Key<'static>: Data, Value<'static>: Data>,
    {
        const { needs_no_side::<M>() };
        Pairs::begin::<M>(&self.job, &self.source, Vec::new())
    }

    /// As [`Self::map`], with a dataset or counter for each `#[side]` argument of `M`; several go in a tuple.
    pub fn map_with<M>(&self, side: impl Gives<M::Source>) -> Mapped<M>
    where
        M: Mapper<Input<'static>: Data<Shape: Reads<K, V>>, Key<'static>: Data, Value<'static>: Data>,
        M: TakesSide,
    {
        Pairs::begin::<M>(&self.job, &self.source, side.sources())
    }

    /// Begins a stage with these pairs as they are.
    pub fn pairs(&self) -> Pairs<K, V>
    where
        K: Data + 'static,
        V: Data + 'static,
    {
        Pairs::begin::<Identity<K, V>>(&self.job, &self.source, Vec::new())
    }

    /// These pairs as rows, with the columns that an output would have.
    pub fn table(&self) -> Table {
        Table::read(&self.job, &self.source, &[], None)
    }

    /// What the stage that made this dataset gave to `emit_to(name, …)`.
    #[track_caller]
    pub fn named_output(&self, name: &str) -> Self {
        Self::new(&self.job, Source::Stage { stage: self.stage(), output: name.into() })
    }

    /// What the stage that made this dataset gave to `task::count(name, …)`.
    #[track_caller]
    pub fn counter(&self, name: &str) -> Counter {
        Counter(SideSource::Counter { stage: self.stage(), counter: name.into() })
    }

    #[track_caller]
    fn stage(&self) -> usize {
        match self.source {
            Source::Stage { stage, .. } => stage,
            _ => panic!("the dataset of a loop has no counters or named outputs of its own"),
        }
    }

    /// Runs the stages of `round` again and again: first on this dataset, then on the result of the round before.
    /// Gives the result of the first round that leaves `counter` at zero. The job fails if `most_rounds` do not.
    ///
    /// `round` may also read earlier datasets, which are made only once. Loops do not nest.
    #[track_caller]
    pub fn repeat_until_zero(
        &self,
        counter: &str,
        most_rounds: u32,
        round: impl FnOnce(&Self) -> Self,
    ) -> Self {
        let count_stages = || self.job.graph.borrow().stages.len();
        let count_loops = || self.job.graph.borrow().loops.len();
        let first = count_stages();
        let index = count_loops();
        let current = Self::new(&self.job, Source::Loop(index));
        let next = round(&current);
        assert!(count_loops() == index, "loops do not nest");
        assert!(count_stages() > first, "a loop needs at least one stage");
        let repeated = Loop {
            stages: first..count_stages(),
            start: self.source.clone(),
            next: next.source,
            until_zero: counter.into(),
            most_rounds,
        };
        self.job.graph.borrow_mut().loops.push(repeated);
        current
    }

    /// Makes this the job's main output: standard output, or the part files.
    #[track_caller]
    pub fn output(&self) {
        self.output_as("");
    }

    /// Writes this beside the main output, to files that start with `name`.
    #[track_caller]
    pub fn output_as(&self, name: &str) {
        self.job.graph.borrow_mut().add_output(name, self.source.clone());
    }
}

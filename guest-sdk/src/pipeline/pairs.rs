//! A stage while it is described: its mappers, and then what happens to their pairs.

use std::marker::PhantomData;

use super::fit::{SameKey, SameValue, Shape};
use super::graph::{Read, ReducerRole, SideSource, Source, Stage};
use super::identity::Identity;
use super::side::{Gives, TakesSide};
use super::{Dataset, Either, Pipeline};
use crate::combiner::start_combiner;
use crate::data::Data;
use crate::describe::{Field, PairType, Type};
use crate::fold::Folder;
use crate::function::needs_no_side;
use crate::mapper::NamedMapper;
use crate::output::Tags;
use crate::partitioner::start_partitioner;
use crate::{Combiner, Mapper, Partitioner, Reducer, Setup};

/// The dataset that `R` emits.
type Reduced<R> =
    Dataset<Shape<<R as Reducer>::OutputKey<'static>>, Shape<<R as Reducer>::OutputValue<'static>>>;

/// What the mappers of a stage emit. The stage ends with [`Self::reduce`], [`Self::sort`] or [`Self::map_only`].
#[must_use = "a stage ends with `reduce`, `sort` or `map_only`"]
pub struct Pairs<K, V> {
    job: Pipeline,
    stage: Stage,
    name: Option<String>,
    pair: PhantomData<(K, V)>,
}

/// The name of a function or type, less its path and arguments.
pub(crate) fn short_name<T>() -> String {
    let path = std::any::type_name::<T>().split('<').next().unwrap_or_default();
    path.rsplit("::").next().unwrap_or_default().into()
}

impl<K, V> Pairs<K, V> {
    pub(super) fn begin<M: Mapper>(job: &Pipeline, source: &Source, sides: Vec<SideSource>) -> Self {
        let read = Read {
            source: source.clone(),
            mapper: NamedMapper::of::<M>(""),
            #[cfg(not(target_family = "wasm"))]
            input: <M::Input<'_> as crate::Record>::describe(),
            tags: Tags::new(),
        };
        let stage = Stage::new(short_name::<M>(), read, PairType::of_mapper::<M>());
        let mut pairs = Self { job: job.share(), stage, name: None, pair: PhantomData };
        pairs.give::<M>(sides);
        pairs
    }

    fn give<T: Setup>(&mut self, sides: Vec<SideSource>) {
        for (name, source) in T::SIDES.iter().zip(sides) {
            self.stage.add_file(name, source);
        }
    }

    /// Names the stage in progress, errors and reports. Otherwise it is named after its reducer or mapper.
    pub fn named(mut self, name: &str) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Adds the pairs of another mapper. In each group, their values come after these.
    #[track_caller]
    pub fn merge<K2: SameKey<K>, V2: SameValue<V>>(mut self, other: Pairs<K2, V2>) -> Self {
        self.stage.add_reads(other.stage);
        self
    }

    /// Brings these pairs and others with the same keys to one reducer, which gets values of [`Either`] type. In
    /// each group the left values come first, so put on the left what the reducer must hold in memory.
    #[track_caller]
    pub fn join<K2: SameKey<K>, V2>(self, other: Pairs<K2, V2>) -> Pairs<K, Either<V, V2>> {
        let (mut left, mut right) = (self.stage, other.stage);
        left.reads.iter_mut().for_each(|read| read.tags.insert(0, 0));
        right.reads.iter_mut().for_each(|read| read.tags.insert(0, 1));
        let variants =
            [Field::plain("Left", left.mapped.value), Field::plain("Right", right.mapped.value.clone())];
        left.mapped.value = Type::named("enum", "Either", &variants);
        left.add_reads(right);
        Pairs { job: self.job, stage: left, name: self.name, pair: PhantomData }
    }

    /// Folds the values of each key with `C` before they are shuffled.
    pub fn combine<C: Combiner<Value: Data<Shape: SameValue<V>>>>(mut self) -> Self {
        self.stage.combiner = Some(start_combiner::<C>);
        self.stage.folder = Some(Folder::of::<C>());
        self.stage.parameters.extend(C::PARAMETERS);
        self
    }

    /// Chooses the reducer of each pair with `P`.
    pub fn partition<P>(mut self) -> Self
    where
        P: Partitioner<Key<'static>: Data<Shape: SameKey<K>>, Value<'static>: Data<Shape: SameValue<V>>>,
    {
        self.stage.partitioner = Some(start_partitioner::<P>);
        self.stage.parameters.extend(P::PARAMETERS);
        self
    }

    /// Fixes the number of reducers, whatever `-r` says. One reducer sees all keys, in order.
    pub fn reducers(mut self, count: u32) -> Self {
        self.stage.reducers = Some(count);
        self
    }

    /// Keeps the partitions in order among themselves, as `--total-order` does.
    pub fn total_order(mut self) -> Self {
        self.stage.total_order = true;
        self
    }

    /// Ends the stage: sorts and groups the pairs, and reduces them with `R`.
    pub fn reduce<R>(self) -> Reduced<R>
    where
        R: Reducer<Key<'static>: Data<Shape: SameKey<K>>, Value<'static>: Data<Shape: SameValue<V>>>,
        R: Reducer<OutputKey<'static>: Data, OutputValue<'static>: Data>,
    {
        const { needs_no_side::<R>() };
        self.end_with::<R, _, _>(short_name::<R>())
    }

    /// As [`Self::reduce`], with a dataset or counter for each `#[side]` argument of `R`; several go in a tuple.
    pub fn reduce_with<R>(mut self, side: impl Gives<R::Source>) -> Reduced<R>
    where
        R: Reducer<Key<'static>: Data<Shape: SameKey<K>>, Value<'static>: Data<Shape: SameValue<V>>>,
        R: Reducer<OutputKey<'static>: Data, OutputValue<'static>: Data> + TakesSide,
    {
        self.give::<R>(side.sources());
        self.end_with::<R, _, _>(short_name::<R>())
    }

    /// Ends the stage with the pairs sorted by key. As for a reducer, secondary fields are those of the first
    /// pair of their group.
    pub fn sort(self) -> Dataset<K, V>
    where
        K: Data + 'static,
        V: Data + 'static,
    {
        self.end_with::<Identity<K, V>, _, _>("sort".into())
    }

    /// Ends the stage with no shuffle: the pairs stay in the order of the input.
    #[track_caller]
    pub fn map_only(self) -> Dataset<K, V> {
        assert!(self.stage.only_maps(), "a map-only stage has no combiner, partitioner or reducers");
        self.end()
    }

    fn end_with<R: Reducer, K2, V2>(mut self, name: String) -> Dataset<K2, V2> {
        self.stage.reducer = Some(ReducerRole::of::<R>());
        self.stage.parameters.extend(R::PARAMETERS);
        self.stage.name = name;
        self.end()
    }

    fn end<K2, V2>(mut self) -> Dataset<K2, V2> {
        self.stage.name = self.name.unwrap_or(self.stage.name);
        let stage = self.job.graph.borrow_mut().add(self.stage);
        Dataset::new(&self.job, Source::Stage { stage, output: String::new() })
    }
}

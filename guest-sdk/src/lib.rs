//! Write MapReduce jobs for mrhost.
//!
//! A job is a few functions, marked [`mapper`](macro@mapper), [`combiner`](macro@combiner),
//! [`partitioner`](macro@partitioner) or [`reducer`](macro@reducer) and named in [`export!`]. What they pass on is
//! any [`Record`](trait@Record). A [`Pipeline`] joins many such stages into one plugin, and has [`Table`]s, which
//! the host joins, groups and sorts. [`task`] has counters and
//! side files, and [`testing`] runs a job under plain `cargo test`.
//!
//! ```
//! use mrhost_sdk::prelude::*;
//!
//! #[mapper]
//! fn by_length(line: &str, out: &mut Output<i64, &str>) {
//!     out.emit(line.len() as i64, line);
//! }
//!
//! export!(mapper: by_length);
//!
//! # fn main() -> Result<()> {
//! let output = mrhost_sdk::testing::Job::new().map::<by_length>(["a line"])?;
//! assert_eq!(output.pairs::<i64, String>(), [(6, "a line".into())]);
//! # Ok(()) }
//! ```
//!
//! Each attribute makes a type of the function's name that implements [`Mapper`], [`Combiner`], [`Partitioner`]
//! or [`Reducer`]. You can also implement those traits yourself.
#![warn(missing_docs)]

// Lets the SDK use its own macros.
extern crate self as mrhost_sdk;

#[cfg(any(test, all(feature = "allocator", target_family = "wasm", not(target_feature = "atomics"))))]
mod allocator;
mod combiner;
mod data;
mod decimal;
mod describe;
mod export;
mod fold;
mod function;
mod group;
#[cfg_attr(target_family = "wasm", path = "host/component.rs")]
#[cfg_attr(not(target_family = "wasm"), path = "host/native.rs")]
mod host;
mod input;
mod mapper;
#[cfg(any(test, target_family = "wasm"))]
mod multiply;
mod output;
mod partitioner;
pub mod pipeline;
mod record;
mod reducer;
mod rest;
mod setup;
pub mod table;
pub mod task;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
mod time;
mod window;
mod words;

pub use anyhow::{Context, Error, Result, anyhow, bail, ensure};
pub use combiner::Combiner;
pub use decimal::Decimal;
pub use group::Group;
pub use mapper::{MapOutput, Mapper};
/// Makes a struct or enum a [`Record`](trait@Record): an input row, a key or a value.
///
/// As a key it is ordered by its fields, first to last. A field takes these options:
///
/// | `#[record(…)]` | meaning |
/// |---|---|
/// | `descending` | In a key, the largest comes first. |
/// | `secondary` | In a key, orders the values of a group and plays no part in grouping or partitioning. Such fields come last. |
/// | `default`, `default = EXPRESSION` | What an empty cell or a missing column stands for. |
/// | `name = "TEXT"` | The name of the column, where it is not the field's. |
///
/// ```
/// # use mrhost_sdk::prelude::*;
/// #[derive(Record)]
/// struct Visit<'a> {
///     client: &'a str,
///     #[record(secondary, descending)]
///     time: Timestamp,
/// }
/// ```
pub use mrhost_sdk_derive::Record;
/// Makes a function a [`Combiner`]: `fn add(total: &mut V, next: V)`.
///
/// It takes the further arguments `#[parameter]` and `#[state]` of a [`mapper`](macro@mapper).
pub use mrhost_sdk_derive::combiner;
/// Makes a function a [`Mapper`]: `fn name(input: I, out: &mut Output<K, V>)`, which may return `Result<()>`.
///
/// After `out` come any further arguments, each made once for a task:
///
/// | argument | is |
/// |---|---|
/// | `#[parameter(help = "…", default = 10)] n: T` | the value of `-D n=…`, as any `T` or `&T` that implements `FromStr`, or `&str` |
/// | `#[state] seen: &mut T` | a value kept from call to call, made by `Default` or [`Setup`] |
/// | `#[state] table: &T` | the same, only read |
/// | `#[side] centres: &T` | an earlier stage's result or counter; see [`pipeline::Side`] |
///
/// The attribute takes `finish = FUNCTION`, which is called after the last record with `out` and the further
/// arguments. It also takes the constants of [`Mapper`], in lower case: `#[mapper(reducers = 0, whole_files)]`.
///
/// Keep state only in `#[state]` arguments. A function with none, and no `finish`, is [`Mapper::REUSABLE`]. One whose
/// state is only a table, such as a side file, says `#[mapper(reusable)]`.
///
/// ```
/// # use mrhost_sdk::prelude::*;
/// #[mapper(finish = report)]
/// fn count_long(
///     line: &str,
///     _out: &mut Output<(), u64>,
///     #[parameter(help = "the shortest line that counts", default = 80)] least: usize,
///     #[state] long: &mut u64,
/// ) {
///     *long += u64::from(line.len() >= least);
/// }
///
/// fn report(out: &mut Output<(), u64>, _least: usize, long: &mut u64) {
///     out.emit((), *long);
/// }
///
/// # fn main() -> Result<()> {
/// let job = mrhost_sdk::testing::Job::new().parameter("least", 2);
/// assert_eq!(job.map::<count_long>(["a", "bb", "ccc"])?.pairs::<(), u64>(), [((), 2)]);
/// # Ok(()) }
/// ```
pub use mrhost_sdk_derive::mapper;
/// Makes a function a [`Partitioner`]: `fn name(key: K, value: V, reducers: u32) -> u32`, or `Result<u32>`.
///
/// It takes the further arguments `#[parameter]` and `#[state]` of a [`mapper`](macro@mapper), and the option
/// `reducers`.
pub use mrhost_sdk_derive::partitioner;
/// Makes a function a [`Reducer`]: `fn name(key: K, values: Group<V>, out: &mut Output<K2, V2>)`, which may return
/// `Result<()>`.
///
/// It takes the further arguments of a [`mapper`](macro@mapper), `finish`, and the constants of [`Reducer`] in
/// lower case: `#[reducer(combines)]`. With no `#[state]` that is `&mut`, and no `finish`, it is
/// [`Reducer::STATELESS`] and runs on all cores.
pub use mrhost_sdk_derive::reducer;
pub use output::Output;
pub use partitioner::Partitioner;
pub use pipeline::{Dataset, Either, Pipeline};
pub use record::Record;
pub use reducer::{ReduceOutput, Reducer, Values};
pub use rest::Rest;
pub use setup::{Parameter, Setup};
pub use table::Table;
pub use time::{Date, Timestamp};
pub use words::words;

/// All that most jobs need.
pub mod prelude {
    pub use crate::table::{Accumulator, Aggregate, Join, Members, Rows, Table};
    pub use crate::{
        Combiner, Context, Dataset, Date, Decimal, Either, Group, MapOutput, Mapper, Output, Parameter,
        Partitioner, Pipeline, Record, ReduceOutput, Reducer, Rest, Result, Setup, Timestamp, Values, bail,
        ensure, export, log, task, words,
    };
    pub use mrhost_sdk_derive::{combiner, mapper, partitioner, reducer};
}

/// What the macros expand to. It is not part of the SDK's interface.
#[doc(hidden)]
pub mod __private {
    pub use mrhost_wire::{Decoded, Decoder, Encoder, KeyDecoder, Malformed};

    pub use crate::combiner::{CombinerCalls, start_combiner};
    pub use crate::data::Data;
    pub use crate::describe::{Field, Type};
    pub use crate::fold::Folder;
    pub use crate::function::{Returned, Returns, needs_no_side};
    #[cfg(target_family = "wasm")]
    pub use crate::host::{combiner_role, guard, mapper_role, partitioner_role, pipeline_role, reducer_role};
    pub use crate::mapper::{NamedMapper, describe_mappers, run_mappers};
    pub use crate::partitioner::{PartitionerCalls, start_partitioner};
    pub use crate::pipeline::graph::Graph;
    pub use crate::pipeline::side::TakesSide;
    pub use crate::reducer::{describe_reducer, run_reducer};
    pub use crate::setup::all_parameters;
}

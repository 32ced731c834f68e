//! Write MapReduce jobs for mrhost.
//!
//! A job implements any of [`Mapper`], [`Combiner`], [`Partitioner`] and [`Reducer`], and names them in
//! [`export!`]. What they pass on is any [`Record`]. [`task`] has parameters, counters and side files,
//! and [`testing`] runs a job under plain `cargo test`.
//!
//! ```
//! use mrhost_sdk::prelude::*;
//!
//! #[derive(Default)]
//! struct LineLengths;
//!
//! impl Mapper for LineLengths {
//!     type Input<'a> = &'a str;
//!     type Key<'a> = i64;
//!     type Value<'a> = &'a str;
//!
//!     fn map(&mut self, line: &str, out: &mut MapOutput<Self>) -> Result<()> {
//!         out.emit(line.len() as i64, line);
//!         Ok(())
//!     }
//! }
//!
//! export!(mapper: LineLengths);
//!
//! # fn main() -> Result<()> {
//! let output = mrhost_sdk::testing::Job::new().map::<LineLengths>(["a line"])?;
//! assert_eq!(output.pairs::<i64, String>(), [(6, "a line".into())]);
//! # Ok(()) }
//! ```
#![warn(missing_docs)]

mod combiner;
mod decimal;
mod describe;
mod export;
#[cfg_attr(target_family = "wasm", path = "host/component.rs")]
#[cfg_attr(not(target_family = "wasm"), path = "host/native.rs")]
mod host;
mod mapper;
mod output;
mod partitioner;
mod record;
mod reducer;
mod setup;
pub mod task;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
mod time;
mod window;
mod words;

pub use anyhow::{Context, Error, Result, anyhow, bail, ensure};
pub use combiner::Combiner;
pub use decimal::Decimal;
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
///
/// ```compile_fail
/// # use mrhost_sdk::prelude::*;
/// #[derive(Record)]
/// struct Backwards {
///     #[record(secondary)]
///     time: i64,
///     client: i64,
/// }
/// ```
pub use mrhost_sdk_derive::Record;
pub use partitioner::Partitioner;
pub use record::Record;
pub use reducer::{ReduceOutput, Reducer, Values};
pub use setup::{Parameter, Setup};
pub use time::{Date, Timestamp};
pub use words::words;

/// All that most jobs need.
pub mod prelude {
    pub use crate::{
        Combiner, Context, Date, Decimal, MapOutput, Mapper, Parameter, Partitioner, Record, ReduceOutput,
        Reducer, Result, Setup, Timestamp, Values, bail, ensure, export, log, task, words,
    };
}

/// What the macros expand to. It is not part of the SDK's interface.
#[doc(hidden)]
pub mod __private {
    pub use mrhost_wire::{Decoded, Decoder, Encoder, KeyDecoder, Malformed};

    pub use crate::combiner::Folding;
    pub use crate::describe::{Field, Type};
    #[cfg(target_family = "wasm")]
    pub use crate::host::{combiner_role, guard, mapper_role, partitioner_role, reducer_role};
    pub use crate::mapper::{NamedMapper, describe_mappers, run_mappers};
    pub use crate::partitioner::Partitioning;
    pub use crate::reducer::{describe_reducer, run_reducer};
}

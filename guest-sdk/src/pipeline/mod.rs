//! Jobs of several stages, in one plugin.
//!
//! A function of a [`Pipeline`] describes the stages; it runs no data itself. Mapping an [`Input`] or a [`Dataset`]
//! begins a stage, as [`Pairs`]. Reducing them ends it, and gives the next dataset. Stages whose types do not fit
//! do not compile.
//!
//! ```
//! use mrhost_sdk::prelude::*;
//!
//! #[mapper]
//! fn split(line: &str, out: &mut Output<&str, i64>) {
//!     for word in words(line) {
//!         task::count("words", 1);
//!         out.emit(word, 1);
//!     }
//! }
//!
//! #[reducer(combines)]
//! fn sum(word: &str, counts: Group<i64>, out: &mut Output<&str, i64>) {
//!     out.emit(word, counts.sum());
//! }
//!
//! #[mapper]
//! fn share((word, count): (&str, i64), out: &mut Output<&str, f64>, #[side] total: i64) {
//!     out.emit(word, count as f64 / total as f64);
//! }
//!
//! fn shares(job: &Pipeline) {
//!     let counts = job.input().map::<split>().reduce::<sum>();
//!     counts.map_with::<share>(&counts.counter("words")).map_only().output();
//! }
//!
//! export!(pipeline: shares);
//!
//! # fn main() -> Result<()> {
//! let output = mrhost_sdk::testing::Job::new().input(["b a b b"]).pipeline(shares)?;
//! assert_eq!(output.pairs::<String, f64>(), [("a".into(), 0.25), ("b".into(), 0.75)]);
//! # Ok(()) }
//! ```

mod dataset;
mod fit;
pub(crate) mod graph;
mod identity;
mod json;
mod pairs;
pub(crate) mod side;

use std::cell::RefCell;
use std::rc::Rc;

pub use dataset::{Counter, Dataset, Input};
use graph::{Graph, Source};
pub use pairs::Pairs;
pub(crate) use pairs::short_name;
pub use side::Side;

use crate::{Record, Table};

/// The stages of a plugin, while its function describes them.
pub struct Pipeline {
    pub(crate) graph: Rc<RefCell<Graph>>,
}

impl Pipeline {
    /// The files that are the job's plain arguments.
    pub fn input(&self) -> Input {
        self.named_input("")
    }

    /// The files of `--input NAME=PATH`.
    pub fn named_input(&self, name: &str) -> Input {
        Input { job: self.share(), source: Source::Input(name.into()) }
    }

    /// The rows of the job's plain arguments.
    pub fn table(&self) -> Table {
        self.named_table("")
    }

    /// The rows of `--input NAME=PATH`.
    pub fn named_table(&self, name: &str) -> Table {
        self.named_input(name).table(&[], None)
    }

    /// Gives `$NAME` in expressions a value for when `-D NAME=…` does not.
    pub fn defaults(&self, defaults: &[(&str, &str)]) {
        let owned = defaults.iter().map(|&(name, value)| (name.into(), value.into()));
        self.graph.borrow_mut().defaults.extend(owned);
    }

    pub(crate) fn share(&self) -> Self {
        Self { graph: self.graph.clone() }
    }
}

/// A value of a [join](Pairs::join). In each group, all the left values come before the right ones.
#[derive(Record, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Either<L, R> {
    /// From the pairs on which `join` was called.
    Left(L),
    /// From its argument.
    Right(R),
}

impl<L, R> Either<L, R> {
    /// The value, if it is from the left.
    pub fn left(self) -> Option<L> {
        if let Self::Left(value) = self { Some(value) } else { None }
    }

    /// The value, if it is from the right.
    pub fn right(self) -> Option<R> {
        if let Self::Right(value) = self { Some(value) } else { None }
    }
}

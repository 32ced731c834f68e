//! Tables: rows with named columns. The host joins, groups and sorts them, and only closures run in the plugin.
//!
//! ```
//! use mrhost_sdk::prelude::*;
//!
//! #[derive(Record)]
//! struct Comment<'a> {
//!     text: &'a str,
//! }
//!
//! fn shouting(job: &Pipeline) {
//!     job.table()
//!         .filter("day >= date '2026-01-01'")
//!         .filter(|row: Comment| !row.text.contains(char::is_lowercase))
//!         .group_by(["author"])
//!         .aggregate([("comments", "count(*)")])
//!         .sort(["comments desc"])
//!         .limit(10)
//!         .output();
//! }
//!
//! export!(pipeline: shouting);
//! # fn main() {}
//! ```
//!
//! Expressions are SQL text; `docs/tables.md` has their rules. A closure takes a struct whose fields name the columns
//! that it needs.

mod function;
mod groups;
mod rows;

use std::fmt::Display;

pub(crate) use function::Function;
pub use function::Value;
pub use groups::{Accumulator, Aggregate, Groups, Members};
pub use rows::Rows;

use crate::Pipeline;
use crate::data::Data;
use crate::describe::{array, optional, quoted};
use crate::function::Returned;
use crate::pipeline::Input;
use crate::pipeline::graph::Source;
use function::{Closure, FlatClosure};

/// Rows with named columns. Each method gives a new table, and nothing runs until the job does.
#[must_use = "a table does nothing until it is output"]
pub struct Table {
    job: Pipeline,
    step: usize,
}

/// Which rows a join keeps. A null matches nothing.
#[derive(Clone, Copy, Debug)]
pub enum Join {
    /// Each pair of rows that match.
    Inner,
    /// Those, and the left rows that have no match.
    Left,
    /// Those, and the right rows that have no match.
    Right,
    /// Those, and all rows that have no match.
    Full,
    /// The left rows that have a match.
    Semi,
    /// The left rows that have none.
    Anti,
}

impl Clone for Table {
    fn clone(&self) -> Self {
        Self { job: self.job.share(), step: self.step }
    }
}

fn texts(texts: impl IntoIterator<Item: AsRef<str>>) -> String {
    array(texts.into_iter().map(|text| quoted(text.as_ref())))
}

pub(crate) fn pairs(pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> String {
    array(pairs.into_iter().map(|(left, right)| texts([left.as_ref(), right.as_ref()])))
}

impl Table {
    pub(crate) fn read(job: &Pipeline, source: &Source, types: &[(&str, &str)], sample: Option<u64>) -> Self {
        let dataset = job.graph.borrow().source_json(source);
        let (types, sample) = (pairs(types.iter().copied()), optional(sample));
        Self::add(job, "read", &[], format_args!(r#""dataset":{dataset},"types":{types},"sample":{sample}"#))
    }

    /// `members` are those of the step's JSON.
    fn add(job: &Pipeline, name: &str, from: &[&Table], members: impl Display) -> Self {
        let from = array(from.iter().map(|table| table.step.to_string()));
        let steps = &mut job.graph.borrow_mut().steps;
        let members = members.to_string();
        let comma = if members.is_empty() { "" } else { "," };
        steps.push(format!(r#"{{"step":"{name}","from":{from}{comma}{members}}}"#));
        Self { job: job.share(), step: steps.len() - 1 }
    }

    fn then(&self, name: &str, members: impl Display) -> Self {
        Self::add(&self.job, name, &[self], members)
    }

    /// Keeps only these columns, in this order.
    pub fn select(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let columns = array(names.into_iter().map(|name| format!("[{},null]", quoted(name.as_ref()))));
        self.then("select", format_args!(r#""columns":{columns}"#))
    }

    /// Adds columns, or replaces those of the same names. Each is SQL text or a closure.
    pub fn with_columns<M>(
        &self,
        columns: impl IntoIterator<Item = (impl AsRef<str>, impl Value<M>)>,
    ) -> Self {
        let columns = columns
            .into_iter()
            .map(|(name, value)| format!("[{},{}]", quoted(name.as_ref()), value.describe(&self.job)));
        self.then("with_columns", format_args!(r#""columns":{}"#, array(columns)))
    }

    /// Leaves out these columns.
    pub fn drop(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.then("drop", format_args!(r#""names":{}"#, texts(names)))
    }

    /// Keeps the rows for which SQL text or a closure is true.
    pub fn filter<M>(&self, condition: impl Value<M>) -> Self {
        self.then("filter", format_args!(r#""condition":{}"#, condition.describe(&self.job)))
    }

    /// As [`Self::filter`], and writes the other rows to the output `rejects`.
    pub fn filter_with_rejects<M>(&self, condition: impl Value<M>, rejects: &str) -> Self {
        let condition = condition.describe(&self.job);
        self.then("filter", format_args!(r#""condition":{condition},"rejects":{}"#, quoted(rejects)))
    }

    /// Replaces each row with the struct that `function` makes of it. Only a named function can borrow from its row.
    pub fn map<M>(&self, function: impl Closure<M>) -> Self {
        self.then("map", format_args!(r#""function":{}"#, function.register(&self.job)))
    }

    /// Replaces each row with any number: `|row: In, out: &mut Rows<Out>| out.emit(…)`.
    pub fn flat_map<M>(&self, function: impl FlatClosure<M>) -> Self {
        self.then("map", format_args!(r#""function":{}"#, function.register(&self.job)))
    }

    /// As [`Self::flat_map`], for up to `size` rows at once.
    pub fn map_batches<R, T, U, F>(&self, size: u64, function: F) -> Self
    where
        R: for<'a> crate::Record<'a> + 'static,
        T: Data + 'static,
        U: Returned<()>,
        F: Fn(Vec<R>, &mut Rows<T>) -> U + 'static,
    {
        let function = Function::of_batches(function).register::<F>(&self.job);
        self.then("map", format_args!(r#""function":{function},"size":{size}"#))
    }

    /// Makes a row for each item of a column of lists.
    pub fn explode(&self, name: &str) -> Self {
        self.then("explode", format_args!(r#""name":{}"#, quoted(name)))
    }

    /// These rows, then those of a table with the same columns.
    pub fn union(&self, other: &Table) -> Self {
        Self::add(&self.job, "union", &[self, other], "")
    }

    /// The first rows.
    pub fn limit(&self, rows: u64) -> Self {
        self.then("limit", format_args!(r#""rows":{rows}"#))
    }

    /// Keeps each row with that probability.
    #[track_caller]
    pub fn sample(&self, fraction: f64, seed: u64) -> Self {
        assert!((0.0..=1.0).contains(&fraction), "a fraction is from 0 to 1");
        self.then("sample", format_args!(r#""fraction":{fraction:?},"seed":{seed}"#))
    }

    /// Pairs the rows that agree in the columns `on`, each a left and a right name.
    pub fn join<'n>(
        &self,
        other: &Table,
        on: impl IntoIterator<Item = (&'n str, &'n str)>,
        how: Join,
    ) -> Self {
        let how = format!("{how:?}").to_lowercase();
        Self::add(&self.job, "join", &[self, other], format_args!(r#""on":{},"how":"{how}""#, pairs(on)))
    }

    /// The groups of the rows that agree in these columns.
    pub fn group_by(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Groups {
        Groups { table: self.clone(), keys: texts(names) }
    }

    /// One row, of aggregates over all rows.
    pub fn aggregate<'n>(&self, columns: impl IntoIterator<Item = (&'n str, impl Into<Aggregate>)>) -> Self {
        self.group_by([""; 0]).aggregate(columns)
    }

    /// Keeps the first of the rows that agree in these columns, or with none in all.
    pub fn distinct<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Self {
        self.then("distinct", format_args!(r#""names":{}"#, texts(names)))
    }

    /// Sorts by terms such as `"x"` and `"x desc"`. Ties keep their order.
    pub fn sort(&self, terms: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.then("sort", format_args!(r#""terms":{}"#, texts(terms)))
    }

    /// Puts the rows in a random order.
    pub fn shuffle(&self, seed: u64) -> Self {
        self.then("shuffle", format_args!(r#""seed":{seed}"#))
    }

    /// Runs another plugin on the rows, in its own sandbox, with these parameters and further named inputs.
    pub fn apply(&self, plugin: &str, parameters: &[(&str, &str)], inputs: &[(&str, &Table)]) -> Self {
        let from: Vec<&Table> = [self].into_iter().chain(inputs.iter().map(|(_, table)| *table)).collect();
        let (plugin, parameters) = (quoted(plugin), pairs(parameters.iter().copied()));
        let inputs = texts(inputs.iter().map(|(name, _)| name));
        let members = format_args!(r#""plugin":{plugin},"parameters":{parameters},"inputs":{inputs}"#);
        Self::add(&self.job, "apply", &from, members)
    }

    /// Gives `round` this table, then its own result, so many times.
    pub fn repeat(&self, rounds: u32, round: impl Fn(&Table) -> Table) -> Self {
        (0..rounds).fold(self.clone(), |table, _| round(&table))
    }

    /// These rows as the input of a stage of roles, whose mapper takes them as it would those of a file.
    pub fn records(&self) -> Input {
        Input { job: self.job.share(), source: Source::Table(self.step) }
    }

    /// Makes this the job's main output.
    #[track_caller]
    pub fn output(&self) {
        self.output_as("");
    }

    /// Writes this beside the main output, to the folder `_NAME`.
    #[track_caller]
    pub fn output_as(&self, name: &str) {
        self.job.graph.borrow_mut().add_output(name, Source::Table(self.step));
    }
}

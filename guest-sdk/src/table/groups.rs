//! The groups of a table: aggregates, the best rows of each, and functions of a whole group.

use std::collections::VecDeque;

use super::function::{Function, batches, each_row, owned_rows};
use super::rows::{Rows, Values};
use super::{Table, texts};
use crate::data::Data;
use crate::describe::{array, quoted};
use crate::function::Returned;
use crate::{Context, Pipeline, Record, Result};

/// The rows of a table that agree in some columns. Groups come in the order of their keys.
#[must_use = "groups do nothing until they are aggregated or mapped"]
pub struct Groups {
    pub(super) table: Table,
    /// As JSON.
    pub(super) keys: String,
}

/// An aggregate of your own. Each group gets a new one, and its rows in the table's order.
pub trait Accumulator: Default + 'static {
    /// A struct whose fields name the columns that it takes.
    type Row: Data + 'static;
    /// The type of its column.
    type Result: for<'a> Record<'a>;

    /// Takes the next row.
    fn add(&mut self, row: <Self::Row as Data>::At<'_>) -> Result<()>;

    /// Called after the last row.
    fn result(self) -> Self::Result;
}

/// A column of [`Groups::aggregate`]: SQL text, or an [`Accumulator`].
pub struct Aggregate(Box<dyn FnOnce(&Pipeline) -> String>);

impl<S: AsRef<str>> From<S> for Aggregate {
    fn from(text: S) -> Self {
        let json = quoted(text.as_ref());
        Self(Box::new(|_| json))
    }
}

impl Aggregate {
    /// The result of an `A` for each group.
    pub fn of<A: Accumulator>() -> Self {
        let function = Function {
            takes: <A::Row as Data>::At::describe(),
            key: Some(<()>::describe()),
            gives: A::Result::describe(),
            run: Box::new(accumulate::<A>),
        };
        Self(Box::new(|job| function.register::<A>(job)))
    }
}

fn accumulate<A: Accumulator>() -> Result<()> {
    let mut values = Values::default();
    let mut open: Option<A> = None;
    for batch in batches() {
        each_row::<(bool, (), A::Row)>(&batch, |_, (is_first, (), row)| {
            if let Some(ended) = open.take_if(|_| is_first) {
                values.push(&ended.result());
                values.send_if_full();
            }
            open.get_or_insert_default().add(row)
        })?;
        values.send();
    }
    if let Some(last) = open {
        values.push(&last.result());
    }
    values.send();
    Ok(())
}

/// The rows of one group. They stream, so a group need not fit in memory.
pub struct Members<'m, R>(&'m mut dyn FnMut() -> Option<R>);

impl<R> Iterator for Members<'_, R> {
    type Item = R;

    #[inline]
    fn next(&mut self) -> Option<R> {
        self.0()
    }
}

/// The rows of all groups, each after whether it is its group's first, and that group's key.
struct Grouped<K, R> {
    waiting: VecDeque<(bool, K, R)>,
    has_ended: bool,
}

impl<K: for<'a> Record<'a>, R: for<'a> Record<'a>> Grouped<K, R> {
    fn next_if(&mut self, is_first: bool) -> Option<(K, R)> {
        if self.waiting.is_empty() && !self.has_ended {
            let rows = batches().next().map(|batch| owned_rows(&batch).expect("the host makes these rows"));
            self.has_ended = rows.is_none();
            self.waiting = rows.unwrap_or_default().into();
        }
        self.waiting.pop_front_if(|next| next.0 == is_first).map(|(_, key, row)| (key, row))
    }
}

impl Groups {
    fn then(&self, name: &str, members: std::fmt::Arguments) -> Table {
        self.table.then(name, format_args!(r#""keys":{},{members}"#, self.keys))
    }

    /// A row for each group, with its keys and these columns, such as `("total", "sum(price)")`.
    pub fn aggregate<'n>(&self, columns: impl IntoIterator<Item = (&'n str, impl Into<Aggregate>)>) -> Table {
        let columns = columns
            .into_iter()
            .map(|(name, value)| format!("[{},{}]", quoted(name), value.into().0(&self.table.job)));
        self.then("aggregate", format_args!(r#""columns":{}"#, array(columns)))
    }

    /// The first rows of each group, when sorted `by` these terms.
    pub fn top(&self, rows: u64, by: impl IntoIterator<Item: AsRef<str>>) -> Table {
        self.then("top", format_args!(r#""rows":{rows},"terms":{}"#, texts(by)))
    }

    /// All that `|key: K, rows: Members<R>, out: &mut Rows<T>|` emits for each group, whose rows it gets sorted by
    /// `order_by`. Several keys are a tuple or a struct. The key and the rows own their text.
    pub fn map_groups<'n, K, R, T, U, F>(
        &self,
        order_by: impl IntoIterator<Item = &'n str>,
        function: F,
    ) -> Table
    where
        K: for<'a> Record<'a>,
        R: for<'a> Record<'a>,
        T: Data + 'static,
        U: Returned<()>,
        F: Fn(K, Members<R>, &mut Rows<T>) -> U + 'static,
    {
        let run = move || {
            let mut grouped = Grouped::<K, R> { waiting: VecDeque::new(), has_ended: false };
            let mut out = Rows::new();
            while let Some((key, first)) = grouped.next_if(true) {
                let mut first = Some(first);
                let mut next = || first.take().or_else(|| Some(grouped.next_if(false)?.1));
                function(key, Members(&mut next), &mut out).into_result().context("in a group")?;
                while next().is_some() {}
                out.values.send_if_full();
            }
            out.values.send();
            Ok(())
        };
        let erased = Function {
            takes: R::describe(),
            key: Some(K::describe()),
            gives: T::At::describe(),
            run: Box::new(run),
        };
        let function = erased.register::<F>(&self.table.job);
        self.then("map_groups", format_args!(r#""terms":{},"function":{function}"#, texts(order_by)))
    }
}

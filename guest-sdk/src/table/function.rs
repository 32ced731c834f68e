//! Closures as the functions of a table's steps, and the loops that feed them.

use super::rows::{Rows, Values};
use crate::data::Data;
use crate::describe::{Type, optional, quoted};
use crate::function::Returned;
use crate::{Context, Error, Pipeline, Record, Result, host, input};

/// A function with its types erased.
pub(crate) struct Function {
    pub(super) takes: Type,
    pub(super) key: Option<Type>,
    pub(super) gives: Type,
    pub run: Box<dyn Fn() -> Result<()>>,
}

/// SQL text, or a closure that takes a struct of columns and gives a record or a `Result` of one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither SQL text nor a function of a row",
    note = "name the type of a closure's row, as in `|row: Order| row.total > 0`, and derive `Record` for it"
)]
pub trait Value<Marker> {
    #[doc(hidden)]
    fn describe(self, job: &Pipeline) -> String;
}

impl Value<()> for &str {
    fn describe(self, _: &Pipeline) -> String {
        quoted(self)
    }
}

impl Value<()> for String {
    fn describe(self, _: &Pipeline) -> String {
        quoted(&self)
    }
}

impl<R, T, F: Closure<(R, T)>> Value<(R, T)> for F {
    fn describe(self, job: &Pipeline) -> String {
        self.register(job)
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a function of a row",
    note = "name the type of a closure's row, as in `|row: Order| …`, and derive `Record` for it and for the result"
)]
pub trait Closure<Marker> {
    /// Adds it to the job, and returns its description.
    fn register(self, job: &Pipeline) -> String;
}

// The first bound only finds `R`. The second has the function take rows of any lifetime.
impl<R, T, F> Closure<(R, T)> for F
where
    R: Data + 'static,
    F: Fn(R) -> T + for<'a> Call<'a, R> + 'static,
{
    fn register(self, job: &Pipeline) -> String {
        Function::of_row::<R, F>(self).register::<F>(job)
    }
}

/// `Fn`, with a name for a result that borrows from the argument.
pub trait Call<'a, R: Data> {
    type Record: Record<'a>;
    fn answer(&self, row: R::At<'a>) -> Result<Self::Record>;
}

impl<'a, R: Data, T: Answer<'a>, F: Fn(R::At<'a>) -> T> Call<'a, R> for F {
    type Record = T::Record;

    #[inline(always)]
    fn answer(&self, row: R::At<'a>) -> Result<T::Record> {
        self(row).into_result()
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a function of a row and its results",
    note = "name the types of a closure's arguments, as in `|row: Order, out: &mut Rows<Item>| …`"
)]
pub trait FlatClosure<Marker> {
    /// Adds it to the job, and returns its description.
    fn register(self, job: &Pipeline) -> String;
}

impl<R: Data + 'static, T: Data + 'static, U: Returned<()>, F> FlatClosure<(R, T, U)> for F
where
    F: Fn(R, &mut Rows<T>) -> U + Fn(R::At<'_>, &mut Rows<T>) -> U + 'static,
{
    fn register(self, job: &Pipeline) -> String {
        Function::of_rows::<R, T, U>(self).register::<F>(job)
    }
}

/// A record, or a `Result` of one.
pub trait Answer<'a> {
    type Record: Record<'a>;
    fn into_result(self) -> Result<Self::Record>;
}

impl<'a, T: Record<'a>> Answer<'a> for T {
    type Record = T;

    #[inline(always)]
    fn into_result(self) -> Result<T> {
        Ok(self)
    }
}

impl<'a, T: Record<'a>, E: Into<Error>> Answer<'a> for Result<T, E> {
    type Record = T;

    #[inline(always)]
    fn into_result(self) -> Result<T> {
        self.map_err(Into::into)
    }
}

/// Calls `each` with the place of each row in its batch, and the row.
#[inline(always)]
pub(super) fn each_row<R: Data>(
    batch: &[u8],
    mut each: impl FnMut(u32, R::At<'_>) -> Result<()>,
) -> Result<()> {
    let mut input = input::open(batch)?;
    for row in 0..input.rows {
        each(row as u32, input.next(row).context("a row does not fit its type")?.1)?;
    }
    Ok(())
}

pub(super) fn batches() -> impl Iterator<Item = Vec<u8>> {
    std::iter::repeat_with(host::read).take_while(|batch| !batch.is_empty())
}

impl Function {
    fn of_row<R: Data + 'static, F: for<'a> Call<'a, R> + 'static>(function: F) -> Self {
        let run = move || {
            let mut values = Values::default();
            for batch in batches() {
                each_row::<R>(&batch, |place, row| {
                    match function.answer(row) {
                        Ok(result) => values.push(&result),
                        Err(error) => host::reject(place, &format!("{error:#}")),
                    }
                    values.send_if_full();
                    Ok(())
                })?;
            }
            values.send();
            Ok(())
        };
        let gives = <F as Call<'static, R>>::Record::describe();
        Self { takes: R::At::describe(), key: None, gives, run: Box::new(run) }
    }

    fn of_rows<R: Data + 'static, T: Data + 'static, U: Returned<()>>(
        function: impl Fn(R::At<'_>, &mut Rows<T>) -> U + 'static,
    ) -> Self {
        let run = move || {
            let mut rows = Rows::new();
            for batch in batches() {
                each_row::<R>(&batch, |place, row| {
                    let (length, sent) = (rows.values.batch.len(), rows.values.sent);
                    if let Err(error) = function(row, &mut rows).into_result() {
                        // What the host has been sent cannot be taken back.
                        if rows.values.sent > sent {
                            return Err(error);
                        }
                        rows.values.batch.truncate(length);
                        host::reject(place, &format!("{error:#}"));
                    }
                    rows.values.send_if_full();
                    Ok(())
                })?;
            }
            rows.values.send();
            Ok(())
        };
        Self { takes: R::At::describe(), key: None, gives: T::At::describe(), run: Box::new(run) }
    }

    pub(super) fn of_batches<R: for<'a> Record<'a>, T: Data + 'static, U: Returned<()>>(
        function: impl Fn(Vec<R>, &mut Rows<T>) -> U + 'static,
    ) -> Self {
        let run = move || {
            let mut all = Vec::new();
            for batch in batches() {
                all.extend(owned_rows::<R>(&batch)?);
            }
            let mut rows = Rows::new();
            function(all, &mut rows).into_result()?;
            rows.values.send();
            Ok(())
        };
        Self { takes: R::describe(), key: None, gives: T::At::describe(), run: Box::new(run) }
    }

    /// Adds it to the job under the name of `F`, and returns its description.
    pub(super) fn register<F>(self, job: &Pipeline) -> String {
        let functions = &mut job.graph.borrow_mut().functions;
        let number = functions.len();
        let name = match crate::pipeline::short_name::<F>() {
            name if name.starts_with('{') => format!("closure {}", number + 1),
            name => name,
        };
        let (name, key) = (quoted(&name), optional(self.key.as_ref()));
        let types = format!(r#""takes":{},"key":{key},"gives":{}"#, self.takes, self.gives);
        functions.push(self);
        format!(r#"{{"number":{number},"name":{name},{types},"batches":"columns"}}"#)
    }
}

pub(super) fn owned_rows<R: for<'a> Record<'a>>(batch: &[u8]) -> Result<Vec<R>> {
    let mut input = input::open(batch)?;
    (0..input.rows).map(|row| Ok(input.next(row).context("a row does not fit its type")?.1)).collect()
}

//! The reducer, and the loop that feeds it.

use mrhost_wire::Buffer;

use crate::data::role_type;
use crate::describe::{self, optional, quoted};
use crate::group::{Group, Groups};
use crate::output::{Output, Sink};
use crate::record::read_key;
use crate::{Record, Result, Setup, host};

/// Turns each key and its values into any number of pairs. Each partition gets a new one, and its keys in order.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is used as a reducer but is not one",
    note = "put `#[reducer]` on a function, or write `impl Reducer for {Self}`"
)]
pub trait Reducer: Setup {
    /// The mapper's key.
    type Key<'a>: Record<'a>;
    /// The mapper's value.
    type Value<'a>: Record<'a>;
    /// The first half of a line of output.
    type OutputKey<'a>: Record<'a>;
    /// The second half; `()` for nothing.
    type OutputValue<'a>: Record<'a>;

    /// How many reducers the job has unless `-r` says otherwise.
    const REDUCERS: Option<u32> = None;
    /// A promise that one key's output depends on no other key, and that set-up and finish emit and count
    /// nothing. The host may then share a partition among several instances, and so among cores.
    const STATELESS: bool = false;
    /// Whether this is also the job's combiner. Its output types must then equal its input types, and it
    /// must emit the key that it was given.
    const COMBINES: bool = false;
    /// How the output is written unless `--output-format` says otherwise, in the words of that flag.
    const OUTPUT_FORMAT: Option<&str> = None;

    /// Reduces one group. If the key has secondary fields, they are those of the first value.
    fn reduce(
        &mut self,
        key: Self::Key<'_>,
        values: Values<Self>,
        out: &mut ReduceOutput<Self>,
    ) -> Result<()>;

    /// Runs after the last group of the partition, even of an empty one.
    fn finish(&mut self, out: &mut ReduceOutput<Self>) -> Result<()> {
        let _ = out;
        Ok(())
    }
}

/// The [`Output`] of a [`Reducer`].
pub type ReduceOutput<'o, R> = Output<'o, OutputKeyOf<R>, OutputValueOf<R>>;

/// The [`Group`] of a [`Reducer`].
pub type Values<'g, R> = Group<'g, ValueOf<R>>;

role_type!(ValueOf, Reducer, Value);
role_type!(OutputKeyOf, Reducer, OutputKey);
role_type!(OutputValueOf, Reducer, OutputValue);

impl<R: Reducer> ReduceOutput<'_, R> {
    #[doc(hidden)]
    #[inline(always)]
    pub fn plain<'k, 'v>(&mut self) -> Output<'_, R::OutputKey<'k>, R::OutputValue<'v>> {
        Output::of_reducer(self.sink)
    }
}

impl<'g, R: Reducer> Values<'g, R> {
    #[doc(hidden)]
    #[inline(always)]
    pub fn plain<'v>(self) -> Group<'g, R::Value<'v>> {
        Group::new(self.groups)
    }
}

impl<R: for<'a> Reducer<Value<'a> = V>, V> Iterator for Values<'_, R> {
    type Item = V;

    #[inline(always)]
    fn next(&mut self) -> Option<V> {
        self.next_borrowed()
    }
}

/// The description of `R`.
pub fn describe_reducer<R: Reducer>() -> String {
    let members = format!(
        r#""key":{},"value":{},"output_key":{},"output_value":{},"stateless":{},"combines":{},"output_format":{}"#,
        R::Key::describe(),
        R::Value::describe(),
        R::OutputKey::describe(),
        R::OutputValue::describe(),
        R::STATELESS,
        R::COMBINES,
        optional(R::OUTPUT_FORMAT.map(quoted)),
    );
    describe::role_of::<R>(R::REDUCERS, members)
}

/// Runs `R` over all that the host has for it.
pub fn run_reducer<R: Reducer>() -> Result<()> {
    let mut reducer = R::setup()?;
    let is_combiner = host::property("role").as_deref() == Some("combiner");
    let mut sink = Sink::default();
    let mut groups = Groups::default();
    let mut key = Buffer::new();
    while let Some(bytes) = groups.key() {
        key.clear();
        key.put(bytes);
        if is_combiner {
            sink.require_key(bytes);
        }
        reducer.reduce(read_key(&mut key)?, Group::new(&mut groups), &mut Output::of_reducer(&mut sink))?;
        while groups.value().is_some() {}
    }
    reducer.finish(&mut Output::of_reducer(&mut sink))?;
    sink.finish()
}

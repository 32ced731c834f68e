//! The reducer, and the iterator over a group.

use std::marker::PhantomData;

use mrhost_wire::{Buffer, batch};

use crate::describe::{self, optional, quoted};
use crate::output::Output;
use crate::record::{read_key, read_value, write_key};
use crate::{Record, Result, Setup, host};

/// Turns each key and its values into any number of pairs. Each partition gets a new one, and its keys in order.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is used as a reducer but is not one",
    note = "write `impl Reducer for {Self}`"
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

/// Takes the pairs of a [`Reducer`].
pub struct ReduceOutput<R> {
    output: Output,
    /// As a combiner: the key of the group, and room to encode another beside it.
    combining: Option<(Buffer, Buffer)>,
    reducer: PhantomData<R>,
}

impl<R: Reducer> ReduceOutput<R> {
    /// Emits a pair.
    #[inline(always)]
    pub fn emit(&mut self, key: R::OutputKey<'_>, value: R::OutputValue<'_>) {
        if let Some((given, emitted)) = &mut self.combining {
            emitted.clear();
            write_key(&key, emitted);
            assert!(**given == **emitted, "a combiner cannot change the key");
        }
        self.output.emit(&key, &value);
    }

    /// Writes a pair to the file `NAME-r-00000` beside the parts.
    pub fn emit_to(&mut self, name: &str, key: R::OutputKey<'_>, value: R::OutputValue<'_>) {
        self.output.emit_to(name, &key, &value);
    }
}

/// The values of one key, in input order. They stream from the host, so they need not fit in memory.
///
/// This is an [`Iterator`] if the value borrows nothing. Otherwise use [`Self::next_borrowed`].
pub struct Values<'g, R> {
    groups: &'g mut Groups,
    reducer: PhantomData<R>,
}

impl<R: Reducer> Values<'_, R> {
    /// The next value, whose text lasts until the next call: `while let Some(value) = values.next_borrowed()`.
    #[inline(always)]
    pub fn next_borrowed(&mut self) -> Option<R::Value<'_>> {
        let value = read_value(self.groups.value()?);
        Some(value.unwrap_or_else(|error| panic!("a value does not fit the reducer's type: {error}")))
    }
}

impl<R: for<'a> Reducer<Value<'a> = V>, V> Iterator for Values<'_, R> {
    type Item = V;

    #[inline(always)]
    fn next(&mut self) -> Option<V> {
        self.next_borrowed()
    }
}

/// The stream of keys and values.
#[derive(Default)]
struct Groups {
    batch: Vec<u8>,
    position: usize,
    open: bool,
}

impl Groups {
    /// Opens the next group, and returns its key.
    #[inline(always)]
    fn key(&mut self) -> Option<&[u8]> {
        self.open = true;
        self.value()
    }

    /// The next value of the open group.
    #[inline(always)]
    fn value(&mut self) -> Option<&[u8]> {
        if !self.open {
            return None;
        }
        if self.position == self.batch.len() {
            self.refill();
        }
        let mut rest = &self.batch[self.position..];
        let entry = batch::take_group_entry(&mut rest).ok().flatten();
        (self.position, self.open) = (self.batch.len() - rest.len(), entry.is_some());
        entry
    }

    #[inline(never)]
    fn refill(&mut self) {
        self.batch = Vec::new();
        (self.batch, self.position) = (host::read(), 0);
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
    let combining = (host::property("role").as_deref() == Some("combiner")).then(Default::default);
    let mut out = ReduceOutput { output: Output::default(), combining, reducer: PhantomData };
    let (mut groups, mut key) = (Groups::default(), Buffer::new());
    while let Some(bytes) = groups.key() {
        key.clear();
        key.put(bytes);
        if let Some((given, _)) = &mut out.combining {
            given.clear();
            given.put(bytes);
        }
        reducer.reduce(
            read_key(&mut key)?,
            Values { groups: &mut groups, reducer: PhantomData },
            &mut out,
        )?;
        while groups.value().is_some() {}
    }
    reducer.finish(&mut out)?;
    out.output.flush();
    Ok(())
}

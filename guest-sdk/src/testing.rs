//! Runs roles natively, for unit tests. Records pass through the same encodings as in a real job.
//!
//! ```
//! # use mrhost_sdk::prelude::*;
//! use mrhost_sdk::testing::Job;
//!
//! #[derive(Default)]
//! struct Sum;
//!
//! impl Combiner for Sum {
//!     type Value = i64;
//!
//!     fn combine(&mut self, total: &mut i64, next: i64) -> Result<()> {
//!         *total += next;
//!         Ok(())
//!     }
//! }
//!
//! assert_eq!(Job::new().combine::<Sum>([1, 2, 3]).unwrap(), 6);
//! ```

use mrhost_wire::batch::{self, Entry};
use mrhost_wire::{Buffer, Malformed};

use crate::describe::Type;
use crate::host::{HOST, Host};
use crate::record::{read_key, read_value, write_key, write_value};
use crate::{Combiner, Context, Mapper, Partitioner, Record, Reducer, Result, Setup, bail, ensure, task};

/// The surroundings of a role under test.
#[derive(Clone, Default)]
pub struct Job {
    host: Host,
}

/// What a role emitted, counted and logged.
pub struct Outcome {
    host: Host,
    types: (Type, Type),
}

impl Job {
    /// A job with no parameters or side files.
    pub fn new() -> Self {
        Self::default()
    }

    /// As `-D NAME=VALUE`.
    pub fn parameter(mut self, name: &str, value: impl ToString) -> Self {
        self.host.parameters.insert(name.into(), value.to_string());
        self
    }

    /// As `--file NAME=PATH`, for a file that holds `content`.
    pub fn side_file(mut self, name: &str, content: impl Into<Vec<u8>>) -> Self {
        self.host.files.insert(name.into(), content.into());
        self
    }

    /// Sets what [`task::input_file`] returns.
    pub fn input_file(mut self, name: &str) -> Self {
        self.host.properties.insert("file".into(), name.into());
        self
    }

    /// Maps `inputs` as one split. A record's offset is its index.
    pub fn map<'a, M: Mapper>(&self, inputs: impl IntoIterator<Item = M::Input<'a>>) -> Result<Outcome> {
        let (mut data, mut entries, mut input) = (Buffer::new(), Vec::new(), Buffer::new());
        for (offset, record) in (0..).zip(inputs) {
            let start = data.len() as u32;
            write_value(&record, &mut data);
            entries.push(Entry { start, end: data.len() as u32, offset });
        }
        batch::put_records(&mut input, 0, &data, &entries);
        let ((), host) = self.play::<M, _>(&input, crate::mapper::run::<M>)?;
        if let Some((index, message)) = host.rejections.first() {
            bail!("record {index}: {message}");
        }
        Ok(Outcome { host, types: (M::Key::describe(), M::Value::describe()) })
    }

    /// Folds `values` into one.
    pub fn combine<C: Combiner>(&self, values: impl IntoIterator<Item = C::Value>) -> Result<C::Value> {
        let combine = || {
            let (mut combiner, mut values) = (C::setup()?, values.into_iter());
            let mut total = values.next().context("a combiner needs at least one value")?;
            values.try_for_each(|next| combiner.combine(&mut total, next))?;
            combiner.finish()?;
            Ok(total)
        };
        Ok(self.play::<C, _>(&[], combine)?.0)
    }

    /// The partition of one pair.
    pub fn partition<P: Partitioner>(
        &self,
        key: P::Key<'_>,
        value: P::Value<'_>,
        reducers: u32,
    ) -> Result<u32> {
        Ok(self.play::<P, _>(&[], || P::setup()?.partition(key, value, reducers))?.0)
    }

    /// Reduces `groups`, in the order given, as one partition.
    pub fn reduce<'a, R: Reducer>(
        &self,
        groups: impl IntoIterator<Item = (R::Key<'a>, Vec<R::Value<'a>>)>,
    ) -> Result<Outcome> {
        let (mut input, mut bytes) = (Buffer::new(), Buffer::new());
        for (key, values) in groups {
            bytes.clear();
            write_key(&key, &mut bytes);
            batch::put_group_entry(&mut input, &bytes);
            for value in values {
                bytes.clear();
                write_value(&value, &mut bytes);
                batch::put_group_entry(&mut input, &bytes);
            }
            batch::put_group_end(&mut input);
        }
        self.reduce_batch::<R>(&input)
    }

    /// Maps `inputs`, sorts and groups the pairs, and reduces them as one partition.
    pub fn run<'a, M: Mapper, R: Reducer>(
        &self,
        inputs: impl IntoIterator<Item = M::Input<'a>>,
    ) -> Result<Outcome> {
        let mut mapped = self.map::<M>(inputs)?;
        mapped.check_types(R::Key::describe(), R::Value::describe())?;
        let emitted = mapped.host.outputs.remove("").unwrap_or_default();
        let mut pairs = split(&emitted)?;
        pairs.sort_by_key(|&(key, _)| key);
        let grouping =
            |key: &[u8]| M::Key::group_length(&mut key.to_vec()).map(|length| key[..length].to_vec());
        let mut input = Buffer::new();
        for group in pairs.chunk_by(|one, next| grouping(one.0) == grouping(next.0)) {
            batch::put_group_entry(&mut input, group[0].0);
            group.iter().for_each(|(_, value)| batch::put_group_entry(&mut input, value));
            batch::put_group_end(&mut input);
        }
        Self { host: mapped.host }.reduce_batch::<R>(&input)
    }

    fn reduce_batch<R: Reducer>(&self, input: &[u8]) -> Result<Outcome> {
        let ((), host) = self.play::<R, _>(input, crate::reducer::run_reducer::<R>)?;
        Ok(Outcome { host, types: (R::OutputKey::describe(), R::OutputValue::describe()) })
    }

    fn play<S: Setup, T>(&self, input: &[u8], role: impl FnOnce() -> Result<T>) -> Result<(T, Host)> {
        let mut host = Host { input: [input.to_vec()].into(), ..self.host.clone() };
        for parameter in S::PARAMETERS {
            if !host.parameters.contains_key(parameter.name) {
                let default =
                    parameter.default.with_context(|| format!("`{}` must be set", parameter.name))?;
                host.parameters.insert(parameter.name.into(), default.into());
            }
        }
        HOST.set(host);
        let result = role();
        task::flush_counters();
        Ok((result?, HOST.take()))
    }
}

type Pair<'b> = (&'b [u8], &'b [u8]);

fn split(emitted: &[u8]) -> Result<Vec<Pair<'_>>, Malformed> {
    let mut pairs = Vec::new();
    batch::each_pair(emitted, |key, value| {
        pairs.push((key, value));
        Ok(())
    })
    .map(|()| pairs)
}

impl Outcome {
    /// The emitted pairs, as types that own their text: `String` for `&str`. Panics if the types differ.
    #[track_caller]
    pub fn pairs<K: for<'a> Record<'a>, V: for<'a> Record<'a>>(&self) -> Vec<(K, V)> {
        self.named("")
    }

    /// As [`Self::pairs`], for a named output.
    #[track_caller]
    pub fn named<K: for<'a> Record<'a>, V: for<'a> Record<'a>>(&self, name: &str) -> Vec<(K, V)> {
        let decode = || -> Result<_> {
            self.check_types(K::describe(), V::describe())?;
            let pairs = split(self.host.outputs.get(name).map_or(&[], Vec::as_slice))?.into_iter();
            pairs.map(|(key, value)| Ok((read_key(&mut key.to_vec())?, read_value(value)?))).collect()
        };
        decode().unwrap_or_else(|error| panic!("{error}"))
    }

    /// The total of a counter.
    pub fn counter(&self, name: &str) -> i64 {
        self.host.counters.get(name).copied().unwrap_or(0)
    }

    /// The lines of the log.
    pub fn log(&self) -> &[String] {
        &self.host.log
    }

    fn check_types(&self, key: Type, value: Type) -> Result<()> {
        let [emitted_key, emitted_value, key, value] =
            [&self.types.0, &self.types.1, &key, &value].map(Type::shape);
        ensure!(
            (emitted_key, emitted_value) == (key, value),
            "pairs of {emitted_key} and {emitted_value} cannot be read as {key} and {value}"
        );
        Ok(())
    }
}

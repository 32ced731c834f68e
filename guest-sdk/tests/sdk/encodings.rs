//! The bytes and the description of a record, as the host would see them.

use std::marker::PhantomData;

use mrhost_sdk::prelude::*;
use mrhost_sdk::testing::Job;
use mrhost_wire::{Buffer, KeyEncoder, ValueEncoder};
use serde_json::Value;

/// A record that borrows nothing.
pub trait Owned: for<'a> Record<'a> + Clone + std::fmt::Debug + 'static {}

impl<T: for<'a> Record<'a> + Clone + std::fmt::Debug + 'static> Owned for T {}

pub fn key<'a>(record: &impl Record<'a>) -> Vec<u8> {
    let mut out = Buffer::new();
    record.encode(&mut KeyEncoder(&mut out));
    record.bare().unwrap_or(&out).to_vec()
}

pub fn value<'a>(record: &impl Record<'a>) -> Vec<u8> {
    let mut out = Buffer::new();
    record.encode(&mut ValueEncoder(&mut out));
    record.bare().unwrap_or(&out).to_vec()
}

/// The description of a type, less the members that may be left out.
pub fn description<'a, T: Record<'a>>() -> Value {
    fn prune(json: Value) -> Value {
        let is_stated = |(_, member): &(String, Value)| !matches!(member, Value::Null | Value::Bool(false));
        match json {
            Value::Array(items) => items.into_iter().map(prune).collect(),
            Value::Object(members) => {
                members.into_iter().filter(is_stated).map(|(name, member)| (name, prune(member))).collect()
            }
            other => other,
        }
    }
    prune(serde_json::from_str(&T::describe().to_string()).unwrap())
}

struct Echo<T>(PhantomData<T>);

impl<T> Default for Echo<T> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<T: Owned> Mapper for Echo<T> {
    type Input<'a> = T;
    type Key<'a> = T;
    type Value<'a> = T;

    fn map(&mut self, record: T, out: &mut MapOutput<Self>) -> Result<()> {
        out.emit(record.clone(), record);
        Ok(())
    }
}

/// Checks that records survive being a mapper's input, its key and its value.
#[track_caller]
pub fn assert_round_trip<T: Owned>(records: &[T]) {
    let pairs = Job::new().map::<Echo<T>>(records.to_vec()).unwrap().pairs::<T, T>();
    assert_eq!(pairs.len(), records.len());
    for (record, pair) in records.iter().zip(pairs) {
        // Unlike ==, the text tells the zeros apart and finds NaN equal to itself.
        assert_eq!(format!("{pair:?}"), format!("{:?}", (record, record)));
    }
}

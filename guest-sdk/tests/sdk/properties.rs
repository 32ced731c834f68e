//! Holds the encodings of seeded random records against `Ord` and against postcard.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;

use fastrand::Rng;
use mrhost_sdk::prelude::*;
use serde::Serialize;

use crate::encodings::{self, Owned};

/// Every pair is compared, so this makes 90,000 comparisons for each type.
const SAMPLES: usize = 300;

fn sample<T>(mut make: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    let mut rng = Rng::with_seed(1);
    (0..SAMPLES).map(|_| make(&mut rng)).collect()
}

/// Of any magnitude, and often 0 or -1, so that later fields get to break ties.
fn integer(rng: &mut Rng) -> i64 {
    rng.i64(..) >> rng.u32(..90).min(63)
}

/// Short, and made of the bytes that the key encoding treats specially.
fn bytes(rng: &mut Rng) -> Vec<u8> {
    list(rng, |rng| rng.choice([0, 1, 2, 0xfe, 0xff]).unwrap())
}

fn text(rng: &mut Rng) -> String {
    bytes(rng).into_iter().map(char::from).collect()
}

fn list<T>(rng: &mut Rng, item: impl Fn(&mut Rng) -> T) -> Vec<T> {
    (0..rng.usize(..4)).map(|_| item(rng)).collect()
}

#[track_caller]
fn assert_order<T: Owned>(records: &[T], compare: impl Fn(&T, &T) -> Ordering) {
    encodings::assert_round_trip(records);
    let keys: Vec<_> = records.iter().map(encodings::key).collect();
    for (left, left_key) in records.iter().zip(&keys) {
        for (right, right_key) in records.iter().zip(&keys) {
            assert_eq!(left_key.cmp(right_key), compare(left, right), "{left:?} and {right:?}");
        }
    }
}

#[track_caller]
fn assert_postcard<T: Owned + Serialize>(records: &[T]) {
    for record in records {
        assert_eq!(encodings::value(record), postcard::to_allocvec(record).unwrap(), "{record:?}");
    }
}

#[track_caller]
fn check<T: Owned + Ord + Serialize>(make: impl FnMut(&mut Rng) -> T) {
    let records = sample(make);
    assert_order(&records, T::cmp);
    assert_postcard(&records);
}

#[test]
fn integers() {
    macro_rules! each {
        ($($type:ty)*) => { $(check(|rng| integer(rng) as $type);)* };
    }
    each!(i8 i16 i32 u8 u16 u32 u64);
    check(integer);
}

#[test]
fn floats() {
    let doubles = sample(|rng| Some(f64::from_bits(rng.u64(..))).filter(|x| !x.is_nan()).unwrap_or(-0.0));
    assert_order(&doubles, f64::total_cmp);
    assert_postcard(&doubles);
    let singles = sample(|rng| Some(f32::from_bits(rng.u32(..))).filter(|x| !x.is_nan()).unwrap_or(-0.0));
    assert_order(&singles, f32::total_cmp);
    assert_postcard(&singles);
}

#[test]
fn decimals_and_times() {
    let decimals = sample(|rng| Decimal::<3> { units: rng.i128(..) >> rng.u32(..128) });
    assert_order(&decimals, Ord::cmp);
    for decimal in decimals {
        assert_eq!(encodings::value(&decimal), postcard::to_allocvec(&decimal.units).unwrap());
    }
    assert_order(&sample(|rng| Date { days: integer(rng) as i32 }), Ord::cmp);
    assert_order(&sample(|rng| Timestamp { microseconds: integer(rng) }), Ord::cmp);
}

#[test]
fn strings() {
    assert_order(&sample(text), Ord::cmp);
    assert_order(&sample(bytes), Ord::cmp);
    check(|rng| (text(rng), bytes(rng), rng.bool()));
}

#[test]
fn collections() {
    check(|rng| (list(rng, |rng| list(rng, text)), integer(rng)));
    check(|rng| list(rng, |rng| rng.bool().then(|| rng.bool().then(|| bytes(rng)))));
    check(|rng| BTreeMap::from_iter(list(rng, |rng| (text(rng), integer(rng)))));
}

#[derive(Record, Serialize, Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Start,
    Note(String),
    Pair(bool, i64),
    Tags { tags: Vec<String> },
}

fn event(rng: &mut Rng) -> Event {
    match rng.u8(..4) {
        0 => Event::Start,
        1 => Event::Note(text(rng)),
        2 => Event::Pair(rng.bool(), integer(rng)),
        _ => Event::Tags { tags: list(rng, text) },
    }
}

#[test]
fn enums() {
    check(|rng| (event(rng), event(rng)));
}

#[derive(Record, Serialize, Clone, Debug)]
struct Mixed<A, B>(#[record(descending)] A, B);

#[test]
fn descending_fields_nest() {
    let records = sample(|rng| Mixed(Mixed(text(rng), event(rng)), Mixed(list(rng, integer), bytes(rng))));
    let order = |Mixed(Mixed(text, event), Mixed(numbers, bytes))| {
        (Reverse((Reverse(text), event)), Reverse(numbers), bytes)
    };
    assert_order(&records, |left, right| order(left.clone()).cmp(&order(right.clone())));
    assert_postcard(&records);
}

//! Passes on rows that have a field of every kind of type.

use std::collections::BTreeMap;

use mrhost_sdk::prelude::*;

#[derive(Record)]
struct Place {
    city: String,
    floor: Option<u8>,
}

#[derive(Record)]
struct Order {
    id: i64,
    name: String,
    price: Decimal<2>,
    day: Date,
    at: Option<Timestamp>,
    paid: Option<bool>,
    weight: Option<f64>,
    #[record(default)]
    tags: Vec<String>,
    #[record(default)]
    stock: BTreeMap<String, i32>,
    place: Option<Place>,
}

#[derive(Default)]
struct Typed;

impl Mapper for Typed {
    type Input<'a> = Order;
    type Key<'a> = ();
    type Value<'a> = Order;

    fn map(&mut self, order: Order, out: &mut MapOutput<Self>) -> Result<()> {
        out.emit((), order);
        Ok(())
    }
}

export!(mapper: Typed);

//! Joins the values of each key, from lines of `KEY VALUE`. Any change in their order shows in the result.

use mrhost_sdk::prelude::*;

#[derive(Default)]
struct Concat;

impl Mapper for Concat {
    type Input<'a> = &'a str;
    type Key<'a> = &'a str;
    type Value<'a> = &'a str;

    fn map(&mut self, line: &str, out: &mut MapOutput<Self>) -> Result<()> {
        let (key, value) = line.split_once(' ').unwrap_or((line, ""));
        out.emit(key, value);
        Ok(())
    }
}

impl Reducer for Concat {
    type Key<'a> = &'a str;
    type Value<'a> = String;
    type OutputKey<'a> = &'a str;
    type OutputValue<'a> = &'a str;
    const COMBINES: bool = true;

    fn reduce(&mut self, key: &str, values: Values<Self>, out: &mut ReduceOutput<Self>) -> Result<()> {
        out.emit(key, &values.collect::<Vec<_>>().join(","));
        Ok(())
    }
}

export!(mapper: Concat, reducer: Concat);

//! Counts the matches of a regular expression, and prints each match with its count.
//!
//!     mrhost run grep.wasm books/ -D 'pattern=[A-Z]\w+' --then top.wasm

use mrhost_sdk::prelude::*;
use regex::Regex;

struct Grep {
    pattern: Regex,
}

impl Setup for Grep {
    const PARAMETERS: &[Parameter] = &[Parameter::text("pattern", "the regular expression to look for")];

    fn setup() -> Result<Self> {
        Ok(Self { pattern: task::parameter("pattern")? })
    }
}

impl Mapper for Grep {
    type Input<'a> = &'a str;
    type Key<'a> = &'a str;
    type Value<'a> = i64;

    fn map(&mut self, line: &str, out: &mut MapOutput<Self>) -> Result<()> {
        for found in self.pattern.find_iter(line) {
            out.emit(found.as_str(), 1);
        }
        Ok(())
    }
}

#[derive(Default)]
struct Sum;

impl Reducer for Sum {
    type Key<'a> = &'a str;
    type Value<'a> = i64;
    type OutputKey<'a> = &'a str;
    type OutputValue<'a> = i64;
    const STATELESS: bool = true;
    const COMBINES: bool = true;

    fn reduce(&mut self, found: &str, counts: Values<Self>, out: &mut ReduceOutput<Self>) -> Result<()> {
        out.emit(found, counts.sum());
        Ok(())
    }
}

export!(mapper: Grep, reducer: Sum);

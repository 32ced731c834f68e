//! Keeps the `n` texts with the largest counts, ties by text: a reducer with state, and a stage for a chain.

use mrhost_sdk::prelude::*;

#[derive(Record)]
struct Rank<'a> {
    #[record(descending)]
    count: i64,
    text: &'a str,
}

struct Top {
    left: u64,
}

impl Setup for Top {
    const PARAMETERS: &[Parameter] = &[Parameter::integer("n", "how many to keep").default("10")];

    fn setup() -> Result<Self> {
        Ok(Self { left: task::parameter("n")? })
    }
}

impl Mapper for Top {
    type Input<'a> = (&'a str, i64);
    type Key<'a> = Rank<'a>;
    type Value<'a> = ();

    fn map(&mut self, (text, count): (&str, i64), out: &mut MapOutput<Self>) -> Result<()> {
        out.emit(Rank { count, text }, ());
        Ok(())
    }
}

impl Reducer for Top {
    type Key<'a> = Rank<'a>;
    type Value<'a> = ();
    type OutputKey<'a> = &'a str;
    type OutputValue<'a> = i64;

    fn reduce(&mut self, rank: Rank, repeats: Values<Self>, out: &mut ReduceOutput<Self>) -> Result<()> {
        for () in repeats {
            if self.left > 0 {
                self.left -= 1;
                out.emit(rank.text, rank.count);
            }
        }
        Ok(())
    }
}

export!(mapper: Top, reducer: Top);

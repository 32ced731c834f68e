//! Counts words: map, combine, reduce.

use mrhost_sdk::prelude::*;

// To read parameters or side files, implement `Setup` in place of `Default`.
// To print, use `log!`: the plain wasm target drops what `println!` prints.
#[derive(Default)]
struct WordCount;

impl Mapper for WordCount {
    type Input<'a> = &'a str;
    type Key<'a> = &'a str;
    type Value<'a> = i64;

    fn map(&mut self, line: &str, out: &mut MapOutput<Self>) -> Result<()> {
        for word in words(line) {
            out.emit(word, 1);
        }
        Ok(())
    }
}

impl Combiner for WordCount {
    type Value = i64;

    fn combine(&mut self, total: &mut i64, count: i64) -> Result<()> {
        *total += count;
        Ok(())
    }
}

impl Reducer for WordCount {
    type Key<'a> = &'a str;
    type Value<'a> = i64;
    type OutputKey<'a> = &'a str;
    type OutputValue<'a> = i64;
    const STATELESS: bool = true;

    fn reduce(&mut self, word: &str, counts: Values<Self>, out: &mut ReduceOutput<Self>) -> Result<()> {
        out.emit(word, counts.sum());
        Ok(())
    }
}

export!(mapper: WordCount, combiner: WordCount, reducer: WordCount);

#[test]
fn counts_each_word() -> Result<()> {
    let output = mrhost_sdk::testing::Job::new().run::<WordCount, WordCount>(["to be or", "not to"])?;
    let expected = [("be", 1), ("not", 1), ("or", 1), ("to", 2)].map(|(word, count)| (word.into(), count));
    assert_eq!(output.pairs::<String, i64>(), expected);
    Ok(())
}

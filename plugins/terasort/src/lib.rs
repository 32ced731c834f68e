//! Sorts rows of 100 bytes by their first 10. With `--total-order` the parts, joined, are sorted.
//!
//!     mrhost run terasort.wasm rows -r 4 --total-order -o sorted

use mrhost_sdk::prelude::*;

#[derive(Default)]
struct TeraSort;

impl Mapper for TeraSort {
    type Input<'a> = &'a [u8];
    type Key<'a> = &'a [u8];
    type Value<'a> = &'a [u8];
    const INPUT_FORMAT: Option<&str> = Some("fixed:100");
    const OUTPUT_FORMAT: Option<&str> = Some("fixed:100");

    fn map(&mut self, row: &[u8], out: &mut MapOutput<Self>) -> Result<()> {
        let (key, value) = row.split_at_checked(10).context("a row is shorter than its key")?;
        out.emit(key, value);
        Ok(())
    }
}

export!(mapper: TeraSort);
